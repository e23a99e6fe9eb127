"""The figures behind a report: scores, confusions, coverage and mistakes."""

import math
import threading
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.prediction.evaluation import Evaluation, evaluate
from fasttext_py.prediction.explanation import explain
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.prediction.probabilities import likeliest
from fasttext_py.text.labels import Block
from fasttext_py.text.lists import Lists
from fasttext_py.text.spans import Spans

UNKNOWN_LABEL = "(not in the model)"

_MAX_MISTAKES = 25
_MAX_WORDS_SHOWN = 150
_THRESHOLDS = np.arange(100) / 100

# The negated probability, which sorts first, then the text, the predicted label and the true ones.
_Mistake = tuple[float, bytes, int, list[int]]


def figures_of(
    predictor: Predictor,
    blocks: Iterable[Block],
    path: str,
    k: int,
    threshold: float,
    n_threads: int,
) -> tuple[Evaluation, dict[str, Any]]:
    """The evaluation, and JSON values.

    Precision and recall follow `k` and `threshold`. The rest is about each text's first label.
    """
    first, names = _FirstLabels(predictor), [*predictor.model.bare_labels, UNKNOWN_LABEL]
    evaluation = evaluate(predictor, blocks, path, k, threshold, n_threads, observe=first.observe)
    labels: list[dict[str, Any]] = [
        {
            "label": name,
            "examples": int(evaluation.true[label]),
            "predicted": int(evaluation.predicted[label]),
        }
        | _scores(evaluation, label)
        for label, name in enumerate(names)
        if evaluation.true[label] or evaluation.predicted[label]
    ]
    n_kept, n_right = np.cumsum(first.by_threshold[:, ::-1], axis=1)[:, ::-1].tolist()
    pairs = sorted(first.pairs.items(), key=lambda item: (-item[1], item[0]))
    return evaluation, {
        "examples": evaluation.n_texts,
        "k": k,
        "threshold": threshold,
        "accuracy": n_right[0] / n_kept[0],
        **_scores(evaluation, None),
        "macro_f1": float(np.mean([label["f1"] for label in labels])),
        "labels": labels,
        "confusions": [
            {"true": names[true], "predicted": names[predicted], "count": count}
            for (true, predicted), count in pairs
        ],
        "coverage": [
            {"threshold": least, "coverage": kept / n_kept[0], "accuracy": right / kept}
            for least, kept, right in zip(_THRESHOLDS.tolist(), n_kept, n_right, strict=True)
            if kept
        ],
        "mistakes": [_explained(predictor, names, mistake) for mistake in first.mistakes],
    }


class _FirstLabels:
    """Tallies of each text's likeliest label, in memory that does not grow with the texts."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._lock = predictor, threading.Lock()
        self.by_threshold = np.zeros((2, len(_THRESHOLDS)), np.int64)  # all texts, and right ones
        self.pairs: Counter[tuple[int, int]] = Counter()
        self.mistakes: list[_Mistake] = []

    def observe(self, texts: Spans, true: Lists) -> None:
        labels, probabilities = (found[:, 0] for found in likeliest(self._predictor, texts, 1))
        is_right = true.contain(labels)
        is_wrong = (true.sizes > 0) & ~is_right
        steps = np.searchsorted(_THRESHOLDS, probabilities, "right") - 1
        missed = true.where(is_wrong[true.owners])
        wrong = np.flatnonzero(is_wrong)
        worst = wrong[np.argsort(-probabilities[wrong], kind="stable")[:_MAX_MISTAKES]]
        worst_true = true.take(worst)
        mistakes = zip(
            (-probabilities[worst]).tolist(),
            texts.select(worst).to_list(),
            labels[worst].tolist(),
            worst_true.cut(worst_true.items.tolist()),
            strict=True,
        )
        with self._lock:
            self.by_threshold += [_count(steps[true.sizes > 0]), _count(steps[is_right])]
            self.pairs.update(
                zip(missed.items.tolist(), labels[missed.owners].tolist(), strict=True)
            )
            self.mistakes = sorted([*self.mistakes, *mistakes])[:_MAX_MISTAKES]


def _count(steps: Array) -> Array:
    return np.bincount(steps, minlength=len(_THRESHOLDS))


def _scores(evaluation: Evaluation, label: int | None) -> dict[str, float | None]:
    scores = (None if math.isnan(score) else score for score in evaluation.scores(label))
    return dict(zip(("precision", "recall", "f1"), scores, strict=True))


def _explained(predictor: Predictor, names: list[str], mistake: _Mistake) -> dict[str, Any]:
    negated, text, predicted, true = mistake
    rival = min(true) if min(true) < predictor.n_labels else None
    words = explain(predictor, text, predicted, rival)[:-1]
    return {
        "true": [names[label] for label in true],
        "predicted": names[predicted],
        "probability": -negated,
        "words": words[:_MAX_WORDS_SHOWN],
        "more_words": max(0, len(words) - _MAX_WORDS_SHOWN),
    }
