"""Lets the spellings of a word learn together, in a model that needs no preprocessing.

In training a word stands for its pieces between punctuation and for its n-grams, all in lower
case. Pieces are words of the dictionary too. Afterwards every other word's own row is set so that
fastText's sum for it, of that row and of its n-grams as spelled, comes to the same vector. For
unseen words, an n-gram with capitals gets a copy of its lower case's row.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import Matrix, sum_lists, take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.ngram_rows import list_ngram_rows
from fasttext_py.text.corpus import CorpusCounts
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


class CasedBuckets(NamedTuple):
    """The buckets of n-grams that have capitals, each with that of its lower case."""

    spelled: Array
    lower: Array


@dataclass(frozen=True)
class Spellings:
    """The dictionary's words, and the pieces that each stands for."""

    ngrams: Ngrams
    words: TokenTable
    counts: Array  # in this corpus; fractions for the spellings that were not seen
    pieces: Lists  # per word, and then an empty list for all other tokens
    n_threads: int

    @classmethod
    def of(
        cls,
        totals: CorpusCounts,
        ngrams: Ngrams,
        min_count: int,
        n_threads: int,
        known: Spans | None = None,
    ) -> "Spellings":
        """The `known` words, then those of `totals`, their other cases, and all their pieces."""
        tokens = totals.words.tokens
        is_word = are_words(tokens, totals.counts) & (totals.counts >= min_count)
        is_word[totals.end_of_text] = True
        seen = np.flatnonzero(is_word)
        words, ids = TokenTable.of(Spans.of([]) if known is None else known).add(
            tokens.select(seen)
        )
        counts = np.bincount(ids, totals.counts[seen], words.size)

        n_common = np.searchsorted(np.cumsum(totals.counts[seen]), _RECASED_SHARE * totals.n_words)
        commonest = seen[seen != totals.end_of_text][: np.clip(n_common, *_RECASED_WORDS)]
        for recase in (str.lower, _capitalize_lines, str.upper):
            words, ids = words.add(
                respell(tokens.select(commonest), recase), spare=2 * len(commonest)
            )
            counts = _with_unseen(counts, words.size, ids, totals.counts[commonest])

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
        return cls(ngrams, words, counts, Lists.concatenate([pieces, themselves]), n_threads)

    def features(self, shard: Shard, buckets: BucketIndex) -> Features:
        """The rows that a shard's texts train."""
        ngram_rows = list_ngram_rows(self.ngrams, buckets, shard.words, shard.texts, self.n_threads)
        return Features(self.words.size, self.word_rows(shard.words.tokens, buckets), ngram_rows)

    def word_rows(self, tokens: Spans, buckets: BucketIndex) -> Lists:
        """The rows that each token trains."""
        pieces = self.pieces.take(np.minimum(self.words.find(tokens), self.words.size))
        subwords = self._subwords(respell(tokens, str.lower), buckets)
        # Listing a text's words and then its n-grams joins the two lists of each token.
        joined = Features(self.words.size, Lists.concatenate([]), subwords)
        max_rows = int(count_features(joined, pieces).sum())
        return list_rows(joined, pieces, np.arange(tokens.size), max_rows)

    def cased_buckets(self, shard: Shard) -> CasedBuckets:
        """The n-grams with capitals in a shard's tokens."""
        tokens, every_bucket = shard.words.tokens, BucketIndex.complete(0)
        lower = respell(tokens, str.lower)
        cased = np.flatnonzero(shard.words.find(lower) != np.arange(tokens.size))
        spelled, lowered = (
            self._subwords(some.select(cased), every_bucket) for some in (tokens, lower)
        )
        # Lowering a few letters, such as İ, makes two of them.
        aligned = np.flatnonzero(spelled.sizes == lowered.sizes)
        spelled_buckets, lower_buckets = spelled.take(aligned).items, lowered.take(aligned).items
        differ = spelled_buckets != lower_buckets
        return CasedBuckets(spelled_buckets[differ], lower_buckets[differ])

    def untied(self, trained: Matrix, buckets: BucketIndex) -> tuple[Array, Array]:
        """The words that are not their own piece, and the row that each needs."""
        ids, pieces = np.arange(self.words.size), self.pieces
        tied = ids[
            (pieces.sizes[:-1] != 1)
            | (pieces.items[np.minimum(pieces.offsets[ids], len(pieces.items) - 1)] != ids)
        ]
        own, spelled = sum_lists(trained, pieces, self.n_threads, tied), self.words.select(tied)
        lower = respell(spelled, str.lower)
        cased = np.flatnonzero(self.words.find(lower) != tied)
        for sign, tokens in ((1, lower), (-1, spelled)):
            own[cased] += sign * sum_lists(
                trained, self._subwords(tokens.select(cased), buckets), self.n_threads
            )
        return tied, own

    def _subwords(self, tokens: Spans, buckets: BucketIndex) -> Lists:
        distinct, ids = TokenTable.of(Spans.of([])).add(tokens)
        return subword_rows(self.ngrams, buckets, distinct, self.n_threads).take(ids)


@dataclass(frozen=True)
class TiedRows:
    """The rows that texts do not train, and that are set from those that they do."""

    spellings: Spellings
    cased: CasedBuckets
    extras: Array | float = 0.0  # what each tied word's row holds besides

    @classmethod
    def keeping(
        cls, model: Model, n_known_words: int, spellings: Spellings, cased: CasedBuckets
    ) -> "TiedRows":
        """For further training, in which a known word keeps any pretrained vector."""
        tied, own = spellings.untied(model.input, model.dictionary.buckets)
        extras = take_rows(model.input, tied) - own
        extras[tied >= n_known_words] = 0
        return cls(spellings, cased, extras)

    def untie(self, model: Model) -> None:
        """Set the rows in place."""
        rows = take_rows(model.input)
        spelled, lower, _ = self._free_cased_rows(model)
        rows[spelled] = rows[lower]
        tied, own = self.spellings.untied(model.input, model.dictionary.buckets)
        rows[tied] = own + self.extras

    def count_uses(self, n_uses: Array, model: Model) -> None:
        """Add to `n_uses` how often fastText would have summed these rows."""
        spelled, _, counts = self._free_cased_rows(model)
        n_uses[spelled] += counts
        n_uses[: self.spellings.words.size] += self.spellings.counts

    def _free_cased_rows(self, model: Model) -> tuple[Array, Array, Array]:
        """The distinct rows of cased n-grams that no trained feature shares.

        Also returns the rows of their lower case, and their counts.
        """
        spelled, lower = map(model.dictionary.buckets.rows_of, self.cased)
        is_free = model.state.features.n_texts[spelled] == 0
        rows, firsts, counts = np.unique(spelled[is_free], return_index=True, return_counts=True)
        return rows, lower[is_free][firsts], counts


def _with_unseen(counts: Array, n_words: int, ids: Array, source_counts: Array) -> Array:
    return np.append(
        counts, _UNSEEN_SHARE * np.bincount(ids, source_counts, n_words)[len(counts) :]
    )


def _capitalize_lines(text: str) -> str:
    return "\n".join(map(str.capitalize, text.split("\n")))
