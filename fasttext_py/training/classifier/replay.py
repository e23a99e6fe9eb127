"""Mixes made-up texts of a model's labels into a further batch, so that it forgets none of them.

A made-up text is a bag of words and n-grams, drawn from its label's sample.
"""

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.shards import Shards
from fasttext_py.model.model import Model
from fasttext_py.text.corpus import CorpusCounts
from fasttext_py.text.lists import Lists
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.classifier.label_samples import rows_of_codes, samples_of
from fasttext_py.training.classifier.recipe import Recipe
from fasttext_py.training.features import WordLister

_MIN_FEATURES, _MAX_FEATURES = 2, 2000  # of a made-up text
_MAX_EXCESS_SHARE = 0.2


def is_representative(batch: CorpusCounts, start: Model) -> bool:
    """Whether a batch has the labels in the shares that `start` has seen, as far as chance goes."""
    counts = start.true_label_counts
    shares = np.append(counts / max(1, counts.sum()), 0)
    label_ids = start.dictionary.exact_label_ids(batch.label_names)
    expected = shares[label_ids] * batch.label_counts.sum()
    excess = np.maximum(0, _beyond_chance(batch.label_counts) - expected)
    return bool(excess.sum() <= _MAX_EXCESS_SHARE * batch.label_counts.sum())


def _beyond_chance(counts: Array) -> Array:
    """The counts less two standard deviations."""
    return counts - 2 * np.sqrt(counts)


def with_replay(
    examples: Shards[Examples],
    start: Model,
    grown: Model,
    list_words: WordLister,
    recipe: Recipe,
    generator: np.random.Generator,
) -> Shards[Examples]:
    """`examples` of the model `grown`, with made-up texts for the labels that `start` had."""
    samples, end_of_text = samples_of(start, generator), grown.dictionary.end_of_text
    samples = samples.where(~np.isin(samples.items, end_of_text))
    codes, places = np.unique(np.append(end_of_text, samples.items), return_inverse=True)
    rows = rows_of_codes(codes, grown, list_words)
    end_places, places = np.split(places, [len(end_of_text)])
    samples = Lists.of(places, samples.sizes)
    rows_per_feature = np.maximum(1, samples.sums(rows.sizes) / np.maximum(1, samples.sizes))
    label_ids = grown.dictionary.exact_label_ids(start.dictionary.labels)
    earlier_counts = np.maximum(1, start.true_label_counts) * (samples.sizes > 0) / len(examples)
    all_counts = grown.true_label_counts / len(examples)

    def mixed(some: Examples) -> Examples:
        # The other labels are filled up until they are in proportion to the batch's commonest.
        n_real, present = len(some.visits), some.labels.counts(len(all_counts))
        fullest_share = (_beyond_chance(present) / all_counts).max()
        lacking = np.maximum(0, fullest_share * all_counts - present)[label_ids]
        lacking *= min(1, recipe.max_replayed_per_text * n_real / max(1, lacking.sum()))
        n_always = max(recipe.min_replayed, recipe.min_replayed_per_text * n_real)
        if start.is_multi_label:
            # A made-up text has one label, and so teaches that those which go with it are false.
            n_always = 0
        always = n_always * earlier_counts / max(1, earlier_counts.sum())
        n_made_up = generator.poisson(np.minimum(earlier_counts, lacking + always))
        labels = np.repeat(np.arange(len(n_made_up)), n_made_up)

        n_rows = generator.choice(some.n_rows, len(labels))
        sizes = np.clip(n_rows / rows_per_feature[labels], _MIN_FEATURES, _MAX_FEATURES)
        sizes = np.rint(sizes).astype(np.int64) + len(end_places)
        owners = np.repeat(labels, sizes)
        drawn = samples.offsets[owners] + generator.integers(samples.sizes[owners])
        texts = Lists.of(samples.items[drawn], sizes)
        if len(end_places):
            texts.items[texts.offsets[:-1]] = end_places[0]
        return some.plus_texts(texts, rows, label_ids[labels])

    return examples.map(mixed)
