"""Every label's logit and probability, calibrated if the model is."""

from collections.abc import Iterator

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.calibration import FEATURES, ROWS, log_sum_exp
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.spans import Spans

_MOST_LOGITS_AT_ONCE = 1 << 16


def uncalibrated_scores(predictor: Predictor, texts: Spans) -> tuple[Array, Array]:
    """What a `Calibration` takes: each text's scores, and its number of features."""
    scores, counts = predictor.score(texts)
    if predictor.model.settings.loss != Loss.hs:
        scores *= (counts[:, ROWS] / np.maximum(1, counts[:, FEATURES]))[:, None]
    return scores, counts[:, FEATURES]


def logits_of(predictor: Predictor, texts: Spans, multi_label: bool) -> Array:
    """Logits for `log_probabilities`. Without a calibration they give fastText's probabilities."""
    model = predictor.model
    if model.calibration is not None:
        scores, n_features = uncalibrated_scores(predictor, texts)
        logits = model.calibration.logits(scores, n_features, multi_label)
        if not multi_label and (is_empty := n_features <= 1).any():
            logits[is_empty] = _priors_led_by(
                model.true_label_counts, int(scores[is_empty][0].argmax())
            )
        return logits
    scores = predictor.score(texts)[0].astype(np.float64)
    are_sigmoids = model.settings.loss in (Loss.ova, Loss.ns)
    if are_sigmoids == multi_label:
        return scores
    logs = np.minimum(log_probabilities(scores, multi_label=are_sigmoids), -1e-300)
    return logs - np.log(-np.expm1(logs)) if multi_label else logs


def logits_in_parts(predictor: Predictor, texts: Spans, multi_label: bool) -> Iterator[Array]:
    """`logits_of` for as many texts at a time as fit the cache; at least one part."""
    for span in spans_of(texts.size, max(1, _MOST_LOGITS_AT_ONCE // predictor.n_labels)) or [
        (0, 0)
    ]:
        yield logits_of(predictor, texts.select(slice(*span)), multi_label)


def likeliest(
    predictor: Predictor, texts: Spans, k: int, threshold: float = 0.0
) -> tuple[Array, Array]:
    """Each text's best `k` labels, -1 below `threshold`, and the estimator's probabilities."""
    if _are_ranked_probabilities_final(predictor.model):
        ranked, found = predictor.rank(texts, k, guess_empty=True)
        labels, probabilities = (
            ranked.items.reshape(-1, k).astype(np.int64),
            found.reshape(-1, k).astype(np.float64),
        )
    else:
        multi_label, parts = predictor.model.is_multi_label, []
        for logits in logits_in_parts(predictor, texts, multi_label):
            best = (
                logits.argmax(axis=1)[:, None]
                if k == 1
                else np.argsort(-logits, kind="stable")[:, :k]
            )
            parts.append(
                (best, np.exp(np.take_along_axis(log_probabilities(logits, multi_label), best, 1)))
            )
        labels, probabilities = map(np.concatenate, zip(*parts, strict=True))
    return np.where(probabilities >= threshold, labels, -1), probabilities


def probability_of(predictor: Predictor, texts: Spans, label: int) -> Array:
    """The estimator's probability of one label, for each text."""
    if _are_ranked_probabilities_final(predictor.model):
        allowed = np.arange(predictor.n_labels) == label
        return predictor.rank(texts, 1, allowed=allowed, guess_empty=True).probabilities.astype(
            np.float64
        )
    multi_label = predictor.model.is_multi_label
    return np.exp(
        np.concatenate(
            [
                log_probabilities(logits, multi_label)[:, label]
                for logits in logits_in_parts(predictor, texts, multi_label)
            ]
        )
    )


def _are_ranked_probabilities_final(model: Model) -> bool:
    return model.calibration is None and model.settings.loss in (Loss.softmax, Loss.hs)


def _priors_led_by(label_counts: Array, first: int) -> Array:
    """The labels' shares as logits, with the label that fastText would give still the first."""
    logits = np.log(np.maximum(1, label_counts))
    logits[first] = logits.max() + 1e-6
    return logits


def log_probabilities(logits: Array, multi_label: bool) -> Array:
    """The logarithm of one sigmoid a label, or else of the softmax."""
    return -np.logaddexp(0, -logits) if multi_label else logits - log_sum_exp(logits)
