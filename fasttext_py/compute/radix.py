"""Sorts many of `heap`'s keys, with no branch to mispredict."""

import numpy as np

from fasttext_py.compute.bits import stack_words
from fasttext_py.compute.jit import helper
from fasttext_py.compute.memory import Array

_N_DIGITS = 256
_LAST_DIGIT = np.uint64(_N_DIGITS - 1)


@helper
def sort_by_score(keys: Array, size: int, spare: Array) -> None:
    """Put the best of `keys[:size]` first. Keys with equal scores keep their order."""
    for shift in range(32, 64, 16):
        _sort_by_byte(keys, size, np.uint64(shift), spare)
        _sort_by_byte(spare, size, np.uint64(shift + 8), keys)


@helper
def _sort_by_byte(keys: Array, size: int, shift: np.uint64, ordered: Array) -> None:
    places = stack_words(_N_DIGITS)
    for digit in range(_N_DIGITS):
        places[digit] = 0
    for key in keys[:size]:
        places[~key >> shift & _LAST_DIGIT] += np.uint64(1)
    n_before = np.uint64(0)
    for digit in range(_N_DIGITS):
        count = places[digit]
        places[digit] = n_before
        n_before += count
    for key in keys[:size]:
        byte = ~key >> shift & _LAST_DIGIT
        ordered[places[byte]] = key
        places[byte] += np.uint64(1)
