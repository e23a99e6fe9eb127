"""Reads text files, compressed or not, as blocks of lines."""

import codecs
import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from xopen import xopen

from fasttext_py.text.spans import BLOCK_BYTES, PADDING, Spans

FilePath = str | os.PathLike[str]
STANDARD_INPUT = "-"


def line_blocks(path: FilePath, encoding: str | None = None) -> Iterator[Spans]:
    """The lines of a file, or of standard input for `-`, in blocks.

    With no `encoding` the bytes pass as they are, as in fastText. A block is yielded as soon as
    a pipe has delivered a whole line.
    """
    pending: list[bytes] = []
    has_line_feeds = False
    for chunk in _chunks(path, encoding):
        pending.append(chunk)
        if (cut := chunk.rfind(b"\n") + 1) > 0:
            yield lines_of(*pending)
            pending, has_line_feeds = [chunk[cut:]], True
    if rest := b"".join(pending):
        # fastText takes a carriage return for a space, but some programs end lines with it alone.
        yield lines_of(
            (rest if has_line_feeds else rest.rstrip(b"\r").replace(b"\r", b"\n")) + b"\n"
        )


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


def _chunks(path: FilePath, encoding: str | None) -> Iterator[bytes]:
    with _open(path) as stream:
        try:
            chunks = _bytes_of(stream) if encoding is None else _utf8_of(stream, encoding)
            first = next(chunks, b"")
            if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise UnicodeError("it starts like UTF-16")
            yield first.removeprefix(codecs.BOM_UTF8)
            yield from chunks
        except UnicodeError as error:
            advice = "name its encoding with --encoding" if encoding else "save it as UTF-8"
            raise ValueError(
                f"{path} is not {encoding or 'UTF-8'} text ({error}); {advice}"
            ) from None
        except LookupError as error:
            raise ValueError(str(error)) from None
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has error types of its own
            raise ValueError(f"{path} is damaged or cut short: {error}") from None


def _bytes_of(stream: Any) -> Iterator[bytes]:
    # `read1` returns what a pipe has so far.
    read = stream.read if stream.seekable() else stream.read1
    return iter(lambda: read(BLOCK_BYTES), b"")


def _utf8_of(stream: Any, encoding: str) -> Iterator[bytes]:
    text = io.TextIOWrapper(stream, encoding, newline="")
    return iter(lambda: text.read(BLOCK_BYTES).encode(), b"")


def _open(path: FilePath) -> contextlib.AbstractContextManager[IO[bytes]]:
    if path == STANDARD_INPUT:
        return contextlib.nullcontext(sys.stdin.buffer)
    return xopen(os.fspath(path), "rb", threads=0)
