"""Allocates the rows to train."""

import numpy as np

from fasttext_py.compute.memory import require_memory, whole_allocation
from fasttext_py.compute.random import fill_uniform
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.simd import padded
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.training.run import Run

# A hidden vector or gradient whose squared length passes this has diverged. While they stay
# below it, no number of steps can make a row overflow.
DIVERGED = np.float32(1e18)

MOST_COPIED_ROWS = 4096

_MOST_COPIED_FLOATS = 1 << 17
_FLOATS_PER_TASK = 1 << 20
_CACHED_BYTES = 16 << 20


def zero_rows(n_rows: int, dim: int, n_threads: int = 1) -> Rows:
    """Input rows, with spare ones after them for the threads' copies.

    Padding speeds up a matrix that fits the cache, and only swells a larger one.
    """
    require_memory(4 * n_rows * dim, f"{n_rows:,} rows of dim={dim}")
    n_spare = (
        min(n_rows, MOST_COPIED_ROWS, _MOST_COPIED_FLOATS // dim) * n_threads * (n_threads > 1)
    )
    rows = Rows.zeros(n_rows + n_spare, dim, pad=4 * n_rows * padded(dim) <= _CACHED_BYTES)
    return rows._replace(values=rows.values[: n_rows * rows.stride])


def with_spare_rows(rows: Rows) -> Rows:
    """A view of `rows` and of any spare ones."""
    values = whole_allocation(rows.values)
    return rows._replace(values=values[: len(values) - len(values) % rows.stride])


def zero_output(n_rows: int, dim: int) -> Rows:
    """Output rows, which are always padded."""
    require_memory(4 * n_rows * dim, f"{n_rows:,} output rows of dim={dim}")
    return Rows.zeros(n_rows, dim)


def random_rows(n_rows: int, dim: int, run: Run) -> Rows:
    """Input rows uniform within ±1/dim."""
    rows = zero_rows(n_rows, dim, run.n_threads)
    spans = spans_of(len(rows.values), _FLOATS_PER_TASK)
    seeds = run.generator.integers(2**32, size=len(spans)).tolist()

    def fill(_: int, task: int) -> None:
        fill_uniform(rows.values[slice(*spans[task])], 1 / dim, seeds[task])

    parallel_map(fill, range(len(spans)), run.n_threads)
    return rows
