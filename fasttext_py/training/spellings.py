"""Lets the spellings of a word learn together, in a model that needs no preprocessing.

In training a word stands for its pieces between punctuation and for its n-grams, all in lower
case. Afterwards each word's own row is set so that fastText's sum for the word, of that row and
of its n-grams as spelled, comes to the same vector.
"""

from dataclasses import dataclass

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import sum_lists
from fasttext_py.text.corpus import NO_LABELS, Corpus, read_corpus
from fasttext_py.text.folding import respell, split_punctuation
from fasttext_py.text.hashing import Ngrams
from fasttext_py.text.lists import Lists
from fasttext_py.text.spans import Spans
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.features import Features, RowLister, count_features, list_ngram_rows

# So many of the commonest words are also listed in lower case, Title Case and CAPITALS.
_MOST_RECASED_WORDS = 30_000
# How often an unseen spelling is expected, relative to the seen one.
_RECASED_SHARE = 0.03
# A longer token that occurs once is a sentence without spaces or an identifier, not a word.
_LONGEST_RARE_WORD = 24
_WORDS_PER_TASK = 1 << 14


@dataclass(frozen=True)
class Spellings:
    """The dictionary's words, and the rows in training: words, then buckets, then pieces."""

    words: TokenTable
    counts: Array  # fractions for the spellings that were not seen
    sources: Array  # for each of `words`, the corpus's word that it spells
    buckets: BucketIndex
    features: Features
    n_subword_rows: int  # the first buckets' rows; the rest are word n-grams'
    end_of_text_row: int
    n_training_rows: int

    @classmethod
    def of(cls, corpus: Corpus, ngrams: Ngrams, min_count: int, n_threads: int) -> "Spellings":
        """The spellings in `corpus`."""
        lower_case = respell(corpus.words.tokens, str.lower)
        words, sources, counts = _choose_words(corpus, min_count)
        lower_words, lower_ids = TokenTable.of(Spans.of([])).add(lower_case)

        all_buckets = BucketIndex.complete(words.size)
        subwords = subword_rows(ngrams, all_buckets, lower_words, n_threads)
        ngram_rows = list_ngram_rows(ngrams, all_buckets, corpus.words, corpus.texts, n_threads)
        uses = subwords.items, ngram_rows.items
        buckets = BucketIndex.by_first_use(words.size, ngrams.n_buckets, uses)

        # Each word is listed as units: its pieces and, in place of the closing </s>, its n-grams.
        split = respell(lower_case, split_punctuation)
        split.bounds[corpus.end_of_text, 1] = split.bounds[corpus.end_of_text, 0]
        blocks = (split.select(slice(*span)) for span in spans_of(split.size, _WORDS_PER_TASK))
        pieces = read_corpus(blocks, NO_LABELS, n_threads)
        n_pieces, first_piece = pieces.words.size, words.size + len(buckets.slots)
        is_ordinary = np.arange(corpus.words.size) != corpus.end_of_text
        pieces.texts.items[pieces.texts.offsets[1:][is_ordinary] - 1] = (
            n_pieces + lower_ids[is_ordinary]
        )
        piece_rows = Lists.of(first_piece + np.arange(n_pieces), np.ones(n_pieces, np.int64))
        units = Features(0, Lists.concatenate([piece_rows, subwords]), Lists.concatenate([]))
        n_listed = int(count_features(units, pieces.texts).sum())
        word_rows = RowLister(units, pieces.texts).list_rows(np.arange(corpus.words.size), n_listed)
        features = Features(words.size, word_rows, ngram_rows)
        n_subword_rows = int(subwords.items.max(initial=words.size - 1)) + 1 - words.size
        end_row, n_rows = first_piece + pieces.end_of_text, first_piece + n_pieces
        return cls(words, counts, sources, buckets, features, n_subword_rows, end_row, n_rows)

    def untie(self, trained: Rows, ngrams: Ngrams, n_threads: int) -> Rows:
        """Fill in the words' own rows, in place, and leave off the pieces'."""
        own = trained.matrix[: self.words.size]
        own[:] = sum_lists(trained, self.features.word_rows, n_threads, self.sources)
        own -= sum_lists(
            trained, subword_rows(ngrams, self.buckets, self.words, n_threads), n_threads
        )
        n_kept = self.words.size + len(self.buckets.slots)
        return trained._replace(values=trained.values[: n_kept * trained.stride])


def _choose_words(corpus: Corpus, min_count: int) -> tuple[TokenTable, Array, Array]:
    tokens = corpus.words.tokens
    is_word = (corpus.counts > 1) | (tokens.lengths <= _LONGEST_RARE_WORD)
    is_word &= corpus.counts >= min_count
    is_word[corpus.end_of_text] = True
    seen = np.flatnonzero(is_word)
    words, sources = TokenTable.of(tokens.select(seen)), [seen]
    commonest = seen[seen != corpus.end_of_text][:_MOST_RECASED_WORDS]
    for recase in (str.lower, _capitalize_lines, str.upper):
        n_before = words.size
        words, ids = words.add(respell(tokens.select(commonest), recase))
        distinct, first = np.unique(ids, return_index=True)
        sources.append(commonest[first[distinct >= n_before]])
    all_sources = np.concatenate(sources)
    counts = corpus.counts[all_sources].astype(np.float64)
    counts[len(seen) :] *= _RECASED_SHARE
    return words, all_sources, counts


def _capitalize_lines(text: str) -> str:
    return "\n".join(map(str.capitalize, text.split("\n")))
