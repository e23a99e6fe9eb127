"""What it takes to get a model's input vectors back from its combined ones."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute.memory import Array


class Combination(NamedTuple):
    """A file holds it as further rows of the output matrix, since gensim refuses a trailer."""

    centre: Array
    unwhitening: Array  # symmetric, or without rows if the vectors were not whitened

    @staticmethod
    def possible_row_counts(dim: int) -> tuple[int, int]:
        """How many rows a combination may take."""
        return 1, 1 + dim

    @classmethod
    def of_rows(cls, rows: Array) -> "Combination | None":
        """The reverse of `rows`, or None if another program has shifted them by adding words."""
        centre, unwhitening = rows[0].copy(), rows[1:].copy()
        is_symmetric = len(unwhitening) == 0 or (unwhitening == unwhitening.T).all()
        is_intact = centre.any() and is_symmetric and (unwhitening.diagonal() > 0).all()
        return cls(centre, unwhitening) if is_intact and np.isfinite(rows).all() else None

    @property
    def rows(self) -> Array:
        """The centre, and then the matrix."""
        return np.vstack((self.centre, self.unwhitening), dtype=np.float32)
