"""Tiles: a few dot products of rows with rows, summed side by side in vector registers.

The rows are those of float64 or float32 matrices. A register holds twice as many of the second.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastreg.kernels import simd
from fastreg.kernels.simd import LANES, instruction, pick

# A tile's sums, with the vectors that feed them, fit in the registers: 16 of AVX2, 32 of AVX-512.
HEIGHT = 4 if LANES == 8 else 3
WIDTH = 4

_DOUBLES, _FLOATS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.FloatType(), 2 * LANES)
_tile = types.UniTuple(simd.vector, HEIGHT * WIDTH)


def _register_of(matrix: Any) -> Any:
    return _DOUBLES if simd.element_of(matrix) == _DOUBLES.element else _FLOATS


@instruction(types.intp)
def step_of(_builder: Any, matrix: Any) -> Any:
    """How many of this matrix's values a register holds."""
    return cgutils.intp_t(_register_of(matrix).count)


@instruction(_tile)
def empty(builder: Any, _matrix: Any) -> Any:
    return cgutils.pack_array(builder, [_DOUBLES(None)] * len(_tile))


def _extension(height: int, width: int, triangle: bool = False) -> Any:
    """`extend(tile, A, i, B, j, column)` adds a register of terms to the products of A[i:] with B[j:]."""

    def extend(builder: Any, tile: Any, A: Any, i: Any, B: Any, j: Any, column: Any) -> Any:
        register = _register_of(A)
        name = f"llvm.fmuladd.v{register.count}{register.element.intrinsic_name}"

        def load(matrix: Any, first: Any, offset: int) -> Any:
            row = builder.add(first, first.type(offset))
            return builder.load(simd.pointer_to(builder, matrix, row, column, register.count), align=4)

        sums = cgutils.unpack_tuple(builder, tile)
        left = [load(A, i, down) for down in range(height)]
        for across in range(width):
            right = load(B, j, across)
            for down in range(min(across + 1, height) if triangle else height):
                before = builder.bitcast(sums[down * WIDTH + across], register)
                after = simd.call(builder, name, register, left[down], right, before)
                sums[down * WIDTH + across] = builder.bitcast(after, _DOUBLES)
        return cgutils.pack_array(builder, sums)

    return instruction(_tile)(extend)


extend = _extension(HEIGHT, WIDTH)
extend_left_half = _extension(HEIGHT, WIDTH // 2)
extend_upper_triangle = _extension(HEIGHT, WIDTH, triangle=True)


@instruction(types.UniTuple(simd.vector, HEIGHT))
def totals(builder: Any, tile: Any, matrix: Any) -> Any:
    """The finished products, in float64: a vector for each row of the tile, padded with zeros."""

    def widened(value: Any) -> Any:
        if _register_of(matrix) is _DOUBLES:
            return value
        floats = builder.bitcast(value, _FLOATS)
        low, high = (pick(builder, floats, floats, range(start, start + LANES)) for start in (0, LANES))
        return builder.fpext(builder.fadd(low, high), _DOUBLES)

    sums = [widened(value) for value in cgutils.unpack_tuple(builder, tile)]
    rows = [simd.sum_four(builder, *sums[down * WIDTH : (down + 1) * WIDTH]) for down in range(HEIGHT)]
    return cgutils.pack_array(builder, rows)
