"""What every kind of table offers, and what a user may say about one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple, NoReturn, Protocol, TypeVar

from fasttext_py.tables.cells import Cell
from fasttext_py.tables.stored_columns import Columns
from fasttext_py.text.spans import BLOCK_BYTES

Item = TypeVar("Item")
# Writes a batch with the cells of the added columns, a list each, keeping the rows that are marked.
Writer = Callable[[Any, list[list[Any]], list[bool]], None]

SAMPLED_ROWS = 1000
_MAX_ROWS_PER_BATCH = 4096


@dataclass(frozen=True)
class Reading:
    """How to read a data file. Whatever is empty is found out."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None  # empty for a table of one column
    quotes: bool | None = None
    quoting: str | None = None
    header: bool | None = None
    sheet: str | None = None
    text_columns: Sequence[str] = ()
    label_columns: Sequence[str] = ()
    label_separator: str | None = None
    # A model's columns, or an earlier file's. They apply where none is given.
    expected: Columns = field(default_factory=Columns)
    # The text columns that another file of the same corpus is known to have.
    corpus_text: Sequence[str] = ()


class BrokenRecord(NamedTuple):
    """A record that cannot be read."""

    place: str
    problem: str
    content: bytes

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


BrokenRecordHandler = Callable[[BrokenRecord], None]


def refuse(record: BrokenRecord) -> NoReturn:
    """Stop at a broken record."""
    raise ValueError(str(record))


class Table(Protocol):
    """An open table, which can be read once."""

    names: list[str]  # empty strings without a header, and none for an empty file
    sample: Any  # a batch of the first rows
    remarks: list[str]  # what was assumed or passed over

    def batches(self) -> Iterator[Any]:
        """All rows, a few at a time, in a form that only this kind of table knows."""

    def cells(self, batch: Any, column: int) -> list[Cell]:
        """One column of a batch."""

    def place(self, batch: Any, row: int) -> str:
        """The file, and the line or row in it, counted from 1."""

    def writing(self, stream: IO[bytes], added: dict[str, type]) -> AbstractContextManager[Writer]:
        """Write a table like this one with more columns, each of `str`, `float` or a list of one.

        The batches may also come from other tables of this kind with the same columns.
        """


def batched(rows: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Lists of rows of about a block's size."""
    batch: list[Item] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += size_of(row)
        if size >= BLOCK_BYTES or len(batch) == _MAX_ROWS_PER_BATCH:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch
