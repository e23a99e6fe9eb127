"""Scores held-out texts after each epoch, and ends training at the best."""

import sys
from dataclasses import dataclass, field

from fasttext_py.model.settings import check_integer, check_positive
from fasttext_py.text.shard import Shard
from fasttext_py.training.classifier.descent import Descent, descend
from fasttext_py.training.classifier.holdout import precision_at_one
from fasttext_py.training.run import Run


@dataclass(frozen=True)
class EarlyStopping:
    """The user's settings, and the score of each epoch."""

    share: float
    patience: int
    scores: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, share: object, patience: object) -> "EarlyStopping":
        """From the estimator's parameters."""
        if (checked := check_positive("validation_fraction", share)) >= 1:
            raise ValueError(f"validation_fraction must be below 1, not {share!r}")
        return cls(checked, check_integer("n_iter_no_change", patience, 1))

    def descend(self, held: Shard, descent: Descent, run: Run) -> None:
        """Stop after `patience` epochs without a gain, and put back the best epoch's rows."""
        trained, n_epochs = (descent.input.values, descent.output.values), descent.settings.epoch
        for epoch in range(n_epochs):
            descend(descent.round(epoch, n_epochs), run)
            self.scores.append(precision_at_one(descent.snapshot(), held))
            if run.show_progress:
                print(f"Epoch {epoch + 1}: validation score {self.scores[-1]:.4f}", file=sys.stderr)
            if self.scores[-1] == max(self.scores):
                best = [values.copy() for values in trained]
            if epoch - self.scores.index(max(self.scores)) >= self.patience:
                break
        for values, best_values in zip(trained, best, strict=True):
            values[:] = best_values
