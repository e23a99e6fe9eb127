"""A matrix as kernels see it, and the one gather, scatter and dot product over its rows.

Rows need no padding or alignment, so a mapped file serves as it is. A row's last register may
then reach into the next row: sums mask those lanes, and updates add zero to them.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.bits import keep_rolled, prefetch
from fasttext_py.compute.jit import helper
from fasttext_py.compute.memory import CACHE_LINE, Array, aligned_zeros, read_only
from fasttext_py.compute.simd import LANES, padded

# How many rows ahead a gather asks memory for.
PREFETCH_DISTANCE = 16
_MAX_CACHED_ROWS = 512
# A whole register would mostly reach into a second cache line that so narrow a row does not need.
NARROW = 4
_FLOATS_PER_LINE = CACHE_LINE // 4


class Rows(NamedTuple):
    """Row `i` is `values[i * stride :][:dim]`. A register of readable slack follows `values`."""

    values: Array
    stride: int
    dim: int

    @classmethod
    def zeros(cls, n_rows: int, dim: int, pad: bool = True) -> "Rows":
        """Zero rows, by default padded with zeros to whole registers."""
        stride = padded(dim) if pad else dim
        return cls(aligned_zeros(n_rows * stride), stride, dim)

    @classmethod
    def of(cls, matrix: Array, pad: bool = True) -> "Rows":
        """A copy of `matrix`."""
        rows = cls.zeros(len(matrix), matrix.shape[1], pad)
        rows.matrix[:] = matrix
        return rows

    def __reduce__(self) -> tuple[Any, ...]:
        """A plain pickle would lose the slack."""
        return Rows.of, (self.matrix, self.stride % LANES == 0)

    @property
    def matrix(self) -> Array:
        """A view with one row per row and no padding."""
        return self.values.reshape(-1, self.stride)[:, : self.dim]

    @property
    def are_separate(self) -> bool:
        """Whether writing a row leaves the next alone, so that threads may share the rows."""
        return self.stride == separate_stride(self.dim) or self.stride % LANES == 0

    def frozen(self) -> "Rows":
        """A read-only view, so that trained and mapped rows share one compiled kernel."""
        return self._replace(values=read_only(self.values))


def separate_stride(dim: int) -> int:
    """The least stride that is whole registers and at most one narrow one, or half of that."""
    if dim <= NARROW // 2:
        return NARROW // 2
    return dim - dim % LANES + NARROW if 0 < dim % LANES <= NARROW else padded(dim)


def _by_panels(visit: Any, wide: bool) -> Any:
    """Make `cover(dim, arguments)`, which calls `visit(zero_panel, column, *arguments)`.

    A panel stays in registers while rows stream past. Panels of a few sizes, widest first, cover
    any `dim`, so nothing is compiled per dimension. One is fastText's default dim, which takes
    13 of AVX2's 16 registers.
    """
    sixteen, default_dim, four, two = 16 * LANES, padded(100), 4 * LANES, 2 * LANES
    has_room = wide and LANES == 16  # AVX-512 has 32 registers

    @helper
    def cover(dim: int, arguments: tuple[Any, ...]) -> None:
        column, end = np.int64(0), dim + LANES - 1
        if has_room:
            while column + sixteen <= end:
                visit(simd.zeros(sixteen), column, *arguments)
                column += sixteen
        if wide:
            while column + default_dim <= end:
                visit(simd.zeros(default_dim), column, *arguments)
                column += default_dim
        while column + four <= end:
            visit(simd.zeros(four), column, *arguments)
            column += four
        if column + two <= end:
            visit(simd.zeros(two), column, *arguments)
            column += two
        if wide and dim <= NARROW:
            visit(simd.zeros(NARROW), column, *arguments)
        elif column < dim:
            visit(simd.zeros(LANES), column, *arguments)

    return cover


@helper
def _sum_panel(
    total: Any, column: int, rows: Rows, ids: Array, start: int, end: int, vector: Array, ahead: int
) -> None:
    for position in range(start, end):
        keep_rolled()
        upcoming = ids[np.uint64(position + ahead)]
        simd.prefetch_like(rows.values, upcoming * rows.stride + column, total)
        at = ids[np.uint64(position)] * rows.stride + column
        total = simd.add(total, simd.load_like(rows.values, at, total))
    simd.add_scaled(vector, column, 1.0, total)


@helper
def _add_panel(
    zero: Any,
    column: int,
    rows: Rows,
    ids: Array,
    start: int,
    end: int,
    vector: Array,
    rates: Array,
) -> None:
    change = simd.load_like(vector, column, zero)
    # A short list's rows are still in the cache, so memory is free to fetch the next list's.
    ahead = end - start if end - start < _MAX_CACHED_ROWS else PREFETCH_DISTANCE
    for position in range(start, end):
        keep_rolled()
        upcoming = ids[np.uint64(min(position + ahead, len(ids)))]
        simd.claim_like(rows.values, upcoming * rows.stride + column, zero)
        row = ids[np.uint64(position)]
        rate = rates[row] if len(rates) else np.float32(1)
        simd.add_scaled(rows.values, row * rows.stride + column, rate, change)


@helper
def _exchange_panel(
    total: Any,
    column: int,
    rows: Rows,
    ids: Array,
    weights: Array,
    n_ids: int,
    given: Array,
    taken: Array,
) -> None:
    change = simd.load_like(given, column, total)
    for position in range(n_ids):
        at = ids[position] * rows.stride + column
        row = simd.load_like(rows.values, at, total)
        total = simd.fma(weights[position], row, total)
        simd.store(rows.values, at, simd.fma(weights[position], change, row))
    simd.store(taken, column, total)


_sum_panels = _by_panels(_sum_panel, wide=True)
_add_panels = _by_panels(_add_panel, wide=True)
_exchange_panels = _by_panels(_exchange_panel, wide=False)  # holds three panels at once


@helper
def clear(vector: Array, dim: int) -> None:
    """Set a padded vector to zero."""
    for column in range(0, dim, LANES):
        simd.store(vector, column, simd.splat(0.0))


@helper
def scale(vector: Array, dim: int, factor: float) -> None:
    """Multiply a padded vector by `factor`, and set its padding to zero."""
    for column in range(0, dim, LANES):
        scaled = simd.multiply(simd.load(vector, column), factor)
        simd.store(vector, column, simd.if_less(simd.lane_numbers(), dim - column, scaled, 0.0))


@helper
def squared_norm(vector: Array, dim: int) -> np.float32:
    """The sum of a padded vector's squares."""
    squares = simd.splat(0.0)
    for column in range(0, dim, LANES):
        lanes = simd.load(vector, column)
        squares = simd.fma(lanes, lanes, squares)
    return simd.total(squares)


@helper
def prefetch_row(rows: Rows, row: int) -> None:
    """Ask for one row, to read it."""
    for column in range(0, rows.stride, _FLOATS_PER_LINE):
        keep_rolled()
        prefetch(rows.values, row * rows.stride + column)


@helper
def claim_row(rows: Rows, row: np.uint32) -> None:
    """Ask for one row, to change it."""
    for column in range(0, rows.stride, _FLOATS_PER_LINE):
        simd.claim_like(rows.values, row * rows.stride + column, simd.zeros(_FLOATS_PER_LINE))


@helper
def sum_rows(rows: Rows, ids: Array, start: int, end: int, vector: Array) -> None:
    """Add the rows `ids[start:end]` to `vector`, whose padding needs `scale` afterwards.

    `ids` has `PREFETCH_DISTANCE` readable entries past `end`, at best the next ones in use.
    """
    sum_rows_ahead(rows, ids, start, end, vector, np.int64(PREFETCH_DISTANCE))


@helper
def sum_rows_ahead(rows: Rows, ids: Array, start: int, end: int, vector: Array, ahead: int) -> None:
    """`sum_rows`, asking memory for the row that is so far `ahead`."""
    _sum_panels(rows.dim, (rows, ids, start, end, vector, ahead))


@helper
def add_to_rows(rows: Rows, ids: Array, start: int, end: int, vector: Array, rates: Array) -> None:
    """Add `vector` to the rows `ids[start:end]`, times each row's rate unless `rates` is empty."""
    _add_panels(rows.dim, (rows, ids, start, end, vector, rates))


@helper
def exchange(
    rows: Rows, ids: Array, weights: Array, n_ids: int, given: Array, taken: Array
) -> None:
    """Set `taken` to the weighted sum of padded rows, and add `weight * given` to each of them."""
    _exchange_panels(rows.dim, (rows, ids, weights, n_ids, given, taken))


@helper
def dot_rows(rows: Rows, ids: Array, n_ids: int, vector: Array, dots: Array) -> None:
    """The dot products of padded rows with `vector`, four at a time.

    `ids` holds valid rows up to a multiple of four.
    """
    values, stride = rows.values, rows.stride
    for position in range(0, n_ids, 4):
        at = np.uint64(position)
        first, second = ids[at] * stride, ids[at + np.uint64(1)] * stride
        third, fourth = ids[at + np.uint64(2)] * stride, ids[at + np.uint64(3)] * stride
        a = b = c = d = simd.splat(0.0)
        for column in range(0, stride, LANES):
            keep_rolled()
            lanes = simd.load(vector, column)
            a = simd.fma(lanes, simd.load(values, first + column), a)
            b = simd.fma(lanes, simd.load(values, second + column), b)
            c = simd.fma(lanes, simd.load(values, third + column), c)
            d = simd.fma(lanes, simd.load(values, fourth + column), d)
        simd.store_totals(dots, position, (a, b, c, d))


@helper
def dot_row(rows: Rows, row: int, vector: Array) -> np.float32:
    """The dot product of one padded row with `vector`."""
    products = simd.splat(0.0)
    for column in range(0, rows.stride, LANES):
        lanes = simd.load(rows.values, row * rows.stride + column)
        products = simd.fma(lanes, simd.load(vector, column), products)
    return simd.total(products)
