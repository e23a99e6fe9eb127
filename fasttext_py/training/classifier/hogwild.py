"""fastText's stochastic gradient descent: a step for each text, on threads that share all rows."""

from collections.abc import Iterator
from dataclasses import replace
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
from fasttext_py.compute.threads import even_spans
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.classifier.problem import EpochTotals, TrainingProblem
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


class _Batch(NamedTuple):
    texts: Array
    rates: Array


def optimize_hogwild(problem: TrainingProblem, run: Run) -> None:
    """Train the rows in place."""
    settings, totals = problem.settings, problem.count_epoch()
    loss = LossFunction.of(settings.loss, problem.label_counts, settings.neg)
    n_output_rows = totals.n_texts * loss.usual_rows
    if totals.n_rows < _MIN_INPUT_ROWS_PER_SHARED_ROW * n_output_rows:
        run = replace(run, n_threads=1)

    def new_scratch(generator: np.random.Generator) -> Step:
        return Step.of(loss, problem.input.dim, 1, generator)

    def train(task: tuple[int, Examples, _Batch], step: Step) -> BatchReport:
        epoch, examples, batch = task
        texts, offsets = batch.texts, examples.texts.offsets
        max_rows = int(examples.n_rows[texts].sum())
        rows = list_rows(examples.features, examples.texts, texts, max_rows)
        summed_loss = _train_batch(
            batch, rows, examples.labels, problem.input, problem.output, loss, step
        )
        n_batch_words = int((offsets[1:][texts] - offsets[texts]).sum())
        return BatchReport(epoch, n_batch_words, summed_loss, len(texts))

    rows_per_batch = batch_size(
        min(_MAX_ROWS_PER_BATCH, _FLOATS_PER_BATCH // problem.input.dim),
        settings.epoch * (totals.n_rows + n_output_rows),
        run,
    )
    batches = _batches(problem, totals, rows_per_batch, loss.usual_rows, run.generator)
    progress = Progress(settings.epoch, totals.n_words, settings.lr, run)
    train_batches(batches, new_scratch, train, problem.output, progress, run)


def _batches(
    problem: TrainingProblem,
    totals: EpochTotals,
    rows_per_batch: int,
    output_rows_per_step: int,
    generator: np.random.Generator,
) -> Iterator[tuple[int, Examples, _Batch]]:
    """The shards and their texts in a new order each epoch."""
    n_done = 0
    for epoch in range(problem.settings.epoch):
        for shard in generator.permutation(len(problem.examples)):
            examples = problem.examples[shard]
            order = generator.permutation(examples.visits)
            rates = problem.rates_after(n_done + np.arange(len(order)), totals)
            if len(examples.text_rates):
                rates *= examples.text_rates[order]
            costs = offsets_of(examples.n_rows[order] + output_rows_per_step)
            for first, last in even_spans(costs, rows_per_batch):
                yield epoch, examples, _Batch(order[first:last], rates[first:last])
            n_done += len(order)


@kernel
def _train_batch(
    batch: _Batch,
    rows: Lists,
    labels: Lists,
    input_rows: Rows,
    output: Rows,
    loss: LossFunction,
    step: Step,
) -> float:
    """One step for each text. Returns the summed loss, or NaN once the run has diverged."""
    dim, summed_loss = input_rows.dim, 0.0
    for index in range(len(batch.texts)):
        prefetch_lists(labels, batch.texts, index)
        start, end = rows.offsets[index], rows.offsets[index + 1]
        targets = items_of(labels, batch.texts[index])
        share = 1 / max(1, end - start)
        clear(step.hidden, dim)
        sum_rows(input_rows, rows.items, start, end, step.hidden)
        scale(step.hidden, dim, share)
        size = squared_norm(step.hidden, dim)

        if loss.kind == HS or loss.kind == NS:
            target = targets[random_below(step.stream, len(targets))]
            n_listed = list_target(loss, target, output, step, np.int64(0))
        else:
            # fastText draws one target a visit, which on average is this even share.
            truth = 1 / len(targets) if loss.kind == SOFTMAX else 1.0
            n_listed = list_all(loss, targets, truth, step)
        dot_rows(output, step.listed, n_listed, step.hidden, step.scores)
        if loss.kind == SOFTMAX:
            softmax(step.scores, n_listed, step.scores)
        else:
            sigmoid(step.scores, n_listed, step.scores)

        summed_loss += learn(loss, output, n_listed, batch.rates[index], step)
        scale(step.gradient, dim, share)
        movement = squared_norm(step.gradient, dim)
        if not size + movement < DIVERGED:
            return np.nan
        if movement > 0:
            add_to_rows(input_rows, rows.items, start, end, step.gradient, step.weights[:0])
    return summed_loss
