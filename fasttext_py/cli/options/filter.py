"""The arguments of `filter`."""

import argparse
import re
from typing import Any

from fasttext_py.cli.options.reading import add_reading
from fasttext_py.cli.options.shared import add_command


def add_filter(commands: Any) -> None:
    """Add the command."""
    command = add_command(
        commands, "filter", "filter:filter_files", "label and filter a corpus of many files"
    )
    command.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a file, folder or glob of JSON Lines, Parquet or CSV; may be compressed",
    )
    command.add_argument(
        "-o", "--output", required=True, metavar="FOLDER", help="gets a file for each input file"
    )
    command.add_argument(
        "--model",
        dest="models",
        action="append",
        required=True,
        type=_named_path,
        metavar="NAME=PATH",
        help="adds the columns NAME_label and NAME_probability; may be repeated",
    )
    for option, form, meaning in (
        ("--keep", "NAME:LABEL[,LABEL]:MIN", "keep the rows where one of the labels reaches MIN"),
        ("--top", "NAME:LABEL:10%", "keep this share of the whole corpus, the best for the label"),
        ("--lines", "NAME", "also label each line of a text with this model"),
    ):
        command.add_argument(
            option, action="append", default=[], metavar=form, help=f"{meaning}; may be repeated"
        )
    command.add_argument("--threads", type=int, metavar="N", help="cores to use; default: all")
    command.add_argument("--json", action="store_true", help="print the summary's figures")
    add_reading(command, has_labels=False, encoding=None)


def _named_path(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"(\w[\w.-]*)=(.+)", text)):
        raise argparse.ArgumentTypeError(f"expected such as lang=lid.176.ftz, not {text!r}")
    return found[1], found[2]
