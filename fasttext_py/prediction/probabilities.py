"""Every label's logit and probability, as arrays with a row for each text."""

from collections.abc import Iterator

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.settings import Loss
from fasttext_py.prediction.logits import score_hidden
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.spans import Spans

_MAX_LOGITS_AT_ONCE = 1 << 16


def logits_of(predictor: Predictor, texts: Spans, multi_label: bool) -> Array:
    """Logits for `log_probabilities`. Without a calibration they give fastText's probabilities."""
    model = predictor.model
    logits = predictor.logits(texts).astype(np.float64)
    are_sigmoids = model.settings.loss in (Loss.ova, Loss.ns)
    if model.calibration is not None or are_sigmoids == multi_label:
        return logits
    logs = np.minimum(log_probabilities(logits, multi_label=are_sigmoids), -1e-300)
    return logs - np.log(-np.expm1(logs)) if multi_label else logs


def logits_in_parts(predictor: Predictor, texts: Spans, multi_label: bool) -> Iterator[Array]:
    """`logits_of` for as many texts at a time as fit the cache; at least one part."""
    spans = spans_of(texts.size, max(1, _MAX_LOGITS_AT_ONCE // predictor.n_labels))
    for span in spans or [(0, 0)]:
        yield logits_of(predictor, texts.select(slice(*span)), multi_label)


def likeliest(
    predictor: Predictor, texts: Spans, k: int, threshold: float = 0.0
) -> tuple[Array, Array]:
    """Each text's best `k` labels, -1 below `threshold`, and their probabilities."""
    ranked, found = predictor.rank(texts, k, guess_empty=True)
    labels = ranked.items.reshape(-1, k).astype(np.int64)
    probabilities = found.reshape(-1, k)
    labels[probabilities < np.float32(threshold)] = -1
    return labels, probabilities.astype(np.float64)


def probability_of(predictor: Predictor, texts: Spans, label: int) -> Array:
    """One label's probability for each text."""
    allowed = np.arange(predictor.n_labels) == label
    ranking = predictor.rank(texts, 1, allowed=allowed, guess_empty=True)
    return ranking.probabilities.astype(np.float64)


def log_odds(predictor: Predictor, hidden: Rows, counts: Array, label: int) -> Array:
    """The logit of one label's probability, which tells texts apart where that rounds to 1.

    A calibration's smoothing is left out: it keeps the order, but would make ties again.
    """
    layer = predictor.layer
    layer = layer._replace(calibration=layer.calibration._replace(smoothing=0.0))
    odds = np.zeros(len(counts), np.float32)
    for first, last in spans_of(len(counts), max(1, _MAX_LOGITS_AT_ONCE // layer.n_labels)):
        some = hidden._replace(values=hidden.values[first * hidden.stride :])
        logits = score_hidden(layer, some, counts[first:last])
        odds[first:last] = logits[:, label]
        if predictor.are_labels_exclusive and layer.n_labels > 1:
            logits[:, label] = -np.inf
            peaks = logits.max(axis=1)
            odds[first:last] -= peaks + np.log(np.exp(logits - peaks[:, None]).sum(axis=1))
    return odds


def log_probabilities(logits: Array, multi_label: bool) -> Array:
    """The logarithm of one sigmoid a label, or else of the softmax."""
    if multi_label:
        return -np.logaddexp(0, -logits)
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
