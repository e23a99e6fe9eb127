"""Weighs each feature before training, as TF-IDF and naive Bayes would."""

from dataclasses import dataclass

import numpy as np

from fasttext_py.compute.bits import prefetch
from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.descent import Examples
from fasttext_py.training.features import RowLister, count_features

_IDF_POWER = 0.75
_UNEVENNESS_POWER = 0.5
_UNEVENNESS_FLOOR = 0.01
_LOOKAHEAD = 16

# What is known of one row while the texts pass by, sorted by label.
_TALLY = np.dtype(
    [
        ("last_visit", "u4"),
        ("label", "u4"),
        ("in_label", "u4"),
        ("n_texts", "u4"),
        ("n_uses", "u4"),
        ("concentration", "f4"),  # the sum, over finished labels, of n log(n / the label's share)
    ]
)


@dataclass(frozen=True)
class Relevance:
    """Each row's weight, and how often the texts use it."""

    weights: Array
    n_uses: Array

    @classmethod
    def of(cls, examples: Examples, n_rows: int) -> "Relevance":
        """A feature weighs more if it is rare, favours some labels, and does not come in bursts."""
        by_label = np.argsort(examples.labels.items, kind="stable")
        texts, labels = examples.labels.owners[by_label], examples.labels.items[by_label]
        n_features = count_features(examples.features, examples.texts)
        n_labels = len(examples.label_counts)
        sizes = np.bincount(labels, n_features[texts], n_labels) + 1
        log_shares = np.log(sizes / sizes.sum()).astype(np.float32)

        tallies = aligned_zeros(n_rows, _TALLY)
        for span, rows in RowLister(examples.features, examples.texts).in_batches(
            texts, n_features
        ):
            _tally(rows, labels[span], span.start + 1, log_shares, tallies)
        n_texts = np.maximum(tallies["n_texts"], 1).astype(np.float32)
        in_label = np.maximum(tallies["in_label"], 1).astype(np.float32)
        concentration = tallies["concentration"] + in_label * (
            np.log(in_label) - log_shares[tallies["label"]]
        )

        # The divergence of the feature's labels from all labels, trusted less for few texts.
        unevenness = (
            np.maximum(0, concentration / n_texts - np.log(n_texts)) * n_texts / (n_texts + 1)
        )
        unevenness += _UNEVENNESS_FLOOR * np.log(max(2, n_labels))
        idf = 1 + np.log((len(texts) + 1) / (n_texts + 1))
        # The model cannot take the logarithm of a count, but can allow for the usual one.
        burst = np.maximum(1, tallies["n_uses"] / n_texts)
        weights = idf**_IDF_POWER * unevenness**_UNEVENNESS_POWER * (1 + np.log(burst)) / burst
        n_uses = tallies["n_uses"] * (len(examples.chosen) / len(texts))
        return cls(weights.astype(np.float32), n_uses.astype(np.float32))


@kernel
def _tally(rows: Lists, labels: Array, first_visit: int, log_shares: Array, tallies: Array) -> None:
    for index in range(len(labels)):
        visit, label = np.uint32(first_visit + index), labels[index]
        for position in range(rows.offsets[index], rows.offsets[index + 1]):
            prefetch(tallies, rows.items[np.uint64(position + _LOOKAHEAD)])
            tally = tallies[rows.items[np.uint64(position)]]
            if tally.label != label:
                if tally.in_label:
                    count = np.float32(tally.in_label)
                    tally.concentration += count * (np.log(count) - log_shares[tally.label])
                tally.label, tally.in_label = label, 0
            is_first = tally.last_visit != visit
            tally.last_visit = visit
            tally.in_label += is_first
            tally.n_texts += is_first
            tally.n_uses += 1


def squared_lengths(examples: Examples, squared_weights: Array) -> Array:
    """Each text's squared length as a vector of weighted counts, taking its words as orthogonal."""
    features = examples.features
    of_words = _squared_lengths(features.word_rows, squared_weights)
    lengths = _squared_lengths(examples.texts, of_words)
    if features.ngram_rows.size:
        lengths += _squared_lengths(features.ngram_rows, squared_weights)
    return lengths


def _squared_lengths(lists: Lists, squared_weights: Array) -> Array:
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
