"""`FastTextEmbedder`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fasttext_py.compression.budget import parse_size
from fasttext_py.compression.saving import save_as_named, save_word_vectors
from fasttext_py.compute.memory import Array
from fasttext_py.estimators.base import TextEstimator
from fasttext_py.estimators.texts import as_texts
from fasttext_py.formats.reader import read_model
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Settings
from fasttext_py.text.corpus import Corpus, read_corpus
from fasttext_py.text.files import FilePath, line_blocks, passage_blocks
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.text.spans import Spans, checked_text, decode, spans_of_texts, text_blocks
from fasttext_py.training.embedder.automatic import (
    EmbeddingTask,
    continue_embedding,
    describe_embedding,
    train_embedding,
)
from fasttext_py.training.run import Run
from fasttext_py.vectors import word_tests
from fasttext_py.vectors.blending import check_kind, separate, with_vectors
from fasttext_py.vectors.lookup import WordVectors, unit
from fasttext_py.vectors.neighbours import NeighbourSearch


class FastTextEmbedder(TextEstimator):
    """Word vectors that cover unseen words, and text vectors made of them.

    Args:
        model: "skipgram" (a word predicts its neighbours) or "cbow" (they predict it).
        loss: "ns" (negative sampling) or "hs" (hierarchical softmax).
        dim: The length of a vector.
        epoch: Passes over the corpus.
        lr: The first learning rate. It falls to a ten-thousandth over the run.
        ws: The widest window, in words on either side.
        neg: Negative samples per prediction.
        ns_exponent: Negatives are drawn by their count to this power.
        t: Words more frequent than about this share of the corpus are subsampled.
        min_count: How often a word must occur to be in the vocabulary.
        minn, maxn: The lengths of character n-grams. `maxn=0` is plain word2vec.
        bucket: How many buckets the n-grams are hashed into.
        tokenizer: "whitespace" (fastText's), "unicode", "sentencepiece", or the path of a
            SentencePiece `.model`. fastText reads only models that use the first. "auto" is
            that, or SentencePiece for text without spaces.
        vectors: "input", "output", or "combined" (centred, input plus half of output).
        pretrained: A `.bin`, `.ftz` or `.vec` file, which `fit` opens instead of training.
        n_jobs: Threads, counted as in scikit-learn: None is one, and -1 is every core.
        random_state: With one thread, the same seed gives the same model.
        verbose: Show a progress bar.

    Attributes:
        words_: The vocabulary, most frequent first.
        settings_: The settings in use, with each "auto" replaced by what was chosen.
        loss_curve_: The mean training loss of each epoch.
    """

    _BUILT = ("_predictor", "_built_search")

    def __init__(
        self,
        *,
        model: str = "skipgram",
        loss: str = "ns",
        dim: int = 100,
        epoch: int | str = "auto",
        lr: float | str = "auto",
        ws: int = 5,
        neg: int = 5,
        ns_exponent: float = 0.75,
        t: float | str = "auto",
        min_count: int | str = "auto",
        minn: int | str = "auto",
        maxn: int | str = "auto",
        bucket: int | str = "auto",
        tokenizer: str | FilePath = "auto",
        vectors: str = "auto",
        pretrained: FilePath | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.loss = loss
        self.dim = dim
        self.epoch = epoch
        self.lr = lr
        self.ws = ws
        self.neg = neg
        self.ns_exponent = ns_exponent
        self.t = t
        self.min_count = min_count
        self.minn = minn
        self.maxn = maxn
        self.bucket = bucket
        self.tokenizer = tokenizer
        self.vectors = vectors
        self.pretrained = pretrained
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any = None, y: Any = None) -> "FastTextEmbedder":
        """Learn from `X`: a file's path, or texts or lists of tokens, read once.

        With `pretrained`, `X` may be left out. `y` is ignored.
        """
        return self._fit(X, {})

    def partial_fit(self, X: Any, y: Any = None) -> "FastTextEmbedder":
        """Learn from more text `X`, and add its words. The first call is a `fit`. `y` is ignored.

        Of the settings, later calls use `epoch`, `lr`, `min_count`, `t` and `ns_exponent`.
        Pretrained vectors are trained further too, unless they are quantized.
        """
        if not self.__sklearn_is_fitted__():
            self._fit(X, {"bucket": Settings.bucket})  # later words need buckets too
            if self.pretrained is None:
                return self
        self._check_columns(X)
        run, task = self._new_run(), EmbeddingTask.of(vars(self))
        self._adopt(continue_embedding(self._model, _corpus_of(X, run), task, run))
        self.loss_curve_ = [*getattr(self, "loss_curve_", []), *run.epoch_losses]
        return self

    def _fit(self, X: Any, defaults: dict[str, int]) -> "FastTextEmbedder":
        run, columns = self._new_run(), self._columns_of(X)
        if self.pretrained is not None:
            model = read_model(self.pretrained)
            if self.vectors != "auto":
                kind, model = (
                    check_kind(self.vectors, model.settings.loss),
                    separate(model, run.n_threads) or model,
                )
                model = with_vectors(model, kind, run.n_threads, may_overwrite=False)
            self._adopt(model)
        else:
            task = EmbeddingTask.of(vars(self))
            self._adopt(
                train_embedding(
                    _corpus_of(X, run), replace(task, given={**defaults, **task.given}), run
                )
            )
        self._note_columns(columns)
        self.loss_curve_ = run.epoch_losses
        return self

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        """`fit` on `X`, and return the vector of each text, or of each line of a file.

        `y` and `fit_params` go to `fit`.
        """
        if isinstance(X, str | os.PathLike):
            X = [decode(line) for block in line_blocks(X) for line in block.to_list()]
        return super().fit_transform(X, y, **fit_params)

    def __contains__(self, word: object) -> bool:
        """Whether `word` is in the vocabulary. Other words may still have a vector."""
        return isinstance(word, str | bytes) and self._lookup.id_of(checked_text(word, 0)) >= 0

    __iter__ = None  # `__getitem__` alone would make it look like a sequence

    def __getitem__(self, words: str | Iterable[str]) -> Array:
        """The vector of a word, or a row for each of several. KeyError if one has none."""
        if not isinstance(words, str | bytes):
            return self._trained_vectors(spans_of_texts(words))
        vector = self._lookup.of_one(checked_text(words, 0))
        return (
            vector
            if vector.max() > 1 / len(vector)
            else self._trained_vectors(spans_of_texts([words]))[0]
        )

    def word_vectors(self, words: Iterable[str]) -> tuple[Array, Array]:
        """A row for each of `words`, and whether the word has one. Those without get zeros."""
        spans = spans_of_texts(words)
        vectors = self._lookup.of(spans, self._n_threads)
        is_trained = self._lookup.are_trained(spans, vectors)
        vectors[~is_trained] = 0
        return vectors, is_trained

    def similarity(self, first: str, second: str) -> float:
        """The cosine of the words `first` and `second`."""
        return float(unit(self[first]) @ unit(self[second]))

    def most_similar(self, query: Any, k: int = 10, limit: int | None = None) -> Any:
        """The `k` nearest words as (word, cosine) pairs, among the `limit` most frequent.

        The query is a word or a vector. Several words, or a matrix, give a list for each.
        """
        if isinstance(query, str | bytes) or (
            getattr(query, "ndim", 0) == 1 and np.asarray(query).dtype.kind in "fi"
        ):
            return self.most_similar(
                [query] if isinstance(query, str | bytes) else np.asarray(query)[None], k, limit
            )[0]
        if getattr(query, "ndim", 0) == 2:
            queries, excluded = np.asarray(query, np.float32), np.empty((len(query), 0), np.int32)
            if queries.shape[1] != self._n_features_out or not np.isfinite(queries).all():
                raise ValueError(f"a query vector must have {self._n_features_out} finite numbers")
        else:
            words = spans_of_texts(query)
            queries, excluded = self._trained_vectors(words), self._lookup.ids_of(words)[:, None]
        return self._search.named(*self._search.nearest(queries, k, excluded, limit))

    def analogy(
        self, a: str, b: str, c: str, k: int = 10, limit: int | None = None
    ) -> list[tuple[str, float]]:
        """The `k` words nearest to `a` - `b` + `c`, among the `limit` most frequent.

        ("king", "man", "woman") should give "queen".
        """
        triple = spans_of_texts([a, b, c])
        self._trained_vectors(triple)
        return self._search.named(*self._search.analogies(triple, k, limit))[0]

    def score_similarities(
        self, path: FilePath, known_only: bool = False
    ) -> word_tests.WordTestScore:
        """Spearman's correlation with the `word word judgement` lines of the file `path`.

        Pairs with a word that has no vector are skipped; with `known_only`, any unseen word.
        """
        return word_tests.score_similarities(self._lookup, path, known_only)

    def score_analogies(
        self, path: FilePath, limit: int | None = 30_000
    ) -> dict[str, word_tests.WordTestScore]:
        """The accuracy on the `A B C D` lines of `path`, for each `: section` and for "all".

        Questions and answers are confined to the `limit` most frequent words.
        """
        return word_tests.score_analogies(self._lookup, self._search, path, limit)

    def save(self, path: FilePath, max_size: int | str | None = None) -> None:
        """Write at `path` an exact `.bin`, a small `.ftz`, or word2vec's `.vec` or `.w2v`.

        A further `.gz`, `.bz2`, `.xz` or `.zst` compresses the file.
        `max_size` limits a `.ftz`: bytes, or text such as "5MB".
        """
        save_as_named(self._model, path, parse_size(max_size), self._n_threads)

    def save_word2vec_format(self, path: FilePath, binary: bool = False) -> None:
        """Write the vocabulary's vectors at `path`, whatever its name, as text or `binary`."""
        save_word_vectors(self._model, path, binary, self._n_threads)

    @classmethod
    def load(cls, path: FilePath, mmap: bool = False) -> "FastTextEmbedder":
        """Open a file of fastText, word2vec or GloVe. `path` may be `hf://org/repo/file`.

        With `mmap`, large matrices stay in the file, which then must not be overwritten.
        The result has `pretrained=path`, so that a pipeline's `fit` leaves its vectors alone.
        """
        embedder = cls(pretrained=path)
        embedder._adopt(read_model(path, mmap))
        del embedder.settings_["lr"], embedder.settings_["ns_exponent"]  # a file holds neither
        return embedder

    @property
    def words_(self) -> list[str]:
        """The vocabulary, most frequent first."""
        return self._lookup.words

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self._built_search = NeighbourSearch(WordVectors(model, self._predictor.vectorizer.encoder))
        self.settings_ = describe_embedding(model)

    @property
    def _lookup(self) -> WordVectors:
        return self._search.vectors

    @property
    def _search(self) -> NeighbourSearch:
        if not hasattr(self, "_built_search"):
            check_is_fitted(self)
        return self._built_search

    def _trained_vectors(self, words: Spans) -> Array:
        vectors = self._lookup.of(words, self._n_threads)
        missing = words.select(
            np.flatnonzero(~self._lookup.are_trained(words, vectors))[:5]
        ).to_list()
        if missing:
            raise KeyError(
                f"no vector for {', '.join(repr(decode(word)) for word in missing)}: "
                "neither the word nor any of its n-grams was trained"
            )
        return vectors


def _corpus_of(X: Any, run: Run) -> Corpus:
    blocks = passage_blocks(X) if isinstance(X, str | os.PathLike) else text_blocks(as_texts(X))
    return read_corpus(blocks, LABEL_PREFIX, run.n_threads, mix=False)
