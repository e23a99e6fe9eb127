"""The options that say how a data file is read."""

import argparse
from typing import Any

from fasttext_py.cli.options.repeats import StoreOnce, YesOrNo

TABLE_HELP = (
    "or a CSV, TSV, JSON, Parquet or Excel table; may be compressed, "
    "several files, a folder, a glob, or -"
)


class Sources(list[str]):
    """Files, folders and globs, which print as a user would list them."""

    def __str__(self) -> str:
        return ", ".join(self) if len(self) <= 2 else f"{self[0]} and {len(self) - 1:,} more"


class StoreSources(StoreOnce):
    """Adds to an option's `Sources`."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        earlier = getattr(namespace, self.dest, None) or []
        more = [values] if isinstance(values, str) else values
        setattr(namespace, self.dest, Sources([*earlier, *more]))


def add_data(command: argparse.ArgumentParser, lines: str) -> None:
    """Add the argument that names the data. `lines` describes it where it is no table."""
    command.add_argument("data", nargs="+", action=StoreSources, help=f"{lines}, {TABLE_HELP}")


def add_reading(command: argparse.ArgumentParser, has_labels: bool, encoding: str | None) -> None:
    """Add the options of a command that reads texts."""
    command.add_argument("-q", "--quiet", action="store_true", help="print no progress or summary")
    group = command.add_argument_group("reading the data")
    group.add_argument(
        "--format",
        type=lambda name: {"json": "jsonl", "xlsx": "excel"}.get(name, name),
        choices=("fasttext", "csv", "tsv", "jsonl", "parquet", "excel", "folders"),
        help="default: by the name and the first line",
    )
    group.add_argument(
        "--encoding", default=encoding, help="such as cp1252 or utf-16; default: utf-8"
    )
    group.add_argument(
        "--text-column",
        dest="text_columns",
        action="append",
        metavar="COLUMN",
        help="a name, a dotted name or a number from 1; repeat it to join columns",
    )
    if has_labels:
        group.add_argument(
            "--label-column",
            dest="label_columns",
            action="append",
            metavar="COLUMN",
            help="the same; repeat it where each label has a column of 0 and 1",
        )
    if command.get_default("handler") == "train:train":
        group.add_argument(
            "--numeric-labels", action="store_true", help="labels such as 3.7 name classes"
        )
    if command.get_default("handler") not in ("embed:embed", "inspection:explain"):
        group.add_argument(
            "--label-separator", metavar="TEXT", help="what parts several labels in a cell"
        )
    group.add_argument(
        "--delimiter",
        type=_delimiter,
        help="what parts the cells: a character, tab, or none; default: found out",
    )
    group.add_argument(
        "--quotes", action=YesOrNo, help="whether quotes enclose cells; default: found out"
    )
    group.add_argument(
        "--quoting",
        choices=("double", "backslash", "single"),
        help=r"""cells such as "a ""b"" c", "a \"b\" c" or 'a b'; default: found out""",
    )
    group.add_argument(
        "--header", action=YesOrNo, help="whether the columns have names; default: found out"
    )
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet; default: the first")


def _delimiter(text: str) -> str:
    if text == "none":
        return ""
    text = {"\\t": "\t", "tab": "\t"}.get(text, text)
    if len(text) != 1 or text in "\"'\\\r\n":
        raise argparse.ArgumentTypeError("expected one character, 'tab' or 'none'")
    return text
