"""Mean squared error, as the textbook does it. Each method gets two vectors of one length."""

import numpy as np

from fastreg.kernels.jit import kernel
from fastreg.textbook import loops
from fastreg.textbook.registry import Cost, register

_compiled_loops = kernel(loops.mse)


@register("mse", Cost("python", 3, p=0))
def naive(y: np.ndarray, y_hat: np.ndarray) -> float:
    return loops.mse(y, y_hat)


@register("mse", Cost("python", 3, p=0, copies=4))
def comprehension(y: np.ndarray, y_hat: np.ndarray) -> float:
    return sum([(a - b) ** 2 for a, b in zip(y, y_hat, strict=True)]) / len(y)


@register("mse", Cost("numpy", 3, p=0, copies=2))
def numpy(y: np.ndarray, y_hat: np.ndarray) -> float:
    return np.mean((y - y_hat) ** 2)


@register("mse", Cost("numpy", 3, p=0, copies=1))
def dot(y: np.ndarray, y_hat: np.ndarray) -> float:
    difference = y - y_hat
    return difference @ difference / len(y)


@register("mse", Cost("loops", 3, p=0))
def numba(y: np.ndarray, y_hat: np.ndarray) -> float:
    return _compiled_loops(y, y_hat)
