"""Stochastic gradient descent for the classifier."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.activations import sigmoid, softmax
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array, offsets_of
from fasttext_py.compute.random import random_below
from fasttext_py.compute.rows import (
    Rows,
    add_to_rows,
    clear,
    dot_rows,
    scale,
    squared_norm,
    sum_rows,
)
from fasttext_py.compute.shards import Shards
from fasttext_py.compute.simd import LANES
from fasttext_py.compute.threads import even_spans
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Settings
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.classifier.margin_softmax import (
    Candidates,
    inclusion_probabilities,
    list_candidates,
    margin_softmax,
)
from fasttext_py.training.driver import batch_size, train_batches
from fasttext_py.training.features import list_rows, prefetch_lists
from fasttext_py.training.losses import (
    HS,
    NS,
    SOFTMAX,
    LossFunction,
    Step,
    learn,
    list_all,
    list_target,
)
from fasttext_py.training.progress import BatchReport, Progress
from fasttext_py.training.run import Run
from fasttext_py.training.weights import DIVERGED

# A batch takes a few milliseconds: long enough to hide Python, short enough for Ctrl-C.
_FLOATS_PER_BATCH = 1 << 24
_MAX_ROWS_PER_BATCH = 1 << 18
# Threads that all write the same output rows pass them back and forth, and beat one thread only if
# a step has this many input rows for each of them.
_MIN_INPUT_ROWS_PER_SHARED_ROW = 16


class Weighting(NamedTuple):
    """How training departs from fastText's single rate and plain losses. The defaults do not."""

    row_rates: Array = np.empty(0, np.float32)
    output_rate: float = 1.0
    # The row of `</s>` enters the hidden vector over its scale, and not over the text's divisor,
    # times `(typical_divisor / divisor) ** intercept_power`.
    intercept_row: int = -1
    intercept_scale: float = 1.0
    intercept_rate: float = 0.0
    intercept_power: float = 0.0
    typical_divisor: float = 1.0
    # The margin softmax, which scores about so many labels; 0 for any other loss.
    n_candidates: int = 0
    margin: float = 0.0
    has_none_label: bool = False


@dataclass(frozen=True)
class TrainingProblem:
    """Rows, and what to train them on."""

    examples: Shards[Examples]
    input: Rows
    output: Rows
    label_counts: Array
    weighting: Weighting
    settings: Settings
    snapshot: Callable[[], Model]  # a model of the rows as they are now
    stretch: tuple[float, float] = (0.0, 1.0)  # of the rate's fall to zero

    @classmethod
    def of(
        cls, model: Model, examples: Shards[Examples], weighting: Weighting, settings: Settings
    ) -> "TrainingProblem":
        """The problem that trains a model's own rows."""
        assert isinstance(model.input, Rows) and isinstance(model.output, Rows)
        counts = model.dictionary.label_counts
        return cls(examples, model.input, model.output, counts, weighting, settings, lambda: model)

    def round(self, number: int) -> "TrainingProblem":
        """One of the epochs, with its part of the schedule."""
        stretch = number / self.settings.epoch, (number + 1) / self.settings.epoch
        return replace(self, settings=replace(self.settings, epoch=1), stretch=stretch)


# `optimize`, or something that calls it round by round.
Optimizer = Callable[[TrainingProblem, Run], None]


class _Batch(NamedTuple):
    texts: Array
    first_rate: float
    last_rate: float
    text_rates: Array
    text_divisors: Array
    candidates: Candidates


def optimize(problem: TrainingProblem, run: Run) -> None:
    """Train the rows in place."""
    settings, weighting = problem.settings, problem.weighting
    loss = LossFunction.of(settings.loss, problem.label_counts, settings.neg)
    n_visits, n_words, n_rows = problem.examples.reduce(_epoch_totals, operator.add).tolist()

    output_rows_per_step = weighting.n_candidates or loss.usual_rows
    learns_output = weighting.output_rate > 0
    if learns_output and n_rows < _MIN_INPUT_ROWS_PER_SHARED_ROW * output_rows_per_step * n_visits:
        run = replace(run, n_threads=1)

    def new_scratch(generator: np.random.Generator) -> tuple[Step, Rows]:
        # Output rows that do not learn are still written, so each thread gets its own.
        output = problem.output if learns_output else Rows.of(problem.output.matrix)
        return Step.of(loss, problem.input.dim, 1, generator), output

    def train(task: tuple[int, Examples, _Batch], scratch: tuple[Step, Rows]) -> BatchReport:
        epoch, examples, batch = task
        step, output = scratch
        texts, offsets = batch.texts, examples.texts.offsets
        max_rows = int(examples.n_rows[texts].sum())
        rows = list_rows(examples.features, examples.texts, texts, max_rows)
        summed_loss = _train_batch(
            batch, rows, examples.labels, problem.input, output, loss, weighting, step
        )
        n_batch_words = int((offsets[1:][texts] - offsets[texts]).sum())
        return BatchReport(epoch, n_batch_words, summed_loss, len(texts))

    rows_per_batch = batch_size(
        min(_MAX_ROWS_PER_BATCH, _FLOATS_PER_BATCH // problem.input.dim),
        settings.epoch * (n_rows + n_visits * output_rows_per_step),
        run,
    )
    batches = _batches(problem, n_visits, rows_per_batch, output_rows_per_step, run.generator)
    progress = Progress(settings.epoch, n_words, settings.lr, run)
    train_batches(batches, new_scratch, train, problem.output, progress, run)


def _epoch_totals(examples: Examples) -> Array:
    visits = examples.visits
    return np.array(
        [len(visits), examples.texts.sizes[visits].sum(), examples.n_rows[visits].sum()]
    )


def _batches(
    problem: TrainingProblem,
    n_visits: int,
    rows_per_batch: int,
    output_rows_per_step: int,
    generator: np.random.Generator,
) -> Iterator[tuple[int, Examples, _Batch]]:
    """The shards and their texts in a new order each epoch, with a rate that falls to zero."""
    settings, n_done = problem.settings, 0
    start, end = problem.stretch
    fall = (end - start) / max(1, settings.epoch * n_visits)
    chances = inclusion_probabilities(problem.label_counts, problem.weighting.n_candidates)
    for epoch in range(settings.epoch):
        for shard in generator.permutation(len(problem.examples)):
            examples = problem.examples[shard]
            order = generator.permutation(examples.visits)
            costs = offsets_of(examples.n_rows[order] + output_rows_per_step)
            for first, last in even_spans(costs, rows_per_batch):
                batch = _Batch(
                    texts=order[first:last],
                    first_rate=float(settings.lr * (1 - start - fall * (n_done + first))),
                    last_rate=float(settings.lr * (1 - start - fall * (n_done + last))),
                    text_rates=examples.text_rates,
                    text_divisors=examples.text_divisors,
                    candidates=Candidates.drawn(chances, generator),
                )
                yield epoch, examples, batch
            n_done += len(order)


@helper
def _add_vector(source: Array, factor: float, target: Array, dim: int) -> None:
    for column in range(0, dim, LANES):
        simd.add_scaled(target, column, factor, simd.load(source, column))


@kernel
def _train_batch(
    batch: _Batch,
    rows: Lists,
    labels: Lists,
    input_rows: Rows,
    output: Rows,
    loss: LossFunction,
    weighting: Weighting,
    step: Step,
) -> float:
    """One step for each text. Returns the summed loss, or NaN once the run has diverged."""
    dim, n_texts = input_rows.dim, len(batch.texts)
    is_weighted = len(batch.text_divisors) > 0
    has_intercept = weighting.intercept_row >= 0
    intercept = input_rows.values[max(0, weighting.intercept_row) * input_rows.stride :]
    summed_loss = 0.0
    for index in range(n_texts):
        prefetch_lists(labels, batch.texts, index)
        text, start, end = batch.texts[index], rows.offsets[index], rows.offsets[index + 1]
        targets = items_of(labels, text)
        rate = batch.first_rate + (batch.last_rate - batch.first_rate) * index / n_texts
        rate *= batch.text_rates[text] if len(batch.text_rates) else 1
        divisor = batch.text_divisors[text] if is_weighted else max(1, end - start)
        clear(step.hidden, dim)
        sum_rows(input_rows, rows.items, start, end, step.hidden)
        intercept_count = divisor / weighting.intercept_scale
        if weighting.intercept_power:
            intercept_count *= (weighting.typical_divisor / divisor) ** weighting.intercept_power
        if has_intercept:  # the sum has it once already
            _add_vector(intercept, intercept_count - 1, step.hidden, dim)
        scale(step.hidden, dim, 1 / divisor)
        size = squared_norm(step.hidden, dim)

        if weighting.n_candidates:
            n_listed = list_candidates(batch.candidates, targets, step)
        elif loss.kind == HS or loss.kind == NS:
            target = targets[random_below(step.stream, len(targets))]
            n_listed = list_target(loss, target, output, step, np.int64(0))
        else:
            # fastText draws one target a visit, which on average is this even share.
            truth = 1 / len(targets) if loss.kind == SOFTMAX else 1.0
            n_listed = list_all(loss, targets, truth, step)
        dot_rows(output, step.listed, n_listed, step.hidden, step.scores)
        if weighting.n_candidates:
            summed_loss += margin_softmax(
                n_listed, len(targets), weighting.margin, weighting.has_none_label, step
            )
        elif loss.kind == SOFTMAX:
            softmax(step.scores, n_listed, step.scores)
        else:
            sigmoid(step.scores, n_listed, step.scores)

        if is_weighted:
            scale(step.hidden, dim, weighting.output_rate)
        summed_loss += learn(loss, output, n_listed, rate, step)
        scale(step.gradient, dim, 1 / divisor)
        movement = squared_norm(step.gradient, dim)
        if not size + movement < DIVERGED:
            return np.nan
        if movement > 0:
            add_to_rows(input_rows, rows.items, start, end, step.gradient, weighting.row_rates)
            if has_intercept:
                row_rate = weighting.intercept_rate * weighting.intercept_scale**2
                _add_vector(step.gradient, row_rate * intercept_count, intercept, dim)
    return summed_loss
