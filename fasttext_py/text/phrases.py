"""Joins pairs of words into one token, such as `new_york`, from left to right."""

import numpy as np

from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array, read_only
from fasttext_py.text.lists import Lists
from fasttext_py.text.scanner import new_token_bounds, split_tokens
from fasttext_py.text.shard import Shard
from fasttext_py.text.spans import PADDING, Spans
from fasttext_py.text.tokens import MISSING, TokenTable, look_up

JOINER = b"_"

_JOINER_BYTE, _SPACE = ord(JOINER), ord(" ")


def join_in_texts(vocabulary: TokenTable, texts: Spans) -> Spans:
    """The texts with each pair joined that is a word of `vocabulary` when joined."""
    content = np.zeros(int(texts.lengths.sum()) + texts.size + len(PADDING), np.uint8)
    joined = Spans(read_only(content), np.empty_like(texts.bounds))
    scratch = new_token_bounds(), np.empty((1, 2), np.int64), np.empty(1, np.uint32)
    _join_in_texts(vocabulary, texts, joined, content, *scratch)
    return joined


@kernel
def _join_in_texts(
    vocabulary: TokenTable,
    texts: Spans,
    joined: Spans,
    content: Array,
    tokens: Array,
    pair: Array,
    found: Array,
) -> None:
    n_written = 0
    for text in range(len(texts.bounds)):
        position, end = texts.bounds[text, 0], texts.bounds[text, 1]
        joined.bounds[text, 0] = n_written
        previous = -1  # where the last token starts, unless it is part of a phrase already
        while position < end:
            n_tokens, position = split_tokens(texts.data, position, end, tokens)
            for token in range(n_tokens):
                start = n_written
                for byte in range(tokens[token, 0], tokens[token, 1]):
                    content[np.uint64(n_written)] = texts.data[np.uint64(byte)]
                    n_written += 1
                found[0] = MISSING
                if previous >= 0:
                    content[start - 1] = _JOINER_BYTE
                    pair[0, 0], pair[0, 1] = previous, n_written
                    look_up(vocabulary, joined.data, pair, found, np.bool_(False))
                    if found[0] == MISSING:
                        content[start - 1] = _SPACE
                previous = start if found[0] == MISSING else -1
                content[n_written] = _SPACE
                n_written += 1
        joined.bounds[text, 1] = n_written


def join_in_shard(shard: Shard, pairs: list[tuple[bytes, bytes]]) -> Shard:
    """The shard with these pairs joined. None of their words is `</s>`."""
    firsts = shard.words.find(Spans.of([first for first, _ in pairs]))
    seconds = shard.words.find(Spans.of([second for _, second in pairs]))
    present = np.flatnonzero((firsts != MISSING) & (seconds != MISSING))
    present = present[np.lexsort((seconds[present], firsts[present]))]
    followers = Lists.of(seconds[present], np.bincount(firsts[present], minlength=shard.words.size))
    is_second = np.zeros(shard.words.size, np.bool_)
    is_second[followers.items] = True

    phrases = Spans.of([JOINER.join(pairs[pair]) for pair in present.tolist()])
    words, phrase_ids = TokenTable.of(shard.words.tokens).add(phrases)
    joined = Lists(np.empty_like(shard.texts.items), np.zeros_like(shard.texts.offsets))
    _join_ids(shard.texts, followers, is_second, phrase_ids, joined)
    texts = Lists(joined.items[: joined.offsets[-1]], joined.offsets)
    return Shard.of(words, texts, shard.labels, shard.weights)


@kernel
def _join_ids(
    texts: Lists, followers: Lists, is_second: Array, phrase_ids: Array, joined: Lists
) -> None:
    n_written = 0
    for text in range(len(texts.offsets) - 1):
        position, end = texts.offsets[text], texts.offsets[text + 1]
        while position < end:
            word = texts.items[np.uint64(position)]
            position += 1
            if position < end and is_second[texts.items[np.uint64(position)]]:
                place = _place_in(followers, word, texts.items[np.uint64(position)])
                if place >= 0:
                    word = phrase_ids[place]
                    position += 1
            joined.items[np.uint64(n_written)] = word
            n_written += 1
        joined.offsets[text + 1] = n_written


@helper
def _place_in(lists: Lists, which: np.uint32, item: np.uint32) -> int:
    """Where `item` is in one of the sorted `lists`, or -1."""
    low, end = lists.offsets[which], lists.offsets[which + 1]
    high = end
    while low < high:
        middle = (low + high) >> 1
        if lists.items[np.uint64(middle)] < item:
            low = middle + 1
        else:
            high = middle
    return low if low < end and lists.items[np.uint64(low)] == item else -1
