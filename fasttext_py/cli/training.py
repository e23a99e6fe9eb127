"""`train` and `embed`, which choose their settings and say what they read, chose and wrote."""

import argparse
import functools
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
from fasttext_py.compression.saving import as_saved, check_destination, save_as_named
from fasttext_py.formats.vec import read_vectors
from fasttext_py.model.matrix import count_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import check_positive
from fasttext_py.prediction.evaluation import evaluate
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.corpus import Corpus, check_labelled, read_corpus
from fasttext_py.text.labels import Block
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.text.shard import Shard
from fasttext_py.text.spans import decode, encode
from fasttext_py.text.tokenizers import TokenizerChoice
from fasttext_py.training.choices import given_settings
from fasttext_py.training.classifier.automatic import MOST_VALIDATION_TEXTS, Task, Trainer
from fasttext_py.training.classifier.choices import describe_choices
from fasttext_py.training.classifier.holdout import precision_at_one
from fasttext_py.training.classifier.tuning import tune
from fasttext_py.training.embedder.automatic import (
    EmbeddingTask,
    describe_embedding,
    train_embedding,
)
from fasttext_py.training.run import Run

_FEWEST_SCORED_TEXTS = 25
_MANY_TEXTS = 2000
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
    corpus, valid = _read_labelled(options, run), _read_valid(options, run)
    task = Task(given, corpus.is_multi_label, job.max_bytes, tokenizer, vectors)

    def evaluated(model: Model) -> tuple[float, int]:
        evaluation = evaluate(Predictor(model), valid, options.valid, 1, 0.0, run.n_threads)
        return int(evaluation.hits.sum()) / evaluation.n_texts, evaluation.n_texts

    if seconds is None:
        trainer, corpus = Trainer.of(corpus, task)
        model = trainer.finish(trainer.train(corpus, run), corpus, run)
        rehearse = functools.partial(_rehearse, trainer, corpus, run)
    else:
        outcome = tune(
            corpus,
            task,
            job.started + _TUNING_SHARE * seconds,
            run,
            (lambda trial: evaluated(trial)[0]) if valid else None,
        )
        model, rehearse = outcome.model, lambda: outcome.rehearsal  # type: ignore[assignment]
        say(options, "Tuned", str(outcome))
    saved = job.save(model, describe_choices(model))
    if options.no_score or options.quiet:
        return
    bias = "" if seconds is None else ", which also chose the settings"
    if valid:
        _say_score(options, *evaluated(saved), f"of {options.valid}{bias}")
    elif rehearsal := rehearse():
        twin, held = rehearsal
        score = precision_at_one(as_saved(twin, options.output, run.n_threads, job.max_bytes), held)
        _say_score(options, score, held.texts.size, f"held out from a twin model{bias}")
    else:
        say(
            options, "Score", f"needs {_FEWEST_SCORED_TEXTS} rows to hold some out, or --valid FILE"
        )


def _rehearse(trainer: Trainer, corpus: Corpus, run: Run) -> tuple[Model, Shard] | None:
    """A model trained without some of the texts, and those texts."""
    if corpus.n_texts < _FEWEST_SCORED_TEXTS:
        return None
    held, rest = corpus.hold_out(
        0.1 if corpus.n_texts > _MANY_TEXTS else 0.2, MOST_VALIDATION_TEXTS, run.generator
    )
    return trainer.train(rest, replace(run, activity="Scoring")), held


def _say_score(options: argparse.Namespace, score: float, n_rows: int, source: str) -> None:
    # The half-width of Agresti and Coull's 95% interval, which stays honest near 100%.
    centre = (score * n_rows + 2) / (n_rows + 4)
    margin = 2 * math.sqrt(centre * (1 - centre) / (n_rows + 4))
    say(
        options,
        "Score",
        f"{score:.1%} ± {margin:.1%} precision at 1, on {counted(n_rows, 'row')} {source}",
    )


def _read_labelled(options: argparse.Namespace, run: Run) -> Corpus:
    with data_of(options, options.data, options.label) as data:
        corpus = read_corpus(data.blocks(), encode(options.label), run.n_threads)
    check_labelled(corpus, options.data, options.label)
    labelled = corpus.labelled()
    say(
        options,
        "Read",
        f"{labelled.n_texts:,} texts, {labelled.n_words - labelled.n_texts:,} words, "
        f"{len(corpus.label_names):,} labels ({'several' if corpus.is_multi_label else 'one'} a "
        "text)" + (f", and {counted(corpus.n_blank, 'empty row')}" if corpus.n_blank else ""),
    )
    note_left_out(corpus.n_unlabelled, options.data)
    names = {decode(name).removeprefix(options.label) for name in corpus.label_names}
    _point_out_lookalikes(options, names)
    if data.table is not None and not options.label_separator:
        _suggest_separator(options, names)
    return labelled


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
