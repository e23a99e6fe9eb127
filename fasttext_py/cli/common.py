"""What the commands share: their options' meaning, and what they say."""

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import chain
from typing import Any

from fasttext_py.compute.threads import available_cores
from fasttext_py.model.model import Model
from fasttext_py.tables.dataset import Dataset, open_dataset
from fasttext_py.tables.sources import find_files
from fasttext_py.tables.stored_columns import Columns
from fasttext_py.tables.table import Reading


def reading_of(options: argparse.Namespace, model: Model | None = None) -> Reading:
    """How the options say that data is read. Unless they name columns, a `model`'s apply."""
    given = {
        field.name: value
        for field in fields(Reading)
        if (value := getattr(options, field.name, None)) is not None
    }
    return Reading(**given, expected=Columns() if model is None else Columns.of_notes(model.notes))


@contextlib.contextmanager
def data_of(
    options: argparse.Namespace,
    sources: str | Sequence[str],
    label_prefix: str | None = None,
    reading: Reading | None = None,
    folders_are_labels: bool = False,
) -> Iterator[Dataset]:
    """Open data files, by default as the options say, and tell how a table is read."""
    reading = reading or reading_of(options)
    with open_dataset(_listed(sources), reading, label_prefix, folders_are_labels) as data:
        if data.first.remarks:
            say(options, "Table", "; ".join(data.first.remarks))
        yield data


def _listed(sources: str | Sequence[str] | None) -> list[str]:
    return [sources] if isinstance(sources, str) else list(sources or ())


def default_threads(seed: int | None) -> int:
    """Every core, unless a seed asks for a repeatable run."""
    return available_cores() if seed is None else 1


def refuse_overwriting(output: str, *inputs: str | Sequence[str] | None) -> None:
    """Raise if `output` is one of the files that the command reads, also by a folder or glob."""
    if not os.path.isfile(output):
        return
    for source in chain.from_iterable(map(_listed, inputs)):
        with contextlib.suppress(FileNotFoundError):
            if any(os.path.samefile(file.path, output) for file in find_files([source])):
                raise ValueError(f"{output} is an input of this command; name another output")


def say(options: argparse.Namespace, verb: str, what: str) -> None:
    """Print one line of the summary."""
    if not options.quiet:
        print(f"{verb:<6}{what}", file=sys.stderr)


def note(what: str) -> None:
    """Say what may change a result, even in a quiet run."""
    print(f"Note  {what}", file=sys.stderr)


def note_left_out(n_rows: int, path: object, lacking: str = "a label") -> None:
    """Count aloud the rows that lack a label, or something else."""
    if n_rows:
        note(f"left out {counted(n_rows, 'row')} of {path} without {lacking}")


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def describe_settings(settings: dict[str, Any]) -> str:
    """The settings, spelled as the commands' options."""
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())


def describe_size(path: str) -> str:
    """A file's size for people to read."""
    size = os.path.getsize(path)
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.1f} kB"


def write_out(content: bytes) -> None:
    """Write to standard output at once."""
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()
