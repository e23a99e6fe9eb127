"""Holds texts out: at random, by label, and with copies and near copies on one side."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.memory import Array, offsets_of
from fasttext_py.compute.shards import Shards
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.lists import Lists
from fasttext_py.text.near_copies import MinHasher, find_originals
from fasttext_py.text.shard import Shard

N_FOLDS = 5

_MAX_FOLD_SIZE = 2000
# With fewer distinct texts than this, new texts will be copies too, so copies count as texts.
_MIN_DISTINCT_TEXTS = 2 * N_FOLDS


class Split(NamedTuple):
    """Held-out texts, of which no two are copies, and the texts that are no copies of them."""

    held: Shard
    rest: Corpus


class Withholding(NamedTuple):
    """Held-out texts that stay in their shards, to be learnt after they have been scored."""

    held: Shard
    with_copies: Shard  # the marked texts of the first shard
    shards: Shards[Shard]


class Splitter:
    """Draws the held-out texts from the first shard, which is a sample of all."""

    def __init__(self, corpus: Corpus, generator: np.random.Generator, n_threads: int = 1) -> None:
        self._shards, self._first = corpus.shards, corpus.shards[0]
        self._hasher = MinHasher(self._first, n_threads)
        self._signatures = self._hasher.signatures(self._first)
        self.n_texts = self._first.texts.size
        places = np.arange(self.n_texts)
        is_distinct = find_originals(self._signatures, self._signatures) >= places
        self.n_copies = self.n_texts - int(is_distinct.sum())
        self._has_distinct_texts = self.n_texts - self.n_copies >= _MIN_DISTINCT_TEXTS
        distinct = places[is_distinct] if self._has_distinct_texts else places
        labels = self._first.labels.of_texts
        self._candidates = distinct[_stratified_order(labels.take(distinct), generator)]
        self._sampling_order = _stratified_order(labels, generator)
        self.n_distinct = len(distinct)

    @property
    def fold_size(self) -> int:
        """The texts that one of the `folds` holds out."""
        return min(self.n_distinct // N_FOLDS, _MAX_FOLD_SIZE)

    def folds(self, min_held: int, max_learnt: int | None = None) -> Iterator[Split]:
        """The first folds of a cross-validation, as many as hold out `min_held` texts in all."""
        size = self.fold_size
        for start in range(0, min(min_held, N_FOLDS * size), max(1, size)):
            yield self._split(self._candidates[start : start + size], max_learnt)

    def split(self, n_held: int) -> Split:
        """Hold out about `n_held` texts: at least one, and never all."""
        if self.n_distinct < 2:
            raise ValueError("there are too few texts to hold any out")
        # What is left of the first of many shards must still be a sample of all.
        max_held = self.n_distinct - 1 if self._shards.is_single else self.n_distinct // 2
        return self._split(self._candidates[: max(1, min(n_held, max_held))], None)

    def withhold(self) -> Withholding:
        """Mark the first fold and its copies, instead of leaving them out."""
        held = self._candidates[: self.fold_size]
        masks = list(self._held_or_copies(held))
        shards = self._shards.paired(
            Shards.of(masks, is_single=True), lambda shard, mask: replace(shard, is_withheld=mask)
        )
        withheld = self._first.select(np.flatnonzero(masks[0]))
        return Withholding(self._first.select(held), withheld, shards)

    def _split(self, held: Array, max_learnt: int | None) -> Split:
        def remaining_shards() -> Iterator[Shard]:
            masks = self._held_or_copies(held)
            learnt = self._sampling_order[~next(masks)[self._sampling_order]][:max_learnt]
            yield self._first.select(np.sort(learnt))
            for index, is_held in enumerate(masks, 1):
                if not is_held.all():
                    yield self._shards[index].select(np.flatnonzero(~is_held))

        rest = Corpus.of(Shards.of(remaining_shards(), self._shards.is_single))
        return Split(self._first.select(held), rest)

    def _held_or_copies(self, held: Array) -> Iterator[Array]:
        """For each shard, which of its texts are among `held` or copies of them."""
        held_signatures = self._signatures[held if self._has_distinct_texts else held[:0]]
        is_held = find_originals(held_signatures, self._signatures) < len(held_signatures)
        is_held[held] = True
        yield is_held
        for index in range(1, len(self._shards)):
            signatures = self._hasher.signatures(self._shards[index])
            yield find_originals(held_signatures, signatures) < len(held_signatures)


def _stratified_order(labels: Lists, generator: np.random.Generator) -> Array:
    """A random order of the texts in which every stretch has each label's share of them."""
    groups = np.zeros(labels.size, np.int64)
    groups[labels.owners] = 1 + labels.items
    by_group = np.lexsort((generator.random(labels.size), groups))
    sizes, groups = np.bincount(groups), groups[by_group]
    ranks = np.arange(labels.size) - offsets_of(sizes)[groups]
    places = (ranks + generator.random(labels.size)) / sizes[groups]
    return by_group[np.argsort(places)]
