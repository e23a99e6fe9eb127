"""`train` and `embed`, which choose their settings and say what they read, chose and wrote."""

import argparse
import math
import time
import unicodedata
from dataclasses import replace
from typing import Any

from fasttext_py.cli.common import (
    counted,
    data_of,
    default_threads,
    describe_settings,
    describe_size,
    note_left_out,
    refuse_overwriting,
    say,
)
from fasttext_py.compression.budget import parse_size
from fasttext_py.compression.saving import check_destination, save_as_named
from fasttext_py.formats.vec import read_vectors
from fasttext_py.model.matrix import count_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import check_positive
from fasttext_py.prediction.evaluation import evaluate
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.corpus import Corpus, check_labelled, read_corpus
from fasttext_py.text.labels import Block
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.text.spans import decode, encode
from fasttext_py.text.tokenizers import TokenizerChoice
from fasttext_py.training.choices import as_parameters, given_settings
from fasttext_py.training.classifier.pipeline import fit
from fasttext_py.training.classifier.plan import describe_choices
from fasttext_py.training.classifier.request import Request
from fasttext_py.training.classifier.tuning import tune
from fasttext_py.training.classifier.validation import Validation
from fasttext_py.training.embedder.automatic import (
    EmbeddingTask,
    describe_embedding,
    train_embedding,
)
from fasttext_py.training.run import Run

_MIN_SCORED_TEXTS = 25
_MAX_SIZE_NOTE_BYTES = 32
_TUNING_SHARE = 0.9  # the rest of the time is for saving and scoring


class _Job:
    """What both commands check before any work, and do at its end."""

    def __init__(self, options: argparse.Namespace, *other_inputs: str | None) -> None:
        self.options, self.started = options, time.monotonic()
        n_threads = default_threads(options.seed) if options.threads is None else options.threads
        self.run = Run.of(options.seed, n_threads, show_progress=not options.quiet)
        self.max_bytes = parse_size(options.max_size)
        check_destination(options.output, self.max_bytes, options.command == "train")
        refuse_overwriting(options.output, options.data, *other_inputs)

    def save(self, model: Model, choices: dict[str, Any]) -> Model:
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


def embed(options: argparse.Namespace) -> None:
    """Train word vectors on a file."""
    task, job = EmbeddingTask.of(vars(options)), _Job(options)
    with data_of(options, options.data) as data:
        corpus = read_corpus(
            data.blocks(cut_long_lines=True), LABEL_PREFIX, job.run.n_threads, mix=False
        )
    if not corpus.has_words:
        raise ValueError(f"{options.data} is empty")
    say(
        options,
        "Read",
        f"{corpus.n_texts:,} texts, {corpus.n_words - corpus.n_texts:,} words, "
        f"{corpus.words.size - 1:,} distinct",
    )
    model = train_embedding(corpus, task, job.run)
    job.save(model, describe_embedding(model) | {"vectors": task.vectors})


def train(options: argparse.Namespace) -> None:
    """Train a classifier on all of a file, and score it on rows that it has not seen."""
    given, job = given_settings(vars(options)), _Job(options, options.valid, options.pretrained)
    tokenizer, run = TokenizerChoice.of(options.tokenizer), job.run
    seconds = None if options.tune is None else check_positive("--tune", options.tune)
    vectors = None if options.pretrained is None else read_vectors(options.pretrained)
    corpus, multi_label = _read_labelled(options, run)
    valid = _read_valid(options, run)
    parameters = as_parameters(given)
    if options.tokenizer != "auto":
        parameters["tokenizer"] = tokenizer.name
    request = Request(
        given,
        multi_label,
        max_bytes=job.max_bytes,
        tokenizer=tokenizer,
        vectors=vectors,
        is_scored=not (options.no_score or valid or seconds),
        notes={"parameters": parameters},
        reserved_bytes=_MAX_SIZE_NOTE_BYTES,
    )

    def evaluated(model: Model) -> tuple[float, int]:
        evaluation = evaluate(Predictor(model), valid, options.valid, 1, 0.0, run.n_threads)
        return int(evaluation.hits.sum()) / evaluation.n_texts, evaluation.n_texts

    if seconds is None:
        fitted = fit(corpus, request, run)
    else:
        deadline = job.started + _TUNING_SHARE * seconds
        scorer = (lambda trial: evaluated(trial)[0]) if valid else None
        outcome = tune(corpus, request, deadline, run, scorer)
        fitted = outcome.fitted
        say(options, "Tuned", str(outcome))
    validation = fitted.validation
    if validation is not None:
        _note_copies(options, validation, corpus.n_texts)
    model = fitted.model
    if job.max_bytes is not None:
        parameters = parameters | {"max_size": job.max_bytes}
        model = replace(model, notes=model.notes | {"parameters": parameters})
    saved = job.save(model, describe_choices(model))
    if options.no_score or options.quiet:
        return
    bias = "" if seconds is None else ", which also chose the settings"
    if valid:
        _say_score(options, *evaluated(saved), f"of {options.valid}{bias}")
    elif validation is None or validation.n_checked - validation.n_copies < _MIN_SCORED_TEXTS:
        needed = f"{_MIN_SCORED_TEXTS} rows that are no copies"
        say(options, "Score", f"needs {needed}, to hold some out, or --valid FILE")
    else:
        held_out = validation.held_out
        n_rows = int(held_out.has_labels.sum())
        _say_score(options, held_out.precision_at_one, n_rows, f"held out for validation{bias}")


def _note_copies(options: argparse.Namespace, validation: Validation, n_texts: int) -> None:
    if validation.n_copies:
        checked = (
            f"{'a sample of ' * (validation.n_checked < n_texts)}{validation.n_checked:,} rows"
        )
        are = "is a copy or near copy" if validation.n_copies == 1 else "are copies or near copies"
        say(options, "Note", f"{validation.n_copies:,} of {checked} {are} of an earlier row")


def _say_score(options: argparse.Namespace, score: float, n_rows: int, source: str) -> None:
    # The half-width of Agresti and Coull's 95% interval, which stays honest near 100%.
    centre = (score * n_rows + 2) / (n_rows + 4)
    margin = 2 * math.sqrt(centre * (1 - centre) / (n_rows + 4))
    say(
        options,
        "Score",
        f"{score:.1%} ± {margin:.1%} precision at 1, on {counted(n_rows, 'row')} {source}",
    )


def _read_labelled(options: argparse.Namespace, run: Run) -> tuple[Corpus, bool]:
    """The texts to learn from, and whether they are multi-label."""
    with data_of(options, options.data, options.label) as data:
        blocks = data.blocks(drop_missing_labels=True)
        corpus = read_corpus(blocks, encode(options.label), run.n_threads)
    check_labelled(corpus, options.data, options.label)
    # A table's remaining rows without a label say that none applies.
    has_empty_lists = data.table is not None and corpus.n_unlabelled > 0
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
    note_left_out(data.n_missing_labels + corpus.n_unlabelled - learnt.n_unlabelled, options.data)
    names = {decode(name).removeprefix(options.label) for name in corpus.label_names}
    _point_out_lookalikes(options, names)
    if data.table is not None and not options.label_separator:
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


def _read_valid(options: argparse.Namespace, run: Run) -> list[Block]:
    if options.valid is None:
        return []
    with data_of(options, options.valid, options.label) as data:
        blocks = list(data.blocks())
    corpus = check_labelled(
        read_corpus(blocks, encode(options.label), run.n_threads), options.valid, options.label
    )
    note_left_out(corpus.n_unlabelled, options.valid)
    return blocks
