"""From a corpus to finished word vectors, choosing what the user left open."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss, Objective, Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.orthography import is_unspaced
from fasttext_py.text.tokenizers import SENTENCEPIECE, WHITESPACE, TokenizerChoice
from fasttext_py.training.choices import choose_buckets, choose_subwords, given_settings
from fasttext_py.training.embedder.descent import check_not_empty, continue_vectors, train_vectors
from fasttext_py.training.growth import check_trainable
from fasttext_py.training.run import Run
from fasttext_py.vectors.blending import check_kind, separate, with_vectors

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
# A small corpus is read more often, and subsampled less.
_TOKENS_TO_SEE, _EPOCH_LIMITS = 68_000_000, (3, 30)
_MIN_SUBSAMPLED_COUNT, _MIN_T = 30, 1e-4
_RATE, _MIN_FURTHER_RATE = 0.05, 0.01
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

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "EmbeddingTask":
        """From an estimator's parameters or a command's options."""
        given: dict[str, Any] = {"loss": Loss.ns} | given_settings(values, _CHOOSABLE)
        given["objective"] = Objective.of_vectors(values["model"])
        Settings(**given).checked()
        return cls(
            given,
            check_kind(values["vectors"], given["loss"]),
            TokenizerChoice.of(values["tokenizer"]),
        )


def train_embedding(corpus: Corpus, task: EmbeddingTask, run: Run) -> Model:
    """Train, and store the kind of vectors that was asked for."""
    check_not_empty(corpus)
    needs_pieces = task.tokenizer.name == "auto" and corpus.shards.on_first(
        lambda shard: is_unspaced(shard.words.tokens, shard.counts)
    )
    if needs_pieces:
        warnings.warn(_UNSPACED, stacklevel=3)
    tokenizer, corpus = task.tokenizer.apply(corpus, SENTENCEPIECE if needs_pieces else WHITESPACE)
    n_tokens = max(1, corpus.n_tokens)
    chosen = Settings(
        lr=_RATE,
        epoch=max(_EPOCH_LIMITS[0], min(round(_TOKENS_TO_SEE / n_tokens), _EPOCH_LIMITS[1])),
        min_count=_usual_min_count(corpus),
        t=_usual_t(n_tokens),
        ns_exponent=0.75,
    )
    subwords = choose_subwords(corpus, task.given, usual=(2, 4) if needs_pieces else (3, 6))
    settings = replace(chosen, **{**task.given, **subwords})
    if "bucket" not in task.given:
        settings = replace(settings, bucket=choose_buckets(corpus, settings))
    model = replace(train_vectors(corpus, settings.checked(), run), tokenizer=tokenizer)
    return with_vectors(model, task.vectors, run.n_threads, may_overwrite=True)


def continue_embedding(model: Model, corpus: Corpus, task: EmbeddingTask, run: Run) -> Model:
    """Train a copy of `model` on more text. Combined vectors are combined again."""
    check_trainable(model)
    if model.is_supervised or task.vectors == "output":
        raise ValueError("only input or combined word vectors can be trained further")
    check_not_empty(corpus)
    corpus = model.tokenize(corpus)
    n_tokens = max(0, model.dictionary.n_tokens) + corpus.n_tokens
    # A little more text should move the vectors only a little.
    chosen: dict[str, Any] = {
        "epoch": Settings.epoch,
        "lr": max(_MIN_FURTHER_RATE, _RATE * (corpus.n_tokens / n_tokens) ** 0.5),
        "min_count": _usual_min_count(corpus),
        "t": _usual_t(n_tokens),
    }
    given = {name: value for name, value in task.given.items() if name in (*chosen, "ns_exponent")}
    settings, separated = (
        replace(model.settings, **chosen | given).checked(),
        separate(model, run.n_threads),
    )
    trained = continue_vectors(separated or model, corpus, settings, run)
    return with_vectors(
        trained, "combined" if separated else "input", run.n_threads, may_overwrite=True
    )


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
    )
