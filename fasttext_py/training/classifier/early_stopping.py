"""Scores held-out texts after each epoch, and ends training at the best."""

import sys
from dataclasses import dataclass

from fasttext_py.model.settings import check_integer, check_positive
from fasttext_py.text.shard import Shard
from fasttext_py.training.classifier.optimizer import optimize
from fasttext_py.training.classifier.problem import TrainingProblem
from fasttext_py.training.classifier.validation import Validation
from fasttext_py.training.run import Run


@dataclass(frozen=True)
class EarlyStopping:
    """The user's settings."""

    share: float
    patience: int

    @classmethod
    def of(cls, share: object, patience: object) -> "EarlyStopping":
        """From the estimator's parameters."""
        if (checked := check_positive("validation_fraction", share)) >= 1:
            raise ValueError(f"validation_fraction must be below 1, not {share!r}")
        return cls(checked, check_integer("n_iter_no_change", patience, 1))


class EarlyStopper:
    """An optimizer that stops after `patience` epochs without a gain on `held`."""

    def __init__(self, held: Shard, patience: int) -> None:
        self._held, self._patience = held, patience
        self.scores: list[float] = []
        self.n_best_epochs = 0

    def optimize(self, problem: TrainingProblem, run: Run) -> None:
        """Train the rows in place, and leave those of the best epoch."""
        trained, scores = (problem.input.values, problem.output.values), self.scores
        for epoch in range(problem.settings.epoch):
            optimize(problem.round(epoch), run)
            model = problem.snapshot(self._held.words.tokens)
            scores.append(Validation.of(model, self._held).held_out.precision_at_one)
            if run.show_progress:
                print(f"Epoch {epoch + 1}: validation score {scores[-1]:.4f}", file=sys.stderr)
            if scores[-1] == max(scores):
                best = [values.copy() for values in trained]
                self.n_best_epochs = epoch + 1
            if epoch - scores.index(max(scores)) >= self._patience:
                break
        for values, best_values in zip(trained, best, strict=True):
            values[:] = best_values


def optimize_rounds(n_rounds: int, problem: TrainingProblem, run: Run) -> None:
    """Run only the first epochs of the schedule, as a model that stopped early did."""
    for epoch in range(n_rounds):
        optimize(problem.round(epoch), run)
