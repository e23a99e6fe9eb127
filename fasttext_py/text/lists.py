"""Lists of ids, laid end to end."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fasttext_py.compute.bits import keep_rolled, prefetch
from fasttext_py.compute.jit import kernel, view_helper
from fasttext_py.compute.memory import Array, aligned_zeros, offsets_of

_LOOKAHEAD = 8


class Lists(NamedTuple):
    """List `i` is `items[offsets[i] : offsets[i + 1]]`."""

    items: Array
    offsets: Array

    @classmethod
    def of(cls, items: Array, sizes: Array) -> "Lists":
        """Cut `items` into lists of these sizes."""
        return cls(items.astype(np.uint32, copy=False), offsets_of(sizes))

    @classmethod
    def empty(cls, size: int) -> "Lists":
        """So many empty lists."""
        return cls(aligned_zeros(0, np.uint32), np.zeros(size + 1, np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence["Lists"]) -> "Lists":
        """The lists of all `parts`, with slack after the items for kernels that read ahead."""
        items = aligned_zeros(sum(len(part.items) for part in parts), np.uint32)
        if not parts:
            return cls.of(items, items)
        np.concatenate([part.items for part in parts], out=items)
        return cls.of(items, np.concatenate([part.sizes for part in parts]))

    @property
    def size(self) -> int:
        """The number of lists."""
        return len(self.offsets) - 1

    @property
    def sizes(self) -> Array:
        """The length of each list."""
        return np.diff(self.offsets)

    @property
    def common_size(self) -> int:
        """The length that all lists have, or 0 if they differ."""
        sizes = self.sizes
        return int(sizes[0]) if len(sizes) and (sizes == sizes[0]).all() else 0

    @property
    def owners(self) -> Array:
        """For each item, the list that it is in."""
        return np.repeat(np.arange(self.size, dtype=np.int64), self.sizes)

    def take(self, which: Array) -> "Lists":
        """Some of the lists."""
        starts = self.offsets[which]
        offsets = offsets_of(self.offsets[1:][which] - starts)
        taken = Lists(aligned_zeros(offsets[-1], np.uint32), offsets)
        _copy_runs(self.items, starts, taken)
        return taken

    def expanded(self, replacements: "Lists") -> "Lists":
        """Each item replaced by all items of its list among the `replacements`."""
        offsets = offsets_of(self.sums(replacements.sizes))
        expanded = Lists(aligned_zeros(offsets[-1], np.uint32), offsets)
        _expand(self.items, replacements, expanded.items)
        return expanded

    def counts(self, n_ids: int) -> Array:
        """How often each id occurs. All are below `n_ids`."""
        return self.tally(n_ids)[0]

    def weighted_counts(self, weights: Array, n_ids: int) -> Array:
        """`counts` with a weight for each list. `bincount` would need two copies of the items."""
        counts = np.zeros(n_ids)
        _add_weights(self, weights.astype(np.float64), counts)
        return counts

    def sums(self, values: Array) -> Array:
        """For each list, the sum of its items' integer `values`."""
        totals = np.empty(self.size, np.int64)
        _sum_values(self, values.astype(np.int64), totals)
        return totals

    def tally(self, n_ids: int) -> tuple[Array, Array]:
        """`counts`, and the ids that occur, in the order in which they first do."""
        counts, seen = np.zeros(n_ids, np.int64), np.empty(n_ids + 1, np.uint32)
        return counts, seen[: _tally(self.items, counts, seen)]

    def renumber(self, new_ids: Array) -> None:
        """Replace each item by its new id, in place."""
        _renumber(self.items, new_ids)

    def renumbered(self, new_ids: Array) -> "Lists":
        """Each item replaced by its new id, or dropped if that is negative."""
        items = new_ids[self.items]
        return Lists(items, self.offsets).where(items >= 0)

    def where(self, is_kept: Array) -> "Lists":
        """The lists with only some of their items."""
        kept = Lists(
            np.empty(np.count_nonzero(is_kept) + 1, np.uint32), np.zeros_like(self.offsets)
        )
        _keep(Lists(self.items.astype(np.uint32, copy=False), self.offsets), is_kept, kept)
        return Lists(kept.items[:-1], kept.offsets)

    def contain(self, wanted: Array) -> Array:
        """Whether each list has its own entry of `wanted`."""
        return np.bincount(self.owners, wanted[self.owners] == self.items, self.size) > 0

    def distinct(self) -> "Lists":
        """Each list sorted, without repeats."""
        if self.sizes.max(initial=0) <= 1:
            return self
        pairs = np.unique(self.owners << 32 | self.items)
        return Lists.of(pairs & 0xFFFFFFFF, np.bincount(pairs >> 32, minlength=self.size))

    def cut(self, aligned: Any) -> list[Any]:
        """Cut a list or array that is aligned with `items` at the same places."""
        offsets = self.offsets.tolist()
        return [aligned[start:end] for start, end in pairwise(offsets)]

    def trimmed(self) -> "Lists":
        """A copy without the spare room after the last list."""
        return Lists(self.items[: self.offsets[-1]].copy(), self.offsets)


@view_helper
def items_of(lists: Lists, which: int) -> Array:
    """One list."""
    return lists.items[lists.offsets[np.uint64(which)] : lists.offsets[np.uint64(which + 1)]]


@kernel
def _copy_runs(items: Array, starts: Array, copied: Lists) -> None:
    for index in range(len(starts)):
        prefetch(items, starts[min(index + _LOOKAHEAD, len(starts) - 1)])
        run = items_of(copied, index)
        for position in range(len(run)):
            run[position] = items[np.uint64(starts[index] + position)]


@kernel
def _expand(items: Array, replacements: Lists, expanded: Array) -> None:
    end = np.uint64(0)
    for item in items:
        for replacement in items_of(replacements, item):
            keep_rolled()
            expanded[end] = replacement
            end += np.uint64(1)


@kernel
def _keep(lists: Lists, is_kept: Array, kept: Lists) -> None:
    end = np.int64(0)
    for index in range(1, len(lists.offsets)):
        for position in range(lists.offsets[index - 1], lists.offsets[index]):
            kept.items[np.uint64(end)] = lists.items[np.uint64(position)]
            end += is_kept[np.uint64(position)]
        kept.offsets[index] = end


@kernel
def _tally(items: Array, counts: Array, seen: Array) -> int:
    n_seen = 0
    for item in items:
        seen[np.uint64(n_seen)] = item
        n_seen += counts[item] == 0
        counts[item] += 1
    return n_seen


@kernel
def _add_weights(lists: Lists, weights: Array, counts: Array) -> None:
    for index in range(len(lists.offsets) - 1):
        for item in items_of(lists, index):
            counts[item] += weights[index]


@kernel
def _sum_values(lists: Lists, values: Array, totals: Array) -> None:
    for index in range(len(totals)):
        total = 0
        for item in items_of(lists, index):
            total += values[item]
        totals[index] = total


@kernel
def _renumber(items: Array, new_ids: Array) -> None:
    for position in range(len(items)):
        items[position] = new_ids[items[position]]
