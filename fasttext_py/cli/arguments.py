"""The commands and their arguments. Each names its handler as `module:function`."""

import argparse
from typing import Any


def add_commands(parser: argparse.ArgumentParser) -> None:
    """Give `parser` every command."""
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    _add_train(commands)
    for name, handler, summary in (
        ("predict", "predict:predict", "print the likeliest labels of each line"),
        ("predict-prob", "predict:predict", "the same, with their probabilities"),
        ("test", "evaluate:test", "print precision and recall on labelled lines"),
    ):
        command = _command(commands, name, handler, summary)
        command.add_argument("model", help="a .bin or .ftz file")
        command.add_argument("data", help="one text a line, or - for standard input")
        command.add_argument("k", nargs="?", type=int, default=1, help="labels a line; -1 for all")
        command.add_argument(
            "threshold", nargs="?", type=float, default=0.0, help="the least probability"
        )


def _command(commands: Any, name: str, handler: str, summary: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    command.set_defaults(handler=handler)
    return command


def _add_train(commands: Any) -> None:
    train = _command(commands, "train", "train:train", "train a classifier, choosing its settings")
    train.add_argument(
        "data", help="lines such as '__label__billing some text'; may be compressed, or -"
    )
    train.add_argument(
        "-o", "--output", required=True, metavar="MODEL", help=".ftz is compressed, .bin exact"
    )
    train.add_argument(
        "--label-prefix", dest="label", default="__label__", help="marks the labels in the data"
    )
    train.add_argument(
        "--max-size", metavar="SIZE", help="the most that a .ftz may take, such as 1MB"
    )
    train.add_argument("--encoding", default="utf-8", help="of the data (default: %(default)s)")
    train.add_argument("--threads", type=int, help="default: every core, or one with --seed")
    train.add_argument("--seed", type=int, help="makes a run on one thread repeatable")
    train.add_argument("-q", "--quiet", action="store_true", help="print no progress or summary")
    settings = train.add_argument_group("settings, chosen from the data unless given")
    settings.add_argument("--loss", help="softmax, hs, ova or ns")
    settings.add_argument("--lr", type=float, help="the first learning rate")
    for name, meaning in (
        ("dim", "the length of the hidden vector"),
        ("epoch", "passes over the data"),
        ("word-ngrams", "the longest word n-gram"),
        ("minn", "the shortest character n-gram"),
        ("maxn", "the longest character n-gram; 0 for none"),
        ("bucket", "how many buckets the n-grams are hashed into"),
        ("min-count", "how often a word must occur to get a row of its own"),
    ):
        settings.add_argument(f"--{name}", type=int, metavar="N", help=meaning)
