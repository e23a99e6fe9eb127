"""Small tools for writing numba intrinsics."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def call(builder: Any, name: str, result: Any, arguments: Sequence[Any], **flags: Any) -> Any:
    """Call one of LLVM's own intrinsics."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, arguments, **flags)


def address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """A pointer to `pointee` at `array[index]`, which are an intrinsic's first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), pointee.as_pointer())


def constant(vector_type: Any, value: float) -> Any:
    """A vector with `value` in every lane."""
    return ir.Constant(vector_type, [value] * vector_type.count)


def shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    """The given lanes of two vectors laid end to end."""
    mask = ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second, mask)


def emit_prefetch(builder: Any, byte_pointer: Any, for_writing: bool = False) -> None:
    """Ask for one cache line. For writing, other cores must also give up their copies."""
    keep_close, as_data = I32(3), I32(1)
    call(
        builder,
        "llvm.prefetch.p0",
        ir.VoidType(),
        [byte_pointer, I32(int(for_writing)), keep_close, as_data],
    )


def broadcast(builder: Any, scalar: Any, n_lanes: int) -> Any:
    """A vector with `scalar` in every lane."""
    single = builder.insert_element(
        ir.Constant(ir.VectorType(scalar.type, n_lanes), None), scalar, I32(0)
    )
    return shuffle(builder, single, single, [0] * n_lanes)
