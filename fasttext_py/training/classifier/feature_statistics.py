"""Weighs each feature before training, by its rarity and by how well it tells labels apart."""

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.training_state import FeatureStatistics
from fasttext_py.text.lists import Lists
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.classifier.feature_tally import MAX_BURSTINESS, Classes, tally_features
from fasttext_py.training.classifier.recipe import Recipe

_ROWS_PER_TASK = 1 << 14  # their tallies stay in the cache from one formula to the next


def measure_features(
    examples: Examples, n_rows: int, n_labels: int, dim: int, recipe: Recipe, n_threads: int = 1
) -> FeatureStatistics:
    """The statistics of the texts that are learnt from.

    Every label counts alike, however rare it is. The labels of withheld texts are not looked at.
    """
    visited = np.flatnonzero(np.bincount(examples.visits))
    classes = _classes_of(examples, visited, n_labels, recipe)
    tallies, first_labelled_visit = tally_features(examples, classes, n_rows, n_threads)
    n_classes = max(2, int(np.count_nonzero(classes.texts.sizes[1:])))
    max_divergence = np.float32((1 + recipe.divergence_floor) * np.log(n_classes))
    # Where labels share dimensions, each label of a feature adds noise to the scores of the others.
    crosstalk_per_label = np.float32(max(0, 1 - dim / n_labels) / recipe.crosstalk_labels)
    # A text was tallied once for each of its labels.
    repeats = np.float32(len(classes.weights) / max(1, len(visited)))
    statistics = FeatureStatistics(*np.empty((3, n_rows), np.float32))
    kinds = np.array([recipe.word_ngram_weight, recipe.subword_weight], np.float32)

    def weigh(_: int, span: tuple[int, int]) -> None:
        rows = slice(*span)
        some = tallies[rows]
        entropy = _label_entropy(some, first_labelled_visit)
        divergence = np.maximum(0, max_divergence - entropy)
        if crosstalk_per_label:
            divergence /= 1 + np.exp(entropy) * crosstalk_per_label
        # The model cannot take the logarithm of a count, but can allow for the usual count.
        burstiness = some["n_typical_uses"] / (some["n_texts"] + np.float32(1e-30))
        np.clip(burstiness, 1, MAX_BURSTINESS, out=burstiness)
        scales = np.where(some["is_in_word"], kinds[1], kinds[0])
        scales[: max(0, examples.features.n_own_rows - rows.start)] = 1
        scales *= divergence**recipe.divergence_power
        statistics.scales[rows] = scales * burstiness ** np.float32(-recipe.burstiness_power)
        statistics.n_uses[rows] = some["n_uses"] / repeats
        statistics.n_texts[rows] = np.maximum(some["n_texts"], some["n_uses"] > 0) / repeats

    parallel_map(weigh, spans_of(n_rows, _ROWS_PER_TASK), n_threads)
    return statistics


def feature_weights(statistics: FeatureStatistics, n_texts: float, recipe: Recipe) -> Array:
    """Each row's scale, times a power of its smoothed IDF."""
    weights = np.clip(statistics.n_texts, 1, max(1, n_texts))
    weights += 1
    np.log(weights, out=weights)
    np.subtract(np.float32(1 + np.log(n_texts + 1)), weights, out=weights)
    weights **= np.float32(recipe.idf_power)
    weights *= statistics.scales
    return weights


def _classes_of(examples: Examples, visited: Array, n_labels: int, recipe: Recipe) -> Classes:
    """The withheld texts, those of each label, and those that are learnt from without a label."""
    unlabelled = visited[examples.labels.sizes[visited] == 0]
    texts = np.append(examples.labels.owners, unlabelled)
    classes = np.append(1 + examples.labels.items, np.full(len(unlabelled), 1 + n_labels))
    if len(examples.is_withheld):
        classes[examples.is_withheld[texts]] = 0
    texts = texts[np.argsort(classes, kind="stable")]
    # A huge text has nearly every feature many times, so it counts less.
    lengths = examples.n_rows[texts]
    weights = np.minimum(1, recipe.huge_text_ratio * np.median(lengths) / lengths)
    return Classes(Lists.of(texts, np.bincount(classes)), weights.astype(np.float32))


def _label_entropy(tallies: Array, first_labelled_visit: int) -> Array:
    """The entropy of each feature's labels, had all labels as many texts."""
    last_rates = tallies["rate"] * (tallies["last_visit"] >= first_labelled_visit)
    last_rates = np.maximum(last_rates, np.float32(1e-20))
    summed_rates = tallies["summed_rates"] + last_rates
    summed_log_rates = tallies["summed_log_rates"] + last_rates * np.log(last_rates)
    return np.log(summed_rates) - summed_log_rates / summed_rates
