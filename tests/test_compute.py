import numba
import numpy as np
import pytest
from scipy import special, stats

from fasttext_py.compute import activations, rows
from fasttext_py.compute.memory import aligned_zeros
from fasttext_py.compute.random import Sampler, draw, fill_uniform, new_stream
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import parallel_map, parallel_stream

DIMS = [1, 2, 7, 8, 9, 16, 31, 50, 97, 100, 105, 113, 300]


@numba.njit
def gather_then_scatter(matrix, ids, n_ids, vector, rates):
    rows.sum_rows(matrix, ids, np.int64(0), n_ids, vector)
    rows.scale(vector, matrix.dim, 0.5)
    rows.add_to_rows(matrix, ids, np.int64(0), n_ids, vector, rates)


@numba.njit
def activate(scores, size, softmaxes, sigmoids):
    activations.softmax(scores, size, softmaxes)
    activations.sigmoid(scores, size, sigmoids)


@numba.njit
def count_draws(sampler, stream, counts):
    for _ in range(400_000):
        counts[draw(sampler, stream)] += 1


@pytest.mark.parametrize("pad", [True, False])
@pytest.mark.parametrize("dim", DIMS)
def test_gather_and_scatter_match_numpy(dim, pad):
    generator = np.random.default_rng(dim)
    expected = generator.standard_normal((40, dim), np.float32)
    matrix, vector = Rows.of(expected, pad), aligned_zeros(dim)
    ids, rates = aligned_zeros(25, np.uint32), generator.random(40, np.float32)
    ids[:] = generator.integers(40, size=25)
    gather_then_scatter(matrix, ids, len(ids), vector, rates)

    half_sum = expected[ids].sum(axis=0) / 2
    np.add.at(expected, ids, rates[ids, None] * half_sum)
    np.testing.assert_allclose(vector, half_sum, atol=1e-5)
    np.testing.assert_allclose(matrix.matrix, expected, atol=1e-5)


@pytest.mark.parametrize("size", [1, 5, 16, 77])
@pytest.mark.parametrize("spread", [1, 10, 1000])
def test_activations_match_scipy(size, spread):
    scores, softmaxes, sigmoids = (aligned_zeros(size) for _ in range(3))
    scores[:] = spread * np.random.default_rng(size).standard_normal(size)
    activate(scores, size, softmaxes, sigmoids)
    np.testing.assert_allclose(softmaxes, special.softmax(scores.astype(float)), 1e-5, 1e-20)
    np.testing.assert_allclose(sigmoids, special.expit(scores.astype(float)), 1e-5, 1e-20)


@pytest.mark.parametrize(
    "weights", [[1, 1, 1], [100, 1], 1 / np.arange(1, 200) ** 0.75, [5, 1, 9, 3, 3]]
)
def test_sampler_draws_by_weight(weights):
    weights = np.array(weights, float)
    counts = np.zeros(len(weights))
    count_draws(Sampler.from_weights(weights), new_stream(np.random.default_rng(0)), counts)
    assert stats.chisquare(counts, weights * counts.sum() / weights.sum()).pvalue > 1e-3


def test_initial_values_are_uniform_and_uncorrelated():
    values = np.empty(100_000, np.float32)
    fill_uniform(values, 0.25, 7)
    assert stats.kstest(values, stats.uniform(-0.25, 0.5).cdf).pvalue > 1e-3
    assert all(abs(np.corrcoef(values[lag:], values[:-lag])[0, 1]) < 0.02 for lag in (1, 10, 100))


def test_threads_keep_order():
    assert parallel_map(lambda _, item: item * item, range(500), 4) == [n * n for n in range(500)]
    delivered = []
    parallel_stream(str, range(500), delivered.append, 4)
    assert delivered == list(map(str, range(500)))


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda _, item: 1 / (item - 300), range(10**9), 4)
    with pytest.raises(ZeroDivisionError):
        parallel_stream(lambda item: 1 / (item - 300), range(10**9), float, 4)
