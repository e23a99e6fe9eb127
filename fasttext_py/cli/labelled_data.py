"""Reads the labelled data of `train`, and says what it holds."""

import argparse
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from fasttext_py.cli.common import counted, data_of, note, note_left_out, reading_of, say
from fasttext_py.cli.label_checks import (
    check_classes,
    check_line_labels,
    point_out_lookalikes,
    suggest_separator,
)
from fasttext_py.tables.dataset import Dataset
from fasttext_py.tables.stored_columns import Columns
from fasttext_py.text.corpus import Corpus, check_labelled, read_corpus
from fasttext_py.text.labels import Block
from fasttext_py.text.spans import decode, encode
from fasttext_py.training.run import Run


class TrainingData(NamedTuple):
    """The texts to learn from, the rows of any `--valid`, and the columns that both came from."""

    corpus: Corpus
    multi_label: bool
    valid: list[Block]
    columns: Columns


def read_training_data(options: argparse.Namespace, run: Run) -> TrainingData:
    """Read and check the data, so that nothing about it can fail after training."""
    source = str(options.data)
    with data_of(options, options.data, options.label) as data:
        corpus = read_corpus(data.blocks(), encode(options.label), run.n_threads)
    check_labelled(corpus, source, options.label)
    # A table's remaining rows without a label say that none applies.
    has_negatives = data.counts.n_without_labels > 0
    learnt = corpus if has_negatives else corpus.labelled()
    multi_label = corpus.is_multi_label or has_negatives
    summary = (
        f"{learnt.n_texts:,} texts, {learnt.n_words - learnt.n_texts:,} words, "
        f"{counted(len(corpus.label_names), 'label')} "
        f"({'multi' if multi_label else 'single'}-label)"
    )
    if has_negatives:
        summary += f"; no label applies to {counted(corpus.n_unlabelled, 'text')}"
    elif corpus.n_blank:
        summary += f", and {counted(corpus.n_blank, 'empty row')}"
    say(options, "Read", summary)
    note_left_out(data.counts.n_missing_labels + corpus.n_unlabelled - learnt.n_unlabelled, source)
    if data.counts.n_blank_texts:
        note(f"{source} has {counted(data.counts.n_blank_texts, 'row')} with a label but no text")
    names = [decode(name).removeprefix(options.label) for name in corpus.label_names]
    _check_labels(
        options, Counter(dict(zip(names, map(int, corpus.label_counts), strict=True))), data
    )
    valid = _read_valid(options, run, data.columns, names)
    return TrainingData(learnt, multi_label, valid, data.columns)


def _check_labels(options: argparse.Namespace, counts: Counter[str], data: Dataset) -> None:
    source = str(options.data)
    if data.columns.labels and not data.columns.label_separator:
        suggest_separator(options, counts)
    if data.first.table is None:
        check_line_labels(counts, source, options.label)
    if counts[""]:
        note(f"{source} has {counted(counts[''], 'empty label')}: a space follows {options.label}")
    check_classes(counts, source, data, options.numeric_labels)
    point_out_lookalikes(options, counts)


def _read_valid(
    options: argparse.Namespace, run: Run, columns: Columns, labels: list[str]
) -> list[Block]:
    if not options.valid:
        return []
    source = str(options.valid)
    reading = replace(reading_of(options), expected=replace(columns, owner=str(options.data)))
    with data_of(options, options.valid, options.label, reading) as data:
        blocks = list(data.blocks(drop_blank_texts=True, known_labels=labels))
    corpus = read_corpus(blocks, encode(options.label), run.n_threads)
    check_labelled(corpus, source, options.label)
    note_left_out(data.counts.n_missing_labels + corpus.n_unlabelled, source)
    note_left_out(data.counts.n_blank_texts, source, "a text")
    return blocks
