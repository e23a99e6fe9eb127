"""Divides the input rows among threads, so that each row is only ever written by one of them."""

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.threads import parallel_map
from fasttext_py.text.lists import Lists, items_of

MAX_PARTS = 16

# Runs of rows stay together, so that no two parts share a cache line.
_RUN_SHIFT = np.uint32(5)
_GOLDEN = np.uint32(0x9E3779B1)


def by_part(lists: Lists, n_parts: int) -> Lists:
    """For one part after another, all `lists` with only the rows that the part owns."""
    if n_parts == 1:
        return lists
    return Lists.concatenate(
        parallel_map(lambda _, part: of_part(lists, part, n_parts), range(n_parts), n_parts)
    )


def of_part(lists: Lists, part: int, n_parts: int) -> Lists:
    """The `lists` with only the rows that one part owns."""
    if n_parts == 1:
        return lists
    owned = Lists(np.empty(len(lists.items) + 1, np.uint32), np.zeros_like(lists.offsets))
    _keep_owned(lists, part, n_parts, owned)
    return Lists(owned.items[: owned.offsets[-1]], owned.offsets)


@kernel
def _keep_owned(lists: Lists, part: int, n_parts: int, owned: Lists) -> None:
    end = np.int64(0)
    for index in range(len(lists.offsets) - 1):
        for row in items_of(lists, index):
            owned.items[np.uint64(end)] = row
            end += np.int64(np.uint32((row >> _RUN_SHIFT) * _GOLDEN)) * n_parts >> 32 == part
        owned.offsets[index + 1] = end
