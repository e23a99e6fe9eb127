"""Changes the case of many tokens at once, or splits them at their punctuation."""

import functools
from enum import Enum
from typing import Any

import numpy as np

from fasttext_py.compute.bits import keep_rolled
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array, read_only
from fasttext_py.text.files import lines_of
from fasttext_py.text.lists import Lists
from fasttext_py.text.orthography import is_mark
from fasttext_py.text.spans import PADDING, Spans, decode, encode

_N_CODE_POINTS = 1 << 21  # as many as four bytes can spell
_N_BASIC_CHARACTERS, _RUN = 1 << 16, 128
_BYTES = bytes(range(256))
_NO_CHARACTER = ord("a")  # stands for a byte that is not UTF-8, which is no mark


class Case(Enum):
    """What changes a token's first byte, its other bytes, and its text."""

    LOWER = bytes.lower, bytes.lower, str.lower
    TITLE = bytes.upper, bytes.lower, str.capitalize
    UPPER = bytes.upper, bytes.upper, str.upper


def recase(tokens: Spans, case: Case) -> Spans:
    """The tokens in another case. Python sees only those with cased letters beyond ASCII."""
    of_first, of_others, of_text = case.value
    maps = np.frombuffer(of_first(_BYTES) + of_others(_BYTES), np.uint8).reshape(2, -1)
    n_bytes = int(tokens.lengths.sum())
    data, bounds = np.zeros(n_bytes + len(PADDING), np.uint8), np.empty_like(tokens.bounds)
    is_done = np.empty(tokens.size, bool)
    _recase_ascii(tokens, maps, _cased_characters(), data, bounds, is_done)
    if len(others := np.flatnonzero(~is_done)):
        lines = decode(tokens.select(others).terminated(b"\n")).split("\n")
        changed = lines_of(encode("\n".join(map(of_text, lines))))
        data = np.append(data[:n_bytes], changed.data)
        bounds[others] = n_bytes + changed.bounds
    return Spans(read_only(data), bounds)


@functools.cache
def _cased_characters() -> Array:
    """Whether a character beyond ASCII may have another case. The last stands for all later."""
    is_cased = np.ones(_N_BASIC_CHARACTERS + 1, bool)
    is_cased[:0x80] = False
    for first in range(0x80, _N_BASIC_CHARACTERS, _RUN):
        points = np.arange(first, first + _RUN, dtype="<u4")
        run = points.tobytes().decode("utf-32-le", "surrogatepass")
        is_caseless = run.lower() == run == run.upper()
        is_cased[points] = not is_caseless and [one.lower() != one.upper() for one in run]
    return is_cased


def split_at_marks(tokens: Spans) -> tuple[Spans, Lists]:
    """All pieces of `tokens`, and the places of each token's among them. A mark is a piece."""
    is_seen = np.zeros(_N_CODE_POINTS, bool)
    seen = np.empty(int(tokens.lengths.sum()) + 1, np.uint32)
    seen = seen[: _list_characters(tokens, is_seen, seen)]
    is_seen[seen] = [point <= 0x10FFFF and is_mark(chr(point)) for point in seen.tolist()]
    bounds = np.empty((int(tokens.lengths.sum()) + 1, 2), np.int64)
    offsets = np.zeros(tokens.size + 1, np.int64)
    _list_pieces(tokens, is_seen, bounds, offsets)
    places = np.arange(offsets[-1], dtype=np.uint32)
    return Spans(tokens.data, bounds[: offsets[-1]]), Lists(places, offsets)


@helper
def _character_at(data: Array, position: int, end: int) -> tuple[Any, Any]:
    """A code point, and where the next one starts."""
    first = np.int64(data[np.uint64(position)])
    if first < 0x80:
        return first, position + 1
    length = 2 + (first >= 0xE0) + (first >= 0xF0)
    point = first & 0x7F >> length
    is_valid = first >= 0xC2 and position + length <= end
    for later in range(1, length):
        byte = data[np.uint64(position + later)]
        is_valid &= byte & 0xC0 == 0x80
        point = point << 6 | byte & 0x3F
    return (point, position + length) if is_valid else (np.int64(_NO_CHARACTER), position + 1)


@kernel
def _recase_ascii(
    tokens: Spans, maps: Array, is_cased: Array, data: Array, bounds: Array, is_done: Array
) -> None:
    written = 0
    for token in range(len(is_done)):
        position, end = tokens.bounds[token, 0], tokens.bounds[token, 1]
        bits = np.uint8(0)
        for index in range(end - position):
            keep_rolled()
            byte = tokens.data[np.uint64(position + index)]
            data[np.uint64(written + index)] = maps[np.uint64(index > 0), byte]
            bits |= byte
        bounds[token, 0], bounds[token, 1] = written, written + end - position
        written += end - position
        has_cased = False
        while bits >= 0x80 and position < end and not has_cased:
            point, position = _character_at(tokens.data, position, end)
            has_cased = is_cased[np.uint64(min(point, _N_BASIC_CHARACTERS))]
        is_done[token] = not has_cased


@kernel
def _list_characters(tokens: Spans, is_seen: Array, seen: Array) -> int:
    n_seen = 0
    for token in range(len(tokens.bounds)):
        position, end = tokens.bounds[token, 0], tokens.bounds[token, 1]
        while position < end:
            point, position = _character_at(tokens.data, position, end)
            if not is_seen[np.uint64(point)]:
                is_seen[point], seen[n_seen] = True, point
                n_seen += 1
    return n_seen


@kernel
def _list_pieces(tokens: Spans, are_marks: Array, bounds: Array, offsets: Array) -> None:
    n_pieces = 0
    for token in range(len(tokens.bounds)):
        position, end, was_mark = tokens.bounds[token, 0], tokens.bounds[token, 1], True
        while position < end:
            point, next_position = _character_at(tokens.data, position, end)
            is_mark_here = are_marks[np.uint64(point)]
            if was_mark or is_mark_here:
                bounds[np.uint64(n_pieces), 0] = position
                n_pieces += 1
            bounds[np.uint64(n_pieces - 1), 1] = position = next_position
            was_mark = is_mark_here
        offsets[token + 1] = n_pieces
