"""`train`."""

import argparse
import os
import sys
import time
from typing import Any

from tqdm import tqdm

from fasttext_py.compression.budget import parse_size
from fasttext_py.compression.saving import check_destination, save_as_named
from fasttext_py.compute.threads import available_cores
from fasttext_py.formats.vec import read_vectors
from fasttext_py.model.matrix import count_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import check_positive
from fasttext_py.text.corpus import Corpus, read_labelled_file
from fasttext_py.text.tokenizers import TokenizerChoice
from fasttext_py.training.automatic import Task, train_classifier
from fasttext_py.training.choices import describe_choices, given_settings
from fasttext_py.training.run import Run
from fasttext_py.training.tuning import tune


def train(options: argparse.Namespace) -> None:
    """Train a classifier on a file, and say what was read, chosen and written."""
    started = time.perf_counter()
    given, max_bytes, run = (
        given_settings(vars(options)),
        parse_size(options.max_size),
        run_of(options),
    )
    tokenizer = TokenizerChoice.of(options.tokenizer)
    deadline = (
        None if options.tune is None else time.monotonic() + check_positive("--tune", options.tune)
    )
    check_output(options, max_bytes)
    vectors = None if options.pretrained is None else read_vectors(options.pretrained)
    corpus = read_labelled_file(options.data, options.label, run.n_threads, options.encoding)
    say(options, "Read", _describe_corpus(corpus))
    corpus = corpus.labelled()
    task = Task(given, corpus.is_multi_label, max_bytes, tokenizer, vectors)
    if deadline is None:
        model = train_classifier(corpus, task, run)
    else:
        model = (outcome := tune(corpus, task, deadline, run)).model
        say(options, "Tuned", str(outcome))
    say(options, "Chose", describe_settings(describe_choices(model), run))
    saved = save_as_named(model, options.output, max_bytes, run.n_threads)
    say(options, "Wrote", describe_file(saved, options.output, started))


def run_of(options: argparse.Namespace) -> Run:
    """The run that the options ask for."""
    n_threads = default_threads(options.seed) if options.threads is None else options.threads
    return Run.of(options.seed, n_threads, show_progress=not options.quiet)


def default_threads(seed: int | None) -> int:
    """Every core, unless a seed asks for a repeatable run."""
    return available_cores() if seed is None else 1


def check_output(options: argparse.Namespace, max_bytes: int | None) -> None:
    """Refuse, before any work, an output that cannot be written or would replace the data."""
    check_destination(options.output, max_bytes)
    if all(map(os.path.exists, (options.data, options.output))) and os.path.samefile(
        options.data, options.output
    ):
        raise ValueError(f"{options.output} is the training data; name another output")


def say(options: argparse.Namespace, verb: str, what: str) -> None:
    """Print one line of the summary."""
    if not options.quiet:
        print(f"{verb:<6}{what}", file=sys.stderr)


def describe_settings(settings: dict[str, Any], run: Run) -> str:
    """The settings, spelled as the command's options."""
    choices = settings | {"threads": run.n_threads}
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in choices.items())


def describe_file(model: Model, path: str, started: float) -> str:
    """What was saved, and how long it all took."""
    size = tqdm.format_sizeof(os.path.getsize(path), "B")
    kind = "quantized" if model.is_quantized else "exact"
    seconds = time.perf_counter() - started
    return f"{path}: {size}, {count_rows(model.input):,} {kind} rows, after {seconds:.1f} s"


def _describe_corpus(corpus: Corpus) -> str:
    is_labelled = corpus.labels.of_texts.sizes > 0
    n_unlabelled = int((~is_labelled & (corpus.texts.sizes > 1)).sum())
    return (
        f"{is_labelled.sum():,} texts, {len(corpus.texts.items) - corpus.texts.size:,} words, "
        f"{len(corpus.labels.names):,} labels "
        f"({'several' if corpus.is_multi_label else 'one'} a text)"
        + (f"; left out {n_unlabelled:,} lines without a label" if n_unlabelled else "")
    )
