"""Writes word2vec's formats: a line `words dim`, then each word and its numbers."""

from collections.abc import Callable

from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import spans_of
from fasttext_py.formats.atomic import write_compressed
from fasttext_py.text.files import FilePath, plain_extension
from fasttext_py.text.spans import Spans, decode

BINARY_EXTENSION = "w2v"

_WORDS_AT_ONCE = 1 << 12


def is_vec(path: FilePath) -> bool:
    """Whether the name is that of a file in word2vec's formats, maybe a compressed one."""
    return plain_extension(path) in ("vec", "txt", BINARY_EXTENSION)


def vector_lines(vectors: Array, names: list[bytes] | None = None) -> bytes:
    """Vectors as fastText prints them, each after its name if there are names."""
    pattern = b"%.5g " * vectors.shape[1] + b"\n"
    lines = [pattern % tuple(vector) for vector in vectors.tolist()]
    return b"".join(
        lines if names is None else map(b"%s %s".__mod__, zip(names, lines, strict=True))
    )


def _binary_records(vectors: Array, names: list[bytes]) -> bytes:
    for name in names:
        if b" " in name:
            raise ValueError(
                f"the word {decode(name)!r} has a space, which word2vec's binary format "
                "cannot hold; save the vectors as text"
            )
    return b"".join(
        b"%s %s\n" % (name, vector.tobytes()) for name, vector in zip(names, vectors, strict=True)
    )


def write_vec(
    path: FilePath,
    names: Spans,
    dim: int,
    vectors_of: Callable[[slice], Array],
    is_binary: bool = False,
) -> None:
    """Write the vectors of `names`, asking for a few at a time."""
    records_of = _binary_records if is_binary else vector_lines
    with write_compressed(path) as stream:
        stream.write(b"%d %d\n" % (names.size, dim))
        for span in spans_of(names.size, _WORDS_AT_ONCE):
            some = slice(*span)
            stream.write(records_of(vectors_of(some), names.select(some).to_list()))
