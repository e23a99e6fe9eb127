"""fastText's hashes of words, character n-grams and word n-grams, bit for bit."""

import re
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.bits import multiply_high
from fasttext_py.compute.jit import helper
from fasttext_py.compute.memory import Array

_FNV_BASIS = np.uint32(2166136261)
_FNV_PRIME = np.uint32(16777619)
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

    def most_subwords(self, n_bytes: int, n_words: int) -> int:
        """A bound on the character n-grams of `n_words` words with `n_bytes` in all."""
        return (n_bytes + 2 * n_words) * max(0, self.maxn - self.minn + 1)


@helper
def _hash_byte(state: np.uint32, byte: np.uint8) -> np.uint32:
    # fastText reads bytes as signed, so those above 127 differ from standard FNV-1a.
    return np.uint32((state ^ np.uint32(np.int8(byte))) * _FNV_PRIME)


@helper
def hash_bytes(data: Array, start: int, end: int) -> np.uint32:
    """The hash of `data[start:end]`."""
    state = _FNV_BASIS
    for position in range(start, end):
        state = _hash_byte(state, data[np.uint64(position)])
    return state


@helper
def bucket_of(ngrams: Ngrams, hashed: np.uint64) -> np.uint64:
    """`hashed % n_buckets` by Barrett's method, since a 64-bit division is slow."""
    n_buckets = np.uint64(ngrams.n_buckets)
    remainder = hashed - multiply_high(hashed, ngrams.reciprocal) * n_buckets
    return min(remainder, remainder - n_buckets)


@helper
def _starts_character(byte: np.uint8) -> bool:
    return bool(byte & 0xC0 != 0x80)


@helper
def list_subword_buckets(
    ngrams: Ngrams, data: Array, start: int, end: int, buckets: Array, n_listed: int
) -> int:
    """Append the buckets of the character n-grams of `data[start:end]`, a word within < and >."""
    for first in range(start, end - 1):
        if not _starts_character(data[np.uint64(first)]):
            continue
        # A lone < is no n-gram, and the range above leaves out a lone >.
        shortest = max(ngrams.minn, 2) if first == start else ngrams.minn
        state = _FNV_BASIS
        n_characters = 0
        position = first
        while position < end and n_characters < ngrams.maxn:
            state = _hash_byte(state, data[np.uint64(position)])
            position += 1
            if position == end or _starts_character(data[np.uint64(position)]):
                n_characters += 1
                if n_characters >= shortest:
                    buckets[np.uint64(n_listed)] = bucket_of(ngrams, np.uint64(state))
                    n_listed += 1
    return n_listed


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


def subword_strings(ngrams: Ngrams, word: bytes) -> list[bytes]:
    """The n-grams that `list_subword_buckets` hashes, in its order, for people to read."""
    characters = re.findall(rb"(?s).[\x80-\xbf]*", b"<" + word + b">")
    return [
        b"".join(characters[first : first + length])
        for first in range(len(characters) - 1)
        for length in range(ngrams.minn, min(ngrams.maxn, len(characters) - first) + 1)
        if first > 0 or length > 1
    ]
