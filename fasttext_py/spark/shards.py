"""Shards that stay on the executors."""

import contextlib
import functools
import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np
from pyspark import RDD, StorageLevel

from fasttext_py.compute.memory import aligned_zeros
from fasttext_py.compute.shards import Built, Item, Result, Shards, flatten, unflatten

_FAN_IN = 8  # the results that one task, or the driver, combines


class ClusterShards(Shards[Item]):
    """Only results reach the driver, so items cannot be indexed or iterated there."""

    def __init__(self, packed: "RDD[bytes]", cleanup: contextlib.ExitStack) -> None:
        self.packed, self._cleanup = packed.persist(StorageLevel.DISK_ONLY), cleanup
        cleanup.callback(self.packed.unpersist)

    @property
    def is_single(self) -> bool:
        """See `Shards`."""
        return False

    def derive(
        self, compute: Callable[[Item], Result], build: Callable[[Item, Result], Built]
    ) -> Shards[Built]:
        """See `Shards`."""
        return self.map(lambda item: build(item, compute(item)))

    def map(self, compute: Callable[[Item], Result]) -> Shards[Result]:
        """See `Shards`."""
        return ClusterShards(
            self.packed.map(lambda packed: pack(compute(_unpack(packed)))), self._cleanup
        )

    def on_first(self, compute: Callable[[Item], Result]) -> Result:
        """See `Shards`."""
        return self.packed.map(lambda packed: compute(_unpack(packed))).first()

    def reduce(
        self, compute: Callable[[Item], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        """See `Shards`."""
        return self.reduce_partitions(
            lambda _, items: functools.reduce(combine, map(compute, items)), combine
        )

    def reduce_partitions(
        self,
        compute: Callable[[int, Iterator[Item]], Result],
        combine: Callable[[Result, Result], Result],
    ) -> Result:
        """Combine a result of each partition, in a tree that no retry or delay changes."""

        def of_partition(index: int, items: Iterable[bytes]) -> Iterator[tuple[int, Result]]:
            remaining = iter(items)
            for first in remaining:  # a partition may be empty
                yield index, compute(index, map(_unpack, itertools.chain([first], remaining)))

        results, size = (
            self.packed.mapPartitionsWithIndex(of_partition),
            self.packed.getNumPartitions(),
        )
        while size > _FAN_IN:
            size = -(-size // _FAN_IN)
            groups = results.groupBy(lambda numbered: numbered[0] // _FAN_IN, size)
            results = groups.mapValues(lambda group: _in_pairs(group, combine))
        return _in_pairs(results.collect(), combine)


def _in_pairs(
    numbered: Iterable[tuple[int, Result]], combine: Callable[[Result, Result], Result]
) -> Result:
    results = [result for _, result in sorted(numbered, key=itemgetter(0))]
    while len(results) > 1:
        results = [
            functools.reduce(combine, results[start : start + 2])
            for start in range(0, len(results), 2)
        ]
    return results[0]


def pack(item: object) -> bytes:
    """An item as Spark keeps it. A plain pickle would lose the slack that kernels read."""
    buffers, layout = flatten(item)
    return pickle.dumps((b"".join(buffers), layout))


def _unpack(packed: bytes) -> Any:
    content, layout = pickle.loads(packed)
    writable = aligned_zeros(len(content), np.uint8)
    writable[:] = np.frombuffer(content, np.uint8)
    return unflatten(writable.data, layout)
