"""Tells the given settings from the open ones, and chooses those that both kinds of model have."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

from fasttext_py.model.settings import Loss, Settings, check_positive
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.orthography import is_dense

CHOOSABLE = (
    "loss",
    "dim",
    "epoch",
    "lr",
    "word_ngrams",
    "minn",
    "maxn",
    "bucket",
    "min_count",
    "label",
)

_BUCKETS_PER_USE = 4
_BUCKET_LIMITS = 10_000, 2_000_000


def given_settings(values: Mapping[str, Any], names: Iterable[str] = CHOOSABLE) -> dict[str, Any]:
    """The checked settings among `values` that are not "auto" or None."""
    given: dict[str, Any] = {name: values.get(name) for name in names}
    given = {name: value for name, value in given.items() if not (value is None or value == "auto")}
    if "loss" in given:
        given["loss"] = Loss.named(given["loss"])
    if "lr" in given:
        check_positive("lr", given["lr"])
    checked = Settings(**given).checked()
    return {name: getattr(checked, name) for name in given}


def as_parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `given_settings`, for the estimator's parameters among them."""
    parameters = {name: value for name, value in given.items() if name != "label"}
    return parameters | ({"loss": given["loss"].name} if "loss" in given else {})


def choose_subwords(
    corpus: Corpus, given: Mapping[str, Any], usual: tuple[int, int]
) -> dict[str, int]:
    """`minn` and `maxn`: short where one character is a syllable or a word, and as `given`."""
    minn, maxn = (
        (1, 3)
        if corpus.shards.on_first(lambda shard: is_dense(shard.words.tokens, shard.counts))
        else usual
    )
    maxn = given.get("maxn", max(maxn, given.get("minn", 0)))
    return {"minn": given.get("minn", min(minn, maxn)), "maxn": maxn}


def choose_buckets(corpus: Corpus, settings: Settings) -> int:
    """Enough buckets for few collisions, but no more, since a `.bin` has a row for each."""
    n_uses = corpus.n_words * (settings.word_ngrams - 1)
    n_uses += (
        corpus.shards.reduce(lambda shard: int(shard.words.offsets[shard.words.size]), operator.add)
        * (settings.maxn - settings.minn + 1)
        * (settings.maxn > 0)
    )
    return max(_BUCKET_LIMITS[0], min(_BUCKETS_PER_USE * n_uses, _BUCKET_LIMITS[1]))
