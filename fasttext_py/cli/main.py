"""Parses the command line, and reports any failure in one line."""

import argparse
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from fasttext_py.cli.options.commands import add_commands
from fasttext_py.cli.options.repeats import StoreOnce

PROGRAM = "fasttext-py"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, StoreOnce)

    def error(self, message: str) -> NoReturn:
        self.exit(1, f"{PROGRAM}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    parser = _Parser(prog=PROGRAM, description="Train and run fastText models.")
    add_commands(parser)
    options = parser.parse_args(argv)
    try:
        warnings.showwarning = lambda message, *_, **__: print(f"Note  {message}", file=sys.stderr)
        # Imported only now, so that help and usage errors come without waiting for numba.
        module, function = options.handler.split(":")
        getattr(importlib.import_module(f"fasttext_py.cli.{module}"), function)(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, MemoryError) as error:
        return _fail(str(error) or "out of memory")
    except KeyboardInterrupt:
        return _fail("interrupted", status=130)
    return 0


def _fail(message: str, status: int = 1) -> int:
    print(f"{PROGRAM}: {message}", file=sys.stderr)
    return status
