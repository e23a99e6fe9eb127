"""Scales each text to unit length, so that every text moves its own scores equally far."""

import functools
from dataclasses import replace

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.shards import Shards
from fasttext_py.compute.threads import even_spans, parallel_map
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.classifier.examples import Examples

_MAX_TREE_RATE = 4.0
_SAMPLED_TEXTS = 512
_ITEMS_PER_TASK = 1 << 19


def normalize_texts(
    examples: Shards[Examples], weights: Array, tree_rows: float | None, n_threads: int
) -> tuple[Shards[Examples], Array]:
    """The examples with their divisors and rates, and the rate of each row.

    The weights are scaled so that a typical text's length is the root of its number of rows. Under
    a tree, `tree_rows` is that number.
    """
    squared_weights = weights**2
    # Until the scale of all is known, a text's divisor is its squared length.
    examples = examples.derive(
        functools.partial(_squared_lengths, squared_weights=squared_weights, n_threads=n_threads),
        lambda some, squared: replace(some, text_divisors=squared),
    )
    per_row = examples.on_first(_median_per_row)
    examples = examples.derive(
        functools.partial(_divisors_and_rates, per_row=per_row, tree_rows=tree_rows),
        lambda some, found: replace(some, text_divisors=found[0], text_rates=found[1]),
    )
    return examples, squared_weights / np.float32(per_row)


def mean_similarity(examples: Examples, row_rates: Array) -> float:
    """How far a step for one text moves the scores of another, relative to the learning rate."""
    visits = examples.visits
    n_sampled = min(len(visits), _SAMPLED_TEXTS)
    texts = np.random.default_rng(0).choice(visits, n_sampled, replace=False)
    shares = np.sqrt(examples.text_rates[texts]) / examples.text_divisors[texts]
    word_rows, ngram_rows = examples.row_lists()
    word_counts = examples.texts.take(texts).weighted_counts(shares, word_rows.size)
    words = np.flatnonzero(word_counts)
    totals = np.zeros(len(row_rates), np.float32)
    squared_total = _add_squared(word_rows.take(words), word_counts[words], row_rates, totals)
    squared_total += _add_squared(ngram_rows.take(texts), shares.astype(float), row_rates, totals)
    return float(squared_total / max(1, n_sampled) ** 2)


@kernel
def _add_squared(lists: Lists, counts: Array, row_rates: Array, totals: Array) -> float:
    """Add each list's count to its rows' totals. Returns the growth of their weighted squares."""
    growth = 0.0
    for index in range(len(counts)):
        for row in items_of(lists, index):
            growth += row_rates[row] * counts[index] * (2 * totals[row] + counts[index])
            totals[row] += counts[index]
    return growth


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


def _squared_lengths(examples: Examples, squared_weights: Array, n_threads: int) -> Array:
    """Each text's squared length as a vector of weighted counts, taking its words as orthogonal."""
    word_rows, ngram_rows = examples.row_lists()
    of_words = _of_lists(word_rows, squared_weights, n_threads)
    lengths = _of_lists(examples.texts, of_words, n_threads)
    return lengths + _of_lists(ngram_rows, squared_weights, n_threads)


def _of_lists(lists: Lists, squared_weights: Array, n_threads: int) -> Array:
    lengths, counts = np.empty(lists.size, np.float32), {}

    def measure(thread: int, span: tuple[int, int]) -> None:
        first, last = span
        if thread not in counts:
            counts[thread] = np.zeros_like(squared_weights)
        some = Lists(lists.items, lists.offsets[first : last + 1])
        _sum_squared_counts(some, squared_weights, counts[thread], lengths[first:last])

    parallel_map(measure, even_spans(lists.offsets, _ITEMS_PER_TASK), n_threads)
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
