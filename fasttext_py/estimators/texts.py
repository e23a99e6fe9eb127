"""The forms in which the estimators take texts."""

import datetime
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, islice
from numbers import Number
from typing import Any

import numpy as np
from scipy.sparse import issparse

from fasttext_py.tables.cells import as_cell, field_at, is_missing, text_of
from fasttext_py.tables.names import plain_name
from fasttext_py.tables.stored_columns import Column
from fasttext_py.text.arrow import is_arrow
from fasttext_py.text.spans import refuse_one_string

_ROWS = (list, tuple, np.ndarray)
_PRINTABLE = (Number, np.generic, bytes, datetime.date, datetime.time, *_ROWS)


def is_table(X: Any) -> bool:
    """Whether `X` has columns."""
    return len(getattr(X, "shape", ())) == 2


def column_names(X: Any) -> tuple[str, ...]:
    """The names of a table's columns, or a Series's name. Empty unless all are strings."""
    if is_table(X):
        names = tuple(getattr(X, "column_names", getattr(X, "columns", ())))
    else:
        names = (getattr(X, "name", None),) if hasattr(X, "dtype") else ()
    return names if all(isinstance(name, str) and name for name in names) else ()


def select_columns(X: Any, columns: Sequence[Column]) -> Any:
    """The rows of a table, or of a list of dicts, with only these columns. Other texts stay."""
    if not columns:
        return X
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        names = list(dict.fromkeys(chain.from_iterable(X)))
        paths = [_path_of(column, names) for column in columns]
        return [[field_at(dict(row), path) for path in paths] for row in X]
    if not is_table(X) or issparse(X):
        return X
    has_names = all(isinstance(column, str) for column in columns)
    if has_names and (names := list(column_names(X))):
        return list(zip(*(_cells_at(X, _path_of(own, names)) for own in columns), strict=True))
    if X.shape[1] == len(columns):
        return X
    positions = [column - 1 for column in columns if isinstance(column, int)]
    if len(positions) < len(columns) or column_names(X) or max(positions) >= X.shape[1]:
        raise ValueError(
            f"X has {X.shape[1]} columns, but the model's text is in {_listed(columns)}"
        )
    return np.asarray(X, dtype=object)[:, positions]


def _path_of(column: Column, names: list[str]) -> tuple[str, ...]:
    """The table's name for a column, and the keys of any field within it."""
    wanted = str(column)
    found = [name for name in names if name == wanted]
    found = found or [name for name in names if plain_name(str(name)) == plain_name(wanted)]
    if len(found) == 1:
        return (found[0],)
    if not found and "." in wanted and wanted.split(".")[0] in names:
        return tuple(wanted.split("."))
    raise ValueError(
        f"X has {'several columns' if found else 'no column'} {wanted!r}, where the model has "
        f"its text; its feature names are {_listed(names):.200}"
    )


def _cells_at(X: Any, path: tuple[str, ...]) -> list[Any]:
    cells = _as_list(X[path[0]])
    if len(path) == 1:
        return cells
    if cells and not any(isinstance(cell, dict | list) for cell in cells):
        raise ValueError(f"X has no column {'.'.join(path)!r}, where the model has its text")
    return [field_at(cell, path[1:]) for cell in cells]


def _listed(columns: Iterable[Column]) -> str:
    return ", ".join(map(repr, columns))


def as_rows(row: Any) -> Any:
    """One text, or one row of a table in any form, as an `X` of one sample."""
    if is_table(row):
        if row.shape[0] != 1:
            raise ValueError(f"expected one text or one row, not {row.shape[0]} rows")
        return row
    if hasattr(row, "_asdict"):  # from `itertuples`
        return [row._asdict()]
    if hasattr(row, "to_frame") and hasattr(row, "index"):  # from `iloc` or `iterrows`
        return row.to_frame().T
    return [row]


def as_texts(X: Any) -> Iterable[str]:
    """One string per sample. The cells of a table's row, or a list of tokens, are joined."""
    refuse_one_string(X)
    if (
        issparse(X)
        or isinstance(X, Mapping | Set)
        or (not isinstance(X, Iterable) and not is_table(X))
    ):
        raise TypeError(f"expected a list, array, Series or table of texts, not {type(X).__name__}")
    if isinstance(X, np.ndarray) and X.dtype.kind in "biufc" and X.size:
        raise TypeError(f"expected texts, but X is an array of {X.dtype}, like a feature matrix")
    if is_table(X):
        return _joined(np.asarray(X, dtype=object).tolist())
    if is_arrow(X) and "list" not in str(X.type):
        return X
    # A spreadsheet's column of texts holds a number wherever a text looked like one.
    is_mixed_column = hasattr(X, "iloc") and X.dtype == object
    samples = iter(_as_list(X))
    first = list(islice(samples, 1))
    if first and isinstance(first[0], _ROWS):
        return _joined(chain(first, samples))
    return map(_number_as_text, chain(first, samples)) if is_mixed_column else chain(first, samples)


def _as_list(values: Any) -> Any:
    for method in ("to_pylist", "tolist", "to_list"):
        if hasattr(values, method):
            return getattr(values, method)()
    return values


def _number_as_text(cell: Any) -> Any:
    if isinstance(cell, str) or is_missing(cell) or not isinstance(cell, _PRINTABLE):
        return cell
    return text_of(as_cell(cell))


def _joined(rows: Iterable[Any]) -> Iterator[str]:
    for position, row in enumerate(rows):
        if not isinstance(row, _ROWS):
            raise TypeError(
                f"the sample at position {position} is {row!r:.40}, not a list like the first"
            )
        try:
            yield " ".join(row)
        except TypeError:
            yield " ".join(_cell_text(cell, position, column) for column, cell in enumerate(row))


def _cell_text(cell: object, row: int, column: int) -> str:
    if isinstance(cell, (str, *_PRINTABLE)) or is_missing(cell):
        return text_of(as_cell(cell))
    raise TypeError(f"the cell in row {row}, column {column} is {cell!r:.40}, not text")
