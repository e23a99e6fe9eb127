"""Turns a batch's scores into gradients, one text after another.

The scores come from the rows as they were before the batch. What all texts have in common, the
intercept and their mean, would then make the summed steps overshoot. So a text's scores are first
shifted by what the batch's earlier texts have taught along that direction.
"""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.activations import sigmoid, softmax
from fasttext_py.compute.jit import helper
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.compute.random import random_below
from fasttext_py.compute.rows import Rows, clear, dot_row, dot_rows, scale
from fasttext_py.compute.simd import LANES
from fasttext_py.training.classifier.problem import Weighting
from fasttext_py.training.losses import SOFTMAX, LossFunction, Step, learn, list_target

_N_LEVELS = 1024


class OutputState(NamedTuple):
    """The output rows, and the scratch of the one thread at a time that trains them."""

    rows: Rows
    is_identity: bool  # each label is a dimension, so scores are hidden vectors
    label_offsets: Array  # `-log(chance to be drawn)`
    label_columns: Array  # a label's place among the candidates, if it is one
    column_offsets: Array
    shifts: Array  # per column, or per output row if the loss has no candidates
    errors: Array  # per column, times the rate
    mean_hidden: Array  # of the batch, at unit length
    levels: Array  # shuffled and repeated, so that from any place on they are random numbers
    step: Step

    @classmethod
    def of(
        cls,
        rows: Rows,
        loss: LossFunction,
        weighting: Weighting,
        chances: Array,
        generator: np.random.Generator,
    ) -> "OutputState":
        """`chances` has each label's chance to be a candidate."""
        n_labels = loss.n_targets
        is_identity = (
            loss.kind == SOFTMAX
            and weighting.output_rate == 0
            and weighting.n_candidates == n_labels == rows.dim
            and np.allclose(rows.matrix, np.eye(n_labels), atol=1e-5)
        )
        levels = generator.permutation(_N_LEVELS).astype(np.float32)
        step = Step.of(loss, rows.dim, 1, generator)
        return cls(
            rows,
            bool(is_identity),
            -np.log(chances),
            np.zeros(n_labels, np.uint32),
            aligned_zeros(n_labels),
            aligned_zeros(n_labels + 1),
            aligned_zeros(len(step.scores)),
            aligned_zeros(rows.dim),
            np.resize(levels, len(step.scores) + LANES + _N_LEVELS),
            step,
        )


@helper
def start_batch(output: OutputState, candidates: Array, n_labels: int) -> None:
    """List the candidates, and forget the shifts."""
    for column, label in enumerate(candidates):
        output.step.listed[column] = label
        output.label_columns[label] = column
        output.column_offsets[column] = output.label_offsets[label]
    clear(output.shifts, len(candidates) if len(output.label_offsets) else n_labels)


@helper
def score_candidates(
    output: OutputState, scores: Array, n_candidates: int, targets: Array, overlap: float
) -> np.int64:
    """Fill the step's scores and truths, and put each target's column in `step.changed`.

    A target that is no candidate is listed after them. Returns the number of listed rows.
    """
    step = output.step
    for at in range(0, n_candidates, LANES):
        raised = simd.add(simd.load(scores, at), simd.load(output.column_offsets, at))
        simd.store(step.scores, at, simd.fma(overlap, simd.load(output.shifts, at), raised))
        simd.store(step.truths, at, simd.splat(0.0))
    n_listed = np.int64(n_candidates)
    for index, target in enumerate(targets):
        column = np.int64(output.label_columns[target])
        if column < n_candidates and step.listed[column] == target:
            step.scores[column] -= output.column_offsets[column]
        else:
            column = n_listed
            n_listed += 1
            step.listed[column] = target
            step.scores[column] = dot_row(output.rows, np.int64(target), step.hidden)
        step.truths[column] = 1
        step.changed[index] = column
    return n_listed


@helper
def score_target(output: OutputState, loss: LossFunction, targets: Array, overlap: float) -> int:
    """The same for a tree or negative sampling, which list rows for one of the targets."""
    step = output.step
    target = targets[random_below(step.stream, len(targets))]
    n_listed = list_target(loss, target, output.rows, step, np.int64(0))
    dot_rows(output.rows, step.listed, n_listed, step.hidden, step.scores)
    for column in range(n_listed):
        step.scores[column] += overlap * output.shifts[step.listed[column]]
    return n_listed


@helper
def _margin_softmax(n_listed: int, n_targets: int, weighting: Weighting, step: Step) -> float:
    """The softmax in which each true label must beat the false ones by a margin. Returns the loss.

    The label "none" has the score 0 and no row. It is the target of a text that has no other.
    """
    scores, columns = step.scores, step.changed[:n_targets]
    for column in columns:
        scores[column] -= weighting.margin
    if not weighting.has_none_label:
        softmax(scores, n_listed, scores)
    else:
        scores[n_listed] = 0 if n_targets else -weighting.margin
        softmax(scores, n_listed + 1, scores)
    if n_targets <= 1:
        return -np.log(scores[columns[0] if n_targets else n_listed])

    # Each target has a softmax of its own, among itself and the false labels.
    for index, column in enumerate(columns):
        step.weights[index], scores[column] = scores[column], 0
    totals = simd.splat(0.0)
    for at in range(0, n_listed + weighting.has_none_label, LANES):
        totals = simd.add(totals, simd.load(scores, at))
    false_total, false_factor, loss = simd.total(totals), np.float32(0), 0.0
    for own in step.weights[:n_targets]:
        false_factor += np.float32(1) / (own + false_total)
    scale(scores, n_listed, false_factor)
    for index, column in enumerate(columns):
        scores[column] = step.weights[index] / (step.weights[index] + false_total)
        loss -= np.log(scores[column])
    return loss


@helper
def _round_errors(output: OutputState, n_listed: int, unit: float, rate: float) -> np.float32:
    """Round each error below `unit` to that or zero, at random, so that few rows change.

    Returns the largest error before that.
    """
    step, largest = output.step, simd.splat(0.0)
    levels = output.levels[random_below(step.stream, _N_LEVELS) :]
    # Without a random fraction of a level, the many tiny errors would be rounded with a bias.
    level_size = np.float32(unit / _N_LEVELS)
    fraction = np.float32(random_below(step.stream, 1 << 24) / (1 << 24)) * level_size
    for at in range(0, n_listed, LANES):
        truths = simd.if_less(simd.lane_numbers(), n_listed - at, simd.load(step.truths, at), 0.0)
        errors = simd.subtract(truths, simd.load(step.scores, at))
        sizes = simd.if_less(simd.lane_numbers(), n_listed - at, simd.absolute(errors), 0.0)
        largest = simd.maximum(largest, sizes)
        limits = simd.fma(simd.load(levels, at), level_size, fraction)
        sizes = simd.if_less(limits, sizes, simd.maximum(sizes, unit), 0.0)
        errors = simd.if_less(errors, 0.0, simd.subtract(0.0, sizes), sizes)
        simd.store(step.scores, at, simd.subtract(truths, errors))
        simd.store(output.errors, at, simd.multiply(errors, rate))
    return simd.largest(largest)


@helper
def learn_text(
    output: OutputState,
    loss: LossFunction,
    weighting: Weighting,
    n_listed: int,
    n_targets: int,
    rate: float,
) -> tuple[float, bool]:
    """Train the output rows on the listed scores, and set `errors` and `step.gradient`.

    Returns the loss, and whether the text is learnt already, in which case nothing was set.
    """
    step, text_loss = output.step, 0.0
    if loss.kind == SOFTMAX:
        text_loss = _margin_softmax(n_listed, n_targets, weighting, step)
    else:
        sigmoid(step.scores, n_listed, step.scores)
    if _round_errors(output, n_listed, weighting.error_unit, rate) < weighting.negligible_error:
        return text_loss, True
    if output.is_identity:
        for at in range(0, n_listed, LANES):
            simd.store(step.gradient, at, simd.load(output.errors, at))
        return text_loss, False
    scale(step.hidden, output.rows.dim, weighting.output_rate)
    listed_loss = learn(loss, output.rows, n_listed, rate, step)
    return (text_loss if loss.kind == SOFTMAX else listed_loss), False
