"""Drops a model's least useful input rows."""

from dataclasses import replace

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import Matrix, count_rows, take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.settings import Loss
from fasttext_py.text.lists import Lists
from fasttext_py.text.tokens import TokenTable

_FLOATS_PER_TASK = 1 << 20
_LOST_SCALE_POWER = 0.5


def row_norms(matrix: Matrix, n_threads: int = 1) -> Array:
    """The length of each row."""

    def measure(_: int, span: tuple[int, int]) -> Array:
        is_dense = isinstance(matrix, Rows)
        rows = take_rows(matrix)[slice(*span)] if is_dense else take_rows(matrix, np.arange(*span))
        return np.sqrt(np.einsum("ij,ij->i", rows, rows))

    spans = spans_of(count_rows(matrix), _FLOATS_PER_TASK // matrix.dim)
    return np.concatenate([np.empty(0, np.float32), *parallel_map(measure, spans, n_threads)])


def estimate_uses(model: Model, subwords: Lists) -> tuple[Array, Array]:
    """How often training summed each row, and how often as an n-gram of a dictionary word."""
    n_words, state = model.dictionary.words.size, model.training_state
    counts = None if state is None else state.features.n_uses
    word_counts = (
        np.maximum(0, model.dictionary.word_counts) if counts is None else counts[:n_words]
    )
    through_words = subwords.weighted_counts(word_counts, count_rows(model.input))
    if counts is None:
        counts = through_words + (model.settings.word_ngrams > 1)
        counts[:n_words] = word_counts
    return counts, through_words


def prune(model: Model, n_rows: int, n_threads: int) -> Model:
    """Keep `</s>` and the longest input rows, `n_rows` in all, as fastText's cutoff does."""
    dictionary, norms = model.dictionary, row_norms(model.input, n_threads)
    subwords = subword_rows(
        ngrams_of(model.settings), dictionary.buckets, dictionary.words, n_threads
    )
    # New texts lean on rare rows more than the training texts did.
    evidence = np.sqrt(estimate_uses(model, subwords)[0]) * norms
    norms[dictionary.end_of_text], evidence[dictionary.end_of_text] = np.inf, 0
    n_rows = min(n_rows, int(np.count_nonzero(norms)))
    kept = np.sort(np.argpartition(-norms, max(0, n_rows - 1))[:n_rows])
    pruned = keep_rows(model, kept)
    # `</s>` is the bias, and would outweigh what is left of a text unless it shrank with it.
    kept_share = float((evidence[kept].sum() + 1e-9) / (evidence.sum() + 1e-9))
    take_rows(pruned.input)[pruned.dictionary.end_of_text] *= kept_share
    if model.calibration is None or model.settings.loss == Loss.hs:
        return pruned
    # The scores have shrunk too, and by more than the accuracy has.
    calibration = model.calibration.for_scaled_scores(kept_share**_LOST_SCALE_POWER)
    return replace(pruned, calibration=calibration)


def keep_rows(model: Model, kept: Array) -> Model:
    """The model with only these input rows, given in rising order. It must be quantized to save."""
    dictionary, n_buckets = model.dictionary, model.settings.bucket
    n_words = dictionary.words.size
    words = kept[kept < n_words]
    buckets, slots = dictionary.buckets.pairs(n_buckets)
    is_kept = np.isin(n_words + slots, kept, kind="table")
    by_slot = np.argsort(slots[is_kept], kind="stable")
    rows = np.concatenate([words, n_words + slots[is_kept][by_slot]])
    pruned = replace(
        dictionary,
        words=TokenTable.of(dictionary.words.tokens.select(words)),
        word_counts=dictionary.word_counts[words],
        buckets=BucketIndex.of(
            len(words), n_buckets, buckets[is_kept][by_slot], np.arange(len(by_slot))
        ),
        is_pruned=True,
    )
    input_rows = Rows.zeros(len(rows), model.settings.dim, pad=False)
    for start, end in spans_of(len(rows), _FLOATS_PER_TASK // model.settings.dim):
        input_rows.matrix[start:end] = take_rows(model.input, rows[start:end])
    output = model.output if model.is_supervised else Rows.of(take_rows(model.output, words))
    state = model.training_state
    if state is not None:
        # A pruned model learns no new labels, so it needs no samples to keep the old ones.
        state = replace(state.with_rows(lambda values: values[rows]), label_samples=None)
    return replace(model, dictionary=pruned, input=input_rows, output=output, training_state=state)
