"""The matrix product of rows and a block of vectors.

A BLAS would start threads of its own, and round a text's scores differently with the size of its
batch. These sums are taken in the order of `dot_rows`.
"""

from typing import Any

from fasttext_py.compute import simd
from fasttext_py.compute.bits import keep_rolled
from fasttext_py.compute.jit import helper
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.simd import LANES

# Four rows meet this many vectors in registers, of which AVX-512 has 32 and AVX2 has 16.
TILE_VECTORS = 4 if LANES == 16 else 2


@helper
def multiply_block(
    rows: Rows, ids: Array, n_ids: int, vectors: Rows, first: int, last: int, dots: Rows
) -> None:
    """`dot_rows` for the padded vectors `first` to `last`, into the rows of `dots` from 0 on.

    Each row is read from memory once. `dots` has rows up to a multiple of `TILE_VECTORS`.
    """
    stride, final = rows.stride, last - 1
    for position in range(0, n_ids, 4):
        starts = (
            ids[position] * stride,
            ids[position + 1] * stride,
            ids[position + 2] * stride,
            ids[position + 3] * stride,
        )
        for vector in range(first, last, TILE_VECTORS):
            zero = simd.splat(0.0)
            a = b = c = d = (zero, zero, zero, zero)
            for column in range(0, stride, LANES):
                keep_rolled()
                lanes = _load_four(rows.values, starts, column)
                a = _add_products(a, lanes, vectors, vector, column)
                b = _add_products(b, lanes, vectors, min(vector + 1, final), column)
                if TILE_VECTORS == 4:
                    c = _add_products(c, lanes, vectors, min(vector + 2, final), column)
                    d = _add_products(d, lanes, vectors, min(vector + 3, final), column)
            at = (vector - first) * dots.stride + position
            simd.store_totals(dots.values, at, a)
            simd.store_totals(dots.values, at + dots.stride, b)
            if TILE_VECTORS == 4:
                simd.store_totals(dots.values, at + 2 * dots.stride, c)
                simd.store_totals(dots.values, at + 3 * dots.stride, d)


@helper
def _load_four(values: Array, starts: Any, column: int) -> Any:
    return (
        simd.load(values, starts[0] + column),
        simd.load(values, starts[1] + column),
        simd.load(values, starts[2] + column),
        simd.load(values, starts[3] + column),
    )


@helper
def _add_products(sums: Any, lanes: Any, vectors: Rows, vector: int, column: int) -> Any:
    factor = simd.load(vectors.values, vector * vectors.stride + column)
    return (
        simd.fma(factor, lanes[0], sums[0]),
        simd.fma(factor, lanes[1], sums[1]),
        simd.fma(factor, lanes[2], sums[2]),
        simd.fma(factor, lanes[3], sums[3]),
    )
