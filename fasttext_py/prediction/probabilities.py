"""Every label's logit and probability, calibrated if the model is."""

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.model.calibration import FEATURES, ROWS, log_sum_exp
from fasttext_py.model.settings import Loss
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.spans import Spans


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


def _priors_led_by(label_counts: Array, first: int) -> Array:
    """The labels' shares as logits, with the label that fastText would give still the first."""
    logits = np.log(np.maximum(1, label_counts))
    logits[first] = logits.max() + 1e-6
    return logits


def log_probabilities(logits: Array, multi_label: bool) -> Array:
    """The logarithm of one sigmoid a label, or else of the softmax."""
    return -np.logaddexp(0, -logits) if multi_label else logits - log_sum_exp(logits)
