"""Translates between fastText's arguments and the engine's."""

from fasttext_py.compute.threads import available_cores
from fasttext_py.model.settings import check_integer
from fasttext_py.training.run import Run


def run_of(seed: int, thread: int | None, verbose: int) -> Run:
    """By default fastText leaves one core free."""
    n_threads = max(1, available_cores() - 1) if thread is None else thread
    return Run.of(seed, n_threads, show_progress=check_integer("verbose", int(verbose), 0) > 1)
