"""Splits bytes into tokens at fastText's separators, 64 bytes at a time."""

import numpy as np

from fasttext_py.compute.bits import MASK_BYTES, byte_finder, trailing_zeros
from fasttext_py.compute.jit import helper
from fasttext_py.compute.memory import Array, aligned_zeros

SEPARATORS = b" \t\n\v\f\r\0"
END_OF_TEXT = b"</s>"
LABEL_PREFIX = b"__label__"

# The most tokens that one call of `split_tokens` yields.
CHUNK_TOKENS = 256

_find_separators = byte_finder(SEPARATORS)
_ALL = np.uint64(2**64 - 1)
_ONE = np.uint64(1)


def new_token_bounds() -> Array:
    """Room for the output of `split_tokens`, and for a closing `</s>`."""
    return aligned_zeros(2 * (CHUNK_TOKENS + 1), np.int64).reshape(-1, 2)


@helper
def split_tokens(data: Array, position: int, end: int, bounds: Array) -> tuple[np.int64, int]:
    """Write the bounds of the next tokens in `data[position:end]`.

    Returns their number and the position to go on from, which is `end` after the last.
    """
    edges = bounds.flat
    n_edges = np.uint64(0)
    previous_is_separator = _ONE
    while position <= end:
        if n_edges > 2 * CHUNK_TOKENS - MASK_BYTES:
            # A token that has begun is left for the next call.
            return np.int64(n_edges >> _ONE), edges[n_edges - _ONE] if n_edges & _ONE else position
        separators = _find_separators(data, position)
        if end - position < MASK_BYTES:
            separators |= _ALL << np.uint64(end - position)
        changes = separators ^ (separators << _ONE | previous_is_separator)
        previous_is_separator = separators >> np.uint64(MASK_BYTES - 1)
        while changes:
            edges[n_edges] = position + trailing_zeros(changes)
            n_edges += _ONE
            changes &= changes - _ONE
        position += MASK_BYTES
    return np.int64(n_edges >> _ONE), end


@helper
def has_prefix(data: Array, start: int, end: int, prefix: Array) -> bool:
    """Whether `data[start:end]` starts with `prefix`."""
    matched = 0
    while matched < len(prefix) and data[np.uint64(start + matched)] == prefix[matched]:
        matched += 1
        if start + matched > end:
            return False
    return matched == len(prefix)
