"""Turns texts into hidden vectors.

Each distinct word's rows are summed once and kept in a bounded cache, so that a word which comes
again costs one row, however many character n-grams it has.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array, aligned_zeros, read_only
from fasttext_py.compute.packed import Packed, unpack
from fasttext_py.compute.rows import NARROW, Rows, clear, scale, squared_norm, sum_rows
from fasttext_py.compute.simd import LANES, padded
from fasttext_py.model.buckets import BucketIndex, buckets_to_rows
from fasttext_py.model.calibration import FEATURES, ROWS
from fasttext_py.model.dictionary import list_word_rows
from fasttext_py.model.matrix import InputRows, is_worth_decoding, sum_input_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.quantized import QuantizedRows
from fasttext_py.text.hashing import Ngrams, hash_bytes, list_word_ngram_buckets
from fasttext_py.text.lists import Lists
from fasttext_py.text.scanner import (
    CHUNK_TOKENS,
    END_OF_TEXT,
    has_prefix,
    split_tokens,
)
from fasttext_py.text.spans import Spans, encode
from fasttext_py.text.tokens import MISSING, TokenTable, has_room, is_end_of_text, look_up

_CACHED_VECTOR_BYTES = 32 << 20
_MAX_CACHED_WORDS = 170_000
# A cache starts small, since fresh memory costs more than a short job does.
# It grows once it is full of words that do come again, or the job has proved long.
_FIRST_CACHED_WORDS, _USES_WORTH_ROOM, _LONG_JOB_WORDS = 10_000, 2.5, 1_000_000
_MAX_CHUNK_BYTES = 1 << 16
_GROUP_TOKENS, _GROUP_TEXTS = CHUNK_TOKENS + 128, 32
_END_OF_TEXT_ID = 0


class Encoder(NamedTuple):
    """What kernels need of a model to give a text its vector."""

    ngrams: Ngrams
    buckets: BucketIndex
    known: TokenTable  # the words, and after them any labels that lack the prefix
    label_prefix: Array
    rows: InputRows
    is_pruned: bool
    is_supervised: bool  # if not, a text is the mean of its unit word vectors
    is_for_words: bool = False  # each text is then one word, whatever bytes it has

    @classmethod
    def of(cls, model: Model) -> "Encoder":
        """The encoder of `model`."""
        dictionary, prefix = model.dictionary, encode(model.settings.label)
        buckets, rows = _in_order_of_buckets(model)
        known = dictionary.words
        if bare := model.unprefixed_labels:
            known, _ = TokenTable.of(known.tokens).add(Spans.of(bare))
        return cls(
            ngrams_of(model.settings),
            buckets,
            known,
            np.frombuffer(prefix, np.uint8),
            rows,
            dictionary.is_pruned,
            model.is_supervised,
        )

    def for_words(self) -> "Encoder":
        """The encoder for `encode_words`."""
        return self._replace(is_for_words=True)


def _in_order_of_buckets(model: Model) -> tuple[BucketIndex, InputRows]:
    """Codes that are decoded anyway may as well lie where the index needs no slots."""
    buckets, matrix = model.dictionary.buckets, model.input
    if isinstance(matrix, QuantizedRows) and is_worth_decoding(matrix):
        ids = None
        if not buckets.is_complete:
            ids = np.append(np.arange(buckets.first_row), buckets.first_row + buckets.slots)
            buckets = buckets._replace(slots=np.arange(len(buckets.slots), dtype=np.uint32))
        matrix = matrix.decode(ids)
        if matrix.dim <= NARROW:
            matrix = Rows.of(matrix.matrix, pad=False)
    return buckets.for_lookups(), InputRows.of(matrix)


class WordCache(NamedTuple):
    """One thread's recent words with their vectors, and its scratch. Word 0 is the text's end."""

    table: TokenTable
    text: Array  # the table's, read-only
    vectors: Rows
    counts: Rows  # two a word; a word that is no part of a text has no features
    totals: Array
    word_hashes: Array
    n_summed: Array  # one cell: how many words have their vector
    traffic: Array  # the words looked up since the cache was emptied, and in all before that
    is_outgrown: Array  # one cell
    bounds: Array
    text_ends: Array  # where the tokens of a group's texts end, after a zero
    ids: Array
    own_rows: Array
    n_subwords: Array
    hashes: Array
    listed: Lists

    @classmethod
    def of(cls, encoder: Encoder, longest_text: int, is_large: bool) -> "WordCache":
        """A cache that serves texts of up to `longest_text` bytes."""
        dim, ngrams = encoder.rows.dense.dim, encoder.ngrams
        longest_text = max(longest_text, _MAX_CHUNK_BYTES)
        n_words = _CACHED_VECTOR_BYTES // (4 * padded(dim))
        n_words = max(
            2 * CHUNK_TOKENS, min(_MAX_CACHED_WORDS if is_large else _FIRST_CACHED_WORDS, n_words)
        )
        n_words = 2 * CHUNK_TOKENS if encoder.is_for_words else n_words
        # Word 0 is in no slot, so that a literal </s> is another word.
        table = TokenTable.of(Spans.of([END_OF_TEXT]), n_words - 1, 16 * n_words + longest_text)
        table = table._replace(slots=aligned_zeros(table.slots.size, np.uint64).reshape(-1, 2))
        chunk = _GROUP_TOKENS + 1
        most_rows = ngrams.most_subwords(longest_text, chunk) + chunk * ngrams.word_ngrams
        return cls(
            table=table,
            text=read_only(table.text),
            vectors=Rows.zeros(n_words, dim, pad=dim > NARROW),
            counts=Rows.zeros(n_words, 2, pad=False),
            totals=aligned_zeros(LANES),
            word_hashes=np.empty(n_words, np.uint32),
            n_summed=aligned_zeros(1, np.int64),
            traffic=aligned_zeros(2, np.int64),
            is_outgrown=aligned_zeros(1, np.bool_),
            bounds=aligned_zeros(2 * chunk, np.int64).reshape(-1, 2),
            text_ends=aligned_zeros(_GROUP_TEXTS + 1, np.int64),
            ids=aligned_zeros(chunk, np.uint32),
            own_rows=aligned_zeros(chunk, np.uint32),
            n_subwords=aligned_zeros(chunk, np.int64),
            hashes=aligned_zeros(chunk + ngrams.word_ngrams, np.uint32),
            listed=Lists(aligned_zeros(most_rows, np.uint32), aligned_zeros(chunk + 1, np.int64)),
        )


@kernel
def encode_texts(state: Packed, job: Packed) -> None:
    """Write each text's hidden vector and counts. `add_end` closes each text with `</s>`."""
    (encoder, cache), (texts, add_end, hidden, counts) = unpack(state), unpack(job)
    table, ids, dim = cache.table, cache.ids, hidden.dim
    text = n_rows = n_features = n_hashes = np.int64(0)
    position = texts.bounds[0, 0] if len(texts.bounds) else 0
    while text < len(texts.bounds):
        n_begun, n_ended, n_bytes, position = _split_group(texts, text, position, cache)
        n_tokens = cache.text_ends[n_begun]
        if not has_room(table, n_tokens, n_bytes):
            _forget_words(cache)
        look_up(table, texts.data, cache.bounds, ids[:n_tokens], np.bool_(True))
        cache.traffic[0] += n_tokens
        if cache.n_summed[0] < table.filled[0]:
            _sum_new_words(encoder, cache)

        for member in range(n_begun):
            start, end = cache.text_ends[member], cache.text_ends[member + 1]
            next_id = ids[end]  # which `</s>` replaces for a moment
            ids[end] = _END_OF_TEXT_ID
            last = end + (add_end and member < n_ended)
            vector = hidden.values[text * hidden.stride :]
            if n_features == 0:
                clear(vector, dim)
            sum_rows(cache.vectors, ids, start, last, vector)
            clear(cache.totals, cache.counts.dim)
            sum_rows(cache.counts, ids, start, last, cache.totals)
            n_rows += np.int64(cache.totals[ROWS])
            n_features += np.int64(cache.totals[FEATURES])
            if encoder.ngrams.word_ngrams > 1:
                n_ngrams, n_kept, n_hashes = _add_word_ngrams(
                    encoder, cache, n_hashes, ids[start:last], vector
                )
                n_rows += n_kept if encoder.is_pruned else n_ngrams
                n_features += n_ngrams
            ids[end] = next_id

            if member < n_ended:
                scale(vector, dim, 1 / n_rows if n_rows else 0.0)
                counts[text, ROWS], counts[text, FEATURES] = n_rows, n_features
                n_rows = n_features = n_hashes = np.int64(0)
                text += 1


@helper
def _split_group(texts: Spans, first: np.int64, position: int, cache: WordCache) -> tuple[Any, ...]:
    """Split a chunk of a long text, or several short ones so that their cache misses overlap.

    Returns how many texts have tokens here, how many end here, the bytes, and the next position.
    """
    n_begun = n_bytes = n_tokens = np.int64(0)
    while True:
        end = texts.bounds[first + n_begun, 1]
        n_found, reached = split_tokens(texts.data, position, end, cache.bounds[n_tokens:])
        n_tokens += n_found
        n_bytes += reached - position
        n_begun += 1
        cache.text_ends[n_begun] = n_tokens
        if reached != end:
            return n_begun, n_begun - 1, n_bytes, reached
        if first + n_begun == len(texts.bounds):
            return n_begun, n_begun, n_bytes, reached
        position, end = texts.bounds[first + n_begun, 0], texts.bounds[first + n_begun, 1]
        is_full = n_tokens > _GROUP_TOKENS - CHUNK_TOKENS or n_begun == _GROUP_TEXTS
        if is_full or n_bytes + end - position > _MAX_CHUNK_BYTES:
            return n_begun, n_begun, n_bytes, position


@kernel
def encode_words(state: Packed, job: Packed) -> None:
    """Write each word's vector, the mean of its rows, and its counts."""
    (encoder, cache), (words, _, vectors, counts) = unpack(state), unpack(job)
    first, dim, stride = 0, vectors.dim, vectors.stride
    while first < len(words.bounds):
        last, n_bytes = first, 0
        while last < min(first + CHUNK_TOKENS, len(words.bounds)):
            n_bytes += words.bounds[last, 1] - words.bounds[last, 0]
            if last > first and n_bytes > _MAX_CHUNK_BYTES:
                break
            last += 1
        if not has_room(cache.table, last - first, n_bytes):
            _forget_words(cache)
        look_up(
            cache.table, words.data, words.bounds[first:], cache.ids[: last - first], np.bool_(True)
        )
        _sum_new_words(encoder, cache)
        for index in range(first, last):
            word, vector = cache.ids[index - first], vectors.values[index * stride :]
            for column in range(0, dim, LANES):
                at = word * cache.vectors.stride + column
                simd.store(vector, column, simd.load(cache.vectors.values, at))
            for column in (ROWS, FEATURES):
                counts[index, column] = cache.counts.values[2 * word + column]
            scale(vector, dim, 1 / max(1, counts[index, ROWS]))
        first = last


@helper
def _forget_words(cache: WordCache) -> None:
    for slot in range(len(cache.table.slots)):
        cache.table.slots[slot, 1] = 0
    recent, n_words = cache.traffic[0], cache.table.filled[0]
    cache.traffic[0], cache.traffic[1] = 0, cache.traffic[1] + recent
    cache.is_outgrown[0] = recent > _USES_WORTH_ROOM * n_words or cache.traffic[1] > _LONG_JOB_WORDS
    cache.table.filled[0], cache.n_summed[0] = 1, 0


@helper
def _sum_new_words(encoder: Encoder, cache: WordCache) -> None:
    table, vectors, listed = cache.table, cache.vectors, cache.listed
    first, counts = cache.n_summed[0], cache.counts.values
    n_new = table.filled[0] - first
    for index in range(n_new):
        cache.bounds[index, 0] = table.offsets[first + index] + 1
        cache.bounds[index, 1] = table.offsets[first + index + 1] - 1
    own_rows = cache.own_rows[:n_new]
    look_up(encoder.known, cache.text, cache.bounds, own_rows, np.bool_(False))
    for index in range(n_new):
        is_ignored = _is_ignored(encoder, table, first + index, own_rows[index])
        counts[2 * (first + index) + FEATURES] = not is_ignored
        if own_rows[index] >= encoder.buckets.first_row:
            own_rows[index] = MISSING

    list_word_rows(
        encoder.ngrams, encoder.buckets, table, first, own_rows, listed, cache.n_subwords
    )
    for index in range(n_new):
        word, start, end = first + index, listed.offsets[index], listed.offsets[index + 1]
        vector = vectors.values[word * vectors.stride :]
        clear(vector, vectors.dim)
        counts[2 * word + ROWS] = 0
        if not counts[2 * word + FEATURES]:
            continue
        if encoder.ngrams.word_ngrams > 1:
            bounds = cache.bounds[index]
            cache.word_hashes[word] = hash_bytes(cache.text, bounds[0], bounds[1])
        sum_input_rows(encoder.rows, listed.items, start, end, vector)
        n_rows = end - start
        if not (encoder.is_supervised or encoder.is_for_words):
            scale(vector, vectors.dim, np.float64(1))
            norm = np.sqrt(squared_norm(vector, vectors.dim))
            scale(vector, vectors.dim, 1 / norm if norm else 0.0)
            n_rows = np.int64(norm != 0)
        elif not encoder.is_pruned:
            n_rows = cache.n_subwords[index] + (own_rows[index] != MISSING)
        counts[2 * word + ROWS] = n_rows
        counts[2 * word + FEATURES] += cache.n_subwords[index]
    cache.n_summed[0] += n_new


@helper
def _is_ignored(encoder: Encoder, table: TokenTable, word: int, own_row: np.uint32) -> bool:
    """Labels and a literal `</s>` are no part of a text."""
    if encoder.is_for_words:
        return False
    if is_end_of_text(table, word):
        return word != _END_OF_TEXT_ID
    if own_row != MISSING or not encoder.is_supervised:
        return bool(own_row != MISSING and own_row >= encoder.buckets.first_row)
    start, end = table.offsets[word] + 1, table.offsets[word + 1] - 1
    return has_prefix(table.text, start, end, encoder.label_prefix)


@helper
def _add_word_ngrams(
    encoder: Encoder, cache: WordCache, n_earlier: int, words: Array, vector: Array
) -> tuple[int, int, int]:
    """Add the n-grams that end in this chunk.

    Returns their number, how many have a row, and how many hashes are kept for the next chunk.
    """
    hashes, rows, start = cache.hashes, cache.listed.items, np.int64(0)
    n_hashes = n_earlier
    for word in words:
        hashes[np.uint64(n_hashes)] = cache.word_hashes[word]
        n_hashes += cache.counts.values[np.uint64(2 * word + FEATURES)] > 0
    n_ngrams = list_word_ngram_buckets(encoder.ngrams, hashes, n_earlier, n_hashes, rows, start)
    n_kept = buckets_to_rows(encoder.buckets, rows, start, n_ngrams)
    sum_input_rows(encoder.rows, rows, start, n_kept, vector)
    n_carried = min(n_hashes, encoder.ngrams.word_ngrams - 1)
    for index in range(n_carried):
        hashes[index] = hashes[n_hashes - n_carried + index]
    return n_ngrams, n_kept, n_carried
