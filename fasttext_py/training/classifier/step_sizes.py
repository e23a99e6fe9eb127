"""Scales each text to unit length, so that every text moves its own scores equally far."""

import functools
from dataclasses import replace

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.shards import Shards
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.classifier.examples import Examples

_MAX_TREE_RATE = 4.0


def normalize_texts(
    examples: Shards[Examples], weights: Array, tree_rows: float | None
) -> tuple[Shards[Examples], Array]:
    """The examples with their divisors and rates, and the rate of each row.

    The weights are scaled so that a typical text's length is the root of its number of rows. Under
    a tree, `tree_rows` is that number.
    """
    squared_weights = weights**2
    # Until the scale of all is known, a text's divisor is its squared length.
    examples = examples.derive(
        functools.partial(_squared_lengths, squared_weights=squared_weights),
        lambda some, squared: replace(some, text_divisors=squared),
    )
    per_row = examples.on_first(_median_per_row)
    examples = examples.derive(
        functools.partial(_divisors_and_rates, per_row=per_row, tree_rows=tree_rows),
        lambda some, found: replace(some, text_divisors=found[0], text_rates=found[1]),
    )
    return examples, squared_weights / np.float32(per_row)


def _median_per_row(examples: Examples) -> float:
    per_row = examples.text_divisors / examples.n_rows
    return float(np.median(per_row[per_row > 0])) if per_row.any() else 1.0


def _divisors_and_rates(
    examples: Examples, per_row: float, tree_rows: float | None
) -> tuple[Array, Array]:
    # A text with next to no weight would otherwise be stretched without bound.
    divisors = lengths = np.sqrt(np.maximum(1, examples.text_divisors / per_row))
    rates = 1 / np.sqrt(np.maximum(1, examples.labels.sizes))
    if tree_rows is not None:
        # Scaling a text's vector can change the tree's answer, so it trains on fastText's mean.
        divisors = examples.n_rows / np.sqrt(tree_rows)
        rates = np.minimum((divisors / lengths) ** 2, _MAX_TREE_RATE)
    if len(examples.text_rates):
        rates *= examples.text_rates
    return divisors.astype(np.float32), rates.astype(np.float32)


def _squared_lengths(examples: Examples, squared_weights: Array) -> Array:
    """Each text's squared length as a vector of weighted counts, taking its words as orthogonal."""
    features = examples.features
    of_words = _of_lists(features.rows_of_words(examples.texts), squared_weights)
    lengths = _of_lists(examples.texts, of_words)
    if features.ngram_rows.size:
        lengths += _of_lists(features.ngram_rows, squared_weights)
    return lengths


def _of_lists(lists: Lists, squared_weights: Array) -> Array:
    lengths = np.empty(lists.size, np.float32)
    _sum_squared_counts(lists, squared_weights, np.zeros_like(squared_weights), lengths)
    return lengths


@kernel
def _sum_squared_counts(
    lists: Lists, squared_weights: Array, counts: Array, lengths: Array
) -> None:
    for index in range(len(lengths)):
        total = 0.0
        for item in items_of(lists, index):
            total += (2 * counts[item] + 1) * squared_weights[item]
            counts[item] += 1
        for item in items_of(lists, index):
            counts[item] = 0
        lengths[index] = total
