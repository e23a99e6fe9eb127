"""Fits a model's calibration, and the scale of its intercepts, to held-out texts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.compute.rows import Rows
from fasttext_py.model.calibration import FEATURES, ROWS, Calibration, calibrate_logits
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss
from fasttext_py.model.training_state import ErrorRates
from fasttext_py.prediction.token_ids import encode_shard
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.shard import Shard
from fasttext_py.training.classifier.recipe import Recipe
from fasttext_py.training.classifier.replay import is_representative
from fasttext_py.training.classifier.validation import HeldOutScores, Validation


class _Parameter(NamedTuple):
    """What is fitted. With few held-out texts, an L2 penalty keeps it near its prior."""

    penalty: float
    penalty_per_text: float  # in further training, for each earlier text
    lowest: float
    highest: float


_SINGLE_LABEL_PARAMETERS = {
    "log_scale": _Parameter(1.0, 0.01, -20, 20),  # for a text of typical length
    "exponent": _Parameter(10.0, 0.01, -0.5, 1.5),
    "compression": _Parameter(2.0, 0.25, 0.01, 2),
    "smoothing": _Parameter(10.0, 0.5, 0, 0.9),
    "log_intercept_factor": _Parameter(2.0, 0.01, -3, 1),
}
_MULTI_LABEL_PARAMETERS = _SINGLE_LABEL_PARAMETERS | {
    "log_sum_exp_weight": _Parameter(1.0, 0.1, 0, 2),
    "bias": _Parameter(0.1, 0.01, -20, 20),
    "none_logit": _Parameter(0.1, 0.01, -20, 20),
}
_MULTI_LABEL_PRIOR = {"log_sum_exp_weight": 1.0, "bias": 1.0, "none_logit": 0.0}
# Thresholds apply to the first label, so the loss on whether it is right counts this much more.
_FIRST_LABEL_WEIGHT = 3.0
# The length exponent also scales the intercepts, which would rank a rare class by length. So the
# more they differ, the closer the exponent is held to 1, where they stay constant.
_INTERCEPT_PENALTY = 20.0
_COARSE_LOG_SCALES, _FIRST_SMOOTHING = np.arange(-5, 3), 0.01
_MAX_GROWTH = 4.0
_MIN_THRESHOLD = 0.1
_SAMPLED_TEXTS = 500

# Further training.
_SKEWED_BATCH_DISCOUNT = 5
_RECENT_TEXTS = 50
_MAX_ERROR_ODDS_RATIO = 3.0


def calibrate(model: Model, corpus: Corpus, validation: Validation | None, recipe: Recipe) -> Model:
    """A new model of `corpus` with its calibration."""
    counts = _sampled_counts(model, corpus)
    model = replace(model, calibration=_prior(model, counts))
    if validation is not None:
        held_out = validation.held_out.scaled(_growth(corpus.n_texts, validation.n_learnt, recipe))
        model = _fit(model, held_out, validation.multiplicities, earlier_weight=0)
        error_rate = _error_rate(held_out, n_pseudo_errors=0.5)
        model = _with_error_rates(model, ErrorRates(error_rate, error_rate))
    return _scaled_for_fasttext(model, counts)


def recalibrate(
    model: Model, start: Model, batch: Corpus, validation: Validation | None, recipe: Recipe
) -> Model:
    """Move the calibration toward what a further batch says, if that is a fair sample."""
    state, counts = model.training_state, _sampled_counts(model, batch)
    assert state is not None and start.training_state is not None
    n_earlier = start.training_state.n_texts
    calibration = model.calibration or _prior(model, counts)
    growth = _growth(state.n_texts, n_earlier, recipe)
    model = replace(model, calibration=calibration.for_scaled_scores(growth))
    n_held = 0 if validation is None else np.count_nonzero(validation.held_out.is_learnable)
    if validation is None or n_held == 0:
        return _scaled_for_fasttext(model, counts)

    error_rate = _error_rate(validation.held_out)
    overall, recent = state.error_rates or (_expected_error_rate(model, validation),) * 2
    recent += (error_rate - recent) * min(1, n_held / _RECENT_TEXTS)
    # Corrections are chosen for being errors, and would make every probability too low.
    is_fair = recent * (1 - overall) <= _MAX_ERROR_ODDS_RATIO * overall * (1 - recent)
    overall += (error_rate - overall) * batch.n_texts / state.n_texts
    model = _with_error_rates(model, ErrorRates(overall, recent))
    if is_fair:
        held_out = validation.held_out.scaled(
            _growth(state.n_texts, n_earlier + validation.n_learnt, recipe)
        )
        earlier_weight = len(held_out.scores) * n_earlier / batch.n_texts
        if not is_representative(batch, start):
            # A few labels say nothing about the intercepts, and less about the others' confidence.
            held_out = replace(held_out, intercepts=0 * held_out.intercepts)
            earlier_weight *= _SKEWED_BATCH_DISCOUNT
        model = _fit(model, held_out, validation.multiplicities, earlier_weight)
    return _scaled_for_fasttext(model, counts)


def _prior(model: Model, counts: Array) -> Calibration:
    """The calibration that leaves a typical text's logits as training had them."""
    # Flat losses train on a sum over the root of its length, where fastText takes the mean.
    exponent = 0.0 if model.settings.loss == Loss.hs else 0.5
    prior = Calibration(float(-exponent * np.log(np.median(counts[:, FEATURES]))), exponent)
    return prior._replace(**_MULTI_LABEL_PRIOR) if model.is_multi_label else prior


def _growth(n_texts: float, n_learnt: float, recipe: Recipe) -> float:
    """How much larger a model's scores are than those of one that has learnt fewer texts."""
    return float(min(n_texts / n_learnt, _MAX_GROWTH) ** recipe.score_growth)


def _error_rate(held_out: HeldOutScores, n_pseudo_errors: float = 0.0) -> float:
    is_counted = held_out.is_learnable & held_out.has_labels
    n_errors = np.count_nonzero(is_counted & ~held_out.is_right) + n_pseudo_errors
    return float(n_errors / max(1, is_counted.sum() + 2 * n_pseudo_errors))


def _expected_error_rate(model: Model, validation: Validation) -> float:
    """For a model that has no record of its errors, what its own probabilities say."""
    assert model.calibration is not None
    held_out, multiplicities = validation.held_out, validation.multiplicities
    logits = _logits(model.calibration, held_out, 1.0, multiplicities, model.is_multi_label)
    return float(1 - np.exp(_log_probabilities(logits, multiplicities, model).max(axis=1)).mean())


def _with_error_rates(model: Model, error_rates: ErrorRates) -> Model:
    assert model.training_state is not None
    return replace(model, training_state=replace(model.training_state, error_rates=error_rates))


def _fit(
    model: Model, held_out: HeldOutScores, multiplicities: Array, earlier_weight: float
) -> Model:
    """The maximum a posteriori estimate, with the model's present calibration as the prior."""
    from scipy.optimize import minimize  # slow to import, and only needed here

    held_out, prior = held_out.take(np.flatnonzero(held_out.is_learnable)), model.calibration
    if prior is None or len(held_out.scores) == 0:
        return model
    multi_label = model.is_multi_label
    parameters = _MULTI_LABEL_PARAMETERS if multi_label else _SINGLE_LABEL_PARAMETERS
    penalties, penalties_per_text, lowest, highest = np.array(list(parameters.values())).T
    penalties += penalties_per_text * earlier_weight
    weights = held_out.weights / held_out.weights.mean()
    first = np.arange(len(weights)), held_out.scores.argmax(axis=1)
    log_typical = float(np.log(np.median(held_out.n_features)))
    prior_intercepts = held_out.intercepts * prior.factors(held_out.n_features)[:, None]
    intercept_penalty = _INTERCEPT_PENALTY * np.median(prior_intercepts.var(axis=1))
    prior_values = prior._asdict() | {"log_intercept_factor": 0.0}
    prior_values["log_scale"] += prior.exponent * log_typical
    prior_point = np.clip([prior_values[name] for name in parameters], lowest, highest)

    def unpacked(point: Array) -> tuple[Calibration, float]:
        values = dict(zip(parameters, point.tolist(), strict=True))
        values["log_scale"] -= values["exponent"] * log_typical
        intercept_factor = np.exp(values.pop("log_intercept_factor"))
        return prior._replace(**values), intercept_factor

    def mean_loss(point: Array) -> float:
        calibration, intercept_factor = unpacked(point)
        logits = _logits(calibration, held_out, intercept_factor, multiplicities, multi_label)
        logs = _log_probabilities(logits, multiplicities, model)
        first_logs = logs[first].astype(np.float64)
        first_logs = np.where(
            held_out.is_true[first], first_logs, np.log(1e-6 - np.expm1(first_logs))
        )
        # Under a sigmoid, log(1 - p) = log(p) - logit.
        logs = np.where(held_out.is_true, logs, logs - logits if multi_label else 0)
        loss = -weights @ (logs @ multiplicities + _FIRST_LABEL_WEIGHT * first_logs)
        loss /= 1 + _FIRST_LABEL_WEIGHT
        loss += (
            penalties @ (point - prior_point) ** 2
            + intercept_penalty * (calibration.exponent - 1) ** 2
        )
        return float(loss) / len(weights)

    # Far from the optimum the loss is flat or very steep, so a coarse search comes first.
    starts = np.tile(prior_point, (len(_COARSE_LOG_SCALES), 1))
    starts[:, list(parameters).index("log_scale")] += _COARSE_LOG_SCALES
    smoothing = list(parameters).index("smoothing")
    starts[:, smoothing] = max(prior_point[smoothing], _FIRST_SMOOTHING)
    start = min([prior_point, *np.clip(starts, lowest, highest)], key=mean_loss)
    # The logits are float32, so finite differences need a long step.
    options = {"ftol": 1e-5, "eps": 1e-3}
    found = minimize(mean_loss, start, bounds=np.column_stack((lowest, highest)), options=options)
    calibration, intercept_factor = unpacked(found.x)
    if multi_label:
        logits = _logits(calibration, held_out, intercept_factor, multiplicities, multi_label)
        best = _best_threshold(logits, held_out.is_true, multiplicities)
        share = len(weights) / (len(weights) + earlier_weight)
        threshold = prior.threshold + share * (best - prior.threshold)
        calibration = calibration._replace(threshold=threshold)
    return _with_scaled_intercepts(replace(model, calibration=calibration), float(intercept_factor))


def _logits(
    calibration: Calibration,
    held_out: HeldOutScores,
    intercept_factor: float,
    multiplicities: Array,
    multi_label: bool,
) -> Array:
    scores = held_out.scores + np.float32(intercept_factor - 1) * held_out.intercepts
    logits = Rows.of(scores * calibration.factors(held_out.n_features).astype(np.float32)[:, None])
    padded = aligned_zeros(len(multiplicities))
    padded[:] = multiplicities
    _calibrate_rows(calibration, multi_label, logits, padded)
    return logits.matrix


@kernel
def _calibrate_rows(
    calibration: Calibration, multi_label: bool, logits: Rows, multiplicities: Array
) -> None:
    for at in range(0, len(logits.values), logits.stride):
        calibrate_logits(calibration, multi_label, logits.values[at:], logits.dim, multiplicities)


def _log_probabilities(logits: Array, multiplicities: Array, model: Model) -> Array:
    if model.is_multi_label:
        return np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted) @ multiplicities)[:, None]


def _best_threshold(logits: Array, is_true: Array, multiplicities: Array) -> float:
    """For calibrated probabilities, the F1 is best at a threshold of half that F1."""
    order = np.argsort(-logits.ravel())
    n_labels = np.broadcast_to(multiplicities, logits.shape).ravel()[order]
    n_hits = np.cumsum(n_labels * is_true.ravel()[order])
    f1 = 2 * n_hits / (np.cumsum(n_labels) + n_hits[-1])
    return float(max(_MIN_THRESHOLD, f1.max() / 2))


def _with_scaled_intercepts(model: Model, factor: float) -> Model:
    """Scale the row of `</s>` in place, so that fastText gives the same labels."""
    state = model.training_state
    if state is None or model.settings.loss == Loss.hs:
        return model
    take_rows(model.input)[model.dictionary.end_of_text] *= factor
    return replace(
        model, training_state=replace(state, intercept_scale=factor * state.intercept_scale)
    )


def _sampled_counts(model: Model, corpus: Corpus) -> Array:
    """The counts of some of the texts."""

    def sample(shard: Shard) -> Shard:
        return shard.select(shard.sample(_SAMPLED_TEXTS))

    return encode_shard(model, corpus.shards.on_first(sample))[1]


def _scaled_for_fasttext(model: Model, counts: Array) -> Model:
    """For readers that ignore the calibration, the rows themselves should suit a typical text."""
    if model.calibration is None or model.settings.loss != Loss.softmax:
        return model
    kept_share = np.median(counts[:, ROWS] / counts[:, FEATURES])
    factor = model.calibration.factors(np.median(counts[:, FEATURES])) * kept_share
    return model.with_scaled_scores(float(factor))
