"""`FastTextEmbedder`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fasttext_py.compression.budget import parse_size
from fasttext_py.compression.saving import save_as_named, save_word_vectors
from fasttext_py.compute.memory import Array
from fasttext_py.estimators.base import TextEstimator
from fasttext_py.estimators.corpora import TextColumn, corpus_blocks, paths_or_texts
from fasttext_py.formats.reader import read_model
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Settings
from fasttext_py.text.corpus import Corpus, read_corpus
from fasttext_py.text.files import FilePath
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.text.spans import Spans, checked_text, refuse_one_string, spans_of_texts
from fasttext_py.training.embedder.automatic import (
    EmbeddingTask,
    EpochCallback,
    continue_embedding,
    describe_embedding,
    train_embedding,
)
from fasttext_py.training.run import Run
from fasttext_py.vectors import word_tests
from fasttext_py.vectors.blending import check_kind, separate, with_vectors
from fasttext_py.vectors.lookup import WordVectors, unit
from fasttext_py.vectors.neighbours import NeighbourSearch, nearest_among
from fasttext_py.vectors.queries import Queries, is_vector, require_vectors

Callback = Callable[["FastTextEmbedder", int], object]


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
        phrases: Join frequent pairs of words, as in `new_york`. A number in place of True says
            how many times more frequent than by chance a pair must be.
        vectors: "input", "output", or "combined" (both, centred and partly whitened).
        pretrained: A file that `load` opens, which `fit` then opens instead of training.
        n_jobs: Threads, counted as in scikit-learn: None is one, and -1 is every core.
        random_state: With one thread, the same seed gives the same model.
        verbose: Show a progress bar.

    Attributes:
        words_: The vocabulary, most frequent first.
        settings_: The settings in use, with each "auto" replaced by what was chosen.
        loss_curve_: The mean training loss of each epoch.
    """

    _BUILT = ("_predictor", "_built_search", "_built_queries")
    phrases: bool | float = False  # a pickle from 0.1.0 has no such parameter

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
        phrases: bool | float = False,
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
        self.phrases = phrases
        self.vectors = vectors
        self.pretrained = pretrained
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any = None,
        y: Any = None,
        *,
        text_column: TextColumn = None,
        callback: Callback | None = None,
    ) -> "FastTextEmbedder":
        """Learn from a corpus, which is read once.

        Args:
            X: Texts or lists of tokens; or the path of a file, folder or glob; or several `Path`
                objects. Files hold lines of text, or tables. With `pretrained`, it may be left out.
            y: Ignored.
            text_column: The column or columns of the files' tables, if no usual name tells.
            callback: After each epoch, `callback(embedder, epoch)` gets a fitted copy and the
                epoch's number, from 1. If it returns True, training stops there.
        """
        return self._fit(X, {}, text_column, callback)

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        *,
        text_column: TextColumn = None,
        callback: Callback | None = None,
    ) -> "FastTextEmbedder":
        """Learn from more text `X`, and add its words. The first call is a `fit`.

        `y`, `text_column` and `callback` are as in `fit`. Of the settings, later calls use `epoch`,
        `lr`, `min_count`, `t`, `ns_exponent` and `phrases`. Pretrained vectors are trained further
        too, unless they are quantized.
        """
        if not self.__sklearn_is_fitted__():
            # Later words need buckets too.
            self._fit(X, {"bucket": Settings.bucket}, text_column, callback)
            if self.pretrained is None:
                return self
        run = self._new_run()
        task = EmbeddingTask.of(self.get_params())
        earlier_losses = getattr(self, "loss_curve_", [])
        on_epoch = self._on_epoch(callback, earlier_losses)
        corpus = _corpus_of(self._with_own_columns(X), text_column, run)
        self._adopt(continue_embedding(self._model, corpus, task, run, on_epoch))
        self.loss_curve_ = [*earlier_losses, *run.epoch_losses]
        return self

    def _fit(
        self, X: Any, defaults: dict[str, int], text_column: TextColumn, callback: Callback | None
    ) -> "FastTextEmbedder":
        run = self._new_run()
        columns = self._columns_of(X)
        if self.pretrained is not None:
            model = self._pretrained_model(self.pretrained, run)
        else:
            task = EmbeddingTask.of(self.get_params())
            task = replace(task, given={**defaults, **task.given})
            on_epoch = self._on_epoch(callback, [], columns)
            model = train_embedding(_corpus_of(X, text_column, run), task, run, on_epoch)
        self._adopt(model)
        self._note_columns(columns)
        self.loss_curve_ = run.epoch_losses
        return self

    def _pretrained_model(self, path: FilePath, run: Run) -> Model:
        model = read_model(path)
        if self.phrases and not model.is_supervised:
            model = replace(model, has_phrases=True)
        if self.vectors == "auto":
            return model
        kind = check_kind(self.vectors, model.settings.loss)
        inputs = separate(model, run.n_threads) or model
        return with_vectors(inputs, kind, run.n_threads, may_overwrite=False)

    def _on_epoch(
        self,
        callback: Callback | None,
        earlier_losses: list[float],
        columns: dict[str, Any] | None = None,
    ) -> EpochCallback | None:
        """Wrap `callback`, so that it gets each epoch's model as an estimator."""
        if callback is None:
            return None
        if not callable(callback):
            raise TypeError(f"callback must be a function (embedder, epoch), not {callback!r:.60}")

        def on_epoch(model: Model, losses: list[float]) -> bool:
            fitted = object.__new__(type(self))
            fitted.__dict__.update(vars(self), loss_curve_=[*earlier_losses, *losses])
            fitted._adopt(model)
            if columns is not None:
                fitted._note_columns(columns)
            answer = callback(fitted, len(losses))
            # A lambda that only logs or saves may well return something else.
            return isinstance(answer, bool | np.bool_) and bool(answer)

        return on_epoch

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        """`fit` on `X`, and return the vector of each text, or of each line or row of the files.

        `y` and `fit_params` go to `fit`.
        """
        paths, X = paths_or_texts(X)
        if paths:
            blocks = corpus_blocks(X, fit_params.pop("text_column", None), cut_long_lines=False)
            X = [text for block in blocks for text in block.to_list()]
        return super().fit_transform(X, y, **fit_params)

    def __contains__(self, word: object) -> bool:
        """Whether `word` is in the vocabulary. Other words may still have a vector."""
        return isinstance(word, str | bytes) and self._lookup.id_of(checked_text(word, 0)) >= 0

    def __len__(self) -> int:
        """The size of the vocabulary."""
        return self._model.dictionary.words.size

    def __iter__(self) -> Iterator[str]:
        return iter(self.words_)

    def __bool__(self) -> bool:
        """True, as for any estimator: one that is not fitted has no length to go by."""
        return True

    def __getitem__(self, words: str | bytes | Iterable[str]) -> Array:
        """The vector of a word, or a row for each of several. KeyError if one has none."""
        if not isinstance(words, str | bytes):
            return self._trained_vectors(spans_of_texts(words))
        word = checked_text(words, 0)
        vector = self._lookup.of_one(word)
        is_surely_trained = vector.max() > 1 / len(vector)
        return vector if is_surely_trained else self._trained_vectors(Spans.of([word]))[0]

    def word_vectors(self, words: Iterable[str]) -> tuple[Array, Array]:
        """A row for each of `words`, and whether the word has one. Those without get zeros."""
        spans = spans_of_texts(words)
        vectors = self._lookup.of(spans, self._n_threads)
        is_trained = self._lookup.are_trained(spans, vectors)
        vectors[~is_trained] = 0
        return vectors, is_trained

    def similarity(self, first: str, second: str) -> float:
        """The cosine of `first` and `second`, each a word or a text."""
        return float(unit(self._queries.of_one(first)) @ unit(self._queries.of_one(second)))

    def most_similar(
        self,
        query: Any = None,
        k: int = 10,
        limit: int | None = None,
        *,
        positive: Any = None,
        negative: Any = None,
        among: Any = None,
    ) -> Any:
        """The nearest words as (word, cosine) pairs, without the query's own.

        Args:
            query: A word, a text or a vector. Several, or a matrix, give a list for each.
            k: How many to find.
            limit: Search only this many of the most frequent words, or of the first rows.
            positive, negative: In place of `query`, what to add and to subtract, as in gensim:
                words, texts, vectors, or pairs of one of those and its weight.
            among: A matrix to search in place of the vocabulary, such as `transform` gives.
                The pairs are then (row, cosine).
        """
        if isinstance(k, str | list | tuple):
            raise TypeError("k must be a number; pass words to subtract as negative=")
        if query is not None and positive is not None:
            raise TypeError("give either a query or positive=, not both")
        is_sum = query is None or negative is not None
        is_single = is_sum or isinstance(query, str | bytes) or is_vector(query)
        if is_sum:
            added = positive if query is None else query
            queries, excluded = self._queries.combined(added, negative)
        else:
            queries, excluded = self._queries.each([query] if is_single else query, self._n_threads)
        found: list[Any]
        if among is None:
            found = self._search.named(*self._search.nearest(queries, k, excluded, limit))
        else:
            rows = self._queries.checked(among, "each row of among")
            found = nearest_among(rows, queries, k, limit)
        return found[0] if is_single else found

    def analogy(
        self, a: str, b: str, c: str, k: int = 10, limit: int | None = None
    ) -> list[tuple[str, float]]:
        """The `k` words nearest to `a` - `b` + `c`, among the `limit` most frequent.

        ("king", "man", "woman") should give "queen".
        """
        return list(self.most_similar(k=k, limit=limit, positive=[a, c], negative=[b]))

    def doesnt_match(self, words: Iterable[str]) -> str:
        """The one of `words` that is farthest from their mean."""
        refuse_one_string(words)
        return self._queries.outlier(list(words))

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
        vectorizer = self._predictor.vectorizer
        lookup = WordVectors(model, vectorizer.encoder)
        self._built_search = NeighbourSearch(lookup)
        self._built_queries = Queries(lookup, vectorizer)
        self.settings_ = describe_embedding(model)

    @property
    def _lookup(self) -> WordVectors:
        return self._search.vectors

    @property
    def _search(self) -> NeighbourSearch:
        if not hasattr(self, "_built_search"):
            check_is_fitted(self)
        return self._built_search

    @property
    def _queries(self) -> Queries:
        if not hasattr(self, "_built_queries"):
            check_is_fitted(self)
        return self._built_queries

    def _trained_vectors(self, words: Spans) -> Array:
        vectors = self._lookup.of(words, self._n_threads)
        require_vectors(words, self._lookup.are_trained(words, vectors))
        return vectors


def _corpus_of(X: Any, text_column: TextColumn, run: Run) -> Corpus:
    return read_corpus(corpus_blocks(X, text_column), LABEL_PREFIX, run.n_threads, mix=False)
