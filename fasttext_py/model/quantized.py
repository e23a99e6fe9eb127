"""Product-quantized rows."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute.bits import keep_rolled
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows

N_CENTROIDS = 256


class QuantizedRows(NamedTuple):
    """Each run of `dsub` columns is one byte, which picks one of that run's 256 centroids.

    With `norms`, the codes describe unit rows, and one more byte a row picks its length.
    """

    dim: int
    dsub: int
    codes: Array
    centroids: Array  # flat, as in the file; the last run may be narrower
    norm_codes: Array
    norms: Array

    @classmethod
    def none(cls) -> "QuantizedRows":
        """No rows, for a kernel that takes either kind."""
        no_floats = np.empty(0, np.float32)
        return cls(0, 1, np.empty((0, 0), np.uint8), no_floats, np.empty(0, np.uint8), no_floats)

    def decode(self, ids: Array | None = None) -> Rows:
        """The rows `ids`, or all, as floats."""
        ids = np.arange(len(self.codes)) if ids is None else ids
        decoded = Rows.zeros(len(ids), self.dim)
        _decode(self, ids.astype(np.uint32), decoded)
        return decoded


@helper
def add_quantized_row(rows: QuantizedRows, row: np.uint32, values: Array, at: int) -> None:
    """Add one row to `values[at:]`."""
    norm = rows.norms[rows.norm_codes[row]] if len(rows.norms) else np.float32(1)
    for run in range(rows.codes.shape[1]):
        column = run * rows.dsub
        width = min(rows.dsub, rows.dim - column)
        centroid = N_CENTROIDS * column + width * np.int64(rows.codes[row, run])
        for within in range(width):
            keep_rolled()
            value = rows.centroids[np.uint64(centroid + within)]
            values[np.uint64(at + column + within)] += norm * value


@kernel
def _decode(rows: QuantizedRows, ids: Array, decoded: Rows) -> None:
    for index in range(len(ids)):
        add_quantized_row(rows, ids[index], decoded.values, index * decoded.stride)
