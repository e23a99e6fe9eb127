"""Lets the spellings of a word learn together, in a model that needs no preprocessing.

In training a word stands for its pieces between punctuation and for its n-grams, all in lower
case. Pieces are words of the dictionary too. Afterwards every other word's own row is set so that
fastText's sum for it, of that row and of its n-grams as spelled, comes to the same vector.
"""

from dataclasses import dataclass

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import sum_lists
from fasttext_py.model.ngram_rows import list_ngram_rows
from fasttext_py.text.corpus import Census
from fasttext_py.text.hashing import Ngrams
from fasttext_py.text.lists import Lists
from fasttext_py.text.orthography import respell, split_punctuation
from fasttext_py.text.scanner import END_OF_TEXT
from fasttext_py.text.shard import Shard, list_pieces
from fasttext_py.text.spans import Spans
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.features import Features, count_features, list_rows

# The commonest words are also listed in lower case, Title Case and CAPITALS: those that make up
# this share of the text, within limits.
_RECASED_SHARE, _RECASED_WORDS = 0.9, (30_000, 60_000)
# How often an unseen spelling is expected, relative to the seen one.
_UNSEEN_SHARE = 0.03
# A longer token that occurs once is a sentence without spaces or an identifier, not a word.
_LONGEST_RARE_WORD = 24


def are_words(tokens: Spans, counts: Array) -> Array:
    """Which tokens deserve a place in the dictionary."""
    return (counts > 1) | (tokens.lengths <= _LONGEST_RARE_WORD)


@dataclass(frozen=True)
class Spellings:
    """The dictionary's words, and the pieces that each stands for."""

    ngrams: Ngrams
    words: TokenTable
    counts: Array  # in this corpus; fractions for the spellings that were not seen
    pieces: Lists  # per word, and then an empty list for all other tokens

    @classmethod
    def of(
        cls,
        census: Census,
        ngrams: Ngrams,
        min_count: int,
        n_threads: int,
        known: Spans | None = None,
    ) -> "Spellings":
        """The `known` words, then those of `census`, their other cases, and all their pieces."""
        tokens = census.words.tokens
        is_word = are_words(tokens, census.counts) & (census.counts >= min_count)
        is_word[census.end_of_text] = True
        seen = np.flatnonzero(is_word)
        words, ids = TokenTable.of(Spans.of([]) if known is None else known).add(
            tokens.select(seen)
        )
        counts = np.bincount(ids, census.counts[seen], words.size)

        n_common = np.searchsorted(np.cumsum(census.counts[seen]), _RECASED_SHARE * census.n_words)
        commonest = seen[seen != census.end_of_text][: np.clip(n_common, *_RECASED_WORDS)]
        for recase in (str.lower, _capitalize_lines, str.upper):
            words, ids = words.add(
                respell(tokens.select(commonest), recase), spare=2 * len(commonest)
            )
            counts = _with_unseen(counts, words.size, ids, census.counts[commonest])

        n_whole, split = (
            words.size,
            respell(words.tokens, lambda text: split_punctuation(text.lower())),
        )
        piece_words, pieces = list_pieces(
            split, int(words.find(Spans.of([END_OF_TEXT]))[0]), n_threads
        )
        words, ids = words.add(piece_words.tokens)
        pieces = pieces.renumbered(ids)
        counts = _with_unseen(counts, words.size, pieces.items, counts[pieces.owners])
        themselves = Lists.of(
            np.arange(n_whole, words.size), np.append(np.ones(words.size - n_whole, int), 0)
        )
        return cls(ngrams, words, counts, Lists.concatenate([pieces, themselves]))

    def features(self, shard: Shard, buckets: BucketIndex, n_threads: int) -> Features:
        """The rows that a shard's texts train."""
        tokens = shard.words.tokens
        pieces = self.pieces.take(np.minimum(self.words.find(tokens), self.words.size))
        subwords = self._subwords(respell(tokens, str.lower), buckets, n_threads)
        # Listing a text's words and then its n-grams joins the two lists of each token.
        joined = Features(self.words.size, Lists.concatenate([]), subwords)
        word_rows = list_rows(
            joined, pieces, np.arange(tokens.size), int(count_features(joined, pieces).sum())
        )
        return Features(
            self.words.size,
            word_rows,
            list_ngram_rows(self.ngrams, buckets, shard.words, shard.texts, n_threads),
        )

    def untied(self, trained: Rows, buckets: BucketIndex, n_threads: int) -> tuple[Array, Array]:
        """The words that are not their own piece, and the row that each needs."""
        ids, pieces = np.arange(self.words.size), self.pieces
        tied = ids[
            (pieces.sizes[:-1] != 1)
            | (pieces.items[np.minimum(pieces.offsets[ids], len(pieces.items) - 1)] != ids)
        ]
        own, spelled = sum_lists(trained, pieces, n_threads, tied), self.words.select(tied)
        lower = respell(spelled, str.lower)
        cased = np.flatnonzero(self.words.find(lower) != tied)
        for sign, tokens in ((1, lower), (-1, spelled)):
            own[cased] += sign * sum_lists(
                trained, self._subwords(tokens.select(cased), buckets, n_threads), n_threads
            )
        return tied, own

    def _subwords(self, tokens: Spans, buckets: BucketIndex, n_threads: int) -> Lists:
        distinct, ids = TokenTable.of(Spans.of([])).add(tokens)
        return subword_rows(self.ngrams, buckets, distinct, n_threads).take(ids)


def _with_unseen(counts: Array, n_words: int, ids: Array, source_counts: Array) -> Array:
    return np.append(
        counts, _UNSEEN_SHARE * np.bincount(ids, source_counts, n_words)[len(counts) :]
    )


def _capitalize_lines(text: str) -> str:
    return "\n".join(map(str.capitalize, text.split("\n")))
