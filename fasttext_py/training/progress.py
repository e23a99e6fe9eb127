"""Keeps count of a training run: its rate, its loss and its progress bar."""

import math
import sys
import threading
import time
from types import TracebackType
from typing import NamedTuple

from tqdm import tqdm

from fasttext_py.compute.rows import Rows
from fasttext_py.training.run import Run


class DivergenceError(ValueError, RuntimeError):
    """Training left the finite numbers. fastText raises RuntimeError, scikit-learn ValueError."""


class BatchReport(NamedTuple):
    """What one batch did."""

    epoch: int
    n_words: int
    summed_loss: float
    n_steps: int


class Progress:
    """Collects what the threads report, until its outermost `with` block ends."""

    def __init__(self, n_epochs: int, words_per_epoch: int, lr: float, run: Run) -> None:
        self._lr, self._run = lr, run
        self._losses: dict[int, tuple[float, int]] = {}
        self._lock = threading.Lock()
        self._depth = 0
        self._bar = None
        if run.show_progress:
            total = n_epochs * words_per_epoch
            self._bar = tqdm(
                total=total,
                desc=run.activity,
                unit=" words",
                unit_scale=True,
                mininterval=0.1 if sys.stderr.isatty() else 10,
            )

    def __enter__(self) -> "Progress":
        self._depth += 1
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._depth -= 1
        if self._depth:
            return
        self._run.epoch_losses.extend(
            loss / max(1, n_steps) for _, (loss, n_steps) in sorted(self._losses.items())
        )
        if self._bar is not None:
            self._bar.leave = error is None
            self._bar.close()

    def report(self, batch: BatchReport) -> None:
        """Record a batch's summed loss, and stop the run if that is not finite."""
        epoch, n_words, loss, n_steps = batch
        if not math.isfinite(loss):
            raise self.diverged()
        if time.monotonic() > self._run.deadline:
            raise TimeoutError
        with self._lock:
            earlier_loss, earlier_steps = self._losses.get(epoch, (0.0, 0))
            loss, n_steps = self._losses[epoch] = earlier_loss + loss, earlier_steps + n_steps
            if self._bar is not None:
                self._bar.set_postfix_str(f"loss {loss / max(1, n_steps):.3f}", refresh=False)
                self._bar.update(n_words)

    def check_finite(self, rows: Rows) -> None:
        """Stop the run if the last steps have made these rows infinite."""
        if not (math.isfinite(rows.values.min()) and math.isfinite(rows.values.max())):
            raise self.diverged()

    def diverged(self) -> DivergenceError:
        """The error for a run whose weights grew without bound."""
        return DivergenceError(f"training diverged at the learning rate lr={self._lr:g}; lower it")
