"""The arguments of fastText's commands for word vectors."""

import argparse
from typing import Any

from fasttext_py.cli.options.shared import MODEL_HELP, add_command


def add_vector_commands(commands: Any) -> None:
    """Add the commands."""

    def add(name: str, function: str, summary: str) -> argparse.ArgumentParser:
        command = add_command(commands, name, f"vectors:{function}", summary)
        command.add_argument("model", help=MODEL_HELP)
        return command

    add("print-word-vectors", "print_word_vectors", "print the vector of each word of the input")
    add(
        "print-sentence-vectors",
        "print_sentence_vectors",
        "print the vector of each line of the input",
    )
    add("print-ngrams", "print_ngrams", "print a word's n-grams and their rows").add_argument(
        "word"
    )
    for name, summary in (
        ("nn", "find the nearest words"),
        ("analogies", "find the words nearest to A - B + C"),
    ):
        command = add(name, "neighbours", summary)
        command.add_argument("k", nargs="?", type=int, default=10, help="how many")
        command.add_argument(
            "--limit", type=int, metavar="N", help="search only the N most frequent words"
        )
    add("dump", "dump", "print a part of a model").add_argument(
        "part", choices=("args", "dict", "input", "output")
    )
