"""Relates the spellings of a word: its case and the punctuation that clings to it."""

import unicodedata
from collections.abc import Callable

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.text.files import lines_of
from fasttext_py.text.spans import Spans, decode, encode

_SAMPLED_WORDS = 20_000
# Han, kana and Hangul syllables: one of these says as much as several letters.
_DENSE_RANGES = ((0x3040, 0x30FF), (0x3400, 0x9FFF), (0xAC00, 0xD7AF), (0x20000, 0x3FFFF))
# Han and kana, Thai and Lao, Tibetan and Myanmar, Khmer.
_UNSPACED_RANGES = (
    (0x3040, 0x30FF),
    (0x3400, 0x9FFF),
    (0x20000, 0x3FFFF),
    (0xE00, 0x109F),
    (0x1780, 0x17FF),
)


def respell(tokens: Spans, change: Callable[[str], str]) -> Spans:
    """Apply `change` to all tokens in one call. It must leave line ends alone."""
    return lines_of(encode(change(_as_lines(tokens))))


def split_punctuation(text: str) -> str:
    """Put spaces around each punctuation mark and symbol."""
    marks = (mark for mark in set(text) if unicodedata.category(mark)[0] in "PS")
    return text.translate({ord(mark): f" {mark} " for mark in marks})


def script_shares(tokens: Spans, counts: Array) -> tuple[float, float]:
    """The shares of characters in dense scripts, and in scripts written without spaces."""
    # Evenly spaced occurrences, of which each word gets as many as its count warrants.
    places = np.linspace(0, counts.sum(), _SAMPLED_WORDS, endpoint=False)
    sampled, counts = np.unique(
        np.searchsorted(np.cumsum(counts), places, "right"), return_counts=True
    )
    tokens = tokens.select(sampled)
    lines = _as_lines(tokens).encode("utf-32-le", "surrogatepass")
    characters = np.frombuffer(lines, np.uint32)
    is_end = characters == ord("\n")
    weights = np.where(is_end, 0, counts[np.cumsum(is_end) - is_end])

    def share(ranges: tuple[tuple[int, int], ...]) -> float:
        within = np.any(
            [(low <= characters) & (characters <= high) for low, high in ranges], axis=0
        )
        return float(weights[within].sum() / max(1, weights.sum()))

    return share(_DENSE_RANGES), share(_UNSPACED_RANGES)


def _as_lines(tokens: Spans) -> str:
    return decode(tokens.terminated(b"\n"))
