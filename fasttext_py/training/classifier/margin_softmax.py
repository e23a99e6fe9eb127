"""The weighted algorithm's softmax, in which each true label must beat the others by a margin.

True labels do not compete with each other. With many labels, a batch of texts is scored against a
sample of them, whose scores are raised by `-log(chance to be drawn)` to stand for all.
"""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute.activations import softmax
from fasttext_py.compute.jit import helper
from fasttext_py.compute.memory import Array
from fasttext_py.training.losses import Step

_ROUNDS = 8


class Candidates(NamedTuple):
    """The labels that a batch is scored against, rising, and what is added to their scores."""

    labels: Array
    offsets: Array

    @classmethod
    def drawn(cls, chances: Array, generator: np.random.Generator) -> "Candidates":
        """Each label with its chance."""
        labels = np.flatnonzero(generator.random(len(chances), np.float32) < chances)
        return cls(labels.astype(np.uint32), -np.log(chances[labels]))


def inclusion_probabilities(label_counts: Array, n_candidates: int) -> Array:
    """Chances that follow the counts, up to 1, and add up to about `n_candidates`."""
    if n_candidates == 0 or n_candidates >= len(label_counts):
        return np.ones(min(n_candidates, len(label_counts)), np.float32)
    chances = np.maximum(1, label_counts).astype(np.float64)
    for _ in range(_ROUNDS):
        chances = np.minimum(1, chances * n_candidates / chances.sum())
    return chances.astype(np.float32)


@helper
def list_candidates(candidates: Candidates, targets: Array, step: Step) -> np.int64:
    """List the `targets`, which rise, and then the other candidates. Returns the end."""
    end = np.int64(0)
    for target in targets:
        step.listed[end], step.truths[end], step.weights[end] = target, 1, 0
        end += 1
    next_target = 0
    for index in range(len(candidates.labels)):
        label = candidates.labels[index]
        while next_target < len(targets) and targets[next_target] < label:
            next_target += 1
        at = np.uint64(end)
        step.listed[at], step.truths[at], step.weights[at] = label, 0, candidates.offsets[index]
        end += next_target == len(targets) or targets[next_target] != label
    return end


@helper
def margin_softmax(
    n_listed: int, n_targets: int, margin: float, has_none_label: bool, step: Step
) -> float:
    """Turn the scores of what `list_candidates` listed into probabilities.

    The label "none" has the score 0 and no row. It is the target of a text that has no other.
    Returns the loss of such a text, which `learn` cannot see.
    """
    scores = step.scores
    for row in range(n_listed):
        scores[row] += step.weights[row] - np.float32(margin) * step.truths[row]
    scores[n_listed] = (0 if n_targets else -margin) if has_none_label else -np.inf
    softmax(scores, n_listed + 1, scores)
    none_loss = 0.0 if n_targets else -np.log(scores[n_listed])
    if n_targets > 1:
        # Each target has a softmax of its own, among itself and the rows that are no target.
        others = np.float32(0)
        for row in range(n_targets, n_listed + 1):
            others += scores[row]
        others_factor = np.float32(0)
        for row in range(n_targets):
            others_factor += np.float32(1) / (scores[row] + others)
            scores[row] /= scores[row] + others
        for row in range(n_targets, n_listed):
            scores[row] *= others_factor
    scores[n_listed] = 0
    return none_loss
