"""Opens one data file of any format, and reads its texts and labels."""

import contextlib
import io
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, cast

import numpy as np

from fasttext_py.tables.cells import Cell, text_of
from fasttext_py.tables.columns import ColumnFinder
from fasttext_py.tables.delimited import DelimitedTable
from fasttext_py.tables.formats import JSON, LINES, PARQUET, WORKBOOK, guess_format
from fasttext_py.tables.grid import Grid
from fasttext_py.tables.label_cells import FlagColumns, LabelColumn, RowLabels, Spellings
from fasttext_py.tables.partitions import PartitionedTable
from fasttext_py.tables.stored_columns import Columns
from fasttext_py.tables.table import BrokenRecordHandler, Reading, Table, refuse
from fasttext_py.text.files import blocks_in, check_encoding, naming_faults, open_bytes
from fasttext_py.text.labels import Block, Labelled, Labels
from fasttext_py.text.spans import BLOCK_BYTES, Spans, are_blank, encode, spans_of_texts

if TYPE_CHECKING:
    from fasttext_py.tables.json_records import JsonTable

_MAX_INSPECTED_COLUMNS = 40


@dataclass
class RowCounts:
    """What was odd about the rows of labelled tables."""

    n_missing_labels: int = 0  # they have a text, and are left out
    n_without_labels: int = 0  # they say that no label applies
    n_blank_texts: int = 0  # they have a label
    n_labelled: int = 0


@contextlib.contextmanager
def open_data(
    path: str,
    reading: Reading,
    label_prefix: str | None = None,
    on_broken: BrokenRecordHandler = refuse,
    partition: Mapping[str, str] | None = None,
) -> Iterator["DataFile"]:
    """A file or standard input. Give `label_prefix` if it is to have labels.

    `partition` holds more columns, each with one value for all rows.
    """
    check_encoding(reading.encoding)
    with contextlib.ExitStack() as resources:
        stream: Any = resources.enter_context(open_bytes(path))
        is_plain_file = isinstance(getattr(stream, "raw", None), io.FileIO) and os.path.isfile(path)
        # A look ahead would stall a pipe that waits for each answer.
        if label_prefix is not None or os.path.isfile(path):
            stream = io.BufferedReader(stream, BLOCK_BYTES)
        with naming_faults(path, reading.encoding):
            start = stream.peek(BLOCK_BYTES)
        kind = reading.format or guess_format(path, start, reading, label_prefix)
        _check_options(kind, reading, path)
        if kind in (PARQUET, WORKBOOK) and not is_plain_file:  # they are read from their end
            copy = resources.enter_context(tempfile.TemporaryFile())
            with naming_faults(path, None):
                shutil.copyfileobj(stream, copy)
            copy.seek(0)
            stream = copy
        table = _table_in(stream, path, kind if start else _as_empty(kind), reading, on_broken)
        records = cast("JsonTable", table) if kind == JSON and start else None
        omits_texts = records and label_prefix is None and records.add_omitted_texts(reading)
        if table is not None and table.names and partition:
            table = PartitionedTable(table, partition)
        data = DataFile(path, kind, table, reading, label_prefix, stream if start else None)
        if records is not None:
            records.require_texts(data.text_columns)
        if omits_texts:
            data.columns = Columns()  # they say nothing about other files
        yield data


def _as_empty(kind: str) -> str:
    """An empty file is an empty table, even in a format that would have a footer."""
    return kind if kind == LINES else "csv"


def _check_options(kind: str, reading: Reading, path: str) -> None:
    if reading.sheet is not None and kind != WORKBOOK:
        raise ValueError(f"--sheet is for a workbook, which {path} is not")
    if kind == LINES and (reading.text_columns or reading.label_columns):
        raise ValueError("lines in fastText's format have no columns to choose")


def _table_in(
    stream: IO[bytes], path: str, kind: str, reading: Reading, on_broken: BrokenRecordHandler
) -> Table | None:
    # Each format's library is imported only for its files, and some are extras.
    if kind == LINES:
        return None
    if kind == JSON:
        from fasttext_py.tables.json_records import JsonTable

        return JsonTable(stream, path, reading, on_broken)
    if kind == PARQUET:
        from fasttext_py.tables.parquet import ParquetTable

        return ParquetTable(stream, path)
    if kind == WORKBOOK:
        from fasttext_py.tables.workbook import WorkbookTable

        return WorkbookTable(stream, path, reading)
    return DelimitedTable(stream, path, reading, "\t" if kind == "tsv" else ",", on_broken)


class DataFile:
    """A table, or lines as fastText has them in `stream`. An empty file has no stream."""

    def __init__(
        self,
        path: str,
        kind: str,
        table: Table | None,
        reading: Reading,
        label_prefix: str | None,
        stream: IO[bytes] | None = None,
    ) -> None:
        self.path = path
        self.format = kind
        self.table = table
        self.is_empty = stream is None if table is None else not table.names
        self.columns = Columns()
        self.remarks: list[str] = []
        self._reading = reading
        self._prefix = label_prefix
        self._stream = stream
        self.text_columns: list[int] = []
        self._label_columns: list[int] = []
        if table is not None and table.names:
            self._choose_columns(table)

    def _choose_columns(self, table: Table) -> None:
        finder = ColumnFinder(table, self._reading, self.path)
        texts = self.text_columns = finder.text_columns()
        chosen = f"text from {' and '.join(map(finder.describe, texts))}"
        for column in texts:
            self._check_texts(table.cells(table.sample, column), finder.describe(column))
        if self._prefix is not None:
            self._label_columns = finder.label_columns()
            for column in set(texts).intersection(self._label_columns):
                raise ValueError(
                    f"{finder.describe(column)} of {self.path} cannot be both the text and "
                    "the label"
                )
            chosen += f", labels from {' and '.join(map(finder.describe, self._label_columns))}"
        separator = self._reading.label_separator or self._reading.expected.label_separator
        self.columns = Columns(finder.stored(texts), finder.stored(self._label_columns), separator)
        self.remarks = [chosen, *table.remarks]

    def _check_texts(self, sample: list[Cell], column: str) -> None:
        has_texts = self._reading.corpus_text or any(
            cell and not isinstance(cell, dict) for cell in sample
        )
        are_objects_broken = self.format == JSON and has_texts
        if not are_objects_broken and any(isinstance(cell, dict) for cell in sample):
            raise ValueError(
                f"{column} of {self.path} holds objects, not texts; name a field in "
                "--text-column, as in metadata.title, or save one object a text"
            )
        is_one_object = self.format == JSON and len(sample) == 1
        if is_one_object and isinstance(sample[0], list) and not self._reading.text_columns:
            raise ValueError(
                f"{self.path} is one object with a list in {column}; save one object a text, "
                "or give --text-column to join the list into one text"
            )

    def likely_label_columns(self) -> list[str]:
        """The other columns whose first rows repeat a few values."""
        if self.table is None:
            return []
        found = []
        for column, name in enumerate(self.table.names[:_MAX_INSPECTED_COLUMNS]):
            values = list(filter(None, _texts_in(self.table.cells(self.table.sample, column))))
            is_used = column in self.text_columns + self._label_columns
            if name and not is_used and 1 < len(set(values)) <= len(values) / 2:
                found.append(name)
        return found

    def batches(self) -> Iterator[tuple[Any, Spans]]:
        """A table's batches, each with its texts."""
        assert self.table is not None
        if not self.text_columns:
            return
        for batch in self.table.batches():
            columns = [_texts_in(self.table.cells(batch, at)) for at in self.text_columns]
            joined = list(map(" ".join, zip(*columns, strict=True))) if columns[1:] else columns[0]
            yield batch, spans_of_texts(joined)

    def blocks(
        self,
        cut_long_lines: bool = False,
        counts: RowCounts | None = None,
        drop_blank_texts: bool = False,
        spellings: Spellings | None = None,
    ) -> Iterator[Block]:
        """All texts. A table's come with their labels, if it was opened for them.

        Its rows whose labels are missing are then left out, and added to `counts`.
        """
        if self.table is None:
            yield from self._lines(cut_long_lines)
        elif self._prefix is None:
            yield from (texts for _, texts in self.batches())
        elif self._label_columns:
            read_labels = self._label_reader(self.table, spellings or Spellings())
            counts = counts or RowCounts()
            yield from self._labelled(self.table, read_labels, counts, drop_blank_texts)

    def _lines(self, cut_long_lines: bool) -> Iterator[Spans]:
        if self._stream is None:
            return
        encoding = self._reading.encoding
        blocks = blocks_in(self._stream, self.path, encoding, cut_long_lines)
        if encoding:
            yield from blocks
        # fastText takes any bytes, so its commands cannot refuse them.
        for block in blocks:
            yield block
            try:
                str(block.data.data[: block.bounds[-1, 1]], "utf-8")
            except UnicodeError:
                warnings.warn(
                    f"{self.path} is not all UTF-8, and its bytes are taken as they are; see "
                    "--encoding",
                    stacklevel=1,
                )
                yield from blocks

    def _labelled(
        self,
        table: Table,
        read_labels: Callable[..., RowLabels],
        counts: RowCounts,
        drop_blank_texts: bool,
    ) -> Iterator[Labelled]:
        for batch, texts in self.batches():
            labels = self._labels_in(table, batch, read_labels)
            is_blank = are_blank(texts)
            is_given = np.array([own is not None for own in labels], np.bool_)
            has_labels = np.array(list(map(bool, labels)), np.bool_)
            counts.n_labelled += int(has_labels.sum())
            counts.n_missing_labels += int((~is_given & ~is_blank).sum())
            counts.n_without_labels += int((is_given & ~has_labels & ~is_blank).sum())
            counts.n_blank_texts += int((has_labels & is_blank).sum())
            if isinstance(table, Grid):
                suspects = np.flatnonzero(has_labels & is_blank).tolist()
                table.check_reach(batch, suspects, min(self.text_columns))
            is_kept = np.where(is_blank, has_labels & (not drop_blank_texts), is_given)
            kept = np.flatnonzero(is_kept)
            of_texts = [labels[row] or [] for row in kept.tolist()]
            if of_texts:
                yield Labelled(
                    texts.select(kept), Labels.named(of_texts, encode(self._prefix or ""))
                )

    def _label_reader(self, table: Table, spellings: Spellings) -> Callable[..., RowLabels]:
        prefix = self._prefix or ""
        sample = [table.cells(table.sample, column) for column in self._label_columns]
        if len(sample) == 1:
            reader = LabelColumn(sample[0], self.columns.label_separator, prefix)
            return lambda cell: spellings.unified(reader.labels(cell))
        names = [table.names[column] or str(column + 1) for column in self._label_columns]
        return FlagColumns([name.removeprefix(prefix) for name in names], sample).labels

    def _labels_in(
        self, table: Table, batch: Any, read_labels: Callable[..., RowLabels]
    ) -> list[RowLabels]:
        columns = [table.cells(batch, column) for column in self._label_columns]
        known: dict[tuple[Cell, ...], RowLabels] = {}  # most cells come again and again
        labels: list[RowLabels] = []
        is_text = all(set(map(type, cells)) <= {str} for cells in columns)
        try:
            for cells in zip(*columns, strict=True):
                if not is_text:
                    labels.append(read_labels(*cells))
                    continue
                if cells not in known:
                    known[cells] = read_labels(*cells)
                labels.append(known[cells])
        except ValueError as error:
            raise ValueError(f"{table.place(batch, len(labels))}: {error}") from None
        return labels


def _texts_in(cells: list[Any]) -> list[str]:
    return cells if set(map(type, cells)) <= {str} else list(map(text_of, cells))
