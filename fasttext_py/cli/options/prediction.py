"""The arguments of `predict`, `test` and their variants."""

import argparse
from typing import Any

from fasttext_py.cli.options.reading import TABLE_HELP, StoreSources, add_reading
from fasttext_py.cli.options.repeats import store_once
from fasttext_py.cli.options.shared import MODEL_HELP, add_command


class _StoreDataAndNumbers(StoreSources):
    """fastText's `FILE [k] [threshold]`, with any number of files."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        sources = list(values)
        numbers: list[str] = []
        while len(sources) > 1 and len(numbers) < 2 and _is_number(sources[-1]):
            numbers.insert(0, sources.pop())
        if numbers and not numbers[0].removeprefix("-").isdecimal():
            parser.error(f"k must be a whole number, not {numbers[0]}")
        for name, kind, number in zip(("k", "threshold"), (int, float), numbers, strict=False):
            store_once(self, namespace, name, kind(number))
        super().__call__(parser, namespace, sources)


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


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
        is_test = name.startswith("test")
        command.add_argument(
            "data",
            nargs="+",
            action=_StoreDataAndNumbers,
            help=f"one text a line, {TABLE_HELP}. Two numbers may follow: k, the labels a text "
            "(-1 for all), and the least probability",
        )
        command.set_defaults(k=1 if is_test else None, threshold=0.0 if is_test else None)
        if is_test:
            command.add_argument("--report", metavar="PAGE", help="write an HTML report")
            command.add_argument("--json", action="store_true", help="print the report's figures")
        else:
            command.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
            command.add_argument("--label", help="give this label's probability")
            command.add_argument(
                "--threshold",
                type=float,
                metavar="X",
                help="the least probability; with --label, drop the texts below it",
            )
        add_reading(command, has_labels=is_test, encoding=None)
