"""Finds the best share of a corpus's scores exactly, in constant memory."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.memory import Array

# Each call reads a shard's float32 scores anew, a block at a time.
Scores = Callable[[], Iterable[Array]]

_HALF_BITS = 16
_N_BINS = 1 << _HALF_BITS
_SIGN = np.uint32(1 << 31)


class Cutoff(NamedTuple):
    """A shard keeps the scores whose keys exceed `key`, and the first `n_ties` that equal it."""

    key: int
    n_ties: int

    def apply(self, scores: Array) -> tuple[Array, "Cutoff"]:
        """Which of a shard's next scores are kept, and the cutoff for those after them."""
        keys = _keys_of(scores)
        is_kept = keys > self.key
        ties = np.flatnonzero(keys == self.key)[: self.n_ties]
        is_kept[ties] = True
        return is_kept, self._replace(n_ties=self.n_ties - len(ties))


def cutoffs_of(shards: Sequence[Scores], share: Fraction) -> list[Cutoff]:
    """Each shard's cutoff, by radix selection. Among equal scores the earlier rows win."""

    def histogram(digits_of: Callable[[Array], Array]) -> Array:
        counts = np.zeros(_N_BINS, np.int64)
        for read in shards:
            for scores in read():
                counts += np.bincount(digits_of(_keys_of(scores)), minlength=_N_BINS)
        return counts

    counts = histogram(lambda keys: keys >> _HALF_BITS)
    n_wanted = math.ceil(share * int(counts.sum()))
    upper, n_wanted = _last_bin(counts, n_wanted)
    counts = histogram(lambda keys: keys[keys >> _HALF_BITS == upper] % _N_BINS)
    lower, n_wanted = _last_bin(counts, n_wanted)
    key = upper << _HALF_BITS | lower
    cutoffs = []
    for read in shards:
        n_ties = sum(int(np.count_nonzero(_keys_of(scores) == key)) for scores in read())
        cutoffs.append(Cutoff(key, min(n_ties, n_wanted)))
        n_wanted -= cutoffs[-1].n_ties
    return cutoffs


def _last_bin(counts: Array, n_wanted: int) -> tuple[int, int]:
    """The lowest bin that the `n_wanted` highest reach into, and how many of them it holds."""
    totals = np.cumsum(counts[::-1])
    place = int(np.searchsorted(totals, n_wanted))
    last = _N_BINS - 1 - place
    return last, n_wanted - int(totals[place] - counts[last])


def _keys_of(scores: Array) -> Array:
    """Integers in the order of the floats."""
    bits = np.ascontiguousarray(scores).view(np.uint32)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)
