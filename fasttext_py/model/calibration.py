"""Turns a text's scores into probabilities that mean what they say, in the same order."""

import math
from typing import Any, NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.activations import largest_score
from fasttext_py.compute.jit import helper
from fasttext_py.compute.memory import Array
from fasttext_py.compute.simd import LANES

# The columns of a text's counts: the rows in the mean's divisor, and its features, pruned or not.
ROWS, FEATURES = 0, 1

# Values outside these come from no training, and would overflow or reverse the labels' order.
_LIMITS = {
    "log_scale": (-30, 30),
    "exponent": (-3, 3),
    "compression": (0, 100),
    "smoothing": (0, 0.99),
    "threshold": (0, 1),
}
_OTHER_LIMITS = (-1000.0, 1000.0)
# The name that trailers of version 1 have for a field.
_RENAMED = {"rivalry": "log_sum_exp_weight"}


class Calibration(NamedTuple):
    """A map from scores to logits, each step of which keeps the labels' order.

    1. Temperature: `z = scores * exp(log_scale) * features ** exponent`. Under a flat loss the
       scores are first made a mean over all features, which pruning does not change.
    2. Each `d = z - mean(z)` becomes `sign(d) * log(1 + compression * |d|) / compression`, since
       scores have heavier tails than a softmax expects.
    3. Single-label: `p = (1 - smoothing) * softmax(z) + smoothing / labels`, for wrong labels.
       Multi-label: `p = (1 - smoothing) * sigmoid(z + bias - log_sum_exp_weight * L)`, where
       `L = log(exp(none_logit) + sum(exp(z)))`.
    """

    log_scale: float = 0.0
    exponent: float = 0.0
    compression: float = 0.0
    smoothing: float = 0.0
    log_sum_exp_weight: float = 0.0
    bias: float = 0.0
    none_logit: float = _OTHER_LIMITS[0]
    threshold: float = 0.5  # multi-label: the probability that gave the best F1

    @classmethod
    def from_note(cls, note: Any) -> "Calibration":
        """The reverse of `_asdict`, for what a file holds."""
        try:
            calibration = cls(**{_RENAMED.get(name, name): float(note[name]) for name in note})
        except (TypeError, ValueError, OverflowError, IndexError):
            raise ValueError("its calibration is malformed") from None
        for name, value in calibration._asdict().items():
            lowest, highest = _LIMITS.get(name, _OTHER_LIMITS)
            if not lowest <= value <= highest:
                raise ValueError(f"its calibration has an impossible {name} ({value:g})")
        return calibration

    def for_scaled_scores(self, factor: float) -> "Calibration":
        """The calibration with the same probabilities for scores `factor` times larger."""
        return self._replace(log_scale=self.log_scale - math.log(factor))

    def factors(self, n_features: Array) -> Array:
        """What the scores of texts with so many features are multiplied by."""
        return np.exp(self.log_scale + self.exponent * np.log(np.maximum(1, n_features)))

    def compressed(self, deviation: float) -> float:
        """What the second step makes of a logit that is so far from the mean."""
        if self.compression == 0:
            return deviation
        return (
            math.copysign(math.log1p(self.compression * abs(deviation)), deviation)
            / self.compression
        )


@helper
def calibrate_logits(
    calibration: Calibration, multi_label: bool, logits: Array, size: int, multiplicities: Array
) -> None:
    """The steps after the temperature, on `logits[:size]` in place.

    Each logit stands for as many labels as `multiplicities` says, whose padding is zero.
    """
    totals = counts = simd.splat(0.0)
    for at in range(0, size, LANES):
        weights = simd.load(multiplicities, at)
        present = simd.if_less(0.0, weights, simd.load(logits, at), 0.0)
        simd.store(logits, at, present)
        totals, counts = simd.fma(present, weights, totals), simd.add(counts, weights)
    n_labels = simd.total(counts)
    if calibration.compression > 0:
        mean = simd.total(totals) / n_labels
        for at in range(0, size, LANES):
            simd.store(logits, at, compress(simd.load(logits, at), mean, calibration.compression))
    if not multi_label and calibration.smoothing == 0:
        return

    none_logit = np.float32(calibration.none_logit if multi_label else -np.inf)
    log_sum_exp = _log_sum_exp(logits, size, multiplicities, none_logit)
    log_odds = np.log(np.float32(calibration.smoothing / (1 - calibration.smoothing)))
    if multi_label:
        # The logit of (1 - s) * sigmoid(u) is log(1 - s) - logaddexp(-u, log(s)).
        log_kept = np.log1p(-np.float32(calibration.smoothing))
        shift = calibration.bias - calibration.log_sum_exp_weight * log_sum_exp
        for at in range(0, size, LANES):
            against = _log_add_exp(
                simd.subtract(-shift, simd.load(logits, at)), log_odds + log_kept
            )
            simd.store(logits, at, simd.subtract(log_kept, against))
    else:
        floor = log_sum_exp + log_odds - np.log(n_labels)
        for at in range(0, size, LANES):
            simd.store(logits, at, _log_add_exp(simd.load(logits, at), floor))


@helper
def compress(logits: Any, means: Any, compression: float) -> Any:
    """The second step, for a register of logits."""
    deviations = simd.subtract(logits, means)
    logs = simd.log(simd.fma(simd.absolute(deviations), compression, 1.0))
    signed = simd.if_less(deviations, 0.0, simd.subtract(0.0, logs), logs)
    return simd.fma(signed, 1 / compression, means)


@helper
def _log_sum_exp(logits: Array, size: int, multiplicities: Array, extra: np.float32) -> np.float32:
    peak, totals = max(largest_score(logits, size), extra), simd.splat(0.0)
    for at in range(0, size, LANES):
        powers = simd.exp(simd.subtract(simd.load(logits, at), peak))
        totals = simd.fma(powers, simd.load(multiplicities, at), totals)
    return peak + np.log(simd.total(totals) + np.exp(extra - peak))


@helper
def _log_add_exp(lanes: Any, other: np.float32) -> Any:
    odds = simd.exp(simd.subtract(0.0, simd.absolute(simd.subtract(lanes, other))))
    return simd.add(simd.maximum(lanes, other), simd.log(simd.add(odds, 1.0)))
