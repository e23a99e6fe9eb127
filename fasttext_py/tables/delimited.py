"""CSV and TSV. DuckDB finds the dialect, and the standard library streams the rows."""

import contextlib
import csv
import io
import re
import tempfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from fasttext_py.tables.columns import describe_name, known_names, plain_name
from fasttext_py.tables.table import SAMPLED_ROWS, Cell, Reading, Writer, batched
from fasttext_py.text.files import text_lines

Row = list[str]

_SNIFFED_CHARACTERS, _MAX_SNIFFED_CHARACTERS = 1 << 17, 1 << 21
_MAX_TITLE_ROWS = 20
_LONGEST_NAME = 4  # words
_BYTE_ORDER_MARK = "\ufeff"
# What a spreadsheet would run. A signed number is safe.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@＝＋－＠]|[\t\r])")


class DelimitedTable:
    """Every cell is text as written. A batch is a list of rows."""

    def __init__(
        self, stream: IO[bytes], path: str, reading: Reading, usual_delimiter: str
    ) -> None:
        self._path, self._encoding = path, reading.encoding or "utf-8"
        lines = text_lines(stream, path, self._encoding)
        head = _whole_rows(lines)
        self._mark = _BYTE_ORDER_MARK * head[0].startswith(_BYTE_ORDER_MARK)
        head[0] = head[0].removeprefix(_BYTE_ORDER_MARK)
        self._dialect, has_escapes = _dialect_of(head, reading, usual_delimiter)
        lines = chain(head, lines)
        rows = self._parse(_unescaped(lines, self._dialect["delimiter"]) if has_escapes else lines)
        first = list(islice(rows, SAMPLED_ROWS))
        if not any(map(_count_filled, first)):
            raise ValueError(f"{path} is empty")

        place = _find_header(first, reading)
        self._above, self._header = first[: place or 0], None if place is None else first[place]
        self.sample = first if place is None else first[place + 1 :]
        self.names = (
            [name.strip() for name in self._header] if self._header else [""] * max(map(len, first))
        )
        self.remarks = []
        if self._header is None:
            self.remarks.append("the first row is data (--header if not)")
        elif not known_names(reading).intersection(map(plain_name, self.names)):
            self.remarks.append(
                f"the row that starts with {describe_name(self.names[0])} is the header "
                "(--no-header if not)"
            )
        if any(map(_count_filled, self._above)):
            self.remarks.append(f"the header is row {len(self._above) + 1}, below a title")
        self._rows = chain(self.sample, rows)

    def _parse(self, lines: Iterator[str]) -> Iterator[Row]:
        csv.field_size_limit(2**31 - 1)
        reader, line = csv.reader(lines, strict=True, **self._dialect), 1
        try:
            for row in reader:
                yield row
                line = reader.line_num + 1
        except csv.Error as error:
            raise ValueError(
                f"{self._path}, line {line}: a quoted cell is not closed where it should be "
                f"({error}); give --no-quotes if quotes are part of the text"
            ) from None

    def batches(self) -> Iterator[list[Row]]:
        """See `Table`."""
        return batched(self._checked_rows(), lambda row: sum(map(len, row)))

    def _checked_rows(self) -> Iterator[Row]:
        width = len(self.names)
        for number, row in enumerate(self._rows, len(self._above) + 1 + bool(self._header)):
            if len(row) > width and _count_filled(row[width:]):
                raise ValueError(
                    f"{self._path}, row {number}: {len(row)} cells, but there are {width} columns; "
                    f"a cell that contains {self._dialect['delimiter']!r} needs quotes"
                )
            yield row

    def cells(self, batch: list[Row], column: int) -> list[Cell]:
        """See `Table`. A header that comes again, as in joined files, has none."""
        header = self._header
        return [row[column] if column < len(row) and row != header else "" for row in batch]

    @contextlib.contextmanager
    def writing(self, stream: IO[bytes], added: dict[str, type]) -> Iterator[Writer]:
        """See `Table`. Titles and empty rows stay as they are."""
        text, width = io.TextIOWrapper(stream, self._encoding, newline=""), len(self.names)
        writer = csv.writer(text, **self._dialect)

        def extended(row: Row, more: tuple[Any, ...]) -> Row:
            if row == self._header:
                return [*row, *added]
            if not _count_filled(row):
                return row
            return [*row[:width], *[""] * (width - len(row)), *map(_as_text, more)]

        def write(batch: list[Row], columns: list[list[Any]], is_kept: list[bool]) -> None:
            rows = zip(batch, zip(*columns, strict=True), is_kept, strict=True)
            try:
                writer.writerows([extended(row, more) for row, more, kept in rows if kept])
            except csv.Error:
                raise ValueError(
                    "a label contains the delimiter, and this table has no quotes"
                ) from None
            text.flush()

        try:
            text.write(self._mark)
            writer.writerows(self._above + ([[*self._header, *added]] if self._header else []))
            yield write
        finally:
            text.detach()


def _as_text(value: str | float | None) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if value is None else f"{value:g}"


def _count_filled(row: Row) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def _whole_rows(lines: Iterator[str]) -> list[str]:
    """The first lines, ending outside quotes if they can."""
    head, size, n_quotes = [], 0, 0
    for line in lines:
        head.append(line)
        size, n_quotes = size + len(line), n_quotes + line.count('"')
        if size > (_MAX_SNIFFED_CHARACTERS if n_quotes % 2 else _SNIFFED_CHARACTERS):
            break
    return head or [""]


def _dialect_of(
    head: list[str], reading: Reading, usual_delimiter: str
) -> tuple[dict[str, Any], bool]:
    """Arguments for `csv`, and whether a backslash escapes the quotes within a cell."""
    import duckdb  # slow to import, and plain text never needs it

    given_delimiter = reading.delimiter
    delimiter, quote, escape = given_delimiter or usual_delimiter, '"', None
    query = (
        "SELECT Delimiter, Quote, Escape, SkipRows, len(Columns) "
        "FROM sniff_csv(?, all_varchar=true, comment='', max_line_size=9000000"
    )
    # Rows of uneven length have no dialect to find, and are read in the usual one.
    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect() as database,
        contextlib.suppress(duckdb.InvalidInputException),
    ):
        lines = [
            line.rstrip("\r\n") + "\n"
            for line in head
            if line.strip() and len(line) < _MAX_SNIFFED_CHARACTERS
        ]
        (sample := Path(folder, "sample.csv")).write_bytes("".join(lines).encode(errors="replace"))
        arguments = [str(sample), given_delimiter] if given_delimiter else [str(sample)]
        ((*found, n_skipped, n_columns),) = database.execute(
            query + (", delim=?)" if given_delimiter else ")"), arguments
        ).fetchall()
        if n_columns > 1 and n_skipped <= min(_MAX_TITLE_ROWS, len(lines) / 2):
            delimiter, quote, escape = found
    # Only files with tabs are commonly written without quotes.
    is_quoted = delimiter != "\t" or quote == '"' or not any('"' in line for line in head)
    is_quoted = is_quoted if reading.quotes is None else reading.quotes
    return {
        "delimiter": delimiter,
        "quotechar": '"' if is_quoted else None,
        "quoting": csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        "lineterminator": "\r\n" if head[0].endswith("\r\n") else "\n",
    }, is_quoted and escape == "\\"


def _unescaped(lines: Iterator[str], delimiter: str) -> Iterator[str]:
    """The lines with doubled quotes. `csv`'s own escape would drop every other backslash too."""
    quoted = re.compile(rf'(?s)(?:^|(?<={re.escape(delimiter)}))"((?:[^"\\]|\\.|"")*)("?)')
    is_open = False  # a quoted cell goes on in the next line

    def convert(cell: re.Match[str]) -> str:
        nonlocal is_open
        is_open = not cell[2]
        return '"' + re.sub(r'\\(")|\\(\\)', r"\1\1\2", cell[1]) + cell[2]

    for line in lines:
        was_open = is_open
        yield quoted.sub(convert, '"' * was_open + line)[was_open:]


def _find_header(rows: list[Row], reading: Reading) -> int | None:
    """The row with the most known names, or else the first full one if it looks like names."""
    if reading.header is False:
        return None
    least_filled, known = min(2, max(map(_count_filled, rows))), known_names(reading)
    full = [place for place, row in enumerate(rows) if _count_filled(row) >= least_filled][
        :_MAX_TITLE_ROWS
    ]

    def recurs(place: int, column: int) -> bool:
        cell = rows[place][column : column + 1]
        return any(row[column : column + 1] == cell and row != rows[place] for row in rows)

    def count_known(place: int) -> int:
        return sum(
            plain_name(cell) in known and not recurs(place, column)
            for column, cell in enumerate(rows[place])
        )

    # One text that reads like a name does not make its row the header.
    place = max(full, key=count_known)
    place = place if count_known(place) > 1 else full[0]
    filled = [(column, cell) for column, cell in enumerate(rows[place]) if cell.strip()]
    looks_like_names = all(
        len(cell.split()) <= _LONGEST_NAME and not recurs(place, column) for column, cell in filled
    )
    return place if reading.header or count_known(place) or looks_like_names else None
