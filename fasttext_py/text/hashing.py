"""fastText's hashes of words and word n-grams, bit for bit."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute.bits import keep_rolled, multiply_high
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array
from fasttext_py.text.spans import Spans

FNV_BASIS = np.uint32(2166136261)
FNV_PRIME = np.uint32(16777619)
MAX_SUBWORD_LANES = 128  # a power of two, above the longest n-gram that a model may have
_WORD_NGRAM_FACTOR = np.uint64(116049371)


class Ngrams(NamedTuple):
    """Which n-grams a model has, and how many buckets they fall into."""

    minn: int
    maxn: int
    word_ngrams: int
    n_buckets: int
    reciprocal: np.uint64

    @classmethod
    def of(cls, minn: int, maxn: int, word_ngrams: int, n_buckets: int) -> "Ngrams":
        """Without buckets there are no n-grams, whatever the other settings say."""
        if n_buckets == 0:
            return cls(1, 0, 1, 0, np.uint64(0))
        reciprocal = np.uint64((2**64 - 1) // n_buckets)
        maxn = maxn if maxn >= max(1, minn) else 0
        return cls(max(1, minn), maxn, max(1, word_ngrams), n_buckets, reciprocal)

    @property
    def n_subword_lengths(self) -> int:
        """How many lengths the character n-grams have."""
        return max(0, self.maxn - self.minn + 1)

    def most_subwords(self, n_bytes: int, n_words: int) -> int:
        """The room that listing the character n-grams of `n_words` with `n_bytes` in all takes."""
        return (n_bytes + 2 * n_words) * self.n_subword_lengths + MAX_SUBWORD_LANES


@helper
def hash_bytes(data: Array, start: int, end: int) -> np.uint32:
    """The hash of `data[start:end]`."""
    state = FNV_BASIS
    for position in range(start, end):
        keep_rolled()
        # fastText reads bytes as signed, so those above 127 differ from standard FNV-1a.
        state = np.uint32((state ^ np.uint32(np.int8(data[np.uint64(position)]))) * FNV_PRIME)
    return state


def hashes_of(tokens: Spans) -> Array:
    """The hash of each token."""
    hashes = np.empty(tokens.size, np.uint32)
    _hash_all(tokens, hashes)
    return hashes


@kernel
def _hash_all(tokens: Spans, hashes: Array) -> None:
    for token in range(len(hashes)):
        hashes[token] = hash_bytes(tokens.data, tokens.bounds[token, 0], tokens.bounds[token, 1])


@helper
def bucket_of(ngrams: Ngrams, hashed: np.uint64) -> np.uint64:
    """`hashed % n_buckets` by Barrett's method, since a 64-bit division is slow."""
    n_buckets = np.uint64(ngrams.n_buckets)
    remainder = hashed - multiply_high(hashed, ngrams.reciprocal) * n_buckets
    return min(remainder, remainder - n_buckets)


@helper
def _widen(word_hash: np.uint32) -> np.uint64:
    # fastText keeps word hashes as int32, so they are sign-extended.
    return np.uint64(np.int64(np.int32(word_hash)))


@helper
def list_word_ngram_buckets(
    ngrams: Ngrams, hashes: Array, n_seen: int, n_words: int, buckets: Array, n_listed: int
) -> int:
    """Append the buckets of the word n-grams of `hashes[:n_words]` that end past `n_seen` words."""
    for length in range(2, ngrams.word_ngrams + 1):
        for first in range(max(0, n_seen - length + 1), n_words - length + 1):
            state = _widen(hashes[np.uint64(first)]) * _WORD_NGRAM_FACTOR
            state += _widen(hashes[np.uint64(first + 1)])
            for position in range(first + 2, first + length):
                state = state * _WORD_NGRAM_FACTOR + _widen(hashes[np.uint64(position)])
            buckets[np.uint64(n_listed)] = bucket_of(ngrams, state)
            n_listed += 1
    return n_listed
