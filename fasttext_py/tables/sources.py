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
_CLUTTER = re.compile(r"\.|~\$|(Thumbs\.db|desktop\.ini|__MACOSX|_SUCCESS)$")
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


def find_files(sources: Iterable[FilePath], everything: bool = False) -> list[SourceFile]:
    """The files in the order given, and by name within a folder or glob.

    Unless `everything` is asked for, a folder that has tables gives nothing else, and as in Spark
    a name that starts with an underscore is passed over.
    """
    files = []
    for source in [os.fspath(source) for source in sources]:
        if os.path.isdir(source):
            found = _in_folder(source, source, everything)
        elif source == STANDARD_INPUT or os.path.exists(source) or not _WILDCARD.search(source):
            found = [SourceFile(source, os.path.basename(source))]
        else:
            found = _matching(source, everything)
        if not found:
            raise FileNotFoundError(errno.ENOENT, "no data file is there", source)
        files += found
    _check_present_and_distinct(files)
    return files


def _in_folder(folder: str, root: str, everything: bool) -> list[SourceFile]:
    paths = [
        path
        for path in _walk(folder, everything)
        if not _DOCUMENTATION.fullmatch(os.path.relpath(path, folder))
    ]
    if not everything:
        paths = list(filter(format_named, paths)) or paths
    return [SourceFile(path, os.path.relpath(path, root)) for path in paths]


def _walk(folder: str, everything: bool) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: _natural(entry.name)):
        if _is_hidden(entry.name, everything):
            continue
        if entry.is_dir():
            yield from _walk(entry.path, everything)
        else:
            yield entry.path


def _is_hidden(name: str, everything: bool) -> bool:
    is_private = name.startswith("_") and "=" not in name
    return bool(_CLUTTER.match(name)) or (is_private and not everything)


def _matching(pattern: str, everything: bool) -> list[SourceFile]:
    fixed = takewhile(lambda part: not _WILDCARD.search(part), Path(pattern).parts)
    root = str(Path(*fixed))
    files: list[SourceFile] = []
    for path in sorted(glob.glob(pattern, recursive=True), key=_natural):
        name = os.path.relpath(path, root)
        if any(_is_hidden(part, everything) for part in Path(name).parts):
            continue
        if os.path.isdir(path):
            files += _in_folder(path, root, everything)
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
