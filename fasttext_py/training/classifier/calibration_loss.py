"""Finds the calibration, and the factor on the intercepts, that best explain held-out texts."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.simd import LANES
from fasttext_py.model.calibration import Calibration, compress
from fasttext_py.training.classifier.validation import HeldOutScores


class _Parameter(NamedTuple):
    """What is fitted. An L2 penalty keeps it near its prior while there are few held-out texts."""

    penalty: float
    penalty_per_text: float  # in further training, for each earlier text
    lowest: float
    highest: float


_SINGLE_LABEL_PARAMETERS = {
    "log_scale": _Parameter(3.0, 0.01, -20, 20),  # for a text of typical length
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
# Thresholds apply to the first label, so the loss on whether it is right counts this much more.
_FIRST_LABEL_WEIGHT = 3.0
# The length exponent also scales the intercepts, which would rank a rare class by length. So the
# more they differ, the closer the exponent is held to 1, where they stay constant.
_INTERCEPT_PENALTY = 20.0
_COARSE_LOG_SCALES = np.arange(-5, 3)
_FIRST_SMOOTHING = 0.01
_MIN_THRESHOLD = 0.1


class _Columns(NamedTuple):
    """Held-out scores with a row for each of their columns, so that a register holds texts."""

    scores: Rows
    intercepts: Rows
    true_weights: Rows  # of log(p) in the loss
    false_weights: Rows  # of log(1 - p)
    log_features: Array
    multiplicities: Array
    probabilities: Rows


class CalibrationLoss:
    """The log-loss of held-out texts, whose columns stand for `multiplicities` labels each."""

    def __init__(self, held_out: HeldOutScores, multiplicities: Array, multi_label: bool) -> None:
        self._held_out = held_out
        self._multi_label = multi_label
        is_true, n_texts = held_out.is_true, len(held_out.scores)
        first_weights = np.zeros(is_true.shape, np.float32)
        first_weights[np.arange(n_texts), held_out.scores.argmax(axis=1)] = _FIRST_LABEL_WEIGHT
        shares = held_out.weights / held_out.weights.mean() / (1 + _FIRST_LABEL_WEIGHT)
        true_weights = is_true * (multiplicities + first_weights)
        false_weights = ~is_true * (multiplicities * multi_label + first_weights)
        self._columns = _Columns(
            scores=Rows.of(held_out.scores.T),
            intercepts=Rows.of(held_out.intercepts.T),
            true_weights=Rows.of(true_weights.T * shares),
            false_weights=Rows.of(false_weights.T * shares),
            log_features=Rows.of(np.log(held_out.n_features)[None]).values,
            multiplicities=multiplicities,
            probabilities=Rows.zeros(len(multiplicities), n_texts),
        )

    def fit(self, prior: Calibration, n_earlier_texts: float) -> tuple[Calibration, float]:
        """The maximum a posteriori calibration, and the factor on the intercepts.

        `prior` counts like the held-out scores of `n_earlier_texts`.
        """
        from scipy.optimize import minimize  # slow to import, and only needed here

        parameters = _MULTI_LABEL_PARAMETERS if self._multi_label else _SINGLE_LABEL_PARAMETERS
        names, n_features = list(parameters), self._held_out.n_features
        penalties, penalties_per_text, lowest, highest = np.array(list(parameters.values())).T
        penalties += penalties_per_text * n_earlier_texts
        prior_intercepts = self._held_out.intercepts * prior.factors(n_features)[:, None]
        intercept_penalty = _INTERCEPT_PENALTY * np.median(prior_intercepts.var(axis=1))
        log_typical = float(np.log(np.median(n_features)))
        prior_values = prior._asdict() | {"log_intercept_factor": 0.0}
        prior_values["log_scale"] += prior.exponent * log_typical
        prior_point = np.clip([prior_values[name] for name in names], lowest, highest)

        def unpacked(point: Array) -> tuple[Calibration, float]:
            values = dict(zip(names, point.tolist(), strict=True))
            values["log_scale"] -= values["exponent"] * log_typical
            intercept_factor = float(np.exp(values.pop("log_intercept_factor")))
            return prior._replace(**values), intercept_factor

        def objective(point: Array) -> float:
            calibration, intercept_factor = unpacked(point)
            penalty = penalties @ (point - prior_point) ** 2
            penalty += intercept_penalty * (calibration.exponent - 1) ** 2
            return float(self._loss(calibration, intercept_factor) + penalty) / len(n_features)

        # Far from the optimum the loss is flat or very steep, so a coarse search comes first.
        starts = np.tile(prior_point, (len(_COARSE_LOG_SCALES), 1))
        starts[:, names.index("log_scale")] += _COARSE_LOG_SCALES
        starts[:, names.index("smoothing")] = max(prior.smoothing, _FIRST_SMOOTHING)
        start = min([prior_point, *np.clip(starts, lowest, highest)], key=objective)
        # The logits are float32, so finite differences need a long step.
        options = {"ftol": 1e-5, "eps": 1e-3}
        bounds = np.column_stack((lowest, highest))
        calibration, factor = unpacked(minimize(objective, start, bounds=bounds, options=options).x)
        if self._multi_label:
            share = len(n_features) / (len(n_features) + n_earlier_texts)
            move = share * (self._best_threshold(calibration, factor) - prior.threshold)
            calibration = calibration._replace(threshold=prior.threshold + move)
        return calibration, factor

    def expected_error_rate(self, calibration: Calibration) -> float:
        """How often the first label should be wrong, by its own probability."""
        return float(1 - self.probabilities(calibration, 1.0).max(axis=1).mean())

    def probabilities(self, calibration: Calibration, intercept_factor: float) -> Array:
        """A row for each text."""
        self._loss(calibration, intercept_factor)
        return self._columns.probabilities.matrix.T

    def _loss(self, calibration: Calibration, intercept_factor: float) -> float:
        return _log_loss(calibration, intercept_factor, self._multi_label, self._columns)

    def _best_threshold(self, calibration: Calibration, intercept_factor: float) -> float:
        """For calibrated probabilities, the F1 is best at a threshold of half that F1."""
        probabilities = self.probabilities(calibration, intercept_factor)
        texts, columns = np.nonzero(probabilities > _MIN_THRESHOLD)
        order = np.argsort(-probabilities[texts, columns])
        is_true, multiplicities = self._held_out.is_true, self._columns.multiplicities
        n_labels = multiplicities[columns[order]]
        n_hits = np.cumsum(n_labels * is_true[texts, columns][order])
        f1 = 2 * n_hits / (np.cumsum(n_labels) + (is_true @ multiplicities).sum())
        return float(max(_MIN_THRESHOLD, f1.max(initial=0) / 2))


@kernel
def _log_loss(
    calibration: Calibration, intercept_factor: float, multi_label: bool, columns: _Columns
) -> float:
    """Set the probabilities, and return their loss."""
    probabilities, total = columns.probabilities, 0.0
    for text in range(0, probabilities.dim, LANES):
        _set_probabilities(calibration, intercept_factor, multi_label, columns, text)
        logs = simd.splat(0.0)
        for at in range(text, len(probabilities.values), probabilities.stride):
            true_weights = simd.load(columns.true_weights.values, at)
            false_weights = simd.load(columns.false_weights.values, at)
            own = simd.load(probabilities.values, at)
            if simd.lanes_above(true_weights, 0.0):
                logs = simd.fma(true_weights, simd.log(simd.add(own, 1e-30)), logs)
            if simd.lanes_above(false_weights, 0.0):
                logs = simd.fma(false_weights, simd.log(simd.subtract(1 + 1e-6, own)), logs)
        total -= simd.total(logs)
    return total


@helper
def _set_probabilities(
    calibration: Calibration,
    intercept_factor: float,
    multi_label: bool,
    columns: _Columns,
    text: int,
) -> None:
    """What `Calibration` describes, for a register of texts. Prediction has one of labels."""
    values, stride = columns.probabilities.values, columns.probabilities.stride
    log_features = simd.load(columns.log_features, text)
    factors = simd.exp(simd.fma(log_features, calibration.exponent, calibration.log_scale))
    totals, n_labels = simd.splat(0.0), np.float32(0)
    for column, multiplicity in enumerate(columns.multiplicities):
        at = column * stride + text
        intercepts = simd.load(columns.intercepts.values, at)
        scores = simd.fma(intercepts, intercept_factor - 1, simd.load(columns.scores.values, at))
        simd.store(values, at, simd.multiply(scores, factors))
        totals = simd.fma(simd.load(values, at), multiplicity, totals)
        n_labels += multiplicity

    means = simd.divide(totals, n_labels)
    none_logit = np.float32(calibration.none_logit if multi_label else -np.inf)
    peaks = simd.splat(none_logit)
    for at in range(text, len(values), stride):
        if calibration.compression > 0:
            simd.store(values, at, compress(simd.load(values, at), means, calibration.compression))
        peaks = simd.maximum(peaks, simd.load(values, at))
    totals = simd.exp(simd.subtract(none_logit, peaks))
    for column, multiplicity in enumerate(columns.multiplicities):
        powers = simd.exp(simd.subtract(simd.load(values, column * stride + text), peaks))
        totals = simd.fma(powers, multiplicity, totals)
    log_sum_exp = simd.add(peaks, simd.log(totals))

    kept = 1 - calibration.smoothing
    shifts = simd.fma(log_sum_exp, calibration.log_sum_exp_weight, -calibration.bias)
    for at in range(text, len(values), stride):
        if multi_label:
            odds_against = simd.exp(simd.subtract(shifts, simd.load(values, at)))
            simd.store(values, at, simd.divide(kept, simd.add(odds_against, 1.0)))
        else:
            shares = simd.exp(simd.subtract(simd.load(values, at), log_sum_exp))
            simd.store(values, at, simd.fma(shares, kept, calibration.smoothing / n_labels))
