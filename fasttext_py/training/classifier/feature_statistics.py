"""Weighs each feature before training, by its rarity and by how well it tells labels apart."""

import numpy as np

from fasttext_py.compute.bits import prefetch
from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.model.training_state import FeatureStatistics
from fasttext_py.text.lists import Lists
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.classifier.recipe import Recipe
from fasttext_py.training.features import Features

_LOOKAHEAD = 16
# What a feature's next use in a text adds to the logarithm of its count there. It ends in zero,
# so that no single text can decide a feature's burstiness.
_LOG_STEPS = np.diff(np.log(np.arange(1, 65)), prepend=0, append=np.log(64)).astype(np.float32)

# What is known of one row while the texts pass by, sorted by label.
_TALLY = np.dtype(
    [
        ("last_visit", "u4"),
        ("n_texts", "u4"),
        ("n_uses", "u4"),
        ("uses_in_text", "u4"),
        ("log_uses", "f4"),  # summed over the texts
        ("rate", "f4"),  # the share of the current label's texts that have the feature
        ("summed_rates", "f4"),  # over the finished labels
        ("summed_log_rates", "f4"),  # of rate * log(rate), likewise
    ]
)


def measure_features(
    examples: Examples, n_rows: int, n_labels: int, dim: int, recipe: Recipe
) -> FeatureStatistics:
    """The statistics of the texts that are learnt from.

    Every label counts alike, however rare it is.
    """
    # Texts that are learnt from without a label form one more class.
    visited = np.flatnonzero(np.bincount(examples.visits))
    unlabelled = visited[examples.labels.sizes[visited] == 0]
    by_label = np.argsort(examples.labels.items, kind="stable")
    texts = np.append(examples.labels.owners[by_label], unlabelled)
    labels = np.append(examples.labels.items[by_label], np.full(len(unlabelled), n_labels))
    # A huge text has nearly every feature many times, so it counts less.
    lengths = examples.n_rows[texts]
    text_weights = np.minimum(1, recipe.huge_text_ratio * np.median(lengths) / lengths).astype(
        np.float32
    )
    label_sizes = np.bincount(labels, text_weights)
    first_visits = 1 + np.searchsorted(labels, labels)
    text_shares = (text_weights / label_sizes[labels]).astype(np.float32)

    tallies = aligned_zeros(n_rows, _TALLY)
    for span, rows in examples.rows_in_batches(texts):
        _tally(
            rows,
            span.start + 1,
            first_visits[span],
            text_weights[span],
            text_shares[span],
            _LOG_STEPS,
            tallies,
        )

    n_classes = max(2, int(np.count_nonzero(label_sizes)))
    entropy = _label_entropy(tallies)
    divergence = np.maximum(
        0, np.float32((1 + recipe.divergence_floor) * np.log(n_classes)) - entropy
    )
    # Where labels share dimensions, each label of a feature adds noise to the scores of the others.
    shared = max(0, 1 - dim / n_labels)
    crosstalk = 1 + np.exp(entropy) * np.float32(shared / recipe.crosstalk_labels)
    # The model cannot take the logarithm of a count, but can allow for the usual count.
    n_texts = tallies["n_texts"].astype(np.float32)
    log_burstiness = tallies["log_uses"] / np.maximum(1, n_texts)
    scales = _kind_weights(examples.features, n_rows, recipe)
    scales *= (divergence / crosstalk) ** np.float32(recipe.divergence_power)
    scales *= np.exp(np.float32(-recipe.burstiness_power) * log_burstiness)

    # A text was tallied once for each of its labels.
    repeats = np.float32(len(texts) / max(1, len(visited)))
    return FeatureStatistics(
        tallies["n_uses"].astype(np.float32) / repeats, n_texts / repeats, scales
    )


def feature_weights(statistics: FeatureStatistics, n_texts: float, recipe: Recipe) -> Array:
    """Each row's scale, times a power of its smoothed IDF."""
    frequencies = np.clip(statistics.n_texts, 1, max(1, n_texts))
    idf = 1 + np.log(np.float32(n_texts + 1) / (frequencies + 1))
    return (idf ** np.float32(recipe.idf_power) * statistics.scales).astype(np.float32)


def _label_entropy(tallies: Array) -> Array:
    """The entropy of each feature's labels, had all labels as many texts."""
    last_rates = np.maximum(tallies["rate"], np.float32(1e-20))
    summed_rates = tallies["summed_rates"] + last_rates
    summed_log_rates = tallies["summed_log_rates"] + last_rates * np.log(last_rates)
    return np.log(summed_rates) - summed_log_rates / summed_rates


def _kind_weights(features: Features, n_rows: int, recipe: Recipe) -> Array:
    weights = np.full(n_rows, recipe.word_ngram_weight, np.float32)
    weights[features.word_rows.counts(n_rows) > 0] = recipe.subword_weight
    weights[: features.n_own_rows] = 1
    return weights


@kernel
def _tally(
    rows: Lists,
    first_visit: int,
    first_visits_of_label: Array,
    text_weights: Array,
    text_shares: Array,
    log_steps: Array,
    tallies: Array,
) -> None:
    last_step = np.uint32(len(log_steps) - 1)
    for index in range(len(text_shares)):
        visit = np.uint32(first_visit + index)
        for position in range(rows.offsets[index], rows.offsets[index + 1]):
            prefetch(tallies, rows.items[np.uint64(position + _LOOKAHEAD)])
            tally = tallies[rows.items[np.uint64(position)]]
            if 0 < tally.last_visit < first_visits_of_label[index]:
                tally.summed_rates += tally.rate
                tally.summed_log_rates += tally.rate * np.log(tally.rate)
                tally.rate = 0
            is_first = tally.last_visit != visit
            n_earlier_uses = np.uint32(tally.uses_in_text * (not is_first))
            tally.last_visit = visit
            tally.n_texts += is_first
            tally.n_uses += 1
            tally.uses_in_text = n_earlier_uses + 1
            tally.log_uses += text_weights[index] * log_steps[min(n_earlier_uses, last_step)]
            tally.rate += text_shares[index] * np.float32(is_first)
