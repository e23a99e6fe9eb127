"""Reads text files, compressed or not, as blocks of lines."""

import codecs
import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from xopen import xopen

from fasttext_py.text.spans import BLOCK_BYTES, PADDING, Spans

FilePath = str | os.PathLike[str]
STANDARD_INPUT = "-"

ENCODING_ADVICE = "name its encoding with --encoding"

_LONGEST_PASSAGE = 1 << 20
_COMPRESSIONS = {"gz": "gz", "gzip": "gz", "bz2": "bz2", "bzip2": "bz2", "xz": "xz"}
_COMPRESSIONS |= {"zst": "zst", "zstd": "zst"}


def line_blocks(path: FilePath) -> Iterator[Spans]:
    """The lines of a file, or of standard input for `-`, in blocks.

    The bytes pass as they are, as in fastText. A block is yielded as soon as
    a pipe has delivered a whole line.
    """
    with open_bytes(path) as stream:
        yield from blocks_in(stream, path, None)


def passage_blocks(path: FilePath) -> Iterator[Spans]:
    """`line_blocks` for word vectors, where a huge line is cut at a space to spare memory."""
    with open_bytes(path) as stream:
        yield from blocks_in(stream, path, None, cut_long_lines=True)


def blocks_in(
    stream: IO[bytes], path: FilePath, encoding: str | None, cut_long_lines: bool = False
) -> Iterator[Spans]:
    """The lines of an open file."""
    pending: list[bytes] = []
    has_line_feeds = False
    for chunk in chunks_in(stream, path, encoding):
        if cut_long_lines and b"\n" not in chunk and sum(map(len, pending)) > _LONGEST_PASSAGE:
            chunk = b"\n".join(chunk.rsplit(b" ", 1))
        pending.append(chunk)
        if (cut := chunk.rfind(b"\n") + 1) > 0:
            yield lines_of(*pending)
            pending, has_line_feeds = [chunk[cut:]], True
    if rest := b"".join(pending):
        # fastText takes a carriage return for a space, but some programs end lines with it alone.
        yield lines_of(
            (rest if has_line_feeds else rest.rstrip(b"\r").replace(b"\r", b"\n")) + b"\n"
        )


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut after line feeds. The last line gets one if it has none."""
    pending: list[bytes] = []
    for chunk in chunks:
        if (cut := chunk.rfind(b"\n") + 1) == 0:
            pending.append(chunk)
            continue
        yield b"".join([*pending, memoryview(chunk)[:cut]])
        pending = [chunk[cut:]]
    if rest := b"".join(pending):
        yield rest + b"\n"


def compression_named(path: FilePath) -> str | None:
    """The compression that a file's name says."""
    return _COMPRESSIONS.get(Path(path).suffix.lower()[1:])


def plain_extension(path: FilePath) -> str:
    """A file's extension in lower case, leaving aside that of a compression."""
    return Path(Path(path).stem if compression_named(path) else path).suffix.lower()[1:]


def no_labels_error(path: FilePath, prefix: str, is_empty: bool) -> ValueError:
    """The error for a file that should have had labelled lines."""
    if is_empty:
        return ValueError(f"{path} is empty")
    return ValueError(
        f"{path} has no labels: no word starts with {prefix}. "
        f"Expected UTF-8 lines such as '{prefix}billing I was charged twice'"
    )


def lines_of(*parts: bytes) -> Spans:
    """The lines of the joined `parts`, each of which ends in a line feed."""
    data = np.frombuffer(b"".join([*parts, PADDING]), np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    return Spans(data, np.column_stack((np.append(0, ends + 1)[:-1], ends)))


def open_bytes(path: FilePath) -> contextlib.AbstractContextManager[IO[bytes]]:
    """A file, or standard input for `-`, decompressed if it needs to be."""
    if path != STANDARD_INPUT and os.path.isfile(path) and not os.path.getsize(path):
        return open(path, "rb")  # most decompressors would call it cut short
    return xopen(os.fspath(path), "rb", threads=0)


def check_encoding(encoding: str | None) -> None:
    """Raise if Python knows no such text encoding."""
    try:
        "a".encode(encoding or "utf-8")
    except LookupError as error:
        raise ValueError(str(error)) from None


@contextlib.contextmanager
def naming_faults(path: FilePath, encoding: str | None) -> Iterator[None]:
    """Turn what goes wrong in decompressing and decoding into an error that names the cause."""
    try:
        yield
    except UnicodeError as error:
        raise _encoding_error(path, encoding, error) from None
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has error types of its own
        raise ValueError(f"{path} is damaged or cut short: {error}") from None


def _encoding_error(place: FilePath, encoding: str | None, cause: object) -> ValueError:
    advice = ENCODING_ADVICE if encoding else "save it as UTF-8"
    return ValueError(f"{place} is not {encoding or 'UTF-8'} text ({cause}); {advice}")


def chunks_in(stream: Any, path: FilePath, encoding: str | None) -> Iterator[bytes]:
    """The content of an open file in UTF-8 or, without an `encoding`, as it is."""
    check_encoding(encoding)
    chunks = _raw_chunks(stream, path)
    if encoding is not None:
        chunks = _transcoded(chunks, path, encoding)
    first = next(chunks, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise _encoding_error(path, encoding, "it starts like UTF-16")
    yield first.removeprefix(codecs.BOM_UTF8)
    yield from chunks


def _raw_chunks(stream: Any, path: FilePath) -> Iterator[bytes]:
    # `read1` returns what a pipe has so far.
    read = stream.read if stream.seekable() and path != STANDARD_INPUT else stream.read1
    with naming_faults(path, None):
        yield from iter(lambda: read(BLOCK_BYTES), b"")


def _transcoded(chunks: Iterator[bytes], path: FilePath, encoding: str) -> Iterator[bytes]:
    line = 1
    try:
        for text in codecs.iterdecode(chunks, encoding):
            chunk = text.encode()
            line += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
            yield chunk
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
        cause = getattr(error, "reason", error)
        raise _encoding_error(f"{path}, line {line},", encoding, cause) from None
