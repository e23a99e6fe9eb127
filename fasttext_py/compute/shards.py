"""Data of any size as a few pieces that each fit in memory."""

import contextlib
import functools
import mmap
import os
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from fasttext_py.compute.memory import CACHE_LINE

Item = TypeVar("Item")
Result = TypeVar("Result")
Built = TypeVar("Built")

# Where each array lies in a flattened item. The last span is the pickle that refers to them.
Layout = list[tuple[int, int]]


class Shards(Generic[Item]):
    """A single item stays in memory. Several lie in a scratch file, and are mapped while in use.

    Training reaches its data only through these methods, which Spark provides over a cluster.
    """

    def __init__(self, loaders: Sequence[Callable[[], Item]]) -> None:
        self._loaders = loaders

    @classmethod
    def of(cls, items: Iterable[Item], is_single: bool) -> "Shards[Item]":
        """At least one item, and only one if `is_single`. They are taken one at a time."""
        return cls(list(map(_loader_of if is_single else _ScratchFile().store, items)))

    @classmethod
    def single(cls, item: Item) -> "Shards[Item]":
        """One item."""
        return cls.of([item], is_single=True)

    def __len__(self) -> int:
        return len(self._loaders)

    def __getitem__(self, index: int) -> Item:
        return self._loaders[index]()

    def __iter__(self) -> Iterator[Item]:
        return (load() for load in self._loaders)

    @property
    def is_single(self) -> bool:
        """Whether there is one item, held in this process."""
        return len(self) == 1

    def derive(
        self, compute: Callable[[Item], Result], build: Callable[[Item, Result], Built]
    ) -> "Shards[Built]":
        """`build(item, compute(item))` for each item. Only what `compute` gives is stored."""
        return self.paired(self.map(compute), build)

    def paired(
        self, others: "Shards[Result]", build: Callable[[Item, Result], Built]
    ) -> "Shards[Built]":
        """`build(item, other)` for each item and its like in `others`, whenever it is used."""

        def load(index: int) -> Built:
            return build(self[index], others[index])

        return Shards([functools.partial(load, index) for index in range(len(self))])

    def map(self, compute: Callable[[Item], Result]) -> "Shards[Result]":
        """`compute(item)` for each item."""
        return Shards.of(map(compute, self), self.is_single)

    def reduce(
        self, compute: Callable[[Item], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        """`compute(item)` of all items, combined in order."""
        return functools.reduce(combine, map(compute, self))

    def on_first(self, compute: Callable[[Item], Result]) -> Result:
        """`compute` of the first item, which serves as a sample of all."""
        return compute(self[0])


def _loader_of(item: Any) -> Callable[[], Any]:
    return lambda: item


def flatten(item: object) -> tuple[list[Any], Layout]:
    """Buffers that hold `item` when joined, each array aligned and followed by slack."""
    arrays: list[pickle.PickleBuffer] = []
    header = pickle.dumps(item, 5, buffer_callback=arrays.append)
    buffers, layout, start = [], [], 0
    for content in (*(array.raw() for array in arrays), memoryview(header)):
        slack = bytes(3 * CACHE_LINE - len(content) % CACHE_LINE)
        buffers += [content, slack]
        layout.append((start, start + len(content)))
        start += len(content) + len(slack)
    return buffers, layout


def unflatten(content: memoryview, layout: Layout) -> Any:
    """The reverse of `flatten`, whose arrays are views of `content`."""
    *arrays, header = (content[start:end] for start, end in layout)
    return pickle.loads(header, buffers=arrays)


class _ScratchFile:
    """It has no name, so the system frees it however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _close, self._file)

    def store(self, item: Any) -> Callable[[], Any]:
        buffers, layout = flatten(item)
        start = self._file.seek(0, os.SEEK_END)
        try:
            # Written, not mapped: a full disk is then an error and no bus fault.
            self._file.writelines(
                [*buffers, bytes(-sum(map(len, buffers)) % mmap.ALLOCATIONGRANULARITY)]
            )
            self._file.flush()
        except OSError as error:
            raise OSError(
                error.errno,
                f"{error.strerror}. Training on this much data needs scratch space there; "
                "set TMPDIR to use another folder",
                tempfile.gettempdir(),
            ) from None
        return functools.partial(self._load, start, layout)

    def _load(self, start: int, layout: Layout) -> Any:
        # Copy-on-write arrays have the same type for numba as those in memory.
        mapped = mmap.mmap(
            self._file.fileno(), layout[-1][1], access=mmap.ACCESS_COPY, offset=start
        )
        return unflatten(memoryview(mapped), layout)


def _close(file: Any) -> None:
    with contextlib.suppress(OSError):  # what a full disk refused is still in the buffer
        file.close()
