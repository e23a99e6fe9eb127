"""Parquet, through pyarrow."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from fasttext_py.tables.table import SAMPLED_ROWS, Cell, Writer, as_cell

_BATCH_BYTES, _MAX_ROWS_PER_BATCH = 1 << 22, 1 << 15


class ParquetTable:
    """A batch is an Arrow record batch."""

    def __init__(
        self, stream: IO[bytes], path: str, is_plain_file: bool, resources: contextlib.ExitStack
    ) -> None:
        try:
            import pyarrow.parquet
        except ImportError:
            raise ValueError(f"reading {path} needs pyarrow: pip install pyarrow") from None
        self._arrow, self._path = pyarrow, path
        if not is_plain_file:  # Parquet is read from its end
            copy = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(stream, copy)
            stream = copy
        with self._naming_faults():
            self._file = pyarrow.parquet.ParquetFile(
                stream, buffer_size=_BATCH_BYTES, pre_buffer=False
            )
            nothing = pyarrow.RecordBatch.from_pylist([], self._file.schema_arrow)
            self.sample = next(self._file.iter_batches(SAMPLED_ROWS), nothing)
        self.names: list[str] = self.sample.schema.names
        self.remarks: list[str] = []

    @contextlib.contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except (self._arrow.ArrowException, OSError) as error:
            raise ValueError(f"{self._path} is not a usable Parquet file: {error}") from None

    def batches(self) -> Iterator[Any]:
        """See `Table`."""
        n_rows = _BATCH_BYTES * self.sample.num_rows // max(1, self.sample.get_total_buffer_size())
        with self._naming_faults():
            yield from self._file.iter_batches(max(1, min(n_rows, _MAX_ROWS_PER_BATCH)))

    def cells(self, batch: Any, column: int) -> list[Cell]:
        """See `Table`."""
        return list(map(as_cell, batch.column(column).to_pylist()))

    @contextlib.contextmanager
    def writing(self, stream: IO[bytes], added: dict[str, type]) -> Iterator[Writer]:
        """See `Table`. The other columns keep their types."""
        arrow, schema = self._arrow, self.sample.schema
        types = [arrow.string() if kind is str else arrow.float64() for kind in added.values()]
        schema = arrow.schema([*schema, *zip(added, types, strict=True)], schema.metadata)

        def write(batch: Any, columns: list[list[Any]], is_kept: list[bool]) -> None:
            batch = arrow.record_batch(
                [*batch.columns, *map(arrow.array, columns, types)], schema=schema
            )
            writer.write(batch if all(is_kept) else self._filtered(batch, is_kept))

        with arrow.parquet.ParquetWriter(stream, schema) as writer:
            yield write

    def _filtered(self, batch: Any, is_kept: list[bool]) -> Any:
        try:
            return batch.filter(self._arrow.array(is_kept))
        except self._arrow.ArrowNotImplementedError:  # string views; slices are far slower
            edges = np.flatnonzero(np.diff(is_kept, prepend=False, append=False)).tolist()
            runs = [batch[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
            return self._arrow.Table.from_batches(runs, batch.schema)
