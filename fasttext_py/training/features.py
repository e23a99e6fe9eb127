"""Gives a corpus's words and n-grams their rows, and lists the rows of its texts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.bits import prefetch
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.shards import Shards
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import word_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.ngram_rows import list_ngram_rows
from fasttext_py.text.hashing import Ngrams
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.text.shard import Shard
from fasttext_py.text.spans import Spans
from fasttext_py.text.tokens import MISSING, TokenTable

_COPY_SIZE = 32  # covers most words at once, and fits the slack of an aligned array
COPY_SLACK = 2 * _COPY_SIZE  # what `append_list` needs after the items that it lists
_LOOKAHEAD = 8
_NO_BUCKETS = np.empty(0, np.uint32)


class Features(NamedTuple):
    """The input rows of a corpus. Either member has no lists at all if there is nothing to list."""

    n_own_rows: int
    word_rows: Lists  # per word; without them, a word below `n_own_rows` is just its own row
    ngram_rows: Lists  # per text: its word n-grams

    def rows_of_words(self, texts: Lists) -> Lists:
        """`word_rows`, spelled out for the words of `texts` if they are only implied."""
        if self.word_rows.size:
            return self.word_rows
        has_row = np.arange(int(texts.items.max(initial=0)) + 1) < self.n_own_rows
        return Lists.concatenate([Lists.of(np.flatnonzero(has_row), has_row)])


ShardFeatures = Callable[[Shard], Features]
# Lists the rows of each of some distinct words.
WordLister = Callable[[Spans], Lists]
# Lists a shard's features as the rows that an index gives them.
FeatureLister = Callable[[Shard, BucketIndex], Features]


def plain_lister(ngrams: Ngrams, words: TokenTable, n_threads: int) -> FeatureLister:
    """fastText's own features, for a dictionary of these `words`."""

    def list_features(shard: Shard, buckets: BucketIndex) -> Features:
        own_rows, in_order = (
            words.find(shard.words.tokens),
            np.arange(shard.words.size, dtype=np.uint32),
        )
        in_order[words.size :] = MISSING
        of_words = Lists.empty(0)
        if ngrams.maxn > 0 or not np.array_equal(own_rows, in_order):
            of_words = word_rows(ngrams, buckets, shard.words, own_rows, n_threads)
        return Features(
            words.size,
            of_words,
            list_ngram_rows(ngrams, buckets, shard.words, shard.texts, n_threads),
        )

    return list_features


def own_features(model: Model, n_threads: int) -> ShardFeatures:
    """The rows that `model` itself sums for a shard's texts."""
    lister = plain_lister(ngrams_of(model.settings), model.dictionary.words, n_threads)
    return lambda shard: lister(shard, model.dictionary.buckets)


def number_features(
    shards: Shards[Shard],
    lister: FeatureLister,
    n_words: int,
    n_buckets: int,
    more_buckets: Array = _NO_BUCKETS,
) -> tuple[BucketIndex, ShardFeatures]:
    """Give a row to each bucket in use, and to `more_buckets`. Also returns what lists a shard."""
    first_row = np.uint32(n_words)
    if shards.is_single:
        features = lister(shards[0], BucketIndex.complete(n_words))
        uses = features.word_rows.items, features.ngram_rows.items, first_row + more_buckets
        return BucketIndex.by_first_use(n_words, n_buckets, uses), lambda _: features
    used = np.append(used_buckets(shards, lister, n_words, n_buckets), more_buckets)
    buckets = BucketIndex.by_first_use(n_words, n_buckets, [first_row + used])
    return buckets, lambda shard: lister(shard, buckets)


def used_buckets(
    shards: Shards[Shard], lister: FeatureLister, n_words: int, n_buckets: int
) -> Array:
    """The buckets that any shard uses."""

    def union(*uses: Array) -> Array:
        return BucketIndex.used(n_words, n_buckets, uses)

    def used_by(shard: Shard) -> Array:
        features = lister(shard, BucketIndex.complete(n_words))
        return union(features.word_rows.items, features.ngram_rows.items)

    return (
        shards.reduce(used_by, union) - np.uint32(n_words) if n_buckets else np.empty(0, np.uint32)
    )


def count_features(features: Features, texts: Lists) -> Array:
    """The rows of each text, counting also the words that have none."""
    counts = texts.sizes
    if features.word_rows.size:
        counts = texts.sums(np.maximum(1, features.word_rows.sizes))
    return counts + (features.ngram_rows.sizes if features.ngram_rows.size else 0)


def list_rows(features: Features, texts: Lists, chosen: Array, most_rows: int) -> Lists:
    """The rows of the `chosen` texts, which have at most `most_rows`."""
    # Reading ahead meets the slack, but only to ask for memory, so it may hold anything.
    listed = Lists(np.empty(most_rows + COPY_SLACK, np.uint32), np.zeros(len(chosen) + 1, np.int64))
    _list_text_rows(features, texts, chosen, listed)
    return listed._replace(items=listed.items[: listed.offsets[-1]])


@helper
def append_list(lists: Lists, which: int, items: Array, end: int) -> int:
    """Append one of `lists`, copying whole registers. Returns the new end."""
    first = lists.offsets[np.uint64(which)]
    size = lists.offsets[np.uint64(which + 1)] - first
    for copied in range(0, size, _COPY_SIZE):
        some = simd.load_like(lists.items, first + copied, simd.zeros(_COPY_SIZE))
        simd.store(items, end + copied, some)
    return end + size


@helper
def prefetch_lists(lists: Lists, order: Array, index: int) -> None:
    """Ask for the lists that a walk in this `order` will soon reach."""
    if index + 2 * _LOOKAHEAD < len(order):
        prefetch(lists.offsets, order[np.uint64(index + 2 * _LOOKAHEAD)])
        first = lists.offsets[np.uint64(order[np.uint64(index + _LOOKAHEAD)])]
        prefetch(lists.items, first)
        prefetch(lists.items, first + 16)


@kernel
def _list_text_rows(features: Features, texts: Lists, chosen: Array, listed: Lists) -> None:
    rows, end = listed.items, np.int64(0)
    for index in range(len(chosen)):
        prefetch_lists(texts, chosen, index)
        words = items_of(texts, chosen[index])
        if len(features.word_rows.offsets) > 1:
            for position in range(len(words)):
                prefetch_lists(features.word_rows, words, position)
                end = append_list(features.word_rows, np.int64(words[position]), rows, end)
        else:
            for word in words:
                rows[np.uint64(end)] = word
                end += word < features.n_own_rows
        if len(features.ngram_rows.offsets) > 1:
            prefetch_lists(features.ngram_rows, chosen, index)
            end = append_list(features.ngram_rows, chosen[index], rows, end)
        listed.offsets[index + 1] = end
