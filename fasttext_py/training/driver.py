"""Shares batches among threads, which update the same rows without locks (Hogwild)."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import parallel_map
from fasttext_py.training.progress import BatchReport, Progress
from fasttext_py.training.run import Run

Batch = TypeVar("Batch")
Scratch = TypeVar("Scratch")

# Batches that run at the same time have nearly the same learning rate only if each is a small
# part of the whole run.
_MIN_BATCHES_PER_THREAD = 32


def batch_size(preferred: int, total: int, run: Run) -> int:
    """The `preferred` size, or less if the run's `total` would give each thread few batches."""
    if run.n_threads == 1:
        return max(1, preferred)
    return max(1, min(preferred, total // (_MIN_BATCHES_PER_THREAD * run.n_threads)))


def train_batches(
    batches: Iterable[Batch],
    new_scratch: Callable[[np.random.Generator], Scratch],
    train: Callable[[Batch, Scratch], BatchReport],
    output: Rows,
    progress: Progress,
    run: Run,
) -> None:
    """`train` each batch with its thread's scratch, and raise if `output` has diverged."""
    generators = run.generator.spawn(run.n_threads)
    scratches: dict[int, Scratch] = {}

    def train_one(thread: int, batch: Batch) -> None:
        if thread not in scratches:
            scratches[thread] = new_scratch(generators[thread])
        progress.report(train(batch, scratches[thread]))

    with progress:
        parallel_map(train_one, batches, run.n_threads)
        progress.check_finite(output)
