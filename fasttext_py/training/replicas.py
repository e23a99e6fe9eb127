"""Gives each thread its own copy of the busiest rows.

Threads that wrote the same few rows at every step would spend their time passing cache lines.
"""

import math
from typing import NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.simd import LANES
from fasttext_py.training.losses import HS, NS, LossFunction
from fasttext_py.training.weights import MOST_COPIED_ROWS, with_spare_rows, zero_output

_BUSY_ROWS, _FLAT_BUSYNESS = 32, 0.125


class Replica(NamedTuple):
    """Rows as one thread sees them: `size` rows from `first` on lie `shift` further."""

    rows: Rows
    first: int
    size: int
    shift: int
    merged: Array  # the copied rows as they were after the last merge
    damping: Array  # from 0 to 1, for each of the equal parts that are merged one by one


class SharedRows:
    """Rows with room after them for every thread's copies of some."""

    def __init__(self, own: Rows, roomy: Rows, first: int, n_copied: int, damping: Array) -> None:
        self._own, self._roomy, self._first, self.n_copied, self._damping = (
            own,
            roomy,
            first,
            n_copied,
            damping,
        )

    @classmethod
    def of_output(cls, output: Rows, loss: LossFunction, n_threads: int) -> "SharedRows":
        """All output rows of a flat loss are busy, and the top of a tree or the commonest."""
        n_rows, roomy = len(output.matrix), output
        n_copied = (min(n_rows, MOST_COPIED_ROWS) if loss.kind in (HS, NS) else n_rows) * (
            n_threads > 1
        )
        # Only a row that learns much between merges can overshoot, and more threads make it worse.
        busyness = np.full(n_copied, _FLAT_BUSYNESS)
        if loss.kind in (HS, NS):
            busyness = _BUSY_ROWS / np.arange(1, n_copied + 1)[:: -1 if loss.kind == HS else 1]
        if n_copied:
            roomy = zero_output(n_rows + n_threads * n_copied, output.dim)
            roomy.matrix[:n_rows] = output.matrix
        # Words and labels come most frequent first, and a tree's root comes last.
        first = n_rows - n_copied if loss.kind == HS else 0
        return cls(output, roomy, first, n_copied, np.minimum(1, (n_threads - 1) * busyness))

    @classmethod
    def of_input(cls, rows: Rows, first: int, most_copied: int, n_threads: int) -> "SharedRows":
        """The commonest features' rows, from `first` on, as far as `zero_rows` has left room."""
        roomy, n_rows = with_spare_rows(rows), len(rows.matrix)
        room = (len(roomy.matrix) - n_rows) // n_threads * (n_threads > 1)
        n_copied = min(most_copied, room, n_rows - first) // LANES * LANES
        # Unpadded rows are merged a few at a time, to make whole registers.
        ranks = 1 + np.arange(0, n_copied, LANES // math.gcd(LANES, rows.stride))
        return cls(
            rows, roomy, first, n_copied, np.minimum(1, (n_threads - 1) * _BUSY_ROWS / ranks)
        )

    def replica(self, thread: int) -> Replica:
        """A thread's view."""
        place, rows = len(self._own.matrix) + thread * self.n_copied, self._roomy
        merged = rows.values[self._first * rows.stride :][: self.n_copied * rows.stride].copy()
        rows.values[place * rows.stride :][: len(merged)] = merged
        return Replica(rows, self._first, self.n_copied, place - self._first, merged, self._damping)

    def with_copies(self, of_rows: Array, n_threads: int) -> Array:
        """A number for each row, or none, extended to the threads' copies."""
        return np.append(of_rows, np.tile(of_rows[self._first :][: self.n_copied], n_threads))

    def finish(self) -> bool:
        """Put the result in the rows that were given. Returns whether it is finite."""
        values = self._own.values
        values[:] = self._roomy.values[: len(values)]
        return bool(np.isfinite([values.min(), values.max()]).all())


def combine_changes(both: Array) -> Array:
    """Two matrices of changes, made at the same time, combined row by row as `merge` does."""
    _, n_rows, dim = both.shape
    rows = Rows.of(both.reshape(-1, dim))
    merge(Replica(rows, 0, n_rows, n_rows, Rows.zeros(n_rows, dim).values, np.ones(n_rows)))
    return rows.matrix[:n_rows].copy()


@kernel
def use_copies(replica: Replica, listed: Array, n_listed: int) -> None:
    """Point the listed rows that this thread has copied at its copies."""
    first, size, shift = np.uint32(replica.first), np.uint32(replica.size), np.uint32(replica.shift)
    for position in range(n_listed if size else 0):
        row = listed[np.uint64(position)]
        listed[np.uint64(position)] = row + shift if np.uint32(row - first) < size else row


@kernel
def merge(replica: Replica) -> None:
    """Combine this thread's changes with those that the others made meanwhile.

    Changes in different directions add up. Changes in the same direction are averaged (the Adasum
    rule) as far as a row's damping says: each thread has then corrected the same error.
    """
    values, merged, stride = replica.rows.values, replica.merged, replica.rows.stride
    shared, own = replica.first * stride, (replica.first + replica.shift) * stride
    size = replica.size * stride // max(1, len(replica.damping))
    for part in range(len(replica.damping)):
        start = part * size
        overlap = own_squares = other_squares = simd.splat(0.0)
        for at in range(start, start + size, LANES):
            mine = simd.subtract(simd.load(values, own + at), simd.load(merged, at))
            theirs = simd.subtract(simd.load(values, shared + at), simd.load(merged, at))
            overlap = simd.fma(mine, theirs, overlap)
            own_squares, other_squares = (
                simd.fma(mine, mine, own_squares),
                simd.fma(theirs, theirs, other_squares),
            )
        half_overlap = replica.damping[part] * max(0.0, simd.total(overlap) / 2)
        own_size = simd.total(own_squares)
        # Kept within 0 and 1, because another thread may change the row before it is read again.
        own_share = max(0.0, 1 - half_overlap / (own_size + 1e-30))
        other_share = max(0.0, 1 - half_overlap / (simd.total(other_squares) + 1e-30))
        for at in range(start, start + size, LANES):
            base = simd.load(merged, at)
            mine = simd.subtract(simd.load(values, own + at), base)
            theirs = simd.subtract(simd.load(values, shared + at), base)
            current = simd.fma(mine, own_share, simd.fma(theirs, other_share, base))
            if own_size != 0:
                simd.store(values, shared + at, current)
            simd.store(values, own + at, current)
            simd.store(merged, at, current)
