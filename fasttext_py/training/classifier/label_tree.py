"""Orders the labels so that similar ones share branches of fastText's tree.

Every reader rebuilds the tree from the labels' stored order and counts. With equal counts its
shape is balanced, so the order alone decides which labels are neighbours.
"""

import functools
from dataclasses import replace

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array, offsets_of
from fasttext_py.compute.random import mix
from fasttext_py.compute.shards import Shards
from fasttext_py.model.model import Model
from fasttext_py.model.tree import Tree
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.classifier.examples import Examples

# Few labels are hashed into many columns, and then reduced to their main axes.
_WIDE, _NARROW, _MAX_REDUCED_LABELS = 4096, 128, 1500
_POWER_ROUNDS, _MEANS_ROUNDS = 8, 3
_MIXER = np.uint64(0xA0761D6478BD642F)


def with_similar_labels_together(
    model: Model, examples: Shards[Examples], row_rates: Array, generator: np.random.Generator
) -> tuple[Model, Shards[Examples]]:
    """An untrained model with a balanced tree, and its examples with the labels' new ids."""
    labels, counts = model.dictionary.labels, model.dictionary.label_counts
    arrange = functools.partial(
        _arrange_labels, n_labels=len(labels), weights=np.sqrt(row_rates), generator=generator
    )
    order = examples.on_first(arrange)
    dictionary = replace(
        model.dictionary,
        labels=[labels[label] for label in order],
        label_counts=np.ones_like(counts),
    )
    examples = examples.derive(
        lambda some: some.labels.renumbered(np.argsort(order)),
        lambda some, renumbered: replace(some, labels=renumbered),
    )
    return replace(model, dictionary=dictionary, seen_label_counts=counts[order]), examples


def _arrange_labels(
    examples: Examples, n_labels: int, weights: Array, generator: np.random.Generator
) -> Array:
    """For each leaf of the balanced tree, the label to put there."""
    sketches = _sketch_labels(examples, n_labels, weights)
    tree = Tree.of(np.ones(n_labels))
    children, sizes = (
        tree.children.reshape(-1, 2).astype(np.int64),
        np.ones(2 * n_labels - 1, np.int64),
    )
    for inner, pair in enumerate(children.tolist()):
        sizes[n_labels + inner] = sizes[pair[0]] + sizes[pair[1]]

    # The nodes of one level own consecutive runs of `labels`, and all are split at once.
    labels, nodes = np.arange(n_labels), np.array([2 * n_labels - 2])
    while len(nodes) < n_labels:
        is_inner = nodes >= n_labels
        pairs = np.where(is_inner[:, None], children[(nodes - n_labels) * is_inner], nodes[:, None])
        labels = labels[_bisect(sketches[labels], sizes[nodes], sizes[pairs[:, 0]], generator)]
        nodes = pairs[np.column_stack((np.ones_like(is_inner), is_inner))]
    return labels[np.argsort(nodes)]


def _bisect(
    points: Array, sizes: Array, left_sizes: Array, generator: np.random.Generator
) -> Array:
    """An order that parts each run of points along its main axis, refined by 2-means."""
    from scipy.sparse import csr_array  # slow to import, and only trees need it

    runs, offsets, places = (
        np.repeat(np.arange(len(sizes)), sizes),
        offsets_of(sizes),
        np.arange(len(points)),
    )

    def sum_runs(weights: Array) -> Array:
        return csr_array((weights.astype(np.float32), places, offsets)) @ points

    points = points - sum_runs(1 / sizes[runs])[runs]
    is_left = places - offsets[runs] < left_sizes[runs]
    loads = generator.standard_normal(len(points), np.float32)
    for round_number in range(_POWER_ROUNDS + _MEANS_ROUNDS):
        axes = sum_runs(loads)
        axes /= np.sqrt(np.einsum("ij,ij->i", axes, axes))[:, None] + np.float32(1e-20)
        loads = np.einsum("ij,ij->i", points, axes[runs])
        if round_number >= _POWER_ROUNDS - 1:
            order = np.lexsort((-loads, runs))
            loads[order] = is_left
    return order


def _sketch_labels(examples: Examples, n_labels: int, weights: Array) -> Array:
    """Each label's mean text, hashed down to a few columns and made unit length."""
    width = _WIDE if n_labels <= _MAX_REDUCED_LABELS else _NARROW
    sketches = np.zeros((n_labels, width), np.float32)
    texts, labels, lengths = examples.labels.owners, examples.labels.items, examples.text_divisors
    if len(examples.is_withheld):
        is_shown = ~examples.is_withheld[texts]
        texts, labels = texts[is_shown], labels[is_shown]
    for span, rows in examples.rows_in_batches(texts):
        _add_to_sketches(rows, labels[span], weights, lengths[texts[span]], sketches)
    sketches /= np.linalg.norm(sketches, axis=1, keepdims=True) + np.float32(1e-20)
    if width == _NARROW:
        return sketches
    strengths, axes = np.linalg.eigh(sketches @ sketches.T)
    return np.ascontiguousarray((axes * np.sqrt(np.abs(strengths)))[:, -_NARROW:])


@kernel
def _add_to_sketches(
    rows: Lists, labels: Array, weights: Array, lengths: Array, sketches: Array
) -> None:
    for index in range(len(labels)):
        for row in items_of(rows, index):
            bits = mix(np.uint64(row) ^ _MIXER, _MIXER)
            column = (bits >> np.uint64(32)) * np.uint64(sketches.shape[1]) >> np.uint64(32)
            sign = 2 * np.int64(bits & np.uint64(1)) - 1
            sketches[labels[index], column] += sign * weights[row] / lengths[index]
