"""A vector type for numba, written in LLVM's instructions.

Kernels read the caller's memory by address, as any of a few kinds of number, so one compiled kernel serves
every dtype and order. Their own arrays are C-ordered matrices, addressed by row and column.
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

FLOAT64, FLOAT32, INT64, UINT8, BOOL = range(5)
_intrinsic: Any = intrinsic  # its stubs count the typing context as an argument

_chosen = vars(config)["CPU_FEATURES"]
_features = get_host_cpu_features() if _chosen is None else _chosen
LANES = 8 if "+avx512f" in _features.split(",") else 4
CACHE_LINE = 64  # bytes

_DOUBLE, _INT = ir.DoubleType(), ir.IntType(32)
_BYTE = ir.IntType(8)
_STORED = {FLOAT64: _DOUBLE, FLOAT32: ir.FloatType(), INT64: ir.IntType(64), UINT8: _BYTE}
_VECTOR = ir.VectorType(_DOUBLE, LANES)
EVEN_LANES = [k - k % 2 + LANES * (k % 2) for k in range(LANES)]  # of two vectors, taken in turns
_EVEN_PAIRS = [
    k // 4 * 4 + k % 2 + LANES * (k // 2 % 2) for k in range(LANES)
]  # likewise, two lanes at a time

_OPERATORS = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"}


class Vector(types.Type):
    """LANES float64 values, with +, -, * and /."""


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, _VECTOR)


vector = Vector("vector")


def instruction(result: Any = None) -> Callable[[Callable[..., Any]], Any]:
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


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _math(builder: Any, name: str, *arguments: Any) -> Any:
    kind = arguments[0].type
    return call(builder, f"llvm.{name}.{'f64' if kind == _DOUBLE else f'v{LANES}f64'}", kind, *arguments)


def pick(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes)))


def element_of(matrix: Any) -> Any:
    return matrix.data.type.pointee


def pointer_to(builder: Any, matrix: Any, row: Any, column: Any, lanes: int = LANES) -> Any:
    offset = builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)
    return builder.bitcast(
        builder.gep(matrix.data, [offset]), ir.VectorType(element_of(matrix), lanes).as_pointer()
    )


def _read(builder: Any, addresses: list[Any], kind: Any, lanes: int) -> list[Any]:
    """`lanes` neighbouring numbers from each address, as float64 vectors."""
    result = ir.VectorType(_DOUBLE, lanes)
    done = builder.append_basic_block()
    cases = {code: builder.append_basic_block() for code in _STORED}
    rarer = builder.append_basic_block()
    builder.cbranch(_is(builder, kind, FLOAT64), cases[FLOAT64], rarer).set_weights([99, 1])
    builder.position_at_end(rarer)
    switch = builder.switch(kind, cases[UINT8])  # which serves BOOL too
    for code in (FLOAT32, INT64):
        switch.add_case(kind.type(code), cases[code])
    with builder.goto_block(done):
        vectors = [builder.phi(result) for _ in addresses]
    for code, block in cases.items():
        builder.position_at_end(block)
        pointer = ir.VectorType(_STORED[code], lanes).as_pointer()
        for address, values in zip(addresses, vectors, strict=True):
            stored = builder.load(builder.inttoptr(address, pointer), align=1)
            values.add_incoming(_as_float64(builder, stored, code, kind), block)
        builder.branch(done)
    builder.position_at_end(done)
    return vectors


def _is(builder: Any, kind: Any, code: int) -> Any:
    return builder.icmp_signed("==", kind, kind.type(code))


def _as_float64(builder: Any, stored: Any, code: int, kind: Any) -> Any:
    result = ir.VectorType(_DOUBLE, stored.type.count)
    if code == UINT8:  # to numpy, any byte but 0 is True
        truth = builder.zext(builder.icmp_unsigned("!=", stored, stored.type(None)), stored.type)
        return builder.uitofp(builder.select(_is(builder, kind, BOOL), truth, stored), result)
    return {FLOAT64: builder.bitcast, FLOAT32: builder.fpext, INT64: builder.sitofp}[code](stored, result)


@instruction(types.intp)
def size_of(builder: Any, kind: Any) -> Any:
    """The bytes in a number of that kind."""
    size = cgutils.intp_t(8)
    for code, bytes_in_one in ((FLOAT32, 4), (UINT8, 1), (BOOL, 1)):
        size = builder.select(_is(builder, kind, code), cgutils.intp_t(bytes_in_one), size)
    return size


@instruction(types.float64)
def read_one(builder: Any, address: Any, kind: Any) -> Any:
    return builder.extract_element(_read(builder, [address], kind, 1)[0], _INT(0))


@instruction(vector)
def read(builder: Any, address: Any, kind: Any) -> Any:
    return _read(builder, [address], kind, LANES)[0]


@instruction(vector)
def read_float64(builder: Any, address: Any) -> Any:
    """`read`, with none of the code for the other kinds to compile."""
    return builder.load(builder.inttoptr(address, _VECTOR.as_pointer()), align=1)


@instruction(types.UniTuple(vector, 4))
def read_four_columns(builder: Any, address: Any, stride: Any, kind: Any) -> Any:
    """Four neighbouring columns of LANES rows that lie `stride` bytes apart."""
    rows = _read(builder, _rows_from(builder, address, stride), kind, 4)
    rows = [_joined(builder, rows[row::4]) for row in range(4)]  # each four lanes are a square of their own
    even, odd = _interleave(builder, rows[0], rows[1], EVEN_LANES, 1)
    later_even, later_odd = _interleave(builder, rows[2], rows[3], EVEN_LANES, 1)
    first, third = _interleave(builder, even, later_even, _EVEN_PAIRS, 2)
    second, fourth = _interleave(builder, odd, later_odd, _EVEN_PAIRS, 2)
    return cgutils.pack_array(builder, [first, second, third, fourth])


def _rows_from(builder: Any, address: Any, stride: Any) -> list[Any]:
    return [builder.add(address, builder.mul(stride, stride.type(row))) for row in range(LANES)]


def _joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [pick(builder, a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _interleave(builder: Any, a: Any, b: Any, lanes: list[int], distance: int) -> tuple[Any, Any]:
    return pick(builder, a, b, lanes), pick(builder, a, b, [lane + distance for lane in lanes])


@instruction(types.void)
def prefetch(builder: Any, address: Any) -> None:
    """Start to fetch the cache line at that address, which need not be valid."""
    line = builder.inttoptr(address, ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(0), _INT(2), _INT(1))


@instruction(types.intp)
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


def aligned_zeros(rows: int, columns: int, dtype: Any = np.float64) -> np.ndarray:
    """For Python to call. Unlike numba, numpy asks the system for huge pages, which are far quicker to touch."""
    memory = np.zeros(rows * columns + CACHE_LINE, dtype)
    start = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[start : start + rows * columns].reshape(rows, columns)


@instruction(vector)
def load(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    """LANES neighbouring values of a float64 or float32 matrix."""
    values = builder.load(pointer_to(builder, matrix, row, column), align=4)
    return values if element_of(matrix) == _DOUBLE else builder.fpext(values, _VECTOR)


@instruction(types.void)
def store(builder: Any, matrix: Any, row: Any, column: Any, value: Any) -> None:
    if element_of(matrix) != _DOUBLE:
        value = builder.fptrunc(value, ir.VectorType(element_of(matrix), LANES))
    builder.store(value, pointer_to(builder, matrix, row, column), align=4)


def _splat(builder: Any, value: Any) -> Any:
    return pick(builder, builder.insert_element(_VECTOR(None), value, _INT(0)), _VECTOR(None), [0] * LANES)


splat = instruction(vector)(_splat)


@instruction(vector)
def ones_below(builder: Any, count: Any) -> Any:
    """1 in the first `count` lanes, and 0 in the rest."""
    limit = _splat(builder, builder.sitofp(count, _DOUBLE))
    inside = builder.fcmp_ordered("<", _VECTOR([float(k) for k in range(LANES)]), limit)
    return builder.select(inside, _VECTOR([1.0] * LANES), _VECTOR(None))


@instruction(types.float64)
def lane(builder: Any, value: Any, index: Any) -> Any:
    return builder.extract_element(value, index)


@instruction(types.float64)
def total(builder: Any, value: Any) -> Any:
    while (half := value.type.count // 2) > 0:
        low, high = (pick(builder, value, value, range(start, start + half)) for start in (0, half))
        value = builder.fadd(low, high)
    return builder.extract_element(value, _INT(0))


def sum_four(builder: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The totals of four vectors, in the first four lanes of one. Any other lanes are 0."""
    left = builder.fadd(*_interleave(builder, a, b, EVEN_LANES, 1))
    right = builder.fadd(*_interleave(builder, c, d, EVEN_LANES, 1))
    sums = builder.fadd(*_interleave(builder, left, right, _EVEN_PAIRS, 2))
    if LANES == 4:
        return sums
    return builder.fadd(*_interleave(builder, sums, _VECTOR(None), [0, 1, 2, 3, 8, 9, 10, 11], 4))


four_totals = instruction(vector)(sum_four)


@instruction()
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with one rounding on every CPU, for numbers or vectors."""
    return _math(builder, "fma", a, b, c)


@instruction()
def fms(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b - c, likewise."""
    return _math(builder, "fma", a, b, builder.fneg(c))


@instruction()
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in whichever way is faster."""
    return _math(builder, "fmuladd", a, b, c)


@instruction()
def sqrt(builder: Any, value: Any) -> Any:
    return _math(builder, "sqrt", value)


@instruction()
def magnitude(builder: Any, value: Any) -> Any:
    return _math(builder, "fabs", value)


@instruction()
def where_nonzero(builder: Any, condition: Any, value: Any) -> Any:
    """The value, with 0 in the lanes where the condition is 0."""
    return builder.select(builder.fcmp_unordered("!=", condition, _VECTOR(None)), value, _VECTOR(None))


def _define_operator(symbol: Any, name: str) -> None:
    type_callable(symbol)(lambda _context: lambda a, b: vector if a == b == vector else None)
    lower_builtin(symbol, Vector, Vector)(
        lambda _context, builder, _types, pair: getattr(builder, name)(*pair)
    )


for _symbol, _name in _OPERATORS.items():
    _define_operator(_symbol, _name)
