"""Random numbers for kernels. A stream's state is an array, so each thread owns one."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute.bits import multiply_high
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array, aligned_zeros

_STEP = np.uint64(0x9E3779B97F4A7C15)
_SCRAMBLE = np.uint64(0xD6E8FEB86659FD93)


def new_stream(generator: np.random.Generator) -> Array:
    """The state of a stream seeded from `generator`."""
    stream = aligned_zeros(1, np.uint64)
    stream[0] = generator.integers(2**63)
    return stream


@helper
def mix(left: np.uint64, right: np.uint64) -> np.uint64:
    """Fold a 128-bit product, so that every input bit reaches every output bit."""
    return multiply_high(left, right) ^ (left * right)


@helper
def random_bits(stream: Array) -> np.uint64:
    """64 random bits."""
    stream[0] += _STEP
    return mix(stream[0], stream[0] ^ _SCRAMBLE)


@helper
def random_below(stream: Array, limit: int) -> np.int64:
    """A uniform integer in `range(limit)`."""
    return np.int64(multiply_high(random_bits(stream), np.uint64(limit)))


@kernel
def fill_uniform(values: Array, bound: float, seed: int) -> None:
    """Fill `values` uniformly within ±bound. Hashing the position lets the loop vectorise."""
    scale = np.float32(bound / 2**31)
    for position in range(len(values)):
        bits = np.uint32(np.uint32(position) * np.uint32(0x9E3779B1) + np.uint32(seed))
        bits = np.uint32((bits ^ (bits >> np.uint32(16))) * np.uint32(0x7FEB352D))
        bits = np.uint32((bits ^ (bits >> np.uint32(15))) * np.uint32(0x846CA68B))
        values[position] = np.float32(np.int32(bits ^ (bits >> np.uint32(16)))) * scale


class Sampler(NamedTuple):
    """Walker's alias table: draws an index by weight from one cache line."""

    cells: Array  # per index: its chance to stand, in 32 bits, and the alias that replaces it

    @classmethod
    def from_weights(cls, weights: Array) -> "Sampler":
        """A sampler whose chances are proportional to `weights`."""
        shares = weights * (len(weights) / weights.sum())
        cells = np.empty((len(weights), 2), np.uint32)
        _pair_shares(shares, np.argsort(shares >= 1, kind="stable"), int((shares < 1).sum()), cells)
        return cls(cells)


@kernel
def _pair_shares(shares: Array, light_first: Array, n_light: int, cells: Array) -> None:
    # A heavy index that has given away too much is light, and is next in line to be topped up.
    heavy = n_light
    for light in range(len(shares)):
        index = light_first[light]
        if light < heavy < len(shares):
            donor = light_first[heavy]
            cells[index, 0] = np.uint32(max(0.0, shares[index]) * 0xFFFFFFFF)
            cells[index, 1] = donor
            shares[donor] -= 1 - shares[index]
            heavy += shares[donor] < 1
        else:
            cells[index, 0] = 0
            cells[index, 1] = index


@helper
def draw(sampler: Sampler, stream: Array) -> np.uint32:
    """One index, by weight."""
    bits = random_bits(stream)
    index = multiply_high(bits, np.uint64(len(sampler.cells)))
    alias = sampler.cells[index, 1]
    return np.uint32(index) if np.uint32(bits) < sampler.cells[index, 0] else alias
