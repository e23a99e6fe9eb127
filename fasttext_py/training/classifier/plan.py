"""Resolves a request, once, into a tokenizer and settings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fasttext_py.compression.budget import Coding
from fasttext_py.formats.trailer import LISTING_BYTES, trailer_bytes
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss, Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.spaces import UNICODE_SPACES_NOTE, split_at_unicode_spaces
from fasttext_py.text.tokenizers import Tokenizer
from fasttext_py.training.choices import CHOOSABLE, choose_buckets, choose_subwords
from fasttext_py.training.classifier.recipe import Recipe
from fasttext_py.training.classifier.request import Algorithm, Request
from fasttext_py.training.classifier.word_vectors import warn_if_foreign
from fasttext_py.training.pretrained import subwords_of

_USUAL_SUBWORDS = (2, 5)
_MIN_BUCKET_SHARE = 0.1  # of the buckets that the texts need, for pretrained subwords to serve
# Codebooks and output rows grow with dim, and may take this share of a limited file.
_FIXED_SHARE = 0.3
_FURTHER_SETTINGS = ("epoch", "lr", "min_count")


@dataclass(frozen=True)
class Plan:
    """A request with nothing left open."""

    request: Request
    tokenizer: Tokenizer | None
    settings: Settings
    start: Model | None = None  # a pruned one is retrained; any other grows
    is_for_validation: bool = False  # the model is only scored, and never trained further

    @classmethod
    def of(
        cls, corpus: Corpus, request: Request, start: Model | None = None
    ) -> tuple["Plan", Corpus]:
        """The plan for `corpus`, and the corpus in its tokens."""
        if start is not None:
            if start.notes.get(UNICODE_SPACES_NOTE):
                corpus = split_at_unicode_spaces(corpus)
            return cls._continuing(start, corpus, request), start.tokenize(corpus)
        tokenizer, corpus = _tokenize(corpus, request)
        if request.algorithm == Algorithm.FASTTEXT:
            return cls(request, tokenizer, _fasttext_settings(request)), corpus
        notes = request.notes | {"multi_label": request.multi_label}
        if tokenizer is None:
            corpus = split_at_unicode_spaces(corpus)
            notes[UNICODE_SPACES_NOTE] = True
        request = replace(request, notes=notes)
        return cls(request, tokenizer, _weighted_settings(corpus, request, tokenizer)), corpus

    @classmethod
    def _continuing(cls, start: Model, corpus: Corpus, request: Request) -> "Plan":
        """A model goes on with the algorithm and the settings that it has."""
        is_pruned, settings = start.dictionary.is_pruned, start.settings
        algorithm = Algorithm.FASTTEXT if start.training_state is None else Algorithm.WEIGHTED
        if algorithm == Algorithm.WEIGHTED:
            n_labels = len({*start.dictionary.labels, *corpus.label_names})
            settings = replace(settings, **_schedule(settings.loss, n_labels, request))
            settings = for_retraining(settings, request.recipe) if is_pruned else settings
        elif not is_pruned:
            settings = replace(settings, epoch=Settings.epoch, lr=Settings.lr)
        given = {name: request.given[name] for name in _FURTHER_SETTINGS if name in request.given}
        request = replace(
            request,
            algorithm=algorithm,
            notes=start.notes | request.notes,
            arrays=start.arrays | request.arrays,
        )
        return cls(request, start.tokenizer, replace(settings, **given), start)

    @property
    def is_weighted(self) -> bool:
        """Whether the weighted algorithm trains the model."""
        return self.request.algorithm == Algorithm.WEIGHTED

    @property
    def learns_unlabelled(self) -> bool:
        """Whether a text without a label teaches that none applies."""
        can_learn = self.is_weighted and self.settings.loss in (Loss.softmax, Loss.ova)
        return can_learn and self.request.multi_label

    @property
    def is_retraining(self) -> bool:
        """Whether a pruned model learns its own texts again."""
        return self.start is not None and self.start.dictionary.is_pruned


def for_retraining(settings: Settings, recipe: Recipe) -> Settings:
    """The settings with the short, slow schedule that follows pruning."""
    return replace(
        settings, epoch=recipe.retraining_epochs, lr=recipe.retraining_rate * settings.lr
    )


def describe_choices(model: Model) -> dict[str, Any]:
    """The settings that can be chosen, as a user would give them."""
    settings = model.settings
    choices = {name: getattr(settings, name) for name in CHOOSABLE if name != "label"}
    return choices | {"loss": settings.loss.name, "tokenizer": model.tokenizer_name}


def _tokenize(corpus: Corpus, request: Request) -> tuple[Tokenizer | None, Corpus]:
    """Left to choose, a classifier splits texts as its pretrained vectors did."""
    vectors = request.vectors
    if request.tokenizer.name == "auto" and vectors is not None and vectors.tokenizer:
        return vectors.tokenizer, vectors.tokenize(corpus)
    return request.tokenizer.apply(corpus)


def _fasttext_settings(request: Request) -> Settings:
    vectors = request.vectors
    defaults: dict[str, Any] = {"loss": Loss.ova if request.multi_label else Loss.softmax}
    if vectors is not None:
        defaults["dim"] = vectors.settings.dim
    settings = Settings(**defaults | dict(request.given))
    if vectors is not None and settings.maxn == 0:
        settings = replace(settings, **subwords_of(vectors))
    return settings.without_idle_buckets()


def _weighted_settings(corpus: Corpus, request: Request, tokenizer: Tokenizer | None) -> Settings:
    given, n_labels = dict(request.given), len(corpus.label_names)
    if request.vectors is not None:
        warn_if_foreign(request.vectors, corpus)
        if not {"minn", "maxn", "bucket"} & given.keys():
            given |= _suitable_subwords(corpus, subwords_of(request.vectors))
    if request.is_first_batch:
        given.setdefault("bucket", Settings.bucket)
    loss = given.get("loss", Loss.softmax)
    dim = given.get("dim", min(n_labels, request.recipe.max_dim))
    if request.max_bytes is not None:
        dim = _dim_within_limit(dim, corpus.label_names, request, tokenizer)
    schedule = _schedule(loss, n_labels, request)
    subwords = choose_subwords(corpus, given, _USUAL_SUBWORDS)
    chosen: dict[str, Any] = {"loss": loss, "dim": dim, "word_ngrams": 2}
    chosen.update({**schedule, **given, **subwords})
    settings = Settings(**chosen)
    if "bucket" not in given:
        settings = replace(settings, bucket=choose_buckets(corpus, settings))
    return settings.checked().without_idle_buckets()


def _schedule(loss: Loss, n_labels: int, request: Request) -> dict[str, Any]:
    recipe = request.recipe
    if loss != Loss.softmax:
        return {"epoch": recipe.sigmoid_epochs, "lr": recipe.sigmoid_rate}
    # A true label must rise above the sum of all the others, and then by the margin.
    rate = recipe.rate_per_logit * (math.log(n_labels) + recipe.margin)
    if request.multi_label:
        rate *= recipe.multi_label_rate
    return {"epoch": recipe.softmax_epochs, "lr": round(rate, 2)}


def _suitable_subwords(corpus: Corpus, theirs: Mapping[str, Any]) -> Mapping[str, Any]:
    """Pretrained vectors' subword settings, or none if `corpus` would learn badly with them."""
    lengths = choose_subwords(corpus, {}, _USUAL_SUBWORDS)
    usual = Settings(word_ngrams=2, minn=lengths["minn"], maxn=lengths["maxn"])
    is_suitable = (
        bool(theirs)
        and theirs["minn"] <= usual.minn + 1
        and theirs["bucket"] >= _MIN_BUCKET_SHARE * choose_buckets(corpus, usual)
    )
    return theirs if is_suitable else {}


def _dim_within_limit(
    max_dim: int, labels: list[bytes], request: Request, tokenizer: Tokenizer | None
) -> int:
    """The largest `dim` that leaves most of a limited file to the input rows."""
    prefix = request.given.get("label", Settings.label)
    extra_bytes = trailer_bytes(request.notes | {"label_prefix": prefix}, request.arrays)
    extra_bytes += request.reserved_bytes
    if tokenizer is not None:
        extra_bytes += LISTING_BYTES + len(tokenizer.pieces_model)
    if request.given.get("loss") == Loss.hs:
        extra_bytes += LISTING_BYTES + 8 * len(labels)  # the true label counts
    min_dim = max_dim if "dim" in request.given else min(2, max_dim)
    codings = [
        Coding.of(dim, labels, extra_bytes, is_limited=True) for dim in range(min_dim, max_dim + 1)
    ]
    room = codings[0].row_budget(request.max_bytes) or 0
    max_fixed_bytes = codings[0].fixed_bytes + _FIXED_SHARE * room
    return max(coding.dim for coding in codings if coding.fixed_bytes <= max_fixed_bytes)
