"""Reads the labelled data of `train`, and points out what looks wrong in it."""

import argparse
import unicodedata

from fasttext_py.cli.common import (
    counted,
    data_of,
    note_left_out,
    say,
)
from fasttext_py.text.corpus import Corpus, check_labelled, read_corpus
from fasttext_py.text.labels import Block
from fasttext_py.text.spans import decode, encode
from fasttext_py.training.run import Run


def read_labelled(options: argparse.Namespace, run: Run) -> tuple[Corpus, bool]:
    """The texts to learn from, and whether they are multi-label."""
    with data_of(options, options.data, options.label) as data:
        blocks = data.blocks()
        corpus = read_corpus(blocks, encode(options.label), run.n_threads)
    check_labelled(corpus, options.data, options.label)
    # A table's remaining rows without a label say that none applies.
    has_empty_lists = data.counts.n_without_labels > 0
    learnt = corpus if has_empty_lists else corpus.labelled()
    multi_label = corpus.is_multi_label or has_empty_lists
    summary = (
        f"{learnt.n_texts:,} texts, {learnt.n_words - learnt.n_texts:,} words, "
        f"{len(corpus.label_names):,} labels ({'multi' if multi_label else 'single'}-label)"
    )
    if has_empty_lists:
        summary += f"; no label applies to {counted(corpus.n_unlabelled, 'text')}"
    elif corpus.n_blank:
        summary += f", and {counted(corpus.n_blank, 'empty row')}"
    say(options, "Read", summary)
    note_left_out(
        data.counts.n_missing_labels + corpus.n_unlabelled - learnt.n_unlabelled, options.data
    )
    names = {decode(name).removeprefix(options.label) for name in corpus.label_names}
    _point_out_lookalikes(options, names)
    if data.first.table is not None and not options.label_separator:
        _suggest_separator(options, names)
    return learnt, multi_label


def _point_out_lookalikes(options: argparse.Namespace, labels: set[str]) -> None:
    first_spellings: dict[str, str] = {}
    for label in sorted(labels):
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if (first := first_spellings.setdefault(plain, label)) != label:
            say(options, "Note", f"{first!r} and {label!r} look alike, but are two labels")
            return


def _suggest_separator(options: argparse.Namespace, labels: set[str]) -> None:
    for separator in ",;|":
        for label in sorted(labels):
            if separator in label and labels.issuperset(map(str.strip, label.split(separator))):
                say(
                    options,
                    "Note",
                    f"{label!r} is taken as one label; --label-separator '{separator}' splits it",
                )
                return


def read_valid(options: argparse.Namespace, run: Run) -> list[Block]:
    """The rows of `--valid`, if it is given."""
    if options.valid is None:
        return []
    with data_of(options, options.valid, options.label) as data:
        blocks = list(data.blocks())
    corpus = check_labelled(
        read_corpus(blocks, encode(options.label), run.n_threads), options.valid, options.label
    )
    note_left_out(data.counts.n_missing_labels + corpus.n_unlabelled, options.valid)
    return blocks
