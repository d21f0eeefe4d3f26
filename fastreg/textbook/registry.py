"""Every method, by problem and name, beside its declared cost."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

Engine = Literal["python", "loops", "numpy", "lapack", "blas", "simd"]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Cost:
    """The leading term of a method's work: `factor * N**n * P**p` floating-point operations.

    `engine` says what runs them, and so roughly how fast. `copies` is the extra memory, in
    multiples of the largest input. `cubic` counts the multiples of P³ that the final solve adds.
    """

    engine: Engine
    factor: float
    n: int = 1
    p: int = 2
    copies: float = 0
    cubic: float = 0

    def operations(self, rows: int, columns: int) -> float:
        return self.factor * float(rows) ** self.n * float(columns) ** self.p + self.cubic * columns**3

    def __str__(self) -> str:
        powers = {1: "", 2: "²", 3: "³"}
        return " ".join(name + powers[k] for name, k in (("N", self.n), ("P", self.p)) if k)


@dataclass(frozen=True)
class Method:
    """`cost` holds for a GLS method given a weight vector, and `dense_cost` given an N x N matrix."""

    function: Callable[..., Any]
    cost: Cost
    dense_cost: Cost | None = None


METHODS: dict[str, dict[str, Method]] = {
    "ols": {},
    "gls": {},
    "mse": {},
    "training_mse": {},
    "ridge": {},
    "ols_by": {},
    "rolling_ols": {},
}


def register(
    problem: str, cost: Cost, dense_cost: Cost | None = None, name: str | None = None
) -> Callable[[Function], Function]:
    """Make the decorated function a method of `problem`, under its own name unless given another."""

    def add(function: Function) -> Function:
        METHODS[problem][name or function.__name__] = Method(function, cost, dense_cost)
        return function

    return add


def methods(problem: str) -> list[str]:
    """The names that `method=` takes in the function of that name, such as "ols".

    Parameters
    ----------
    problem : str
        "ols", "gls", "mse", "training_mse", "ridge", "ols_by" or "rolling_ols".

    Examples
    --------
    >>> "qr" in methods("ols")
    True
    """
    if problem not in METHODS:
        raise ValueError(f"problem {problem!r} is unknown; choose one of: {', '.join(METHODS)}")
    return list(METHODS[problem])


def find(problem: str, method: str) -> Callable[..., Any]:
    if not isinstance(method, str) or method not in METHODS[problem]:
        raise ValueError(
            f"method {method!r} is unknown for {problem}; choose one of: {', '.join(METHODS[problem])}"
        )
    return METHODS[problem][method].function
