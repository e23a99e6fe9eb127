"""Starts a model from word vectors, whose words and subwords it then knows."""

from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.growth import with_rows
from fasttext_py.vectors.lookup import WordVectors

ROWS_AT_ONCE = 1 << 14
_EXPECTED_USES = 0.05


def subwords_of(vectors: Model) -> dict[str, Any]:
    """The settings under which a classifier's buckets are those of `vectors`, if it has any."""
    settings = vectors.settings
    if ngrams_of(settings).maxn == 0:
        return {}
    return {"minn": max(0, settings.minn), "maxn": settings.maxn, "bucket": settings.bucket}


def widen(model: Model, vectors: Model, n_words: int) -> tuple[Model, Array, Array]:
    """Give `model` zero rows for the first `n_words` of `vectors`, and for their trained buckets.

    Also returns the rows of those buckets, in the new model and in `vectors`.
    """
    old, n_buckets = model.dictionary.words, model.settings.bucket
    words, _ = TokenTable.of(old.tokens).add(vectors.dictionary.words.tokens.select(slice(n_words)))
    shared = their_rows = np.empty(0, np.uint32)
    if subwords_of(vectors) and subwords_of(vectors) == subwords_of(model):
        shared, slots = vectors.dictionary.buckets.pairs(n_buckets)
        their_rows = vectors.dictionary.words.size + slots
        is_trained = WordVectors(vectors).trained_rows[their_rows]
        shared, their_rows = shared[is_trained], their_rows[is_trained]
    model = with_rows(model, words, _EXPECTED_USES * (np.arange(words.size) >= old.size), shared)
    return model, model.dictionary.buckets.rows_of(shared), their_rows


def start_from(model: Model, vectors: Model, n_threads: int) -> Model:
    """As fastText does: an untrained model whose rows are the vectors, and stay trainable."""
    if vectors.settings.dim != model.settings.dim:
        raise ValueError(
            f"the pretrained vectors have dim={vectors.settings.dim}, "
            f"but the model has dim={model.settings.dim}"
        )
    model, bucket_rows, their_rows = widen(model, vectors, vectors.dictionary.words.size)
    matrix, lookup, words = (
        take_rows(model.input),
        WordVectors(vectors),
        model.dictionary.words.tokens,
    )
    for span in spans_of(len(bucket_rows), ROWS_AT_ONCE):
        matrix[bucket_rows[slice(*span)]] = take_rows(vectors.input, their_rows[slice(*span)])
    for start, end in spans_of(words.size, ROWS_AT_ONCE):
        some = words.select(slice(start, end))
        ids, found = lookup.ids_of(some), lookup.of(some, n_threads)
        if len(bucket_rows):
            matrix[start:end][ids >= 0] = take_rows(vectors.input, ids[ids >= 0])
        else:
            has_vector = lookup.are_trained(some, found)
            matrix[start:end][has_vector] = found[has_vector]
    return model
