"""Makes room in a model for more words, buckets and labels, without changing what it has learnt."""

from dataclasses import replace
from itertools import compress

import numpy as np

from fasttext_py.compression.pruning import row_norms
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss
from fasttext_py.text.corpus import CorpusCounts
from fasttext_py.text.lists import Lists
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.tree_growth import grow_tree
from fasttext_py.training.weights import separate_rows, zero_output, zero_rows


def check_trainable(model: Model) -> None:
    """Refuse a model whose rows cannot learn any further."""
    if model.is_quantized:
        raise ValueError(
            "a quantized model cannot be trained further; "
            "keep a .bin, fitted without max_size, and continue from that"
        )


def trainable_copy(model: Model) -> Model:
    """The model with rows of its own, as floats."""
    return replace(
        model, input=Rows.of(take_rows(model.input)), output=Rows.of(take_rows(model.output))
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
        is_used = row_norms(model.input) > 0
        if model.training_state is not None:
            is_used |= model.training_state.features.n_texts > 0
        kept = np.flatnonzero(is_used[n_old_words:])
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

    new_rows = zero_rows if model.training_state is None else separate_rows
    rows, output = new_rows(n_rows, model.settings.dim), model.output
    moved(take_rows(model.input), rows.matrix)
    if not model.is_supervised:
        output = zero_output(words.size, model.settings.dim)
        output.matrix[word_places] = take_rows(model.output)
    state = model.training_state
    if state is not None:
        state = state.with_rows(lambda values: moved(values, np.zeros(n_rows, np.float32)))
    counts = added_counts.astype(np.int64)
    counts[word_places] += old.word_counts
    dictionary = replace(old, words=words, word_counts=np.maximum(1, counts), buckets=index)
    return replace(model, dictionary=dictionary, input=rows, output=output, training_state=state)


def with_labels(model: Model, totals: CorpusCounts) -> Model:
    """A classifier that also counts the labels of `totals`. New ones have zero output rows."""
    old, is_tree = model.dictionary, model.settings.loss == Loss.hs
    is_new = old.exact_label_ids(totals.label_names) < 0
    labels = old.labels + list(compress(totals.label_names, is_new))
    n_new = len(labels) - len(old.labels)
    # Each label's place among the old ones and then the new ones, and likewise each output row's.
    label_sources = row_sources = np.arange(len(labels))
    if is_tree:
        tree_counts, label_sources, row_sources = grow_tree(old.label_counts, n_new)
    dictionary = replace(
        old,
        labels=[labels[source] for source in label_sources],
        n_tokens=old.n_tokens + totals.n_tokens,
    )
    counts = np.pad(model.true_label_counts, (0, n_new))[label_sources]
    added_counts = np.rint(totals.label_counts).astype(np.int64)
    np.add.at(counts, dictionary.exact_label_ids(totals.label_names), added_counts)
    counts = np.maximum(1, counts)
    state = model.training_state
    if state is not None and (samples := state.label_samples) is not None:
        padded = Lists.of(samples.items, np.pad(samples.sizes, (0, n_new)))
        state = replace(state, label_samples=padded.take(label_sources))
    output = np.pad(take_rows(model.output), ((0, n_new), (0, 0)))[row_sources]
    return replace(
        model,
        dictionary=replace(dictionary, label_counts=tree_counts if is_tree else counts),
        output=Rows.of(output),
        training_state=state,
        seen_label_counts=counts if is_tree else None,
    )
