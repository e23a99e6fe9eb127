"""Turns what users ask about, words, texts and weighted sums of them, into vectors."""

import numbers
import warnings
from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.prediction.vectorizer import Vectorizer
from fasttext_py.text.spans import Spans, checked_text, decode, spans_of_texts
from fasttext_py.vectors.lookup import WordVectors, unit

_MAX_NAMED = 5


def is_vector(query: Any) -> bool:
    """Whether `query` is one array of numbers."""
    return getattr(query, "ndim", 0) == 1 and np.asarray(query).dtype.kind in "fi"


def require_vectors(queries: Spans, has_vector: Array) -> None:
    """Raise KeyError for those of `queries` that have no vector."""
    if not has_vector.all():
        missing = queries.select(np.flatnonzero(~has_vector)[:_MAX_NAMED]).to_list()
        raise KeyError(
            f"no vector for {', '.join(f'{decode(query)!r:.80}' for query in missing)}: "
            "neither the word nor any of its n-grams was trained"
        )


class Queries:
    """A string is a word if it is in the vocabulary or cannot be split, and otherwise a text."""

    def __init__(self, words: WordVectors, texts: Vectorizer) -> None:
        self._words = words
        self._texts = texts
        self._dim = words.model.settings.dim

    def found(self, strings: Spans, n_threads: int = 1) -> tuple[Array, Array]:
        """The vector of each string, and whether it has one."""
        vectors = self._words.of(strings, n_threads)
        has_vector = self._words.are_trained(strings, vectors)
        texts = np.flatnonzero(self._words.ids_of(strings) < 0)
        if self._words.model.tokenizer is None:
            listed = strings.select(texts).to_list()
            texts = texts[np.array([string.split() != [string] for string in listed], np.bool_)]
        if len(texts):
            vectors[texts] = self._texts.encode(strings.select(texts))[0].matrix
            has_vector[texts] = vectors[texts].any(axis=1)
        return vectors, has_vector

    def of(self, strings: Spans, n_threads: int = 1) -> Array:
        """The vector of each string, or KeyError."""
        vectors, has_vector = self.found(strings, n_threads)
        require_vectors(strings, has_vector)
        return vectors

    def of_one(self, string: str | bytes) -> Array:
        """`of` for one string, which is quicker for a known word."""
        word = checked_text(string, 0)
        if self._words.id_of(word) >= 0:
            return self._words.of_one(word)
        return self.of(Spans.of([word]))[0]

    def checked(self, vectors: Any, role: str) -> Array:
        """`vectors` as a matrix of floats with the model's columns."""
        matrix = np.asarray(vectors)
        is_fitting = matrix.dtype.kind in "fiu" and matrix.shape[1:] == (self._dim,)
        if is_fitting:
            matrix = matrix.astype(np.float32, copy=False)
        if not (is_fitting and np.isfinite(matrix).all()):
            raise ValueError(f"{role} must have {self._dim} finite numbers")
        return matrix

    def each(self, queries: Any, n_threads: int) -> tuple[Array, Array]:
        """The vectors of several strings, or several vectors; and each one's word id, if any."""
        if getattr(queries, "ndim", 0) != 2:
            queries = list(queries)
            if not (queries and is_vector(queries[0])):
                strings = spans_of_texts(queries)
                return self.of(strings, n_threads), self._words.ids_of(strings)[:, None]
        vectors = self.checked(queries, "a query vector")
        return vectors, np.empty((len(vectors), 0), np.int32)

    def combined(self, positive: Any, negative: Any) -> tuple[Array, Array]:
        """The weighted sum of the terms, and their words' ids.

        As in gensim, a word counts as its unit vector, an array as it is, and a weight that
        comes with a term replaces the side's 1 or -1.
        """
        terms = _weighted_terms(positive, 1) + _weighted_terms(negative, -1)
        if not terms:
            raise ValueError("give a query, or positive or negative words")
        total = np.zeros(self._dim, np.float32)
        strings = []
        for term, weight in terms:
            if isinstance(term, str | bytes):
                total += np.float32(weight) * unit(self.of_one(term))
                strings.append(checked_text(term, 0))
            elif is_vector(term):
                total += np.float32(weight) * self.checked([term], "a query vector")[0]
            else:
                raise TypeError(f"expected a word, a text or a vector, not {term!r:.40}")
        excluded = self._words.ids_of(Spans.of(strings))
        return self.checked([total], "a query vector"), excluded[None]

    def outlier(self, strings: list[str]) -> str:
        """The string that is farthest from the mean of all. Those without a vector are left out."""
        vectors, has_vector = self.found(spans_of_texts(strings))
        if not has_vector.any():
            raise ValueError(f"none of {strings!r:.80} has a vector")
        if not has_vector.all():
            missing = [strings[place] for place in np.flatnonzero(~has_vector)]
            warnings.warn(f"left out {missing!r:.200}, for want of a vector", stacklevel=3)
        units = unit(vectors[has_vector])
        farthest = np.argmin(units @ units.mean(axis=0))
        return strings[np.flatnonzero(has_vector)[farthest]]


def _weighted_terms(terms: Any, usual_weight: float) -> list[tuple[Any, float]]:
    if terms is None:
        return []
    if isinstance(terms, str | bytes) or is_vector(terms):
        return [(terms, usual_weight)]
    return [term if _has_weight(term) else (term, usual_weight) for term in terms]


def _has_weight(term: Any) -> bool:
    return isinstance(term, tuple | list) and len(term) == 2 and isinstance(term[1], numbers.Real)
