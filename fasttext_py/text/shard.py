"""Tokenises as many texts as fit in memory, once and in parallel, into word ids."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.text.labels import NO_WEIGHTS, Block, Labelled, Labels, texts_of
from fasttext_py.text.lists import Lists
from fasttext_py.text.scanner import CHUNK_TOKENS, END_OF_TEXT, new_token_bounds, split_tokens
from fasttext_py.text.spans import Spans
from fasttext_py.text.tokens import MISSING, TokenTable, has_room, look_up

NONE_WITHHELD = np.empty(0, bool)

_NO_LABELS = b" "  # a prefix that no token has
_END_OF_TEXT_ID = 0
_FIRST_CAPACITY = 1 << 14
_WORDS_PER_TASK = 1 << 14


@dataclass(frozen=True)
class Shard:
    """Texts as word ids. Each ends in `</s>`, and ids follow falling frequency."""

    words: TokenTable
    counts: Array
    texts: Lists
    labels: Labels
    weights: Array  # per text, or empty if all count alike
    # Per text, or empty for none: whether training waits with it until it has been scored.
    is_withheld: Array = field(default_factory=lambda: NONE_WITHHELD)

    @classmethod
    def of(cls, words: TokenTable, texts: Lists, labels: Labels, weights: Array) -> "Shard":
        """The shard of texts whose ids in `words` come in any order, and are changed in place."""
        # The order is the one that `read_shard` gives the same texts.
        counts, seen = texts.tally(words.size)
        seen = seen[np.lexsort((~np.isin(seen, texts.items[-1:]), -counts[seen]))]
        new_ids = np.empty(words.size, np.uint32)
        new_ids[seen] = np.arange(len(seen))
        texts.renumber(new_ids)
        return cls(TokenTable.of(words.select(seen)), counts[seen], texts, labels, weights)

    @classmethod
    def gather(cls, choices: Iterable[tuple["Shard", Array]]) -> "Shard":
        """Some of the texts of each of several shards."""
        words, texts, labels, weights = TokenTable.of(Spans.of([])), [], [], []
        for shard, which in choices:
            texts.append(shard.texts.take(which))
            seen, new_ids = (
                texts[-1].tally(shard.words.size)[1],
                np.empty(shard.words.size, np.uint32),
            )
            words, new_ids[seen] = words.add(shard.words.select(seen), spare=3 * words.size)
            texts[-1].renumber(new_ids)
            labels.append(shard.labels.take(which))
            weights.append(shard._weights_of(which))
        return cls.of(
            words, Lists.concatenate(texts), Labels.concatenate(labels), np.concatenate(weights)
        )

    @property
    def end_of_text(self) -> int:
        """The id of `</s>`."""
        return int(self.words.find(Spans.of([END_OF_TEXT]))[0])

    def select(self, which: Array) -> "Shard":
        """The shard of some of the texts, which keeps all label names."""
        return Shard.of(
            self.words, self.texts.take(which), self.labels.take(which), self._weights_of(which)
        )

    def sample(self, most: int) -> Array:
        """The places of up to `most` texts, rising. Unlike a stride, chance misses no label."""
        if most >= self.texts.size:
            return np.arange(self.texts.size)
        return np.sort(np.random.default_rng(0).choice(self.texts.size, most, replace=False))

    def _weights_of(self, which: Array) -> Array:
        return self.weights[which] if len(self.weights) else NO_WEIGHTS


class _ScannedBlock(NamedTuple):
    thread: int
    texts: Lists  # in that thread's ids
    new_tokens: slice  # the ids that the thread first gave in this block
    given: tuple[Labels, Array] | None


def read_shard(
    blocks: Iterable[Block], label_prefix: bytes, n_threads: int, known_labels: Spans | None = None
) -> Shard:
    """Tokenise `blocks`. Known tokens and prefixed ones are labels; a literal `</s>` is dropped.

    Where blocks bring their own labels, those in the texts are dropped too.
    """
    scanners: dict[int, _Scanner] = {}

    def scan(thread: int, block: Block) -> _ScannedBlock:
        if thread not in scanners:
            scanners[thread] = _Scanner()
        given = (block.labels, block.weights) if isinstance(block, Labelled) else None
        scanner = scanners[thread]
        n_known = scanner.table.size
        texts = scanner.scan(texts_of(block))
        return _ScannedBlock(thread, texts, slice(n_known, scanner.table.size), given)

    scanned = parallel_map(scan, blocks, n_threads)
    table, counts, merged_ids = _merge(scanners)
    counts[_END_OF_TEXT_ID] = sum(block.texts.size for block in scanned)

    tokens = table.tokens
    labels = tokens.start_with(label_prefix)
    if known_labels is not None:
        labels = np.append(labels, table.find(known_labels))
    is_label = np.zeros(table.size, bool)
    is_label[np.setdiff1d(labels, [_END_OF_TEXT_ID, MISSING])] = True
    # Ties follow the first use in the texts, and not in a thread, so ids are the same on any.
    new_ids = [merged_ids[block.thread][block.new_tokens] for block in scanned]
    uses = np.concatenate([[_END_OF_TEXT_ID], *new_ids])
    by_first_use = Lists.of(uses, np.array([len(uses)])).tally(table.size)[1]
    labels, words = by_first_use[is_label[by_first_use]], by_first_use[~is_label[by_first_use]]
    words = words[np.argsort(-counts[words], kind="stable")]
    # One code for both kinds: a word's id, or the complement of a label's.
    codes = np.empty(table.size, np.int32)
    codes[words], codes[labels] = np.arange(len(words)), ~np.arange(len(labels))
    thread_codes = {thread: codes[ids] for thread, ids in merged_ids.items()}

    parts = parallel_map(
        lambda _, block: _sort_out(block.texts, thread_codes[block.thread]), scanned, n_threads
    )
    shard = Shard(
        TokenTable.of(tokens.select(words)),
        counts[words],
        Lists.concatenate([texts for texts, _ in parts]),
        Labels(tokens.select(labels).to_list(), Lists.concatenate([labels for _, labels in parts])),
        NO_WEIGHTS,
    )
    if given := [block.given for block in scanned if block.given]:
        given_labels, weights = zip(*given, strict=True)
        return replace(
            shard, labels=Labels.concatenate(given_labels), weights=np.concatenate(weights)
        )
    return shard


def list_pieces(split: Spans, end_of_text: int) -> tuple[TokenTable, Lists]:
    """The distinct pieces of words that have had spaces put in, and each word's own."""
    split.bounds[end_of_text, 1] = split.bounds[end_of_text, 0]
    blocks = (split.select(slice(*span)) for span in spans_of(split.size, _WORDS_PER_TASK))
    pieces = read_shard(blocks, _NO_LABELS, n_threads=1)
    # Every list of pieces ends in </s>, which only </s> itself should keep.
    is_kept = pieces.texts.items != pieces.end_of_text
    is_kept[pieces.texts.offsets[end_of_text]] = True
    return pieces.words, pieces.texts.where(is_kept)


class _Scanner:
    """One thread's view of the corpus: its own table, ids and counts."""

    def __init__(self) -> None:
        self.table = TokenTable.of(Spans.of([END_OF_TEXT]), _FIRST_CAPACITY, 16 * _FIRST_CAPACITY)
        self.counts = np.zeros(len(self.table.offsets) - 1, np.int64)
        self._bounds = new_token_bounds()

    def scan(self, block: Spans) -> Lists:
        most_tokens = int(block.lengths.sum()) // 2 + 2 * block.size
        texts = Lists(np.empty(most_tokens, np.uint32), np.zeros(block.size + 1, np.int64))
        cursor = np.zeros(3, np.int64)
        while needed_bytes := _scan(block, self.table, self.counts, self._bounds, texts, cursor):
            spare_tokens = 3 * self.table.size + CHUNK_TOKENS
            spare_bytes = 3 * int(self.table.offsets[self.table.size]) + needed_bytes
            self.table = TokenTable.of(self.table.tokens, spare_tokens, spare_bytes)
            self.counts = np.pad(self.counts[: self.table.size], (0, spare_tokens))
        return texts.trimmed()


@kernel
def _scan(
    block: Spans, table: TokenTable, counts: Array, bounds: Array, texts: Lists, cursor: Array
) -> int:
    """Go on from `cursor`. Returns 0 at the end, or the bytes that a full table had no room for."""
    position, n_ids = cursor[1], cursor[2]
    for text in range(cursor[0], len(block.bounds)):
        position, end = max(position, block.bounds[text, 0]), block.bounds[text, 1]
        while position < end:
            n_tokens, next_position = split_tokens(block.data, position, end, bounds)
            if not has_room(table, n_tokens, next_position - position):
                cursor[0], cursor[1], cursor[2] = text, position, n_ids
                return next_position - position
            ids = texts.items[n_ids : n_ids + n_tokens]
            look_up(table, block.data, bounds, ids, np.bool_(True))
            for token_id in ids:
                counts[token_id] += 1
            position, n_ids = next_position, n_ids + n_tokens
        texts.items[n_ids] = _END_OF_TEXT_ID
        n_ids += 1
        texts.offsets[text + 1] = n_ids
    return 0


def _merge(scanners: dict[int, _Scanner]) -> tuple[TokenTable, Array, dict[int, Array]]:
    """One table with all threads' tokens, their counts, and each thread's ids in it."""
    first, *others = scanners or [0]
    table = scanners.setdefault(first, _Scanner()).table
    merged_ids = {first: np.arange(table.size)}
    for thread in others:
        table, merged_ids[thread] = table.add(scanners[thread].table.tokens)
    counts = np.zeros(table.size, np.int64)
    for thread, ids in merged_ids.items():
        counts[ids] += scanners[thread].counts[: len(ids)]
    return table, counts, merged_ids


def _sort_out(texts: Lists, codes: Array) -> tuple[Lists, Lists]:
    """Part the words from the labels, renumbering both. The words stay in `texts`."""
    labels = Lists(np.empty_like(texts.items), np.zeros_like(texts.offsets))
    _sort_out_in_place(texts, codes, labels)
    return Lists(texts.items[: texts.offsets[-1]], texts.offsets), labels.trimmed()


@kernel
def _sort_out_in_place(texts: Lists, codes: Array, labels: Lists) -> None:
    n_words = n_labels = start = 0
    for text in range(1, len(texts.offsets)):
        end = texts.offsets[text]
        for position in range(start, end):
            token_id = texts.items[np.uint64(position)]
            code = codes[token_id]
            if code < 0:
                labels.items[n_labels] = ~code
                n_labels += 1
            elif token_id != _END_OF_TEXT_ID or position == end - 1:
                texts.items[np.uint64(n_words)] = code
                n_words += 1
        texts.offsets[text], labels.offsets[text], start = n_words, n_labels, end
