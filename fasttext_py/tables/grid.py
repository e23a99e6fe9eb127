"""Rows of cells under a header that has to be found: what CSV, TSV and a sheet have in common."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from fasttext_py.tables.cells import Cell
from fasttext_py.tables.dialect import Dialect
from fasttext_py.tables.header import count_filled, find_header, named_header
from fasttext_py.tables.names import shown
from fasttext_py.tables.table import SAMPLED_ROWS, Reading, batched

BYTE_ORDER_MARK = "\ufeff"


class Row(NamedTuple):
    """A blank line has no cells."""

    cells: list[str]
    number: int
    line: int
    source: Any  # as the file has it


class Batch(NamedTuple):
    """Rows of data, and the same with the blank lines and repeated headers among them."""

    data: list[Row]
    rows: list[Row]
    dialect: Dialect | None


class Grid:
    """See `Table`. Every cell is text."""

    dialect: Dialect | None = None

    def __init__(self, rows: Iterator[Row], path: str, reading: Reading) -> None:
        self.path = path
        self.remarks: list[str] = []
        self.titles: list[Row] = []
        self.header: Row | None = None
        self.names: list[str] = []
        first = list(islice(rows, SAMPLED_ROWS))
        if any(count_filled(row.cells) for row in first):
            first = self._take_header(first, reading)
        self.sample = self._batch_of(first)
        self._rows = chain(first, rows)

    def _take_header(self, rows: list[Row], reading: Reading) -> list[Row]:
        """Name the columns, and return the rows below the header."""
        cells = [row.cells for row in rows]
        place = find_header(cells, reading, self.path)
        if place is None:
            widths = Counter(len(row) for row in cells if count_filled(row))
            self.names = [""] * widths.most_common(1)[0][0]
            self.remarks.append("the first row is data (--header if not)")
            return rows
        self.titles = rows[:place]
        self.header = rows[place]
        self.names = [name.strip() for name in self.header.cells]
        if named_header(cells, reading) is None:
            first = shown(next(filter(None, self.names)))
            self.remarks.append(
                f"the row that starts with {first} is the header (--no-header if not)"
            )
        if any(map(count_filled, cells[:place])):
            self.remarks.append(f"the header is row {self.header.number}, below a title")
        return rows[place + 1 :]

    def _batch_of(self, rows: list[Row]) -> Batch:
        data = [row for row in rows if row.cells and not self.is_header(row)]
        return Batch(data, rows, self.dialect)

    def is_header(self, row: Row) -> bool:
        """Whether the header comes again here, as in joined files."""
        if self.header is None or not row.cells:
            return False
        header = self.header.cells
        return row.cells[0].removeprefix(BYTE_ORDER_MARK) == header[0] and (
            row.cells[1:] == header[1:]
        )

    def rows(self) -> Iterator[Row]:
        """The rows below the header."""
        return self._rows

    def batches(self) -> Iterator[Batch]:
        """See `Table`."""
        return map(self._batch_of, batched(self.rows(), lambda row: sum(map(len, row.cells))))

    def cells(self, batch: Batch, column: int) -> list[Cell]:
        """See `Table`."""
        return [row.cells[column] if column < len(row.cells) else "" for row in batch.data]

    def check_reach(self, batch: Batch, rows: list[int], column: int) -> None:
        """Raise if one of these rows ends before `column`, as the rest of a cut row does."""
        for row in rows:
            if len(batch.data[row].cells) <= column:
                raise ValueError(
                    f"{self.place(batch, row)}: the row ends before its text; a cell that "
                    "contains a line break needs quotes"
                )

    def place(self, batch: Batch, row: int) -> str:
        """See `Table`."""
        return self.place_of(batch.data[row])

    def place_of(self, row: Row) -> str:
        """Where a row stands."""
        return f"{self.path}, row {row.number}"

    def answered(
        self, batch: Batch, added: dict[str, type], columns: list[list[Any]], is_kept: list[bool]
    ) -> Iterator[tuple[Row, tuple[Any, ...]]]:
        """The rows to write, each with its added cells."""
        answers = zip(zip(*columns, strict=True), is_kept, strict=True)
        data = iter(batch.data)
        next_data = next(data, None)
        for row in batch.rows:
            if row is not next_data:
                yield row, tuple(added) if row.cells else ()
                continue
            next_data = next(data, None)
            values, keep = next(answers)
            if keep:
                yield row, values
