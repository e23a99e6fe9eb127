"""Tells a header from a row of data: by a known name, or by how unlike the other rows it is."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto

from fasttext_py.tables.names import LABEL_NAMES, TEXT_NAMES, last_word, plain_name, shown
from fasttext_py.tables.table import Reading

Cells = Sequence[str]

MAX_TITLE_ROWS = 20

_USUAL_NAMES = set().union(*TEXT_NAMES, *LABEL_NAMES)
_PREFERRED_NAMES = TEXT_NAMES[0] | LABEL_NAMES[0]
_SENTENCE_MARK = re.compile(r"[!?,;。，、！？؟।…]|\.(\s|$)")
_MAX_NAME_WORDS = 3
_MAX_NAME_CHARACTERS = 24
_MAX_NAME_WIDE_CHARACTERS = 6  # of scripts where one is a syllable
_RARE = 0.05  # the share of a column's cells below which their kind stands out
# A row is the header if data would look like it with less than this chance. One of single words
# needs less evidence, since few texts are one word, unless their script has no spaces.
_MAX_CHANCE = 0.02
_MAX_CHANCE_OF_WORDS = 0.2


class _Kind(Enum):
    NUMBER = auto()  # also dates and times
    WORD = auto()
    PHRASE = auto()
    PROSE = auto()


def count_filled(row: Cells) -> int:
    """The cells that hold more than spaces."""
    return len(row) - list(map(str.strip, row)).count("")


def find_header(rows: Sequence[Cells], reading: Reading, path: str) -> int | None:
    """The header's place among a table's first rows, or an error if there is no telling."""
    if reading.header is False:
        return None
    if (place := named_header(rows, reading)) is not None:
        return place
    place = _full_rows(rows)[0]
    is_header = reading.header or _differs_from_data(rows[place], rows[place + 1 :])
    if is_header is None:
        # Without a number for the text's column, the columns will be listed in an error anyway.
        if len(rows[place]) > 1 and not _has_numbered_columns(reading):
            return place
        first = next(filter(str.strip, rows[place]))
        raise ValueError(
            f"the row of {path} that starts with {shown(first)} may be a header or data; "
            "give --header or --no-header"
        )
    return place if is_header else None


def named_header(rows: Sequence[Cells], reading: Reading) -> int | None:
    """The place of the row with the most known names, unless it may be data."""
    full = _full_rows(rows)
    # Where the other columns have no name, the text's stands alone like a title.
    names = _wanted_names(reading) | TEXT_NAMES[0]
    lone = [
        place
        for place, row in enumerate(rows[: full[0] if full else 0])
        if len(row) > 1 and plain_name("".join(row)) in names
    ]
    counts = {place: count_known_names(rows, place, reading) for place in full + lone}
    place = max(counts, key=counts.__getitem__, default=None)
    if place is None or counts[place] != 1:
        return place if place is not None and counts[place] else None
    # One cell that reads like a name may be a short text, or a label.
    row = rows[place]
    above = [rows[earlier] for earlier in full if earlier < place]
    is_below_titles = all(len(title) < len(row) or title[0].startswith("#") for title in above)
    is_below_titles = is_below_titles or bool(_differs_from_data(row, rows[place + 1 :]))
    has_prose = any(_kind_of(cell) == _Kind.PROSE for cell in row)
    may_be_data = has_prose and _has_numbered_columns(reading)
    return place if is_below_titles and not may_be_data else None


def count_known_names(rows: Sequence[Cells], place: int, reading: Reading) -> int:
    """The cells of a row that have a usual, given or expected name, and do not come again."""
    row = rows[place]
    wanted = _wanted_names(reading)
    return sum(
        not any(other[column : column + 1] == [cell] and other != row for other in rows)
        for column, cell in enumerate(row)
        if plain_name(cell) in wanted or _is_usual_name(cell)
    )


def _wanted_names(reading: Reading) -> set[str]:
    expected = (*reading.expected.text, *reading.expected.labels)
    wanted = {plain_name(name) for name in expected if isinstance(name, str)}
    given = (*reading.text_columns, *reading.label_columns)
    return wanted | {plain_name(name) for name in given if not name.isdecimal()}


def _is_usual_name(cell: str) -> bool:
    kind = _kind_of(cell)
    if kind == _Kind.PHRASE:
        return last_word(cell) in _PREFERRED_NAMES
    return kind == _Kind.WORD and last_word(cell) in _USUAL_NAMES


def _has_numbered_columns(reading: Reading) -> bool:
    columns = reading.text_columns or reading.expected.text
    return any(str(column).isdecimal() for column in columns)


def _full_rows(rows: Sequence[Cells]) -> list[int]:
    """The places at which a header may stand. A title has one cell, or a few."""
    counts = list(map(count_filled, rows))
    least = min(2, max(counts, default=0)) or 1
    # pandas and R write the rows' numbers first, in a column without a name.
    return [
        place
        for place, row in enumerate(rows)
        if counts[place] >= least or (len(row) == 2 and row[1].strip())
    ][:MAX_TITLE_ROWS]


def _differs_from_data(first: Cells, others: Sequence[Cells]) -> bool | None:
    """Whether a row of data would rarely look like `first`. None if the columns disagree."""
    chances = []
    has_data_cell = False
    has_name_cell = False
    for column, cell in enumerate(first):
        below = [row[column] for row in others if column < len(row) and row != first]
        below = list(filter(str.strip, below))
        if not cell.strip():
            continue
        kind = _kind_of(cell)
        counts = Counter(below)
        n_alike = sum(count for value, count in counts.items() if _kind_of(value) == kind)
        is_rare_kind = n_alike < _RARE * len(below)
        if cell in counts or (kind in (_Kind.NUMBER, _Kind.PROSE) and not is_rare_kind):
            has_data_cell = True
            continue
        has_name_cell |= is_rare_kind and kind in (_Kind.NUMBER, _Kind.WORD)
        # Good and Turing's chance of a value that has not been seen, such as a new label.
        n_single = list(counts.values()).count(1)
        chances.append((min(n_alike, n_single) + 1) / (len(below) + 1))
    if has_data_cell:
        # A row that is wider than those below has a text that was cut at the delimiter.
        is_cut = any(0 < len(row) < len(first) for row in others)
        return None if has_name_cell and not is_cut else False
    kinds = {_kind_of(cell) for cell in first if cell.strip()}
    if len(first) == 1:  # a short text looks just like a name
        return False if kinds == {_Kind.PROSE} else None
    are_words = kinds == {_Kind.WORD} and all(map(str.isascii, first))
    max_chance = _MAX_CHANCE_OF_WORDS if are_words else _MAX_CHANCE
    return True if math.prod(chances) < max_chance else None


def _kind_of(cell: str) -> _Kind:
    cell = cell.strip()
    if re.fullmatch(r"[-+$€£]?\d[\d\W]*([TZeE][\d\W]*)*([AP]M)?", cell):
        return _Kind.NUMBER
    if re.fullmatch(r"\w+([./-]\w+)*", cell, re.ASCII):
        return _Kind.WORD
    n_words = len(cell.split(maxsplit=_MAX_NAME_WORDS))
    is_prose = (
        n_words > _MAX_NAME_WORDS
        or len(cell) > _MAX_NAME_CHARACTERS
        or list(map(unicodedata.east_asian_width, cell)).count("W") > _MAX_NAME_WIDE_CHARACTERS
        or _SENTENCE_MARK.search(cell)
    )
    if is_prose:
        return _Kind.PROSE
    return _Kind.WORD if n_words == 1 else _Kind.PHRASE
