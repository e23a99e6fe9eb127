"""A fastText model object's methods for predicting and testing."""

import contextlib
import gc
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from fasttext_py.api.meter import Meter
from fasttext_py.api.state import ModelState, with_errors
from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import parallel_map
from fasttext_py.model.settings import check_threads
from fasttext_py.prediction.evaluation import evaluate_file
from fasttext_py.prediction.explanation import explain, likeliest_label, top_features
from fasttext_py.prediction.predictor import ALL_LABELS, join_rankings
from fasttext_py.prediction.ranking import Ranking
from fasttext_py.text.files import FilePath
from fasttext_py.text.spans import checked_text, encode, text_blocks


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Making a list a text sets off collections, which find nothing and outlast the predictions."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class LabelMethods(ModelState):
    """Predictions, and their scores on labelled files."""

    def predict(
        self,
        text: str | bytes | Iterable[str],
        k: int = 1,
        threshold: float = 0.0,
        on_unicode_error: str = "strict",
        labels: Iterable[str] | None = None,
        thread: int = 1,
    ) -> Any:
        """The likeliest labels of a text and their probabilities; for a list, a list of each.

        Args:
            text: One text, or a list, iterable or Arrow array of them.
            k: The most labels to give a text; -1 for all.
            threshold: The least probability to give.
            on_unicode_error: How to decode a label that is no UTF-8, as in `bytes.decode`.
            labels: Give only these labels. Their probabilities stay as they are.
            thread: The threads that share a list.
        """
        names = self._label_names
        if on_unicode_error != "strict":
            names = [with_errors(name, on_unicode_error) for name in names]
        allowed = ALL_LABELS if labels is None else self._mask_of(labels)
        if isinstance(text, (str, bytes)):
            ids, probabilities = self._predictor.rank_one(
                checked_text(text, 0), k, threshold, allowed
            )
            if len(ids) == 1:
                return (names[ids[0]],), probabilities
            return itemgetter(*ids)(names) if ids else (), probabilities

        ranked, probabilities = self._rank(text, k, threshold, allowed, thread)
        table = self._label_table if names is self._label_names else np.array(names, object)
        found = table[ranked.items]
        with _without_garbage_collection():
            if width := ranked.common_size:
                return found.reshape(-1, width).tolist(), list(probabilities.reshape(-1, width))
            return ranked.cut(found.tolist()), ranked.cut(probabilities)

    def _rank(
        self, texts: Iterable[str], k: int, threshold: float, allowed: Array, thread: int
    ) -> Ranking:
        self._predictor.check_request(k, threshold)
        self._predictor.expect(texts, n_threads := check_threads(thread))
        return join_rankings(
            parallel_map(
                lambda _, block: self._predictor.rank(block, k, threshold, allowed),
                text_blocks(texts),
                n_threads,
            )
        )

    def predict_arrays(
        self,
        texts: Iterable[str],
        k: int = 1,
        threshold: float = 0.0,
        labels: Iterable[str] | None = None,
        thread: int = 1,
    ) -> tuple[Array, Array]:
        """`predict` as two arrays with a row for each of `texts`: label ids, and probabilities.

        `k`, `threshold`, `labels` and `thread` are as in `predict`. The ids are places in the
        model's labels. Where a text has fewer than `k` labels, the id is -1 and the probability 0.
        """
        allowed = ALL_LABELS if labels is None else self._mask_of(labels)
        width = min(
            self._predictor.check_request(k, threshold),
            int(allowed.sum()) or len(self._label_names),
        )
        ranked, found = self._rank(texts, k, threshold, allowed, thread)
        is_given = np.arange(width) < ranked.sizes[:, None]
        ids, probabilities = (
            np.full(is_given.shape, -1, np.int32),
            np.zeros(is_given.shape, np.float32),
        )
        ids[is_given], probabilities[is_given] = ranked.items, found
        return ids, probabilities

    def explain(self, text: str, label: str | None = None) -> list[tuple[str, float]]:
        """Each word of `text` with its contribution to `label`, by default the likeliest.

        The contributions add up to the label's logit, or under `hs` to the signed logits on its
        path. The last, of `</s>`, is the bias. An n-gram of words is split evenly among them.
        """
        encoded = checked_text(text, 0)
        chosen = (
            likeliest_label(self._predictor, encoded)
            if label is None
            else self._model.label_id(label)
        )
        return explain(self._predictor, encoded, chosen)

    def top_features(self, label: str, k: int = 20) -> list[tuple[str, float]]:
        """The `k` words that `label` relies on most, each with its strength."""
        return top_features(self._predictor, self._model.label_id(label), k)

    def _mask_of(self, labels: Iterable[str]) -> Array:
        names = [labels] if isinstance(labels, str) else list(labels)
        ids = self._model.dictionary.label_ids([encode(str(name)) for name in names])
        if not names or ids.min() < 0:
            unknown = f"{names[ids.argmin()]!r} is not one" if names else "none was given"
            raise ValueError(
                f"labels must be the model's, such as {self._label_names[:2]}; {unknown}"
            )
        mask = np.zeros(len(self._label_names), np.bool_)
        mask[ids] = True
        return mask

    def test(self, path: FilePath, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of labelled lines in the file `path`, and the precision and recall on them.

        `k` and `threshold` are as in `predict`.
        """
        evaluation = evaluate_file(self._predictor, path, k, threshold)
        return evaluation.n_texts, *evaluation.scores()[:2]

    def test_label(
        self, path: FilePath, k: int = 1, threshold: float = 0.0
    ) -> dict[str, dict[str, float]]:
        """Each label's precision, recall and f1score on `path`; NaN where nothing was counted.

        `k` and `threshold` are as in `predict`.
        """
        evaluation = evaluate_file(self._predictor, path, k, threshold)
        return {
            name: dict(
                zip(("precision", "recall", "f1score"), evaluation.scores(label), strict=True)
            )
            for label, name in enumerate(self._label_names)
        }

    def get_meter(self, path: FilePath, k: int = -1) -> Meter:
        """Precision against recall on the file `path`, from the best `k` labels of each line."""
        evaluation = evaluate_file(self._predictor, path, k, 0.0, keep_predictions=True)
        return Meter(evaluation, lambda name: int(self._mask_of(name).argmax()))
