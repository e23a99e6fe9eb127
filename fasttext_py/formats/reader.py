"""Opens a file of a model or of word vectors. Its content tells the format, not its name."""

import contextlib
import io
import os
import stat
from collections.abc import Iterator

from xopen import xopen

from fasttext_py.formats.cursor import Cursor, require
from fasttext_py.formats.hub import local_path
from fasttext_py.formats.model_reader import has_magic_number, read_fasttext_model
from fasttext_py.formats.signatures import HEAD_BYTES, foreign_kind
from fasttext_py.formats.vector_reader import read_word_vectors, starts_like_vectors
from fasttext_py.model.model import Model
from fasttext_py.text.files import FilePath, plain_extension


def read_model(path: FilePath, map_rows: bool = False, is_compact: bool = False) -> Model:
    """The model in a file, which may be compressed, or on the Hugging Face Hub.

    With `map_rows`, large dense matrices stay in the file, which must not change from then on.
    `is_compact` also accepts what `write_compact` writes.
    """
    found = local_path(path)
    is_named_vec = plain_extension(os.fsdecode(path)) == "vec"
    expected = "file of word vectors" if is_named_vec else "fastText model"
    try:
        with _cursor_in(found) as cursor:
            head = bytes(cursor.peek(HEAD_BYTES))
            if has_magic_number(head):
                return read_fasttext_model(cursor, map_rows, is_compact)
            if kind := foreign_kind(head):
                raise ValueError(kind)
            require(
                is_named_vec or starts_like_vectors(cursor),
                "it starts with neither fastText's magic number nor a word's vector",
            )
            expected = "file of word vectors"
            return read_word_vectors(cursor)
    except ValueError as error:
        raise ValueError(f"{path} is not a usable {expected}: {error}") from None


def model_from_bytes(content: bytes) -> Model:
    """The reverse of `model_to_bytes`."""
    require(has_magic_number(content), "the bytes do not start with fastText's magic number")
    cursor = Cursor(io.BytesIO(content), len(content))
    return read_fasttext_model(cursor, may_map=False, is_compact=True)


@contextlib.contextmanager
def _cursor_in(path: FilePath) -> Iterator[Cursor]:
    # xopen would go by the name of a file that has one.
    with (
        open(path, "rb") as named,
        open(named.fileno(), "rb", closefd=False) as file,
        xopen(file, "rb", threads=0) as stream,
    ):
        before = os.fstat(file.fileno())
        is_regular = stat.S_ISREG(before.st_mode)
        cursor = Cursor(stream, before.st_size if is_regular and stream is file else None)
        yield cursor
        cursor.finish()
        is_changed = is_regular and os.fstat(file.fileno()).st_mtime_ns != before.st_mtime_ns
        require(not is_changed, "it was overwritten while it was being read")
