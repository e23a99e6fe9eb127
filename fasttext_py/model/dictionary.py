"""A model's words, labels and buckets, and the rows that a word stands for."""

import functools
from dataclasses import dataclass

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.buckets import BucketIndex, buckets_to_rows
from fasttext_py.text.hashing import Ngrams
from fasttext_py.text.lists import Lists
from fasttext_py.text.scanner import END_OF_TEXT
from fasttext_py.text.spans import Spans
from fasttext_py.text.subwords import list_subword_buckets
from fasttext_py.text.tokens import MISSING, TokenTable, is_end_of_text

_WORDS_PER_TASK = 1 << 13


@dataclass(frozen=True)
class Dictionary:
    """Word `i` owns input row `i`, and label `i` is output `i`."""

    words: TokenTable
    word_counts: Array
    labels: list[bytes]
    label_counts: Array
    n_tokens: int
    buckets: BucketIndex
    # A bucket without a row is ignored if pruned. Otherwise it is a zero row, and counts in a mean.
    is_pruned: bool = False

    @property
    def end_of_text(self) -> Array:
        """The row of `</s>`, or no row."""
        found = self.words.find(Spans.of([END_OF_TEXT]))
        return found[found != MISSING]

    def label_ids(self, names: list[bytes]) -> Array:
        """The id of each label, or -1.

        A text file cannot spell a label that has spaces, so underscores may stand for them.
        """
        return np.array([self._label_index.get(name, -1) for name in names], np.int64)

    def exact_label_ids(self, names: list[bytes]) -> Array:
        """The id of each label that is spelled just so, or -1."""
        ids = {label: index for index, label in enumerate(self.labels)}
        return np.array([ids.get(name, -1) for name in names], np.int64)

    @functools.cached_property
    def _label_index(self) -> dict[bytes, int]:
        underscored = {b"_".join(label.split()): index for index, label in enumerate(self.labels)}
        return underscored | {label: index for index, label in enumerate(self.labels)}


@kernel
def list_word_rows(
    ngrams: Ngrams,
    buckets: BucketIndex,
    words: TokenTable,
    first_word: int,
    own_rows: Array,
    listed: Lists,
    n_subwords: Array,
) -> None:
    """List each word's own row, if it has one, and the rows of its character n-grams.

    `n_subwords` also counts the n-grams that have no row.
    """
    end = np.int64(0)
    for index in range(len(own_rows)):
        listed.items[end] = own_rows[index]
        start = end = end + (own_rows[index] != MISSING)
        word = first_word + index
        if ngrams.maxn > 0 and not is_end_of_text(words, word):
            first, last = words.offsets[word], words.offsets[word + 1]
            end = list_subword_buckets(ngrams, words.text[first:last], listed.items, start)
        n_subwords[index] = end - start
        end = buckets_to_rows(buckets, listed.items, start, end)
        listed.offsets[index + 1] = end


def word_rows(
    ngrams: Ngrams, buckets: BucketIndex, words: TokenTable, own_rows: Array, n_threads: int = 1
) -> Lists:
    """`list_word_rows` for all of `words`."""
    n_subwords = np.empty(words.size, np.int64)

    def list_some(_: int, span: tuple[int, int]) -> Lists:
        first, last = span
        n_bytes = int(words.offsets[last] - words.offsets[first])
        room = np.empty(ngrams.most_subwords(n_bytes, 0) + last - first, np.uint32)
        listed = Lists(room, np.zeros(last - first + 1, np.int64))
        some = slice(first, last)
        list_word_rows(ngrams, buckets, words, first, own_rows[some], listed, n_subwords[some])
        return (
            listed.trimmed()
            if len(spans) > 1
            else Lists(room[: listed.offsets[-1]], listed.offsets)
        )

    spans = spans_of(words.size, _WORDS_PER_TASK)
    parts = parallel_map(list_some, spans, n_threads)
    return parts[0] if len(parts) == 1 else Lists.concatenate(parts)


def subword_rows(
    ngrams: Ngrams, buckets: BucketIndex, words: TokenTable, n_threads: int = 1
) -> Lists:
    """The rows of each word's character n-grams alone."""
    return word_rows(ngrams, buckets, words, np.full(words.size, MISSING), n_threads)
