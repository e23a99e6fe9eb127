"""Makes room in a model for more words, buckets and labels, without changing what it has learnt."""

from dataclasses import replace

import numpy as np

from fasttext_py.compression.pruning import row_norms
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss
from fasttext_py.text.corpus import Census
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.weights import zero_output, zero_rows

_MOST_TREE_WEIGHT = 10**15  # fastText's tree breaks at this count


def check_trainable(model: Model) -> None:
    """Refuse a model whose rows cannot learn any further."""
    if model.is_quantized:
        raise ValueError(
            "a quantized model cannot be trained further; "
            "keep a .bin, fitted without max_size, and continue from that"
        )


def with_rows(model: Model, words: TokenTable, added_counts: Array, buckets: Array) -> Model:
    """A copy with zero rows for what is new among `words`, which has all its own, and `buckets`."""
    old, n_buckets, n_old_words = (
        model.dictionary,
        model.settings.bucket,
        model.dictionary.words.size,
    )
    old_buckets, old_slots = old.buckets.pairs(n_buckets)
    # A file has a row for every bucket, but those that are zero need no memory.
    kept = np.argsort(old_slots)
    if old.buckets.is_complete:
        kept = np.flatnonzero(row_norms(model.input)[n_old_words:])
    uses = [(words.size + some).astype(np.uint32) for some in (old_buckets[kept], buckets)]
    index, n_rows = BucketIndex.complete(words.size), words.size + n_buckets
    if len(kept) < n_buckets or not old.buckets.is_complete:
        index = BucketIndex.by_first_use(words.size, n_buckets, uses)
        n_rows = words.size + len(index.slots)
    word_places = words.find(old.words.tokens)
    places, sources = (
        np.append(word_places, uses[0]),
        np.append(np.arange(n_old_words), n_old_words + old_slots[kept]),
    )

    def moved(values: Array, room: Array) -> Array:
        room[places] = values if len(sources) == len(values) else values[sources]
        return room

    rows, output = zero_rows(n_rows, model.settings.dim), model.output
    moved(take_rows(model.input), rows.matrix)
    if not model.is_supervised:
        output = zero_output(words.size, model.settings.dim)
        output.matrix[word_places] = take_rows(model.output)
    row_notes = {
        name: moved(values, np.zeros(n_rows, np.float32))
        for name, values in model.row_notes.items()
    }
    if "row_counts" in row_notes:
        row_notes["row_counts"][: words.size] += added_counts
    counts = added_counts.astype(np.int64)
    counts[word_places] += old.word_counts
    dictionary = replace(old, words=words, word_counts=np.maximum(1, counts), buckets=index)
    return replace(model, dictionary=dictionary, input=rows, output=output, row_notes=row_notes)


def with_labels(model: Model, census: Census) -> Model:
    """A classifier that also counts the labels of `census`. New ones have zero output rows."""
    old = model.dictionary
    new = [
        name
        for name, found in zip(census.label_names, old.label_ids(census.label_names), strict=True)
        if found < 0
    ]
    is_tree, n_new = model.settings.loss == Loss.hs, len(new)
    places = (n_new, 0) if is_tree else (0, n_new)
    dictionary = replace(
        old,
        labels=new + old.labels if is_tree else old.labels + new,
        n_tokens=old.n_tokens + census.n_tokens,
    )
    counts = np.pad(model.true_label_counts, places)
    np.add.at(
        counts,
        dictionary.label_ids(census.label_names),
        np.rint(census.label_counts).astype(np.int64),
    )
    counts, arrays = np.maximum(1, counts), model.arrays
    if is_tree:
        # New labels as heavy as the whole tree join it above its root, and leave it as it is.
        weight = sum(old.label_counts.tolist())
        if weight * (1 + n_new) >= _MOST_TREE_WEIGHT:
            raise ValueError("the label tree has no room for more labels; fit a new model")
        arrays, counts = (
            arrays | {"label_counts": counts},
            np.pad(old.label_counts, places, constant_values=weight),
        )
    output = np.pad(take_rows(model.output), ((0, n_new), (0, 0)))
    return replace(
        model,
        dictionary=replace(dictionary, label_counts=counts),
        output=Rows.of(output),
        arrays=arrays,
    )
