"""Makes a word's vector its input vector, its output vector, or both, within fastText's format."""

from dataclasses import replace

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.combination import Combination
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.settings import Loss
from fasttext_py.vectors.lookup import WordVectors, unit

KINDS = ("input", "output", "combined")

_OUTPUT_SHARE = 0.4
# In the centre and the covariance, a word counts by its frequency to this power.
_COUNT_EXPONENT = 0.75
# Training learns the strongest directions first, and they then dominate every cosine. Whitening
# brings the standard deviation of the directions' log variances down to this, where long runs
# end by themselves. Any more would amplify noise.
_LOG_VARIANCE_SPREAD = 0.45
_MAX_WHITENING_POWER = 0.5
_MIN_RELATIVE_VARIANCE = 1e-3
_MIN_WORDS_PER_COLUMN = 20  # with fewer, the covariance is mostly chance
_FLOATS_AT_ONCE = 1 << 18

_OUTPUT_SHARE_OF_0_1_0 = 0.5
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
    """From a model of input vectors, one whose vectors are of this kind for every reader."""
    if kind == "input":
        return model
    if model.is_supervised or model.is_quantized or not take_rows(model.output).any():
        raise ValueError(
            f"vectors={kind!r} needs output vectors for words, which this model does not have"
        )
    if kind == "combined":
        return _combine(model, n_threads, may_overwrite)
    dictionary = model.dictionary
    return replace(
        model,
        settings=replace(model.settings, minn=0, maxn=0, bucket=0),
        dictionary=replace(dictionary, buckets=BucketIndex.complete(dictionary.words.size)),
        input=Rows.of(take_rows(model.output)),
    )


def _combine(model: Model, n_threads: int, may_overwrite: bool) -> Model:
    weights = _word_weights(model)
    vectors = _word_vectors(model, n_threads)
    centre = _weighted_mean(vectors, weights)
    vectors -= centre
    added = _output_directions(model)
    added *= _OUTPUT_SHARE * np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors += added
    whitening, unwhitening = _whitening_of(vectors, weights)
    del vectors
    shift = -_times(centre, whitening)
    moved = _moved(model, whitening, shift, _times(added, whitening), n_threads, may_overwrite)
    return replace(moved, combination=Combination(centre, unwhitening))


def separate(model: Model, n_threads: int) -> Model | None:
    """A copy with the input vectors that were combined, or None if the vectors are not combined."""
    if model.is_supervised or model.is_quantized:
        return None
    if model.combination is None:
        return _separate_of_0_1_0(model, n_threads)
    centre, unwhitening = model.combination
    combined = _times(_word_vectors(model, n_threads), unwhitening)
    added = _added_part(combined, _OUTPUT_SHARE * _output_directions(model))
    moved = _moved(model, unwhitening, centre, -added, n_threads, may_overwrite=False)
    return replace(moved, combination=None)


def _separate_of_0_1_0(model: Model, n_threads: int) -> Model | None:
    """Those files have the centre in the last word's output row, and no mark that they do."""
    outputs = take_rows(model.output)
    if len(outputs) < 2 or not outputs.any():
        return None
    directions = np.pad(unit(outputs[:-1] - outputs[:-1].mean(axis=0)), ((0, 1), (0, 0)))
    combined = _word_vectors(model, n_threads)
    added = _added_part(combined, _OUTPUT_SHARE_OF_0_1_0 * directions)
    inputs = combined - added
    offset = np.linalg.norm(inputs.mean(axis=0, dtype=np.float64))
    if not offset < _ROUNDING * np.linalg.norm(inputs, axis=1).mean():
        return None
    output = Rows.of(outputs)
    output.matrix[-1] = outputs.mean(axis=0)
    restored = replace(model, output=output)
    return _moved(restored, outputs[:0], outputs[-1], -added, n_threads, may_overwrite=False)


def _added_part(combined: Array, steps: Array) -> Array:
    """Each combined vector is `centred + |centred| * step`. Returns the second terms."""
    along = np.einsum("ij,ij->i", combined, steps)
    rest = 1 - np.einsum("ij,ij->i", steps, steps)
    squares = np.einsum("ij,ij->i", combined, combined)
    lengths = (np.sqrt(along**2 + rest * squares) - along) / rest
    return lengths[:, None] * steps


def _whitening_of(vectors: Array, weights: Array) -> tuple[Array, Array]:
    """A matrix that evens out the variances in part, and its inverse; or two without rows."""
    n_words, dim = vectors.shape
    none = np.empty((0, dim), np.float32)
    if n_words < _MIN_WORDS_PER_COLUMN * dim or not vectors.any():
        return none, none
    covariance = vectors.T @ (weights[:, None] * vectors)
    variances, directions = np.linalg.eigh(covariance.astype(np.float64))
    variances = np.maximum(variances / variances.mean(), _MIN_RELATIVE_VARIANCE)
    spread = np.log(variances).std()
    if spread <= _LOG_VARIANCE_SPREAD:
        return none, none
    power = min(1 - _LOG_VARIANCE_SPREAD / spread, _MAX_WHITENING_POWER)
    scales = variances ** (-power / 2)

    def scaling_by(factors: Array) -> Array:
        matrix = (directions * factors) @ directions.T
        return ((matrix + matrix.T) / 2).astype(np.float32)

    return scaling_by(scales), scaling_by(1 / scales)


def _word_vectors(model: Model, n_threads: int) -> Array:
    lookup = WordVectors(model)
    return lookup.of(lookup.vocabulary, n_threads)


def _word_weights(model: Model) -> Array:
    weights = np.maximum(1, model.dictionary.word_counts) ** _COUNT_EXPONENT
    return (weights / weights.sum()).astype(np.float32)


def _weighted_mean(vectors: Array, weights: Array) -> Array:
    return np.einsum("i,ij->j", weights, vectors, dtype=np.float64).astype(np.float32)


def _output_directions(model: Model) -> Array:
    outputs = take_rows(model.output)
    return unit(outputs - _weighted_mean(outputs, _word_weights(model)))


def _times(vectors: Array, matrix: Array) -> Array:
    """A matrix without rows stands for the identity."""
    return vectors @ matrix if len(matrix) else vectors


def _moved(
    model: Model, matrix: Array, shift: Array, added: Array, n_threads: int, may_overwrite: bool
) -> Model:
    """Map every vector, unseen words' too, and then give each known word its own `added`."""
    dictionary = model.dictionary
    ngrams = ngrams_of(model.settings)
    subwords = subword_rows(ngrams, dictionary.buckets, dictionary.words, n_threads)
    rows = model.input if may_overwrite else Rows.of(take_rows(model.input), pad=False)
    values = take_rows(rows)
    # A vector is a mean of rows, so mapping every trained row maps every vector.
    is_trained = subwords.counts(len(values)) > 0
    is_trained[: len(added)] = True
    for start, end in spans_of(len(values), max(1, _FLOATS_AT_ONCE // len(shift))):
        some = values[start:end]
        np.add(_times(some, matrix), shift, out=some, where=is_trained[start:end, None])
    values[: len(added)] += (1 + subwords.sizes[:, None]).astype(np.float32) * added
    return replace(model, input=rows)
