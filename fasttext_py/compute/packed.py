"""Converts a kernel's many unchanging arguments once, so that a call passes a single address."""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.llvm import address
from fasttext_py.compute.memory import Array, aligned_zeros

_MAX_BYTES = 8192
_TYPES: dict[tuple[type, ...], Any] = {}


class Packed:
    """Values that a kernel gets back from `unpack`. Arrays among them are shared, not copied.

    Values of the same Python classes must always have the same numba types, dtypes included.
    """

    def __init__(self, *values: Any) -> None:
        self._values, self._buffer = values, aligned_zeros(_MAX_BYTES, np.uint8)
        _pack(self._buffer, values)
        self.address = self._buffer.ctypes.data
        # Typing takes longer than a short call, and one kind of values always has one type.
        kind = tuple(map(type, values))
        if kind not in _TYPES:
            _TYPES[kind] = _PackedType(numba.typeof(values))
        self._numba_type_ = _TYPES[kind]


class _PackedType(types.Type):
    def __init__(self, contents: Any) -> None:
        self.contents = contents
        super().__init__(name=f"Packed({contents})")


register_model(_PackedType)(models.OpaqueModel)


@unbox(_PackedType)
def _unbox(_: Any, packed: Any, context: Any) -> Any:
    number = context.pyapi.object_getattr_string(packed, "address")
    pointer = context.pyapi.long_as_voidptr(number)
    context.pyapi.decref(number)
    return NativeValue(pointer)


@intrinsic
def _store(_: Any, buffer: Any, at: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if context.get_abi_sizeof(arguments[2].type) > _MAX_BYTES:
            raise TypeError("too many values to pack")
        builder.store(
            arguments[2], address(context, builder, signature, arguments, arguments[2].type)
        )

    return types.void(buffer, types.intp, values), emit


@kernel
def _pack(buffer: Array, values: tuple[Any, ...]) -> None:
    _store(buffer, 0, values)


@intrinsic
def unpack(_: Any, packed: Any) -> Any:
    """The values, as a tuple."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            builder.bitcast(arguments[0], context.get_value_type(packed.contents).as_pointer())
        )

    return packed.contents(packed), emit
