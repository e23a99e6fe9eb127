"""What the declarations of several commands share."""

import argparse
from typing import Any

Option = tuple[str, type, str]

MODEL_HELP = "a .bin or .ftz file, maybe compressed, or hf://org/repo/file"
MIN_COUNT_HELP = "how often a word must occur to get a row of its own"
WORD_NGRAMS_HELP = "the longest word n-gram"
SHARED_SETTINGS: list[Option] = [
    ("dim", int, "the length of a vector"),
    ("epoch", int, "passes over the data"),
    ("lr", float, "the first learning rate"),
    ("minn", int, "the shortest character n-gram"),
    ("maxn", int, "the longest character n-gram; 0 for none"),
    ("bucket", int, "how many buckets the n-grams are hashed into"),
]
VECTOR_SETTINGS: list[Option] = [
    ("ws", int, "the widest window, in words on either side"),
    ("neg", int, "negative samples per prediction"),
    ("t", float, "words more frequent than about this are subsampled"),
]


def add_command(commands: Any, name: str, handler: str, summary: str) -> argparse.ArgumentParser:
    """Add a command, whose `handler` is `module:function` within `cli`."""
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    command.set_defaults(handler=handler)
    return command


def add_options(parser: Any, dashes: str, options: list[Option]) -> None:
    """Add one option for each name, type and meaning."""
    for name, kind, meaning in options:
        parser.add_argument(
            dashes + name, type=kind, metavar={int: "N", float: "X"}.get(kind, "TEXT"), help=meaning
        )


def add_training_options(command: argparse.ArgumentParser, settings: list[Option]) -> None:
    """Add what `train` and `embed` both take, and the command's own `settings`."""
    command.add_argument(
        "-o", "--output", required=True, metavar="MODEL", help=".ftz is compressed, .bin exact"
    )
    command.add_argument(
        "--max-size", metavar="SIZE", help="the most that a .ftz may take, such as 1MB"
    )
    command.add_argument(
        "--tokenizer",
        default="auto",
        help="whitespace, unicode, sentencepiece or a SentencePiece .model",
    )
    command.add_argument(
        "--threads", type=int, help="default: every core, or for embed one with --seed"
    )
    command.add_argument("--seed", type=int, help="makes train repeatable, and embed on one thread")
    group = command.add_argument_group("settings, chosen from the data unless given")
    add_options(group, "--", [*settings, *SHARED_SETTINGS, ("min-count", int, MIN_COUNT_HELP)])
