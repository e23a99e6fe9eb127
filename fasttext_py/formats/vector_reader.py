"""Reads word2vec's two formats, text and binary, and GloVe's text without a first line."""

import codecs
import re
from collections.abc import Iterator

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.formats.cursor import Cursor, require
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import Dictionary
from fasttext_py.model.model import Model
from fasttext_py.model.settings import MAX_DIM, Loss, Objective, Settings
from fasttext_py.text.spans import Spans, decode
from fasttext_py.text.tokens import TokenTable

_BLOCK_BYTES = 1 << 22  # more than the longest vector, as text too
_FIRST_LINE = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\r\n|\n|\r|\Z)")
_LINE = re.compile(rb"[\r\n]*([^\r\n]*)")
_NUMBER = re.compile(rb"(?i)[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf)")
# A word may end in a number, as "route 66" and "web 2.0" do, but not in one like these.
_COMPONENT = re.compile(rb"-[\d.].*|0?\.\d+|\d+\.\d{3}.*")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
# Letters that are read as a float give a number above this.
_MAX_BINARY_NUMBER = 1e18

Part = tuple[list[bytes], Array]


def starts_like_vectors(cursor: Cursor) -> bool:
    """Whether the first line is a shape, or a word with numbers."""
    head = bytes(cursor.peek(_BLOCK_BYTES)).removeprefix(codecs.BOM_UTF8)
    return bool(_FIRST_LINE.match(head)) or _count_numbers(_first_line(head)) > 1


def read_word_vectors(cursor: Cursor) -> Model:
    """The vectors in a file of either format, which its content tells."""
    if cursor.peek(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
        cursor.take(len(codecs.BOM_UTF8))
    n_announced = None
    if shape := _FIRST_LINE.match(cursor.peek(_BLOCK_BYTES)):
        n_announced, dim = map(int, shape.groups())
        cursor.take(shape.end())
    head = bytes(cursor.peek(_BLOCK_BYTES))
    if not shape:
        line = _first_line(head)
        dim = _count_numbers(line) or len(line.split()) - 1
    require(n_announced or head.strip(), "it is empty")
    require(0 < dim <= MAX_DIM, f"its vectors have {dim:,} numbers, not from 1 to {MAX_DIM:,}")

    is_binary = shape and _count_numbers(_first_line(head)) < dim and not _is_text(head, dim)
    parts = _binary_parts(cursor, dim) if is_binary else _text_parts(cursor, dim, bool(shape))
    names: list[bytes] = []
    matrices = []
    for some_names, matrix in parts:
        _check_part(some_names, matrix)
        names += some_names
        matrices.append(matrix)
    require(
        n_announced in (None, len(names)),
        f"its first line announces {n_announced} words, but it has {len(names)}",
    )
    require(
        not all(_count_numbers(name) for name in names),
        f"every word has more numbers than the {dim} that its first line announces",
    )
    return model_of_vectors(names, _joined(matrices, dim))


def model_of_vectors(names: list[bytes], rows: Rows) -> Model:
    """A model without subwords. Of a repeated word, the first vector counts."""
    words, ids = TokenTable.numbering(Spans.of(names))
    if words.size < len(names):
        rows = Rows.of(rows.matrix[np.unique(ids, return_index=True)[1]], pad=False)
    # The file has no counts, but lists the commonest words first.
    counts = np.arange(words.size, 0, -1)
    dictionary = Dictionary(
        words, counts, [], counts[:0], int(counts.sum()), BucketIndex.complete(words.size)
    )
    settings = Settings(Objective.skipgram, Loss.ns, dim=rows.dim, lr=0.05, bucket=0)
    return Model(settings, dictionary, rows, Rows.zeros(words.size, rows.dim))


def _first_line(head: bytes) -> bytes:
    line = _LINE.match(head)
    assert line is not None
    return line[1]


def _count_numbers(line: bytes) -> int:
    """The numbers that end a line, after a word."""
    fields = line.split()
    candidates = fields if line[:1].isspace() else fields[1:]
    for count, field in enumerate(reversed(candidates)):
        if not _NUMBER.fullmatch(field):
            return count
    return len(candidates)


def _is_text(head: bytes, dim: int) -> bool:
    """Whether the bytes where a binary file has its first vectors could be text."""
    sample = head[: 4 * dim + 256]
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError:
        return False
    return not _CONTROL_BYTE.search(sample)


def _text_parts(cursor: Cursor, dim: int, has_first_line: bool) -> Iterator[Part]:
    n_lines = int(has_first_line)
    while block := bytes(cursor.peek(_BLOCK_BYTES)):
        if len(block) == _BLOCK_BYTES:
            end = 1 + (block.rfind(b"\n") if b"\n" in block else block.rfind(b"\r"))
            require(end, f"line {n_lines + 1} is too long for a word and its vector")
            block = block[:end]
        cursor.take(len(block))
        lines = block.splitlines()
        if not block.isspace():
            yield _parse_plain_lines(lines, dim) or _parse_lines(lines, dim, n_lines + 1)
        n_lines += len(lines)


def _parse_plain_lines(lines: list[bytes], dim: int) -> Part | None:
    """The quick way, which serves if each line is one token and its numbers."""
    pairs = [line.split(None, 1) for line in lines]
    if any(len(pair) < 2 for pair in pairs):
        return None
    try:
        matrix = np.loadtxt([numbers for _, numbers in pairs], np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    return ([name for name, _ in pairs], matrix) if matrix.shape == (len(pairs), dim) else None


def _parse_lines(lines: list[bytes], dim: int, first_number: int) -> Part:
    """A line's last `dim` fields are its vector, and all before them is its word."""
    names, vectors = [], []
    for number, line in enumerate(lines, first_number):
        fields = line.rsplit(None, dim)
        if not fields:
            continue
        if len(fields) == dim and line[:1].isspace():
            # The word is made of the spaces before the one that ends it.
            fields.insert(0, line[: len(line) - len(line.lstrip()) - 1])
        name, *numbers = fields
        require(len(numbers) == dim, f"line {number} has fewer than {dim} numbers after its word")
        has_surplus = _count_numbers(name) and _COMPONENT.fullmatch(name.split()[-1])
        require(not has_surplus, f"line {number} has more than {dim} numbers after its word")
        try:
            vectors.append(np.array(list(map(float, numbers))))
        except ValueError:
            wrong = next(field for field in numbers if not _NUMBER.fullmatch(field))
            raise ValueError(
                f"line {number} has {decode(wrong)!r:.40} among its last {dim} fields, "
                "which should be numbers"
            ) from None
        names.append(name.strip() or name)
    with np.errstate(over="ignore"):
        return names, np.array(vectors, np.float32)


def _binary_parts(cursor: Cursor, dim: int) -> Iterator[Part]:
    """A record is a word, a space and its floats. Some writers add a line feed."""
    while (block := bytes(cursor.peek(_BLOCK_BYTES))) not in (b"", b"\n"):
        names, vectors, end = [], [], 0
        while 0 < (start := block.find(b" ", end) + 1) <= len(block) - 4 * dim:
            names.append(block[end : start - 1].lstrip(b"\n"))
            end = start + 4 * dim
            vectors.append(block[start:end])
        require(names, "it ends inside a vector")
        cursor.take(end)
        matrix = np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dim)
        with np.errstate(invalid="ignore"):
            is_too_large = np.abs(matrix).max(axis=1) > _MAX_BINARY_NUMBER
        require(
            not is_too_large.any(),
            f"the vector of {decode(names[is_too_large.argmax()])!r:.40} is garbled: the file is "
            "damaged, or that word has a space, which word2vec's binary format cannot hold",
        )
        yield names, matrix


def _check_part(names: list[bytes], matrix: Array) -> None:
    is_finite = np.isfinite(matrix).all(axis=1)
    first_bad = decode(names[is_finite.argmin()])
    require(is_finite.all(), f"the vector of {first_bad!r:.40} is not finite")
    require(b"\0" not in b"".join(names), "a word has a NUL in it")


def _joined(matrices: list[Array], dim: int) -> Rows:
    """The rows of all `matrices`, each of which is freed once it is copied."""
    end = sum(map(len, matrices))
    rows = Rows.zeros(end, dim, pad=False)
    while matrices:
        last = matrices.pop()
        rows.matrix[end - len(last) : end] = last
        end -= len(last)
    return rows
