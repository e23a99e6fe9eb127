"""A shard's labelled texts, in the form in which a classifier trains on them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array, offsets_of
from fasttext_py.compute.shards import Shards
from fasttext_py.compute.threads import even_spans
from fasttext_py.model.dictionary import Dictionary
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.labels import NO_WEIGHTS
from fasttext_py.text.lists import Lists
from fasttext_py.text.shard import NONE_WITHHELD, Shard
from fasttext_py.training.features import Features, ShardFeatures, count_features, list_rows

_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Examples:
    """Labelled texts, ready to be listed as rows."""

    texts: Lists
    features: Features
    n_rows: Array  # per text
    labels: Lists
    visits: Array  # the texts of one epoch
    text_rates: Array  # empty if all are 1
    text_divisors: Array  # empty for the plain mean
    is_withheld: Array = field(default_factory=lambda: NONE_WITHHELD)

    def row_lists(self) -> tuple[Lists, Lists]:
        """The rows of each word, and those of each text's word n-grams."""
        ngram_rows = self.features.ngram_rows
        word_rows = self.features.rows_of_words(self.texts)
        return word_rows, ngram_rows if ngram_rows.size else Lists.empty(self.texts.size)

    def rows_in_batches(self, order: Array) -> Iterator[tuple[slice, Lists]]:
        """The rows of the texts in `order`, a part of it at a time."""
        offsets = offsets_of(self.n_rows[order])
        for start, end in even_spans(offsets, _ROWS_AT_ONCE):
            most_rows = int(offsets[end] - offsets[start])
            yield (
                slice(start, end),
                list_rows(self.features, self.texts, order[start:end], most_rows),
            )

    def plus_texts(self, texts: Lists, rows: Lists, labels: Array) -> "Examples":
        """These examples, and more `texts` with one label each, of words that have these `rows`."""
        word_rows, ngram_rows = self.features.rows_of_words(self.texts), self.features.ngram_rows
        ones = np.ones(texts.size, np.int64)
        n_rows = texts.sums(np.maximum(1, rows.sizes))
        texts = Lists.of(word_rows.size + texts.items, texts.sizes)
        if ngram_rows.size:
            ngram_rows = Lists.concatenate([ngram_rows, Lists.of(ones[:0], 0 * ones)])
        features = self.features._replace(
            word_rows=Lists.concatenate([word_rows, rows]), ngram_rows=ngram_rows
        )
        rates = self.text_rates
        return Examples(
            texts=Lists.concatenate([self.texts, texts]),
            features=features,
            n_rows=np.append(self.n_rows, n_rows),
            labels=Lists.concatenate([self.labels, Lists.of(labels, ones)]),
            visits=np.append(self.visits, self.texts.size + np.arange(texts.size)),
            text_rates=np.append(rates, ones.astype(np.float32)) if len(rates) else rates,
            text_divisors=self.text_divisors,
        )


def examples_of(
    corpus: Corpus,
    dictionary: Dictionary,
    features_of: ShardFeatures,
    visit_all: bool = False,
) -> Shards[Examples]:
    """The labelled texts of `corpus`, or all, with the label ids of `dictionary`."""
    if dictionary.label_ids(corpus.label_names).max() < 0:
        raise ValueError("no text has any of the model's labels")

    def prepare(shard: Shard) -> tuple[Any, ...]:
        features = features_of(shard)
        labels = shard.labels.of_texts.renumbered(
            dictionary.label_ids(shard.labels.names)
        ).distinct()
        visits = np.flatnonzero(labels.sizes + visit_all)
        rates: Array = NO_WEIGHTS
        if len(shard.weights):
            # One long step would overshoot, so a heavy text is visited several times.
            n_visits = np.ceil(shard.weights)
            visits, rates = (
                np.repeat(visits, n_visits[visits].astype(np.int64)),
                shard.weights / n_visits,
            )
        return features, count_features(features, shard.texts), labels, visits, rates, NO_WEIGHTS

    return corpus.shards.derive(
        prepare,
        lambda shard, parts: replace(Examples(shard.texts, *parts), is_withheld=shard.is_withheld),
    )
