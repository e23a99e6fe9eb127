"""Softmax and the logistic function over padded vectors."""

from typing import Any

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.jit import helper
from fasttext_py.compute.memory import Array
from fasttext_py.compute.simd import LANES


@helper
def _load_scores(scores: Array, at: int, size: int) -> Any:
    return simd.if_less(simd.lane_numbers(), size - at, simd.load(scores, at), -np.inf)


@helper
def largest_score(scores: Array, size: int) -> np.float32:
    """The largest of `scores[:size]`."""
    peaks = simd.splat(-np.inf)
    for at in range(0, size, LANES):
        peaks = simd.maximum(peaks, _load_scores(scores, at, size))
    return simd.largest(peaks)


@helper
def softmax(scores: Array, size: int, probabilities: Array) -> None:
    """The softmax of `scores[:size]`. The padding gets next to nothing."""
    peak, totals = largest_score(scores, size), simd.splat(0.0)
    for at in range(0, size, LANES):
        powers = simd.exp(simd.subtract(_load_scores(scores, at, size), peak))
        totals = simd.add(totals, powers)
        simd.store(probabilities, at, powers)
    share = np.float32(1) / simd.total(totals)
    for at in range(0, size, LANES):
        simd.store(probabilities, at, simd.multiply(simd.load(probabilities, at), share))


@helper
def sigmoid(scores: Array, size: int, probabilities: Array) -> None:
    """The logistic function of each of `scores[:size]`. The padding gets next to nothing."""
    for at in range(0, size, LANES):
        odds_against = simd.exp(simd.subtract(0.0, _load_scores(scores, at, size)))
        simd.store(probabilities, at, simd.divide(1.0, simd.add(odds_against, 1.0)))
