"""Gives each thread its own copy of the busiest output rows.

Threads that wrote the same few rows at every step would spend their time passing cache lines.
"""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.simd import LANES
from fasttext_py.training.losses import HS, NS, LossFunction
from fasttext_py.training.weights import zero_output

_MOST_COPIED_ROWS = 4096
_BUSY_ROWS, _FLAT_BUSYNESS = 32, 0.125


class Replica(NamedTuple):
    """The output rows as one thread sees them: `size` rows from `first` on lie `shift` further."""

    rows: Rows
    first: int
    size: int
    shift: int
    merged: Array  # the copied rows as they were after the last merge
    damping: Array  # per copied row, from 0 to 1


class SharedOutput:
    """The output rows, with room after them for every thread's copies."""

    def __init__(self, output: Rows, loss: LossFunction, n_threads: int) -> None:
        self._output, self._rows = output, output
        n_rows = len(output.matrix)
        self.n_copied = min(n_rows, _MOST_COPIED_ROWS) if loss.kind in (HS, NS) else n_rows
        self.n_copied *= n_threads > 1
        # Words and labels come most frequent first, and a tree's root comes last.
        self._first = n_rows - self.n_copied if loss.kind == HS else 0
        # Only a row that learns much between merges can overshoot, and more threads make it worse.
        busyness = np.full(self.n_copied, _FLAT_BUSYNESS)
        if loss.kind in (HS, NS):
            busyness = _BUSY_ROWS / np.arange(1, self.n_copied + 1)[:: -1 if loss.kind == HS else 1]
        self._damping = np.minimum(1, (n_threads - 1) * busyness)
        if self.n_copied:
            self._rows = zero_output(n_rows + n_threads * self.n_copied, output.dim)
            self._rows.matrix[:n_rows] = output.matrix

    def replica(self, thread: int) -> Replica:
        """A thread's view."""
        place, matrix = len(self._output.matrix) + thread * self.n_copied, self._rows.matrix
        merged = Rows.of(matrix[self._first :][: self.n_copied])
        matrix[place:][: self.n_copied] = merged.matrix
        return Replica(
            self._rows,
            self._first,
            self.n_copied,
            place - self._first,
            merged.values,
            self._damping,
        )

    def finish(self) -> bool:
        """Put the result in the rows that were given. Returns whether it is finite."""
        values = self._output.values
        values[:] = self._rows.values[: len(values)]
        return bool(np.isfinite([values.min(), values.max()]).all())


def combine_changes(both: Array) -> Array:
    """Two matrices of changes, made at the same time, combined row by row as `merge` does."""
    _, n_rows, dim = both.shape
    rows = Rows.of(both.reshape(-1, dim))
    merge(Replica(rows, 0, n_rows, n_rows, Rows.zeros(n_rows, dim).values, np.ones(n_rows)))
    return rows.matrix[:n_rows].copy()


@helper
def use_copies(replica: Replica, listed: Array, n_listed: int) -> None:
    """Point the listed rows that this thread has copied at its copies."""
    for position in range(n_listed):
        is_copied = np.uint64(listed[position] - replica.first) < np.uint64(replica.size)
        listed[position] += is_copied * replica.shift


@kernel
def merge(replica: Replica) -> None:
    """Combine this thread's changes with those that the others made meanwhile.

    Changes in different directions add up. Changes in the same direction are averaged (the Adasum
    rule) as far as a row's damping says: each thread has then corrected the same error.
    """
    values, merged, stride = replica.rows.values, replica.merged, replica.rows.stride
    shared, own = replica.first * stride, (replica.first + replica.shift) * stride
    for row in range(replica.size):
        start = row * stride
        overlap = own_squares = other_squares = simd.splat(0.0)
        for at in range(start, start + stride, LANES):
            mine = simd.subtract(simd.load(values, own + at), simd.load(merged, at))
            theirs = simd.subtract(simd.load(values, shared + at), simd.load(merged, at))
            overlap = simd.fma(mine, theirs, overlap)
            own_squares, other_squares = (
                simd.fma(mine, mine, own_squares),
                simd.fma(theirs, theirs, other_squares),
            )
        half_overlap = replica.damping[row] * max(0.0, simd.total(overlap) / 2)
        own_size = simd.total(own_squares)
        # Kept within 0 and 1, because another thread may change the row before it is read again.
        own_share = max(0.0, 1 - half_overlap / (own_size + 1e-30))
        other_share = max(0.0, 1 - half_overlap / (simd.total(other_squares) + 1e-30))
        for at in range(start, start + stride, LANES):
            base = simd.load(merged, at)
            mine = simd.subtract(simd.load(values, own + at), base)
            theirs = simd.subtract(simd.load(values, shared + at), base)
            current = simd.fma(mine, own_share, simd.fma(theirs, other_share, base))
            if own_size != 0:
                simd.store(values, shared + at, current)
            simd.store(values, own + at, current)
            simd.store(merged, at, current)
