"""The arguments of `predict`, `test` and their variants."""

from typing import Any

from fasttext_py.cli.options.reading import TABLE_HELP, add_reading
from fasttext_py.cli.options.shared import MODEL_HELP, add_command


def add_prediction(commands: Any) -> None:
    """Add the commands."""
    for name, handler, summary in (
        ("predict", "predict:predict", "label each line, or each row of a table"),
        ("predict-prob", "predict:predict", "the same, with their probabilities"),
        ("test", "evaluate:test", "print precision and recall, or write a report"),
        ("test-label", "evaluate:test", "the same, for each label too"),
    ):
        command = add_command(commands, name, handler, summary)
        command.add_argument("model", help=MODEL_HELP)
        command.add_argument("data", help=f"one text a line, {TABLE_HELP}")
        is_test = name.startswith("test")
        command.add_argument(
            "k",
            nargs="?",
            type=int,
            default=1 if is_test else None,
            help="labels a text; -1 for all",
        )
        command.add_argument(
            "threshold",
            nargs="?",
            type=float,
            default=0.0 if is_test else None,
            help="the least probability",
        )
        if is_test:
            command.add_argument("--report", metavar="PAGE", help="write an HTML report")
            command.add_argument("--json", action="store_true", help="print the report's figures")
        else:
            command.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
            command.add_argument("--label", help="give this label's probability")
            command.add_argument(
                "--threshold",
                dest="least",
                type=float,
                metavar="X",
                help="the least probability; with --label, drop the texts below it",
            )
        add_reading(command, has_labels=is_test, encoding=None)
