"""The words nearest to a vector, by cosine."""

import threading

import numpy as np

from fasttext_py.compute import heap
from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.settings import check_integer
from fasttext_py.text.spans import Spans
from fasttext_py.vectors.lookup import WordVectors, unit

_MAX_COSINES_AT_ONCE = 1 << 24
_WORDS_AT_ONCE = 1 << 12

Neighbours = list[tuple[str, float]]


class NeighbourSearch:
    """Builds its table of unit vectors on first use, and only as far as `limit` asks."""

    def __init__(self, vectors: WordVectors) -> None:
        self.vectors = vectors
        self._table = np.empty((0, vectors.model.settings.dim), np.float32)
        self._building = threading.Lock()

    def similar(self, words: Spans, k: int, limit: int | None = None) -> list[Neighbours]:
        """Each word's `k` nearest among the `limit` most frequent, itself aside."""
        excluded = self.vectors.ids_of(words)[:, None]
        return self.named(*self.nearest(self.vectors.of(words), k, excluded, limit))

    def analogies(self, triples: Spans, k: int, limit: int | None = None) -> tuple[Array, Array]:
        """`nearest` to A - B + C for each three words, those three aside."""
        units = unit(self.vectors.of(triples))
        excluded = self.vectors.ids_of(triples).reshape(-1, 3)
        return self.nearest(units[0::3] - units[1::3] + units[2::3], k, excluded, limit)

    def nearest(
        self, queries: Array, k: int, excluded: Array, limit: int | None = None
    ) -> tuple[Array, Array]:
        """The ids and cosines of each query's neighbours. The id is -1 where the words run out."""
        table = self._table_for(limit)
        k = min(check_integer("k", k, 1, 2**63 - 1), len(table))
        ids, cosines = np.full((len(queries), k), -1), np.zeros((len(queries), k), np.float32)
        for span in spans_of(
            len(queries) if k else 0, max(1, _MAX_COSINES_AT_ONCE // max(1, len(table)))
        ):
            some = slice(*span)
            units = unit(queries[some])
            # BLAS has a faster routine for a single vector.
            all_cosines = (table @ units[0])[None] if len(units) == 1 else units @ table.T
            _keep_best(
                all_cosines, excluded[some], np.empty(k + 1, np.uint64), ids[some], cosines[some]
            )
        return ids, cosines

    def named(self, ids: Array, cosines: Array) -> list[Neighbours]:
        """The result of `nearest` as (word, cosine) pairs."""
        return [
            list(zip(self.vectors.names(found[found >= 0]), values.tolist(), strict=False))
            for found, values in zip(ids, cosines, strict=True)
        ]

    def _table_for(self, limit: int | None) -> Array:
        words = self.vectors.vocabulary
        size = words.size if limit is None else min(words.size, check_integer("limit", limit, 1))
        with self._building:
            if len(self._table) < size:
                table = np.empty((size, self._table.shape[1]), np.float32)
                for span in spans_of(size, _WORDS_AT_ONCE):
                    table[slice(*span)] = unit(self.vectors.of(words.select(slice(*span))))
                self._table = table
            return self._table[:size]


@kernel
def _keep_best(
    all_cosines: Array, excluded: Array, keys: Array, ids: Array, cosines: Array
) -> None:
    k = ids.shape[1]
    for query in range(len(all_cosines)):
        row = all_cosines[query]
        for word in excluded[query]:
            if 0 <= word < len(row):
                row[word] = -np.inf
        n_found, weakest = np.int64(0), np.float32(-np.inf)
        for word in range(len(row)):
            if row[word] > weakest:
                n_found = heap.offer(keys, n_found, k, heap.key_of(row[word], word))
                if n_found == k:
                    weakest = heap.score_of(keys[0])
        heap.sort(keys, n_found)
        for place in range(n_found):
            ids[query, place], cosines[query, place] = (
                heap.item_of(keys[place]),
                heap.score_of(keys[place]),
            )
