"""Replaces a model's floats with product-quantization codes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fasttext_py.compression.kmeans import fit_centroids, nearest_centroids
from fasttext_py.compression.pruning import keep_rows, row_norms
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.matrix import count_rows, take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.quantized import N_CENTROIDS, QuantizedRows
from fasttext_py.model.settings import check_integer

INDEX_BYTES = 8  # what a pruned file spends to list one bucket

_MAX_SAMPLED_ROWS = 1 << 15
_ROWS_PER_TASK = 1 << 13
_OUTPUT_DSUB = 2
_NO_ROWS = np.empty(0, np.uint32)


def quantize(
    model: Model, dsub: int = 2, qnorm: bool = False, qout: bool = False, n_threads: int = 1
) -> Model:
    """Code every `dsub` input columns as a byte; `qnorm` codes lengths apart, `qout` the output.

    Buckets without a trained row are pruned if that makes the file smaller.
    """
    dsub = min(check_integer("dsub", dsub, 1), model.settings.dim)
    n_words, dim = model.dictionary.words.size, model.settings.dim
    dictionary = model.dictionary
    read_input, n_rows = lambda ids: take_rows(model.input, ids), count_rows(model.input)
    if not dictionary.is_pruned and model.settings.bucket:
        is_used = row_norms(model.input, n_threads) > 0
        is_used[:n_words] = True
        row_bytes = -(-dim // dsub) + qnorm
        if (is_used.sum() - n_words) * (
            row_bytes + INDEX_BYTES
        ) < model.settings.bucket * row_bytes:
            return quantize(keep_rows(model, np.flatnonzero(is_used)), dsub, qnorm, qout, n_threads)
        read_input, n_rows = model.input_rows, model.n_input_rows
        dictionary = replace(dictionary, buckets=BucketIndex.complete(n_words))
    output = take_rows(model.output)
    # Every text has `</s>`, so an error in its row would shift all scores alike.
    exact_rows = dictionary.end_of_text if model.is_supervised else _NO_ROWS
    return replace(
        model,
        training_state=None,
        dictionary=dictionary,
        input=quantize_rows(read_input, n_rows, dsub, qnorm, n_threads, exact_rows),
        output=quantize_rows(
            output.__getitem__, len(output), min(dim, _OUTPUT_DSUB), qnorm, n_threads
        )
        if qout
        else Rows.of(output),
    )


def quantize_rows(
    read: Callable[[Array], Array],
    n_rows: int,
    dsub: int,
    qnorm: bool,
    n_threads: int,
    exact_rows: Array = _NO_ROWS,
) -> QuantizedRows:
    """The codes of the rows that `read(ids)` gives. They depend on nothing but the rows.

    Each of the `exact_rows` gets centroids of its own.
    """

    def read_scaled(ids: Array) -> tuple[Array, Array]:
        rows = read(ids)
        norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        if not np.isfinite(norms).all():
            raise ValueError("the model is damaged: its weights are not finite")
        return (rows / np.where(norms > 0, norms, 1)[:, None] if qnorm else rows), norms

    sampled = np.random.default_rng(0).choice(n_rows, min(n_rows, _MAX_SAMPLED_ROWS), replace=False)
    sampled = np.union1d(sampled, exact_rows)
    sample, sample_norms = read_scaled(sampled)
    # An error in a unit row matters by the length that it is multiplied with.
    weights = sample_norms if qnorm else np.ones_like(sample_norms)
    weights[np.searchsorted(sampled, exact_rows)] = weights.sum()
    runs = [slice(*span) for span in spans_of(sample.shape[1], dsub)]

    def fit(_: int, run: slice) -> Array:
        return fit_centroids(
            np.ascontiguousarray(sample[:, run]), weights, np.random.default_rng(run.start)
        )

    codebooks = parallel_map(fit, runs, n_threads)
    codes, norms = np.empty((n_rows, len(runs)), np.uint8), np.empty(n_rows, np.float32)

    def encode(_: int, span: tuple[int, int]) -> None:
        rows, norms[slice(*span)] = read_scaled(np.arange(*span))
        for number, (run, centroids) in enumerate(zip(runs, codebooks, strict=True)):
            codes[slice(*span), number] = nearest_centroids(rows[:, run], centroids)

    parallel_map(encode, spans_of(n_rows, _ROWS_PER_TASK), n_threads)
    centroids = np.concatenate([codebook.ravel() for codebook in codebooks])
    quantized = QuantizedRows.none()._replace(
        dim=sample.shape[1], dsub=dsub, codes=codes, centroids=centroids
    )
    if not qnorm:
        return quantized
    levels, norm_codes = _quantize_norms(norms)
    return quantized._replace(norm_codes=norm_codes, norms=levels)


def _quantize_norms(norms: Array) -> tuple[Array, Array]:
    """Levels spaced by their cubes, since lengths span orders of magnitude. Zero stays zero."""
    longest = norms.max(initial=np.float32(1e-30))
    levels = (longest * np.linspace(0, 1, N_CENTROIDS) ** 3).astype(np.float32)
    return levels, np.rint((N_CENTROIDS - 1) * np.cbrt(norms / longest)).astype(np.uint8)
