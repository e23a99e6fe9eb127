"""The arguments of `explain` and `info`."""

from typing import Any

from fasttext_py.cli.options.reading import add_reading
from fasttext_py.cli.options.shared import MODEL_HELP, add_command


def add_inspection(commands: Any) -> None:
    """Add the commands."""
    explain = add_command(
        commands, "explain", "inspection:explain", "show each word's part in a text's label"
    )
    explain.add_argument("model", help=MODEL_HELP)
    explain.add_argument(
        "text", nargs="*", help="default: each line of standard input; with --row, a table"
    )
    explain.add_argument(
        "--row",
        dest="rows",
        type=int,
        action="append",
        metavar="N",
        help="explain this row of the table, counted from 1 below the header; may be repeated",
    )
    explain.add_argument("--label", help="default: the likeliest, or with --top every one")
    explain.add_argument(
        "--top", type=int, metavar="N", help="list instead the N words that a label relies on"
    )
    explain.add_argument("--json", action="store_true", help="print one JSON object a line")
    add_reading(explain, has_labels=False, encoding=None)
    info = add_command(commands, "info", "inspection:info", "describe a model")
    info.add_argument("model", help="a .bin, .ftz or .vec file")
