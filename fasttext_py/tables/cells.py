"""The values of typed tables as text, and the fields nested in them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fasttext_py.text.spans import replace_surrogates

Cell = str | list["Cell"] | dict[str, "Cell"]  # an empty string where the table has nothing
FieldPath = tuple[str, ...]

_MAX_DEPTH = 8


def is_missing(value: object) -> bool:
    """Whether `value` is what numpy, pandas or polars put in an empty cell."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def as_cell(value: object) -> Cell:
    """A value as text, so that a number or a boolean reads alike in every format."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return [as_cell(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): as_cell(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, float | np.floating) and value.is_integer():  # integers among gaps
        return str(int(value))
    return "" if is_missing(value) else str(value)


def as_cells(values: list[Any]) -> list[Cell]:
    """`as_cell` for a column, which most often holds only strings."""
    return values if set(map(type, values)) <= {str} else list(map(as_cell, values))


def text_of(cell: Cell) -> str:
    """A cell, or its items joined."""
    if isinstance(cell, str):
        return cell
    return " ".join(map(text_of, cell.values() if isinstance(cell, dict) else cell))


def without_surrogates(value: Any) -> Any:
    """A value with U+FFFD for each lone surrogate in its strings."""
    if isinstance(value, str):
        return replace_surrogates(value)
    if isinstance(value, list):
        return list(map(without_surrogates, value))
    if isinstance(value, dict):
        return {replace_surrogates(key): without_surrogates(item) for key, item in value.items()}
    return value


def field_paths(objects: Iterable[Any], parent: FieldPath = ()) -> list[FieldPath]:
    """The keys of some objects, and then those of the objects within them, even in lists."""
    nested: dict[str, list[Any]] = {}
    for fields in objects:
        for key, value in fields.items():
            items = value if isinstance(value, list) else [value]
            nested.setdefault(key, []).extend(item for item in items if isinstance(item, dict))
    paths = [(*parent, key) for key in nested]
    if len(parent) < _MAX_DEPTH:
        for key, inner in nested.items():
            paths += field_paths(inner, (*parent, key))
    return paths


def field_at(value: Any, path: FieldPath) -> Any:
    """A nested field, or None. Of a list of objects, it is the list of their fields."""
    if not path:
        return value
    if isinstance(value, list):
        found = [field_at(item, path) for item in value]
        return [item for own in found for item in (own if isinstance(own, list) else [own])]
    return field_at(value.get(path[0]), path[1:]) if isinstance(value, dict) else None
