"""Drops a model's least useful input rows."""

from dataclasses import replace

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.matrix import Matrix, count_rows, take_rows
from fasttext_py.model.model import Model
from fasttext_py.text.tokens import TokenTable

_FLOATS_PER_TASK = 1 << 20


def row_norms(matrix: Matrix, n_threads: int = 1) -> Array:
    """The length of each row."""

    def measure(_: int, span: tuple[int, int]) -> Array:
        is_dense = isinstance(matrix, Rows)
        rows = take_rows(matrix)[slice(*span)] if is_dense else take_rows(matrix, np.arange(*span))
        return np.sqrt(np.einsum("ij,ij->i", rows, rows))

    spans = spans_of(count_rows(matrix), _FLOATS_PER_TASK // matrix.dim)
    return np.concatenate([np.empty(0, np.float32), *parallel_map(measure, spans, n_threads)])


def prune(model: Model, n_rows: int, importance: Array) -> Model:
    """Keep `</s>` and the most important input rows, `n_rows` in all."""
    importance = importance.copy()
    importance[model.dictionary.end_of_text] = np.inf
    n_rows = min(n_rows, int(np.count_nonzero(importance)))
    return keep_rows(model, np.sort(np.argpartition(-importance, max(0, n_rows - 1))[:n_rows]))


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
    row_counts = None if model.row_counts is None else model.row_counts[rows]
    return replace(model, dictionary=pruned, input=input_rows, output=output, row_counts=row_counts)
