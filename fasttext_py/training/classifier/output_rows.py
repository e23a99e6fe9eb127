"""The weighted algorithm's output rows: directions that are as far apart as `dim` allows."""

from dataclasses import replace

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.model.matrix import count_rows, take_rows
from fasttext_py.model.model import Model
from fasttext_py.training.weights import separate_rows, zero_output


def new_output(label_counts: Array, dim: int, generator: np.random.Generator) -> Rows:
    """Unit rows, which are orthogonal if there are enough dimensions."""
    n_labels = len(label_counts)
    output = zero_output(n_labels, dim)
    if n_labels == dim:
        output.matrix[:] = np.eye(dim)
        return output
    basis = generator.standard_normal((max(n_labels, dim), min(n_labels, dim)))
    if n_labels > dim > 1:
        # The intercept needs a direction that lowers all labels, and one that follows their counts.
        basis[:, 0] = 1
        if dim > 2:
            basis[:, 1] = np.log(label_counts) + 1e-3 * basis[:, 1]
    basis = np.linalg.qr(basis)[0]
    basis = basis if n_labels > dim else basis.T
    output.matrix[:] = basis / np.linalg.norm(basis, axis=1, keepdims=True)
    return output


def mean_norm(model: Model) -> float:
    """The mean length of the output rows."""
    return float(np.linalg.norm(take_rows(model.output), axis=1).mean())


def with_new_directions(model: Model, max_dim: int, generator: np.random.Generator) -> Model:
    """Give each zero output row a direction: a dimension of its own, if the others have one."""
    output, old_dim = take_rows(model.output), model.settings.dim
    new = np.flatnonzero(~output.any(axis=1))
    has_own_dimensions = old_dim == len(output) - len(new)
    dim = max(old_dim, min(len(output), max_dim)) if has_own_dimensions else old_dim
    n_added = dim - old_dim
    directions = generator.standard_normal((len(new), dim))
    directions[:n_added] = np.eye(n_added, dim, old_dim)
    output = np.pad(output, ((0, 0), (0, n_added)))
    output[new] = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    input_rows = model.input
    if n_added:
        input_rows = separate_rows(count_rows(model.input), dim)
        input_rows.matrix[:, :old_dim] = take_rows(model.input)
    settings = replace(model.settings, dim=dim)
    return replace(model, settings=settings, input=input_rows, output=Rows.of(output))
