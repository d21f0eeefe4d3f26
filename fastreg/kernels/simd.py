"""A vector type for numba: the only module that speaks LLVM.

Kernels read the caller's memory by address, as any of three kinds of number, so one compiled kernel serves
every dtype and order. Their own arrays are C-ordered float64 matrices, addressed by row and column.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

FLOAT64, FLOAT32, INT64 = range(3)
_intrinsic: Any = intrinsic  # its stubs count the typing context as an argument

_chosen = vars(config)["CPU_FEATURES"]
_features = get_host_cpu_features() if _chosen is None else _chosen
LANES = 8 if "+avx512f" in _features.split(",") else 4
# A tile's sums, with the vectors that feed them, fit in the registers: 16 of AVX2, 32 of AVX-512 or NEON.
TILE = 4 if LANES == 8 else 3
NARROW = TILE // 2

_DOUBLE, _INT = ir.DoubleType(), ir.IntType(32)
_STORED = {FLOAT64: _DOUBLE, FLOAT32: ir.FloatType(), INT64: ir.IntType(64)}
_VECTOR = ir.VectorType(_DOUBLE, LANES)
_EVEN_LANES = [k - k % 2 + LANES * (k % 2) for k in range(LANES)]  # of two vectors, taken in turns


class Vector(types.Type):
    """LANES float64 values, with +, - and *."""


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, _VECTOR)


vector = Vector("vector")
_tile = types.UniTuple(vector, TILE * TILE)


def _instruction(result: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *arguments)` callable in kernels. The result defaults to its first argument's type."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = cgutils.unpack_tuple(builder, packed[0])
            for index, kind in enumerate(signature.args[0]):
                if isinstance(kind, types.Array):
                    values[index] = context.make_array(kind)(context, builder, values[index])
            return emit(builder, *values)

        def typer(_context: Any, *kinds: Any) -> Any:
            plain = [types.unliteral(kind) for kind in kinds]
            return (result or plain[0])(types.StarArgTuple.from_types(plain)), generate

        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return define


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _math(builder: Any, name: str, *arguments: Any) -> Any:
    kind = arguments[0].type
    return _call(builder, f"llvm.{name}.{'f64' if kind == _DOUBLE else f'v{LANES}f64'}", kind, *arguments)


def _pick(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes)))


def _at(builder: Any, matrix: Any, row: Any, column: Any, lanes: int = LANES) -> Any:
    offset = builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)
    return builder.bitcast(builder.gep(matrix.data, [offset]), ir.VectorType(_DOUBLE, lanes).as_pointer())


def _read(builder: Any, addresses: list[Any], kind: Any, lanes: int) -> Any:
    """`lanes` neighbouring numbers from each address, joined in one float64 vector."""
    result = ir.VectorType(_DOUBLE, lanes * len(addresses))
    slot = cgutils.alloca_once(builder, result)
    done = builder.append_basic_block()
    cases = {code: builder.append_basic_block() for code in _STORED}
    switch = builder.switch(kind, cases[FLOAT64])
    for code, block in cases.items():
        switch.add_case(kind.type(code), block)
        builder.position_at_end(block)
        pointer = ir.VectorType(_STORED[code], lanes).as_pointer()
        parts = [builder.load(builder.inttoptr(address, pointer), align=1) for address in addresses]
        while len(parts) > 1:
            both = range(2 * parts[0].type.count)
            parts = [_pick(builder, a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        convert = {FLOAT64: builder.bitcast, FLOAT32: builder.fpext, INT64: builder.sitofp}[code]
        builder.store(convert(parts[0], result), slot)
        builder.branch(done)
    builder.position_at_end(done)
    return builder.load(slot)


@_instruction(types.float64)
def read_one(builder: Any, address: Any, kind: Any) -> Any:
    return builder.extract_element(_read(builder, [address], kind, 1), _INT(0))


@_instruction(vector)
def read(builder: Any, address: Any, kind: Any) -> Any:
    return _read(builder, [address], kind, LANES)


@_instruction(types.UniTuple(vector, 2))
def read_two_columns(builder: Any, address: Any, stride: Any, kind: Any) -> Any:
    """Two neighbouring columns of LANES rows that lie `stride` bytes apart."""
    rows = [builder.add(address, builder.mul(stride, stride.type(row))) for row in range(LANES)]
    even, odd = _read(builder, rows[::2], kind, 2), _read(builder, rows[1::2], kind, 2)
    columns = [_pick(builder, even, odd, [lane + column for lane in _EVEN_LANES]) for column in range(2)]
    return cgutils.pack_array(builder, columns)


@_instruction(types.void)
def prefetch(builder: Any, addresses: Any, index: Any) -> None:
    """Two cache lines, from the address at that index."""
    line = builder.inttoptr(builder.load(builder.gep(addresses.data, [index])), ir.IntType(8).as_pointer())
    for each in (line, builder.gep(line, [_INT(64)])):
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), each, _INT(0), _INT(2), _INT(1))


@_instruction(types.intp)
def address_of(builder: Any, array: Any) -> Any:
    return builder.ptrtoint(array.data, cgutils.intp_t)


@_intrinsic
def aligned(_context: Any, kind: Any) -> Any:
    """The matrix without its last row, moved up to the start of a cache line."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        matrix, number = context.make_array(kind)(context, builder, arguments[0]), cgutils.intp_t
        gap = builder.and_(builder.neg(builder.ptrtoint(matrix.data, number)), number(63))
        matrix.data = cgutils.pointer_add(builder, matrix.data, gap)
        rows, columns = cgutils.unpack_tuple(builder, matrix.shape)
        matrix.shape = cgutils.pack_array(builder, [builder.sub(rows, number(1)), columns])
        matrix.nitems = builder.sub(matrix.nitems, columns)
        context.nrt.incref(builder, kind, matrix._getvalue())
        return matrix._getvalue()

    return kind(kind), generate


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """For Python to call. Unlike numba, numpy asks the system for huge pages, which are far quicker to touch."""
    memory = np.zeros(rows * columns + 7)
    return memory[-memory.ctypes.data % 64 // 8 :][: rows * columns].reshape(rows, columns)


@_instruction(vector)
def load(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    return builder.load(_at(builder, matrix, row, column), align=8)


@_instruction(types.void)
def store(builder: Any, matrix: Any, row: Any, column: Any, value: Any) -> None:
    builder.store(value, _at(builder, matrix, row, column), align=8)


def _splat(builder: Any, value: Any) -> Any:
    return _pick(builder, builder.insert_element(_VECTOR(None), value, _INT(0)), _VECTOR(None), [0] * LANES)


splat = _instruction(vector)(_splat)


@_instruction(vector)
def ones_below(builder: Any, count: Any) -> Any:
    """1 in the first `count` lanes, and 0 in the rest."""
    limit = _splat(builder, builder.sitofp(count, _DOUBLE))
    inside = builder.fcmp_ordered("<", _VECTOR([float(k) for k in range(LANES)]), limit)
    return builder.select(inside, _VECTOR([1.0] * LANES), _VECTOR(None))


@_instruction(types.float64)
def lane(builder: Any, value: Any, index: Any) -> Any:
    return builder.extract_element(value, index)


@_instruction(types.float64)
def total(builder: Any, value: Any) -> Any:
    while (half := value.type.count // 2) > 0:
        low, high = (_pick(builder, value, value, range(start, start + half)) for start in (0, half))
        value = builder.fadd(low, high)
    return builder.extract_element(value, _INT(0))


@_instruction()
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with one rounding on every CPU, for numbers or vectors."""
    return _math(builder, "fma", a, b, c)


@_instruction()
def fms(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b - c, likewise."""
    return _math(builder, "fma", a, b, builder.fneg(c))


@_instruction()
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in whichever way is faster."""
    return _math(builder, "fmuladd", a, b, c)


@_instruction()
def sqrt(builder: Any, value: Any) -> Any:
    return _math(builder, "sqrt", value)


@_instruction()
def larger_magnitude(builder: Any, largest: Any, value: Any) -> Any:
    magnitude = _math(builder, "fabs", value)
    return builder.select(builder.fcmp_ordered(">", magnitude, largest), magnitude, largest)


@_instruction(_tile)
def empty_tile(builder: Any, _matrix: Any) -> Any:
    """TILE x TILE running dot products, a vector each."""
    return cgutils.pack_array(builder, [_VECTOR(None)] * len(_tile))


def _load_rows(builder: Any, matrix: Any, first: Any, column: Any, count: int = TILE) -> list[Any]:
    rows = [builder.add(first, first.type(offset)) for offset in range(count)]
    return [builder.load(_at(builder, matrix, row, column), align=8) for row in rows]


def _extend(builder: Any, tile: Any, left: list[Any], right: list[Any]) -> Any:
    sums = cgutils.unpack_tuple(builder, tile)
    for across in range(len(right)):
        for down in range(across + 1 if left is right else TILE):
            index = down * TILE + across
            sums[index] = _math(builder, "fmuladd", left[down], right[across], sums[index])
    return cgutils.pack_array(builder, sums)


@_instruction(_tile)
def extend_tile(builder: Any, tile: Any, A: Any, i: Any, B: Any, j: Any, column: Any) -> Any:
    """Add LANES more terms to the dot products of A's rows from i with B's rows from j."""
    return _extend(builder, tile, _load_rows(builder, A, i, column), _load_rows(builder, B, j, column))


@_instruction(_tile)
def extend_narrow_tile(builder: Any, tile: Any, A: Any, i: Any, B: Any, j: Any, column: Any) -> Any:
    """The same for NARROW of B's rows."""
    return _extend(
        builder, tile, _load_rows(builder, A, i, column), _load_rows(builder, B, j, column, NARROW)
    )


@_instruction(_tile)
def extend_diagonal_tile(builder: Any, tile: Any, A: Any, i: Any, column: Any) -> Any:
    """The same for A's rows from i with themselves, in the upper triangle alone."""
    rows = _load_rows(builder, A, i, column)
    return _extend(builder, tile, rows, rows)


@_instruction(types.void)
def add_tile(builder: Any, matrix: Any, i: Any, j: Any, tile: Any) -> None:
    """Finish the dot products, and add them to the matrix from (i, j). Each row's write is 4 values wide."""

    def fold(a: Any, b: Any, lanes: list[int], distance: int) -> Any:
        return builder.fadd(_pick(builder, a, b, lanes), _pick(builder, a, b, [k + distance for k in lanes]))

    sums = cgutils.unpack_tuple(builder, tile)
    pairs = [k // 4 * 4 + k % 2 + LANES * (k // 2 % 2) for k in range(LANES)]
    for down in range(TILE):
        a, b, c, d = [*sums[down * TILE :][:TILE], _VECTOR(None)][:4]
        row = fold(fold(a, b, _EVEN_LANES, 1), fold(c, d, _EVEN_LANES, 1), pairs, 2)
        row = fold(row, row, [0, 1, 2, 3], 4) if LANES == 8 else row
        target = _at(builder, matrix, builder.add(i, i.type(down)), j, 4)
        builder.store(builder.fadd(builder.load(target, align=8), row), target, align=8)


def _define_operator(symbol: Any, name: str) -> None:
    type_callable(symbol)(lambda _context: lambda a, b: vector if a == b == vector else None)
    lower_builtin(symbol, Vector, Vector)(
        lambda _context, builder, _types, pair: getattr(builder, name)(*pair)
    )


for _symbol, _name in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _define_operator(_symbol, _name)
