"""Turns hidden vectors into the best labels."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute import heap, simd
from fasttext_py.compute.activations import largest_score, sigmoid, softmax
from fasttext_py.compute.bits import prefetch
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.packed import Packed, unpack
from fasttext_py.compute.radix import sort_by_score
from fasttext_py.compute.rows import dot_row, prefetch_row, squared_norm
from fasttext_py.compute.simd import LANES
from fasttext_py.model.calibration import ROWS
from fasttext_py.prediction.logits import OutputLayer, Search, score_labels
from fasttext_py.text.lists import Lists

# fastText adds this to each factor on a path, and abandons a path that falls below it.
_TREE_SMOOTHING = np.float32(1e-5)
_MAX_HEAP_LABELS = 40  # more are sorted faster by radix


class Ranking(NamedTuple):
    """For each text, its labels by falling probability."""

    labels: Lists
    probabilities: Array  # aligned with `labels.items`


@kernel
def rank_labels(state: Packed, k: int, threshold: float, allowed: Array) -> int:
    """Rank up to `k` labels a text, of those `allowed` unless that is empty.

    A text without rows gets none, unless the state asks for a guess. Returns the number of labels,
    or -1 if a score is not finite.
    """
    layer, search, hidden, counts, ranking, guess_empty = unpack(state)
    # Calibrated probabilities need every leaf's, so only other trees can be searched.
    is_searched = layer.is_tree and not layer.is_calibrated
    end = 0
    for text in range(len(counts)):
        vector = hidden.values[text * hidden.stride :]
        if not squared_norm(vector, hidden.dim) < np.inf:
            return -1
        if not is_searched:
            score_labels(layer, search, hidden, counts, text)
        if counts[text, ROWS] == 0 and not guess_empty:
            n_found = np.int64(0)
        elif is_searched:
            n_found = _search_tree(layer, search, vector, k, np.float32(threshold), allowed)
        else:
            _activate(layer, search)
            if k > _MAX_HEAP_LABELS and 2 * k > layer.n_labels:
                n_found = min(
                    np.int64(k), _sort_flat(layer, search, np.float32(threshold), allowed)
                )
            else:
                n_found = _search_flat(layer, search, k, np.float32(threshold), allowed)
        previous = np.float32(1)
        for key in search.best[:n_found]:
            label = heap.item_of(key)
            probability = heap.score_of(key) if is_searched else search.probabilities[label]
            if not probability >= 0:
                return -1
            previous = min(previous, probability)  # rounding must not let a later one rise
            ranking.labels.items[end], ranking.probabilities[end] = label, previous
            end += 1
        ranking.labels.offsets[text + 1] = end
    return end


@helper
def _activate(layer: OutputLayer, search: Search) -> None:
    logits = search.logits if layer.is_calibrated else search.scores
    if layer.is_softmax:
        softmax(logits, layer.n_labels, search.probabilities)
    else:
        sigmoid(logits, layer.n_labels, search.probabilities)


@helper
def _sort_flat(
    layer: OutputLayer, search: Search, threshold: np.float32, allowed: Array
) -> np.int64:
    """`_search_flat` for all labels."""
    n_found = np.int64(0)
    for label in range(layer.n_labels):
        search.best[n_found] = heap.key_of(search.scores[label], label)
        is_allowed = len(allowed) == 0 or allowed[label]
        n_found += is_allowed and not search.probabilities[label] < threshold
    sort_by_score(search.best, n_found, search.spare_keys)
    return n_found


@helper
def _search_flat(
    layer: OutputLayer, search: Search, k: int, threshold: np.float32, allowed: Array
) -> np.int64:
    """Ranks by score, which still tells apart the probabilities that round to 0 or 1."""
    n_found, weakest = np.int64(0), np.float32(-np.inf)
    if k == 1 and len(allowed) == 0:
        peak = largest_score(search.scores, layer.n_labels)
        weakest = peak - np.float32(1e-6) * (np.float32(1) + abs(peak))
    for at in range(0, layer.n_labels, LANES):
        if not simd.lanes_above(simd.load(search.scores, at), weakest):
            continue
        for label in range(at, min(at + LANES, layer.n_labels)):
            score = search.scores[np.uint64(label)]
            if score <= weakest or search.probabilities[label] < threshold:
                continue
            if len(allowed) == 0 or allowed[label]:
                n_found = heap.offer(search.best, n_found, k, heap.key_of(score, label))
                if n_found == k:
                    weakest = heap.score_of(search.best[0])
    heap.sort(search.best, n_found)
    return n_found


@helper
def _search_tree(
    layer: OutputLayer, search: Search, vector: Array, k: int, threshold: np.float32, allowed: Array
) -> np.int64:
    """Depth first, likelier branch first, leaving every branch that cannot reach the best `k`."""
    tree, nodes, exact, smoothed = layer.tree, search.nodes, search.scores, search.probabilities
    # Labels that were asked for by name are given however unlikely they are.
    floor = np.float32(0) if len(allowed) else threshold + _TREE_SMOOTHING
    nodes[0], exact[0], smoothed[0] = len(tree.children), 1, 1
    n_waiting, n_found, weakest = 1, np.int64(0), threshold
    while n_waiting:
        n_waiting -= 1
        node, reach, smoothed_reach = (
            np.int64(nodes[n_waiting]),
            exact[n_waiting],
            smoothed[n_waiting],
        )
        if reach < weakest or smoothed_reach < floor:
            continue
        if node < tree.n_leaves:
            if len(allowed) == 0 or allowed[node]:
                n_found = heap.offer(search.best, n_found, k, heap.key_of(reach, node))
                if n_found == k:
                    weakest = heap.score_of(search.best[0])
            continue
        # Each step waits for the one before, so memory is asked a step ahead.
        for branch in (2 * (node - tree.n_leaves), 2 * (node - tree.n_leaves) + 1):
            child = max(0, int(tree.children[branch]) - tree.n_leaves)
            prefetch_row(layer.rows, child)
            prefetch(tree.children, 2 * child)
        score = dot_row(layer.rows, node - tree.n_leaves, vector)
        odds = np.exp(-abs(score))
        likely = np.float32(1) / (np.float32(1) + odds)
        likely_branch = 2 * (node - tree.n_leaves) + (score > 0)
        for branch, chance in ((likely_branch ^ 1, odds * likely), (likely_branch, likely)):
            nodes[n_waiting], exact[n_waiting] = tree.children[branch], reach * chance
            smoothed[n_waiting] = smoothed_reach * (chance + _TREE_SMOOTHING)
            n_waiting += 1
    heap.sort(search.best, n_found)
    return n_found
