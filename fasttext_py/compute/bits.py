"""Integer and memory instructions that numba does not offer."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fasttext_py.compute.llvm import I8, I64, address, call, constant, emit_prefetch

MASK_BYTES = 64


@intrinsic
def load_word(_: Any, data: Any, at: Any) -> Any:
    """Eight bytes from `data[at]` on, little-endian, at any alignment."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, signature, arguments, I64), align=1)

    return types.uint64(data, types.intp), emit


@intrinsic
def store_word(_: Any, data: Any, at: Any, word: Any) -> Any:
    """The reverse of `load_word`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], address(context, builder, signature, arguments, I64), align=1)

    return types.void(data, types.intp, types.uint64), emit


def byte_finder(wanted: Sequence[int]) -> Any:
    """Make `find(data, at)`: a bit for each of the next 64 bytes, set if the byte is `wanted`."""

    @intrinsic
    def find(_: Any, data: Any, at: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            block = ir.VectorType(I8, MASK_BYTES)
            loaded = builder.load(address(context, builder, signature, arguments, block), align=1)
            found, *others = (
                builder.icmp_unsigned("==", loaded, constant(block, b)) for b in wanted
            )
            for other in others:
                found = builder.or_(found, other)
            return builder.bitcast(found, I64)

        return types.uint64(data, types.intp), emit

    return find


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """The position of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, "llvm.cttz.i64", I64, [arguments[0], cgutils.false_bit])

    return types.int64(types.uint64), emit


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """The number of set bits."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, "llvm.ctpop.i64", I64, arguments)

    return types.int64(types.uint64), emit


@intrinsic
def multiply_high(_: Any, left: Any, right: Any) -> Any:
    """The upper half of a 128-bit product."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), I64)

    return types.uint64(types.uint64, types.uint64), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for the cache line that holds `array[at]`. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit_prefetch(builder, address(context, builder, signature, arguments, I8))

    return types.void(array, types.intp), emit


@intrinsic
def keep_rolled(_: Any) -> Any:
    """Stop LLVM from unrolling this loop: a short one would then have two ends to mispredict."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=["convergent"])

    return types.void(), emit


@intrinsic(prefer_literal=True)
def stack_words(_: Any, size: Any) -> Any:
    """Room on the stack for a constant number of uint64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, I64, size=size.literal_value)

    return types.CPointer(types.uint64)(size), emit
