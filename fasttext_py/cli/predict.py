"""`predict` and `predict-prob`, on all cores, in order and in constant memory."""

import argparse
import contextlib
import functools
import sys
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from fasttext_py.cli.common import data_of, refuse_overwriting, say
from fasttext_py.compute.threads import available_cores, parallel_stream
from fasttext_py.formats.atomic import write_compressed
from fasttext_py.formats.reader import read_model
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.prediction.probabilities import likeliest, probability_of
from fasttext_py.tables.columns import plain_name
from fasttext_py.tables.data_files import DataFile, format_named
from fasttext_py.text.labels import texts_of
from fasttext_py.text.spans import Spans

_MAX_LABELS_IN_A_CELL = 100


def predict(options: argparse.Namespace) -> None:
    """Print a line of labels for each line, or write a table back with more columns."""
    predictor = Predictor(read_model(options.model))
    options.threshold = options.threshold if options.least is None else options.least
    predictor.check_request(1 if options.k is None else options.k, options.threshold or 0.0)
    with data_of(options, options.data) as data, _output(options, data) as output:
        if data.table is not None:
            _answer_table(predictor, data, output, options)
            return
        answer = (
            _labels_of_lines
            if options.label is None
            else functools.partial(
                _one_label_of_lines, label=predictor.model.label_id(options.label)
            )
        )

        def write(content: bytes) -> None:
            output.write(content)
            output.flush()

        parallel_stream(
            lambda lines: answer(predictor, options, texts_of(lines)),
            data.blocks(),
            write,
            available_cores(),
        )


@contextlib.contextmanager
def _output(options: argparse.Namespace, data: DataFile) -> Iterator[IO[bytes]]:
    if options.output in (None, "-"):
        if data.format == "parquet" and sys.stdout.isatty():
            raise ValueError("Parquet is not for a terminal; name a file with -o")
        yield sys.stdout.buffer
        return
    refuse_overwriting(options.output, options.data, options.model)
    if format_named(options.output) not in (None, data.format):
        raise ValueError(
            f"the answer has the data's format, {data.format}, so it cannot be {options.output}"
        )
    with write_compressed(options.output) as stream:
        yield stream


def _labels_of_lines(predictor: Predictor, options: argparse.Namespace, lines: Spans) -> bytes:
    labels, probabilities = predictor.rank(lines, options.k or 1, options.threshold or 0.0)
    fields = list(map(predictor.model.dictionary.labels.__getitem__, labels.items.tolist()))
    if options.command == "predict-prob":
        fields = list(map(b"%s %g".__mod__, zip(fields, probabilities.tolist(), strict=True)))
    if labels.common_size != 1:
        fields = list(map(b" ".join, labels.cut(fields)))
    return b"\n".join([*fields, b""])


def _one_label_of_lines(
    predictor: Predictor, options: argparse.Namespace, lines: Spans, label: int
) -> bytes:
    probabilities = probability_of(predictor, lines, label)
    if options.threshold is None:
        return b"".join(map(b"%g\n".__mod__, probabilities.tolist()))
    return lines.select(np.flatnonzero(probabilities >= options.threshold)).terminated(b"\n")


class _Answers:
    """The columns that a table gets."""

    def __init__(self, predictor: Predictor, options: argparse.Namespace) -> None:
        self._predictor, self._options, model = predictor, options, predictor.model
        self._names = np.array(model.bare_labels, object)
        self._label = None if options.label is None else model.label_id(options.label)
        self._is_one_set = model.is_multi_label and options.k is None and self._label is None
        self._k = predictor.check_request(options.k or 1, 0.0) if self._label is None else 1

    def column_types(self, taken: list[str]) -> dict[str, type]:
        """Their names, which never replace one of the table's own."""
        endings = ["", *(f"_{rank}" for rank in range(2, self._k + 1))]
        types: dict[str, type] = {
            name + ending: kind
            for ending in endings
            for name, kind in (("label", str), ("probability", float))
        }
        while set(map(plain_name, types)) & set(map(plain_name, taken)):
            types = {f"predicted_{name}": kind for name, kind in types.items()}
        return types

    def of(self, texts: Spans) -> tuple[list[list[Any]], list[bool]]:
        """Their cells, and which rows to keep."""
        threshold, all_rows = self._options.threshold, [True] * texts.size
        if self._label is not None:
            found = probability_of(self._predictor, texts, self._label)
            return [[self._names[self._label]] * texts.size, found.tolist()], (
                found >= (threshold or 0)
            ).tolist()
        if self._is_one_set:
            least = self._predictor.model.threshold if threshold is None else threshold
            labels, probabilities = likeliest(
                self._predictor, texts, min(self._predictor.n_labels, _MAX_LABELS_IN_A_CELL), least
            )
            separator = self._options.label_separator or ","
            joined = [separator.join(self._names[row[row >= 0]]) or None for row in labels]
            return [joined, probabilities[:, 0].tolist()], all_rows
        labels, probabilities = likeliest(self._predictor, texts, self._k, threshold or 0.0)
        names = np.append(self._names, [None])[labels]
        return [
            column
            for rank in range(self._k)
            for column in (names[:, rank].tolist(), probabilities[:, rank].tolist())
        ], all_rows


def _answer_table(
    predictor: Predictor, data: DataFile, output: IO[bytes], options: argparse.Namespace
) -> None:
    assert data.table is not None
    answers, counts = _Answers(predictor, options), [0, 0]
    with data.table.writing(output, answers.column_types(data.table.names)) as write:

        def deliver(answered: tuple[Any, list[list[Any]], list[bool]]) -> None:
            write(*answered)
            counts[:] = counts[0] + sum(answered[2]), counts[1] + len(answered[2])

        parallel_stream(
            lambda batch: (batch[0], *answers.of(batch[1])),
            data.batches(),
            deliver,
            available_cores(),
        )
    say(options, "Wrote", f"{counts[0]:,} of {counts[1]:,} rows")
