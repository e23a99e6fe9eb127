"""Reads a file from start to end, and never past its end."""

import mmap
import struct
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from fasttext_py.compute.memory import Array

# Sizes come from the file, so memory is taken only as their bytes really arrive.
_MAX_READ_BYTES = 1 << 24


class Cursor:
    """A position in a stream, whose `size` is known unless it is compressed or a pipe."""

    def __init__(self, stream: IO[bytes], size: int | None) -> None:
        self._stream = stream
        self._size = size
        self._position = 0
        self._ahead = memoryview(b"")

    @property
    def remaining(self) -> int | None:
        """The bytes left, if that is known."""
        return None if self._size is None else self._size - self._position

    def peek(self, n_bytes: int) -> memoryview:
        """The next `n_bytes`, or as many as there are, without moving on."""
        parts: list[Any] = [self._ahead]
        n_missing = n_bytes - len(self._ahead)
        while n_missing > 0 and (part := self._read(min(n_missing, _MAX_READ_BYTES))):
            parts.append(part)
            n_missing -= len(part)
        if len(parts) > 1:
            self._ahead = memoryview(b"".join(parts))
        return self._ahead[:n_bytes]

    def take(self, n_bytes: int) -> memoryview:
        """`peek`, and move on."""
        taken = self.peek(n_bytes)
        self._ahead = self._ahead[len(taken) :]
        self._position += len(taken)
        return taken

    def expect(self, n_bytes: int, part: str) -> None:
        """Raise at once if the file is known to end within the next `n_bytes`."""
        is_cut = self.remaining is not None and n_bytes > self.remaining
        require(n_bytes >= 0 and not is_cut, f"it ends inside its {part}")

    def fields(self, layout: struct.Struct, part: str) -> tuple[Any, ...]:
        """The next record."""
        return layout.unpack(self.array(np.uint8, layout.size, part).data)

    def array(self, dtype: DTypeLike, size: int, part: str) -> Array:
        """The next `size` items, as a read-only array."""
        n_bytes = size * np.dtype(dtype).itemsize
        self.expect(n_bytes, part)
        content = self.take(n_bytes)
        require(len(content) == n_bytes, f"it ends inside its {part}")
        return np.frombuffer(content, dtype)

    def fill(self, target: Array, part: str) -> None:
        """Read the next items into the flat array `target`."""
        room = target.view(np.uint8)
        if self._size is None:
            for start in range(0, len(room), _MAX_READ_BYTES):
                some = room[start : start + _MAX_READ_BYTES]
                some[:] = self.array(np.uint8, len(some), part)
            return
        n_ahead = min(len(room), len(self._ahead))
        room[:n_ahead] = self.array(np.uint8, n_ahead, part)
        n_read = self._stream.readinto(room[n_ahead:].data)  # type: ignore[attr-defined]
        require(n_ahead + n_read == len(room), f"it ends inside its {part}")
        self._position += n_read

    def mapped(self, dtype: DTypeLike, size: int, part: str) -> Array:
        """The next `size` items of a file of known size, as a view of the file itself."""
        self.expect(size * np.dtype(dtype).itemsize, part)
        content = mmap.mmap(self._stream.fileno(), 0, access=mmap.ACCESS_READ)
        items = np.frombuffer(content, dtype, size, self._position)
        self._position = self._stream.seek(self._position + items.nbytes)
        self._ahead = memoryview(b"")
        return items

    def finish(self) -> None:
        """Read a compressed stream to its end, where its checksum is."""
        while self._size is None and self.take(_MAX_READ_BYTES):
            pass

    def _read(self, n_bytes: int) -> bytes:
        try:
            return self._stream.read(n_bytes)
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has error types of its own
            raise ValueError(f"it is damaged or cut short ({error})") from None


def require(condition: object, problem: str) -> None:
    """Raise ValueError with `problem` unless `condition` holds."""
    if not condition:
        raise ValueError(problem)
