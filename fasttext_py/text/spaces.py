"""Makes plain spaces of Unicode's others, such as the no-break space, which fastText does not."""

import re

import numpy as np

from fasttext_py.compute.bits import keep_rolled, load_word
from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array, read_only
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.shard import Shard
from fasttext_py.text.spans import PADDING, Spans
from fasttext_py.text.tokenizers import split_words

# In a model's notes, this says that it was trained with plain spaces for these.
UNICODE_SPACES_NOTE = "unicode_spaces"

_IS_SPACE = np.array([code > 0x7F and chr(code).isspace() for code in range(0x3001)])
_SPACE = re.compile(b"|".join(chr(code).encode() for code in np.flatnonzero(_IS_SPACE)))
_HIGH_BITS = np.uint64(0x8080808080808080)


def with_plain_spaces(text: bytes) -> bytes:
    """One text with a plain space for each other space."""
    return text if text.isascii() else _SPACE.sub(b" ", text)


def all_with_plain_spaces(texts: Spans) -> Spans:
    """`with_plain_spaces` for a block. It is `texts` itself if nothing changes."""
    if not texts.size:
        return texts
    start = texts.bounds[:, 0].min()
    data = texts.data[start : texts.bounds[:, 1].max() + len(PADDING)].copy()
    bounds = texts.bounds - start
    return Spans(read_only(data), bounds) if _blank_out(data, bounds, _IS_SPACE) else texts


def split_at_unicode_spaces(corpus: Corpus) -> Corpus:
    """The corpus as if its texts had been read with plain spaces."""
    has_spaces = corpus.shards.reduce(_has_spaces, max)
    return Corpus.of(corpus.shards.map(_split_shard)) if has_spaces else corpus


def _has_spaces(shard: Shard) -> bool:
    tokens = shard.words.tokens
    return all_with_plain_spaces(tokens) is not tokens


def _split_shard(shard: Shard) -> Shard:
    tokens = shard.words.tokens
    spaced = all_with_plain_spaces(tokens)
    return shard if spaced is tokens else split_words(shard, spaced)


@kernel
def _blank_out(data: Array, bounds: Array, is_space: Array) -> bool:
    """Overwrite each byte of such a space, and say whether there was any."""
    found = False
    for text in range(len(bounds)):
        position = bounds[text, 0]
        end = bounds[text, 1]
        while position < end:
            if not load_word(data, position) & _HIGH_BITS:
                position += 8
                continue
            lead = np.int64(data[position])
            second = np.int64(data[position + 1]) ^ 0x80
            third = np.int64(data[position + 2]) ^ 0x80
            length = 1
            code = np.int64(0)
            if lead == 0xC2 and second < 0x40:
                length = 2
                code = 0x80 | second
            elif 0xE1 <= lead <= 0xE3 and (second | third) < 0x40:
                length = 3
                code = (lead & 0x0F) << 12 | second << 6 | third
            if code < len(is_space) and is_space[code] and position + length <= end:
                found = True
                for offset in range(length):
                    keep_rolled()
                    data[position + offset] = 0x20
            position += length
    return found
