"""fastText's training functions, with its argument names and defaults."""

import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec

from fasttext_py.api.arguments import run_of, settings_of
from fasttext_py.api.autotune import autotune
from fasttext_py.api.model import _FastText
from fasttext_py.formats.reader import read_model
from fasttext_py.model.settings import Objective
from fasttext_py.text.corpus import read_corpus, read_labelled_file
from fasttext_py.text.files import FilePath, passage_blocks
from fasttext_py.text.spans import encode
from fasttext_py.training.classifier.pipeline import fit
from fasttext_py.training.classifier.request import Algorithm, Request
from fasttext_py.training.embedder.descent import train_vectors

_Arguments = ParamSpec("_Arguments")

_ALIASES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}


def _with_aliases(train: Callable[_Arguments, _FastText]) -> Callable[_Arguments, _FastText]:
    @functools.wraps(train)
    def renaming(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _FastText:
        for alias in _ALIASES.keys() & kwargs.keys():
            if _ALIASES[alias] in kwargs:
                raise TypeError(f"{alias} and {_ALIASES[alias]} are the same argument; give one")
            kwargs[_ALIASES[alias]] = kwargs.pop(alias)
        return train(*args, **kwargs)

    return renaming


def _or_autotuned(train: Callable[_Arguments, _FastText]) -> Callable[_Arguments, _FastText]:
    """Autotune keeps the arguments that were given, which the function itself cannot tell."""

    @functools.wraps(train)
    def choosing(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _FastText:
        bound = inspect.signature(train).bind(*args, **kwargs)
        given = set(bound.arguments)
        bound.apply_defaults()
        return (
            autotune(bound.arguments, given)
            if bound.arguments["autotuneValidationFile"]
            else train(*args, **kwargs)
        )

    return choosing


@_with_aliases
@_or_autotuned
def train_supervised(
    input: FilePath,
    lr: float = 0.1,
    dim: int = 100,
    ws: int = 5,
    epoch: int = 5,
    minCount: int = 1,
    minCountLabel: int = 0,
    minn: int = 0,
    maxn: int = 0,
    neg: int = 5,
    wordNgrams: int = 1,
    loss: str = "softmax",
    bucket: int = 2_000_000,
    thread: int | None = None,
    lrUpdateRate: int = 100,
    t: float = 1e-4,
    label: str = "__label__",
    verbose: int = 2,
    pretrainedVectors: FilePath = "",
    seed: int = 0,
    autotuneValidationFile: FilePath = "",
    autotuneMetric: str = "f1",
    autotunePredictions: int = 1,
    autotuneDuration: float = 300,
    autotuneModelSize: str = "",
) -> _FastText:
    """Train a classifier on a file with one text a line.

    Args:
        input: The file, which may be compressed. Words that start with `label` are labels.
        lr: The first learning rate. It falls to zero over the run.
        dim: The length of the hidden vector.
        ws, t, lrUpdateRate: Stored in the model, and not used.
        epoch: Passes over the file, each in a new order.
        minCount, minCountLabel: How often a word, or a label, must occur to be kept.
        minn, maxn: The lengths of character n-grams; none for `maxn=0`.
        neg: Negative samples per text under `loss="ns"`.
        wordNgrams: The longest word n-gram.
        loss: "softmax", "hs" (a label tree), "ova" (one-vs-all, for several labels) or "ns".
        bucket: How many buckets the n-grams are hashed into.
        thread: The number of threads; by default all cores but one.
        label: The prefix of labels.
        verbose: 2 shows a progress bar.
        pretrainedVectors: A `.vec`, `.bin` or `.ftz` of the same `dim` to start from. With
            `maxn=0`, the model takes over its character n-grams.
        seed: With one thread, the same seed gives the same model.
        autotuneValidationFile: Search for the settings not given, scoring on this file. The search
            uses the algorithm of `FastTextClassifier`, and starts from its defaults.
        autotuneMetric: "f1", "precisionAtRecall:PERCENT" or "recallAtPrecision:PERCENT", to which
            ":LABEL" may be added.
        autotunePredictions: The labels predicted for each validation line.
        autotuneDuration: The seconds to take.
        autotuneModelSize: The most that the quantized model may take, such as "2M".
    """
    settings, run = settings_of(locals(), Objective.supervised), run_of(seed, thread, verbose)
    vectors = read_model(pretrainedVectors) if pretrainedVectors else None
    corpus = read_labelled_file(input, label, run.n_threads)
    request = Request(vars(settings), algorithm=Algorithm.FASTTEXT, vectors=vectors)
    return _FastText.of(
        fit(corpus, request, run).model,
        thread=run.n_threads,
        verbose=verbose,
        pretrainedVectors=pretrainedVectors,
    )


@_with_aliases
def train_unsupervised(
    input: FilePath,
    model: str = "skipgram",
    lr: float = 0.05,
    dim: int = 100,
    ws: int = 5,
    epoch: int = 5,
    minCount: int = 5,
    minCountLabel: int = 0,
    minn: int = 3,
    maxn: int = 6,
    neg: int = 5,
    wordNgrams: int = 1,
    loss: str = "ns",
    bucket: int = 2_000_000,
    thread: int | None = None,
    lrUpdateRate: int = 100,
    t: float = 1e-4,
    label: str = "__label__",
    verbose: int = 2,
    pretrainedVectors: FilePath = "",
    seed: int = 0,
) -> _FastText:
    """Train word vectors on a text file.

    Args:
        input: The file, which may be compressed.
        model: "skipgram" or "cbow".
        ws: The widest window, in words on either side.
        t: Words more frequent than about this share of the corpus are subsampled.
        loss: "ns" or "hs".
        neg: Negative samples per prediction.
        label: Words with this prefix are left out.
        lr, dim, epoch, minCount, minn, maxn, bucket, thread, verbose, pretrainedVectors, seed: As
            in `train_supervised`.
        minCountLabel, wordNgrams, lrUpdateRate: Not used.
    """
    settings, run = (
        settings_of(locals(), Objective.of_vectors(model)),
        run_of(seed, thread, verbose),
    )
    vectors = read_model(pretrainedVectors) if pretrainedVectors else None
    corpus = read_corpus(passage_blocks(input), encode(label), run.n_threads, mix=False)
    return _FastText.of(
        train_vectors(corpus, settings, run, vectors),
        thread=run.n_threads,
        verbose=verbose,
        pretrainedVectors=pretrainedVectors,
    )
