"""Reads a model file's matrices."""

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import CACHE_LINE, Array, require_memory
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.formats import layout
from fasttext_py.formats.cursor import Cursor, require
from fasttext_py.model.quantized import N_CENTROIDS, QuantizedRows

# A smaller matrix is read even if mapping was asked for, which costs little.
_MIN_MAPPED_BYTES = 8 << 20
# Few enough to be still in the cache when they are checked for zeros.
_FLOATS_PER_READ = 1 << 17
# An index costs every lookup a cache miss, which is not worth it for fewer zero rows than this.
_MIN_ZERO_SHARE = 0.1
_TOO_LARGE = "the model's {}, unless it is loaded with mmap=True,"


def read_shape(
    cursor: Cursor, expected: tuple[int, int], part: str, extra_counts: tuple[int, ...] = ()
) -> int:
    """Check a matrix's shape. Returns how many more rows it has, as `extra_counts` allows."""
    found = cursor.fields(layout.SHAPE, part)
    n_extra: int = found[0] - expected[0]
    is_expected = found[1] == expected[1] and n_extra in (0, *extra_counts)
    require(is_expected, f"its {part} has the shape {found} instead of {expected}")
    return n_extra


def is_mappable(cursor: Cursor, shape: tuple[int, int], needs_slack: bool) -> bool:
    """Whether the next matrix is large, and lies in a plain file."""
    n_bytes = 4 * shape[0] * shape[1]
    if cursor.remaining is None or n_bytes < _MIN_MAPPED_BYTES:
        return False
    return cursor.remaining >= n_bytes + CACHE_LINE * needs_slack


def map_rows(cursor: Cursor, shape: tuple[int, int], part: str) -> Rows:
    """The next rows, left in the file."""
    n_rows, dim = shape
    return Rows(cursor.mapped(np.float32, n_rows * dim, part), dim, dim)


def read_rows(cursor: Cursor, shape: tuple[int, int], part: str) -> Rows:
    """The next rows."""
    n_rows, dim = shape
    cursor.expect(4 * n_rows * dim, part)
    require_memory(4 * n_rows * dim, _TOO_LARGE.format(part))
    rows = Rows.zeros(n_rows, dim, pad=False)
    cursor.fill(rows.values, part)
    return rows


def read_used_rows(
    cursor: Cursor, n_words: int, n_buckets: int, dim: int, part: str
) -> tuple[Rows, Array | None]:
    """The words' rows and those buckets' rows that are not zero, and which buckets those are.

    If nearly all buckets are used, all keep their rows, and there is no list.
    """
    cursor.expect(4 * (n_words + n_buckets) * dim, part)
    spans = spans_of(n_buckets, max(1, _FLOATS_PER_READ // dim))
    require_memory(4 * n_words * dim, _TOO_LARGE.format(part))
    # Memory that is never written costs nothing.
    room = Rows.zeros(n_words + n_buckets, dim, pad=False)
    cursor.fill(room.values[: n_words * dim], part)
    n_kept = n_words
    used_buckets = [np.empty(0, np.uint32)]
    for first, last in spans:
        values = room.values[n_kept * dim :][: (last - first) * dim]
        cursor.fill(values, part)
        kept = np.empty(last - first, np.uint32)
        n_used = _drop_zero_rows(values.view(np.uint32).reshape(-1, dim), kept)
        used_buckets.append(kept[:n_used] + np.uint32(first))
        n_kept += n_used
        if first == 0:
            # Hashing spreads the used buckets evenly, so the first ones tell how many there are.
            n_expected = n_words + n_used * n_buckets // last
            require_memory(4 * n_expected * dim, _TOO_LARGE.format(part))
    buckets = np.concatenate(used_buckets)
    if len(buckets) >= (1 - _MIN_ZERO_SHARE) * n_buckets:
        _restore_zero_rows(room.matrix[n_words:], buckets, spans)
        return room, None
    rows = room._replace(values=room.values[: n_kept * dim])
    if 4 * len(rows.values) < len(room.values):
        rows = Rows.of(rows.matrix, pad=False)  # some systems count even unwritten memory
    return rows, buckets


def _restore_zero_rows(matrix: Array, buckets: Array, spans: list[tuple[int, int]]) -> None:
    """Move the first rows of `matrix` back to the places `buckets`, from the end."""
    for first, last in reversed(spans):
        start, end = np.searchsorted(buckets, np.array([first, last], buckets.dtype))
        if end == last:
            return
        moved = matrix[start:end].copy()
        matrix[first:last] = 0
        matrix[buckets[start:end]] = moved


@kernel
def _drop_zero_rows(rows: Array, kept: Array) -> int:
    """Move up the rows that have any bit set, and list where they were. Returns their number."""
    n_kept = 0
    for index in range(len(rows)):
        row = rows[index]
        bits = row[0]
        if bits == 0:
            for column in range(len(row)):
                bits |= row[column]
        if bits == 0:
            continue
        if n_kept < index:
            moved = rows[n_kept]
            for column in range(len(row)):
                moved[column] = row[column]
        kept[n_kept] = index
        n_kept += 1
    return n_kept


def read_codes(cursor: Cursor, shape: tuple[int, int], part: str) -> QuantizedRows:
    """A quantized matrix, with its shape."""
    n_rows, dim = shape
    (has_norms,) = cursor.fields(layout.FLAG, part)
    read_shape(cursor, shape, part)
    (n_codes,) = cursor.fields(layout.CODE_COUNT, part)
    codes = cursor.array(np.uint8, n_codes, part)
    dsub, n_runs, centroids = _read_quantizer(cursor, dim, part)
    require(n_codes == n_rows * n_runs, f"its {part} has the wrong number of codes")
    rows = QuantizedRows.none()._replace(
        dim=dim, dsub=dsub, codes=codes.reshape(n_rows, n_runs).copy(), centroids=centroids
    )
    if not has_norms:
        return rows
    norm_codes = cursor.array(np.uint8, n_rows, part).copy()
    return rows._replace(norm_codes=norm_codes, norms=_read_quantizer(cursor, 1, part)[2])


def _read_quantizer(cursor: Cursor, dim: int, part: str) -> tuple[int, int, Array]:
    fields = _, n_runs, dsub, _ = cursor.fields(layout.QUANTIZER, part)
    is_sound = dsub > 0 and fields == layout.quantizer_fields(dim, dsub)
    require(is_sound, f"the quantizer of its {part} is malformed")
    centroids = cursor.array(np.float32, N_CENTROIDS * dim, part).copy()
    require(np.isfinite(centroids).all(), f"its {part} is not finite")
    return dsub, n_runs, centroids
