"""Operations for kernels that keep a separate problem in each lane of a vector.

Comparing two vectors gives a mask, which has a truth value for each lane and combines with &, | and ~.
"""

import functools
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from fastreg.kernels import simd
from fastreg.kernels.jit import inline
from fastreg.kernels.simd import LANES, Vector, instruction, vector

_DOUBLE, _INT = ir.DoubleType(), ir.IntType(32)
_VECTOR = ir.VectorType(_DOUBLE, LANES)


class Mask(types.Type):
    """LANES truth values."""


@register_model(Mask)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Mask) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.IntType(1), LANES))


mask = Mask("mask")


@inline
def get(matrix: np.ndarray, i: int, j: int) -> Any:
    """Entry (i, j) of LANES matrices, which are interleaved so that each entry is one vector."""
    return simd.load(matrix, i, j * LANES)


@inline
def put(matrix: np.ndarray, i: int, j: int, value: Any) -> None:
    simd.store(matrix, i, j * LANES, value)


@inline
def entry(matrix: np.ndarray, i: int, j: int) -> float:
    """matrix[i, j], without the test for a negative index."""
    return matrix[np.uintp(i), np.uintp(j)]


@inline
def put_lane(matrix: np.ndarray, i: int, j: int, lane: int, value: float) -> None:
    matrix[np.uintp(i), np.uintp(j * LANES + lane)] = value


@instruction(vector)
def where(builder: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    return builder.select(condition, if_true, if_false)


@inline
def maximum(a: Any, b: Any) -> Any:
    return where(a > b, a, b)


@inline
def everywhere() -> Any:
    """The mask that is true in every lane."""
    return simd.splat(1.0) > simd.splat(0.0)


@instruction(types.boolean)
def in_any(builder: Any, condition: Any) -> Any:
    bits = builder.bitcast(condition, ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@inline
def in_all(condition: Any) -> bool:
    return not in_any(~condition)


@instruction(types.boolean)
def in_lane(builder: Any, condition: Any, index: Any) -> Any:
    return builder.extract_element(condition, index)


@instruction(vector)
def with_lane(builder: Any, value: Any, index: Any, number: Any) -> Any:
    """The vector with one lane replaced."""
    return builder.insert_element(value, number, index)


@instruction(types.UniTuple(types.intp, LANES))
def offsets(builder: Any, rows: Any, first: Any, stride: Any) -> Any:
    """`stride` times each of the LANES row numbers from `rows[first]`."""
    places = [builder.gep(rows.data, [builder.add(first, first.type(lane))]) for lane in range(LANES)]
    return cgutils.pack_array(builder, [builder.mul(builder.load(place), stride) for place in places])


def _load_each(builder: Any, address: Any, distances: Any, kind: Any) -> list[Any]:
    start = builder.inttoptr(address, ir.IntType(8).as_pointer())
    places = [builder.gep(start, [distance]) for distance in cgutils.unpack_tuple(builder, distances)]
    return [builder.load(builder.bitcast(place, kind.as_pointer()), align=1) for place in places]


@instruction(vector)
def gather(builder: Any, address: Any, distances: Any) -> Any:
    """The float64 values at those distances in bytes from the address."""
    result = _VECTOR(None)
    for lane, value in enumerate(_load_each(builder, address, distances, _DOUBLE)):
        result = builder.insert_element(result, value, _INT(lane))
    return result


def _interleave(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """(a0, b0, a2, b2, ...) and (a1, b1, a3, b3, ...), which are one instruction each."""
    evens = simd.EVEN_LANES
    return simd.pick(builder, a, b, evens), simd.pick(builder, a, b, [lane + 1 for lane in evens])


@instruction(types.UniTuple(vector, 2))
def gather_two(builder: Any, address: Any, distances: Any) -> Any:
    """What `gather` gives for the address and for 8 bytes after it, with half the loads."""

    def join(parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        half = len(parts) // 2
        return simd.pick(builder, join(parts[:half]), join(parts[half:]), range(2 * len(parts)))

    twos = _load_each(builder, address, distances, ir.VectorType(_DOUBLE, 2))
    return cgutils.pack_array(builder, _interleave(builder, join(twos[::2]), join(twos[1::2])))


@instruction(vector)
def totals(builder: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sum of each vector's lanes, in the first four lanes."""
    ab, cd = builder.fadd(*_interleave(builder, a, b)), builder.fadd(*_interleave(builder, c, d))
    parts = [
        simd.pick(builder, ab, cd, [lane, lane + 1, LANES + lane, LANES + lane + 1] * (LANES // 4))
        for lane in range(0, LANES, 2)
    ]
    return functools.reduce(builder.fadd, parts)


@instruction(types.void)
def prefetch(builder: Any, address: Any) -> None:
    """Like `simd.prefetch`, but into the nearest cache, for a line that is needed soon."""
    line = builder.inttoptr(address, ir.IntType(8).as_pointer())
    simd.call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(0), _INT(3), _INT(1))


@instruction(types.void)
def stay_rolled(builder: Any, _counter: Any) -> None:
    """Keep LLVM from unrolling the loop that holds this, which would spill registers or outweigh a short loop."""
    signature = ir.FunctionType(ir.VoidType(), [])
    nothing = cgutils.get_or_insert_function(builder.module, signature, "llvm.sideeffect")
    builder.call(nothing, [], attrs=["convergent"])


def _define_comparison(symbol: Any, sign: str) -> None:
    """As for floats, it is false where either side is NaN."""
    type_callable(symbol)(lambda _context: lambda a, b: mask if a == b == vector else None)
    lower_builtin(symbol, Vector, Vector)(
        lambda _context, builder, _types, pair: builder.fcmp_ordered(sign, *pair)
    )


def _define_logic(symbol: Any, name: str) -> None:
    type_callable(symbol)(lambda _context: lambda a, b: mask if a == b == mask else None)
    lower_builtin(symbol, Mask, Mask)(lambda _context, builder, _types, pair: getattr(builder, name)(*pair))


_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_logic(operator.and_, "and_")
_define_logic(operator.or_, "or_")
type_callable(operator.invert)(lambda _context: lambda a: mask if a == mask else None)
lower_builtin(operator.invert, Mask)(lambda _context, builder, _types, values: builder.not_(*values))
