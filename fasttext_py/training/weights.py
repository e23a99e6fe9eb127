"""Allocates the rows to train."""

import numpy as np

from fasttext_py.compute.memory import aligned_zeros, require_memory
from fasttext_py.compute.random import fill_uniform
from fasttext_py.compute.rows import Rows, separate_stride
from fasttext_py.compute.simd import padded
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


def separate_rows(n_rows: int, dim: int) -> Rows:
    """Input rows that threads can write at the same time."""
    stride = separate_stride(dim)
    require_memory(4 * n_rows * stride, f"{n_rows:,} rows of dim={dim}")
    return Rows(aligned_zeros(n_rows * stride), stride, dim)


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
