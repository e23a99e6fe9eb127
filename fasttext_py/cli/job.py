"""What `train` and `embed` share: the checks before any work, and saving."""

import argparse
import time
from typing import Any

from fasttext_py.cli.common import (
    default_threads,
    describe_settings,
    describe_size,
    refuse_overwriting,
    say,
)
from fasttext_py.compression.budget import parse_size
from fasttext_py.compression.saving import check_destination, save_as_named
from fasttext_py.model.matrix import count_rows
from fasttext_py.model.model import Model
from fasttext_py.training.run import Run


class Job:
    """What both commands check before any work, and do at its end."""

    def __init__(self, options: argparse.Namespace, *other_inputs: str | None) -> None:
        self.options, self.started = options, time.monotonic()
        # A classifier is the same on any number of threads, but word vectors only on one.
        repeating_seed = options.seed if options.command == "embed" else None
        n_threads = default_threads(repeating_seed) if options.threads is None else options.threads
        self.run = Run.of(options.seed, n_threads, show_progress=not options.quiet)
        self.max_bytes = parse_size(options.max_size)
        check_destination(options.output, self.max_bytes, options.command == "train")
        refuse_overwriting(options.output, options.data, *other_inputs)

    def save(self, model: Model, choices: dict[str, Any]) -> Model:
        """Write the model, and say what was chosen and written."""
        options, n_threads = self.options, self.run.n_threads
        say(options, "Chose", describe_settings(choices | {"threads": n_threads}))
        saved = save_as_named(model, options.output, self.max_bytes, n_threads)
        rows = f"{count_rows(saved.input):,} {'quantized' if saved.is_quantized else 'exact'} rows"
        seconds = time.monotonic() - self.started
        say(
            options,
            "Wrote",
            f"{options.output}: {describe_size(options.output)}, {rows}, after {seconds:.1f} s",
        )
        return saved
