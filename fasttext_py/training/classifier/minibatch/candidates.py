"""Sampled softmax: the labels that a batch is scored against, and what makes them stand for all."""

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.text.lists import Lists

_ROUNDS = 8


def inclusion_probabilities(label_counts: Array, n_candidates: int) -> Array:
    """Chances that follow the counts, up to 1, and add up to about `n_candidates`."""
    if n_candidates == 0 or n_candidates >= len(label_counts):
        return np.ones(min(n_candidates, len(label_counts)), np.float32)
    chances = np.maximum(1, label_counts).astype(np.float64)
    for _ in range(_ROUNDS):
        chances = np.minimum(1, chances * n_candidates / chances.sum())
    return chances.astype(np.float32)


def draw_candidates(chances: Array, n_draws: int, generator: np.random.Generator) -> Lists:
    """In each list, each label is drawn with its chance."""
    if chances.min(initial=1) == 1:
        labels = np.arange(len(chances), dtype=np.uint32)
        return Lists.of(np.tile(labels, n_draws), np.full(n_draws, len(labels)))
    is_drawn = generator.random((n_draws, len(chances)), np.float32) < chances
    return Lists.of(np.flatnonzero(is_drawn) % len(chances), is_drawn.sum(axis=1))
