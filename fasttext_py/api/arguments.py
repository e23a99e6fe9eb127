"""Translates between fastText's arguments and the engine's."""

from dataclasses import fields
from typing import Any

from fasttext_py.compute.threads import available_cores
from fasttext_py.model.settings import Loss, Objective, Settings, check_integer
from fasttext_py.training.run import Run

# fastText's name for each setting that it spells differently.
ARGUMENT_NAMES = {
    "min_count": "minCount",
    "min_count_label": "minCountLabel",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "objective": "model",
}
_GIVEN_SETTINGS = [
    field.name for field in fields(Settings) if field.name not in ("objective", "ns_exponent")
]


def run_of(seed: int, thread: int | None, verbose: int) -> Run:
    """By default fastText leaves one core free."""
    n_threads = max(1, available_cores() - 1) if thread is None else thread
    return Run.of(seed, n_threads, show_progress=check_integer("verbose", int(verbose), 0) > 1)


def settings_of(arguments: dict[str, Any], objective: Objective) -> Settings:
    """The checked settings among the arguments of a training function."""
    values: dict[str, Any] = {
        name: arguments[ARGUMENT_NAMES.get(name, name)] for name in _GIVEN_SETTINGS
    }
    return Settings(objective, Loss.named(values.pop("loss")), **values).checked()


def arguments_of(settings: Settings) -> dict[str, Any]:
    """The reverse of `settings_of`, with defaults for what a file does not hold."""
    arguments = {
        ARGUMENT_NAMES.get(name, name): getattr(settings, name) for name in _GIVEN_SETTINGS
    }
    return arguments | {"thread": None, "verbose": 2, "pretrainedVectors": ""}
