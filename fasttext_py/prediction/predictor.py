"""Runs a model over texts, from any number of threads at once."""

import functools
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttext_py.compute.jit import specialized
from fasttext_py.compute.memory import Array
from fasttext_py.compute.packed import Packed
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.matrix import InputRows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import check_integer
from fasttext_py.prediction.encoder import Encoder
from fasttext_py.prediction.folding import bytes_before_folding, for_long_jobs
from fasttext_py.prediction.logits import OutputLayer, Search, score_hidden
from fasttext_py.prediction.ranking import Ranking, rank_labels
from fasttext_py.prediction.vectorizer import Vectorizer, Workspace
from fasttext_py.text.lists import Lists
from fasttext_py.text.spaces import UNICODE_SPACES_NOTE
from fasttext_py.text.spans import Spans

ALL_LABELS = np.empty(0, np.bool_)

_MAX_FLOATS_AT_ONCE = 1 << 17
_SAMPLED_TEXTS = 100
_FLOAT64 = np.dtype(np.float64)
_NOT_FINITE = "the model is damaged: its weights give a score that is not finite"


class Predictor:
    """Hidden vectors, rankings and scores of blocks of texts."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.n_labels = len(model.dictionary.labels)
        unicode_spaces = bool(model.notes.get(UNICODE_SPACES_NOTE))
        phrases = model.dictionary.words if model.has_phrases else None
        self.vectorizer = Vectorizer(Encoder.of(model), model.tokenizer, unicode_spaces, phrases)
        self._folded: Predictor | None = None
        self._bytes_before_folding = bytes_before_folding(model)

    @functools.cached_property
    def layer(self) -> OutputLayer:
        """The output layer, or an error for a model that has no labels."""
        if not self.model.is_supervised:
            raise ValueError("the model holds word vectors; predicting needs a supervised model")
        return OutputLayer.of(self.model)

    @functools.cached_property
    def input_rows(self) -> InputRows:
        """The rows as the dictionary numbers them, which the encoder's may not be."""
        return InputRows.of(self.model.input)

    def expect(self, texts: object, n_threads: int) -> None:
        """Fold at once if a list will repay it, judging by a sample of its texts."""
        if isinstance(texts, list) and self._bytes_before_folding < math.inf:
            step = 1 + len(texts) // _SAMPLED_TEXTS
            n_bytes = step * sum(len(text) for text in texts[::step] if isinstance(text, str))
            self._fastest_for(n_bytes * (n_bytes > self._bytes_before_folding), n_threads)

    def for_long_job(self, n_threads: int) -> "Predictor":
        """The predictor that is fastest in the long run. It will not fold any further."""
        return self._fastest_for(sys.maxsize, n_threads)

    @property
    def are_labels_exclusive(self) -> bool:
        """Whether a text's probabilities sum to 1."""
        layer = self.layer
        return layer.is_softmax or (layer.is_tree and not layer.is_calibrated)

    def _fastest_for(self, n_bytes: int, n_threads: int = 1) -> "Predictor":
        """This predictor, or its folded twin once that has paid for itself."""
        self._bytes_before_folding -= n_bytes
        if self._bytes_before_folding < 0:
            self._bytes_before_folding = math.inf  # other threads go on unfolded meanwhile
            self._folded = Predictor(for_long_jobs(self.model, self.layer, n_threads))
        return self._folded or self

    def rank(
        self,
        texts: Spans,
        k: int,
        threshold: float = 0.0,
        allowed: Array = ALL_LABELS,
        add_end: bool = True,
        guess_empty: bool = False,
        calibrate: bool = True,
    ) -> Ranking:
        """The best `k` labels of each text; all for -1. One without rows gets none, or a guess."""
        k, fastest = self.check_request(k, threshold), self._fastest_for(int(texts.lengths.sum()))
        parts = []
        step = max(1, _MAX_FLOATS_AT_ONCE // max(k, fastest.layer.rows.dim))
        for span in spans_of(texts.size, step):
            hidden, counts = fastest.vectorizer.encode(texts.select(slice(*span)), add_end)
            parts.append(
                fastest.rank_hidden(hidden, counts, k, threshold, allowed, guess_empty, calibrate)
            )
        return join_rankings(parts)

    def rank_hidden(
        self,
        hidden: Rows,
        counts: Array,
        k: int,
        threshold: float = 0.0,
        allowed: Array = ALL_LABELS,
        guess_empty: bool = False,
        calibrate: bool = True,
    ) -> Ranking:
        """`rank` for texts that this predictor's vectorizer has encoded, and a checked `k`."""
        layer = self.layer if calibrate else self.layer._replace(is_calibrated=False)
        if guess_empty and not len(allowed) and layer.is_tree:
            allowed = np.ones(self.n_labels, np.bool_)  # so that it gives even unlikely labels
        search = Search.of(layer, len(counts))
        ranking = _room_for_ranking(len(counts), k)
        state = Packed(layer, search, hidden, counts, ranking, guess_empty)
        end = rank_labels(state, k, float(threshold), allowed)
        if end < 0:
            raise ValueError(_NOT_FINITE)
        return Ranking(ranking.labels.trimmed(), ranking.probabilities[:end].copy())

    def likeliest_labels(self, texts: Spans) -> Array:
        """Each text's first label. That needs no calibration, so a tree is only searched."""
        return self.rank(texts, 1, guess_empty=True, calibrate=False).labels.items

    def rank_one(
        self, text: bytes, k: int, threshold: float, allowed: Array
    ) -> tuple[list[int], Array]:
        """`rank` for one text, as label ids and float64 probabilities, with the least overhead."""
        if k == -1 and self.n_labels:
            k = self.n_labels
        if type(k) is not int or not 0 < k <= self.n_labels or threshold != threshold:
            k = self.check_request(k, threshold)
        fastest = self._fastest_for(len(text))
        workspace = fastest.vectorizer.borrow_with(text)
        rank, state, ids, probabilities = workspace.ranker or fastest._prepare_ranker(workspace)
        end = rank(state, k, threshold, allowed)
        if end < 0:
            raise ValueError(_NOT_FINITE)
        result = ids[:end].tolist(), probabilities[:end].astype(_FLOAT64)
        fastest.vectorizer.give_back(workspace)
        return result

    def _prepare_ranker(self, workspace: Workspace) -> tuple[Any, ...]:
        ranking = _room_for_ranking(1, self.n_labels)
        state = Packed(
            self.layer, Search.of(self.layer), workspace.hidden, workspace.counts, ranking, False
        )
        rank = specialized(rank_labels, state, 1, 0.0, ALL_LABELS)
        workspace.ranker = ranker = rank, state, ranking.labels.items.data, ranking.probabilities
        return ranker

    def logits(self, texts: Spans) -> Array:
        """Every label's logit, or under an uncalibrated tree its log-probability."""
        fastest = self._fastest_for(int(texts.lengths.sum()))
        logits = score_hidden(fastest.layer, *fastest.vectorizer.encode(texts))
        if not np.isfinite(logits).all():
            raise ValueError(_NOT_FINITE)
        return logits

    def check_request(self, k: int, threshold: float) -> int:
        """How many labels a user's `k` asks for, or an error if they cannot be predicted."""
        n_labels = self.layer.n_labels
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
