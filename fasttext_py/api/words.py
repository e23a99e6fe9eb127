"""A fastText model object's methods for words and vectors."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fasttext_py.api.state import ModelState, with_errors
from fasttext_py.compute.memory import Array
from fasttext_py.model.model import ngrams_of
from fasttext_py.model.settings import check_integer, check_threads
from fasttext_py.text.hashing import hashes_of
from fasttext_py.text.scanner import END_OF_TEXT, SEPARATORS
from fasttext_py.text.spans import Spans, checked_text, decode, spans_of_texts
from fasttext_py.text.subwords import subword_strings
from fasttext_py.text.tokens import MISSING

EOS, BOW, EOW = decode(END_OF_TEXT), "<", ">"

_TO_SPACES = str.maketrans(dict.fromkeys(decode(SEPARATORS), " ") | {"\n": f" {EOS} "})


def tokenize(text: str | bytes) -> list[str]:
    """The tokens of `text`, with `</s>` for each line end."""
    text = decode(checked_text(text, 0))
    return [token for token in text.translate(_TO_SPACES).split(" ") if token]


class WordMethods(ModelState):
    """The dictionary, and the vectors of words and texts."""

    @property
    def words(self) -> list[str]:
        """The dictionary's words, most frequent first."""
        return self._vectors.words

    @property
    def labels(self) -> list[str]:
        """The labels with their prefix or, if there are none, the words."""
        return list(self._label_names) if self._model.is_supervised else self.words

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """`words`, and with `include_freq` their counts.

        `on_unicode_error` is as in `predict`.
        """
        words = [with_errors(word, on_unicode_error) for word in self.words]
        return (words, self._model.dictionary.word_counts.copy()) if include_freq else words

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """`labels`, and with `include_freq` their counts.

        `on_unicode_error` is as in `predict`.
        """
        if not self._model.is_supervised:
            return self.get_words(include_freq, on_unicode_error)
        labels = [with_errors(label, on_unicode_error) for label in self.labels]
        return (labels, self._model.true_label_counts.copy()) if include_freq else labels

    def get_word_id(self, word: str | bytes) -> int:
        """The word's place in `words`, or -1."""
        return self._vectors.id_of(checked_text(word, 0))

    def get_label_id(self, label: str) -> int:
        """The label's place in `labels`, or -1."""
        return int(self._model.dictionary.label_ids([checked_text(label, 0)])[0])

    def get_subword_id(self, subword: str) -> int:
        """The input row of the character n-gram `subword`, or -1 if it has none."""
        return int(self._rows_of_subwords([checked_text(subword, 0)])[0])

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], Array]:
        """`word` if it is known, then its character n-grams, and the input row of each.

        `on_unicode_error` is as in `predict`.
        """
        token = checked_text(word, 0)
        subwords = (
            [] if token == END_OF_TEXT else subword_strings(ngrams_of(self._model.settings), token)
        )
        rows = np.append(self.get_word_id(word), self._rows_of_subwords(subwords))
        kept = (piece for piece, row in zip([token, *subwords], rows, strict=True) if row >= 0)
        return [with_errors(decode(piece), on_unicode_error) for piece in kept], rows[rows >= 0]

    def _rows_of_subwords(self, subwords: list[bytes]) -> Array:
        dictionary, n_buckets = self._model.dictionary, self._model.settings.bucket
        if n_buckets == 0:
            return np.full(len(subwords), -1)
        buckets = hashes_of(Spans.of(subwords)).astype(np.int64) % n_buckets
        if not dictionary.is_pruned:
            return dictionary.words.size + buckets
        rows = dictionary.buckets.rows_of(buckets)
        return np.where(rows == MISSING, -1, rows.astype(np.int64))

    def get_line(self, text: str | Iterable[str], on_unicode_error: str = "strict") -> Any:
        """The words of `text`, ending in `</s>`, and its known labels; for a list, lists.

        `on_unicode_error` is as in `predict`.
        """
        if not isinstance(text, str | bytes):
            lines = [self.get_line(one, on_unicode_error) for one in text]
            return [words for words, _ in lines], [labels for _, labels in lines]
        words, labels, known_labels = [], [], set(self._label_names)
        for token in tokenize(text):
            if token in known_labels:
                labels.append(token)
            elif token != EOS and (
                not token.startswith(self._model.settings.label) or token in self
            ):
                words.append(with_errors(token, on_unicode_error))
        return [*words, EOS], labels

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str | bytes) and self.get_word_id(word) >= 0

    def get_dimension(self) -> int:
        """The length of a vector."""
        return self._model.settings.dim

    def get_word_vector(self, word: str) -> Array:
        """The mean of the word's own row and its n-grams' rows; zeros if it has none."""
        return self._vectors.of_one(checked_text(word, 0))

    __getitem__ = get_word_vector

    def get_word_vectors(self, words: Iterable[str], thread: int = 1) -> Array:
        """`get_word_vector` for many `words`, as the rows of a matrix, on `thread` threads."""
        return self._vectors.of(spans_of_texts(words), check_threads(thread))

    def get_sentence_vector(self, text: str) -> Array:
        """A classifier's hidden vector for `text`, or else the mean of its unit word vectors."""
        return self._predictor.vectorizer.encode_one(checked_text(text, 0))

    def get_input_vector(self, ind: int) -> Array:
        """The input row with the index `ind`."""
        row = check_integer("the row", ind, 0, self._model.n_input_rows - 1)
        return np.array(self._model.input_rows(np.array([row]))[0])

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict", limit: int | None = None
    ) -> list[tuple[float, str]]:
        """The `k` nearest to `word` as (cosine, word) pairs, among the `limit` most frequent.

        `on_unicode_error` is as in `predict`.
        """
        (found,) = self._search.similar(spans_of_texts([word]), k, limit)
        return [(cosine, with_errors(name, on_unicode_error)) for name, cosine in found]

    def get_analogies(
        self,
        wordA: str,
        wordB: str,
        wordC: str,
        k: int = 10,
        on_unicode_error: str = "strict",
        limit: int | None = None,
    ) -> list[tuple[float, str]]:
        """The words nearest to `wordA` - `wordB` + `wordC`.

        `k`, `on_unicode_error` and `limit` are as in `get_nearest_neighbors`.
        """
        (found,) = self._search.named(
            *self._search.analogies(spans_of_texts([wordA, wordB, wordC]), k, limit)
        )
        return [(cosine, with_errors(name, on_unicode_error)) for name, cosine in found]
