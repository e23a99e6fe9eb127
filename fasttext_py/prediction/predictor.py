"""Runs a model over texts, from any number of threads at once."""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from fasttext_py.compute.jit import specialized
from fasttext_py.compute.memory import Array, read_only
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.calibration import ROWS
from fasttext_py.model.model import Model
from fasttext_py.model.settings import check_integer
from fasttext_py.prediction.encoder import Encoder, WordCache, encode_texts
from fasttext_py.prediction.ranking import OutputLayer, Ranking, Search, rank_labels, score_labels
from fasttext_py.text.lists import Lists
from fasttext_py.text.spans import PADDING, Spans

ALL_LABELS = np.empty(0, np.bool_)

# A longer text gets scratch of its own, which is freed after it.
_LONGEST_USUAL_TEXT = 1 << 20
_MOST_FLOATS_AT_ONCE = 1 << 17
_NOT_FINITE = "the model is damaged: its weights give a score that is not finite"


class Predictor:
    """Hidden vectors, rankings and scores of blocks of texts."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.n_labels = len(model.dictionary.labels)
        self._encoder = Encoder.of(model)
        self._idle_caches: list[WordCache] = []
        self._idle_rankers: list[_OneTextRanker] = []

    @functools.cached_property
    def _layer(self) -> OutputLayer:
        if not self.model.is_supervised:
            raise ValueError("the model holds word vectors; predicting needs a supervised model")
        return OutputLayer.of(self.model)

    def encode(self, texts: Spans, add_end: bool = True) -> tuple[Rows, Array]:
        """The hidden vector of each text, and its counts."""
        hidden = Rows.zeros(texts.size, self.model.settings.dim)
        counts = np.empty((texts.size, 2), np.int64)
        add_end = add_end and self.model.is_supervised
        with self._cache(int(texts.lengths.max(initial=0))) as cache:
            encode_texts(self._encoder, cache, texts, add_end, hidden, counts)
        return hidden, counts

    def rank(
        self,
        texts: Spans,
        k: int,
        threshold: float = 0.0,
        allowed: Array = ALL_LABELS,
        add_end: bool = True,
        guess_empty: bool = False,
    ) -> Ranking:
        """The best `k` labels of each text; all for -1. One without rows gets none, or a guess."""
        layer, k = self._layer, self.check_request(k, threshold)
        search, parts = Search.of(layer), []
        for span in spans_of(texts.size, max(1, _MOST_FLOATS_AT_ONCE // max(k, layer.rows.dim))):
            hidden, counts = self.encode(texts.select(slice(*span)), add_end)
            counts[:, ROWS] += guess_empty
            ranking = _room_for_ranking(len(counts), k)
            end = rank_labels(layer, search, hidden, counts, k, float(threshold), allowed, ranking)
            if end < 0:
                raise ValueError(_NOT_FINITE)
            parts.append(Ranking(ranking.labels.trimmed(), ranking.probabilities[:end].copy()))
        return join_rankings(parts)

    def rank_one(
        self, text: bytes, k: int, threshold: float, allowed: Array
    ) -> tuple[Array, Array]:
        """`rank` for one text, as label ids and float64 probabilities, with the least overhead."""
        if len(text) > _LONGEST_USUAL_TEXT:
            ranking = self.rank(Spans.of([text]), k, threshold, allowed)
            return ranking.labels.items, ranking.probabilities.astype(np.float64)
        if type(k) is not int or not 0 < k <= self.n_labels or threshold:
            k = self.check_request(k, threshold)
        try:
            ranker = self._idle_rankers.pop()
        except IndexError:
            ranker = _OneTextRanker(self._encoder, self._layer)
        result = ranker.rank(text, k, float(threshold), allowed)
        self._idle_rankers.append(ranker)
        return result

    def score(self, hidden: Rows) -> Array:
        """Every label's logit, or under the tree its log-probability, for each hidden vector."""
        scores = np.empty((len(hidden.matrix), self.n_labels), np.float32)
        score_labels(self._layer, Search.of(self._layer), hidden, scores)
        if not np.isfinite(scores).all():
            raise ValueError(_NOT_FINITE)
        return scores

    def check_request(self, k: int, threshold: float) -> int:
        """How many labels a user's `k` asks for, or an error if they cannot be predicted."""
        n_labels = self._layer.n_labels
        if math.isnan(threshold):
            raise ValueError("threshold must be a number, not NaN")
        if k == -1:
            return n_labels
        return min(n_labels, check_integer("k, unless it is -1 for all labels,", k, 1, 2**63 - 1))

    @contextlib.contextmanager
    def _cache(self, longest_text: int) -> Iterator[WordCache]:
        if longest_text > _LONGEST_USUAL_TEXT:
            yield WordCache.of(self._encoder, longest_text)
            return
        try:
            cache = self._idle_caches.pop()
        except IndexError:
            cache = WordCache.of(self._encoder, _LONGEST_USUAL_TEXT)
        yield cache
        self._idle_caches.append(cache)


def join_rankings(parts: Sequence[Ranking]) -> Ranking:
    """The rankings of consecutive blocks as one."""
    if len(parts) == 1:
        return parts[0]
    probabilities = np.concatenate(
        [np.empty(0, np.float32), *(part.probabilities for part in parts)]
    )
    return Ranking(Lists.concatenate([part.labels for part in parts]), probabilities)


def _room_for_ranking(n_texts: int, k: int) -> Ranking:
    labels = Lists(np.empty(n_texts * k, np.uint32), np.zeros(n_texts + 1, np.int64))
    return Ranking(labels, np.empty(n_texts * k, np.float32))


class _OneTextRanker:
    """The same kernels on buffers made once, since making them takes longer than a short text."""

    def __init__(self, encoder: Encoder, layer: OutputLayer) -> None:
        data = np.zeros(_LONGEST_USUAL_TEXT + len(PADDING), np.uint8)
        texts = Spans(read_only(data), np.zeros((1, 2), np.int64))
        self._data, self._bounds = data.data, texts.bounds[0].data
        hidden, counts = Rows.zeros(1, layer.rows.dim), np.zeros((1, 2), np.int64)
        self._ranking = _room_for_ranking(1, layer.n_labels)

        encoding = encoder, WordCache.of(encoder, _LONGEST_USUAL_TEXT), texts, True, hidden, counts
        self._encode = functools.partial(specialized(encode_texts, *encoding), *encoding)
        ranking = layer, Search.of(layer), hidden, counts
        rank = specialized(rank_labels, *ranking, 1, 0.0, ALL_LABELS, self._ranking)
        self._rank = functools.partial(rank, *ranking)

    def rank(self, text: bytes, k: int, threshold: float, allowed: Array) -> tuple[Array, Array]:
        self._bounds[1] = size = len(text)
        self._data[:size] = text
        self._encode()
        labels, probabilities = ranking = self._ranking
        end = self._rank(k, threshold, allowed, ranking)
        if end < 0:
            raise ValueError(_NOT_FINITE)
        return labels.items[:end].astype(np.intp), probabilities[:end].astype(np.float64)
