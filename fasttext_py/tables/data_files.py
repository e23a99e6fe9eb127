"""Opens a data file of any format, and reads its texts and labels."""

import contextlib
import io
import os
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from fasttext_py.tables.columns import describe_name, label_column, text_columns
from fasttext_py.tables.delimited import DelimitedTable
from fasttext_py.tables.json_lines import JsonLinesTable
from fasttext_py.tables.parquet import ParquetTable
from fasttext_py.tables.table import Cell, Reading, Table, text_of
from fasttext_py.text.files import blocks_in, naming_faults, open_bytes, plain_extension
from fasttext_py.text.labels import Block, Labelled, Labels
from fasttext_py.text.spans import BLOCK_BYTES, Spans, encode, spans_of_texts

LINES = "fasttext"

_FORMATS = {"csv": "csv", "tsv": "tsv", "tab": "tsv", "parquet": "parquet", "pq": "parquet"}
_FORMATS |= dict.fromkeys(("jsonl", "ndjson", "json"), "jsonl")


def format_named(path: str) -> str | None:
    """The kind of table that a file's name says."""
    return _FORMATS.get(plain_extension(path))


@contextlib.contextmanager
def open_data(path: str, reading: Reading, label_prefix: str | None = None) -> Iterator["DataFile"]:
    """A file or standard input. Give `label_prefix` if it is to have labels."""
    with contextlib.ExitStack() as resources:
        yield DataFile(path, reading, label_prefix, resources)


class DataFile:
    """Lines as fastText has them, or a table."""

    def __init__(
        self, path: str, reading: Reading, label_prefix: str | None, resources: contextlib.ExitStack
    ) -> None:
        self.path, self._reading, self._prefix = path, reading, label_prefix
        self._stream: Any = resources.enter_context(open_bytes(path))
        is_plain_file = isinstance(
            getattr(self._stream, "raw", None), io.FileIO
        ) and os.path.isfile(path)
        self.format = reading.format or self._guess_format()
        self.table: Table | None = None
        if self.format == "parquet":
            self.table = ParquetTable(self._stream, path, is_plain_file, resources)
        elif self.format == "jsonl":
            self.table = JsonLinesTable(self._stream, path, reading)
        elif self.format != LINES:
            self.table = DelimitedTable(
                self._stream, path, reading, "\t" if self.format == "tsv" else ","
            )
        self.remarks: list[str] = []
        self.n_missing_labels = 0  # the rows that `blocks` has left out
        if self.table is not None:
            self._choose_columns(self.table)

    def _guess_format(self) -> str:
        """By its name, or else a table if the options say so or no label is in sight."""
        reading, prefix, named = self._reading, self._prefix, format_named(self.path)
        has_options = bool(reading.text_columns or reading.label_column or reading.delimiter)
        if prefix is not None:  # a look ahead would stall a pipe that waits for each answer
            self._stream = io.BufferedReader(self._stream, BLOCK_BYTES)
        with naming_faults(self.path, reading.encoding):
            start = self._stream.peek(BLOCK_BYTES)
            head = start.decode(reading.encoding or "utf-8", "replace").lstrip("\ufeff \r\n")
        if start.startswith(b"PAR1\x15"):
            return "parquet"
        if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise ValueError(f"{self.path} is a workbook or a zip archive; save the sheet as CSV")
        first_word = (head.split(None, 1) or [""])[0]
        # Files in fastText's format are often named .csv.
        starts_with_label = first_word.startswith(prefix or "__label__") and not set(
            first_word
        ) & set(",;|")
        if not has_options and starts_with_label and named in (None, "csv"):
            return LINES
        if named:
            return named
        if head.startswith('{"') and (has_options or prefix is not None):
            return "jsonl"
        first_line = head.partition("\n")[0]
        lacks_labels = (
            prefix is not None and prefix not in head and bool(set(first_line) & set(",;\t|"))
        )
        return "csv" if has_options or lacks_labels else LINES

    def _choose_columns(self, table: Table) -> None:
        def describe(column: int) -> str:
            return (
                describe_name(table.names[column])
                if table.names[column]
                else f"column {column + 1}"
            )

        self._texts = text_columns(table, self._reading, self.path)
        chosen = f"text from {' and '.join(map(describe, self._texts))}"
        if self._prefix is not None:
            self._label = label_column(table, self._reading, self.path)
            if self._label in self._texts:
                raise ValueError(
                    f"{describe(self._label)} of {self.path} cannot be both the text and the label"
                )
            chosen += f", labels from {describe(self._label)}"
        self.remarks = [chosen, *table.remarks]

    def blocks(
        self, cut_long_lines: bool = False, drop_missing_labels: bool = False
    ) -> Iterator[Block]:
        """All texts. A table's come with their labels, if it was opened for them.

        With `drop_missing_labels`, a table's row without a label stays only if its cell can say
        that none applies: an empty list, or an empty cell of labels with a separator.
        """
        if self.table is None:
            lines = blocks_in(self._stream, self.path, self._reading.encoding, cut_long_lines)
            yield from lines if self._reading.encoding else self._noting_other_encodings(lines)
        elif self._prefix is None:
            yield from (texts for _, texts in self.batches())
        else:
            has_labels = False
            for batch, texts in self.batches():
                cells = self.table.cells(batch, self._label)
                labels = list(map(self._labels_in, cells))
                has_labels |= any(labels)
                block = Labelled(texts, Labels.named(labels, encode(self._prefix)))
                yield self._without_missing_labels(block, cells) if drop_missing_labels else block
            if not has_labels:
                raise ValueError(f"no row of {self.path} has a label")

    def _without_missing_labels(self, block: Labelled, cells: list[Cell]) -> Labelled:
        is_kept = block.labels.of_texts.sizes > 0
        if self._reading.label_separator or is_kept.all():
            return block
        for row in np.flatnonzero(~is_kept).tolist():
            is_blank = not block.texts.select(slice(row, row + 1)).to_list()[0].strip()
            is_kept[row] = is_blank or isinstance(cells[row], list)
        kept = np.flatnonzero(is_kept)
        self.n_missing_labels += len(cells) - len(kept)
        return Labelled(block.texts.select(kept), block.labels.take(kept))

    def _noting_other_encodings(self, blocks: Iterator[Spans]) -> Iterator[Spans]:
        """fastText takes any bytes, so its commands cannot refuse them."""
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

    def batches(self) -> Iterator[tuple[Any, Spans]]:
        """A table's batches, each with its texts."""
        assert self.table is not None
        n_rows = 0
        for batch in self.table.batches():
            columns = [map(text_of, self.table.cells(batch, column)) for column in self._texts]
            texts = spans_of_texts(map(" ".join, zip(*columns, strict=True)), n_rows)
            n_rows += texts.size
            yield batch, texts

    def _labels_in(self, cell: Cell) -> list[str]:
        separator, prefix = self._reading.label_separator, self._prefix
        labels = [cell] if isinstance(cell, str) else cell
        if separator:
            labels = [part for label in labels for part in label.split(separator)]
        if prefix:
            labels = [
                part
                for label in labels
                for part in (label.split(prefix) if label.lstrip().startswith(prefix) else [label])
            ]
        return [*filter(None, map(str.strip, labels))]
