"""Finds copies and near copies among tokenised texts, by weighted MinHash.

A text is a set of shingles: pairs of words without their ASCII case and punctuation, or runs of
bytes within a long token. Two texts are near copies if they share about three quarters of them.
"""

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.random import mix
from fasttext_py.compute.threads import even_spans, parallel_map
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.text.shard import Shard
from fasttext_py.text.spans import Spans

_N_HASHES, _MIN_EQUAL_HASHES, _BAND_SIZE = 32, 24, 4
_MAX_WORD_BYTES = 24
_RUN_MASK = np.uint64(256**6 - 1)
_MAX_COUNTERS, _MAX_COUNT = 1 << 22, 2**16 - 1
_WORDS_PER_TASK = 1 << 16
_MIXER = np.uint64(0xA0761D6478BD642F)
_MULTIPLIERS = np.random.default_rng(0).integers(2**32, size=_N_HASHES, dtype=np.uint32) | 1
_KEY_MULTIPLIERS = np.random.default_rng(1).integers(2**63, size=_N_HASHES // 2).view(np.uint64) | 1
# A shingle that occurs once, such as a reference number, says little about being a copy.
_UNIQUE_WEIGHT = 0.25
# Nor does boilerplate: a shingle counts less once it is in this share of the texts, and in ten.
_BOILERPLATE_SHARE, _MIN_BOILERPLATE_COUNT = 0.01, 10

# Each byte in lower case, or zero for ASCII punctuation.
_FOLDED = np.array(
    [byte * (byte > 127 or chr(byte).isalnum()) for byte in bytes(range(256)).lower()], np.uint8
)


class MinHasher:
    """Gives texts signatures, weighing shingles by their counts in `sample`."""

    def __init__(self, sample: Shard, n_threads: int = 1) -> None:
        self._sample, self._n_threads = sample, n_threads
        self._sample_units = _units_of(sample.words.tokens)
        n_shingles = int(sample.counts @ self._sample_units.sizes)
        self._counts = np.zeros(min(_MAX_COUNTERS, 4 << n_shingles.bit_length()), np.uint16)
        _count_shingles(self._sample_units, sample.texts, self._counts)
        boilerplate_count = max(_MIN_BOILERPLATE_COUNT, _BOILERPLATE_SHARE * sample.texts.size)
        counts = np.arange(_MAX_COUNT + 1, dtype=np.float32)
        self._inverse_weights = np.maximum(1, counts / np.float32(boilerplate_count))
        self._inverse_weights[:2] = 1 / _UNIQUE_WEIGHT

    def signatures(self, shard: Shard) -> Array:
        """A row for each text."""
        signatures = np.empty((shard.texts.size, _N_HASHES), np.float32)
        units = self._sample_units if shard is self._sample else _units_of(shard.words.tokens)

        def sign(_: int, span: tuple[int, int]) -> None:
            first, last = span
            texts = Lists(shard.texts.items, shard.texts.offsets[first : last + 1])
            weighing = self._counts, self._inverse_weights
            _sign(units, texts, *weighing, _MULTIPLIERS, signatures[first:last])

        parallel_map(sign, even_spans(shard.texts.offsets, _WORDS_PER_TASK), self._n_threads)
        return signatures.view(np.uint32)


def find_originals(originals: Array, queries: Array) -> Array:
    """For each signature in `queries`, the first of `originals` that it is a near copy of.

    Where there is none, the answer is `len(originals)`.
    """
    found = np.full(len(queries), len(originals))
    slots = np.empty(4 << len(originals).bit_length(), np.int32)
    for band in range(0, _N_HASHES, _BAND_SIZE):
        slots.fill(-1)
        _match_band(originals, queries, band, slots, found)
    if not len(originals):
        return found
    # Other texts can take a slot in every band, so exact copies are also looked up whole.
    keys, firsts = np.unique(originals.view(np.uint64) @ _KEY_MULTIPLIERS, return_index=True)
    wanted = queries.view(np.uint64) @ _KEY_MULTIPLIERS
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, np.minimum(found, firsts[places]), found)


def _units_of(tokens: Spans) -> Lists:
    """For each token, the hashes of which two in a row make a shingle."""
    lengths = tokens.lengths
    room = int(np.where(lengths > _MAX_WORD_BYTES, lengths, 1).sum())
    units = Lists(np.empty(room, np.uint32), np.zeros(tokens.size + 1, np.int64))
    _list_units(tokens, _FOLDED, units)
    return units


@helper
def _hash_pair(first: np.uint64, second: np.uint64) -> np.uint32:
    return np.uint32(mix((np.uint64(first) << np.uint64(32) ^ np.uint64(second)) ^ _MIXER, _MIXER))


@kernel
def _list_units(tokens: Spans, folded: Array, units: Lists) -> None:
    end = 0
    for token in range(len(tokens.bounds)):
        first, last = tokens.bounds[token, 0], tokens.bounds[token, 1]
        is_long = last - first > _MAX_WORD_BYTES
        state = np.uint64(0)
        for position in range(first, last):
            byte = np.uint64(folded[tokens.data[position]])
            if byte and is_long:
                state = (state << np.uint64(8) | byte) & _RUN_MASK
                units.items[end] = _hash_pair(np.uint64(0), state)
                end += tokens.data[position + 1] & 0xC0 != 0x80  # runs end with a character
            elif byte:
                state = (state ^ byte) * _MIXER
        if state and not is_long:
            units.items[end] = _hash_pair(np.uint64(0), state)
            end += 1
        units.offsets[token + 1] = end


@kernel
def _count_shingles(units: Lists, texts: Lists, counts: Array) -> None:
    mask = np.uint32(len(counts) - 1)
    for text in range(len(texts.offsets) - 1):
        previous = np.uint32(0)
        for word in items_of(texts, text)[:-1]:
            for unit in items_of(units, word):
                counter = _hash_pair(previous, unit) & mask
                counts[counter] += counts[counter] < _MAX_COUNT
                previous = unit


@kernel
def _sign(
    units: Lists,
    texts: Lists,
    counts: Array,
    inverse_weights: Array,
    multipliers: Array,
    signatures: Array,
) -> None:
    mask = np.uint32(len(counts) - 1)
    for text in range(len(signatures)):
        previous, least = np.uint32(0), simd.add(simd.zeros(_N_HASHES), np.inf)
        for word in items_of(texts, text)[:-1]:
            for unit in items_of(units, word):
                shingle = _hash_pair(previous, unit)
                inverse_weight = inverse_weights[counts[shingle & mask]]
                uniform = simd.hashed(shingle, multipliers, least)
                least = simd.minimum(simd.multiply(uniform, inverse_weight), least)
                previous = unit
        simd.store(signatures[text], 0, least)


@helper
def _slot_of(signature: Array, band: int, n_slots: int) -> np.int64:
    key = np.uint32(0)
    for lane in range(band, band + _BAND_SIZE):
        key = _hash_pair(key, signature[lane])
    return np.int64(key) & (n_slots - 1)


@kernel
def _match_band(originals: Array, queries: Array, band: int, slots: Array, found: Array) -> None:
    """Compare each query with the first original that has the same hashes in one band."""
    for original in range(len(originals) - 1, -1, -1):
        slots[_slot_of(originals[original], band, len(slots))] = original
    for query in range(len(queries)):
        original = slots[_slot_of(queries[query], band, len(slots))]
        if 0 <= original < found[query]:
            n_equal = 0
            for lane in range(_N_HASHES):
                n_equal += originals[original, lane] == queries[query, lane]
            if n_equal >= _MIN_EQUAL_HASHES:
                found[query] = original
