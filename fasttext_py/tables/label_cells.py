"""The labels that a table's cells hold, in the forms in which people write them."""

import ast
import re
import warnings
from collections.abc import Iterable, Sequence

from fasttext_py.tables.cells import Cell, as_cell, text_of
from fasttext_py.tables.names import shown

# A row's labels. An empty list says that none applies, and None that nobody has said.
RowLabels = list[str] | None

_TRUE = {"1", "1.0", "true", "t", "yes", "y", "x"}
_FALSE = {"0", "0.0", "false", "f", "no", "n", ""}
_BINARY = re.compile(r"(?i)[01](\.0?)?|true|false")
_WHOLE_NUMBER = re.compile(r"(-?\d+)(?:\.0)?")
_BRACKETED = re.compile(r"(?s)\[.*\]|\(.*\)|\{.*\}|set\(\)")
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_VALUE = rf"(?:{_STRING}|-?\d+(?:\.\d*)?|[Tt]rue|[Ff]alse|None|null)"
# An item as Python, NumPy or JSON prints it: a value, or a key and a value.
_ITEM = re.compile(
    rf"\s*(?:np\.\w+\(|u)?({_VALUE})\)?(?:\s*:\s*(?:np\.\w+\()?({_VALUE})\)?)?\s*(?:,|(?<=\s)|\Z)"
)


class LabelColumn:
    """Reads one column of labels. Its `sample` settles what a single cell leaves open."""

    def __init__(self, sample: Sequence[Cell], separator: str | None, prefix: str) -> None:
        self._separator = separator
        self._prefix = prefix
        texts = {cell.strip() for cell in sample if isinstance(cell, str)} - {""}
        # Spark and PostgreSQL print no quotes, but "[deleted]" may also be one label.
        self._has_bare_lists = all(map(_BRACKETED.fullmatch, texts)) and any(
            "," in text or len(text) == 2 for text in texts
        )
        lists = [self.parsed(cell) for cell in sample if cell]
        self._is_indicator = are_indicator_rows(lists)

    def labels(self, cell: Cell) -> RowLabels:
        """The labels in one cell."""
        cell = self.parsed(cell)
        if isinstance(cell, dict):
            return [label for name in flagged(cell) for label in self._bare(name)]
        if isinstance(cell, str):
            labels = self._split(cell)
            return labels if labels or self._separator else None
        if any(isinstance(item, dict) for item in cell):
            raise ValueError(
                "the labels are a list of objects; name their field in --label-column, "
                "as in labels.name"
            )
        if self._is_indicator:
            return flagged({str(position): item for position, item in enumerate(cell)})
        return [label for item in cell for label in self._split(text_of(item))]

    def parsed(self, cell: Cell) -> Cell:
        """The list or dict that a cell prints, or else the cell."""
        if not isinstance(cell, str) or not _BRACKETED.fullmatch(text := cell.strip()):
            return cell
        if (printed := printed_collection(text)) is not None:
            return printed
        if self._has_bare_lists:
            return [item.strip().strip('"') for item in text[1:-1].split(",")]
        return cell

    def _split(self, text: str) -> list[str]:
        parts = text.split(self._separator) if self._separator else [text]
        return [label for part in parts for label in self._bare(part)]

    def _bare(self, text: str) -> list[str]:
        is_prefixed = self._prefix and text.lstrip().startswith(self._prefix)
        parts = text.split(self._prefix) if is_prefixed else [text]
        return [*filter(None, map(str.strip, parts))]


class FlagColumns:
    """Reads a column for each label, whose cells say whether it applies."""

    def __init__(self, names: Sequence[str], sample: Sequence[Sequence[Cell]]) -> None:
        self._names = names
        # Where "no" is written out, a row of empty cells has not been labelled.
        self._spells_no = any(
            text_of(cell).strip().casefold() in _FALSE - {""} for cells in sample for cell in cells
        )

    def labels(self, *cells: Cell) -> RowLabels:
        """The labels of one row."""
        if self._spells_no and not any(text_of(cell).strip() for cell in cells):
            return None
        return flagged(dict(zip(self._names, cells, strict=True)))


class Spellings:
    """One name for a whole number or a boolean, which formats spell as 1 or 1.0, true or TRUE.

    A `known` label keeps its name. Others take that of the first label with the same value.
    """

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._names = {label: label for label in known}
        self._name_of_value = {_value_of(label): label for label in reversed(self._names)}

    def unified(self, labels: RowLabels) -> RowLabels:
        """A row's labels under those names."""
        return labels and list(map(self._name, labels))

    def _name(self, label: str) -> str:
        if label not in self._names:
            self._names[label] = self._name_of_value.setdefault(_value_of(label), label)
        return self._names[label]


def _value_of(label: str) -> str:
    if number := _WHOLE_NUMBER.fullmatch(label):
        return number[1]
    return label.lower() if label.lower() in ("true", "false") else label


def flagged(flags: dict[str, Cell]) -> list[str]:
    """The labels whose flag is 1, true or yes."""
    labels = []
    for name, cell in flags.items():
        flag = text_of(cell).strip().casefold()
        if re.fullmatch(r"[01][.,]0*", flag):
            flag = flag[0]
        if flag in _TRUE:
            labels.append(name)
        elif flag not in _FALSE:
            raise ValueError(
                f"the label {shown(name)} has {shown(text_of(cell))}, but must have 0 or 1, "
                "true or false, or yes or no"
            )
    return labels


def are_indicator_rows(cells: Sequence[Cell]) -> bool:
    """Whether these are equally long lists of 0 and 1, or booleans, with a place for each label."""
    if not cells or not all(isinstance(cell, list) for cell in cells):
        return False
    lengths = set(map(len, cells))
    items = {text_of(item) for cell in cells for item in cell}
    return len(lengths) == 1 and min(lengths) > 1 and all(map(_BINARY.fullmatch, items))


def printed_collection(text: str) -> list[Cell] | dict[str, Cell] | None:
    """The list, tuple, set, array or dict that `text` prints, if it does."""
    if not _BRACKETED.fullmatch(text):
        return None
    inner = "" if text == "set()" else text[1:-1].strip()
    if text.startswith("(") and inner and "," not in inner:
        return None  # "(1)" is no tuple
    keys: list[Cell] = []
    values: list[Cell] = []
    position = 0
    while position < len(inner):
        if (item := _ITEM.match(inner, position)) is None:
            return None
        keys.append(_unquoted(item[1]))
        if item[2] is not None:
            values.append(_unquoted(item[2]))
        position = item.end()
    if not values:
        return keys
    return dict(zip(map(text_of, keys), values, strict=True)) if len(keys) == len(values) else None


def _unquoted(value: str) -> Cell:
    if value in ("None", "null"):
        return ""
    if value[0] not in "'\"":
        return value
    if "\\" not in value:
        return value[1:-1]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of unknown escapes
        try:
            return as_cell(ast.literal_eval(value.replace("\\/", "/")))
        except (SyntaxError, ValueError):
            return value[1:-1]
