"""Writes a file so that it is either whole or as it was before."""

import contextlib
import errno
import os
import secrets
import shutil
import signal
import stat
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from fasttext_py.text.files import FilePath, compression_named, plain_extension

_UNWRITTEN_PACKINGS = {"7z", "br", "lz", "lz4", "lzma", "rar", "snappy", "tar", "tgz", "zip"}
_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_STANDARD_OUTPUT = 1

# Each draft that is being written, with its process: a forked child inherits this table.
_drafts: dict[Path, int] = {}


@contextlib.contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` at the end. Readers and maps keep the old content.

    A device, a pipe or standard output has nothing to replace, and is written directly.
    """
    _check_name(path)
    if _is_stream(path):
        with _naming(path), open(path, "ab") as stream:
            yield stream
        return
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
    """Raise now what `write_compressed` would raise after a long training run."""
    _check_name(path)
    if not _is_stream(path):
        with _draft_for(path):
            pass
    elif not os.access(path, os.W_OK):  # opening a pipe and closing it would end its reader
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(path))


@contextlib.contextmanager
def removing_drafts_on_termination() -> Iterator[None]:
    """Let SIGTERM and SIGHUP remove the drafts of all threads before they end the process.

    Only the main thread can arrange that, and a program's own handlers are left alone.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [
        number for number in _TERMINATIONS if is_main and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in taken:
        signal.signal(number, _remove_drafts_and_end)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _remove_drafts_and_end(number: int, _: object) -> None:
    for draft, process in list(_drafts.items()):
        if process == os.getpid():
            with contextlib.suppress(OSError):
                draft.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # a container's first process survives its own signal


def _check_name(path: FilePath) -> None:
    if (packing := plain_extension(path)) in _UNWRITTEN_PACKINGS:
        raise ValueError(
            f"cannot write {path} as .{packing}; to compress it, end the name in "
            ".gz, .bz2, .xz or .zst instead"
        )


def _is_stream(path: FilePath) -> bool:
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            # /dev/stdout may lead to a file that the shell has opened.
            is_alias = os.path.abspath(path).startswith(("/dev/", "/proc/"))
            return is_alias and os.path.samestat(status, os.fstat(_STANDARD_OUTPUT))
    except OSError:
        return False
    return stat.S_ISCHR(status.st_mode) or stat.S_ISFIFO(status.st_mode)


@contextlib.contextmanager
def _draft_for(path: FilePath) -> Iterator[tuple[BinaryIO, Path]]:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "not a regular file, so nothing can be saved there", str(path))
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    with removing_drafts_on_termination():
        _drafts[draft] = os.getpid()
        try:
            with _naming(path, draft), open(draft, "xb") as stream:
                yield stream, target
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()
            del _drafts[draft]


@contextlib.contextmanager
def _naming(path: FilePath, draft: Path | None = None) -> Iterator[None]:
    """Make errors of writing name the user's file. Those about other files pass as they are."""
    try:
        yield
    except OSError as error:
        is_about_another = error.filename is not None and str(error.filename) != str(draft)
        if error.errno is None or is_about_another:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
