"""A folder for each label, with a file for each text."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from fasttext_py.tables.delimited import without_formula, write_delimited
from fasttext_py.tables.dialect import Dialect
from fasttext_py.tables.grid import Grid, Row
from fasttext_py.tables.sources import SourceFile
from fasttext_py.tables.table import Reading, Writer
from fasttext_py.text.files import chunks_in, open_bytes
from fasttext_py.text.spans import decode, encode

_NAMES = ["file", "label", "text"]


class LabelFolders(Grid):
    """See `Table`. A file's label is the first folder of its name."""

    def __init__(self, files: Sequence[SourceFile], path: str, reading: Reading) -> None:
        self._encoding = reading.encoding or "utf-8"
        super().__init__(self._rows_of(files), path, Reading(header=True))

    def _rows_of(self, files: Sequence[SourceFile]) -> Iterator[Row]:
        yield Row(_NAMES, 0, 0, "")
        for number, file in enumerate(files, 1):
            with open_bytes(file.path) as stream:
                text = decode(b"".join(chunks_in(stream, file.path, self._encoding)))
            cells = [file.name, Path(file.name).parts[0], text.rstrip("\r\n")]
            yield Row(cells, number, number, file.path)

    def place_of(self, row: Row) -> str:
        """The text's file."""
        return row.source

    def writing(
        self, stream: IO[bytes], added: dict[str, type]
    ) -> contextlib.AbstractContextManager[Writer]:
        """See `Table`. The answer is a CSV file with each file's name, label and text."""
        dialect = Dialect()

        def line_of(row: Row, _: Dialect | None) -> str:
            return ",".join(dialect.spell(without_formula(cell)) for cell in row.cells)

        return write_delimited(
            self, lambda text: stream.write(encode(text)), added, dialect, line_of
        )
