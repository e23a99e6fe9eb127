"""Reads several files, folders and globs as one."""

import contextlib
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fasttext_py.tables.data_files import DataFile, RowCounts, open_data
from fasttext_py.tables.formats import FOLDERS, JSON, LINES, format_named, guess_format
from fasttext_py.tables.label_cells import Spellings
from fasttext_py.tables.label_folders import LabelFolders
from fasttext_py.tables.sources import SourceFile, find_files
from fasttext_py.tables.stored_columns import Columns
from fasttext_py.tables.table import Reading
from fasttext_py.text.files import FilePath, naming_faults, open_bytes
from fasttext_py.text.labels import Block
from fasttext_py.text.spans import Spans, encode

_SAMPLED_BYTES = 1 << 16
_DELIMITED = {"csv", "tsv"}


@contextlib.contextmanager
def open_dataset(
    sources: Sequence[FilePath],
    reading: Reading,
    label_prefix: str | None = None,
    folders_are_labels: bool = False,
) -> Iterator["Dataset"]:
    """Give `label_prefix` if the texts are to have labels.

    Then, or with `folders_are_labels`, folders of plain files are a label each, and a file a text.
    """
    paths = [os.fspath(source) for source in sources]
    may_be_labels = folders_are_labels or label_prefix is not None or reading.format == FOLDERS
    texts = _label_folders(paths, reading, label_prefix) if may_be_labels else []
    with contextlib.ExitStack() as resources:
        if texts:
            _note_passed_over(paths, texts)
            name = ", ".join(paths)
            table = LabelFolders(texts, name, reading)
            first = DataFile(name, FOLDERS, table, Reading(), label_prefix)
            first.columns = Columns()  # their names are not the user's
            first.remarks = ["a folder a label, and a file a text"]
            yield Dataset(first, [], reading, label_prefix)
            return
        files = find_files(paths)
        _note_passed_over(paths, files)
        # Spark leaves empty parts, which cannot say what the columns are.
        remaining = iter(files)
        for file in remaining:
            resources.close()
            opening = open_data(file.path, reading, label_prefix, partition=file.partition)
            first = resources.enter_context(opening)
            if not first.is_empty:
                break
        if len(files) > 1 and first.remarks:
            first.remarks.insert(0, f"{len(files):,} files")
        yield Dataset(first, list(remaining), reading, label_prefix)


class Dataset:
    """Files that are read one after the other. The first one's columns apply to all."""

    def __init__(
        self, first: DataFile, rest: list[SourceFile], reading: Reading, label_prefix: str | None
    ) -> None:
        self.first = first
        self.columns = first.columns
        self.counts = RowCounts()  # so far
        self._rest = rest
        self._prefix = label_prefix
        self._reading = reading
        if first.columns.text:
            self._reading = replace(reading, expected=replace(first.columns, owner=first.path))

    def _files(self) -> Iterator[DataFile]:
        yield self.first
        for file in self._rest:
            with open_data(
                file.path, self._reading, self._prefix, partition=file.partition
            ) as data:
                yield data

    def blocks(
        self,
        cut_long_lines: bool = False,
        drop_blank_texts: bool = False,
        known_labels: Iterable[str] = (),
    ) -> Iterator[Block]:
        """See `DataFile.blocks`. Numbers and booleans are spelled as among `known_labels`."""
        spellings = Spellings(known_labels)
        for data in self._files():
            if (data.table is None) != (self.first.table is None) and not data.is_empty:
                raise self._mismatch(data, "one is a table and the other is not")
            yield from data.blocks(cut_long_lines, self.counts, drop_blank_texts, spellings)
        has_tables = self.first.table is not None
        if self._prefix is not None and has_tables and not self.counts.n_labelled:
            path = self.first.path + " or the other files" * bool(self._rest)
            is_empty = not self.counts.n_missing_labels + self.counts.n_without_labels
            raise ValueError(f"{path} is empty" if is_empty else f"no row of {path} has a label")

    def batches(self) -> Iterator[tuple[Any, Spans]]:
        """The batches of all the tables, which the first one can write."""
        first = self.first.table
        assert first is not None
        for data in self._files():
            if data.is_empty:
                continue
            if data.table is None or type(data.table) is not type(first):
                raise self._mismatch(data, "their formats or their partitions differ")
            if data.format != self.first.format and {data.format, self.first.format} != _DELIMITED:
                raise self._mismatch(data, "their formats differ")
            if data.format != JSON and data.table.names != first.names:
                raise self._mismatch(data, "their columns differ")
            yield from data.batches()

    def _mismatch(self, data: DataFile, cause: str) -> ValueError:
        return ValueError(f"{self.first.path} and {data.path} cannot be read as one: {cause}")


def _note_passed_over(paths: list[str], files: list[SourceFile]) -> None:
    read = {file.path for file in files}
    others = [file.path for file in find_files(paths, everything=True) if file.path not in read]
    if others:
        more = f" and {len(others) - 1:,} more" * (len(others) > 1)
        warnings.warn(f"passed over {others[0]}{more}, as no part of the data", stacklevel=1)


def _label_folders(paths: list[str], reading: Reading, prefix: str | None) -> list[SourceFile]:
    """The files of a folder a label, named from the label on. Empty for other data."""
    is_given = reading.format == FOLDERS
    has_options = reading.format or reading.text_columns or reading.label_columns
    are_folders = all(os.path.isdir(path) for path in paths)
    if is_given and not are_folders:
        raise ValueError("--format folders reads folders, and not files or globs")
    if not are_folders or (has_options and not is_given):
        return []
    files = find_files(paths, everything=True)
    root = os.path.commonpath(list(map(os.path.abspath, paths)))
    named = [SourceFile(file.path, os.path.relpath(file.path, root)) for file in files]
    texts = [file for file in named if len(Path(file.name).parts) > 1]
    if is_given:
        if not texts:
            raise ValueError(f"{paths[0]} has no folder with files, to be a label's")
        return texts
    is_other_data = (
        len(texts) <= len(named) - len(texts)
        or any(format_named(file.path) or file.partition for file in texts)
        or not _is_plain_text(texts[0].path, prefix or "__label__")
    )
    if is_other_data:
        return []
    if deep := [file for file in texts if len(Path(file.name).parts) > 2]:
        raise ValueError(
            f"any folder of {deep[0].path} may be its label; name the folder that holds the "
            "labels' folders, or give --format folders for the outermost"
        )
    return texts


def _is_plain_text(path: str, prefix: str) -> bool:
    with open_bytes(path) as stream, naming_faults(path, None):
        start = stream.read(_SAMPLED_BYTES)
    return encode(prefix) not in start and guess_format(path, start, Reading(), None) == LINES
