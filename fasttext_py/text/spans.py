"""Many byte strings in one buffer: the form in which texts and tokens reach kernels."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.bits import MASK_BYTES, keep_rolled, load_word, store_word
from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array, offsets_of
from fasttext_py.compute.threads import even_spans
from fasttext_py.text.arrow import arrow_chunks, is_arrow

# Kernels read whole blocks, so they look this far past the end of a span.
PADDING = bytes(MASK_BYTES)
# Small enough to stay in a core's cache and to share out evenly among threads.
BLOCK_BYTES = 1 << 18
_MAX_BLOCK_TEXTS = 1024


class Spans(NamedTuple):
    """String `i` is `data[bounds[i, 0] : bounds[i, 1]]`. `data` is read-only and padded."""

    data: Array
    bounds: Array

    @classmethod
    def of(cls, strings: Sequence[bytes]) -> "Spans":
        """Copy `strings` into one buffer."""
        offsets = offsets_of(np.fromiter(map(len, strings), np.int64, len(strings)))
        data = np.frombuffer(b"".join([*strings, PADDING]), np.uint8)
        return cls(data, np.column_stack((offsets[:-1], offsets[1:])))

    @property
    def size(self) -> int:
        """The number of strings."""
        return len(self.bounds)

    @property
    def lengths(self) -> Array:
        """The bytes in each string."""
        return self.bounds[:, 1] - self.bounds[:, 0]

    def select(self, which: Array | slice) -> "Spans":
        """Some of the strings, in the same buffer."""
        bounds = (
            np.ascontiguousarray(self.bounds[which])
            if isinstance(which, slice)
            else self.bounds.take(which, axis=0)
        )
        return Spans(self.data, bounds)

    def start_with(self, prefix: bytes) -> Array:
        """The indices of the strings that start with `prefix`."""
        candidates = np.flatnonzero(self.lengths >= len(prefix))
        for position, byte in enumerate(prefix):
            candidates = candidates[self.data[self.bounds[candidates, 0] + position] == byte]
        return candidates

    def followed_by(self, tails: Array) -> bytes:
        """All strings, each followed by its row of the bytes `tails`."""
        content = np.empty(int(self.lengths.sum()) + tails.size + len(PADDING), np.uint8)
        _interleave(self, tails, content)
        return content[: -len(PADDING)].tobytes()

    def terminated(self, terminator: bytes) -> bytes:
        """All strings, each followed by one byte."""
        return self.followed_by(np.full((self.size, 1), ord(terminator), np.uint8))

    def to_list(self) -> list[bytes]:
        """The strings as Python objects."""
        view = self.data.data
        return [view[start:end].tobytes() for start, end in self.bounds.tolist()]


@kernel
def _interleave(strings: Spans, tails: Array, content: Array) -> None:
    end = 0
    for index in range(len(strings.bounds)):
        start, length = (
            strings.bounds[index, 0],
            strings.bounds[index, 1] - strings.bounds[index, 0],
        )
        for copied in range(0, length, 8):
            keep_rolled()
            store_word(content, end + copied, load_word(strings.data, start + copied))
        for byte in range(tails.shape[1]):
            keep_rolled()
            content[np.uint64(end + length + byte)] = tails[index, byte]
        end += length + tails.shape[1]


def are_blank(texts: Spans) -> Array:
    """Which texts have nothing but spaces, of any kind."""
    is_blank = texts.lengths == 0
    first = texts.data[texts.bounds[:, 0]]
    second = texts.data[texts.bounds[:, 0] + 1]
    # Unicode's spaces start with these bytes, and few texts do.
    may_be = (first <= 0x20) | (first == 0xC2) | ((first >= 0xE1) & (second == 0x80))
    suspects = np.flatnonzero(may_be & ~is_blank)
    is_blank[suspects] = [decode(text).isspace() for text in texts.select(suspects).to_list()]
    return is_blank


def encode(text: str) -> bytes:
    """UTF-8, in which bytes that `decode` could not read come back as they were.

    Any other lone surrogate, such as half an emoji, is replaced.
    """
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return replace_surrogates(text).encode()


def replace_surrogates(text: str) -> str:
    """`text` with U+FFFD for each lone surrogate, which UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def decode(token: bytes) -> str:
    """The reverse of `encode`."""
    return token.decode("utf-8", "surrogateescape")


def text_blocks(texts: Iterable[str]) -> Iterator[Spans]:
    """Encode `texts` in blocks of about `BLOCK_BYTES`, naming the position of any bad one."""
    refuse_one_string(texts)
    if is_arrow(texts):
        yield from _arrow_blocks(texts)
        return
    remaining = iter(texts)
    n_done, n_wanted = 0, 128
    while batch := list(islice(remaining, n_wanted)):
        block = spans_of_texts(batch, n_done)
        yield block
        n_done += len(batch)
        n_wanted = max(1, min(_MAX_BLOCK_TEXTS, len(batch) * BLOCK_BYTES // len(block.data)))


def _arrow_blocks(texts: object) -> Iterator[Spans]:
    for content, offsets in arrow_chunks(texts):
        # Each text also counts for some bytes, which bounds the texts in a block.
        weights = offsets - offsets[0] + np.arange(len(offsets)) * (BLOCK_BYTES // _MAX_BLOCK_TEXTS)
        for first, last in even_spans(weights, BLOCK_BYTES):
            some = offsets[first : last + 1]
            data = np.frombuffer(b"".join((content[some[0] : some[-1]], PADDING)), np.uint8)
            yield Spans(data, np.column_stack((some[:-1], some[1:])) - some[0])


def spans_of_texts(texts: Iterable[str], first_position: int = 0) -> Spans:
    """Encode `texts` as one block."""
    refuse_one_string(texts)
    listed = texts if isinstance(texts, list) else list(texts)
    try:
        return Spans.of(list(map(str.encode, listed)))
    except (TypeError, UnicodeEncodeError):
        return Spans.of(
            [checked_text(text, position) for position, text in enumerate(listed, first_position)]
        )


def refuse_one_string(texts: object) -> None:
    """A string is iterable too, and would pass for texts of one character."""
    if isinstance(texts, str | bytes):
        raise TypeError("expected a list of texts, but got a single string; wrap it in a list")


def checked_text(text: object, position: int) -> bytes:
    """One text as bytes, or an error that says where it stood."""
    if isinstance(text, str):
        return encode(text)
    if isinstance(text, bytes):
        return bytes(text)
    found = f"{type(text).__name__} {text!r:.40}" if text is not None else "None"
    raise TypeError(f"the text at position {position} is {found}, not a string")
