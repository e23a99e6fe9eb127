"""Gives a corpus's words and n-grams their rows, and lists the rows of its texts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.bits import prefetch
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array, aligned_zeros, offsets_of
from fasttext_py.compute.threads import even_spans, parallel_map
from fasttext_py.model.buckets import BucketIndex, buckets_to_rows
from fasttext_py.model.dictionary import word_rows
from fasttext_py.text.hashing import Ngrams, hashes_of, list_word_ngram_buckets
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.text.tokens import MISSING, TokenTable

_TOKENS_PER_TASK = 1 << 16
_COPY_SIZE = 32  # covers most words at once, and fits the slack of an aligned array
_LOOKAHEAD = 8


class Features(NamedTuple):
    """The input rows of a corpus. Either member has no lists at all if there is nothing to list."""

    n_own_rows: int
    word_rows: Lists  # per word; without them, a word below `n_own_rows` is just its own row
    ngram_rows: Lists  # per text: its word n-grams


def find_features(
    ngrams: Ngrams,
    buckets: BucketIndex,
    words: TokenTable,
    own_rows: Array,
    texts: Lists,
    n_threads: int,
) -> Features:
    """The rows that `buckets` and `own_rows` give a corpus."""
    in_order = np.arange(words.size, dtype=np.uint32)
    in_order[buckets.first_row :] = MISSING
    of_words = Lists.concatenate([])
    if ngrams.maxn > 0 or not np.array_equal(own_rows, in_order):
        of_words = word_rows(ngrams, buckets, words, own_rows, n_threads)
    return Features(
        buckets.first_row, of_words, list_ngram_rows(ngrams, buckets, words, texts, n_threads)
    )


def list_ngram_rows(
    ngrams: Ngrams, buckets: BucketIndex, words: TokenTable, texts: Lists, n_threads: int
) -> Lists:
    """The rows of each text's word n-grams; no lists if the model has none."""

    def list_ngrams(_: int, span: tuple[int, int]) -> Lists:
        some = Lists(texts.items, texts.offsets[span[0] : span[1] + 1])
        n_tokens = int(some.offsets[-1] - some.offsets[0])
        room = np.empty(n_tokens * (ngrams.word_ngrams - 1), np.uint32)
        listed = Lists(room, np.zeros_like(some.offsets))
        _list_ngram_rows(ngrams, buckets, hashes, some, np.empty(n_tokens, np.uint32), listed)
        return Lists(room[: listed.offsets[-1]], listed.offsets)

    if ngrams.word_ngrams == 1:
        return Lists.concatenate([])
    hashes, spans = hashes_of(words.tokens), even_spans(texts.offsets, _TOKENS_PER_TASK)
    return Lists.concatenate(parallel_map(list_ngrams, spans, n_threads))


@kernel
def _list_ngram_rows(
    ngrams: Ngrams,
    buckets: BucketIndex,
    word_hashes: Array,
    texts: Lists,
    hashes: Array,
    listed: Lists,
) -> None:
    for text in range(len(texts.offsets) - 1):
        words, start = items_of(texts, text), listed.offsets[text]
        for position in range(len(words)):
            hashes[position] = word_hashes[words[position]]
        end = list_word_ngram_buckets(ngrams, hashes, np.int64(0), len(words), listed.items, start)
        listed.offsets[text + 1] = buckets_to_rows(buckets, listed.items, start, end)


def count_features(features: Features, texts: Lists) -> Array:
    """The rows of each text, counting also the words that have none."""
    counts = texts.sizes + (features.ngram_rows.sizes if features.ngram_rows.size else 0)
    if features.word_rows.size:
        _add_extra_rows(
            texts, np.maximum(0, features.word_rows.sizes - 1).astype(np.uint32), counts
        )
    return counts


@kernel
def _add_extra_rows(texts: Lists, extra_rows: Array, counts: Array) -> None:
    for text in range(len(counts)):
        n_extra = 0
        for word in items_of(texts, text):
            n_extra += extra_rows[word]
        counts[text] += n_extra


class RowLister:
    """One thread's buffer for the rows of a batch of texts."""

    def __init__(self, features: Features, texts: Lists) -> None:
        self._features, self._texts = features, texts
        self._rows = aligned_zeros(0, np.uint32)

    def list_rows(self, chosen: Array, most_rows: int) -> Lists:
        """The rows of the `chosen` texts, valid until the next call."""
        if most_rows > len(self._rows):
            self._rows = aligned_zeros(most_rows + min(most_rows, _TOKENS_PER_TASK), np.uint32)
        listed = Lists(self._rows, np.zeros(len(chosen) + 1, np.int64))
        _list_text_rows(self._features, self._texts, chosen, listed)
        return listed

    def in_batches(self, order: Array, n_features: Array) -> Iterator[tuple[slice, Lists]]:
        """The rows of the texts in `order`, a part of it at a time."""
        offsets = offsets_of(n_features[order])
        for start, end in even_spans(offsets, _TOKENS_PER_TASK):
            yield (
                slice(start, end),
                self.list_rows(order[start:end], int(offsets[end] - offsets[start])),
            )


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
