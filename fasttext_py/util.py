"""The functions of `fasttext.util`, but for `download_model`."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from fasttext_py.api.model import _FastText
from fasttext_py.compute.memory import Array
from fasttext_py.model.settings import check_integer

_MAX_SAMPLED_ROWS = 100_000


def reduce_model(ft_model: _FastText, target_dim: int) -> _FastText:
    """Project `ft_model`, in place, on the `target_dim` main axes of its first input rows."""
    check_integer("target_dim", target_dim, 1, ft_model.get_dimension())
    inputs = ft_model.get_input_matrix()
    covariance = np.atleast_2d(np.cov(inputs[:_MAX_SAMPLED_ROWS], rowvar=False))
    axes = np.linalg.eigh(covariance)[1][:, ::-1][:, :target_dim].astype(np.float32)
    ft_model.set_matrices(inputs @ axes, ft_model.get_output_matrix() @ axes)
    return ft_model


def test(
    predictions: Sequence[Sequence[Any]], labels: Sequence[Collection[Any]], k: int = 1
) -> tuple[float, float]:
    """Precision at `k` and recall, from each text's `predictions` and its true `labels`."""
    hits = sum(
        len(set(predicted[:k]) & set(true))
        for predicted, true in zip(predictions, labels, strict=True)
    )
    return hits / (k * len(labels)), hits / sum(map(len, labels))


def find_nearest_neighbor(
    query: Array, vectors: Array, ban_set: Collection[int], cossims: Array | None = None
) -> int:
    """The row of `vectors`, outside `ban_set`, with the largest dot product with `query`.

    `cossims`, if given, receives all the dot products.
    """
    products = np.matmul(vectors, query, out=cossims)
    return int(
        np.where(np.isin(np.arange(len(products)), list(ban_set)), -np.inf, products).argmax()
    )
