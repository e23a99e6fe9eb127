"""Turns a text's scores into probabilities that mean what they say, in the same order."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array

# The columns of a text's counts: the rows in the mean's divisor, and its features, pruned or not.
ROWS, FEATURES = 0, 1


@dataclass(frozen=True)
class Calibration:
    """Scores are multiplied by `exp(log_scale) * features ** exponent`.

    Under a flat loss they are first made a mean over all features, which pruning does not change.
    With several labels a text, each gets the logit `score - rivalry * logsumexp(scores) + bias`.
    """

    log_scale: float = 0.0
    exponent: float = 0.0
    rivalry: float = 0.0
    bias: float = 0.0
    threshold: float = 0.5  # with several labels a text, the probability that gave the best F1

    @classmethod
    def from_note(cls, note: Any) -> "Calibration":
        """The reverse of `as_note`, for what a file holds."""
        try:
            calibration = cls(**{name: float(value) for name, value in note.items()})
        except (AttributeError, TypeError, OverflowError):
            raise ValueError("its calibration is malformed") from None
        if not all(map(math.isfinite, asdict(calibration).values())):
            raise ValueError("its calibration is not finite")
        return calibration

    def as_note(self) -> dict[str, float]:
        """JSON values."""
        return asdict(self)

    def for_scaled_scores(self, factor: float) -> "Calibration":
        """The calibration with the same probabilities for scores `factor` times larger."""
        return replace(self, log_scale=self.log_scale - math.log(factor))

    def factors(self, n_features: Array) -> Array:
        """What the scores of texts with so many features are multiplied by."""
        return np.exp(self.log_scale + self.exponent * np.log(np.maximum(1, n_features)))

    def logits(self, scores: Array, n_features: Array, multi_label: bool) -> Array:
        """Logits for a softmax or, with several labels a text, for one sigmoid each."""
        logits = scores * self.factors(n_features)[:, None]
        if multi_label:
            logits += self.bias - self.rivalry * log_sum_exp(logits)
        return logits


def log_sum_exp(logits: Array) -> Array:
    """For each row, as a column."""
    peaks = logits.max(axis=1, keepdims=True)
    return peaks + np.log(np.exp(logits - peaks).sum(axis=1, keepdims=True))
