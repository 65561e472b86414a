"""One row of a 2-D array as a SIMD value inside numba kernels.

A row holds one number per walk. numba would keep a row accumulator in memory; as an LLVM vector it stays in the
registers of any vector unit. A 1-D array has one lane.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

ROW_BYTES = 128  # wider rows cause cache misses
FLOAT32_LANES = ROW_BYTES // 4

# Sweeps are memory-bound, so a coarse solve packs two numbers into each 32-bit word. The top two bits of a float32
# in [0, 2) are zero, and the next 16 represent it to 0.1%. The second number takes the other 16 bits.
PACKED = np.uint32
PACKED_MASK, ROUNDING_OFFSET = 0x3FFFC000, 0x2000


def to_kernel_array(array: NDArray[Any]) -> NDArray[Any]:
    """Flatten an array of one lane, because kernels are specialised on the number of dimensions, not the shape."""
    return array.ravel() if array.shape[1] == 1 else array


def allocate_rows(row_count: int, dtype: DTypeLike, lane_count: int | None = None) -> NDArray[Any]:
    """Zeroed rows of one lane or of ROW_BYTES, aligned to cache lines."""
    if lane_count == 1:
        return np.zeros((row_count, 1), dtype)
    memory = np.zeros((row_count + 1) * ROW_BYTES, np.uint8)
    start = -memory.ctypes.data % ROW_BYTES
    rows = memory[start : start + row_count * ROW_BYTES].view(dtype)
    return rows.reshape(row_count, ROW_BYTES // np.dtype(dtype).itemsize)


def get_lane_count(dtype: DTypeLike) -> int:
    """The lanes in a row of this type."""
    return ROW_BYTES // (2 if dtype == PACKED else np.dtype(dtype).itemsize)


def get_compute_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """The type in which arithmetic on rows of `dtype` is done."""
    return np.dtype(np.float32 if dtype == PACKED else dtype)


def set_cells(array: NDArray[Any], rows: Any, lanes: NDArray[np.intp], values: Any) -> None:
    """The cells must be zero beforehand."""
    if array.dtype != PACKED:
        array[rows, lanes] = values
        return
    is_second_half, word_indices = np.divmod(lanes, array.shape[1])
    bits = np.asarray(values, np.float32).view(PACKED) + ROUNDING_OFFSET & PACKED_MASK
    np.bitwise_or.at(array, (rows, word_indices), np.where(is_second_half, bits << 16 | bits >> 16, bits))


class Lanes(types.Type):
    """The numba type of one row of `array`."""

    def __init__(self, array: types.Array):
        storage_type = array.dtype
        self.is_packed = storage_type == types.uint32
        self.dtype = types.float32 if self.is_packed else storage_type
        self.count = get_lane_count(np.dtype(storage_type.name)) if array.ndim == 2 else 1
        super().__init__(f"Lanes({storage_type} x {self.count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes):
        super().__init__(manager, lanes, ir.VectorType(manager[lanes.dtype].get_value_type(), lanes.count))


def _get_row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, row_type = signature.args[:2]
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    row = ir.VectorType(data.type.pointee, ROW_BYTES * 8 // array_type.dtype.bitwidth if array_type.ndim == 2 else 1)
    return builder.gep(
        builder.bitcast(data, row.as_pointer()), [context.cast(builder, arguments[1], row_type, types.intp)]
    )


def _make_constant(values: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(cgutils.int32_t, len(values)), list(values))


def _split_vector(builder: Any, vector: Any) -> list[Any]:
    half = vector.type.count // 2
    return [builder.shuffle_vector(vector, vector, _make_constant(range(start, start + half))) for start in (0, half)]


def _swap_halves_of_words(builder: Any, words: Any) -> Any:
    shift = _make_constant([16] * words.type.count)
    return builder.or_(builder.shl(words, shift), builder.lshr(words, shift))


def _unpack_words(builder: Any, words: Any) -> Any:
    count = 2 * words.type.count
    both = builder.shuffle_vector(words, _swap_halves_of_words(builder, words), _make_constant(range(count)))
    bits = builder.and_(both, _make_constant([PACKED_MASK] * count))
    return builder.bitcast(bits, ir.VectorType(ir.FloatType(), count))


def _pack_vector(builder: Any, vector: Any) -> Any:
    count = vector.type.count
    bits = builder.bitcast(vector, ir.VectorType(cgutils.int32_t, count))
    rounded = builder.add(bits, _make_constant([ROUNDING_OFFSET] * count))
    first, second = _split_vector(builder, builder.and_(rounded, _make_constant([PACKED_MASK] * count)))
    return builder.or_(first, _swap_halves_of_words(builder, second))


def _broadcast_scalar(context: Any, builder: Any, value: Any, value_type: Any, lanes: Lanes) -> Any:
    if value_type == lanes:
        return value
    empty = ir.Constant(context.get_value_type(lanes), None)
    first = builder.insert_element(empty, context.cast(builder, value, value_type, lanes.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(cgutils.int32_t, lanes.count), None))


@intrinsic
def load_row(_: Any, array: Any, row: Any) -> Any:
    """`array[row]`, for a contiguous array whose rows are ROW_BYTES long."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = builder.load(_get_row_pointer(context, builder, signature, arguments), align=1)
        return _unpack_words(builder, row) if signature.return_type.is_packed else row

    return Lanes(array)(array, row), generate_code


@intrinsic
def store_row(_: Any, array: Any, row: Any, value: Any) -> Any:
    """`array[row] = value`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = _pack_vector(builder, arguments[2]) if value.is_packed else arguments[2]
        builder.store(row, _get_row_pointer(context, builder, signature, arguments), align=1)

    return types.void(array, row, Lanes(array)), generate_code


def _get_unpacked_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, row_type, lanes = signature.args
    rows = builder.bitcast(
        context.make_array(array_type)(context, builder, arguments[0]).data, context.get_value_type(lanes).as_pointer()
    )
    return builder.gep(rows, [context.cast(builder, arguments[1], row_type, types.intp)])


@intrinsic
def store_unpacked(_: Any, array: Any, row: Any, value: Any) -> Any:
    """`array[row] = value` without packing, for an array with one column per lane."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _get_unpacked_pointer(context, builder, signature, arguments), align=1)

    return types.void(array, row, value), generate_code


@intrinsic
def load_unpacked(_: Any, array: Any, row: Any, like: Any) -> Any:
    """`array[row]` without unpacking, as a vector of the same type as `like`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_get_unpacked_pointer(context, builder, signature, arguments), align=1)

    return like(array, row, like), generate_code


@intrinsic
def prefetch_row(_: Any, array: Any, row: Any) -> Any:

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.bitcast(_get_row_pointer(context, builder, signature, arguments), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [start.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [start.type], function_type)
        for offset in range(0, ROW_BYTES if array.ndim == 2 else 0, 64):
            builder.call(function, [builder.gep(start, [cgutils.int32_t(offset)]), *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, row), generate_code


@intrinsic
def make_zero_row(_: Any, array: Any) -> Any:
    """A row of zeros of the array's type."""
    lanes = Lanes(array)
    return lanes(array), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@intrinsic
def select_if_positive(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`np.where(test > 0, then, otherwise)`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positive = builder.fcmp_ordered(">", arguments[0], ir.Constant(arguments[0].type, None))
        return builder.select(positive, *arguments[1:])

    return condition(condition, condition, condition), generate_code


@intrinsic
def sqrt_lanes(_: Any, value: Any) -> Any:

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(arguments[0].type, [arguments[0].type])
        name = f"llvm.sqrt.v{value.count}f{value.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)

    return value(value), generate_code


@intrinsic
def sum_lanes(_: Any, value: Any) -> Any:

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while vector.type.count > 1:
            vector = builder.fadd(*_split_vector(builder, vector))
        return builder.extract_element(vector, cgutils.int32_t(0))

    return value.dtype(value), generate_code


def _define_operator(function: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply_operator(_: Any, left: Any, right: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            other = _broadcast_scalar(context, builder, arguments[1], right, left)
            return getattr(builder, instruction)(arguments[0], other, flags=["contract"])

        return left(left, right), generate_code

    @overload(function)
    def select_overload(left: Any, right: Any) -> Any:
        def call_intrinsic(left: Any, right: Any) -> Any:
            return apply_operator(left, right)

        return call_intrinsic if isinstance(left, Lanes) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
