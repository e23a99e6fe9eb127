"""Scores a classifier on labelled lines."""

from dataclasses import dataclass

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import parallel_map
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.corpus import read_corpus
from fasttext_py.text.files import FilePath, line_blocks, no_labels_error
from fasttext_py.text.spans import Spans, encode


@dataclass(frozen=True)
class Evaluation:
    """Counts per label. One more cell at the end counts the true labels that the model lacks."""

    n_texts: int
    true: Array
    predicted: Array
    hits: Array
    # Each prediction as (label, probability, whether right), if they were asked for.
    predictions: tuple[Array, ...]

    def scores(self, label: int | None = None) -> tuple[float, float, float]:
        """Precision, recall and F1 of one label or of all; NaN where nothing was counted."""
        which = slice(None) if label is None else label
        true, predicted, hits = (
            int(np.sum(n[which])) for n in (self.true, self.predicted, self.hits)
        )
        return _ratio(hits, predicted), _ratio(hits, true), _ratio(2 * hits, predicted + true)


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else float("nan")


def evaluate(
    predictor: Predictor,
    path: FilePath,
    k: int,
    threshold: float,
    n_threads: int = 1,
    keep_predictions: bool = False,
) -> Evaluation:
    """Compare the predictions for a file's labelled lines with their labels."""
    dictionary, prefix = predictor.model.dictionary, predictor.model.settings.label
    known = Spans.of(dictionary.labels)
    n_cells = len(dictionary.labels) + 1
    totals = np.zeros((n_threads, 3, n_cells), np.int64)

    def compare(thread: int, lines: Spans) -> tuple[int, tuple[Array, ...]]:
        ranked, probabilities = predictor.rank(lines, k, threshold)
        names, true = read_corpus([lines], encode(prefix), 1, known).labels
        true = true.distinct()
        true_labels = dictionary.label_ids(names)[true.items] % n_cells
        counted = true.sizes[ranked.owners] > 0
        labels = ranked.items[counted]
        # A (line, label) pair is one number, so that sets of them can be compared.
        pairs = ranked.owners[counted] * n_cells + labels
        is_right = np.isin(pairs, true.owners * n_cells + true_labels)
        for total, counted_labels in zip(
            totals[thread], (true_labels, labels, labels[is_right]), strict=True
        ):
            total += np.bincount(counted_labels, minlength=n_cells)
        predictions = (labels, probabilities[counted], is_right) if keep_predictions else ()
        return int(np.count_nonzero(true.sizes)), predictions

    parts = parallel_map(compare, line_blocks(path), n_threads)
    n_texts = sum(n_labelled for n_labelled, _ in parts)
    if n_texts == 0:
        raise no_labels_error(path, prefix, is_empty=not parts)
    predictions = tuple(map(np.concatenate, zip(*(kept for _, kept in parts), strict=True)))
    true, predicted, hits = totals.sum(axis=0)
    return Evaluation(n_texts, true, predicted, hits, predictions)
