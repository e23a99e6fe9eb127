"""Which hash buckets have a row, and which row that is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.bits import count_bits, keep_rolled, prefetch, trailing_zeros
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array
from fasttext_py.text.tokens import MISSING

_HALF = np.uint64(32)
_BITS = np.uint64(2**32 - 1)
_ONE = np.uint64(1)
_CELL_SHIFT, _IN_CELL = np.uint64(5), np.uint64(31)
_PAGE_SHIFT, _IN_PAGE, _CELLS_PER_PAGE = np.uint64(10), np.uint64(31), 32
_LOOKAHEAD = 32


class BucketIndex(NamedTuple):
    """A bitmap with ranks: two bits a bucket, so that 2 million stay in a core's cache.

    A marked bucket's row is `first_row + slots[rank]`. The bitmap comes in pages, and all pages
    without a mark share the first, so a large number of buckets costs next to nothing.
    """

    first_row: int
    pages: Array  # per 1024 buckets: where their cells start
    cells: Array  # per 32 buckets: a bit each, and above them the count of earlier bits
    slots: Array

    @classmethod
    def complete(cls, first_row: int) -> "BucketIndex":
        """The index in which every bucket has a row."""
        return cls(
            first_row, np.empty(0, np.uint32), np.empty(0, np.uint64), np.empty(0, np.uint32)
        )

    @classmethod
    def by_first_use(cls, first_row: int, n_buckets: int, uses: Sequence[Array]) -> "BucketIndex":
        """Give rows to the buckets in `uses`, which hold `first_row + bucket`, and put in the rows.

        Rows that are first used together then lie together, and frequent ones come early. Both
        spare the processor's caches and page tables.
        """
        if n_buckets == 0:
            return cls.complete(first_row)
        index, n_used = cls._marking(first_row, n_buckets, uses), 0
        for items in uses:
            n_used = _number_by_first_use(index, items, n_used)
        return index

    @classmethod
    def used(cls, first_row: int, n_buckets: int, uses: Sequence[Array]) -> Array:
        """The distinct items of `uses` that are buckets, rising. `uses` stays as it is."""
        return cls._marking(first_row, n_buckets, uses).pairs(n_buckets)[0] + np.uint32(first_row)

    @classmethod
    def _marking(cls, first_row: int, n_buckets: int, uses: Sequence[Array]) -> "BucketIndex":
        pages = np.zeros((n_buckets >> int(_PAGE_SHIFT)) + 1, np.uint32)
        for items in uses:
            _mark_pages(pages, items, first_row)
        n_pages = np.count_nonzero(pages)
        pages[pages != 0] = _CELLS_PER_PAGE * np.arange(1, n_pages + 1)
        cells = np.zeros(_CELLS_PER_PAGE * (n_pages + 1), np.uint64)
        index = cls(first_row, pages, cells, np.empty(0, np.uint32))
        for items in uses:
            _mark(index, items)
        return index._replace(slots=np.full(_rank(cells), MISSING))

    @classmethod
    def of(cls, first_row: int, n_buckets: int, buckets: Array, slots: Array) -> "BucketIndex":
        """The index that gives each of `buckets` its slot; of a repeated one, the last."""
        rows = (buckets + first_row).astype(np.uint32)
        index = cls.by_first_use(first_row, n_buckets, [rows])
        given = np.empty_like(index.slots)
        given[rows - first_row] = slots
        return index._replace(slots=given[index.slots])

    @property
    def is_complete(self) -> bool:
        """Whether every bucket has a row."""
        return len(self.cells) == 0

    def for_lookups(self) -> "BucketIndex":
        """For `buckets_to_rows` alone: without slots that equal their ranks, each a cache miss."""
        is_in_order = np.array_equal(self.slots, np.arange(len(self.slots), dtype=np.uint32))
        return self._replace(slots=np.empty(0, np.uint32)) if is_in_order else self

    def rows_of(self, buckets: Array) -> Array:
        """The row of each bucket, or `MISSING`."""
        rows = buckets.astype(np.uint32)
        _find_rows(self, rows)
        return rows

    def pairs(self, n_buckets: int) -> tuple[Array, Array]:
        """The buckets that have a row, rising, and the slot of each."""
        if self.is_complete:
            return np.arange(n_buckets, dtype=np.uint32), np.arange(n_buckets, dtype=np.uint32)
        buckets = np.empty_like(self.slots)
        _list_marked(self, buckets)
        return buckets, self.slots


@kernel
def _mark_pages(pages: Array, items: Array, first_row: int) -> None:
    for item in items:
        if item >= first_row:
            pages[np.uint64(item - first_row) >> _PAGE_SHIFT] = 1


@helper
def _cell_of(index: BucketIndex, bucket: np.uint64) -> np.uint64:
    return index.pages[bucket >> _PAGE_SHIFT] + (bucket >> _CELL_SHIFT & _IN_PAGE)


@kernel
def _mark(index: BucketIndex, items: Array) -> None:
    for item in items:
        if item >= index.first_row:
            bucket = np.uint64(item - index.first_row)
            index.cells[_cell_of(index, bucket)] |= _ONE << (bucket & _IN_CELL)


@helper
def _locate(index: BucketIndex, bucket: np.uint64) -> tuple[np.uint64, np.int64]:
    """A bucket's rank, and 1 if it is marked."""
    cell, bit = index.cells[_cell_of(index, bucket)], bucket & _IN_CELL
    rank = (cell >> _HALF) + np.uint64(count_bits(cell & (_ONE << bit) - _ONE))
    return rank, np.int64(cell >> bit & _ONE)


@kernel
def _number_by_first_use(index: BucketIndex, items: Array, n_used: int) -> int:
    for position in range(len(items)):
        if position + _LOOKAHEAD < len(items):
            upcoming = max(0, items[position + _LOOKAHEAD] - index.first_row)
            prefetch(index.slots, _locate(index, np.uint64(upcoming))[0])
        if items[position] >= index.first_row:
            rank, _ = _locate(index, np.uint64(items[position] - index.first_row))
            slot = min(index.slots[rank], n_used)
            index.slots[rank], items[position] = slot, index.first_row + slot
            n_used += slot == n_used
    return n_used


@kernel
def _rank(cells: Array) -> int:
    n_marked = 0
    for cell in range(len(cells)):
        bits = cells[cell] & _BITS
        if bits:
            cells[cell] = bits | np.uint64(n_marked) << _HALF
            n_marked += count_bits(bits)
    return n_marked


@kernel
def _list_marked(index: BucketIndex, buckets: Array) -> None:
    n_listed = 0
    for page in range(len(index.pages)):
        for cell in range(_CELLS_PER_PAGE if index.pages[page] else 0):
            bits = index.cells[index.pages[page] + cell] & _BITS
            while bits:
                buckets[n_listed] = 32 * (_CELLS_PER_PAGE * page + cell) + trailing_zeros(bits)
                n_listed += 1
                bits &= bits - _ONE


@kernel
def _find_rows(index: BucketIndex, items: Array) -> None:
    for position in range(len(items)):
        if buckets_to_rows(index, items, position, position + 1) == position:
            items[position] = MISSING


@helper
def buckets_to_rows(index: BucketIndex, items: Array, start: int, end: int) -> int:
    """Turn the buckets `items[start:end]` into rows, dropping those with none. Returns the end."""
    if len(index.cells) == 0:
        for position in range(start, end):
            items[np.uint64(position)] += index.first_row
        return end
    n_kept = start
    first_row = np.uint64(0 if len(index.slots) else index.first_row)
    for position in range(start, end):
        keep_rolled()
        rank, is_marked = _locate(index, np.uint64(items[np.uint64(position)]))
        # Always written and only sometimes kept: whether a bucket is marked cannot be predicted.
        items[np.uint64(n_kept)] = rank + first_row
        n_kept += is_marked
    for position in range(start, n_kept if len(index.slots) else start):
        keep_rolled()
        items[np.uint64(position)] = index.first_row + index.slots[items[np.uint64(position)]]
    return n_kept
