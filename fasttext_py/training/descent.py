"""Stochastic gradient descent for the classifier."""

from collections.abc import Iterator
from dataclasses import dataclass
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
from fasttext_py.compute.threads import even_spans, parallel_map
from fasttext_py.model.settings import Settings
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.features import (
    Features,
    RowLister,
    count_features,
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
from fasttext_py.training.progress import Progress
from fasttext_py.training.replicas import Replica, SharedOutput, merge, use_copies
from fasttext_py.training.run import Run
from fasttext_py.training.weights import DIVERGED

# A batch takes a few milliseconds: long enough to hide Python, short enough for Ctrl-C.
_FLOATS_PER_BATCH = 1 << 24
_MOST_ROWS_PER_BATCH = 1 << 18
_STEPS_PER_MERGE = 32  # more where a merge would touch more rows than a step


class Weighting(NamedTuple):
    """How training departs from fastText's plain mean and single rate."""

    row_rates: Array
    text_divisors: Array
    text_rates: Array
    output_rate: float
    margin: float
    head_starts: Array  # per label, for `contest_softmax`; empty under any other loss

    @classmethod
    def plain(cls) -> "Weighting":
        """fastText's own."""
        none = np.empty(0, np.float32)
        return cls(none, none, none, 1.0, 0.0, none)


@dataclass(frozen=True)
class Examples:
    """Labelled texts, ready to be listed as rows."""

    features: Features
    texts: Lists
    labels: Lists
    label_counts: Array
    chosen: Array  # the texts to train on


class _Batch(NamedTuple):
    epoch: int
    texts: Array
    most_rows: int
    first_rate: float
    last_rate: float


def descend(
    examples: Examples,
    input_rows: Rows,
    output_rows: Rows,
    weighting: Weighting,
    settings: Settings,
    run: Run,
) -> None:
    """Train the rows in place, without locks."""
    labelled = examples.chosen
    loss = LossFunction.of(settings.loss, examples.label_counts, settings.neg)
    n_words, n_rows = examples.texts.sizes, count_features(examples.features, examples.texts)
    output_rows_per_step = loss.usual_rows
    shared = SharedOutput(output_rows, loss, run.n_threads)
    rows_per_step = n_rows[labelled].mean() + output_rows_per_step
    interval = round(_STEPS_PER_MERGE * max(1, shared.n_copied / rows_per_step))
    batches = _batches(labelled, n_rows, output_rows_per_step, settings, run.generator)
    seeds = run.generator.spawn(run.n_threads)
    states: dict[int, tuple[RowLister, Replica, Step]] = {}

    def train(thread: int, batch: _Batch) -> None:
        if thread not in states:
            lister = RowLister(examples.features, examples.texts)
            replica = shared.replica(thread)
            step = Step.of(
                loss, settings.dim, 0, seeds[thread], first_row=replica.shift * (replica.size > 0)
            )
            states[thread] = lister, replica, step
        lister, replica, step = states[thread]
        rows = lister.list_rows(batch.texts, batch.most_rows)
        summed_loss = _train_batch(
            batch, rows, examples.labels, input_rows, replica, interval, loss, weighting, step
        )
        progress.report(batch.epoch, int(n_words[batch.texts].sum()), summed_loss, len(batch.texts))

    words_per_epoch = int(n_words[labelled].sum())
    with Progress(settings.epoch, words_per_epoch, settings.lr, run) as progress:
        parallel_map(train, batches, run.n_threads)
        if not shared.finish():
            raise progress.diverged()


def _batches(
    labelled: Array,
    n_rows: Array,
    output_rows_per_step: int,
    settings: Settings,
    generator: np.random.Generator,
) -> Iterator[_Batch]:
    """The texts of each epoch in a new order, with a rate that falls to zero over the run."""
    rows_per_batch = min(_MOST_ROWS_PER_BATCH, _FLOATS_PER_BATCH // settings.dim)
    n_steps = settings.epoch * len(labelled)
    for epoch in range(settings.epoch):
        order = generator.permutation(labelled)
        work = offsets_of(n_rows[order] + output_rows_per_step)
        for span in even_spans(work, rows_per_batch):
            first, last = (settings.lr * (1 - (epoch * len(order) + n) / n_steps) for n in span)
            most_rows = int(work[span[1]] - work[span[0]])
            yield _Batch(epoch, order[slice(*span)], most_rows, float(first), float(last))


@kernel
def _train_batch(
    batch: _Batch,
    rows: Lists,
    labels: Lists,
    input_rows: Rows,
    output: Replica,
    merge_interval: int,
    loss: LossFunction,
    weighting: Weighting,
    step: Step,
) -> float:
    """One step for each text. Returns the summed loss, or NaN once the run has diverged."""
    dim, n_texts = input_rows.dim, len(batch.texts)
    is_weighted = len(weighting.text_divisors) > 0
    summed_loss, until_merge = 0.0, merge_interval
    for index in range(n_texts):
        prefetch_lists(labels, batch.texts, index)
        text, start, end = batch.texts[index], rows.offsets[index], rows.offsets[index + 1]
        targets = items_of(labels, text)
        rate = batch.first_rate + (batch.last_rate - batch.first_rate) * index / n_texts
        rate *= weighting.text_rates[text] if is_weighted else 1
        share = 1 / (weighting.text_divisors[text] if is_weighted else max(1, end - start))
        clear(step.hidden, dim)
        sum_rows(input_rows, rows.items, start, end, step.hidden)
        scale(step.hidden, dim, share)
        size = squared_norm(step.hidden, dim)

        is_contest = len(weighting.head_starts) > 0
        if loss.kind == HS or loss.kind == NS:
            target = targets[random_below(step.stream, len(targets))]
            n_listed = list_target(loss, target, output.rows, step, np.int64(0))
            use_copies(output, step.listed, n_listed)
        else:
            # fastText draws one target a visit, which on average is this even share.
            truth = 1 / len(targets) if loss.kind == SOFTMAX and not is_contest else 1.0
            n_listed = list_all(loss, targets, truth, step)
        dot_rows(output.rows, step.listed, n_listed, step.hidden, step.scores)
        if is_contest:
            contest_softmax(n_listed, targets, weighting.margin, weighting.head_starts, step)
        elif loss.kind == SOFTMAX:
            softmax(step.scores, n_listed, step.scores)
        else:
            sigmoid(step.scores, n_listed, step.scores)

        if is_weighted:
            scale(step.hidden, dim, weighting.output_rate)
        summed_loss += learn(loss, output.rows, n_listed, rate, step)
        scale(step.gradient, dim, share)
        movement = squared_norm(step.gradient, dim)
        if not size + movement < DIVERGED:
            return np.nan
        if movement > 0:
            add_to_rows(input_rows, rows.items, start, end, step.gradient, weighting.row_rates)
        until_merge -= 1
        if until_merge == 0 or index == n_texts - 1:
            merge(output)
            until_merge = merge_interval
    return summed_loss
