"""Makes a word's vector its input vector, its output vector, or both, within fastText's format."""

from dataclasses import replace

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.settings import Loss
from fasttext_py.vectors.lookup import WordVectors, unit

KINDS = ("input", "output", "combined")

_OUTPUT_SHARE = 0.5
_ROUNDING = 1e-3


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

    inputs = _word_vectors(model, n_threads)
    centre, output = inputs.mean(axis=0, dtype=np.float64).astype(np.float32), Rows.of(outputs)
    # `separate` needs the centre, and a file for gensim has no place for it but the rarest word's.
    output.matrix[-1] = centre
    added = (
        _OUTPUT_SHARE
        * np.linalg.norm(inputs - centre, axis=1, keepdims=True)
        * _directions(output.matrix)
    )
    return _moved(replace(model, output=output), -centre, added, n_threads, may_overwrite)


def separate(model: Model, n_threads: int) -> Model | None:
    """A copy with the input vectors that were combined, or None if the vectors are not combined."""
    if model.is_supervised or model.is_quantized:
        return None
    combined, outputs = _word_vectors(model, n_threads), take_rows(model.output)
    directions, share = _directions(outputs), _OUTPUT_SHARE
    # The centred input's length solves |combined - share * length * direction| = length.
    along = share * np.einsum("ij,ij->i", combined, directions)
    rest = 1 - share**2 * np.einsum("ij,ij->i", directions, directions)
    lengths = (np.sqrt(along**2 + rest * np.einsum("ij,ij->i", combined, combined)) - along) / rest
    added = share * lengths[:, None] * directions
    is_centred = (
        np.linalg.norm((combined - added).mean(axis=0, dtype=np.float64))
        < _ROUNDING * lengths.mean()
    )
    if not (is_centred and outputs.any()):
        return None
    output = Rows.of(outputs)
    output.matrix[-1] = outputs.mean(axis=0)
    return _moved(
        replace(model, output=output),
        outputs[-1],
        -added,
        n_threads,
        may_overwrite=False,
    )


def _word_vectors(model: Model, n_threads: int) -> Array:
    lookup = WordVectors(model)
    return lookup.of(lookup.vocabulary, n_threads)


def _directions(outputs: Array) -> Array:
    return np.pad(
        unit(outputs[:-1] - outputs[:-1].sum(axis=0) / max(1, len(outputs) - 1)), ((0, 1), (0, 0))
    )


def _moved(model: Model, shift: Array, added: Array, n_threads: int, may_overwrite: bool) -> Model:
    """Add `shift` to every vector, unseen words' too, and to each known word's its own `added`."""
    dictionary = model.dictionary
    subwords = subword_rows(
        ngrams_of(model.settings), dictionary.buckets, dictionary.words, n_threads
    )
    rows = model.input if may_overwrite else Rows.of(take_rows(model.input), pad=False)
    matrix = take_rows(rows)
    # A vector is a mean of rows, so moving every trained row moves every vector.
    is_trained = subwords.counts(len(matrix)) > 0
    is_trained[: len(added)] = True
    np.add(matrix, shift, out=matrix, where=is_trained[:, None])
    matrix[: len(added)] += (1 + subwords.sizes[:, None]).astype(np.float32) * added
    return replace(model, input=rows)
