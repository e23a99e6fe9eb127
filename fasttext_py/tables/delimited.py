"""CSV and TSV. A row is written back as the file has it, with the new cells after it."""

import contextlib
import functools
import json
import re
from codecs import getincrementalencoder, lookup
from collections.abc import Callable, Iterable, Iterator
from io import TextIOWrapper
from itertools import chain
from typing import IO, Any

from fasttext_py.tables.dialect import Dialect, Record, find_dialect
from fasttext_py.tables.grid import BYTE_ORDER_MARK, Batch, Grid, Row
from fasttext_py.tables.header import count_filled
from fasttext_py.tables.table import BrokenRecord, BrokenRecordHandler, Reading, Writer
from fasttext_py.text.files import ENCODING_ADVICE, naming_faults

# The dialect is found from so many lines or characters, whichever is more, up to a limit.
_SAMPLED_LINES = 50
_SAMPLED_CHARACTERS = 1 << 17
_MAX_SAMPLED_CHARACTERS = 1 << 22
_REMEMBERED_LABELS = 1 << 14
# What a spreadsheet would run. A signed number is safe.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@＝＋－＠]|[\t\r])")


class DelimitedTable(Grid):
    """See `Table`. A row's source is its text."""

    dialect: Dialect

    def __init__(
        self,
        stream: IO[bytes],
        path: str,
        reading: Reading,
        usual_delimiter: str,
        on_broken: BrokenRecordHandler,
    ) -> None:
        self.path = path
        self._on_broken = on_broken
        self._encoding = reading.encoding or "utf-8"
        self._errors = _lossless_errors(self._encoding)
        self._are_quotes_given = bool(reading.quotes or reading.quoting)
        lines = self._decoded(stream)
        head, is_whole = _first_lines(lines)
        self._mark = BYTE_ORDER_MARK * head[0].startswith(BYTE_ORDER_MARK)
        head[0] = head[0].removeprefix(BYTE_ORDER_MARK)
        self._line_end = head[0][len(head[0].rstrip("\r\n")) :] or "\n"
        self.dialect = find_dialect(head, is_whole, reading, usual_delimiter, path)
        super().__init__(self._parsed(chain(head, lines)), path, reading)
        self._remark_on_unnamed_columns()

    def _decoded(self, stream: Any) -> Iterator[str]:
        with naming_faults(self.path, self._encoding):
            yield from TextIOWrapper(stream, self._encoding, self._errors, newline="")

    def _parsed(self, lines: Iterable[str]) -> Iterator[Row]:
        line = 1
        for number, record in enumerate(self.dialect.records(lines), 1):
            source = "".join(record.lines)
            row = Row(record.cells, number, line, source)
            line += len(record.lines)
            is_ordinary = source.isascii() and len(record.lines) == 1 and not record.error
            if not is_ordinary and (problem := self._problem_with(record, source)):
                self._set_aside(row, problem)
            else:
                yield row

    def _problem_with(self, record: Record, source: str) -> str | None:
        if self._errors == "surrogateescape":
            try:
                source.encode()
            except UnicodeEncodeError:
                return f"this is not {self._encoding} text; {ENCODING_ADVICE}"
        if record.error:
            return (
                f"a quoted cell is not closed where it should be ({record.error}); give "
                "--no-quotes if quotes are part of the text, or --quoting for another style"
            )
        if self._may_be_unquoted_rows(record):
            return (
                f"quotes join {len(record.lines)} lines that could each be a row; "
                "give --quotes or --no-quotes"
            )
        return None

    def _may_be_unquoted_rows(self, record: Record) -> bool:
        n_tabs = len(record.cells) - 1
        if self.dialect.delimiter != "\t" or self._are_quotes_given or n_tabs < 1:
            return False
        n_rows = sum(line.count("\t") == n_tabs for line in record.lines)
        return n_rows > 1

    def _set_aside(self, row: Row, problem: str) -> None:
        content = row.source.encode(self._encoding, self._errors)
        self._on_broken(BrokenRecord(self.place_of(row), problem, content))

    def _remark_on_unnamed_columns(self) -> None:
        n_named = max((column + 1 for column, name in enumerate(self.names) if name), default=0)
        spilling = [row for row in self.sample.data if count_filled(row.cells[n_named:])]
        if spilling and 0 < n_named < len(self.names):
            self.remarks.append(
                f"row {spilling[0].number} is the first with cells past the named columns, "
                "which may belong to its text (repeat --text-column to join them)"
            )

    def rows(self) -> Iterator[Row]:
        """See `Grid`. Only a header can vouch that a short row lacks its last cells."""
        width = len(self.names)
        for row in super().rows():
            cells = row.cells
            if len(cells) == width or not count_filled(cells):
                yield row
            elif count_filled(cells[width:]) or (len(cells) < width and self.header is None):
                advice = "" if self.header else ", or --delimiter none if each row is one text"
                self._set_aside(
                    row,
                    f"{len(cells)} cells, but there are {width} columns; a cell that contains "
                    f"{self.dialect.delimiter!r} needs quotes{advice}",
                )
            else:
                yield row

    def place_of(self, row: Row) -> str:
        """The line, and the row where earlier cells have several lines."""
        place = f"{self.path}, line {row.line}"
        return place if row.number == row.line else f"{place}, row {row.number}"

    def writing(
        self, stream: IO[bytes], added: dict[str, type]
    ) -> contextlib.AbstractContextManager[Writer]:
        """See `Table`."""
        encode = getincrementalencoder(self._encoding)(self._errors).encode
        dialect = self.dialect
        if dialect.is_one_column:  # its cells now have neighbours, and may need quotes
            dialect = Dialect(dialect.delimiter)
        width = len(self.names)

        def line_of(row: Row, own_dialect: Dialect | None) -> str:
            if own_dialect == dialect and len(row.cells) <= width:
                return row.source.rstrip("\r\n")
            return dialect.delimiter.join(map(dialect.spell, row.cells[:width]))

        def write_text(text: str) -> None:
            try:
                stream.write(encode(text))
            except UnicodeEncodeError as error:
                lacking = error.object[error.start]
                raise ValueError(
                    f"the answer has {lacking!r}, which {self._encoding} cannot hold; "
                    f"save {self.path} as UTF-8"
                ) from None

        if self.names:
            write_text(self._mark + "".join(row.source for row in self.titles))
        return write_delimited(self, write_text, added, dialect, line_of, self._line_end)


@contextlib.contextmanager
def write_delimited(
    grid: Grid,
    write_text: Callable[[str], Any],
    added: dict[str, type],
    dialect: Dialect,
    line_of: Callable[[Row, Dialect | None], str],
    line_end: str = "\n",
) -> Iterator[Writer]:
    """Write the header and the rows as `line_of` spells them, each with its added cells."""
    delimiter = dialect.delimiter
    width = len(grid.names)

    @functools.lru_cache(_REMEMBERED_LABELS)
    def spell_label(label: str) -> str:
        return dialect.spell(without_formula(label))

    def spell(value: str | float | list[str] | None) -> str:
        if isinstance(value, str):
            return spell_label(value)
        if isinstance(value, list):
            return dialect.spell(json.dumps(value, ensure_ascii=False))
        return "" if value is None else f"{value:g}"

    def extended(row: Row, own_dialect: Dialect | None, values: Iterable[Any]) -> str:
        if not row.cells:
            return line_of(row, own_dialect) + line_end
        padding = delimiter * max(1, width - len(row.cells) + 1)
        return f"{line_of(row, own_dialect)}{padding}{delimiter.join(map(spell, values))}{line_end}"

    def write(batch: Batch, columns: list[list[Any]], is_kept: list[bool]) -> None:
        answered = grid.answered(batch, added, columns, is_kept)
        write_text("".join([extended(row, batch.dialect, values) for row, values in answered]))

    if grid.header is not None:
        write_text(extended(grid.header, grid.dialect, added))
    yield write


def without_formula(cell: str) -> str:
    """A cell that a spreadsheet shows, and does not run."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _lossless_errors(encoding: str) -> str:
    """The handler that lets decoding go on past a fault, so that its line can be named."""
    is_wide = lookup(encoding).name.startswith(("utf-16", "utf-32"))
    return "surrogatepass" if is_wide else "surrogateescape"


def _first_lines(lines: Iterator[str]) -> tuple[list[str], bool]:
    """A sample of at least one line, and whether it is the whole file."""
    head = []
    size = 0
    for line in lines:
        head.append(line)
        size += len(line)
        has_enough = size > _SAMPLED_CHARACTERS and len(head) > _SAMPLED_LINES
        if has_enough or (size > _MAX_SAMPLED_CHARACTERS and len(head) > 2):
            return head, False
    return head or [""], True
