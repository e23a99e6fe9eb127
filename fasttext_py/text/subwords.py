"""Character n-grams. All that end at one character are hashed at once, a lane for each length."""

import re
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from fasttext_py.compute.bits import keep_rolled
from fasttext_py.compute.jit import helper
from fasttext_py.compute.llvm import I32, I64, address, broadcast, constant, shuffle
from fasttext_py.compute.memory import Array
from fasttext_py.text.hashing import FNV_BASIS, FNV_PRIME, MAX_SUBWORD_LANES, Ngrams

_USUAL_LANES = 8


class _Hashes(types.Type):
    def __init__(self, n_lanes: int) -> None:
        self.n_lanes = n_lanes
        super().__init__(name=f"Hashes({n_lanes})")


@register_model(_Hashes)
class _HashesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, hashes: _Hashes) -> None:
        super().__init__(manager, hashes, ir.VectorType(I32, hashes.n_lanes))


@intrinsic(prefer_literal=True)
def _no_hashes(_: Any, n_lanes: Any) -> Any:
    size = n_lanes.literal_value
    return _Hashes(size)(n_lanes), lambda *_: ir.Constant(ir.VectorType(I32, size), None)


@intrinsic
def _take_byte(_: Any, hashes: Any, byte: Any, starts_character: Any, first_lane: Any) -> Any:
    """Hash a byte into every lane. A new character first moves the lanes on and restarts one."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        states, signed_byte, is_start, lane = arguments
        size = hashes.n_lanes
        moved = shuffle(builder, states, states, [(index - 1) % size for index in range(size)])
        is_first = builder.icmp_unsigned(
            "==", ir.Constant(states.type, list(range(size))), broadcast(builder, lane, size)
        )
        restarted = builder.select(is_first, constant(states.type, int(FNV_BASIS)), moved)
        states = builder.select(broadcast(builder, is_start, size), restarted, states)
        return builder.mul(
            builder.xor(states, broadcast(builder, signed_byte, size)),
            constant(states.type, int(FNV_PRIME)),
        )

    return hashes(hashes, types.int32, types.boolean, types.uint32), emit


@intrinsic
def _store_buckets(
    _: Any, buckets: Any, at: Any, hashes: Any, n_buckets: Any, reciprocal: Any
) -> Any:
    """`bucket_of` for every lane, with the reciprocal's upper half."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        states, wide = arguments[2], ir.VectorType(I64, hashes.n_lanes)
        divisor, factor = (broadcast(builder, value, hashes.n_lanes) for value in arguments[3:])
        product = builder.mul(builder.zext(states, wide), builder.zext(factor, wide))
        quotient = builder.trunc(builder.lshr(product, constant(wide, 32)), states.type)
        remainder = builder.sub(states, builder.mul(quotient, divisor))
        reduced = builder.sub(remainder, divisor)
        result = builder.select(builder.icmp_unsigned("<", reduced, remainder), reduced, remainder)
        builder.store(result, address(context, builder, signature, arguments, states.type), align=4)

    return types.void(buckets, types.intp, hashes, types.uint32, types.uint32), emit


@helper
def _list_buckets(
    hashes: Any, n_lanes: int, ngrams: Ngrams, word: Array, buckets: Array, end: int
) -> int:
    # The lanes form a ring in which lane 0 holds the n-gram of length `minn`, lane 1 the next...
    first_lane = (1 - ngrams.minn) & (n_lanes - 1)
    reciprocal, n_characters, n_lengths, is_start = ngrams.reciprocal >> np.uint64(32), 0, 0, True
    for position in range(len(word)):
        keep_rolled()
        hashes = _take_byte(hashes, np.int8(word[position]), is_start, first_lane)
        n_characters += is_start
        _store_buckets(buckets, end, hashes, ngrams.n_buckets, reciprocal)
        is_start = (position == len(word) - 1) | (
            word[np.uint64(min(position + 1, len(word) - 1))] & 0xC0 != 0x80
        )
        n_lengths = max(0, min(n_characters, ngrams.maxn) - ngrams.minn + 1)
        end += n_lengths * (is_start & (n_characters > 1))  # a lone < is no n-gram
    if ngrams.minn == 1:  # nor is a lone >
        buckets[end - n_lengths] = buckets[end - 1]
        return end - 1
    return end


@helper
def list_subword_buckets(ngrams: Ngrams, word: Array, buckets: Array, end: int) -> int:
    """Append the buckets of the n-grams of a word within < and >. Returns the new end."""
    if ngrams.maxn <= _USUAL_LANES:
        return _list_buckets(_no_hashes(_USUAL_LANES), _USUAL_LANES, ngrams, word, buckets, end)
    return _list_buckets(
        _no_hashes(MAX_SUBWORD_LANES), MAX_SUBWORD_LANES, ngrams, word, buckets, end
    )


def subword_strings(ngrams: Ngrams, word: bytes) -> list[bytes]:
    """A word's n-grams for people to read, in fastText's order."""
    characters = re.findall(rb"(?s).[\x80-\xbf]*", b"<" + word + b">")
    return [
        b"".join(characters[first : first + length])
        for first in range(len(characters) - 1)
        for length in range(ngrams.minn, min(ngrams.maxn, len(characters) - first) + 1)
        if first > 0 or length > 1
    ]
