"""A hash table that numbers distinct tokens in the order in which they come."""

import secrets
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.bits import keep_rolled, load_word, prefetch, stack_words, store_word
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array, aligned_zeros, offsets_of, read_only
from fasttext_py.compute.random import mix
from fasttext_py.text.scanner import CHUNK_TOKENS, END_OF_TEXT
from fasttext_py.text.spans import PADDING, Spans

MISSING = np.uint32(2**32 - 1)

_MIXER, _OTHER_MIXER = np.uint64(0x9FB21C651E98DF25), np.uint64(0xE7037ED1A0B428DB)
_BYTE_MASKS = np.array([256 ** min(8, n_bytes) - 1 for n_bytes in range(12)], np.uint64)
_LOW_HALF = np.uint64(2**32 - 1)
_LONGEST_IN_SLOT, _IS_LONG = 11, np.uint64(1 << 63)
_NO_SLOTS = np.zeros((1, 2), np.uint64)
_OPEN, _CLOSE = b"<>"
_SPARE_BYTES = len(PADDING)
_END_OF_TEXT_BYTES = len(END_OF_TEXT)
_END_OF_TEXT_HEAD = np.uint64(int.from_bytes(END_OF_TEXT, "little"))


class TokenTable(NamedTuple):
    """Token `i` is stored between < and >, ready for n-grams, at `text[offsets[i]:offsets[i+1]]`.

    A slot holds a key of twelve bytes, and the id plus one. A short token's key is the token and
    its length. A longer one's is a secret digest of 95 bits, too many to collide.
    """

    slots: Array
    text: Array
    offsets: Array
    filled: Array  # one cell: the number of tokens
    seed: np.uint64  # secret, so that no input can be built to collide; ids do not depend on it

    @classmethod
    def empty(cls, n_tokens: int, n_bytes: int) -> "TokenTable":
        """A table with room for `n_tokens` of `n_bytes` in all."""
        n_slots = 1 << (n_tokens * 3 // 2 + 1).bit_length()
        return cls(
            aligned_zeros(2 * n_slots, np.uint64).reshape(-1, 2),
            np.empty(n_bytes + 2 * n_tokens + _SPARE_BYTES, np.uint8),
            np.zeros(n_tokens + 1, np.int64),
            aligned_zeros(1, np.int64),
            np.uint64(secrets.randbits(64)),
        )

    @classmethod
    def of(cls, tokens: Spans, spare_tokens: int = 0, spare_bytes: int = 0) -> "TokenTable":
        """A table of `tokens`, with room for more if asked."""
        table = cls.empty(tokens.size + spare_tokens, int(tokens.lengths.sum()) + spare_bytes)
        table._ids(tokens, insert=True)
        return table

    @classmethod
    def numbering(cls, tokens: Spans) -> tuple["TokenTable", Array]:
        """A table of the distinct `tokens`, and the id of each."""
        return cls.empty(tokens.size, int(tokens.lengths.sum())).add(tokens)

    @classmethod
    def unindexed(cls, tokens: Spans) -> "TokenTable":
        """All `tokens`, repeats too, ready for n-grams. Nothing can be found in it or added."""
        brackets = np.tile(np.array([_CLOSE, _OPEN], np.uint8), (tokens.size, 1))
        text = bytearray().join((b"<", tokens.followed_by(brackets), PADDING))
        filled = np.array([tokens.size], np.int64)
        offsets = offsets_of(tokens.lengths + 2)
        return cls(_NO_SLOTS, np.frombuffer(text, np.uint8), offsets, filled, np.uint64(0))

    @property
    def size(self) -> int:
        """The number of tokens."""
        return int(self.filled[0])

    @property
    def tokens(self) -> Spans:
        """The tokens in the order of their ids."""
        offsets = self.offsets[: self.size + 1]
        return Spans(read_only(self.text), np.column_stack((offsets[:-1] + 1, offsets[1:] - 1)))

    def select(self, ids: Array) -> Spans:
        """Some of the tokens."""
        return Spans(
            read_only(self.text),
            np.column_stack((self.offsets[ids] + 1, self.offsets[1:][ids] - 1)),
        )

    def add(self, tokens: Spans, spare: int = 0) -> tuple["TokenTable", Array]:
        """Add `tokens` to this table, or to a copy with room for `spare` more.

        Returns that table and their ids.
        """
        n_bytes, table = int(tokens.lengths.sum()), self
        if not has_room(self, tokens.size, n_bytes):
            table = TokenTable.of(self.tokens, tokens.size + spare, n_bytes + 16 * spare)
        return table, table._ids(tokens, insert=True)

    def find(self, tokens: Spans) -> Array:
        """The ids of `tokens`, or `MISSING`."""
        return self._ids(tokens, insert=False)

    def _ids(self, tokens: Spans, insert: bool) -> Array:
        ids = np.empty(tokens.size, np.uint32)
        look_up(self, tokens.data, tokens.bounds, ids, insert)
        return ids


@kernel
def has_room(table: TokenTable, n_tokens: int, n_bytes: int) -> bool:
    """Whether `n_tokens` new tokens of `n_bytes` in all would fit."""
    size = table.filled[0]
    needed_bytes = table.offsets[size] + n_bytes + 2 * n_tokens + _SPARE_BYTES
    return bool(size + n_tokens < len(table.offsets) and needed_bytes <= len(table.text))


@helper
def is_end_of_text(table: TokenTable, token_id: int) -> bool:
    """Whether this token is `</s>`."""
    start = table.offsets[token_id] + 1
    is_as_long = table.offsets[token_id + 1] - start - 1 == _END_OF_TEXT_BYTES
    return is_as_long and load_word(table.text, start) & _LOW_HALF == _END_OF_TEXT_HEAD


@kernel
def look_up(table: TokenTable, data: Array, bounds: Array, ids: Array, insert: bool) -> None:
    """Write the ids of the first `len(ids)` tokens. The caller makes sure that they fit."""
    last_slot = np.uint64(len(table.slots) - 1)
    heads, checks = stack_words(CHUNK_TOKENS), stack_words(CHUNK_TOKENS)
    places = stack_words(CHUNK_TOKENS)
    for first in range(0, len(ids), CHUNK_TOKENS):
        n_tokens = min(CHUNK_TOKENS, len(ids) - first)
        # Places come first, so that the slots' cache misses overlap.
        for index in range(n_tokens):
            token = np.uint64(first + index)
            head, check = _key_of(data, bounds[token, 0], bounds[token, 1], table.seed)
            slot = (
                mix(head ^ table.seed, (check >> np.uint64(31)) * _MIXER ^ _OTHER_MIXER) & last_slot
            )
            heads[index], checks[index], places[index] = head, check, slot
            prefetch(table.slots, slot * np.uint64(2))
        for index in range(n_tokens):
            token, slot, check = np.uint64(first + index), places[index], checks[index]
            while True:
                entry = table.slots[slot, 1]
                token_id = np.uint32(entry - np.uint64(1))  # an empty slot gives MISSING
                if entry == 0:
                    if insert:
                        token_id = _append(table, data, bounds[token, 0], bounds[token, 1])
                        table.slots[slot, 0] = heads[index]
                        table.slots[slot, 1] = check | np.uint64(token_id + 1)
                    break
                if entry & ~_LOW_HALF == check and table.slots[slot, 0] == heads[index]:
                    break
                slot = (slot + np.uint64(1)) & last_slot
            ids[token] = token_id


@helper
def _key_of(data: Array, start: int, end: int, seed: np.uint64) -> tuple[np.uint64, np.uint64]:
    """A slot's two words, without the id."""
    length, head = end - start, load_word(data, start)
    if length <= _LONGEST_IN_SLOT:
        rest = load_word(data, start + 8) & _BYTE_MASKS[np.uint64(max(0, length - 8))]
        check = np.uint64(length) << np.uint64(56) | rest << np.uint64(32)
        return head & _BYTE_MASKS[np.uint64(length)], check
    first, second = mix(head ^ seed, _MIXER), seed + np.uint64(length)
    second = mix(head ^ second, _OTHER_MIXER)
    for position in range(8, length, 8):
        keep_rolled()
        word = load_word(data, start + min(position, length - 8))
        first, second = mix(first ^ word, _MIXER), mix(second ^ word, _OTHER_MIXER)
    return first, second & ~_LOW_HALF | _IS_LONG


@helper
def _append(table: TokenTable, data: Array, start: int, end: int) -> np.uint32:
    token_id = table.filled[0]
    stored = table.offsets[token_id] + 1
    table.text[stored - 1] = _OPEN
    # Two words at once cover most tokens, so that the loop's end is easy to predict.
    for position in range(0, end - start, 16):
        keep_rolled()
        for at in (position, position + 8):
            store_word(table.text, stored + at, load_word(data, start + at))
    table.text[stored + end - start] = _CLOSE
    table.offsets[token_id + 1] = stored + end - start + 1
    table.filled[0] += 1
    return np.uint32(token_id)
