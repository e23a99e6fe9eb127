"""Finds the columns that hold the texts and the labels."""

import re
from collections.abc import Sequence

from fasttext_py.tables.table import Reading, Table, text_of

# A name in the first group wins over those in the second.
_TEXT_NAMES = (
    {"text", "texts"},
    {"body", "comment", "content", "description", "document", "message", "query", "question"}
    | {"review", "sentence", "tweet", "utterance"},
)
_LABEL_NAMES = (
    {"label", "labels"},
    {"categories", "category", "class", "intent", "sentiment", "tag", "tags", "target", "topic"},
)
_MAX_LISTED = 40


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold()) or [name.strip()]


def plain_name(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return "".join(_words(name))


def known_names(reading: Reading) -> set[str]:
    """The plain names by which a row can be told to be the header."""
    given = (
        name
        for name in (*reading.text_columns, reading.label_column)
        if name and not name.isdecimal()
    )
    return set(map(plain_name, given)).union(*_TEXT_NAMES, *_LABEL_NAMES)


def text_columns(table: Table, reading: Reading, path: str) -> list[int]:
    """The columns that were asked for, or the one with a usual name, or the only one."""
    if reading.text_columns:
        return [_asked_for(table, name, "--text-column", path) for name in reading.text_columns]
    return [0] if len(table.names) == 1 else [_usual(table, _TEXT_NAMES, "text", path)]


def label_column(table: Table, reading: Reading, path: str) -> int:
    """The column that was asked for, or the one with a usual name."""
    if reading.label_column:
        return _asked_for(table, reading.label_column, "--label-column", path)
    return _usual(table, _LABEL_NAMES, "label", path)


def _asked_for(table: Table, wanted: str, option: str, path: str) -> int:
    found = [column for column, name in enumerate(table.names) if name == wanted]
    found = found or [
        column for column, name in enumerate(table.names) if plain_name(name) == plain_name(wanted)
    ]
    if not found and wanted.isdecimal() and 1 <= int(wanted) <= len(table.names):
        return int(wanted) - 1
    if len(found) != 1:
        raise _unclear(
            table,
            f"{path} has {'several columns' if found else 'no column'} {wanted!r} for {option}",
        )
    return found[0]


def _usual(table: Table, groups: Sequence[set[str]], role: str, path: str) -> int:
    # "Ticket text" counts too, if no column has a usual name outright.
    for key in (plain_name, lambda name: _words(name)[-1]):
        for group in groups:
            found = [column for column, name in enumerate(table.names) if key(name) in group]
            if len(found) == 1:
                return found[0]
            if found:
                raise _unclear(
                    table,
                    f"several columns of {path} may hold the {role}; choose with --{role}-column",
                )
    raise _unclear(
        table, f"no column of {path} is named like a {role}; choose with --{role}-column"
    )


def _unclear(table: Table, problem: str) -> ValueError:
    lines = [f"{problem}. The columns, by number and name, are:"]
    for column, name in enumerate(table.names[:_MAX_LISTED]):
        values = dict.fromkeys(filter(None, map(text_of, table.cells(table.sample, column))))
        examples = ", ".join(repr(_shortened(value)) for value in list(values)[:3])
        lines.append(f"  {column + 1}  {describe_name(name)}: {examples or 'empty'}")
    if len(table.names) > _MAX_LISTED:
        lines.append(f"  and {len(table.names) - _MAX_LISTED} more")
    return ValueError("\n".join(lines))


def describe_name(name: str) -> str:
    """A column's name, safe to print."""
    return repr(_shortened(name)) if name else "(no name)"


def _shortened(text: str) -> str:
    return text if len(text) <= 30 else f"{text[:29]}…"
