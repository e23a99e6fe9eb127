"""Relates the spellings of a word: its case and the punctuation that clings to it."""

import unicodedata
from collections.abc import Callable

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.text.files import lines_of
from fasttext_py.text.spans import Spans, decode, encode

_SAMPLED_WORDS, _SAMPLED_BYTES = 5000, 600
_TELLING_SHARE = 0.3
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
    return text.translate({ord(mark): f" {mark} " for mark in _marks_in(text)})


def strip_punctuation(text: str) -> str:
    """Remove each punctuation mark and symbol."""
    return text.translate(dict.fromkeys(map(ord, _marks_in(text))))


def _marks_in(text: str) -> list[str]:
    return list(filter(is_mark, set(text)))


def is_mark(character: str) -> bool:
    """Whether this is a punctuation mark or a symbol."""
    return unicodedata.category(character)[0] in "PS"


def is_dense(tokens: Spans, counts: Array) -> bool:
    """Whether much of the text is in a script where a character is a syllable or a word."""
    return _sample_scripts(tokens, counts, _DENSE_RANGES)[0] > _TELLING_SHARE


def is_unspaced(tokens: Spans, counts: Array) -> bool:
    """Whether much of the text is in a script without spaces, and nobody has put any in."""
    share, run_length = _sample_scripts(tokens, counts, _UNSPACED_RANGES)
    return share > _TELLING_SHARE and run_length > (4 if is_dense(tokens, counts) else 8)


def _sample_scripts(
    tokens: Spans, counts: Array, ranges: tuple[tuple[int, int], ...]
) -> tuple[float, float]:
    """The share of characters within `ranges`, and how many a token has if it has any."""
    # Evenly spaced occurrences, of which each word gets as many as its count warrants.
    places = np.linspace(0, counts.sum(), _SAMPLED_WORDS, endpoint=False)
    sampled, weights = np.unique(
        np.searchsorted(np.cumsum(counts), places, "right"), return_counts=True
    )
    starts = tokens.bounds[sampled, 0]
    cut = Spans(
        tokens.data,
        np.column_stack((starts, starts + np.minimum(tokens.lengths[sampled], _SAMPLED_BYTES))),
    )
    characters = np.frombuffer(
        _as_lines(cut).replace("</s>", "").encode("utf-32-le", "surrogatepass"), np.uint32
    )
    is_end = characters == ord("\n")
    owners = np.cumsum(is_end) - is_end
    within = np.bincount(
        owners, np.any([(low <= characters) & (characters <= high) for low, high in ranges], axis=0)
    )
    n_within, n_all, n_tokens = (
        float(weights @ n) for n in (within, np.bincount(owners, ~is_end), within > 0)
    )
    return n_within / max(1, n_all), n_within / max(1, n_tokens)


def _as_lines(tokens: Spans) -> str:
    return decode(tokens.terminated(b"\n"))
