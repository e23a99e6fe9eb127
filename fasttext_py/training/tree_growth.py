"""Adds labels to the tree of a hierarchical softmax, and leaves its inner nodes as they are.

Every reader rebuilds the tree from the labels' counts, lightest first. Added labels are as heavy as
the whole first tree, so they and its root become the leaves of a balanced tree above it. That top
tree grows as a heap does: each new label shares a new node with one of the shallowest leaves.
"""

from collections import deque

import numpy as np

from fasttext_py.compute.memory import Array

_FIRST_TREE = -1
_MIN_WEIGHT = 4  # two leaves of the top tree must outweigh any one


def grow_tree(counts: Array, n_new: int) -> tuple[Array, Array, Array]:
    """The counts for a tree with `n_new` more labels, and the sources of its labels and its rows.

    A source of `len(counts)` or more is a new label or a new row.
    """
    n_old = len(counts)
    if n_new == 0:
        return counts, np.arange(n_old), np.arange(n_old)
    n_top = _count_top_labels(counts)
    first_counts = counts[n_top:]
    if first_counts.sum() < _MIN_WEIGHT:
        first_counts = _MIN_WEIGHT * np.maximum(1, first_counts)
    weight = int(first_counts.sum())

    # The top tree's leaves in the order in which they are joined, which is from the last label.
    leaves = deque(range(n_top - 1, -1, -1))
    if len(first_counts):
        leaves.insert(int(np.count_nonzero(counts[:n_top] < counts[n_top:].sum())), _FIRST_TREE)
    for label in range(n_old, n_old + n_new):
        leaves.extendleft((label, leaves.pop()))
    n_lighter = leaves.index(_FIRST_TREE) if len(first_counts) else 0
    top_labels = [leaf for leaf in reversed(leaves) if leaf != _FIRST_TREE]
    top_counts = np.full(len(top_labels), max(1, weight))
    top_counts[len(top_labels) - n_lighter :] -= 1

    # Inner nodes are numbered as they are made: the first tree's, the newest, and then the others.
    n_first_nodes = max(0, len(first_counts) - 1)
    rows = np.insert(np.arange(n_old), n_first_nodes, np.arange(n_old, n_old + n_new))
    return np.append(top_counts, first_counts), np.append(top_labels, np.arange(n_top, n_old)), rows


def _count_top_labels(counts: Array) -> int:
    """How many of the first labels are leaves of the top tree. A lone label is one."""
    if len(counts) == 1:
        return 1
    rest_weights = np.cumsum(counts[::-1])[::-1]
    for n_top in range(len(counts) - 2, 0, -1):
        weight = rest_weights[n_top]
        if weight >= _MIN_WEIGHT and weight - 1 <= counts[n_top - 1] <= counts[0] <= weight:
            return n_top
    return 0
