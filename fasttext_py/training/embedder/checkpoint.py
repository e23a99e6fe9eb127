"""Keeps an unfinished run in a file, from which it goes on after a kill."""

import os
import time
import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fasttext_py.formats.atomic import check_writable, write_compressed
from fasttext_py.formats.reader import read_model
from fasttext_py.formats.writer import write_compact
from fasttext_py.model.matrix import count_rows, take_rows
from fasttext_py.model.model import Model
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.files import FilePath
from fasttext_py.text.hashing import hashes_of
from fasttext_py.training.weights import zero_output, zero_rows

_NOTE = "checkpoint"
_MAX_SHARE_OF_TIME = 0.1


class Position(NamedTuple):
    """How far a run has come. Its seed fixes the rest of its order and its random draws."""

    seed: int
    n_stages: int = 0


class Checkpoint:
    """A model in the compact form, with a note of its run's position, corpus and settings."""

    def __init__(self, path: FilePath) -> None:
        self.path = path
        self._fingerprint: dict[str, int] = {}
        self._next_time = 0.0
        check_writable(path)
        if os.path.exists(path) and not os.path.isfile(path):
            raise ValueError(f"{path} is not a file, so it cannot be a checkpoint")

    @property
    def is_begun(self) -> bool:
        """Whether the file exists."""
        return os.path.exists(self.path)

    def resume(self, corpus: Corpus, request: str) -> tuple[Model, Position] | None:
        """What was saved of the run that `request` describes on `corpus`, if it has begun."""
        hashes = hashes_of(corpus.words.tokens).astype(np.uint64)
        self._fingerprint = {
            # The order of equally frequent words depends on the threads, so this ignores it.
            "text": int((hashes * corpus.counts.astype(np.uint64)).sum()),
            "settings": zlib.crc32(request.encode()),
        }
        if not self.is_begun:
            return None
        try:
            model = read_model(self.path, is_compact=True)
            note = model.notes[_NOTE]
            seed, n_stages = note["position"]
            position = Position(abs(int(seed)), abs(int(n_stages)))
            changed = [name for name, value in self._fingerprint.items() if note[name] != value]
        except (ValueError, KeyError, TypeError, OverflowError):
            raise ValueError(
                f"{self.path} exists, but is not a checkpoint; name another file"
            ) from None
        if changed:
            raise ValueError(
                f"{self.path} is the checkpoint of a run with other {' and '.join(changed)}; "
                "repeat that run's command, or delete the file to start again"
            )
        return _trainable(model), position

    def offer(self, model: Model, position: Position) -> None:
        """Save the run, unless saving would take too much of its time."""
        started = time.monotonic()
        if started < self._next_time:
            return
        note = self._fingerprint | {"position": list(position)}
        with write_compressed(self.path) as stream:
            write_compact(replace(model, notes={_NOTE: note}), stream)
        self._next_time = started + (time.monotonic() - started) / _MAX_SHARE_OF_TIME

    def remove(self) -> None:
        """Delete the file, once the run's result is saved."""
        if self.is_begun:
            os.remove(self.path)


def _trainable(model: Model) -> Model:
    """The model with its rows laid out as training needs them."""
    input_rows = zero_rows(count_rows(model.input), model.settings.dim)
    input_rows.matrix[:] = take_rows(model.input)
    output_rows = zero_output(count_rows(model.output), model.settings.dim)
    output_rows.matrix[:] = take_rows(model.output)
    return replace(model, input=input_rows, output=output_rows, notes={})
