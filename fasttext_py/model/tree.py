"""The Huffman tree of hierarchical softmax, which every reader rebuilds from the stored counts."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array


class Tree(NamedTuple):
    """Nodes below `n_leaves` are leaves. Node `n_leaves + j` decides with output row `j`."""

    n_leaves: int
    children: Array  # at 2j the left child of inner node j, at 2j + 1 the right one
    branches: Array  # for each node but the root, its place in `children`
    depth: int

    @classmethod
    def of(cls, counts: Array) -> "Tree":
        """The tree that fastText builds for these counts, whether or not they are sorted."""
        n_leaves = len(counts)
        n_branches = max(0, 2 * n_leaves - 2)
        tree = cls(n_leaves, np.empty(n_branches, np.uint32), np.empty(n_branches, np.uint32), 0)
        if n_leaves < 2:
            return tree
        weights = np.pad(counts.astype(np.int64), (0, n_leaves - 1))
        heights = np.zeros_like(weights)
        _join_lightest(weights, heights, tree)
        return tree._replace(depth=int(heights[-1]))


@kernel
def _join_lightest(weights: Array, heights: Array, tree: Tree) -> None:
    next_leaf, next_inner = tree.n_leaves - 1, tree.n_leaves
    for branch in range(len(tree.children)):
        parent = tree.n_leaves + branch // 2
        if next_leaf >= 0 and (next_inner == parent or weights[next_leaf] < weights[next_inner]):
            child, next_leaf = next_leaf, next_leaf - 1
        else:
            child, next_inner = next_inner, next_inner + 1
        tree.children[branch], tree.branches[child] = child, branch
        weights[parent] += weights[child]
        heights[parent] = max(heights[parent], heights[child] + 1)
