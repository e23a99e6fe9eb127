"""A vector for any word, composed from its subwords."""

import functools

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import count_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.prediction.encoder import Encoder
from fasttext_py.prediction.vectorizer import Vectorizer
from fasttext_py.text.spans import PADDING, Spans, decode
from fasttext_py.text.tokens import MISSING, TokenTable, look_up

_WORDS_PER_TASK = 1 << 10


class WordVectors:
    """The mean of a word's own row, if it has one, and of its n-grams' rows."""

    def __init__(self, model: Model, encoder: Encoder | None = None) -> None:
        self.model = model
        self._vectorizer = Vectorizer((encoder or Encoder.of(model)).for_words())
        self.of_one = self._vectorizer.encode_one

    @functools.cached_property
    def vocabulary(self) -> Spans:
        """The dictionary's words, most frequent first."""
        return self.model.dictionary.words.tokens

    @functools.cached_property
    def words(self) -> list[str]:
        """The same, as strings."""
        return self.names(slice(None))

    def id_of(self, word: bytes) -> int:
        """One word's place in the dictionary, or -1."""
        bounds, found = np.array([[0, len(word)]]), np.empty(1, np.uint32)
        look_up(
            self.model.dictionary.words,
            np.frombuffer(word + PADDING, np.uint8),
            bounds,
            found,
            False,
        )
        return -1 if found[0] == MISSING else int(found[0])

    def names(self, ids: Array | slice) -> list[str]:
        """Some of the dictionary's words."""
        return list(map(decode, self.vocabulary.select(ids).to_list()))

    def ids_of(self, words: Spans) -> Array:
        """Each word's place in the dictionary, or -1."""
        return self.model.dictionary.words.find(words).astype(np.int32)

    def of(self, words: Spans, n_threads: int = 1) -> Array:
        """One row per word; zeros for a word without rows."""
        vectors = np.empty((words.size, self.model.settings.dim), np.float32)

        def fill(_: int, span: tuple[int, int]) -> None:
            vectors[slice(*span)] = self._vectorizer.encode(words.select(slice(*span)))[0].matrix

        parallel_map(fill, spans_of(words.size, _WORDS_PER_TASK), n_threads)
        return vectors

    def are_trained(self, words: Spans, vectors: Array) -> Array:
        """Whether any trained row went into each of `vectors`."""
        # fastText's untrained rows are not zero, but keep their first values, within ±1/dim.
        bound = 1 / self.model.settings.dim
        is_trained = np.abs(vectors[:, 0]) > bound
        doubtful = np.flatnonzero(~is_trained)
        largest = np.abs(vectors[doubtful]).max(axis=1)
        is_trained[doubtful] = (largest > bound) | (self.ids_of(words.select(doubtful)) >= 0)
        doubtful = doubtful[~is_trained[doubtful] & (largest > 0)]
        if len(doubtful):
            table, ids = TokenTable.numbering(words.select(doubtful))
            rows = subword_rows(
                ngrams_of(self.model.settings), self.model.dictionary.buckets, table
            )
            is_trained[doubtful] = (
                np.bincount(rows.owners, self.trained_rows[rows.items], table.size)[ids] > 0
            )
        return is_trained

    @functools.cached_property
    def trained_rows(self) -> Array:
        """For each input row of a bucket, whether training reached it."""
        dictionary = self.model.dictionary
        is_trained = np.full(count_rows(self.model.input), dictionary.is_pruned)
        is_trained[
            subword_rows(ngrams_of(self.model.settings), dictionary.buckets, dictionary.words).items
        ] = True
        return is_trained


def unit(vectors: Array) -> Array:
    """Each vector divided by its length; a zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.where(lengths > 0, lengths, np.float32(1))[..., None]
