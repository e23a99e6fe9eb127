"""Reads from a buffer, and never past its end."""

import struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fasttext_py.compute.memory import Array


class Cursor:
    """A position in a model file's bytes."""

    def __init__(self, data: Array) -> None:
        self.data = data
        self.position = 0

    @property
    def remaining(self) -> int:
        """The bytes left."""
        return len(self.data) - self.position

    def fields(self, layout: struct.Struct, part: str) -> tuple[Any, ...]:
        """The next record."""
        return layout.unpack(self.array(np.uint8, layout.size, part).data)

    def array(self, dtype: DTypeLike, size: int, part: str) -> Array:
        """A view of the next `size` items."""
        n_bytes = size * np.dtype(dtype).itemsize
        require(0 <= n_bytes <= self.remaining, f"it ends inside its {part}")
        self.position += n_bytes
        return self.data[self.position - n_bytes : self.position].view(dtype)


def require(condition: object, problem: str) -> None:
    """Raise ValueError with `problem` unless `condition` holds."""
    if not condition:
        raise ValueError(problem)
