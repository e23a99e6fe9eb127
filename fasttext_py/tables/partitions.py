"""A table with the columns that its folders' names hold, as in `year=2020/part-0.parquet`."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import IO, Any, NamedTuple

from fasttext_py.tables.cells import Cell
from fasttext_py.tables.table import Table, Writer


class Batch(NamedTuple):
    """A batch of the file, and the values that all its rows share."""

    rows: Any
    partition: dict[str, str]


class PartitionedTable:
    """See `Table`. The partition's columns come last, and are text."""

    def __init__(self, table: Table, partition: Mapping[str, str]) -> None:
        self._table = table
        self._partition = {key: value for key, value in partition.items() if key not in table.names}
        self.names = [*table.names, *self._partition]
        self.sample = Batch(table.sample, self._partition)
        self.remarks = table.remarks

    def batches(self) -> Iterator[Batch]:
        """See `Table`."""
        return (Batch(rows, self._partition) for rows in self._table.batches())

    def cells(self, batch: Batch, column: int) -> list[Cell]:
        """See `Table`."""
        if column < len(self._table.names):
            return self._table.cells(batch.rows, column)
        n_rows = len(self._table.cells(batch.rows, 0))
        return [batch.partition[self.names[column]]] * n_rows

    def place(self, batch: Batch, row: int) -> str:
        """See `Table`."""
        return self._table.place(batch.rows, row)

    @contextlib.contextmanager
    def writing(self, stream: IO[bytes], added: dict[str, type]) -> Iterator[Writer]:
        """See `Table`. The partition's columns are written into the file."""
        keys = self._partition

        def write(batch: Batch, columns: list[list[Any]], is_kept: list[bool]) -> None:
            shared = [[batch.partition[key] or None] * len(is_kept) for key in keys]
            write_rows(batch.rows, [*shared, *columns], is_kept)

        with self._table.writing(stream, dict.fromkeys(keys, str) | added) as write_rows:
            yield write
