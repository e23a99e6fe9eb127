"""What an optimizer is given: rows, examples and the rule by which the rows learn."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.shards import Shards
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Settings
from fasttext_py.text.spans import Spans
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.run import Run


class Weighting(NamedTuple):
    """How the weighted algorithm departs from fastText's single rate and plain losses."""

    row_rates: Array
    output_rate: float
    # The mean dot product of two texts, as vectors of weighted counts with unit length.
    similarity: float = 0.0
    max_batch_step: float = 0.0  # the most that rate times texts times similarity may be
    negligible_error: float = 0.0  # a text whose errors are all smaller is learnt already
    error_unit: float = 0.0  # smaller errors are rounded to this or to zero
    # The row of `</s>` enters the hidden vector over its scale, and not over the text's divisor,
    # times `(typical_divisor / divisor) ** intercept_power`.
    intercept_row: int = -1
    intercept_scale: float = 1.0
    intercept_rate: float = 0.0
    intercept_power: float = 0.0
    typical_divisor: float = 1.0
    # The labels that a text is scored against, if the loss lists all; otherwise 0.
    n_candidates: int = 0
    margin: float = 0.0
    has_none_label: bool = False


class Pause(NamedTuple):
    """Withheld texts miss the first epochs, are scored, and then catch up on those epochs."""

    n_epochs: int
    score: Callable[[], None]
    catch_up_rate: float  # as a share of the rate that the epochs had


class EpochTotals(NamedTuple):
    """What one pass over all examples visits."""

    n_texts: int
    n_words: int
    n_rows: int


@dataclass(frozen=True)
class TrainingProblem:
    """Rows, and what to train them on."""

    examples: Shards[Examples]
    input: Rows
    output: Rows
    label_counts: Array
    weighting: Weighting | None  # None for fastText's algorithm
    settings: Settings
    snapshot: Callable[[Spans], Model]  # a model of the rows as they are now, for these words
    stretch: tuple[float, float] = (0.0, 1.0)  # of the rate's fall to zero
    pause: Pause | None = None

    @classmethod
    def of(
        cls,
        model: Model,
        examples: Shards[Examples],
        weighting: Weighting | None,
        settings: Settings,
    ) -> "TrainingProblem":
        """The problem that trains a model's own rows."""
        assert isinstance(model.input, Rows) and isinstance(model.output, Rows)
        counts = model.dictionary.label_counts
        return cls(
            examples, model.input, model.output, counts, weighting, settings, lambda _: model
        )

    def round(self, number: int) -> "TrainingProblem":
        """One of the epochs, with its part of the schedule."""
        stretch = number / self.settings.epoch, (number + 1) / self.settings.epoch
        return replace(self, settings=replace(self.settings, epoch=1), stretch=stretch)

    def count_epoch(self) -> EpochTotals:
        """The totals of all shards."""
        return EpochTotals(*self.examples.reduce(_count_visits, operator.add).tolist())

    def rates_after(self, n_visits: Array, totals: EpochTotals) -> Array:
        """The learning rate after each number of visits. It falls linearly."""
        start, end = self.stretch
        fall = (end - start) / max(1, self.settings.epoch * totals.n_texts)
        return self.settings.lr * (1 - start - fall * n_visits)


# `optimize`, or something that calls it round by round.
Optimizer = Callable[[TrainingProblem, Run], None]


def _count_visits(examples: Examples) -> Array:
    visits = examples.visits
    return np.array(
        [len(visits), examples.texts.sizes[visits].sum(), examples.n_rows[visits].sum()]
    )
