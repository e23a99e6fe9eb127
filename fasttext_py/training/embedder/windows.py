"""The steps of skip-gram and CBOW over a batch of sentences.

Both add the same gradient to every row of a word, so the word's sum moves in a known way. Its rows
are therefore gathered and scattered once per occurrence, not once per neighbour.
"""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.activations import sigmoid
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.compute.random import random_below
from fasttext_py.compute.rows import (
    Rows,
    add_to_rows,
    clear,
    dot_rows,
    scale,
    squared_norm,
    sum_rows,
)
from fasttext_py.compute.simd import LANES
from fasttext_py.text.lists import Lists
from fasttext_py.training.losses import LossFunction, Step, learn, list_target
from fasttext_py.training.weights import DIVERGED

# Skip-gram scores this many output rows or so against one hidden vector before it moves it.
ROWS_AT_ONCE = 32


class Sentences(NamedTuple):
    """A batch after subsampling."""

    words: Lists  # per sentence
    rows: Lists  # per word in `words.items`
    first_rate: float
    last_rate: float


class Window(NamedTuple):
    """One thread's scratch for the words around a position, in a ring."""

    radius: int
    sums: Rows
    changes: Rows  # what each of a word's rows has yet to receive
    sizes: Array
    members: Array
    no_rates: Array

    @classmethod
    def of(cls, radius: int, dim: int) -> "Window":
        """Scratch for up to `radius` words on either side."""
        size = 1 << (2 * radius).bit_length()
        rings = Rows.zeros(size, dim), Rows.zeros(size, dim)
        return cls(
            radius, *rings, aligned_zeros(size), aligned_zeros(size, np.uint32), aligned_zeros(0)
        )


@helper
def _rate_at(sentences: Sentences, position: int) -> float:
    share = position / len(sentences.words.items)
    return sentences.first_rate + (sentences.last_rate - sentences.first_rate) * share


@helper
def _learn_listed(
    loss: LossFunction, output: Rows, n_listed: int, rate: float, step: Step
) -> float:
    dot_rows(output, step.listed, n_listed, step.hidden, step.scores)
    sigmoid(step.scores, n_listed, step.scores)
    summed_loss = learn(loss, output, n_listed, rate, step)
    size = squared_norm(step.hidden, output.dim) + squared_norm(step.gradient, output.dim)
    return summed_loss if size < DIVERGED else np.nan


@kernel
def train_skipgram(
    sentences: Sentences,
    input_rows: Rows,
    output: Rows,
    loss: LossFunction,
    window: Window,
    step: Step,
) -> tuple[float, int]:
    """Each word predicts its neighbours. Returns the summed loss and the number of predictions."""
    words, rows, dim, change = (
        sentences.words,
        sentences.rows,
        input_rows.dim,
        window.changes.values,
    )
    summed_loss, n_predictions = 0.0, 0
    for sentence in range(len(words.offsets) - 1):
        first, last = words.offsets[sentence], words.offsets[sentence + 1]
        for centre in range(first, last):
            start, end = rows.offsets[centre], rows.offsets[centre + 1]
            clear(step.hidden, dim)
            sum_rows(input_rows, rows.items, start, end, step.hidden)
            scale(step.hidden, dim, 1 / (end - start))
            clear(change, dim)
            radius = 1 + random_below(step.stream, window.radius)
            n_listed, stop = np.int64(0), min(last, centre + radius + 1)
            for neighbour in range(max(first, centre - radius), stop):
                if neighbour != centre:
                    n_listed = list_target(
                        loss, words.items[np.uint64(neighbour)], output, step, n_listed
                    )
                    n_predictions += 1
                if n_listed >= ROWS_AT_ONCE or (neighbour == stop - 1 and n_listed > 0):
                    summed_loss += _learn_listed(
                        loss, output, n_listed, _rate_at(sentences, centre), step
                    )
                    for column in range(0, dim, LANES):
                        gradient = simd.load(step.gradient, column)
                        simd.add_scaled(step.hidden, column, 1.0, gradient)
                        simd.add_scaled(change, column, 1.0, gradient)
                    n_listed = np.int64(0)
            add_to_rows(input_rows, rows.items, start, end, change, window.no_rates)
    return summed_loss, n_predictions


@kernel
def train_cbow(
    sentences: Sentences,
    input_rows: Rows,
    output: Rows,
    loss: LossFunction,
    window: Window,
    step: Step,
) -> tuple[float, int]:
    """Each word's neighbours predict it. Returns the summed loss and the number of predictions."""
    words, rows, dim, reach = sentences.words, sentences.rows, input_rows.dim, window.radius
    sums, changes, ring, zero = window.sums, window.changes, len(window.sizes) - 1, np.int64(0)
    summed_loss, n_predictions = 0.0, 0
    for sentence in range(len(words.offsets) - 1):
        first, last = words.offsets[sentence], words.offsets[sentence + 1]
        for centre in range(first - reach, last + reach):
            entering, leaving = centre + reach, centre - reach
            if entering < last:
                start, end, at = (
                    rows.offsets[entering],
                    rows.offsets[entering + 1],
                    (entering & ring) * sums.stride,
                )
                clear(sums.values[at:], dim)
                clear(changes.values[at:], dim)
                sum_rows(input_rows, rows.items, start, end, sums.values[at:])
                window.sizes[entering & ring] = end - start
            if first <= centre < last:
                radius = 1 + random_below(step.stream, reach)
                n_members, n_rows = zero, 0.0
                for neighbour in range(max(first, centre - radius), min(last, centre + radius + 1)):
                    if neighbour != centre:
                        window.members[np.uint64(n_members)] = neighbour & ring
                        n_members, n_rows = (
                            n_members + 1,
                            n_rows + window.sizes[np.uint64(neighbour & ring)],
                        )
                clear(step.hidden, dim)
                sum_rows(sums, window.members, zero, n_members, step.hidden)
                scale(step.hidden, dim, 1 / n_rows)
                n_listed = list_target(loss, words.items[centre], output, step, zero)
                summed_loss += _learn_listed(
                    loss, output, n_listed, _rate_at(sentences, centre), step
                )
                n_predictions += 1
                add_to_rows(sums, window.members, zero, n_members, step.gradient, window.sizes)
                add_to_rows(
                    changes, window.members, zero, n_members, step.gradient, window.no_rates
                )
            if leaving >= first:
                start, end, at = (
                    rows.offsets[leaving],
                    rows.offsets[leaving + 1],
                    (leaving & ring) * sums.stride,
                )
                add_to_rows(
                    input_rows, rows.items, start, end, changes.values[at:], window.no_rates
                )
    return summed_loss, n_predictions
