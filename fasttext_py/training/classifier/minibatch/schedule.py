"""Orders the texts, cuts them into minibatches, and has threads train on those."""

import math

import numpy as np

from fasttext_py.compute.memory import Array, aligned_zeros, offsets_of
from fasttext_py.compute.phases import Phases
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.simd import LANES
from fasttext_py.text.lists import Lists
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.classifier.minibatch.batches import BatchIndexer, Minibatches
from fasttext_py.training.classifier.minibatch.candidates import (
    draw_candidates,
    inclusion_probabilities,
)
from fasttext_py.training.classifier.minibatch.errors import OutputState
from fasttext_py.training.classifier.minibatch.steps import (
    N_PHASES,
    Scratch,
    ShardRows,
    Workspace,
    train_minibatches,
)
from fasttext_py.training.classifier.problem import EpochTotals, TrainingProblem, Weighting
from fasttext_py.training.classifier.row_parts import MAX_PARTS, by_part
from fasttext_py.training.features import COPY_SLACK
from fasttext_py.training.losses import LossFunction
from fasttext_py.training.progress import BatchReport, Progress
from fasttext_py.training.run import Run

# Work is counted in cache lines, whatever the processor's registers, so no batch depends on those.
_LINE_FLOATS = 16
_MAX_BATCH_TEXTS, _MIN_BATCHES_PER_EPOCH = 1024, 32
# Where the output rows learn too, they and the intercept would drive each other in a larger batch.
_MAX_BATCH_TEXTS_WITH_OUTPUT = 16
# The rows that a batch has read should still be in the cache when it changes them.
_MAX_BATCH_LINES = 1 << 20
# Threads pass the rows of a smaller batch back and forth for longer than they work on them.
_MIN_ROWS_PER_PART = 1 << 14
# A call of the kernel is long enough to hide Python, and short enough for Ctrl-C.
_LINES_PER_CALL = 1 << 23
_TEXTS_PER_DRAW, _MAX_DRAWS_PER_CALL = 64, 1 << 22


def optimize_in_minibatches(problem: TrainingProblem, weighting: Weighting, run: Run) -> None:
    """Train the rows in place."""
    settings, pause, totals = problem.settings, problem.pause, problem.count_epoch()
    n_early_epochs = pause.n_epochs if pause else 0
    with Progress(settings.epoch, totals.n_words, settings.lr, run) as progress:
        epochs = _Epochs(problem, weighting, totals, progress, run)
        if pause:
            for epoch in range(n_early_epochs):
                epochs.train(epoch, withheld=False)
            pause.score()
            for epoch in range(n_early_epochs):
                epochs.train(epoch, withheld=True, rate_share=pause.catch_up_rate)
        for epoch in range(n_early_epochs, settings.epoch):
            epochs.train(epoch)
        progress.check_finite(problem.output)


class _Epochs:
    """Passes over the shards and their texts in a random order."""

    def __init__(
        self,
        problem: TrainingProblem,
        weighting: Weighting,
        totals: EpochTotals,
        progress: Progress,
        run: Run,
    ) -> None:
        self._problem, self._totals, self._progress = problem, totals, progress
        self._generator = run.generator
        self._trainer = _Trainer(problem, weighting, totals, run)
        self._is_learnt: dict[int, Array] = {}
        self._current_shard = -1

    def train(self, epoch: int, withheld: bool | None = None, rate_share: float = 1.0) -> None:
        """Visit all texts, or those that are or are not `withheld`.

        A text that was learnt already at its last visit sits this one out.
        """
        problem, n_done = self._problem, epoch * self._totals.n_texts
        for shard in self._generator.permutation(len(problem.examples)).tolist():
            examples = problem.examples[shard]
            order = self._generator.permutation(examples.visits)
            places = np.arange(len(order))
            if withheld is not None:
                places = places[examples.is_withheld[order] == withheld]
            texts, rates = order[places], problem.rates_after(n_done + places, self._totals)
            n_done += len(order)
            if len(texts):
                self._visit(epoch, shard, examples, texts, rate_share * rates)

    def _visit(
        self, epoch: int, shard: int, examples: Examples, texts: Array, rates: Array
    ) -> None:
        is_learnt = self._is_learnt.setdefault(shard, np.zeros(examples.texts.size, bool))
        if shard != self._current_shard:
            self._current_shard = shard
            self._trainer.turn_to(examples, is_learnt)
        is_skipped, sizes = is_learnt[texts], examples.texts.sizes
        skipped, texts, rates = texts[is_skipped], texts[~is_skipped], rates[~is_skipped]
        is_learnt[skipped] = False
        self._progress.report(BatchReport(epoch, int(sizes[skipped].sum()), 0.0, len(skipped)))
        while len(texts):
            n_texts, summed_loss = self._trainer.train_first(texts, rates)
            n_words = int(sizes[texts[:n_texts]].sum())
            self._progress.report(BatchReport(epoch, n_words, summed_loss, n_texts))
            texts, rates = texts[n_texts:], rates[n_texts:]


class _Trainer:
    """Holds what the kernel needs from call to call."""

    def __init__(
        self, problem: TrainingProblem, weighting: Weighting, totals: EpochTotals, run: Run
    ) -> None:
        settings, dim = problem.settings, problem.input.dim
        self._input, self._weighting, self._generator = problem.input, weighting, run.generator
        self._loss = LossFunction.of(settings.loss, problem.label_counts, settings.neg)
        self._chances = inclusion_probabilities(problem.label_counts, weighting.n_candidates)
        self._output = OutputState.of(
            problem.output, self._loss, weighting, self._chances, run.generator
        )
        self._output_rows = 0 if self._output.is_identity else weighting.n_candidates
        rows_per_text = max(1, totals.n_rows / max(1, totals.n_texts))
        input_lines = rows_per_text * math.ceil(dim / _LINE_FLOATS)
        self._lines_per_text = input_lines + self._output_rows * dim / _LINE_FLOATS + 1
        max_texts = min(_MAX_BATCH_LINES / input_lines, totals.n_texts / _MIN_BATCHES_PER_EPOCH)
        self._max_batch_size = int(np.clip(max_texts, 1, _MAX_BATCH_TEXTS))
        if weighting.output_rate > 0:
            self._max_batch_size = min(self._max_batch_size, _MAX_BATCH_TEXTS_WITH_OUTPUT)
        batch_rows = (rows_per_text + self._output_rows / 8) * self._batch_size(settings.lr / 2)
        max_parts = min(MAX_PARTS, run.n_threads) if problem.input.are_separate else 1
        self._n_parts = int(np.clip(batch_rows / _MIN_ROWS_PER_PART, 1, max_parts))
        self._space = self._new_workspace(0, 0)
        self._scratches = self._new_scratches(0, 0)

    def turn_to(self, examples: Examples, is_learnt: Array) -> None:
        """Take the next texts from these examples."""
        word_rows, ngram_rows = examples.row_lists()
        self._examples = examples
        self._indexer = BatchIndexer(examples.texts, word_rows.size, self._n_parts)
        self._shard = ShardRows(
            word_rows,
            ngram_rows,
            by_part(word_rows, self._n_parts),
            by_part(ngram_rows, self._n_parts),
            examples.labels,
            examples.text_divisors,
            is_learnt,
        )

    def train_first(self, texts: Array, rates: Array) -> tuple[int, float]:
        """Train on some of the first `texts`. Returns how many, and their summed loss."""
        batch_size = self._batch_size(rates[0])
        n_batches = min(
            _LINES_PER_CALL / (batch_size * self._lines_per_text),
            _MAX_DRAWS_PER_CALL / self._loss.n_targets,
        )
        n_texts = min(len(texts), batch_size * math.ceil(n_batches))
        texts, rates = texts[:n_texts], rates[:n_texts]
        bounds = np.append(np.arange(0, n_texts, batch_size), n_texts)
        draws = bounds[:-1] // _TEXTS_PER_DRAW
        candidates = draw_candidates(self._chances, draws[-1] + 1, self._generator).take(draws)
        rates = rates * self._examples.text_rates[texts]
        batches = self._indexer.index(texts.astype(np.uint32), rates, bounds, candidates)
        self._make_room(batches)
        self._space.summed_loss[0] = 0
        phases = Phases.of(N_PHASES * (len(bounds) - 1), self._n_parts)
        shared = (
            batches,
            self._text_cuts(batches),
            self._shard,
            self._input,
            self._output,
            self._loss,
            self._weighting,
            self._space,
        )
        phases.run(
            lambda thread: train_minibatches(phases, thread, *shared, self._scratches[thread])
        )
        return n_texts, float(self._space.summed_loss[0])

    def _batch_size(self, rate: float) -> int:
        """Similar texts take similar steps, so fewer of them may be summed."""
        step_per_text = max(1e-9, rate * self._weighting.similarity)
        return int(np.clip(self._weighting.max_batch_step / step_per_text, 1, self._max_batch_size))

    def _text_cuts(self, batches: Minibatches) -> Array:
        """Where each batch's texts are cut into parts of about equal work."""
        if self._n_parts == 1:
            return batches.bounds
        work = offsets_of(2 * batches.text_words.sizes + self._output_rows)
        places = np.arange(len(batches.n_words) * self._n_parts + 1) / self._n_parts
        shares = np.interp(places, np.arange(len(batches.bounds)), work[batches.bounds])
        cuts = np.searchsorted(work, shares)
        cuts[:: self._n_parts] = batches.bounds
        return cuts

    def _make_room(self, batches: Minibatches) -> None:
        n_words, n_candidates = int(batches.n_words.max()), int(batches.candidates.sizes.max())
        n_rows = int(
            np.add.reduceat(self._examples.n_rows[batches.texts], batches.bounds[:-1]).max()
        )
        space, rows = self._space, self._scratches[0].rows
        if n_words > len(space.word_vectors.matrix) or n_candidates > space.scores.dim:
            self._space = self._new_workspace(2 * n_words, n_candidates * 9 // 8)
        if n_words > rows.size or n_rows + COPY_SLACK > len(rows.items):
            self._scratches = self._new_scratches(2 * n_words, 2 * n_rows)

    def _new_workspace(self, n_words: int, n_candidates: int) -> Workspace:
        dim, n_texts = self._input.dim, self._max_batch_size
        return Workspace(
            word_vectors=Rows.zeros(n_words, dim),
            hidden=Rows.zeros(n_texts, dim),
            scores=Rows.zeros(n_texts, n_candidates + LANES),
            gradients=Rows.zeros(n_texts, dim),
            summed_loss=aligned_zeros(1, np.float64),
        )

    def _new_scratches(self, n_words: int, n_rows: int) -> list[Scratch]:
        n_words = max(n_words, self._max_batch_size)
        return [
            Scratch(
                Lists(np.empty(n_rows + COPY_SLACK, np.uint32), np.zeros(n_words + 1, np.int64)),
                np.empty(n_words + 1, np.uint32),
                np.empty(n_words + 1, np.uint32),
            )
            for _ in range(self._n_parts)
        ]
