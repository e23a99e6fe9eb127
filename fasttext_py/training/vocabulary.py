"""Chooses the words and labels that a corpus's model will have."""

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.model.settings import Objective, Settings
from fasttext_py.text.corpus import CorpusCounts
from fasttext_py.text.tokens import MISSING, TokenTable


def choose_words(totals: CorpusCounts, settings: Settings) -> tuple[TokenTable, Array]:
    """The words that reach the minimum count, most frequent first, and their counts."""
    n_words = int((totals.counts >= settings.min_count).sum())
    needs_more_than_end = settings.objective != Objective.supervised and totals.end_of_text == 0
    if n_words <= needs_more_than_end:
        raise ValueError(
            f"no word occurs min_count={settings.min_count} times; lower the minimum count"
        )
    if n_words == totals.words.size:
        return totals.words, totals.counts
    return TokenTable.of(totals.words.tokens.select(slice(n_words))), totals.counts[:n_words]


def add_words(known: TokenTable, totals: CorpusCounts, min_count: int) -> tuple[TokenTable, Array]:
    """The `known` words and the new ones that reach `min_count`, and their counts in `totals`."""
    tokens = totals.words.tokens
    kept = np.flatnonzero((totals.counts >= min_count) | (known.find(tokens) != MISSING))
    words, ids = TokenTable.of(known.tokens).add(tokens.select(kept))
    return words, np.bincount(ids, totals.counts[kept], words.size)


def choose_labels(totals: CorpusCounts, settings: Settings) -> tuple[list[bytes], Array]:
    """The labels that reach their minimum count, most frequent first, and their counts."""
    counts = totals.label_counts
    kept = np.argsort(-counts, kind="stable")
    kept = kept[counts[kept] >= settings.min_count_label]
    if len(kept) == 0:
        raise ValueError(f"no label occurs minCountLabel={settings.min_count_label} times")
    return [totals.label_names[label] for label in kept], np.maximum(
        1, np.rint(counts[kept]).astype(np.int64)
    )
