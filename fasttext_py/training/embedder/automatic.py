"""From a corpus to finished word vectors, choosing what the user left open."""

import contextlib
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss, Objective, Settings, check_positive
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.orthography import is_unspaced
from fasttext_py.text.tokenizers import SENTENCEPIECE, WHITESPACE, TokenizerChoice
from fasttext_py.training.choices import choose_buckets, choose_subwords, given_settings
from fasttext_py.training.embedder import collocations
from fasttext_py.training.embedder.checkpoint import Checkpoint, Position
from fasttext_py.training.embedder.descent import (
    check_not_empty,
    draw_seed,
    new_vectors,
    train_stages,
    with_new_words,
)
from fasttext_py.training.growth import check_trainable, trainable_copy
from fasttext_py.training.progress import BatchReport
from fasttext_py.training.run import Run
from fasttext_py.vectors.blending import check_kind, separate, with_vectors

# Takes a finished copy of the model and each epoch's loss so far, and returns whether to stop.
EpochCallback = Callable[[Model, list[float]], bool]

_CHOOSABLE = (
    "loss",
    "dim",
    "epoch",
    "lr",
    "ws",
    "neg",
    "ns_exponent",
    "t",
    "min_count",
    "minn",
    "maxn",
    "bucket",
)
_TOKENS_PER_MIN_COUNT, _MAX_MIN_COUNT = 200_000, 5
# A small corpus is read more often, and subsampled less. The epochs rise only as a square root,
# since a model learns a small corpus by heart.
_TOKENS_FOR_ONE_EPOCH = 450_000_000
_MIN_EPOCHS, _MAX_EPOCHS = 3, 30
_MIN_SUBSAMPLED_COUNT, _MIN_T = 30, 1e-4
# A run with fewer epochs than its corpus calls for gets a higher rate, up to the maximum.
_RATE, _MAX_RATE = 0.035, 0.05
_MIN_FURTHER_RATE = 0.01
_UNSPACED = (
    "the text has no spaces between words, so SentencePiece finds them, with short character "
    "n-grams; fastText cannot read such a model. Choose a tokenizer to silence this."
)


@dataclass(frozen=True)
class EmbeddingTask:
    """What the user asked for, checked."""

    given: Mapping[str, Any]
    vectors: str
    tokenizer: TokenizerChoice
    phrases: bool | float  # a number is the threshold of the score

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "EmbeddingTask":
        """From an estimator's parameters or a command's options."""
        given: dict[str, Any] = {"loss": Loss.ns} | given_settings(values, _CHOOSABLE)
        given["objective"] = Objective.of_vectors(values["model"])
        Settings(**given).checked()
        phrases = values["phrases"]
        is_switch = isinstance(phrases, bool | np.bool_)
        return cls(
            given,
            check_kind(values["vectors"], given["loss"]),
            TokenizerChoice.of(values["tokenizer"]),
            bool(phrases) if is_switch else check_positive("phrases, unless a bool,", phrases),
        )

    @property
    def description(self) -> str:
        """All of it that affects training."""
        return repr((sorted(self.given.items()), self.tokenizer, self.phrases))

    def find_phrases(self, corpus: Corpus) -> list[collocations.Pair]:
        """The pairs to join, if any are wanted."""
        if self.phrases is False:
            return []
        threshold = collocations.usual_threshold(corpus) if self.phrases is True else self.phrases
        return collocations.find_phrases(corpus, threshold)


def train_embedding(
    corpus: Corpus,
    task: EmbeddingTask,
    run: Run,
    on_epoch: EpochCallback | None = None,
    checkpoint: Checkpoint | None = None,
) -> Model:
    """Train, and store the kind of vectors that was asked for."""
    check_not_empty(corpus)
    saved = checkpoint.resume(corpus, task.description) if checkpoint else None
    needs_pieces = task.tokenizer.name == "auto" and corpus.shards.on_first(
        lambda shard: is_unspaced(shard.words.tokens, shard.counts)
    )
    if needs_pieces:
        warnings.warn(_UNSPACED, stacklevel=3)
    if saved is None:
        usual_tokenizer = SENTENCEPIECE if needs_pieces else WHITESPACE
        tokenizer, corpus = task.tokenizer.apply(corpus, usual_tokenizer)
    else:
        corpus = saved[0].tokenize(corpus)
    if pairs := task.find_phrases(corpus):
        corpus = collocations.with_phrases(corpus, pairs)
    settings = _choose_settings(corpus, task, needs_pieces)
    if saved is None:
        model = new_vectors(corpus, settings, run)
        model = replace(model, tokenizer=tokenizer, has_phrases=bool(task.phrases))
        position = Position(draw_seed(run))
    else:
        model, position = saved
        # A file has no place for these two.
        stored = replace(model.settings, lr=settings.lr, ns_exponent=settings.ns_exponent)
        model = replace(model, settings=stored)
    return _train(model, corpus, model.settings, task.vectors, run, position, on_epoch, checkpoint)


def _choose_settings(corpus: Corpus, task: EmbeddingTask, needs_pieces: bool) -> Settings:
    n_tokens = max(1, corpus.n_tokens)
    wanted_epochs = (_TOKENS_FOR_ONE_EPOCH / n_tokens) ** 0.5
    epochs = task.given.get("epoch", min(max(round(wanted_epochs), _MIN_EPOCHS), _MAX_EPOCHS))
    chosen = Settings(
        lr=round(min(max(_RATE, _RATE * wanted_epochs / epochs), _MAX_RATE), 3),
        epoch=epochs,
        min_count=_usual_min_count(corpus),
        t=_usual_t(n_tokens),
        ns_exponent=0.75,
    )
    subwords = choose_subwords(corpus, task.given, usual=(2, 4) if needs_pieces else (3, 6))
    settings = replace(chosen, **{**task.given, **subwords})
    if "bucket" not in task.given:
        settings = replace(settings, bucket=choose_buckets(corpus, settings))
    return settings.checked()


def continue_embedding(
    model: Model, corpus: Corpus, task: EmbeddingTask, run: Run, on_epoch: EpochCallback | None
) -> Model:
    """Train a copy of `model` on more text. Combined vectors are combined again."""
    check_trainable(model)
    if model.is_supervised or task.vectors == "output":
        raise ValueError("only input or combined word vectors can be trained further")
    check_not_empty(corpus)
    corpus = model.tokenize(corpus)
    if model.has_phrases or task.phrases:
        pairs = {*task.find_phrases(corpus), *collocations.known_phrases(model.dictionary.words)}
        corpus = collocations.with_phrases(corpus, sorted(pairs))
        model = replace(model, has_phrases=True)
    n_tokens = max(0, model.dictionary.n_tokens) + corpus.n_tokens
    # A little more text should move the vectors only a little.
    chosen: dict[str, Any] = {
        "epoch": Settings.epoch,
        "lr": max(_MIN_FURTHER_RATE, _MAX_RATE * (corpus.n_tokens / n_tokens) ** 0.5),
        "min_count": _usual_min_count(corpus),
        "t": _usual_t(n_tokens),
    }
    given = {name: value for name, value in task.given.items() if name in (*chosen, "ns_exponent")}
    settings = replace(model.settings, **chosen | given).checked()
    separated = separate(model, run.n_threads)
    kind = "combined" if separated else "input"
    grown = with_new_words(separated or model, corpus, settings, run)
    del separated
    return _train(grown, corpus, settings, kind, run, Position(draw_seed(run)), on_epoch)


def _train(
    model: Model,
    corpus: Corpus,
    settings: Settings,
    kind: str,
    run: Run,
    start: Position,
    on_epoch: EpochCallback | None,
    checkpoint: Checkpoint | None = None,
) -> Model:
    """Train in place from `start`, and return the model with vectors of this `kind`."""
    stages = train_stages(model, corpus, settings, run, start.seed, start.n_stages)
    epoch_reports: list[BatchReport] = []
    losses: list[float] = []
    with contextlib.closing(stages):
        for stage, reports in stages:
            if checkpoint is not None:
                checkpoint.offer(model, Position(start.seed, stage.number + 1))
            if on_epoch is None:
                continue
            epoch_reports += reports
            if stage.ends_epoch(corpus):
                losses.append(_mean_loss(epoch_reports))
                epoch_reports = []
                copy = with_vectors(trainable_copy(model), kind, run.n_threads, may_overwrite=True)
                if on_epoch(copy, losses.copy()):
                    break
    return with_vectors(model, kind, run.n_threads, may_overwrite=True)


def _mean_loss(reports: list[BatchReport]) -> float:
    n_steps = sum(report.n_steps for report in reports)
    return sum(report.summed_loss for report in reports) / max(1, n_steps)


def _usual_min_count(corpus: Corpus) -> int:
    return max(1, min(corpus.n_tokens // _TOKENS_PER_MIN_COUNT, _MAX_MIN_COUNT))


def _usual_t(n_tokens: int) -> float:
    return max(_MIN_T, _MIN_SUBSAMPLED_COUNT / n_tokens)


def describe_embedding(model: Model) -> dict[str, Any]:
    """The settings, as a user would give them."""
    settings = model.settings
    choices = {name: getattr(settings, name) for name in _CHOOSABLE}
    return (
        {"model": settings.objective.name}
        | choices
        | {"loss": settings.loss.name, "tokenizer": model.tokenizer_name}
        | {"phrases": model.has_phrases}
    )
