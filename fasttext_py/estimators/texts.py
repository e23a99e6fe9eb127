"""The forms in which the estimators take texts."""

from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy.sparse import issparse

from fasttext_py.text.arrow import is_arrow
from fasttext_py.text.spans import refuse_one_string


def is_missing(value: object) -> bool:
    """Whether `value` is what numpy, pandas or polars put in an empty cell."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def is_table(X: Any) -> bool:
    """Whether `X` has columns."""
    return len(getattr(X, "shape", ())) == 2


def as_texts(X: Any) -> Iterable[str]:
    """One string per sample. The cells of a table's row, or a list of tokens, are joined."""
    refuse_one_string(X)
    if (
        issparse(X)
        or isinstance(X, Mapping | Set)
        or (not isinstance(X, Iterable) and not is_table(X))
    ):
        raise TypeError(f"expected a list, array, Series or table of texts, not {type(X).__name__}")
    if is_table(X):
        return _joined(np.asarray(X, dtype=object).tolist())
    if is_arrow(X) and "list" not in str(X.type):
        return X
    for method in ("to_pylist", "tolist", "to_list"):
        if hasattr(X, method):
            X = getattr(X, method)()
    samples = iter(X)
    first = list(islice(samples, 1))
    if first and isinstance(first[0], list | tuple | np.ndarray):
        return _joined(chain(first, samples))
    return chain(first, samples)


def _joined(rows: Iterable[Any]) -> Iterator[str]:
    for position, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray):
            raise TypeError(
                f"the sample at position {position} is {row!r:.40}, not a list like the first"
            )
        try:
            yield " ".join(row)
        except TypeError:
            yield " ".join(_cell_text(cell, position, column) for column, cell in enumerate(row))


def _cell_text(cell: object, row: int, column: int) -> str:
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return ""
    raise TypeError(f"the cell in row {row}, column {column} is {cell!r:.40}, not text")
