"""Scores a classifier on labelled texts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import parallel_map
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.files import FilePath, line_blocks, no_labels_error
from fasttext_py.text.labels import Block, Labelled, find_labels, texts_of
from fasttext_py.text.lists import Lists
from fasttext_py.text.spans import Spans, encode
from fasttext_py.text.tokens import TokenTable


@dataclass(frozen=True)
class Evaluation:
    """Counts per label. One more cell at the end counts the true labels that the model lacks."""

    n_texts: int
    n_unlabelled: int  # the texts that were left out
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
    blocks: Iterable[Block],
    path: FilePath,
    k: int,
    threshold: float,
    n_threads: int = 1,
    keep_predictions: bool = False,
    observe: Callable[[Spans, Lists], None] | None = None,
) -> Evaluation:
    """Compare the predictions for the labelled texts of the file `path` with their labels.

    `observe` gets each block's texts and their true labels.
    """
    dictionary, prefix = predictor.model.dictionary, predictor.model.settings.label
    bare = TokenTable.of(Spans.of(predictor.model.unprefixed_labels))
    n_cells = len(dictionary.labels) + 1
    totals = np.zeros((n_threads, 3, n_cells), np.int64)

    def compare(thread: int, block: Block) -> tuple[int, int, tuple[Array, ...]]:
        ranked, probabilities = predictor.rank(texts_of(block), k, threshold)
        found, has_words = find_labels(texts_of(block), encode(prefix), bare)
        names, true = block.labels if isinstance(block, Labelled) else found
        true = true.distinct().renumbered(dictionary.label_ids(names) % n_cells)
        counted = true.sizes[ranked.owners] > 0
        labels = ranked.items[counted]
        # A (text, label) pair is one number, so that sets of them can be compared.
        is_right = np.isin(
            ranked.owners[counted] * n_cells + labels, true.owners * n_cells + true.items
        )
        for total, some in zip(totals[thread], (true.items, labels, labels[is_right]), strict=True):
            total += np.bincount(some, minlength=n_cells)
        if observe is not None:
            observe(texts_of(block), true)
        predictions = (labels, probabilities[counted], is_right) if keep_predictions else ()
        n_unlabelled = np.count_nonzero((true.sizes == 0) & has_words)
        return int(np.count_nonzero(true.sizes)), int(n_unlabelled), predictions

    parts = parallel_map(compare, blocks, n_threads)
    n_texts, n_unlabelled = sum(part[0] for part in parts), sum(part[1] for part in parts)
    if n_texts == 0:
        raise no_labels_error(path, prefix, is_empty=not n_unlabelled)
    predictions = tuple(map(np.concatenate, zip(*(kept for *_, kept in parts), strict=True)))
    true, predicted, hits = totals.sum(axis=0)
    return Evaluation(n_texts, n_unlabelled, true, predicted, hits, predictions)


def evaluate_file(
    predictor: Predictor,
    path: FilePath,
    k: int,
    threshold: float = 0.0,
    keep_predictions: bool = False,
) -> Evaluation:
    """`evaluate` for a file in fastText's format."""
    return evaluate(predictor, line_blocks(path), path, k, threshold, 1, keep_predictions)
