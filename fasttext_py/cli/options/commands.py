"""The list of all commands."""

import argparse

from fasttext_py.cli.options.embed import add_embed
from fasttext_py.cli.options.fasttext_training import add_fasttext_training
from fasttext_py.cli.options.filter import add_filter
from fasttext_py.cli.options.inspection import add_inspection
from fasttext_py.cli.options.prediction import add_prediction
from fasttext_py.cli.options.shared import add_command
from fasttext_py.cli.options.train import add_train
from fasttext_py.cli.options.vectors import add_vector_commands


def add_commands(parser: argparse.ArgumentParser) -> None:
    """Give `parser` every command."""
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    add_train(commands)
    add_embed(commands)
    add_prediction(commands)
    add_filter(commands)
    add_inspection(commands)
    add_fasttext_training(commands)
    add_vector_commands(commands)
    add_command(commands, "compile", "compile:compile_kernels", "compile all kernels now")
    install = add_command(
        commands,
        "install-as-fasttext",
        "install:install_as_fasttext",
        "make `import fasttext` give this package, throughout this Python environment",
    )
    install.add_argument("--undo", action="store_true", help="take that back")
