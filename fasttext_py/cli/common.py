"""What the commands share: their options' meaning, and what they say."""

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from fasttext_py.compute.threads import available_cores
from fasttext_py.tables.data_files import DataFile, open_data
from fasttext_py.tables.table import Reading


@contextlib.contextmanager
def data_of(
    options: argparse.Namespace, path: str, label_prefix: str | None = None
) -> Iterator[DataFile]:
    """Open a data file as the options say, and tell how a table is read."""
    reading = Reading(
        **{
            field.name: value
            for field in fields(Reading)
            if (value := getattr(options, field.name, None)) is not None
        }
    )
    with open_data(path, reading, label_prefix) as data:
        if data.remarks:
            say(options, "Table", "; ".join(data.remarks))
        yield data


def default_threads(seed: int | None) -> int:
    """Every core, unless a seed asks for a repeatable run."""
    return available_cores() if seed is None else 1


def refuse_overwriting(output: str, *inputs: str | None) -> None:
    """Raise if `output` is one of the files that the command reads."""
    for path in inputs:
        if path and all(map(os.path.exists, (path, output))) and os.path.samefile(path, output):
            raise ValueError(f"{output} is an input of this command; name another output")


def say(options: argparse.Namespace, verb: str, what: str) -> None:
    """Print one line of the summary."""
    if not options.quiet:
        print(f"{verb:<6}{what}", file=sys.stderr)


def note_left_out(n_unlabelled: int, path: str) -> None:
    """Count the rows without a label aloud, even in a quiet run."""
    if n_unlabelled:
        print(
            f"Note  left out {counted(n_unlabelled, 'row')} of {path} without a label",
            file=sys.stderr,
        )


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
