"""The options that say how a data file is read."""

import argparse

TABLE_HELP = "or a CSV, TSV, JSON Lines or Parquet table; may be compressed, or -"


def add_reading(command: argparse.ArgumentParser, has_labels: bool, encoding: str | None) -> None:
    """Add the options of a command that reads texts."""
    command.add_argument("-q", "--quiet", action="store_true", help="print no progress or summary")
    group = command.add_argument_group("reading the data")
    group.add_argument(
        "--format",
        choices=("fasttext", "csv", "tsv", "jsonl", "parquet"),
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
        help="a name, or a number from 1; repeat it to join columns",
    )
    if has_labels:
        group.add_argument("--label-column", metavar="COLUMN", help="a name, or a number from 1")
    if command.get_default("handler") != "embed:embed":
        group.add_argument(
            "--label-separator", metavar="TEXT", help="what parts several labels in a cell"
        )
    group.add_argument(
        "--delimiter", type=_delimiter, help="what parts the cells; default: found out"
    )
    group.add_argument(
        "--quotes",
        action=argparse.BooleanOptionalAction,
        help="whether quotes enclose cells; default: found out",
    )
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the columns have names; default: found out",
    )


def _delimiter(text: str) -> str:
    text = {"\\t": "\t", "tab": "\t"}.get(text, text)
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError("expected one character, or 'tab'")
    return text
