"""How a job is carried out, as opposed to what it learns."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from fasttext_py.model.settings import check_integer, check_threads


@dataclass(frozen=True)
class Run:
    """Threads, randomness and reporting. A seed repeats a run on one thread, at least."""

    generator: np.random.Generator
    n_threads: int = 1
    show_progress: bool = False
    activity: str = "Training"
    deadline: float = math.inf  # on the monotonic clock; training then raises TimeoutError
    # The mean loss of each epoch, which training appends to.
    epoch_losses: list[float] = field(default_factory=list)

    def quietly(self) -> "Run":
        """The run for side work, whose progress and losses nobody asked for."""
        return replace(self, show_progress=False, epoch_losses=[])

    @classmethod
    def of(cls, seed: int | None, n_threads: int, show_progress: bool = False) -> "Run":
        """A run from settings that a user gave."""
        if seed is not None:
            seed = check_integer("seed", seed, -(2**31), 2**63 - 1) % 2**63
        n_threads = check_threads(n_threads)
        return cls(np.random.default_rng(seed), n_threads, show_progress)
