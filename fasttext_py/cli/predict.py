"""`predict` and `predict-prob`, on all cores, in order and in constant memory."""

import argparse
import contextlib
import functools
import sys
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from fasttext_py.cli.common import counted, data_of, note, reading_of, refuse_overwriting, say
from fasttext_py.compute.threads import available_cores, parallel_stream
from fasttext_py.formats.atomic import write_compressed
from fasttext_py.formats.reader import read_model
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.prediction.probabilities import likeliest, probability_of
from fasttext_py.tables.data_files import DataFile
from fasttext_py.tables.dataset import Dataset
from fasttext_py.tables.formats import FOLDERS, PARQUET, WORKBOOK, format_named
from fasttext_py.tables.names import unused_names
from fasttext_py.text.files import plain_extension
from fasttext_py.text.labels import texts_of
from fasttext_py.text.spans import Spans, are_blank

_MAX_LABELS_IN_A_CELL = 100


def predict(options: argparse.Namespace) -> None:
    """Print a line of labels for each line, or write a table back with more columns."""
    predictor = Predictor(read_model(options.model))
    predictor.check_request(1 if options.k is None else options.k, options.threshold or 0.0)
    reading = reading_of(options, predictor.model)
    with (
        data_of(options, options.data, reading=reading, folders_are_labels=True) as data,
        _output(options, data.first) as output,
    ):
        if data.first.table is not None:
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
        if data.format == PARQUET and sys.stdout.isatty():
            raise ValueError("Parquet is not for a terminal; name a file with -o")
        yield sys.stdout.buffer
        return
    refuse_overwriting(options.output, options.data, options.model)
    formats = {WORKBOOK: (WORKBOOK, "csv"), FOLDERS: ("csv",)}.get(data.format, (data.format,))
    if format_named(options.output) not in (None, *formats):
        raise ValueError(
            f"the answer has the data's format, {' or '.join(formats)}, so it cannot be "
            f"{options.output}"
        )
    if format_named(options.output) == WORKBOOK and plain_extension(options.output) != "xlsx":
        raise ValueError(f"a workbook is written as .xlsx, so it cannot be {options.output}")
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


class _Answered(NamedTuple):
    """The new cells of a batch, a list for each column, and which rows to keep."""

    columns: list[list[Any]]
    is_kept: list[bool]
    n_blank: int


class _Answers:
    """The columns that a table gets."""

    def __init__(self, predictor: Predictor, options: argparse.Namespace, separator: str) -> None:
        self._predictor = predictor
        self._options = options
        self._separator = separator
        model = predictor.model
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
        return unused_names(types, taken)

    def of(self, texts: Spans) -> _Answered:
        """Their cells. A row without a text gets none, and so reaches no threshold."""
        columns, is_kept = self._cells_of(texts)
        blank_rows = np.flatnonzero(are_blank(texts)).tolist()
        is_filtered = self._label is not None and bool(self._options.threshold)
        for row in blank_rows:
            is_kept[row] = not is_filtered
            for column in columns:
                column[row] = None
        return _Answered(columns, is_kept, len(blank_rows))

    def _cells_of(self, texts: Spans) -> tuple[list[list[Any]], list[bool]]:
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
            joined = [self._separator.join(self._names[row[row >= 0]]) or None for row in labels]
            return [joined, probabilities[:, 0].tolist()], all_rows
        labels, probabilities = likeliest(self._predictor, texts, self._k, threshold or 0.0)
        names = np.append(self._names, [None])[labels]
        return [
            column
            for rank in range(self._k)
            for column in (names[:, rank].tolist(), probabilities[:, rank].tolist())
        ], all_rows


def _answer_table(
    predictor: Predictor, data: Dataset, output: IO[bytes], options: argparse.Namespace
) -> None:
    table: Any = data.first.table
    answers = _Answers(predictor, options, data.columns.label_separator or ",")
    writing = table.writing
    if format_named(options.output or "") != WORKBOOK:
        writing = getattr(table, "writing_csv", writing)  # a workbook's other form
    counts: Counter[str] = Counter()
    with writing(output, answers.column_types(table.names)) as write:

        def deliver(result: tuple[Any, _Answered]) -> None:
            batch, answered = result
            write(batch, answered.columns, answered.is_kept)
            is_kept = answered.is_kept
            counts.update(kept=sum(is_kept), rows=len(is_kept), blank=answered.n_blank)

        parallel_stream(
            lambda batch: (batch[0], answers.of(batch[1])),
            data.batches(),
            deliver,
            available_cores(),
        )
    say(options, "Wrote", f"{counts['kept']:,} of {counts['rows']:,} rows")
    if counts["blank"]:
        note(f"gave no label to {counted(counts['blank'], 'row')} without a text")
