"""Lets the spellings of a word learn together, in a model that needs no preprocessing.

In training a word stands for its pieces between punctuation and for its n-grams, all in lower
case. Pieces are words of the dictionary too. Afterwards every other word's own row is set so that
fastText's sum for it, of that row and of its n-grams as spelled, comes to the same vector. For
unseen words, an n-gram with capitals gets a copy of its lower case's row.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import PREFETCH_DISTANCE, Rows, claim_row, prefetch_row
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import InputRows, sum_lists, take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.ngram_rows import list_ngram_rows
from fasttext_py.model.settings import Settings
from fasttext_py.text.characters import Case, recase, split_at_marks
from fasttext_py.text.corpus import CorpusCounts
from fasttext_py.text.hashing import Ngrams
from fasttext_py.text.lists import Lists
from fasttext_py.text.scanner import END_OF_TEXT
from fasttext_py.text.shard import Shard
from fasttext_py.text.spans import Spans, encode
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.features import Features, list_rows

_WORDS_PER_TASK = 1 << 13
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
    forms: TokenTable  # the words in lower case, but those that are only pieces
    form_of_word: Array  # for the words that are not only pieces, which come first
    pieces: Lists  # per form
    n_threads: int

    @classmethod
    def of(
        cls,
        totals: CorpusCounts,
        settings: Settings,
        n_threads: int,
        known: Spans | None = None,
    ) -> "Spellings":
        """The `known` words, then those of `totals`, their other cases, and all their pieces."""
        tokens, known = totals.words.tokens, Spans.of([]) if known is None else known
        is_word = are_words(tokens, totals.counts) & (totals.counts >= settings.min_count)
        is_word[totals.end_of_text] = True
        seen = np.flatnonzero(is_word)
        n_common = np.searchsorted(np.cumsum(totals.counts[seen]), _RECASED_SHARE * totals.n_words)
        commonest = seen[seen != totals.end_of_text][: np.clip(n_common, *_RECASED_WORDS)]

        n_spare = 2 * len(seen) + 3 * len(commonest)
        words = TokenTable.of(known, n_spare, 5 * int(tokens.lengths[seen].sum()))
        words, ids = words.add(tokens.select(seen))
        counts = np.bincount(ids, totals.counts[seen], words.size)
        for case in Case:
            recased = recase(tokens.select(commonest), case)
            is_no_label = np.ones(recased.size, bool)
            is_no_label[recased.start_with(encode(settings.label))] = False
            kept = np.flatnonzero(is_no_label)
            words, ids = words.add(recased.select(kept))
            counts = _with_unseen(counts, words.size, ids, totals.counts[commonest[kept]])

        forms, form_of_word = TokenTable.numbering(recase(words.tokens, Case.LOWER))
        piece_tokens, pieces = split_at_marks(forms.tokens)
        end_of_text = forms.find(Spans.of([END_OF_TEXT]))[0]
        pieces, piece_tokens = _keeping_whole(end_of_text, forms.tokens, pieces, piece_tokens)
        words, ids = words.add(piece_tokens)
        pieces = Lists.concatenate([Lists(ids, pieces.offsets), Lists.empty(1)])
        form_counts = np.bincount(form_of_word, counts)
        counts = _with_unseen(counts, words.size, pieces.items, form_counts[pieces.owners])
        return cls(ngrams_of(settings), words, counts, forms, form_of_word, pieces, n_threads)

    def features(self, shard: Shard, buckets: BucketIndex) -> Features:
        """The rows that a shard's texts train."""
        ngram_rows = list_ngram_rows(self.ngrams, buckets, shard.words, shard.texts, self.n_threads)
        return Features(self.words.size, self.word_rows(shard.words.tokens, buckets), ngram_rows)

    def word_rows(self, tokens: Spans, buckets: BucketIndex) -> Lists:
        """The rows that each token trains."""

        def list_some(_: int, span: tuple[int, int]) -> Lists:
            some = tokens.select(slice(*span))
            subwords = self._subwords(recase(some, Case.LOWER), buckets)
            pieces = self._pieces_of(self.words.find(some))
            # Listing a text's words and then its n-grams joins the two lists of each token.
            joined = Features(self.words.size, Lists.empty(0), subwords)
            n_rows = len(pieces.items) + len(subwords.items)
            return list_rows(joined, pieces, np.arange(some.size), n_rows)

        spans = spans_of(tokens.size, _WORDS_PER_TASK)
        return Lists.concatenate(parallel_map(list_some, spans, self.n_threads))

    def cased_buckets(self, shard: Shard) -> CasedBuckets:
        """The n-grams with capitals in a shard's tokens."""
        tokens, every_bucket = shard.words.tokens, BucketIndex.complete(0)

        def list_some(_: int, span: tuple[int, int]) -> tuple[Array, Array]:
            some = tokens.select(slice(*span))
            lower = recase(some, Case.LOWER)
            cased = np.flatnonzero(shard.words.find(lower) != np.arange(*span))
            spelled = self._subwords(some.select(cased), every_bucket)
            lowered = self._subwords(lower.select(cased), every_bucket)
            # Lowering a few letters, such as İ, makes two of them.
            aligned = np.flatnonzero(spelled.sizes == lowered.sizes)
            spelled_buckets, lower_buckets = (
                spelled.take(aligned).items,
                lowered.take(aligned).items,
            )
            differ = np.flatnonzero(spelled_buckets != lower_buckets)
            return spelled_buckets[differ], lower_buckets[differ]

        parts = parallel_map(list_some, spans_of(tokens.size, _WORDS_PER_TASK), self.n_threads)
        return CasedBuckets(*map(np.concatenate, zip(*parts, strict=True)))

    def tied_words(self) -> Array:
        """The words that are not their own piece."""
        forms = self.form_of_word
        first_pieces = self.pieces.items[self.pieces.offsets[forms]]
        return np.flatnonzero(
            (self.pieces.sizes[forms] != 1) | (first_pieces != np.arange(len(forms)))
        )

    def own_rows(self, tied: Array, trained: InputRows, buckets: BucketIndex) -> Array:
        """The row that each of these tied words needs."""
        forms, spelled = self.form_of_word[tied], self.words.select(tied)
        own = sum_lists(trained, self.pieces, which=forms)
        cased = np.flatnonzero(self.forms.find(spelled) != forms)
        distinct, places = np.unique(forms[cased], return_inverse=True)
        change = sum_lists(trained, self._subwords(self.forms.select(distinct), buckets))[places]
        change -= sum_lists(trained, self._subwords(spelled.select(cased), buckets))
        own[cased] += change
        return own

    def _pieces_of(self, ids: Array) -> Lists:
        """A word that is only a piece stands for itself, and a missing one for nothing."""
        has_form, is_piece = ids < len(self.form_of_word), ids < self.words.size
        is_piece &= ~has_form
        forms = np.full(len(ids), self.forms.size)
        forms[has_form] = self.form_of_word[ids[has_form]]
        pieces = self.pieces.take(forms)
        if not is_piece.any():
            return pieces
        items = np.insert(pieces.items, pieces.offsets[:-1][is_piece], ids[is_piece])
        return Lists.of(items, pieces.sizes + is_piece)

    def _subwords(self, tokens: Spans, buckets: BucketIndex) -> Lists:
        return subword_rows(self.ngrams, buckets, TokenTable.unindexed(tokens))


@dataclass(frozen=True)
class TiedRows:
    """The rows that texts do not train, and that are set from those that they do."""

    spellings: Spellings
    cased: CasedBuckets
    extras: Array | None = None  # what the row of each word that was known holds besides

    @classmethod
    def keeping(
        cls, model: Model, n_known_words: int, spellings: Spellings, cased: CasedBuckets
    ) -> "TiedRows":
        """For further training, in which a known word keeps any pretrained vector."""
        tied, buckets = spellings.tied_words(), model.dictionary.buckets
        tied = tied[tied < n_known_words]
        extras = np.zeros((spellings.words.size, model.settings.dim), np.float32)
        own = spellings.own_rows(tied, InputRows.of(model.input), buckets)
        extras[tied] = take_rows(model.input, tied) - own
        return cls(spellings, cased, extras)

    def untie(self, model: Model, only: Spans | None = None) -> None:
        """Set the rows in place: all, or those that `only` these words need."""
        spellings, rows, trained = self.spellings, take_rows(model.input), InputRows.of(model.input)
        tied = spellings.tied_words()
        if only is not None:
            tied = tied[np.isin(tied, spellings.words.find(only))]
        spelled, lower = self._free_cased_rows(model)
        _copy_rows(model.input, lower, spelled)
        # Spellings of one word come together, since they need the same rows.
        tied = tied[np.argsort(spellings.form_of_word[tied], kind="stable")]

        def untie_some(_: int, span: tuple[int, int]) -> None:
            some = tied[slice(*span)]
            own = spellings.own_rows(some, trained, model.dictionary.buckets)
            rows[some] = own if self.extras is None else own + self.extras[some]

        parallel_map(untie_some, spans_of(len(tied), _WORDS_PER_TASK), spellings.n_threads)

    def count_uses(self, n_uses: Array, model: Model) -> None:
        """Add to `n_uses` how often fastText would have summed these rows."""
        np.add.at(n_uses, self._free_cased_rows(model)[0], np.float32(1))
        n_uses[: self.spellings.words.size] += self.spellings.counts

    def _free_cased_rows(self, model: Model) -> tuple[Array, Array]:
        """The rows of cased n-grams that no trained feature shares, and their lower case's."""
        spelled = model.dictionary.buckets.rows_of(self.cased.spelled)
        free = np.flatnonzero(model.state.features.n_texts[spelled] == 0)
        return spelled[free], model.dictionary.buckets.rows_of(self.cased.lower[free])


@kernel
def _copy_rows(rows: Rows, sources: Array, targets: Array) -> None:
    """Of several sources for one target, the first stays."""
    for index in range(len(targets) - 1, -1, -1):
        prefetch_row(rows, sources[max(0, index - PREFETCH_DISTANCE)])
        claim_row(rows, targets[max(0, index - PREFETCH_DISTANCE)])
        source = rows.values[sources[index] * rows.stride :]
        target = rows.values[targets[index] * rows.stride :]
        for column in range(rows.dim):
            target[column] = source[column]


def _keeping_whole(which: int, tokens: Spans, pieces: Lists, spelled: Spans) -> tuple[Lists, Spans]:
    """The `pieces` of `tokens`, and how they are `spelled`, with one token as its only piece."""
    first, last = pieces.offsets[which : which + 2]
    spelled.bounds[first] = tokens.bounds[which]
    bounds = np.delete(spelled.bounds, slice(first + 1, last), axis=0)
    pieces.offsets[which + 1 :] -= last - first - 1
    return pieces, Spans(spelled.data, bounds)


def _with_unseen(counts: Array, n_words: int, ids: Array, source_counts: Array) -> Array:
    return np.append(
        counts, _UNSEEN_SHARE * np.bincount(ids, source_counts, n_words)[len(counts) :]
    )
