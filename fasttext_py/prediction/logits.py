"""Turns a hidden vector into every label's logit, calibrated if the model is."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.activations import largest_score
from fasttext_py.compute.bits import keep_rolled
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.compute.products import TILE_VECTORS, multiply_block
from fasttext_py.compute.rows import Rows, dot_rows
from fasttext_py.compute.simd import LANES
from fasttext_py.model.calibration import FEATURES, ROWS, Calibration, calibrate_logits
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss
from fasttext_py.model.tree import Tree

_TIE_BREAK = np.float32(1e-6)
# A block's vectors stay in the first-level cache while the output rows stream past.
_MAX_BLOCK_TEXTS = 32
_MAX_BLOCK_SCORES = 1 << 20


class OutputLayer(NamedTuple):
    """What kernels need of a classifier to score a hidden vector."""

    is_tree: bool
    is_softmax: bool  # otherwise each logit has a sigmoid of its own
    n_labels: int
    rows: Rows
    all_rows: Array
    tree: Tree
    is_calibrated: bool
    calibration: Calibration
    ones: Array  # one for each label
    log_priors: Array  # less that of the commonest label

    @classmethod
    def of(cls, model: Model) -> "OutputLayer":
        """The output layer of `model`."""
        loss = model.settings.loss
        counts = model.dictionary.label_counts
        all_rows = aligned_zeros(len(counts), np.uint32)
        all_rows[:] = np.arange(len(counts))
        ones = aligned_zeros(len(counts))
        ones[:] = 1
        log_counts = np.log(np.maximum(1, model.true_label_counts))
        is_calibrated = model.calibration is not None
        return cls(
            is_tree=loss == Loss.hs,
            is_softmax=not model.is_multi_label if is_calibrated else loss == Loss.softmax,
            n_labels=len(counts),
            rows=Rows.of(take_rows(model.output)),
            all_rows=all_rows,
            tree=Tree.of(counts if loss == Loss.hs else counts[:1]),
            is_calibrated=is_calibrated,
            calibration=model.calibration or Calibration(),
            ones=ones,
            log_priors=(log_counts - log_counts.max()).astype(np.float32),
        )


class Search(NamedTuple):
    """One thread's scratch."""

    scores: Array  # these order the labels, since calibration can round them to ties
    logits: Array
    probabilities: Array
    best: Array
    spare_keys: Array
    nodes: Array
    block_size: int  # the texts that are multiplied with the output rows at once
    block: Rows  # their scores

    @classmethod
    def of(cls, layer: OutputLayer, n_texts: int = 1) -> "Search":
        """Scratch for `layer`, and for calls with up to `n_texts`."""
        size = layer.n_labels + 1
        block_size = min(_MAX_BLOCK_TEXTS, _MAX_BLOCK_SCORES // size)
        block_size = max(1, block_size // TILE_VECTORS) * TILE_VECTORS
        block_size = block_size if n_texts >= TILE_VECTORS else 0
        return cls(
            aligned_zeros(size),
            aligned_zeros(size),
            aligned_zeros(2 * size),
            aligned_zeros(size, np.uint64),
            aligned_zeros(size, np.uint64),
            aligned_zeros(size, np.uint32),
            block_size,
            Rows.zeros(block_size, layer.n_labels),
        )


def score_hidden(layer: OutputLayer, hidden: Rows, counts: Array) -> Array:
    """A row of logits for each hidden vector. An uncalibrated tree gives log-probabilities."""
    logits = np.empty((len(counts), layer.n_labels), np.float32)
    _score_hidden(layer, Search.of(layer, len(counts)), hidden, counts, logits)
    return logits


@kernel
def _score_hidden(
    layer: OutputLayer, search: Search, hidden: Rows, counts: Array, logits: Array
) -> None:
    for text in range(len(logits)):
        score_labels(layer, search, hidden, counts, text)
        found = search.logits if layer.is_calibrated else search.scores
        for label in range(layer.n_labels):
            logits[text, label] = found[label]


@helper
def score_labels(
    layer: OutputLayer, search: Search, hidden: Rows, counts: Array, text: int
) -> None:
    """Fill `search.scores` for one text and, if the layer is calibrated, `search.logits`.

    Call it for every text in turn, since the first of a block does the work for the others.
    """
    rows, n_labels, block = layer.rows, layer.n_labels, search.block
    if search.block_size == 0:
        vector = hidden.values[text * hidden.stride :]
        dot_rows(rows, layer.all_rows, n_labels, vector, search.scores)
    else:
        place = text % search.block_size
        if place == 0:
            last = min(text + search.block_size, len(counts))
            multiply_block(rows, layer.all_rows, n_labels, hidden, text, last, block)
        for at in range(0, n_labels, LANES):
            keep_rolled()
            simd.store(search.scores, at, simd.load(block.values, place * block.stride + at))
    if layer.is_tree:
        _to_leaf_log_probabilities(layer.tree, search.scores, search.probabilities)
    if layer.is_calibrated:
        _calibrate(layer, search.scores, search.logits, counts[text])


@helper
def _to_leaf_log_probabilities(tree: Tree, scores: Array, of_nodes: Array) -> None:
    of_nodes[len(tree.children)] = 0
    for inner in range(tree.n_leaves - 2, -1, -1):
        likely = of_nodes[tree.n_leaves + inner] - np.log1p(np.exp(-abs(scores[inner])))
        of_nodes[tree.children[2 * inner]] = likely - max(scores[inner], np.float32(0))
        of_nodes[tree.children[2 * inner + 1]] = likely + min(scores[inner], np.float32(0))
    for label in range(tree.n_leaves):
        scores[label] = of_nodes[label]


@helper
def _calibrate(layer: OutputLayer, scores: Array, logits: Array, counts: Array) -> None:
    calibration, n_labels = layer.calibration, layer.n_labels
    if layer.is_softmax and counts[FEATURES] <= 1:
        _replace_by_priors(layer, scores, logits)
        return
    n_features = np.float32(max(1, counts[FEATURES]))
    factor = np.exp(np.float32(calibration.log_scale + calibration.exponent * np.log(n_features)))
    if not layer.is_tree:
        factor *= np.float32(counts[ROWS]) / n_features
    for at in range(0, n_labels, LANES):
        simd.store(logits, at, simd.multiply(simd.load(scores, at), factor))
    calibrate_logits(calibration, not layer.is_softmax, logits, n_labels, layer.ones)


@helper
def _replace_by_priors(layer: OutputLayer, scores: Array, logits: Array) -> None:
    """An empty text gets the labels' shares, with the label that fastText gives still first."""
    peak = largest_score(scores, layer.n_labels)
    is_first_found = False
    for label in range(layer.n_labels):
        is_first = scores[label] == peak and not is_first_found
        is_first_found |= is_first
        scores[label] = logits[label] = _TIE_BREAK if is_first else layer.log_priors[label]
