"""Chooses from the data each of a classifier's settings that the user left open."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fasttext_py.compression.budget import Coding
from fasttext_py.formats.trailer import LISTING_BYTES
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss, Settings
from fasttext_py.text.corpus import Census, Corpus
from fasttext_py.training.choices import CHOOSABLE, choose_buckets, choose_subwords
from fasttext_py.training.classifier.recipe import MOST_DIM

_FEW_LABELS, _MOST_OPTIONAL_LABELS, _MOST_FLAT_LABELS = 3, 32, 2000
_FEW_TEXTS = 25  # a label
_USUAL_SUBWORDS, _LEAST_BUCKET_SHARE = (2, 5), 0.1
# Codebooks and output rows grow with dim, and may take this share of a limited file.
_FIXED_SHARE = 0.3


def _usual_loss(census: Census, multi_label: bool) -> Loss:
    # A softmax learns nothing from a text that has no label, or all of them.
    most_independent = _MOST_OPTIONAL_LABELS if census.n_labelled < census.n_texts else _FEW_LABELS
    if multi_label and len(census.label_names) <= most_independent:
        return Loss.ova
    return Loss.softmax if len(census.label_names) <= _MOST_FLAT_LABELS else Loss.hs


def usual_schedule(loss: Loss, texts_per_label: float = math.inf) -> dict[str, Any]:
    """The epochs and rate of the weighted recipe."""
    if loss != Loss.softmax:
        return {"epoch": 10, "lr": 2.5}
    return {"epoch": 15, "lr": 1.5} if texts_per_label < _FEW_TEXTS else {"epoch": 5, "lr": 2.5}


def suitable_subwords(corpus: Corpus, theirs: dict[str, Any]) -> dict[str, Any]:
    """Pretrained vectors' subword settings, or none if `corpus` would learn badly with them."""
    lengths = choose_subwords(corpus, {}, _USUAL_SUBWORDS)
    usual = Settings(word_ngrams=2, minn=lengths["minn"], maxn=lengths["maxn"])
    is_suitable = (
        bool(theirs)
        and theirs["minn"] <= usual.minn + 1
        and theirs["bucket"] >= _LEAST_BUCKET_SHARE * choose_buckets(corpus, usual)
    )
    return theirs if is_suitable else {}


def choose_settings(
    corpus: Corpus,
    given: Mapping[str, Any],
    multi_label: bool,
    max_bytes: int | None,
    extra_bytes: int,
) -> Settings:
    """A classifier's settings."""
    n_labels = len(corpus.label_names)
    loss = given.get("loss", _usual_loss(corpus, multi_label))
    dim = given.get("dim", min(n_labels, MOST_DIM))
    if max_bytes is not None:
        extra_bytes += (8 * n_labels + LISTING_BYTES) * (loss == Loss.hs)  # the true label counts
        dims = [dim] if "dim" in given else range(min(2, dim), dim + 1)
        codings = [Coding.of(dim, corpus.label_names, extra_bytes, is_limited=True) for dim in dims]
        most_fixed = codings[0].fixed_bytes + _FIXED_SHARE * (codings[0].row_budget(max_bytes) or 0)
        dim = max(coding.dim for coding in codings if coding.fixed_bytes <= most_fixed)
    chosen = Settings(
        loss=loss,
        dim=dim,
        **usual_schedule(loss, corpus.n_texts / n_labels),
        word_ngrams=2,
    )
    chosen = replace(chosen, **{**given, **choose_subwords(corpus, given, _USUAL_SUBWORDS)})
    if "bucket" not in given:
        chosen = replace(chosen, bucket=choose_buckets(corpus, chosen))
    return chosen.checked()


def describe_choices(model: Model) -> dict[str, Any]:
    """The settings that can be chosen, as a user would give them."""
    settings = model.settings
    choices = {name: getattr(settings, name) for name in CHOOSABLE if name != "label"}
    return choices | {"loss": settings.loss.name, "tokenizer": model.tokenizer_name}
