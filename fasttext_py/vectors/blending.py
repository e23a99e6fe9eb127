"""Makes a word's vector its input vector, its output vector, or both, within fastText's format."""

from dataclasses import replace

import numpy as np

from fasttext_py.compute.rows import Rows
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.settings import Loss
from fasttext_py.prediction.encoder import Encoder
from fasttext_py.vectors.lookup import WordVectors, unit

KINDS = ("input", "output", "combined")

_OUTPUT_SHARE = 0.5


def check_kind(kind: object, loss: Loss) -> str:
    """The kind of vectors that a user means. "auto" combines the two where both exist."""
    if kind == "auto":
        return "input" if loss == Loss.hs else "combined"
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f"vectors must be 'auto', 'input', 'output' or 'combined', not {kind!r}")
    if kind != "input" and loss == Loss.hs:
        raise ValueError(
            f"vectors={kind!r} needs output vectors for words, which loss='hs' does not learn"
        )
    return kind


def with_vectors(model: Model, kind: str, n_threads: int, may_overwrite: bool) -> Model:
    """The model whose word vectors, for every reader, are of this kind."""
    if kind == "input":
        return model
    if model.is_supervised or model.is_quantized or not take_rows(model.output).any():
        raise ValueError(
            f"vectors={kind!r} needs output vectors for words, which this model does not have"
        )
    dictionary, outputs = model.dictionary, take_rows(model.output)
    if kind == "output":
        settings = replace(model.settings, minn=0, maxn=0, bucket=0)
        without_buckets = replace(dictionary, buckets=BucketIndex.complete(dictionary.words.size))
        return Model(settings, without_buckets, Rows.of(outputs), model.output, model.tokenizer)

    lookup = WordVectors(model, Encoder.of(model))
    inputs = lookup.of(lookup.vocabulary, n_threads)
    subwords = subword_rows(
        ngrams_of(model.settings), dictionary.buckets, dictionary.words, n_threads
    )
    rows = model.input if may_overwrite else Rows.of(take_rows(model.input), pad=False)
    matrix, centre = take_rows(rows), inputs.mean(axis=0)
    # A vector is a mean of rows, so moving every trained row moves every vector, unseen words' too.
    is_trained = np.zeros(len(matrix), bool)
    is_trained[subwords.items] = is_trained[: len(inputs)] = True
    np.subtract(matrix, centre, out=matrix, where=is_trained[:, None])
    lengths = np.linalg.norm(inputs - centre, axis=1) * (1 + subwords.sizes).astype(np.float32)
    matrix[: len(inputs)] += _OUTPUT_SHARE * lengths[:, None] * unit(outputs - outputs.mean(axis=0))
    return replace(model, input=rows)
