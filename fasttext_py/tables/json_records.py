"""JSON Lines, and JSON arrays of objects. The keys are the columns, nested ones with dots."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, compress
from typing import IO, Any, NamedTuple

import msgspec

from fasttext_py.tables.cells import Cell, as_cells, field_at, field_paths, without_surrogates
from fasttext_py.tables.names import is_named_like_text, plain_name
from fasttext_py.tables.table import (
    SAMPLED_ROWS,
    BrokenRecord,
    BrokenRecordHandler,
    Reading,
    Writer,
    batched,
    refuse,
)
from fasttext_py.text.files import ENCODING_ADVICE, chunks_in, whole_lines

# Fractions stay as written. The second decoder is slower, but takes what Python's own `json`
# writes beyond the standard: NaN, and half of a surrogate pair.
_FAST_DECODER = msgspec.json.Decoder(dict, float_hook=str)
_LENIENT_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
_ENCODER = msgspec.json.Encoder()
_BETWEEN_OBJECTS = re.compile(r"[\s,]*")
_ARRAY_START = re.compile(rb"\s*\[\s*([{\]]|\Z)")
_INDENTED_START = re.compile(rb'\s*\{\s*\n\s*["}]')
# Only JSON Lines has whole objects, with no comma between, on its second and third lines.
_LINES_START = re.compile(rb"\s*\S.*\n(\s*\{.*\}[ \t\r]*\n){2}")
_SAMPLED_BYTES = 1 << 23


class Batch(NamedTuple):
    """Objects, each with its text in UTF-8 and the line where that starts."""

    objects: list[dict[str, Any]]
    sources: list[bytes]
    lines: range | list[int]
    path: str


class JsonTable:
    """See `Table`."""

    def __init__(
        self, stream: IO[bytes], path: str, reading: Reading, on_broken: BrokenRecordHandler
    ) -> None:
        self._path = path
        self._on_broken = on_broken
        # The decoders check UTF-8 themselves, a record at a time.
        encoding = None if reading.encoding == "utf-8" else reading.encoding
        blocks = whole_lines(chunks_in(stream, path, encoding))
        start = b""
        while start.strip() in (b"", b"{") and (block := next(blocks, None)):
            start += block
        blocks = chain([start], blocks)
        self._is_array = bool(_ARRAY_START.match(start)) and not _LINES_START.match(start)
        is_indented = bool(_INDENTED_START.match(start))
        batches = self._spread(blocks) if self._is_array or is_indented else self._lines(blocks)

        first, objects = _sample_of(batches, reading)
        self.sample = Batch(objects, [], [], path)
        self._paths = field_paths(objects)
        self.names = [".".join(keys) for keys in self._paths]
        self.remarks: list[str] = []
        self._batches: Iterator[Batch] = chain(first, batches)

    def add_omitted_texts(self, reading: Reading) -> bool:
        """Add text columns that are null in the whole sample, and say whether there were any.

        Writers leave out a key whose value is null. A key that no file shows may be a typing
        mistake, so it is added only if the objects have no keys at all.
        """
        asked = [str(column) for column in reading.text_columns or reading.expected.text]
        if not self.sample.objects or any(map(is_named_like_text, self.names)):
            return False
        wanted = reading.corpus_text or ([] if self.names else asked or ["text"])
        present = set(map(plain_name, self.names))
        omitted = [name for name in wanted if plain_name(name) not in present]
        for name in omitted:
            self._paths.append(tuple(name.split(".")))
            self.names.append(name)
            self.remarks.append(f"the first records of {self._path} have no {name!r}")
        return bool(omitted)

    def require_texts(self, columns: Sequence[int]) -> None:
        """From now on, a record with an object in one of these columns is broken."""
        for column in columns:
            if column < len(self.names):  # the others are a partition's
                self._batches = self._with_texts(self._batches, column)

    def _with_texts(self, batches: Iterator[Batch], column: int) -> Iterator[Batch]:
        problem = f"{self.names[column]!r} holds an object, not a text"
        for batch in batches:
            is_text = [not isinstance(cell, dict) for cell in self.cells(batch, column)]
            if all(is_text):
                yield batch
                continue
            for row, source in enumerate(batch.sources):
                if not is_text[row]:
                    self._on_broken(BrokenRecord(self.place(batch, row), problem, source + b"\n"))
            if any(is_text):
                yield Batch(
                    list(compress(batch.objects, is_text)),
                    list(compress(batch.sources, is_text)),
                    list(compress(batch.lines, is_text)),
                    batch.path,
                )

    def _lines(self, blocks: Iterator[bytes]) -> Iterator[Batch]:
        """One object a line."""
        first_line = 1
        for block in blocks:
            sources = block.splitlines() if b"\r" in block else block.split(b"\n")[:-1]
            lines = range(first_line, first_line + len(sources))
            first_line = lines.stop
            try:
                batch = Batch(list(map(_FAST_DECODER.decode, sources)), sources, lines, self._path)
            except (ValueError, RecursionError):
                batch = self._odd_lines(sources, lines)
            if batch.objects:
                yield batch

    def _odd_lines(self, sources: list[bytes], lines: range) -> Batch:
        found = list(map(self._odd_line, sources, lines))
        is_kept = [fields is not None for fields in found]
        objects = [fields for fields in found if fields is not None]
        kept_sources = list(compress(sources, is_kept))
        return Batch(objects, kept_sources, list(compress(lines, is_kept)), self._path)

    def _odd_line(self, source: bytes, line: int) -> dict[str, Any] | None:
        """The object of a line that may be blank or broken."""
        with contextlib.suppress(ValueError, RecursionError):
            return _FAST_DECODER.decode(source)
        problem = "expected one JSON object a line"
        try:
            text = source.decode().removeprefix("\ufeff").strip(" \t")
            if not text:
                return None
            if isinstance(fields := _LENIENT_DECODER.decode(text), dict):
                return without_surrogates(fields)
            problem += f", but found {text[:30]!r}"
        except UnicodeError:
            problem = f"this is not UTF-8 text; {ENCODING_ADVICE}"
        except (ValueError, RecursionError) as error:
            problem += f", but found {text[:30]!r} ({getattr(error, 'msg', 'nested too deeply')})"
        self._on_broken(BrokenRecord(f"{self._path}, line {line}", problem, source + b"\n"))
        return None

    def _spread(self, blocks: Iterator[bytes]) -> Iterator[Batch]:
        """Objects that pay no heed to lines."""
        for records in batched(self._objects_in(blocks), lambda record: len(record[1])):
            objects, sources, lines = map(list, zip(*records, strict=True))
            yield Batch(objects, sources, lines, self._path)

    def _objects_in(self, blocks: Iterator[bytes]) -> Iterator[tuple[Any, bytes, int]]:
        """Past a fault there is no telling where the next object starts, so any is an error."""
        text = ""
        position = 0
        line = 1
        depth = 0
        is_whole = False
        while True:
            start = _BETWEEN_OBJECTS.match(text, position).end()  # type: ignore[union-attr]
            line += text.count("\n", position, start)
            position = start
            if text.startswith("]" if depth else "[", position):
                depth = 1 - depth
                position += 1
                continue
            try:
                fields, end = _LENIENT_DECODER.raw_decode(text, position)
            except json.JSONDecodeError as error:
                if not is_whole:
                    more = self._more_text(blocks, text[position:], line)
                    is_whole = not more
                    text = text[position:] + more
                    position = 0
                    continue
                if position == len(text) and not depth:
                    return
                line += text.count("\n", position, error.pos)
                problem = error.msg if position < len(text) else "the array is not closed"
                refuse(BrokenRecord(f"{self._path}, line {line}", f"broken JSON: {problem}", b""))
            except RecursionError:
                refuse(BrokenRecord(f"{self._path}, line {line}", "nested too deeply", b""))
            source = text[position:end]
            if not isinstance(fields, dict):
                problem = f"expected a JSON object, but found {source[:30]!r}"
                refuse(BrokenRecord(f"{self._path}, line {line}", problem, b""))
            if "\\ud" in source or "\\uD" in source:
                fields = without_surrogates(fields)
            yield fields, source.encode(), line
            line += source.count("\n")
            position = end

    def _more_text(self, blocks: Iterator[bytes], pending: str, line: int) -> str:
        """At least as much again, so that a long object is parsed only a few times."""
        more = bytearray()
        while len(more) <= len(pending) and (block := next(blocks, None)) is not None:
            more += block
        try:
            return more.decode()
        except UnicodeDecodeError as error:
            line += pending.count("\n") + more.count(b"\n", 0, error.start)
            problem = f"this is not UTF-8 text; {ENCODING_ADVICE}"
            refuse(BrokenRecord(f"{self._path}, line {line}", problem, b""))

    def batches(self) -> Iterator[Batch]:
        """See `Table`."""
        return self._batches

    def cells(self, batch: Batch, column: int) -> list[Cell]:
        """See `Table`."""
        path = self._paths[column]
        key = path[0]
        try:
            if len(path) > 1:
                return as_cells([field_at(fields, path) for fields in batch.objects])
            return as_cells([fields.get(key) for fields in batch.objects])
        except RecursionError:
            raise ValueError(f"{key!r} of {batch.path} is nested too deeply") from None

    def place(self, batch: Batch, row: int) -> str:
        """See `Table`."""
        return f"{batch.path}, line {batch.lines[row]}"

    @contextlib.contextmanager
    def writing(self, stream: IO[bytes], added: dict[str, type]) -> Iterator[Writer]:
        """See `Table`. Each object keeps its own text, in UTF-8."""
        keys = (key.replace(b"%", b"%%") for key in _encoded(list(added)))
        template = b"%s%s" + b", ".join(key + b": %s" for key in keys) + b"}"
        separator = b",\n" if self._is_array else b"\n"
        n_written = 0

        def write(batch: Batch, columns: list[list[Any]], is_kept: list[bool]) -> None:
            nonlocal n_written
            self._check_keys(batch, added)
            sources = batch.sources
            if not self._is_array and not isinstance(batch.lines, range):
                sources = [_on_one_line(source) for source in sources]
            starts = [source.rstrip()[:-1] for source in compress(sources, is_kept)]
            commas = [b", " if fields else b"" for fields in compress(batch.objects, is_kept)]
            values = [_encoded(list(compress(column, is_kept))) for column in columns]
            records = list(map(template.__mod__, zip(starts, commas, *values, strict=True)))
            if self._is_array:
                records = [b""] * bool(n_written and records) + records
            else:
                records.append(b"")
            stream.write(separator.join(records))
            n_written += len(starts)

        stream.write(b"[\n" if self._is_array else b"")
        yield write
        stream.write(b"\n]\n" if self._is_array else b"")

    def _check_keys(self, batch: Batch, added: dict[str, type]) -> None:
        for name in added:
            is_taken = [name in fields for fields in batch.objects]
            if True in is_taken:
                raise ValueError(
                    f"{self.place(batch, is_taken.index(True))}: the answer would replace the key "
                    f"{name!r}, which the first records lack"
                )


def _sample_of(batches: Iterator[Batch], reading: Reading) -> tuple[list[Batch], list[Any]]:
    """The batches that were read, and the objects whose keys are the columns.

    Writers leave out a key whose value is null, so one that is asked for is sought further,
    and else one that is named like a text.
    """
    columns = reading.text_columns or reading.expected.text or reading.corpus_text
    lacks_text = not columns
    missing = {plain_name(str(column)) for column in (*columns, *reading.label_columns)}
    first: list[Batch] = []
    sample: list[Any] = []
    n_bytes = 0
    for batch in batches:
        first.append(batch)
        n_bytes += sum(map(len, batch.sources))
        objects = batch.objects[: max(0, SAMPLED_ROWS - len(sample))]
        sample += objects
        if missing:
            missing -= _plain_names(objects)
        lacks_text = lacks_text and not _have_text(objects)
        late = missing & _plain_names(batch.objects) if missing else set()
        if late or (lacks_text and _have_text(batch.objects)):
            sample += batch.objects[len(objects) :]
            missing -= late
            lacks_text = lacks_text and not _have_text(batch.objects)
        is_enough = len(sample) >= SAMPLED_ROWS and not missing and not lacks_text
        if is_enough or n_bytes > _SAMPLED_BYTES:
            break
    return first, sample


def _have_text(objects: list[Any]) -> bool:
    return any(is_named_like_text(".".join(path)) for path in field_paths(objects))


def _plain_names(objects: list[Any]) -> set[str]:
    return {plain_name(".".join(path)) for path in field_paths(objects)}


def _on_one_line(source: bytes) -> bytes:
    lines = source.removeprefix("\ufeff".encode()).splitlines()
    return lines[0] if len(lines) == 1 else b" ".join(line.strip() for line in lines)


def _encoded(values: list[Any]) -> list[bytes]:
    try:
        return list(map(_ENCODER.encode, values))
    except UnicodeEncodeError:  # a model's label may be any bytes
        return [json.dumps(value).encode() for value in values]
