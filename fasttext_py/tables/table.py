"""What every kind of table offers, and what a user may say about one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO, Any, Protocol

from fasttext_py.text.spans import BLOCK_BYTES

Cell = str | list[str]  # empty where the table has nothing
# Writes a batch with the cells of the added columns, a list each, keeping the rows that are marked.
Writer = Callable[[Any, list[list[Any]], list[bool]], None]

SAMPLED_ROWS = 1000
_MAX_ROWS_PER_BATCH = 4096


@dataclass(frozen=True)
class Reading:
    """How to read a data file. Whatever is empty is found out."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    header: bool | None = None
    text_columns: Sequence[str] = ()
    label_column: str | None = None
    label_separator: str | None = None


class Table(Protocol):
    """An open table, which can be read once."""

    names: list[str]
    sample: Any  # a batch of the first rows
    remarks: list[str]  # what was assumed or passed over

    def batches(self) -> Iterator[Any]:
        """All rows, a few at a time, in a form that only the table knows."""

    def cells(self, batch: Any, column: int) -> list[Cell]:
        """One column of a batch."""

    def writing(self, stream: IO[bytes], added: dict[str, type]) -> AbstractContextManager[Writer]:
        """Write a table like this one with more columns, each of `str` or `float`."""


def batched(rows: Iterator[Any], size_of: Callable[[Any], int]) -> Iterator[list[Any]]:
    """Lists of rows of about a block's size."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += size_of(row)
        if size >= BLOCK_BYTES or len(batch) == _MAX_ROWS_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def as_cell(value: object) -> Cell:
    """A value of a typed table as text."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return [text_of(as_cell(item)) for item in value]
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, float) and value.is_integer():  # a column of integers with gaps
        return str(int(value))
    return "" if value is None or value != value else str(value)


def text_of(cell: Cell) -> str:
    """A cell, or its items joined."""
    return cell if isinstance(cell, str) else " ".join(cell)
