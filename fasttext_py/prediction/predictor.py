"""Runs a model over texts, from any number of threads at once."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttext_py.compute.jit import specialized
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.calibration import ROWS
from fasttext_py.model.model import Model
from fasttext_py.model.settings import check_integer
from fasttext_py.prediction.encoder import Encoder
from fasttext_py.prediction.ranking import OutputLayer, Ranking, Search, rank_labels, score_labels
from fasttext_py.prediction.vectorizer import Vectorizer, Workspace
from fasttext_py.text.lists import Lists
from fasttext_py.text.spans import Spans

ALL_LABELS = np.empty(0, np.bool_)

_MOST_FLOATS_AT_ONCE = 1 << 17
_NOT_FINITE = "the model is damaged: its weights give a score that is not finite"


class Predictor:
    """Hidden vectors, rankings and scores of blocks of texts."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.n_labels = len(model.dictionary.labels)
        self.vectorizer = Vectorizer(Encoder.of(model), model.tokenizer)

    @functools.cached_property
    def _layer(self) -> OutputLayer:
        if not self.model.is_supervised:
            raise ValueError("the model holds word vectors; predicting needs a supervised model")
        return OutputLayer.of(self.model)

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
            hidden, counts = self.vectorizer.encode(texts.select(slice(*span)), add_end)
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
        if k == -1 and self.n_labels:
            k = self.n_labels
        if type(k) is not int or not 0 < k <= self.n_labels or threshold != threshold:
            k = self.check_request(k, threshold)
        if self.vectorizer.split:
            text = self.vectorizer.split(text)
        workspace = self.vectorizer.borrow(len(text))
        workspace.encode_one(text)
        rank, ranking = workspace.rank or self._prepare_ranking(workspace)
        end = rank(k, float(threshold), allowed, ranking)
        if end < 0:
            raise ValueError(_NOT_FINITE)
        result = (
            ranking.labels.items[:end].astype(np.intp),
            ranking.probabilities[:end].astype(np.float64),
        )
        self.vectorizer.give_back(workspace, len(text))
        return result

    def _prepare_ranking(self, workspace: Workspace) -> tuple[Any, Ranking]:
        arguments = self._layer, Search.of(self._layer), workspace.hidden, workspace.counts
        ranking = _room_for_ranking(1, self.n_labels)
        rank = specialized(rank_labels, *arguments, 1, 0.0, ALL_LABELS, ranking)
        workspace.rank = prepared = functools.partial(rank, *arguments), ranking
        return prepared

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
