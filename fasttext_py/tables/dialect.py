"""Finds how a delimited file is written, by trying each way with the standard library's `csv`."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fasttext_py.tables.header import count_filled, count_known_names, named_header
from fasttext_py.tables.table import Reading

DELIMITERS = ",;\t|"

# Each style's quote, and whether a backslash escapes it within a cell. Otherwise it is doubled.
_QUOTING = {
    "double": [('"', False)],
    "backslash": [('"', True)],
    "single": [("'", False), ("'", True)],
}
_BACKSLASH = re.compile(r"""\\([\\"']?)""")
_MAX_FIELD_CHARACTERS = 2**31 - 1


class Record(NamedTuple):
    """The cells of one or more lines, or why they have none."""

    cells: list[str]
    lines: list[str]
    error: str | None = None


@dataclass(frozen=True)
class Dialect:
    """How cells are parted and quoted."""

    delimiter: str = ","
    quote: str | None = '"'
    has_escapes: bool = False
    skips_spaces: bool = False  # those before a cell, which would hide its opening quote
    is_one_column: bool = False  # so the delimiter is part of the text

    def records(self, lines: Iterable[str]) -> Iterator[Record]:
        """Parse `lines`. A blank one has no cells."""
        consumed: list[str] = []

        def noting_lines() -> Iterator[str]:
            for line in lines:
                consumed.append(line)
                # `csv` would drop the backslash of C:\new too.
                yield _BACKSLASH.sub(_keep_backslash, line) if self.has_escapes else line

        csv.field_size_limit(_MAX_FIELD_CHARACTERS)
        reader = csv.reader(
            noting_lines(),
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar="\\" if self.has_escapes else None,
            skipinitialspace=self.skips_spaces,
            strict=True,
        )
        while True:
            try:
                for cells in reader:
                    if len(cells) == 1 and consumed[0].isspace():
                        cells = []
                    elif self.is_one_column and cells:
                        cells = [self.delimiter.join(cells)]
                    yield Record(cells, consumed)
                    consumed = []
                return
            except csv.Error as error:
                yield Record([], consumed, str(error))
                consumed = []

    def spell(self, cell: str) -> str:
        """A cell as it is written."""
        if not any(mark in cell for mark in (self.delimiter, self.quote or "\n", "\r", "\n")):
            return cell
        if self.quote is None:
            raise ValueError(f"{cell!r:.40} needs quotes, and this table has none")
        if self.has_escapes:
            escaped = cell.replace("\\", "\\\\").replace(self.quote, f"\\{self.quote}")
        else:
            escaped = cell.replace(self.quote, 2 * self.quote)
        return f"{self.quote}{escaped}{self.quote}"


def _keep_backslash(backslash: re.Match[str]) -> str:
    return backslash[0] if backslash[1] else "\\\\"


class _Trial(NamedTuple):
    """What the first lines look like in one dialect."""

    dialect: Dialect
    n_known_names: int
    width: int
    fit: float  # the share of the lines below any title whose rows have that width
    split: float  # the share of all lines whose rows have several cells


def find_dialect(
    head: Sequence[str], is_whole: bool, reading: Reading, usual_delimiter: str, path: str
) -> Dialect:
    """The dialect of the lines `head`, or an error if two fit them equally well."""

    def best_of(dialects: Iterable[Dialect]) -> _Trial:
        trials = [_try(dialect, head, is_whole, reading) for dialect in dialects]
        # An apostrophe or a backslash is ordinary text, unless it explains every row.
        plausible = [trial for trial in trials if trial.fit == 1 or _is_common(trial.dialect)]
        return max(plausible or trials, key=lambda trial: trial.fit)

    text = "".join(head)
    if reading.delimiter is not None:
        delimiters = reading.delimiter
    elif usual_delimiter == "\t" and "\t" in text:
        delimiters = "\t"
    else:
        delimiters = "".join(delimiter for delimiter in DELIMITERS if delimiter in text)
    trials = [best_of(_dialects(delimiter, head, reading)) for delimiter in delimiters]
    if delimiters and (reading.delimiter or usual_delimiter == delimiters == "\t"):
        return trials[0].dialect

    if trials and not text.strip(DELIMITERS + " \r\n"):
        return trials[0].dialect

    one_column = best_of(_one_column_dialects(usual_delimiter, head, reading))
    trials = [trial for trial in trials if trial.width > 1]
    named = [trial for trial in trials if trial.n_known_names]
    if named:
        return _only_best(named, lambda trial: (trial.n_known_names, trial.fit), path)
    split = [trial for trial in trials if trial.split > 0.5]
    if one_column.n_known_names or not split:
        return one_column.dialect
    return _only_best(split, lambda trial: (trial.fit, trial.split), path)


def _is_common(dialect: Dialect) -> bool:
    return dialect.quote != "'" and not dialect.has_escapes


def _dialects(delimiter: str, head: Sequence[str], reading: Reading) -> list[Dialect]:
    """The ways to quote, the likeliest first."""
    unquoted = Dialect(delimiter, None)
    if reading.quotes is False:
        return [unquoted]
    styles = ["double"]
    if any('\\"' in line for line in head):
        styles.append("backslash")
    opening = re.compile(rf"(^|{re.escape(delimiter)}) *'")
    has_single = [bool(opening.search(line)) for line in head if line.strip()]
    if any(has_single):
        styles.insert(0 if len(has_single) > 2 and all(has_single[1:]) else len(styles), "single")
    dialects = [
        Dialect(delimiter, quote, has_escapes, skips_spaces)
        for style in ([reading.quoting] if reading.quoting else styles)
        for quote, has_escapes in _QUOTING[style]
        for skips_spaces in ((False,) if delimiter == " " else (True, False))
    ]
    if reading.quotes or reading.quoting or delimiter != "\t":
        return dialects
    # Only files with tabs are commonly written without quotes.
    return [dialects[0], unquoted, *dialects[1:]]


def _one_column_dialects(delimiter: str, head: Sequence[str], reading: Reading) -> list[Dialect]:
    dialects = [
        replace(dialect, delimiter=delimiter, is_one_column=True)
        for dialect in _dialects("\t", head, reading)
    ]
    unspaced = [replace(dialect, skips_spaces=False) for dialect in dialects]
    return list(dict.fromkeys(unspaced))


def _try(dialect: Dialect, head: Sequence[str], is_whole: bool, reading: Reading) -> _Trial:
    records = [record for record in dialect.records(head) if record.cells or record.error]
    if not is_whole and len(records) > 1:
        records.pop()  # it may be cut short
    rows = [record.cells for record in records]
    split = _share_of_lines(records, lambda row: len(row) > 1)
    place = None if reading.header is False else named_header(rows, reading)
    if place is None:
        n_known = 0
        widths = Counter(len(row) for row in rows if count_filled(row))
        width = max(widths, key=lambda width: (widths[width], width), default=0)
    else:
        # Below many lines without the delimiter, a known name is more likely a word of a text.
        n_known = count_known_names(rows, place, reading) if place == 0 or split > 0.5 else 0
        width = len(rows[place])
        records = records[place:]
    fit = _share_of_lines(records, lambda row: len(row) >= width and not count_filled(row[width:]))
    return _Trial(dialect, n_known, width, fit, split)


def _share_of_lines(records: Sequence[Record], holds: Callable[[list[str]], bool]) -> float:
    n_lines = sum(len(record.lines) for record in records)
    held = [record for record in records if not record.error and holds(record.cells)]
    return sum(len(record.lines) for record in held) / max(1, n_lines)


def _only_best(
    trials: list[_Trial], merit: Callable[[_Trial], tuple[float, float]], path: str
) -> Dialect:
    most = max(map(merit, trials))
    best = [trial.dialect for trial in trials if merit(trial) == most]
    if len(best) > 1:
        choices = " or at ".join(repr(dialect.delimiter) for dialect in best)
        raise ValueError(f"{path} can be split into columns at {choices}; give --delimiter")
    return best[0]
