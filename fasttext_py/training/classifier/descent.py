"""Stochastic gradient descent for the classifier."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.activations import sigmoid, softmax
from fasttext_py.compute.jit import kernel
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
from fasttext_py.compute.threads import even_spans
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Settings
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.driver import batch_size, train_batches
from fasttext_py.training.features import (
    list_rows,
    prefetch_lists,
)
from fasttext_py.training.losses import (
    HS,
    NS,
    SOFTMAX,
    LossFunction,
    Step,
    contest_softmax,
    learn,
    list_all,
    list_target,
)
from fasttext_py.training.progress import BatchReport, Progress
from fasttext_py.training.run import Run
from fasttext_py.training.weights import DIVERGED

# A batch takes a few milliseconds: long enough to hide Python, short enough for Ctrl-C.
_FLOATS_PER_BATCH = 1 << 24
_MOST_ROWS_PER_BATCH = 1 << 18


class Weighting(NamedTuple):
    """How training departs from fastText's single rate and plain losses."""

    row_rates: Array
    output_rate: float
    margin: float
    head_starts: Array  # per label, for `contest_softmax`; empty under any other loss

    @classmethod
    def plain(cls) -> "Weighting":
        """fastText's own."""
        return cls(np.empty(0, np.float32), 1.0, 0.0, np.empty(0, np.float32))


@dataclass(frozen=True)
class Descent:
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
    ) -> "Descent":
        """The descent that trains a model's own rows."""
        assert isinstance(model.input, Rows) and isinstance(model.output, Rows)
        return cls(
            examples,
            model.input,
            model.output,
            model.dictionary.label_counts,
            weighting,
            settings,
            lambda: model,
        )

    def round(self, number: int, n_rounds: int) -> "Descent":
        """One epoch, as one of `n_rounds` that make up the whole descent."""
        stretch = number / n_rounds, (number + 1) / n_rounds
        return replace(self, settings=replace(self.settings, epoch=1), stretch=stretch)


# `descend`, or something that calls it round by round.
Descender = Callable[[Descent, Run], None]


class _Batch(NamedTuple):
    texts: Array
    first_rate: float
    last_rate: float
    text_rates: Array
    text_divisors: Array


def descend(descent: Descent, run: Run) -> None:
    """Train the rows in place, without locks."""
    settings = descent.settings
    loss = LossFunction.of(settings.loss, descent.label_counts, settings.neg)
    n_visits, n_words, n_rows = descent.examples.reduce(_epoch_totals, operator.add).tolist()

    def new_scratch(generator: np.random.Generator) -> Step:
        return Step.of(loss, descent.input.dim, 0, generator)

    def train(task: tuple[int, Examples, _Batch], step: Step) -> BatchReport:
        epoch, examples, batch = task
        texts, offsets = batch.texts, examples.texts.offsets
        rows = list_rows(
            examples.features, examples.texts, texts, int(examples.n_rows[texts].sum())
        )
        summed_loss = _train_batch(
            batch,
            rows,
            examples.labels,
            descent.input,
            descent.output,
            loss,
            descent.weighting,
            step,
        )
        n_words = int((offsets[1:][texts] - offsets[texts]).sum())
        return BatchReport(epoch, n_words, summed_loss, len(texts))

    rows_per_batch = batch_size(
        min(_MOST_ROWS_PER_BATCH, _FLOATS_PER_BATCH // descent.input.dim),
        settings.epoch * (n_rows + n_visits * loss.usual_rows),
        run,
    )
    batches = _batches(descent, n_visits, rows_per_batch, loss.usual_rows, run.generator)
    progress = Progress(settings.epoch, n_words, settings.lr, run)
    train_batches(batches, new_scratch, train, descent.output, progress, run)


def _epoch_totals(examples: Examples) -> Array:
    visits = examples.visits
    return np.array(
        [len(visits), examples.texts.sizes[visits].sum(), examples.n_rows[visits].sum()]
    )


def _batches(
    descent: Descent,
    n_visits: int,
    rows_per_batch: int,
    output_rows_per_step: int,
    generator: np.random.Generator,
) -> Iterator[tuple[int, Examples, _Batch]]:
    """The shards and their texts in a new order each epoch, with a rate that falls to zero."""
    settings, (start, end), n_done = descent.settings, descent.stretch, 0
    fall = (end - start) / max(1, settings.epoch * n_visits)
    for epoch in range(settings.epoch):
        for shard in generator.permutation(len(descent.examples)):
            examples = descent.examples[shard]
            order = generator.permutation(examples.visits)
            for span in even_spans(
                offsets_of(examples.n_rows[order] + output_rows_per_step), rows_per_batch
            ):
                first, last = (float(settings.lr * (1 - start - fall * (n_done + n))) for n in span)
                yield (
                    epoch,
                    examples,
                    _Batch(
                        order[slice(*span)],
                        first,
                        last,
                        examples.text_rates,
                        examples.text_divisors,
                    ),
                )
            n_done += len(order)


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
    summed_loss = 0.0
    for index in range(n_texts):
        prefetch_lists(labels, batch.texts, index)
        text, start, end = batch.texts[index], rows.offsets[index], rows.offsets[index + 1]
        targets = items_of(labels, text)
        rate = batch.first_rate + (batch.last_rate - batch.first_rate) * index / n_texts
        rate *= batch.text_rates[text] if len(batch.text_rates) else 1
        share = 1 / (batch.text_divisors[text] if is_weighted else max(1, end - start))
        clear(step.hidden, dim)
        sum_rows(input_rows, rows.items, start, end, step.hidden)
        scale(step.hidden, dim, share)
        size = squared_norm(step.hidden, dim)

        is_contest = len(weighting.head_starts) > 0
        if loss.kind == HS or loss.kind == NS:
            target = targets[random_below(step.stream, len(targets))]
            n_listed = list_target(loss, target, output, step, np.int64(0))
        else:
            # fastText draws one target a visit, which on average is this even share.
            truth = 1 / len(targets) if loss.kind == SOFTMAX and not is_contest else 1.0
            n_listed = list_all(loss, targets, truth, step)
        dot_rows(output, step.listed, n_listed, step.hidden, step.scores)
        if is_contest:
            contest_softmax(n_listed, targets, weighting.margin, weighting.head_starts, step)
        elif loss.kind == SOFTMAX:
            softmax(step.scores, n_listed, step.scores)
        else:
            sigmoid(step.scores, n_listed, step.scores)

        if is_weighted:
            scale(step.hidden, dim, weighting.output_rate)
        summed_loss += learn(loss, output, n_listed, rate, step)
        scale(step.gradient, dim, share)
        movement = squared_norm(step.gradient, dim)
        if not size + movement < DIVERGED:
            return np.nan
        if movement > 0:
            add_to_rows(input_rows, rows.items, start, end, step.gradient, weighting.row_rates)
    return summed_loss
