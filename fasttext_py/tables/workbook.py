"""One sheet of a workbook. Calamine reads it, and openpyxl writes the answer."""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from fasttext_py.tables.cells import as_cell, text_of
from fasttext_py.tables.delimited import without_formula, write_delimited
from fasttext_py.tables.dialect import Dialect
from fasttext_py.tables.grid import Batch, Grid, Row
from fasttext_py.tables.table import Reading, Writer
from fasttext_py.text.spans import encode, replace_surrogates

try:
    import openpyxl
    import python_calamine as calamine
except ImportError:
    raise ValueError(
        'reading a workbook needs pip install "fasttext-py[excel]"; or save the sheet as CSV'
    ) from None

# What XML cannot hold or would change, and what would pass for the escape of such a character.
_NEEDS_ESCAPE = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class WorkbookTable(Grid):
    """See `Table`. A row's source is its typed values. The stream must be seekable."""

    def __init__(self, stream: IO[bytes], path: str, reading: Reading) -> None:
        try:
            workbook = calamine.load_workbook(stream)
            self._sheet = _chosen_sheet(workbook, reading.sheet, path)
            values = _sheet_named(workbook, self._sheet).to_python(
                skip_empty_area=False, preserve_errors=True
            )
        except calamine.CalamineError as error:
            raise ValueError(
                f"{path} is not a usable workbook ({error}); save the sheet as CSV"
            ) from None
        has_choice = len(workbook.sheet_names) > 1 and reading.sheet is None
        choice = f"the sheet is {self._sheet!r} (--sheet for another)"
        try:
            super().__init__(map(_row_of, values, range(1, len(values) + 1)), path, reading)
        except ValueError as error:
            raise ValueError(f"{error}; {choice}" if has_choice else error) from None
        if has_choice:
            self.remarks.append(choice)

    @contextlib.contextmanager
    def writing(self, stream: IO[bytes], added: dict[str, type]) -> Iterator[Writer]:
        """See `Table`. The new workbook has this sheet's values, without formulas or styles."""
        workbook = openpyxl.Workbook(write_only=True)
        sheet = workbook.create_sheet(self._sheet)

        def cell_of(value: Any) -> Any:
            if isinstance(value, calamine.CellError):
                return value.value
            if not isinstance(value, str | list):
                return value
            text = replace_surrogates(value if isinstance(value, str) else json.dumps(value))
            escaped = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
            cell = openpyxl.cell.WriteOnlyCell(sheet, escaped)
            cell.data_type = "s"  # even if it starts like a formula
            return cell if text else None

        def append(row: Row, values: Iterable[Any] = ()) -> None:
            sheet.append(list(map(cell_of, [*row.source, *values])))

        def write(batch: Batch, columns: list[list[Any]], is_kept: list[bool]) -> None:
            for row, values in self.answered(batch, added, columns, is_kept):
                append(row, values)

        for title in self.titles:
            append(title)
        if self.header is not None:
            append(self.header, added)
        yield write
        workbook.save(stream)

    def writing_csv(
        self, stream: IO[bytes], added: dict[str, type]
    ) -> contextlib.AbstractContextManager[Writer]:
        """`writing`, as CSV. Text stays text if a spreadsheet opens it."""
        dialect = Dialect()

        def line_of(row: Row, _: Dialect | None = None) -> str:
            cells = [
                without_formula(cell) if isinstance(value, str) else cell
                for cell, value in zip(row.cells, row.source, strict=False)
            ]
            return ",".join(map(dialect.spell, cells))

        def write_text(text: str) -> None:
            stream.write(encode(text))

        write_text("".join(f"{line_of(title)}\n" for title in self.titles))
        return write_delimited(self, write_text, added, dialect, line_of)


def _chosen_sheet(workbook: Any, wanted: str | None, path: str) -> str:
    """The sheet of that name or number, or else the first that shows cells."""
    names: list[str] = workbook.sheet_names
    if wanted is None:
        found = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            and sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
        filled = (name for name in found if _sheet_named(workbook, name).height)
        found = [*islice(filled, 1), *found]
    else:
        found = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        found += [name for number, name in enumerate(names, 1) if str(number) == wanted]
    if not found:
        listed = ", ".join(map(repr, names))
        raise ValueError(f"{path} has no sheet {wanted or 'that is visible'}, only {listed}")
    return found[0]


def _sheet_named(workbook: Any, name: str) -> Any:
    return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _row_of(values: list[Any], number: int) -> Row:
    cells = [
        value.value if isinstance(value, calamine.CellError) else text_of(as_cell(value))
        for value in values
    ]
    return Row(cells if any(cells) else [], number, number, values)
