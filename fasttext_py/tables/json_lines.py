"""JSON Lines: one object a line, whose keys are the columns."""

import contextlib
import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

from fasttext_py.tables.table import SAMPLED_ROWS, Cell, Reading, Writer, as_cell, batched
from fasttext_py.text.files import text_lines

Record = tuple[str, dict[str, Any]]

# Numbers stay as written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


class JsonLinesTable:
    """A batch is a list of lines, each with its parsed object."""

    def __init__(self, stream: IO[bytes], path: str, reading: Reading) -> None:
        self._path, self._encoding = path, reading.encoding or "utf-8"
        records = map(self._parse, enumerate(text_lines(stream, path, self._encoding), 1))
        self.sample = list(islice(records, SAMPLED_ROWS))
        self.names = list(dict.fromkeys(key for _, fields in self.sample for key in fields))
        if not self.names:
            raise ValueError(f"{path} is empty")
        self.remarks: list[str] = []
        self._records = chain(self.sample, records)

    def _parse(self, numbered: tuple[int, str]) -> Record:
        line = numbered[1].removeprefix("\ufeff").strip()
        try:
            fields = _DECODER.decode(line or "{}")
        except (ValueError, RecursionError) as error:
            fields = getattr(error, "msg", error)
        if not isinstance(fields, dict):
            found = "an array" if line.startswith("[") else f"{line[:30]!r} ({fields})"
            raise ValueError(
                f"{self._path}, line {numbered[0]}: expected one JSON object a line, but found "
                f"{found:.100}"
            )
        return line, fields

    def batches(self) -> Iterator[list[Record]]:
        """See `Table`."""
        return batched(self._records, lambda record: len(record[0]))

    def cells(self, batch: list[Record], column: int) -> list[Cell]:
        """See `Table`."""
        name = self.names[column]
        return [as_cell(fields.get(name)) for _, fields in batch]

    @contextlib.contextmanager
    def writing(self, stream: IO[bytes], added: dict[str, type]) -> Iterator[Writer]:
        """See `Table`. Each line keeps its own text, in UTF-8."""

        def extended(line: str, fields: dict[str, Any], values: tuple[Any, ...]) -> str:
            if taken := added.keys() & fields.keys():
                raise ValueError(
                    f"a late record of {self._path} has the key {taken.pop()!r}, which the answer "
                    "would replace"
                )
            more = json.dumps(dict(zip(added, values, strict=True)), ensure_ascii=False)
            return f"{line[:-1]}{', ' if fields else ''}{more[1:]}\n" if line else "\n"

        def write(batch: list[Record], columns: list[list[Any]], is_kept: list[bool]) -> None:
            rows = zip(batch, zip(*columns, strict=True), is_kept, strict=True)
            lines = [extended(*record, values) for record, values, kept in rows if kept]
            stream.write("".join(lines).encode(errors="backslashreplace"))

        yield write
