"""k-means with 256 centroids on narrow points, many points to a register."""

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.simd import LANES
from fasttext_py.model.quantized import N_CENTROIDS

_ROUNDS = 12
_PANEL = 4 * LANES


def fit_centroids(points: Array, weights: Array, generator: np.random.Generator) -> Array:
    """Centroids that keep the weighted squared error low. Up to 256 points are kept exactly."""
    n_points, width = points.shape
    if n_points <= N_CENTROIDS:
        return np.pad(points, ((0, N_CENTROIDS - n_points), (0, 0)))
    # Far points start more centroids than their number warrants; k-means is slow to reach them.
    chances = weights * np.square(points - points.mean(axis=0), dtype=np.float64).sum(axis=1)
    lots = generator.exponential(size=n_points) / (chances + 1e-300)
    centroids = points[np.argpartition(lots, N_CENTROIDS)[:N_CENTROIDS]]
    coordinates, codes = _by_coordinate(points), np.empty(n_points, np.uint8)
    for _ in range(_ROUNDS):
        _assign(coordinates, centroids, codes)
        sums = np.zeros((N_CENTROIDS, width + 1))
        _sum_clusters(coordinates, weights, codes, sums)
        used = sums[:, width] > 0
        centroids[used] = sums[used, :width] / sums[used, width:]
    return centroids


def nearest_centroids(points: Array, centroids: Array) -> Array:
    """The code of each point."""
    codes = np.empty(len(points), np.uint8)
    _assign(_by_coordinate(points), centroids, codes)
    return codes


def _by_coordinate(points: Array) -> Rows:
    coordinates = Rows.zeros(points.shape[1], len(points) + _PANEL)
    coordinates.matrix[:, : len(points)] = points.T
    return coordinates


def _assign(coordinates: Rows, centroids: Array, codes: Array) -> None:
    # The nearest centroid c has the least |c|^2 / 2 - c.x.
    halved_squares = np.square(centroids).sum(axis=1) / 2
    _find_nearest(
        coordinates,
        np.ascontiguousarray(-centroids),
        halved_squares,
        codes,
        np.empty(_PANEL, np.float32),
    )


@kernel
def _find_nearest(
    coordinates: Rows, negated: Array, halved_squares: Array, codes: Array, found: Array
) -> None:
    zero = simd.zeros(_PANEL)
    for first in range(0, len(codes), _PANEL):
        least, nearest, number = simd.add(zero, np.inf), zero, np.float32(0)
        leading = simd.load_like(coordinates.values, first, zero)
        for centroid in range(N_CENTROIDS):
            distance = simd.fma(leading, negated[centroid, 0], halved_squares[centroid])
            for axis in range(1, negated.shape[1]):
                along = simd.load_like(coordinates.values, axis * coordinates.stride + first, zero)
                distance = simd.fma(along, negated[centroid, np.uint64(axis)], distance)
            nearest = simd.if_less(distance, least, number, nearest)
            least = simd.minimum(distance, least)
            number += np.float32(1)
        simd.store(found, 0, nearest)
        for lane in range(min(_PANEL, len(codes) - first)):
            codes[np.uint64(first + lane)] = found[lane]


@kernel
def _sum_clusters(coordinates: Rows, weights: Array, codes: Array, sums: Array) -> None:
    """Per centroid, the weighted sum of its points and, last, their weight."""
    width = sums.shape[1] - 1
    for point in range(len(codes)):
        for axis in range(width):
            along = coordinates.values[np.uint64(axis * coordinates.stride + point)]
            sums[codes[point], axis] += weights[point] * along
        sums[codes[point], np.uint64(width)] += weights[point]
