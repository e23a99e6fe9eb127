"""The gradient steps of some minibatches, in five phases each.

1. Sum the rows of each distinct word. Threads share the words.
2. Sum each text's words and n-grams, and score it. Threads share the texts.
3. Turn the scores into gradients, on one thread.
4. Sum the gradients of each distinct word's texts. Threads share the words.
5. Add the gradients to the input rows. Each row belongs to one part, which keeps the order.

No sum depends on how the work is shared.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.bits import keep_rolled, prefetch
from fasttext_py.compute.jit import helper, kernel, view_helper
from fasttext_py.compute.memory import Array
from fasttext_py.compute.phases import FINISHED, Phases, claim_part, finish_part
from fasttext_py.compute.rows import (
    NARROW,
    Rows,
    clear,
    dot_row,
    dot_rows,
    prefetch_row,
    scale,
    squared_norm,
    sum_rows_ahead,
)
from fasttext_py.compute.simd import LANES
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.classifier.minibatch.batches import Minibatches, entries_of
from fasttext_py.training.classifier.minibatch.errors import (
    OutputState,
    learn_text,
    score_candidates,
    score_target,
    start_batch,
)
from fasttext_py.training.classifier.problem import Weighting
from fasttext_py.training.features import append_list, prefetch_lists
from fasttext_py.training.losses import LossFunction
from fasttext_py.training.weights import DIVERGED

N_PHASES = 5
_WORD_VECTORS, _SCORES, _TEXT_GRADIENTS, _WORD_GRADIENTS, _UPDATE = range(N_PHASES)
# How far ahead memory is asked for. Joined lists have more slack than those of a shard.
_TEXTS_AHEAD, _NGRAMS_AHEAD, _ROWS_AHEAD = 2, 32, 56
_HALF_NARROW, _WIDE = NARROW // 2, 4 * LANES
# So many floats of the output rows stay in the first cache while a batch's texts pass by.
_OUTPUT_TILE_FLOATS = 1 << 12


class ShardRows(NamedTuple):
    """A shard's examples. `word_rows` and `ngram_rows` are as in `Features`."""

    word_rows: Lists
    ngram_rows: Lists
    # The same lists, part after part, with only the rows that the part owns.
    word_rows_by_part: Lists
    ngram_rows_by_part: Lists
    labels: Lists
    divisors: Array
    is_learnt: Array  # per text: whether its last error was negligible


class Workspace(NamedTuple):
    """What the phases of a batch hand on."""

    word_vectors: Rows  # later their gradients
    hidden: Rows
    scores: Rows  # of the candidates
    gradients: Rows
    summed_loss: Array  # one cell; NaN once the run has diverged


class Scratch(NamedTuple):
    """One thread's own."""

    rows: Lists
    moving: Array  # the words or texts whose gradient is not zero: their places in the batch
    keys: Array  # and their ids


@kernel
def train_minibatches(
    phases: Phases,
    thread: int,
    batches: Minibatches,
    text_cuts: Array,
    shard: ShardRows,
    input_rows: Rows,
    output: OutputState,
    loss: LossFunction,
    weighting: Weighting,
    space: Workspace,
    scratch: Scratch,
) -> bool:
    """Work until all is done, which returns True, or until there is nothing to do for a while.

    `text_cuts` has, batch after batch, where each part's texts start.
    """
    while True:
        phase, part = claim_part(phases, thread)
        if part < 0:
            return bool(part == FINISHED)
        batch, stage = phase // N_PHASES, phase % N_PHASES
        is_backward = stage == _WORD_GRADIENTS
        if stage == _WORD_VECTORS or is_backward:
            _sum_for_words(
                batches,
                batch,
                part,
                phases.n_parts,
                is_backward,
                shard,
                input_rows,
                space,
                scratch.rows,
            )
        elif stage == _SCORES:
            first = text_cuts[batch * phases.n_parts + part]
            last = text_cuts[batch * phases.n_parts + part + 1]
            _sum_texts(batches, batch, first, last, shard, input_rows, weighting, space)
            if not output.is_identity:
                _score_texts(batches, batch, first, last, output.rows, space)
        elif stage == _UPDATE:
            rates, is_sparse = weighting.row_rates, output.is_identity
            _update_rows(batches, batch, part, shard, input_rows, rates, is_sparse, space, scratch)
        elif part == 0:
            _find_gradients(batches, batch, shard, input_rows, output, loss, weighting, space)
        finish_part(phases)


@view_helper
def _row(rows: Rows, row: int) -> Array:
    return rows.values[row * rows.stride :]


@helper
def _add_vector(source: Array, factor: float, target: Array, dim: int) -> None:
    for column in range(0, dim, LANES):
        simd.add_scaled(target, column, factor, simd.load(source, column))


@helper
def _intercept_share(weighting: Weighting, divisor: float) -> float:
    if weighting.intercept_power:
        return (weighting.typical_divisor / divisor) ** weighting.intercept_power
    return 1.0


@helper
def _sum_for_words(
    batches: Minibatches,
    batch: int,
    part: int,
    n_parts: int,
    is_backward: bool,
    shard: ShardRows,
    input_rows: Rows,
    space: Workspace,
    joined: Lists,
) -> None:
    """Set each of a part's word vectors to the sum of its rows, or of its texts' gradients."""
    n_words = batches.n_words[batch]
    first, last = n_words * part // n_parts, n_words * (part + 1) // n_parts
    if is_backward:
        rows, ahead = space.gradients, np.int64(0)
        ids = entries_of(batches, batch, batches.word_texts)
        ends = entries_of(batches, batch, batches.word_ends)
        joined.offsets[0] = ends[first - 1] if first else 0
        for index in range(first, last):
            joined.offsets[index - first + 1] = ends[index]
    else:
        rows, ahead, ids = input_rows, np.int64(_ROWS_AHEAD), joined.items
        _join_lists(shard.word_rows, entries_of(batches, batch, batches.words)[first:last], joined)
    for index in range(last - first):
        vector = _row(space.word_vectors, first + index)
        clear(vector, rows.dim)
        sum_rows_ahead(rows, ids, joined.offsets[index], joined.offsets[index + 1], vector, ahead)


@helper
def _sum_texts(
    batches: Minibatches,
    batch: int,
    first: int,
    last: int,
    shard: ShardRows,
    input_rows: Rows,
    weighting: Weighting,
    space: Workspace,
) -> None:
    dim = input_rows.dim
    for index in range(first, last):
        text, hidden = batches.texts[index], _row(space.hidden, index - batches.bounds[batch])
        prefetch_lists(shard.ngram_rows, batches.texts, index)
        upcoming = items_of(shard.ngram_rows, batches.texts[min(index + _TEXTS_AHEAD, last - 1)])
        for row in upcoming[:_NGRAMS_AHEAD]:
            prefetch_row(input_rows, row)
        clear(hidden, dim)
        # A loop, so that the code of the sum is compiled once.
        for is_ngrams in range(2):
            keep_rolled()
            rows = input_rows if is_ngrams else space.word_vectors
            lists, which = (shard.ngram_rows, text) if is_ngrams else (batches.text_words, index)
            start, end = lists.offsets[np.int64(which)], lists.offsets[np.int64(which) + 1]
            sum_rows_ahead(rows, lists.items, start, end, hidden, np.int64(_NGRAMS_AHEAD))
        divisor = shard.divisors[text]
        if weighting.intercept_row >= 0:
            count = divisor * _intercept_share(weighting, divisor) / weighting.intercept_scale
            # The sum has the intercept once already.
            _add_vector(_row(input_rows, weighting.intercept_row), count - 1, hidden, dim)
        scale(hidden, dim, 1 / divisor)


@helper
def _score_texts(
    batches: Minibatches, batch: int, first: int, last: int, output: Rows, space: Workspace
) -> None:
    candidates = items_of(batches.candidates, batch)
    tile = 4 * (1 + _OUTPUT_TILE_FLOATS // (4 * output.stride))
    for start in range(0, len(candidates), tile):
        size = min(tile, len(candidates) - start)
        for index in range(first - batches.bounds[batch], last - batches.bounds[batch]):
            scores = _row(space.scores, index)[start:]
            dot_rows(output, candidates[start:], size, _row(space.hidden, index), scores)


@helper
def _find_gradients(
    batches: Minibatches,
    batch: int,
    shard: ShardRows,
    input_rows: Rows,
    output: OutputState,
    loss: LossFunction,
    weighting: Weighting,
    space: Workspace,
) -> None:
    dim, step, first = input_rows.dim, output.step, batches.bounds[batch]
    candidates = items_of(batches.candidates, batch)
    start_batch(output, candidates, loss.n_targets)
    n_texts = batches.bounds[batch + 1] - first
    # Output rows that learn after the scores were taken make one more thing that texts share.
    is_output_stale = weighting.n_candidates > 0 and weighting.output_rate > 0
    if is_output_stale:
        clear(output.mean_hidden, dim)
        for index in range(n_texts):
            _add_vector(_row(space.hidden, index), 1.0, output.mean_hidden, dim)
        scale(output.mean_hidden, dim, 1 / np.sqrt(squared_norm(output.mean_hidden, dim) + 1e-30))
    for index in range(n_texts):
        prefetch_lists(shard.labels, batches.texts, first + index)
        text, hidden = batches.texts[first + index], _row(space.hidden, index)
        targets, divisor = items_of(shard.labels, text), shard.divisors[text]
        intercept_share = _intercept_share(weighting, divisor)
        shared = weighting.similarity + weighting.intercept_rate * intercept_share**2
        if is_output_stale:
            shared += weighting.output_rate * dot_row(space.hidden, index, output.mean_hidden) ** 2
        overlap = np.sqrt(shared)
        for column in range(0, dim, LANES):
            simd.store(step.hidden, column, simd.load(hidden, column))
        if weighting.n_candidates:
            scores = hidden if output.is_identity else _row(space.scores, index)
            n_listed = score_candidates(output, scores, len(candidates), targets, overlap)
        else:
            n_listed = score_target(output, loss, targets, overlap)
        text_loss, is_learnt = learn_text(
            output, loss, weighting, n_listed, len(targets), batches.rates[first + index]
        )
        space.summed_loss[0] += text_loss if squared_norm(hidden, dim) < DIVERGED else np.nan
        shard.is_learnt[text] = is_learnt
        gradient = _row(space.gradients, index)
        clear(gradient, dim)
        if is_learnt:
            continue

        if weighting.n_candidates:
            _add_vector(output.errors, overlap, output.shifts, len(candidates))
        else:
            for column in range(n_listed):
                output.shifts[step.listed[column]] += overlap * output.errors[column]
        scale(step.gradient, dim, 1 / divisor)
        if not squared_norm(step.gradient, dim) < DIVERGED:
            space.summed_loss[0] = np.nan
        _add_vector(step.gradient, 1.0, gradient, dim)
        if weighting.intercept_row >= 0:
            factor = weighting.intercept_rate * weighting.intercept_scale * intercept_share
            _add_vector(gradient, factor * divisor, _row(input_rows, weighting.intercept_row), dim)


@helper
def _update_rows(
    batches: Minibatches,
    batch: int,
    part: int,
    shard: ShardRows,
    input_rows: Rows,
    row_rates: Array,
    is_sparse: bool,
    space: Workspace,
    scratch: Scratch,
) -> None:
    words = entries_of(batches, batch, batches.words)[: batches.n_words[batch]]
    texts = batches.texts[batches.bounds[batch] : batches.bounds[batch + 1]]
    word_rows = _lists_of_part(shard.word_rows_by_part, part, len(shard.word_rows.offsets) - 1)
    ngram_rows = _lists_of_part(shard.ngram_rows_by_part, part, len(shard.ngram_rows.offsets) - 1)
    column = np.int64(0)
    while column < input_rows.dim:
        # Where each label is a dimension, most registers of a gradient are zero.
        is_wide = not is_sparse and column + _WIDE <= input_rows.stride
        for is_ngrams in range(2):
            keep_rolled()
            lists, keys = (ngram_rows, texts) if is_ngrams else (word_rows, words)
            gradients = space.gradients if is_ngrams else space.word_vectors
            n_moving = np.int64(0)
            for index in range(len(keys)):
                scratch.moving[np.uint64(n_moving)] = index
                scratch.keys[np.uint64(n_moving)] = keys[index]
                n_moving += _is_moving(_row(gradients, index), column, _WIDE if is_wide else LANES)
            _join_lists(lists, scratch.keys[:n_moving], scratch.rows)
            moves = (
                input_rows,
                row_rates,
                column,
                scratch.rows,
                scratch.moving[:n_moving],
                gradients,
            )
            if is_wide:
                _add_gradients(simd.zeros(_WIDE), *moves)
            elif input_rows.stride == _HALF_NARROW:
                _add_gradients(simd.zeros(_HALF_NARROW), *moves)
            elif input_rows.stride - column == NARROW:
                _add_gradients(simd.zeros(NARROW), *moves)
            else:
                _add_gradients(simd.zeros(LANES), *moves)
        column += _WIDE if is_wide else LANES


@helper
def _is_moving(gradient: Array, column: int, width: int) -> bool:
    lanes = np.uint64(0)
    for at in range(column, column + width, LANES):
        lanes |= simd.lanes_above(simd.absolute(simd.load(gradient, at)), 0.0)
    return bool(lanes != 0)


@view_helper
def _lists_of_part(lists: Lists, part: int, n_lists: int) -> Lists:
    return Lists(lists.items, lists.offsets[part * n_lists :])


@helper
def _join_lists(lists: Lists, which: Array, joined: Lists) -> None:
    """Lay some lists end to end, so that the rows of the next ones can be asked for early."""
    end = joined.offsets[0] = np.int64(0)
    for index in range(len(which)):
        prefetch_lists(lists, which, index)
        end = append_list(lists, np.int64(which[index]), joined.items, end)
        joined.offsets[index + 1] = end


@helper
def _add_gradients(
    panel: Any, rows: Rows, rates: Array, column: int, ids: Lists, moving: Array, gradients: Rows
) -> None:
    """Add one panel of each `moving` gradient to the rows in its list."""
    n_ids = ids.offsets[len(moving)]
    for index in range(len(moving)):
        change = simd.load_like(_row(gradients, moving[index]), column, panel)
        for position in range(ids.offsets[index], ids.offsets[index + 1]):
            keep_rolled()
            upcoming = ids.items[np.uint64(min(position + _ROWS_AHEAD, n_ids - 1))]
            simd.claim_like(rows.values, upcoming * rows.stride + column, panel)
            prefetch(rates, upcoming)
            row = ids.items[np.uint64(position)]
            simd.add_scaled(rows.values, row * rows.stride + column, rates[row], change)
