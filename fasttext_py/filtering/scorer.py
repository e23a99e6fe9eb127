"""Runs all models over a block of texts, and makes the columns that its rows get."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array, offsets_of, positions_in_runs
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.filtering.rules import Keep, Top, check_model_name
from fasttext_py.model.model import Model
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.prediction.probabilities import likeliest, log_odds
from fasttext_py.text.spans import Spans, are_blank

NO_LABEL = -1

_MAX_HIDDEN_FLOATS = 1 << 18


class Scorer:
    """Its answers are records of `answer_type`, one for each text:

    - `labels` and `probabilities`: each model's likeliest label; `NO_LABEL` for a blank text
    - `logits`: for each `Top` rule
    - `passes`: whether every `Keep` rule holds
    """

    def __init__(
        self,
        models: Mapping[str, Model],
        keeps: Sequence[Keep],
        tops: Sequence[Top],
        by_line: Sequence[str],
        n_threads: int,
    ) -> None:
        for name, model in models.items():
            if not model.is_supervised:
                raise ValueError(f"the model {name!r} holds word vectors, and has no labels")
        for name in by_line:
            check_model_name(name, models)
        self.models, self.keeps, self.tops, self.by_line = models, keeps, tops, by_line
        # Folded now, all workers share one table, and a text scores the same wherever it stands.
        self._predictors = {
            name: Predictor(model).for_long_job(n_threads) for name, model in models.items()
        }
        # The last name is that of `NO_LABEL`.
        self.label_names = {
            name: np.array([*model.bare_labels, None], object) for name, model in models.items()
        }
        self.answer_type = np.dtype(
            [
                ("labels", np.int32, (len(models),)),
                ("probabilities", np.float32, (len(models),)),
                ("logits", np.float32, (len(tops),)),
                ("passes", np.bool_),
            ]
        )

    @property
    def column_types(self) -> dict[str, Any]:
        """The names and types of `columns`."""
        types: dict[str, Any] = {}
        for name in self.models:
            types |= {f"{name}_label": str, f"{name}_probability": float}
            if name in self.by_line:
                types[f"{name}_line_labels"] = list[str]
                types[f"{name}_line_probabilities"] = list[float]
        return types

    def answers(self, texts: Spans) -> Array:
        """The record of each text."""
        answers = np.zeros(texts.size, self.answer_type)
        answers["labels"] = NO_LABEL
        answers["passes"] = not (self.keeps or self.tops)
        present = np.flatnonzero(~are_blank(texts))
        widest = max(predictor.model.settings.dim for predictor in self._predictors.values())
        for first, last in spans_of(len(present), max(1, _MAX_HIDDEN_FLOATS // widest)):
            some = present[first:last]
            answers[some] = self._answer(texts.select(some))
        return answers

    def _answer(self, texts: Spans) -> Array:
        answers = np.zeros(texts.size, self.answer_type)
        answers["passes"] = True
        for number, (name, predictor) in enumerate(self._predictors.items()):
            hidden, counts = predictor.vectorizer.encode(texts)
            labels, probabilities = predictor.rank_hidden(hidden, counts, 1, guess_empty=True)
            answers["labels"][:, number] = labels.items
            answers["probabilities"][:, number] = probabilities
            for keep in self.keeps:
                if keep.model == name:
                    answers["passes"] &= _reaches(
                        keep, predictor, hidden, counts, labels.items, probabilities
                    )
            for place, top in enumerate(self.tops):
                if top.model == name:
                    answers["logits"][:, place] = log_odds(predictor, hidden, counts, top.label)
        return answers

    def columns(self, texts: Spans, answers: Array, is_kept: Array) -> list[list[Any]]:
        """The cells of the added columns. Lines are labelled only in the rows that are kept."""
        columns = []
        for number, name in enumerate(self.models):
            labels = answers["labels"][:, number]
            columns += self._cells(name, labels, answers["probabilities"][:, number])
            if name in self.by_line:
                columns += self._line_cells(name, texts, is_kept & (labels != NO_LABEL))
        return columns

    def _cells(self, name: str, labels: Array, probabilities: Array) -> list[list[Any]]:
        numbers = probabilities.astype(object)
        numbers[labels == NO_LABEL] = None
        return [self.label_names[name][labels].tolist(), numbers.tolist()]

    def _line_cells(self, name: str, texts: Spans, is_wanted: Array) -> list[list[Any]]:
        wanted = np.flatnonzero(is_wanted)
        lines, offsets = _lines_in(texts.select(wanted))
        labels = np.full(lines.size, NO_LABEL)
        probabilities = np.zeros(lines.size)
        present = np.flatnonzero(~are_blank(lines))
        found = likeliest(self._predictors[name], lines.select(present), 1)
        labels[present], probabilities[present] = (values[:, 0] for values in found)
        columns = []
        for of_lines in self._cells(name, labels, probabilities):
            cells: list[Any] = [None] * texts.size
            for row, start, end in zip(wanted.tolist(), offsets, offsets[1:], strict=False):
                cells[row] = of_lines[start:end]
            columns.append(cells)
        return columns


def _reaches(
    keep: Keep,
    predictor: Predictor,
    hidden: Rows,
    counts: Array,
    best_labels: Array,
    best_probabilities: Array,
) -> Array:
    """Whether a rule holds. The likeliest label settles that for most texts."""
    allowed = np.zeros(predictor.n_labels, np.bool_)
    allowed[keep.labels] = True
    least = np.float64(keep.min_probability)
    reaches = best_probabilities.astype(np.float64) >= least
    is_open = reaches & ~allowed[best_labels]
    if predictor.are_labels_exclusive and least > 0.5:
        return reaches & ~is_open
    if is_open.any():
        ranking = predictor.rank_hidden(
            Rows.of(hidden.matrix[is_open]), counts[is_open], 1, allowed=allowed, guess_empty=True
        )
        reaches[is_open] = ranking.probabilities.astype(np.float64) >= least
    return reaches


def _lines_in(texts: Spans) -> tuple[Spans, list[int]]:
    """The parts of the texts between line feeds, and where each text's first one is among them."""
    line_feeds = np.flatnonzero(texts.data == ord("\n"))
    firsts, lasts = np.searchsorted(line_feeds, texts.bounds.T)
    inner = line_feeds[positions_in_runs(firsts, lasts - firsts)]
    feeds_before = offsets_of(lasts - firsts)
    starts = np.insert(inner + 1, feeds_before[:-1], texts.bounds[:, 0])
    ends = np.insert(inner, feeds_before[1:], texts.bounds[:, 1])
    lines = Spans(texts.data, np.column_stack((starts, ends)))
    return lines, offsets_of(lasts - firsts + 1).tolist()
