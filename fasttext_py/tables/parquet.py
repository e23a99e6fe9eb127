"""Parquet, through pyarrow."""

import contextlib
import json
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from fasttext_py.tables.cells import Cell, FieldPath, as_cells, field_at, without_surrogates
from fasttext_py.tables.table import SAMPLED_ROWS, Writer

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
except ImportError:
    raise ValueError('reading Parquet needs pyarrow: pip install "fasttext-py[parquet]"') from None

_BATCH_BYTES = 1 << 22
_MAX_ROWS_PER_BATCH = 1 << 15
_MAX_NANOSECOND_SECONDS = 2**63 // 10**9  # from 1970, either way
# Spark takes a file's columns from this entry of its footer, and not from the file's own schema.
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_SPARK_TYPES: dict[type, Any] = {
    str: "string",
    float: "double",
    list[str]: {"type": "array", "elementType": "string", "containsNull": True},
    list[float]: {"type": "array", "elementType": "double", "containsNull": True},
}
_ARROW_TYPES = {
    str: pa.string(),
    float: pa.float64(),
    list[str]: pa.list_(pa.string()),
    list[float]: pa.list_(pa.float64()),
}


class Batch(NamedTuple):
    """An Arrow record batch, and where it stands."""

    records: Any
    path: str
    first_row: int


class ParquetTable:
    """See `Table`. The stream must be seekable."""

    def __init__(self, stream: IO[bytes], path: str) -> None:
        self._path = path
        with self._naming_faults():
            self._file = _open(stream, "us")
            # INT96 spans every year in nanoseconds, and Arrow can keep only one or the other.
            self._int96 = [leaf.path for leaf in self._leaves if leaf.physical_type == "INT96"]
            if self._int96 and not self._is_from_spark and self._fits_in_nanoseconds():
                self._file = _open(stream, "ns")
            self._schema = self._file.schema_arrow
            nothing = pa.RecordBatch.from_pylist([], self._schema)
            self.sample = Batch(next(self._file.iter_batches(SAMPLED_ROWS), nothing), path, 1)
        self._fields: list[tuple[int, FieldPath]] = [(at, ()) for at in range(len(self._schema))]
        for column, field in enumerate(self._schema):
            self._fields += [(column, inner) for inner in _nested_paths(field.type)]
        self.names = [".".join((self._schema[at].name, *inner)) for at, inner in self._fields]
        self.remarks: list[str] = []

    @contextlib.contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self._path} is not a usable Parquet file: {error}") from None

    @property
    def _leaves(self) -> list[Any]:
        return [self._file.schema.column(leaf) for leaf in range(len(self._file.schema))]

    @property
    def _is_from_spark(self) -> bool:
        return _SPARK_SCHEMA in (self._file.metadata.metadata or {})

    def _fits_in_nanoseconds(self) -> bool:
        for batch in self._file.iter_batches(columns=self._int96):
            for times in (leaf for column in batch.columns for leaf in _timestamps_in(column)):
                microseconds = pc.max(pc.abs(times.cast(pa.int64()))).as_py() or 0
                if microseconds >= _MAX_NANOSECOND_SECONDS * 10**6:
                    return False
        return True

    def batches(self) -> Iterator[Batch]:
        """See `Table`."""
        sample = self.sample.records
        n_rows = _BATCH_BYTES * sample.num_rows // max(1, sample.get_total_buffer_size())
        first_row = 1
        with self._naming_faults():
            for records in self._file.iter_batches(max(1, min(n_rows, _MAX_ROWS_PER_BATCH))):
                yield Batch(records, self._path, first_row)
                first_row += records.num_rows

    def cells(self, batch: Batch, column: int) -> list[Cell]:
        """See `Table`."""
        outer, inner = self._fields[column]
        array = batch.records.column(outer)
        try:
            values = array.to_pylist()
        except UnicodeDecodeError:  # Spark lets a string hold any bytes
            values = array.cast(pa.large_binary()).to_pylist()
        except (OverflowError, ValueError):  # a date past Python's range
            values = array.cast(pa.string()).to_pylist()
        if pa.types.is_map(array.type):
            values = [dict(pairs or ()) for pairs in values]
        return as_cells([field_at(value, inner) for value in values] if inner else values)

    def place(self, batch: Batch, row: int) -> str:
        """See `Table`."""
        return f"{batch.path}, row {batch.first_row + row}"

    @contextlib.contextmanager
    def writing(self, stream: IO[bytes], added: dict[str, type]) -> Iterator[Writer]:
        """See `Table`. The other columns keep their types."""
        types = [_ARROW_TYPES[kind] for kind in added.values()]
        fields = [*self._schema, *zip(added, types, strict=True)]
        schema = pa.schema(fields, self._footer_with(added))

        def write(batch: Batch, columns: list[list[Any]], is_kept: list[bool]) -> None:
            own = self._with_own_types(batch).columns
            records = pa.record_batch([*own, *map(_array_of, columns, types)], schema=schema)
            writer.write(records if all(is_kept) else _filtered(records, is_kept))

        # pyarrow writes all timestamps as INT96 or none. Spark reads either by its footer.
        has_others = any(leaf.logical_type.type == "TIMESTAMP" for leaf in self._leaves)
        as_int96 = bool(self._int96) and not has_others
        with pq.ParquetWriter(stream, schema, use_deprecated_int96_timestamps=as_int96) as writer:
            yield write

    def _footer_with(self, added: dict[str, type]) -> dict[bytes, bytes]:
        footer = dict(self._schema.metadata or {})
        if _SPARK_SCHEMA in footer:
            try:
                described = json.loads(footer[_SPARK_SCHEMA])
                described["fields"] += [
                    {"name": name, "type": _SPARK_TYPES[kind], "nullable": True, "metadata": {}}
                    for name, kind in added.items()
                ]
                footer[_SPARK_SCHEMA] = json.dumps(described).encode()
            except (KeyError, TypeError, ValueError):  # Spark before 1.2 wrote no JSON
                del footer[_SPARK_SCHEMA]
        return footer

    def _with_own_types(self, batch: Batch) -> Any:
        """Another file's column may have another type, for one if it is all null."""
        if batch.records.schema.equals(self._schema):
            return batch.records
        try:
            cast = batch.records.cast(self._schema)
        except (pa.ArrowException, ValueError):
            cast = None
        for own, other in zip(self._schema.types, batch.records.schema.types, strict=True):
            if cast is None or not _are_alike(own, other):
                raise ValueError(
                    f"the columns of {batch.path} have other types than those of {self._path}, "
                    "so the two cannot be written as one table"
                )
        return cast


def _open(stream: IO[bytes], int96_unit: str) -> Any:
    return pq.ParquetFile(
        stream, buffer_size=_BATCH_BYTES, pre_buffer=False, coerce_int96_timestamp_unit=int96_unit
    )


def _are_alike(first: Any, second: Any) -> bool:
    """Whether a cast from the second type leaves the values as they are."""
    first, second = (
        kind.value_type if pa.types.is_dictionary(kind) else kind for kind in (first, second)
    )
    both_strings = {first, second} <= {pa.string(), pa.large_string(), pa.string_view()}
    both_times = all(map(pa.types.is_timestamp, (first, second))) and first.tz == second.tz
    return first == second or pa.types.is_null(second) or both_strings or both_times


def _nested_paths(kind: Any) -> list[FieldPath]:
    """The fields of a struct, or of a list of structs."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return _nested_paths(kind.value_type)
    if not pa.types.is_struct(kind):
        return []
    return [(field.name, *inner) for field in kind for inner in [(), *_nested_paths(field.type)]]


def _timestamps_in(array: Any) -> list[Any]:
    if pa.types.is_struct(array.type):
        return [leaf for child in array.flatten() for leaf in _timestamps_in(child)]
    if pa.types.is_nested(array.type):
        return _timestamps_in(array.values)
    return [array] if pa.types.is_timestamp(array.type) else []


def _array_of(values: list[Any], kind: Any) -> Any:
    try:
        return pa.array(values, kind)
    except UnicodeEncodeError:  # a model's label may be any bytes
        return pa.array(without_surrogates(values), kind)


def _filtered(records: Any, is_kept: list[bool]) -> Any:
    try:
        return records.filter(pa.array(is_kept))
    except pa.ArrowNotImplementedError:  # string views; slices are far slower
        edges = np.flatnonzero(np.diff(is_kept, prepend=False, append=False)).tolist()
        runs = [records[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        return pa.Table.from_batches(runs, records.schema)
