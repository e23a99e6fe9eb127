"""One way to read a model's rows, whether they are floats or codes."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import PREFETCH_DISTANCE, Rows, prefetch_row, sum_rows
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.quantized import QuantizedRows, add_quantized_row
from fasttext_py.text.lists import Lists

Matrix = Rows | QuantizedRows

# Codes are slower to add than floats, so a matrix this small is decoded once.
_MAX_DECODED_BYTES = 64 << 20
_LISTS_PER_TASK = 1 << 12


def count_rows(matrix: Matrix) -> int:
    """The number of rows."""
    return len(matrix.matrix if isinstance(matrix, Rows) else matrix.codes)


def take_rows(matrix: Matrix, ids: Array | None = None) -> Array:
    """The rows `ids`, or all, as floats. All rows of a dense matrix come as a view."""
    if isinstance(matrix, QuantizedRows):
        return matrix.decode(ids).matrix
    return matrix.matrix if ids is None else matrix.matrix[ids]


def spread_rows(rows: Matrix, ids: Array, places: Array, n_rows: int) -> Array:
    """A matrix of `n_rows` that has the dense rows `ids` at `places`, and zeros elsewhere."""
    assert isinstance(rows, Rows)
    spread = np.zeros((n_rows, rows.dim), np.float32)
    _spread_rows(rows.frozen(), ids, places, spread)
    return spread


@kernel
def _spread_rows(rows: Rows, ids: Array, places: Array, spread: Array) -> None:
    for index in range(len(ids)):
        prefetch_row(rows, ids[min(index + PREFETCH_DISTANCE, len(ids) - 1)])
        row, copy = rows.values[ids[index] * rows.stride :], spread[places[index]]
        for column in range(rows.dim):
            copy[column] = row[column]


def is_worth_decoding(matrix: QuantizedRows) -> bool:
    """Whether the rows are few enough to be kept as floats."""
    return 4 * len(matrix.codes) * matrix.dim <= _MAX_DECODED_BYTES


class InputRows(NamedTuple):
    """A matrix for kernels. The kind that it is not has no rows."""

    dense: Rows
    quantized: QuantizedRows

    @classmethod
    def of(cls, matrix: Matrix) -> "InputRows":
        """The rows of `matrix`."""
        if isinstance(matrix, QuantizedRows):
            if not is_worth_decoding(matrix):
                return cls(Rows.zeros(0, matrix.dim).frozen(), matrix)
            matrix = matrix.decode()
        return cls(matrix.frozen(), QuantizedRows.none())


@helper
def sum_input_rows(rows: InputRows, ids: Array, start: int, end: int, vector: Array) -> None:
    """`sum_rows` for either kind."""
    if len(rows.quantized.codes) == 0:
        sum_rows(rows.dense, ids, start, end, vector)
    else:
        for row in ids[start:end]:
            add_quantized_row(rows.quantized, row, vector, np.int64(0))


def sum_lists(
    matrix: Matrix | InputRows, lists: Lists, n_threads: int = 1, which: Array | None = None
) -> Array:
    """The sum of the rows in each of `lists`, or in those that `which` names."""
    rows = matrix if isinstance(matrix, InputRows) else InputRows.of(matrix)
    chosen = np.arange(lists.size) if which is None else which.astype(np.int64)
    sums = Rows.zeros(len(chosen), rows.dense.dim)
    spans = spans_of(len(chosen), _LISTS_PER_TASK)
    parallel_map(lambda _, span: _sum_lists(rows, lists, chosen, *span, sums), spans, n_threads)
    return sums.matrix


@kernel
def _sum_lists(
    rows: InputRows, lists: Lists, chosen: Array, first: int, last: int, sums: Rows
) -> None:
    for index in range(first, last):
        start, end = lists.offsets[chosen[index]], lists.offsets[chosen[index] + 1]
        sum_input_rows(rows, lists.items, start, end, sums.values[index * sums.stride :])
