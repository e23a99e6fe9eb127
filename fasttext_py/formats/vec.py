"""The text format for word vectors: a line `words dim`, then a word and its numbers a line."""

from collections.abc import Callable

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.formats.atomic import write_compressed
from fasttext_py.formats.reader import read_model
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import Dictionary
from fasttext_py.model.model import Model
from fasttext_py.model.settings import MAX_DIM, Loss, Objective, Settings
from fasttext_py.text.files import FilePath, line_blocks, plain_extension
from fasttext_py.text.spans import Spans
from fasttext_py.text.tokens import TokenTable

_WORDS_AT_ONCE = 1 << 12


def is_vec(path: FilePath) -> bool:
    """Whether the name is that of a text file of vectors, maybe a compressed one."""
    return plain_extension(path) in ("vec", "txt")


def vector_lines(vectors: Array, names: list[bytes] | None = None) -> bytes:
    """Vectors as fastText prints them, each after its name if there are names."""
    pattern = b"%.5g " * vectors.shape[1] + b"\n"
    lines = [pattern % tuple(vector) for vector in vectors.tolist()]
    return b"".join(
        lines if names is None else map(b"%s %s".__mod__, zip(names, lines, strict=True))
    )


def write_vec(path: FilePath, names: Spans, dim: int, vectors_of: Callable[[slice], Array]) -> None:
    """Write the vectors of `names`, asking for a few at a time."""
    with write_compressed(path) as stream:
        stream.write(b"%d %d\n" % (names.size, dim))
        for span in spans_of(names.size, _WORDS_AT_ONCE):
            stream.write(
                vector_lines(vectors_of(slice(*span)), names.select(slice(*span)).to_list())
            )


def read_vectors(path: FilePath, map_rows: bool = True) -> Model:
    """The model in a `.vec`, `.bin` or `.ftz` file."""
    if not is_vec(path):
        return read_model(path, map_rows)
    try:
        names, matrix = _parse(path)
    except ValueError as error:
        raise ValueError(f"{path} is not a usable file of word vectors: {error}") from None
    return model_of_vectors(names, matrix)


def model_of_vectors(names: list[bytes], matrix: Array) -> Model:
    """A model without subwords. Of a repeated word, the first vector counts."""
    words, ids = TokenTable.of(Spans.of([])).add(Spans.of(names))
    if words.size < len(names):
        matrix = matrix[np.unique(ids, return_index=True)[1]]
    # The file has no counts, but lists the commonest words first.
    counts = np.arange(words.size, 0, -1)
    dictionary = Dictionary(
        words, counts, [], counts[:0], int(counts.sum()), BucketIndex.complete(words.size)
    )
    settings = Settings(Objective.skipgram, Loss.ns, dim=matrix.shape[1], lr=0.05, bucket=0)
    return Model(settings, dictionary, Rows.of(matrix, pad=False), Rows.zeros(*matrix.shape))


def _parse(path: FilePath) -> tuple[list[bytes], Array]:
    names: list[bytes] = []
    parts, announced = [], None
    for block in line_blocks(path):
        lines = [fields for line in block.to_list() if (fields := line.split(None, 1))]
        if (
            not names
            and announced is None
            and lines
            and len(lines[0]) == 2
            and all(field.strip().isdigit() for field in lines[0])
        ):
            announced = tuple(map(int, lines.pop(0)))
        if any(len(fields) < 2 for fields in lines):
            raise ValueError("a word has no numbers")
        names += [fields[0] for fields in lines]
        if lines:
            parts.append(
                np.loadtxt([fields[1] for fields in lines], np.float32, comments=None, ndmin=2)
            )
    if not parts:
        raise ValueError("it is empty")
    matrix = np.concatenate(parts)
    if announced not in (None, matrix.shape):
        raise ValueError(
            f"its first line announces the shape {announced}, but it has {matrix.shape}"
        )
    if (
        not np.isfinite(matrix).all()
        or matrix.shape[1] > MAX_DIM
        or any(b"\0" in name for name in names)
    ):
        raise ValueError("it has a number that is not finite, too many numbers, or a NUL in a word")
    return names, matrix
