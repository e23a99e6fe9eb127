"""Writes a file so that it is either whole or as it was before."""

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from fasttext_py.text.files import FilePath, compression_named


@contextlib.contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` at the end. Readers and maps keep the old content."""
    with _draft_for(path) as (stream, target):
        yield stream
        stream.flush()
        os.fsync(stream.fileno())
        stream.close()
        if target.exists():
            shutil.copymode(target, stream.name)
        os.replace(stream.name, target)


@contextlib.contextmanager
def write_compressed(path: FilePath) -> Iterator[Any]:
    """`atomic_write`, through any compression that the name asks for."""
    with atomic_write(path) as file:
        if (compression := compression_named(path)) is None:
            yield file
        else:
            with xopen(file, "wb", format=compression, threads=0) as stream:
                yield stream


def check_writable(path: FilePath) -> None:
    """Raise now what `atomic_write` would raise after a long training run."""
    with _draft_for(path):
        pass


@contextlib.contextmanager
def _draft_for(path: FilePath) -> Iterator[tuple[BinaryIO, Path]]:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "not a regular file, so nothing can be saved there", str(path))
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    try:
        with open(draft, "xb") as stream:
            yield stream, target
    except OSError as error:
        # Name the user's file, not the draft.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
