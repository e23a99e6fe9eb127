"""Keeps the best `k` of a stream. A score and its item share one integer key."""

import numpy as np

from fasttext_py.compute.jit import helper
from fasttext_py.compute.memory import Array

_SIGN = np.uint32(1 << 31)
_HALF = np.uint64(32)


@helper
def key_of(score: np.float32, item: int) -> np.uint64:
    """A key that rises with the score and, among equal scores, falls with the item."""
    bits = np.float32(score).view(np.uint32)
    ordered = np.uint32(~bits if bits & _SIGN else bits | _SIGN)
    return np.uint64(ordered) << _HALF | np.uint64(np.uint32(~item))


@helper
def score_of(key: np.uint64) -> np.float32:
    """The score in a key."""
    ordered = np.uint32(key >> _HALF)
    return np.uint32(ordered ^ _SIGN if ordered & _SIGN else ~ordered).view(np.float32)


@helper
def item_of(key: np.uint64) -> np.uint32:
    """The item in a key."""
    return np.uint32(~key)


@helper
def offer(keys: Array, size: int, k: int, key: np.uint64) -> int:
    """Keep `key` if it is among the best `k`; `keys[0]` is the weakest. Returns the new size."""
    if size < k:
        place = size
        while place > 0 and key < keys[np.uint64((place - 1) >> 1)]:
            keys[np.uint64(place)] = keys[np.uint64((place - 1) >> 1)]
            place = (place - 1) >> 1
        keys[np.uint64(place)] = key
        return size + 1
    if key > keys[0]:
        _replace_weakest(keys, size, key)
    return size


@helper
def sort(keys: Array, size: int) -> None:
    """Put the best first."""
    for last in range(size - 1, 0, -1):
        key, keys[np.uint64(last)] = keys[np.uint64(last)], keys[0]
        _replace_weakest(keys, last, key)


@helper
def _replace_weakest(keys: Array, size: int, key: np.uint64) -> None:
    place, child = 0, 1
    while child < size:
        child += (child + 1 < size) & (keys[np.uint64(child + 1)] < keys[np.uint64(child)])
        if key <= keys[np.uint64(child)]:
            break
        keys[np.uint64(place)] = keys[np.uint64(child)]
        place, child = child, 2 * child + 1
    keys[np.uint64(place)] = key
