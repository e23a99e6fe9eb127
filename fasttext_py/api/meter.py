"""Precision against recall, for one label or for all."""

from collections.abc import Callable

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.prediction.evaluation import Evaluation

# The score of a true label that was not among the predictions.
_MISSED = -1.0


class Meter:
    """What `get_meter` returns: an `evaluation`, and `id_of` to find a label in it."""

    def __init__(self, evaluation: Evaluation, id_of: Callable[[str], int]) -> None:
        self._evaluation, self._id_of = evaluation, id_of

    def score_vs_true(self, label: str | None) -> tuple[Array, Array]:
        """The label's probabilities, rising, and whether it was true each time."""
        labels, scores, is_right = self._evaluation.predictions
        n_true = self._evaluation.true.sum()
        if label is not None:
            chosen = self._id_of(label)
            scores, is_right, n_true = (
                scores[labels == chosen],
                is_right[labels == chosen],
                self._evaluation.true[chosen],
            )
        n_missed = n_true - is_right.sum()
        scores, truths = (
            np.append(scores, np.full(n_missed, _MISSED)),
            np.append(is_right, np.ones(n_missed)),
        )
        order = np.lexsort((truths, scores))
        return scores[order], truths[order]

    def precision_recall_curve(self, label: str | None = None) -> tuple[Array, Array]:
        """Precision and recall of one `label`, or of all, as the threshold falls; last, (1, 0)."""
        scores, truths = (values[::-1] for values in self.score_vs_true(label))
        ends_tie = np.flatnonzero(
            np.append(np.diff(scores) != 0, True)[: len(scores)] & (scores != _MISSED)
        )
        hits, n_true = np.cumsum(truths)[ends_tie], truths.sum()
        useful = slice(np.searchsorted(hits, n_true) + 1)
        recall = hits / n_true if n_true else np.full(len(hits), np.nan)
        return np.append((hits / (ends_tie + 1))[useful], 1.0), np.append(recall[useful], 0.0)

    def precision_at_recall(self, recall: float, label: str | None = None) -> float:
        """The best precision with at least this `recall`, of one `label` or of all."""
        precisions, recalls = self.precision_recall_curve(label)
        return float(precisions[recalls >= recall].max(initial=0))

    def recall_at_precision(self, precision: float, label: str | None = None) -> float:
        """The best recall with at least this `precision`, of one `label` or of all."""
        precisions, recalls = self.precision_recall_curve(label)
        return float(np.nanmax(recalls[precisions >= precision], initial=0))
