"""The words nearest to a vector, by cosine."""

import threading
from itertools import islice

import numpy as np

from fasttext_py.compute import heap
from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.settings import check_integer
from fasttext_py.text.spans import Spans
from fasttext_py.vectors.lookup import WordVectors, unit

# A tile of cosines stays in the cache between the product and the search for its best.
_COSINES_PER_TILE = 1 << 18
_QUERIES_PER_TILE = 256
_RUN = 128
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
        return nearest_rows(self._table_for(limit), queries, k, excluded)

    def named(self, ids: Array, cosines: Array) -> list[Neighbours]:
        """The result of `nearest` as (word, cosine) pairs."""
        is_found = ids >= 0
        pairs = zip(self.vectors.names(ids[is_found]), cosines[is_found].tolist(), strict=True)
        return [list(islice(pairs, size)) for size in is_found.sum(axis=1).tolist()]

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


def nearest_among(
    vectors: Array, queries: Array, k: int, limit: int | None
) -> list[list[tuple[int, float]]]:
    """Each query's `k` nearest among the first `limit` `vectors`, as (row, cosine) pairs."""
    if limit is not None:
        vectors = vectors[: check_integer("limit", limit, 1)]
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    scales = 1 / np.where(lengths > 0, lengths, np.float32(1))
    ids, cosines = nearest_rows(vectors, queries, k, np.empty((len(queries), 0), np.int32), scales)
    return [
        list(zip(rows, values, strict=True))
        for rows, values in zip(ids.tolist(), cosines.tolist(), strict=True)
    ]


def nearest_rows(
    table: Array, queries: Array, k: int, excluded: Array, scales: Array | None = None
) -> tuple[Array, Array]:
    """`NeighbourSearch.nearest` in a `table` whose rows, times any `scales`, have unit length."""
    k = min(check_integer("k", k, 1, 2**63 - 1), len(table))
    ids = np.full((len(queries), k), -1)
    cosines = np.zeros((len(queries), k), np.float32)
    for span in spans_of(len(queries) if k else 0, _QUERIES_PER_TILE):
        some = slice(*span)
        units = unit(queries[some])
        heaps = np.empty((len(units), k + 1), np.uint64)
        sizes = np.zeros(len(units), np.int64)
        for first, last in spans_of(len(table), _COSINES_PER_TILE // len(units)):
            rows = table[first:last]
            # BLAS has a faster routine for a single vector.
            tile = (rows @ units[0])[None] if len(units) == 1 else units @ rows.T
            if scales is not None:
                tile *= scales[first:last]
            _keep_best(tile, first, excluded[some], heaps, sizes)
        _list_best(heaps, sizes, ids[some], cosines[some])
    return ids, cosines


@kernel
def _keep_best(tile: Array, first: int, excluded: Array, heaps: Array, sizes: Array) -> None:
    """Offer each query's heap its cosines, which are those of the rows from `first` on."""
    k = heaps.shape[1] - 1
    for query in range(len(tile)):
        cosines, keys, size = tile[query], heaps[query], sizes[query]
        for row in excluded[query]:
            if first <= row < first + len(cosines):
                cosines[row - first] = -np.inf
        weakest = heap.score_of(keys[0]) if size == k else np.float32(-np.inf)
        for start in range(0, len(cosines), _RUN):
            # Few runs have a cosine to keep, and a count needs no branch.
            run, n_better = cosines[start : start + _RUN], 0
            for place in range(len(run)):
                n_better += run[place] > weakest
            for place in range(len(run) if n_better else 0):
                if run[place] > weakest:
                    size = heap.offer(keys, size, k, heap.key_of(run[place], first + start + place))
                    if size == k:
                        weakest = heap.score_of(keys[0])
        sizes[query] = size


@kernel
def _list_best(heaps: Array, sizes: Array, ids: Array, cosines: Array) -> None:
    for query in range(len(heaps)):
        keys = heaps[query]
        heap.sort(keys, sizes[query])
        for place in range(sizes[query]):
            ids[query, place] = heap.item_of(keys[place])
            cosines[query, place] = heap.score_of(keys[place])
