"""Weighs each feature before training, as TF-IDF and naive Bayes would."""

from dataclasses import dataclass

import numpy as np

from fasttext_py.compute.bits import prefetch
from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.features import Features

_IDF_POWER = 0.75
_SUBWORD_WEIGHT, _WORD_NGRAM_WEIGHT = 0.5, 0.7
# Few texts a label show unevenness by chance, so every feature then gets more for free.
_UNEVENNESS_FLOOR, _FLOOR_FOR_ONE_TEXT = 0.01, 0.5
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
    """What some texts say about each row's feature."""

    n_all_texts: int
    n_texts: Array
    scales: Array  # the mean, over the texts with the feature, of its weight but for its rarity
    n_uses: Array

    @classmethod
    def of(
        cls, examples: Examples, n_rows: int, n_labels: int, n_earlier_texts: int
    ) -> "Relevance":
        """A feature weighs more if it favours some labels, and does not come in bursts."""
        by_label = np.argsort(examples.labels.items, kind="stable")
        # Texts that are learnt from without a label form one more class.
        visited = np.flatnonzero(np.bincount(examples.visits))
        unlabelled = visited[examples.labels.sizes[visited] == 0]
        texts = np.append(examples.labels.owners[by_label], unlabelled)
        labels = np.pad(
            examples.labels.items[by_label], (0, len(unlabelled)), constant_values=n_labels
        )
        sizes = np.bincount(labels, examples.n_rows[texts], n_labels) + 1
        log_shares = np.log(sizes / sizes.sum()).astype(np.float32)

        tallies = aligned_zeros(n_rows, _TALLY)
        for span, rows in examples.rows_in_batches(texts):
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
        texts_per_label = max(1, (n_earlier_texts + len(texts)) / n_labels)
        floor = max(_UNEVENNESS_FLOOR, _FLOOR_FOR_ONE_TEXT / texts_per_label)
        unevenness += floor * np.log(max(2, n_labels))
        # The model cannot take the logarithm of a count, but can allow for the usual one.
        burst = np.maximum(1, tallies["n_uses"] / n_texts)
        scales = (
            _kinds(examples.features, n_rows) * np.sqrt(unevenness) * (1 + np.log(burst)) / burst
        )
        n_uses = tallies["n_uses"] * (len(visited) / max(1, len(texts)))
        return cls(
            len(texts),
            *(values.astype(np.float32) for values in (tallies["n_texts"], scales, n_uses)),
        )

    def plus(self, other: "Relevance") -> "Relevance":
        """What both sets of texts say."""
        n_texts = self.n_texts + other.n_texts
        scales = self.scales + (other.scales - self.scales) * other.n_texts / np.maximum(1, n_texts)
        return Relevance(
            self.n_all_texts + other.n_all_texts, n_texts, scales, self.n_uses + other.n_uses
        )

    @property
    def weights(self) -> Array:
        """Each row's weight, which is higher for a rare feature."""
        idf = 1 + np.log((self.n_all_texts + 1) / (np.clip(self.n_texts, 1, self.n_all_texts) + 1))
        return (idf**_IDF_POWER * self.scales).astype(np.float32)


def _kinds(features: Features, n_rows: int) -> Array:
    kinds = np.full(n_rows, _WORD_NGRAM_WEIGHT, np.float32)
    kinds[features.word_rows.counts(n_rows) > 0] = _SUBWORD_WEIGHT
    kinds[: features.n_own_rows] = 1
    return kinds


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
    if not len(of_words):  # each word is then its own row, or has none
        of_words = np.zeros(int(examples.texts.items.max()) + 1, np.float32)
        of_words[: features.n_own_rows] = squared_weights[: features.n_own_rows][: len(of_words)]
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
