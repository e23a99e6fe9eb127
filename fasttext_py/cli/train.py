"""`train`, which trains and scores a classifier with settings chosen from the data."""

import argparse
import math
from dataclasses import replace

from fasttext_py.cli.common import (
    counted,
    say,
)
from fasttext_py.cli.job import Job
from fasttext_py.cli.labelled_data import read_training_data
from fasttext_py.formats.reader import read_model
from fasttext_py.model.model import Model
from fasttext_py.model.settings import check_positive
from fasttext_py.prediction.evaluation import evaluate
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.tokenizers import TokenizerChoice
from fasttext_py.training.choices import as_parameters, given_settings
from fasttext_py.training.classifier.pipeline import fit
from fasttext_py.training.classifier.plan import describe_choices
from fasttext_py.training.classifier.request import Request
from fasttext_py.training.classifier.tuning import tune
from fasttext_py.training.classifier.validation import Validation

_MIN_SCORED_TEXTS = 25
_MAX_SIZE_NOTE_BYTES = 32
_TUNING_SHARE = 0.9  # the rest of the time is for saving and scoring


def train(options: argparse.Namespace) -> None:
    """Train a classifier on all of a file, and score it on rows that it has not seen."""
    given, job = given_settings(vars(options)), Job(options, options.valid, options.pretrained)
    tokenizer, run = TokenizerChoice.of(options.tokenizer), job.run
    seconds = None if options.tune is None else check_positive("--tune", options.tune)
    vectors = None if options.pretrained is None else read_model(options.pretrained)
    corpus, multi_label, valid, columns = read_training_data(options, run)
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
        notes={"parameters": parameters} | columns.as_notes(),
        reserved_bytes=_MAX_SIZE_NOTE_BYTES,
    )

    def evaluated(model: Model) -> tuple[float, int]:
        evaluation = evaluate(Predictor(model), valid, str(options.valid), 1, 0.0, run.n_threads)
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
