"""Finds the columns that hold the texts and the labels."""

from collections.abc import Callable, Sequence

from fasttext_py.tables.cells import text_of
from fasttext_py.tables.names import LABEL_NAMES, TEXT_NAMES, last_word, plain_name, shown
from fasttext_py.tables.stored_columns import Column
from fasttext_py.tables.table import Reading, Table

_MAX_LISTED = 40


class ColumnFinder:
    """A table's columns: those given, or else those expected, or else one with a usual name."""

    def __init__(self, table: Table, reading: Reading, path: str) -> None:
        self._table = table
        self._names = table.names
        self._reading = reading
        self._path = path

    def text_columns(self) -> list[int]:
        """The columns that are joined into a text."""
        given = self._reading.text_columns
        if self._names == [""] and not given:
            return [0]
        found = self._chosen(given, self._reading.expected.text, "text")
        if not found and len(self._names) == 1 and not self._reading.corpus_text:
            return [0]
        return found or [self._usual(TEXT_NAMES, "text")]

    def label_columns(self) -> list[int]:
        """The column of labels, or a column for each label."""
        found = self._chosen(self._reading.label_columns, self._reading.expected.labels, "label")
        if len(set(found)) < len(found):
            raise ValueError("--label-column names the same column twice")
        return found or [self._usual(LABEL_NAMES, "label")]

    def stored(self, columns: Sequence[int]) -> tuple[Column, ...]:
        """How a model remembers these columns."""
        return tuple(self._names[at] if self._has_own_name(at) else at + 1 for at in columns)

    def describe(self, column: int) -> str:
        """A column's name, or its number."""
        return shown(self._names[column]) if self._names[column] else f"column {column + 1}"

    def _has_own_name(self, column: int) -> bool:
        name = self._names[column]
        return bool(name) and self._names.count(name) == 1

    def _chosen(self, given: Sequence[str], expected: Sequence[Column], role: str) -> list[int]:
        if given:
            return [self._given(name, role) for name in given]
        # A number says nothing about a table that has a name there.
        if len(expected) == 1 and isinstance(expected[0], int) and not self._find(expected[0]):
            return []
        return [self._expected(column, role) for column in expected]

    def _find(self, wanted: Column) -> list[int]:
        if isinstance(wanted, int):
            is_unnamed = 1 <= wanted <= len(self._names) and not self._has_own_name(wanted - 1)
            return [wanted - 1] if is_unnamed else []
        exact = [column for column, name in enumerate(self._names) if name == wanted]
        plain = plain_name(wanted)
        return exact or [at for at, name in enumerate(self._names) if plain_name(name) == plain]

    def _given(self, wanted: str, role: str) -> int:
        found = self._find(wanted)
        if not found and wanted.isdecimal() and 1 <= int(wanted) <= len(self._names):
            return int(wanted) - 1
        if len(found) != 1:
            count = "several columns" if found else "no column"
            raise self._unclear(f"{self._path} has {count} {wanted!r} for --{role}-column")
        return found[0]

    def _expected(self, wanted: Column, role: str) -> int:
        found = self._find(wanted)
        if len(found) != 1:
            count = "several columns" if found else "no column"
            raise self._unclear(
                f"{self._path} has {count} {wanted!r}, where {self._reading.expected.owner} has "
                f"its {role}; name another with --{role}-column"
            )
        return found[0]

    def _usual(self, groups: Sequence[set[str]], role: str) -> int:
        # "Ticket text" counts too if no column has a usual name outright, and lastly "data.text".
        keys: list[Callable[[str], str]] = [
            plain_name,
            lambda name: "" if "." in name else last_word(name),
            last_word,
        ]
        advice = f"choose with --{role}-column"
        for key in keys:
            for group in groups:
                found = [column for column, name in enumerate(self._names) if key(name) in group]
                if len(found) == 1:
                    return found[0]
                if found:
                    raise self._unclear(
                        f"several columns of {self._path} may hold the {role}; {advice}"
                    )
        if role == "text":
            advice += ", or give --format fasttext if each line is one text"
        else:
            advice += ", repeated if each label has a column of 0 and 1"
        raise self._unclear(f"no column of {self._path} is named like a {role}; {advice}")

    def _unclear(self, problem: str) -> ValueError:
        lines = [f"{problem}. The columns, by number and name, are:"]
        for column, name in enumerate(self._names[:_MAX_LISTED]):
            cells = self._table.cells(self._table.sample, column)
            values = dict.fromkeys(filter(None, map(text_of, cells)))
            examples = ", ".join(map(shown, list(values)[:3])) or "empty"
            lines.append(f"  {column + 1}  {shown(name) if name else '(no name)'}: {examples}")
        if len(self._names) > _MAX_LISTED:
            lines.append(f"  and {len(self._names) - _MAX_LISTED} more")
        lines += [f"Note  {remark}" for remark in self._table.remarks]
        return ValueError("\n".join(lines))
