"""Finds the calibration, and the factor on the intercepts, that best explain held-out texts."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.compute.rows import Rows
from fasttext_py.model.calibration import Calibration, calibrate_logits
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


class CalibrationLoss:
    """The log-loss of held-out texts, whose columns stand for `multiplicities` labels each."""

    def __init__(self, held_out: HeldOutScores, multiplicities: Array, multi_label: bool) -> None:
        self._held_out = held_out
        self._multi_label = multi_label
        self._multiplicities = aligned_zeros(len(multiplicities))
        self._multiplicities[:] = multiplicities
        self._weights = held_out.weights / held_out.weights.mean()
        self._first = np.arange(len(held_out.scores)), held_out.scores.argmax(axis=1)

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
        logs = self._log_probabilities(self._logits(calibration, 1.0))
        return float(1 - np.exp(logs[self._first]).mean())

    def _loss(self, calibration: Calibration, intercept_factor: float) -> float:
        is_true = self._held_out.is_true
        logits = self._logits(calibration, intercept_factor)
        logs = self._log_probabilities(logits)
        # Under a sigmoid, log(1 - p) = log(p) - logit.
        of_false = logs - logits if self._multi_label else 0
        of_all = np.where(is_true, logs, of_false) @ self._multiplicities
        first_logs = logs[self._first].astype(np.float64)
        of_first = np.where(is_true[self._first], first_logs, np.log(1e-6 - np.expm1(first_logs)))
        total = self._weights @ (of_all + _FIRST_LABEL_WEIGHT * of_first)
        return -float(total) / (1 + _FIRST_LABEL_WEIGHT)

    def _logits(self, calibration: Calibration, intercept_factor: float) -> Array:
        held_out = self._held_out
        scores = held_out.scores + np.float32(intercept_factor - 1) * held_out.intercepts
        factors = calibration.factors(held_out.n_features).astype(np.float32)
        logits = Rows.of(scores * factors[:, None])
        _calibrate_rows(calibration, self._multi_label, logits, self._multiplicities)
        return logits.matrix

    def _log_probabilities(self, logits: Array) -> Array:
        if self._multi_label:
            return np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
        shifted = logits - logits.max(axis=1, keepdims=True)
        return shifted - np.log(np.exp(shifted) @ self._multiplicities)[:, None]

    def _best_threshold(self, calibration: Calibration, intercept_factor: float) -> float:
        """For calibrated probabilities, the F1 is best at a threshold of half that F1."""
        logits = self._logits(calibration, intercept_factor)
        order = np.argsort(-logits.ravel())
        n_labels = np.broadcast_to(self._multiplicities, logits.shape).ravel()[order]
        n_hits = np.cumsum(n_labels * self._held_out.is_true.ravel()[order])
        f1 = 2 * n_hits / (np.cumsum(n_labels) + n_hits[-1])
        return float(max(_MIN_THRESHOLD, f1.max() / 2))


@kernel
def _calibrate_rows(
    calibration: Calibration, multi_label: bool, logits: Rows, multiplicities: Array
) -> None:
    for at in range(0, len(logits.values), logits.stride):
        calibrate_logits(calibration, multi_label, logits.values[at:], logits.dim, multiplicities)
