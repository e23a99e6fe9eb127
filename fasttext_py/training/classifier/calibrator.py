"""Gives a trained model its calibration, and keeps that right through further training."""

from dataclasses import replace

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.model.calibration import FEATURES, ROWS, Calibration
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss
from fasttext_py.model.training_state import ErrorRates
from fasttext_py.prediction.token_ids import encode_shard
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.shard import Shard
from fasttext_py.training.classifier.calibration_loss import CalibrationLoss
from fasttext_py.training.classifier.recipe import Recipe
from fasttext_py.training.classifier.replay import is_representative
from fasttext_py.training.classifier.validation import HeldOutScores, Validation

_SAMPLED_TEXTS = 500
_RECENT_TEXTS = 20


def calibrate(model: Model, corpus: Corpus, validation: Validation | None, recipe: Recipe) -> Model:
    """A new model of `corpus` with its calibration."""
    counts = _sampled_counts(model, corpus)
    calibration = _prior(model, counts)
    if validation is not None and validation.held_out.is_learnable.any():
        growth = _score_growth(corpus.n_texts, validation.n_learnt, recipe)
        # A held-out text's own label always lacks a text, so the final model is right more often.
        growth *= _remaining_share(corpus.label_counts) ** recipe.few_texts_power
        held_out = validation.held_out.learnable().scaled(growth)
        loss = CalibrationLoss(held_out, validation.multiplicities, model.is_multi_label)
        calibration, intercept_factor = loss.fit(calibration, n_earlier_texts=0)
        error_rate = _error_rate(held_out, n_pseudo_errors=0.5)
        model = _with_scaled_intercepts(model, intercept_factor)
        model = model.with_state(error_rates=ErrorRates(error_rate, error_rate))
    return _with_calibration(model, calibration, counts)


def recalibrate(
    model: Model, start: Model, batch: Corpus, validation: Validation | None, recipe: Recipe
) -> Model:
    """Move the calibration toward what a further batch says, if that is a fair sample."""
    counts = _sampled_counts(model, batch)
    n_texts, n_earlier = model.state.n_texts, start.state.n_texts
    calibration = model.calibration or _prior(model, counts)
    calibration = calibration.for_scaled_scores(_score_growth(n_texts, n_earlier, recipe))
    if validation is None or not validation.held_out.is_learnable.any():
        return _with_calibration(model, calibration, counts)

    growth = _score_growth(n_texts, n_earlier + validation.n_learnt, recipe)
    held_out = validation.held_out.learnable().scaled(growth)
    n_held = len(held_out.scores)
    earlier_weight = n_held * n_earlier / batch.n_texts
    if not is_representative(batch, start):
        # A few labels say nothing about the intercepts, and less about the others' confidence.
        held_out = replace(held_out, intercepts=np.zeros_like(held_out.intercepts))
        earlier_weight /= recipe.skewed_batch_weight
    loss = CalibrationLoss(held_out, validation.multiplicities, model.is_multi_label)

    error_rate = _error_rate(held_out)
    overall, recent = model.state.error_rates or (loss.expected_error_rate(calibration),) * 2
    recent += (error_rate - recent) * min(1, n_held / _RECENT_TEXTS)
    # Corrections are chosen for being errors, and would make every probability too low.
    if _odds(recent) <= recipe.max_error_odds_ratio * _odds(overall):
        calibration, intercept_factor = loss.fit(calibration, earlier_weight)
        model = _with_scaled_intercepts(model, intercept_factor)
    overall += (error_rate - overall) * min(1, batch.n_texts / n_texts)
    model = model.with_state(error_rates=ErrorRates(overall, recent))
    return _with_calibration(model, calibration, counts)


def _sampled_counts(model: Model, corpus: Corpus) -> Array:
    """The rows and features of some of the texts."""

    def sample(shard: Shard) -> Shard:
        return shard.select(shard.sample(_SAMPLED_TEXTS))

    return encode_shard(model, corpus.shards.on_first(sample))[1]


def _prior(model: Model, counts: Array) -> Calibration:
    """The calibration that leaves a typical text's logits as training had them."""
    # Flat losses train on a sum over the root of its length, where fastText takes the mean.
    exponent = 0.0 if model.settings.loss == Loss.hs else 0.5
    log_typical = float(np.log(np.median(counts[:, FEATURES])))
    prior = Calibration(-exponent * log_typical, exponent)
    if model.is_multi_label:
        return prior._replace(log_sum_exp_weight=1.0, bias=1.0, none_logit=0.0)
    return prior


def _score_growth(n_texts: float, n_learnt: float, recipe: Recipe) -> float:
    """How much larger a model's scores are than those of one that has learnt fewer texts."""
    return float(min(n_texts / n_learnt, 1 / recipe.validation_share) ** recipe.score_growth)


def _remaining_share(label_counts: Array) -> float:
    """The share of its label's texts that is left when a typical text is held out."""
    counts = label_counts[label_counts >= 2]
    return float(1 - len(counts) / counts.sum()) if len(counts) else 1.0


def _error_rate(held_out: HeldOutScores, n_pseudo_errors: float = 0.0) -> float:
    """How often the first label is not true, as it never is for a text without labels."""
    n_errors = np.count_nonzero(~held_out.is_right) + n_pseudo_errors
    return float(n_errors / (len(held_out.is_right) + 2 * n_pseudo_errors))


def _odds(rate: float) -> float:
    return rate / (1 - rate + 1e-6)


def _with_scaled_intercepts(model: Model, factor: float) -> Model:
    """Scale the row of `</s>` itself, in place, so that fastText gives the same labels."""
    if model.settings.loss == Loss.hs:
        return model
    take_rows(model.input)[model.dictionary.end_of_text] *= factor
    return model.with_state(intercept_scale=factor * model.state.intercept_scale)


def _with_calibration(model: Model, calibration: Calibration, counts: Array) -> Model:
    """For readers that ignore the calibration, a softmax's rows are scaled for a typical text."""
    model = replace(model, calibration=calibration)
    if model.settings.loss != Loss.softmax:
        return model
    kept_share = np.median(counts[:, ROWS] / counts[:, FEATURES])
    factor = calibration.factors(np.median(counts[:, FEATURES])) * kept_share
    return model.with_scaled_scores(float(factor))
