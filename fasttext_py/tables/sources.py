"""Turns the files, folders and globs that a user names into a list of files."""

import errno
import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fasttext_py.tables.formats import format_named
from fasttext_py.text.files import STANDARD_INPUT, FilePath

_WILDCARD = re.compile(r"[*?[]")
# What editors, file managers and Spark leave beside the data.
_NOT_DATA = re.compile(r"[._]|~\$|(Thumbs\.db|desktop\.ini)$")
_DOCUMENTATION = re.compile(r"(?i)(readme|licen[sc]e)(\.\w+)?")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class SourceFile(NamedTuple):
    """A file, and its name relative to the folder or glob that it was found by."""

    path: str
    name: str

    @property
    def partition(self) -> dict[str, str]:
        """The columns that Spark and Hive keep in the folders' names, as in `year=2020`."""
        pairs = (folder.partition("=") for folder in Path(self.name).parent.parts)
        return {
            unquote(key): "" if value == _NULL_PARTITION else unquote(value)
            for key, equals, value in pairs
            if key and equals
        }


def find_files(sources: Iterable[FilePath], only_tables: bool = True) -> list[SourceFile]:
    """The files in the order given, and by name within a folder or glob.

    With `only_tables`, a folder that has tables gives nothing else.
    """
    files = []
    for source in [os.fspath(source) for source in sources]:
        if os.path.isdir(source):
            found = _in_folder(source, source, only_tables)
        elif source == STANDARD_INPUT or os.path.exists(source) or not _WILDCARD.search(source):
            found = [SourceFile(source, os.path.basename(source))]
        else:
            found = _matching(source, only_tables)
        if not found:
            raise FileNotFoundError(errno.ENOENT, "no data file is there", source)
        files += found
    _check_present_and_distinct(files)
    return files


def _in_folder(folder: str, root: str, only_tables: bool) -> list[SourceFile]:
    paths = [
        path
        for path in _walk(folder)
        if not _DOCUMENTATION.fullmatch(os.path.relpath(path, folder))
    ]
    if only_tables:
        paths = list(filter(format_named, paths)) or paths
    return [SourceFile(path, os.path.relpath(path, root)) for path in paths]


def _walk(folder: str) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: _natural(entry.name)):
        if _is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from _walk(entry.path)
        else:
            yield entry.path


def _is_hidden(name: str) -> bool:
    is_partition_or_label = name.startswith("__label__") or (name[0] == "_" and "=" in name)
    return bool(_NOT_DATA.match(name)) and not is_partition_or_label


def _matching(pattern: str, only_tables: bool) -> list[SourceFile]:
    fixed = takewhile(lambda part: not _WILDCARD.search(part), Path(pattern).parts)
    root = str(Path(*fixed))
    files: list[SourceFile] = []
    for path in sorted(glob.glob(pattern, recursive=True), key=_natural):
        name = os.path.relpath(path, root)
        if any(map(_is_hidden, Path(name).parts)):
            continue
        if os.path.isdir(path):
            files += _in_folder(path, root, only_tables)
        else:
            files.append(SourceFile(path, name))
    return list({file.name: file for file in files}.values())  # `**` finds a folder and its files


def _natural(name: str) -> list[str | int]:
    """A key that sorts part-2 before part-10."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _check_present_and_distinct(files: list[SourceFile]) -> None:
    seen = set()
    for file in files:
        if file.path != STANDARD_INPUT:
            os.stat(file.path)
        path = os.path.abspath(file.path)
        if path in seen:
            raise ValueError(f"{file.path} is among the inputs twice")
        seen.add(path)
