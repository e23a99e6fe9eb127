"""Tables for long jobs. With the output layer multiplied into the input rows, a feature costs one
float a label. Rows that narrow are then found faster without the bucket index.
"""

from dataclasses import replace

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.bits import keep_rolled, prefetch
from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.compute.rows import NARROW, Rows, dot_rows, scale
from fasttext_py.compute.simd import LANES
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.matrix import count_rows, take_rows
from fasttext_py.model.model import Model
from fasttext_py.prediction.logits import OutputLayer

# A smaller matrix stays in the processor's cache as it is.
_SMALLEST_FOLDED_BYTES = 32 << 20
_MAX_TABLE_BYTES = 256 << 20
_MIN_SHRINKAGE = 4
_MAX_GROWTH = 4
_BYTES_PER_SPREAD_ROW = 3
_ROWS_AHEAD, _ROWS_PER_TASK = 32, 1 << 16


def bytes_before_folding(model: Model) -> float:
    """After this much text, reading rows at random has cost about as much as folding them all."""
    n_rows = count_rows(model.input)
    if _is_worth_folding(model):
        return n_rows * max(2, len(model.dictionary.labels)) / 2
    return _BYTES_PER_SPREAD_ROW * n_rows if _is_worth_spreading(model) else np.inf


def for_long_jobs(model: Model, layer: OutputLayer, n_threads: int) -> Model:
    """A model with the same scores, but for rounding, that is faster to run."""
    if _is_worth_folding(model):
        model = fold(model, layer, n_threads)
    return _spread(model) if _is_worth_spreading(model) else model


def _is_worth_folding(model: Model) -> bool:
    n_rows, dim = count_rows(model.input), model.settings.dim
    n_labels = len(model.dictionary.labels)
    return (
        model.is_supervised
        and not model.is_quantized
        and _MIN_SHRINKAGE * n_labels <= dim
        and 4 * n_rows * dim >= _SMALLEST_FOLDED_BYTES
        and 4 * n_rows * n_labels <= _MAX_TABLE_BYTES
    )


def _is_worth_spreading(model: Model) -> bool:
    """Finding a narrow row in the bucket index takes longer than adding it."""
    return (
        model.is_supervised
        and model.has_implied_rows
        and model.settings.dim <= NARROW
        and model.n_input_rows <= _MAX_GROWTH * count_rows(model.input)
        and 4 * model.n_input_rows * model.settings.dim <= _MAX_TABLE_BYTES
    )


def _spread(model: Model) -> Model:
    """The model with a row for every bucket."""
    n_words, stored = model.dictionary.words.size, take_rows(model.input)
    buckets, slots = model.dictionary.buckets.pairs(model.settings.bucket)
    rows = Rows.zeros(model.n_input_rows, model.settings.dim, pad=False)
    rows.matrix[:n_words] = stored[:n_words]
    for column in range(rows.dim):  # NumPy is slow on whole rows that are so short
        rows.matrix[n_words:, column][buckets] = stored[n_words:, column][slots]
    dictionary = replace(model.dictionary, buckets=BucketIndex.complete(n_words))
    return replace(model, dictionary=dictionary, input=rows)


def fold(model: Model, layer: OutputLayer, n_threads: int) -> Model:
    """The model whose hidden vector is the scores."""
    assert isinstance(model.input, Rows)
    n_rows, n_labels = count_rows(model.input), layer.n_labels
    folded = Rows.zeros(n_rows, n_labels, pad=False)
    rows = model.input.frozen()

    def fold_some(_: int, span: tuple[int, int]) -> None:
        _multiply(rows, *span, layer, aligned_zeros(rows.dim), aligned_zeros(n_labels), folded)

    parallel_map(fold_some, spans_of(n_rows, _ROWS_PER_TASK), n_threads)
    settings = replace(model.settings, dim=n_labels)
    return replace(model, settings=settings, input=folded, output=Rows.of(np.eye(n_labels)))


@kernel
def _multiply(
    rows: Rows, first: int, last: int, layer: OutputLayer, vector: Array, dots: Array, folded: Rows
) -> None:
    for row in range(first, last):
        for column in range(0, rows.dim, LANES):
            prefetch(rows.values, (row + _ROWS_AHEAD) * rows.stride + column)
            simd.store(vector, column, simd.load(rows.values, row * rows.stride + column))
        scale(vector, rows.dim, np.float64(1))
        dot_rows(layer.rows, layer.all_rows, layer.n_labels, vector, dots)
        for label in range(layer.n_labels):
            keep_rolled()
            folded.values[np.uint64(row * folded.stride + label)] = dots[label]
