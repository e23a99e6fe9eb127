"""Multiplies the output layer into the input rows, so that a feature costs one float a label."""

from dataclasses import replace

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.bits import keep_rolled, prefetch
from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.compute.rows import Rows, dot_rows, scale
from fasttext_py.compute.simd import LANES
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.matrix import count_rows
from fasttext_py.model.model import Model
from fasttext_py.prediction.logits import OutputLayer

# A smaller matrix stays in the processor's cache as it is.
_SMALLEST_FOLDED_BYTES = 32 << 20
_MAX_TABLE_BYTES = 256 << 20
_MIN_SHRINKAGE = 4
_ROWS_AHEAD, _ROWS_PER_TASK = 32, 1 << 16


def bytes_before_folding(model: Model) -> float:
    """After this much text, reading rows at random has cost about as much as folding them all."""
    n_rows, n_labels, dim = (
        count_rows(model.input),
        len(model.dictionary.labels),
        model.settings.dim,
    )
    is_worth_it = (
        model.is_supervised
        and not model.is_quantized
        and _MIN_SHRINKAGE * n_labels <= dim
        and 4 * n_rows * dim >= _SMALLEST_FOLDED_BYTES
        and 4 * n_rows * n_labels <= _MAX_TABLE_BYTES
    )
    return n_rows * max(2, n_labels) / 2 if is_worth_it else np.inf


def fold(model: Model, layer: OutputLayer, n_threads: int) -> Model:
    """A model with the same scores, but for rounding, whose hidden vector is the scores."""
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
