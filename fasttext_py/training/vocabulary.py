"""Chooses the words and labels that a corpus's model will have."""

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.model.settings import Objective, Settings
from fasttext_py.text.corpus import Census
from fasttext_py.text.tokens import MISSING, TokenTable


def choose_words(census: Census, settings: Settings) -> tuple[TokenTable, Array]:
    """The words that reach the minimum count, most frequent first, and their counts."""
    n_words = int((census.counts >= settings.min_count).sum())
    needs_more_than_end = settings.objective != Objective.supervised and census.end_of_text == 0
    if n_words <= needs_more_than_end:
        raise ValueError(
            f"no word occurs min_count={settings.min_count} times; lower the minimum count"
        )
    if n_words == census.words.size:
        return census.words, census.counts
    return TokenTable.of(census.words.tokens.select(slice(n_words))), census.counts[:n_words]


def add_words(known: TokenTable, census: Census, min_count: int) -> tuple[TokenTable, Array]:
    """The `known` words and the new ones that reach `min_count`, and their counts in `census`."""
    tokens = census.words.tokens
    kept = np.flatnonzero((census.counts >= min_count) | (known.find(tokens) != MISSING))
    words, ids = TokenTable.of(known.tokens).add(tokens.select(kept))
    return words, np.bincount(ids, census.counts[kept], words.size)


def choose_labels(census: Census, settings: Settings) -> tuple[list[bytes], Array]:
    """The labels that reach their minimum count, most frequent first, and their counts."""
    counts = census.label_counts
    kept = np.argsort(-counts, kind="stable")
    kept = kept[counts[kept] >= settings.min_count_label]
    if len(kept) == 0:
        raise ValueError(f"no label occurs minCountLabel={settings.min_count_label} times")
    return [census.label_names[label] for label in kept], np.maximum(
        1, np.rint(counts[kept]).astype(np.int64)
    )
