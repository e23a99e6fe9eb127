"""Allocates the rows to train, and shares the output rows among threads."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.jit import helper
from fasttext_py.compute.memory import Array, aligned_zeros, require_memory
from fasttext_py.compute.random import fill_uniform
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.simd import LANES, padded
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.training.run import Run

# A hidden vector or gradient whose squared length passes this has diverged. While they stay
# below it, no number of steps can make a row overflow.
DIVERGED = np.float32(1e18)

_FLOATS_PER_TASK = 1 << 20
_CACHED_BYTES = 16 << 20


def zero_rows(n_rows: int, dim: int) -> Rows:
    """Input rows. Padding speeds up a matrix that fits the cache, and only swells a larger one."""
    require_memory(4 * n_rows * dim, f"{n_rows:,} rows of dim={dim}")
    return Rows.zeros(n_rows, dim, pad=4 * n_rows * padded(dim) <= _CACHED_BYTES)


def zero_output(n_rows: int, dim: int) -> Rows:
    """Output rows, which are always padded."""
    require_memory(4 * n_rows * dim, f"{n_rows:,} output rows of dim={dim}")
    return Rows.zeros(n_rows, dim)


def random_rows(n_rows: int, dim: int, run: Run) -> Rows:
    """Input rows uniform within ±1/dim."""
    rows = zero_rows(n_rows, dim)
    spans = spans_of(len(rows.values), _FLOATS_PER_TASK)
    seeds = run.generator.integers(2**32, size=len(spans)).tolist()

    def fill(_: int, task: int) -> None:
        fill_uniform(rows.values[slice(*spans[task])], 1 / dim, seeds[task])

    parallel_map(fill, range(len(spans)), run.n_threads)
    return rows


class Replica(NamedTuple):
    """One thread's copy of the output rows, which it merges into the shared ones now and then.

    Threads that wrote the same few rows at every step would spend their time passing cache lines.
    """

    rows: Rows
    shared: Array
    merged: Array  # the rows as they were after the last merge; empty if `rows` are the shared ones
    interval: int

    @classmethod
    def of(cls, shared: Rows, interval: int) -> "Replica":
        """A copy to merge every `interval` steps, or for 0 the shared rows themselves."""
        if interval == 0:
            return cls(shared, shared.values, aligned_zeros(0), 2**62)
        rows = Rows.of(shared.matrix)
        return cls(rows, shared.values, Rows.of(rows.matrix).values, interval)


@helper
def merge(replica: Replica) -> None:
    """Add this thread's changes to the shared rows, and take up the other threads' changes."""
    for at in range(0, len(replica.merged), LANES):
        change = simd.subtract(simd.load(replica.rows.values, at), simd.load(replica.merged, at))
        current = simd.add(simd.load(replica.shared, at), change)
        simd.store(replica.shared, at, current)
        simd.store(replica.rows.values, at, current)
        simd.store(replica.merged, at, current)
