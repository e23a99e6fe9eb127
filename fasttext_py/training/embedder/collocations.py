"""Finds the pairs of words to join into phrases, by the score of Mikolov et al. (2013)."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.phrases import JOINER, join_in_shard
from fasttext_py.text.scanner import END_OF_TEXT
from fasttext_py.text.shard import Shard
from fasttext_py.text.tokens import MISSING, TokenTable

# Taken off each pair's count, so that rare words do not pair by chance.
DISCOUNT = 5
_USUAL_THRESHOLD = 100
_MAX_COUNTED_PAIRS = 1 << 24
# A longer word is no phrase, and trying each of its underscores would take long.
_MAX_PHRASE_BYTES = 1000
_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)

Pair = tuple[bytes, bytes]


class _PairCounts(NamedTuple):
    keys: Array  # rising; the first word's id is the upper half, and the second's the lower
    counts: Array

    def plus(self, other: "_PairCounts") -> "_PairCounts":
        """Both together. Past a limit, the rarer half goes."""
        keys = np.concatenate((self.keys, other.keys))
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
        counts = np.add.reduceat(np.concatenate((self.counts, other.counts))[order], starts)
        if len(counts) <= _MAX_COUNTED_PAIRS:
            return _PairCounts(keys[starts], counts)
        is_kept = counts > np.median(counts)
        return _PairCounts(keys[starts[is_kept]], counts[is_kept])


def usual_threshold(corpus: Corpus) -> float:
    """word2phrase's threshold, or less: with few words, no pair can be that far above chance."""
    return min(_USUAL_THRESHOLD, round(corpus.words.size**0.5))


def find_phrases(corpus: Corpus, threshold: float) -> list[Pair]:
    """The pairs that, after the discount, are over `threshold` times as frequent as by chance."""
    n_words, word_counts = corpus.n_words - corpus.n_texts, corpus.counts
    # A pair is at most as frequent as its rarer word, which rules out the commonest words too.
    can_pair = (word_counts > DISCOUNT) & (word_counts * threshold < n_words)
    can_pair[corpus.end_of_text] = False

    def count_pairs(shard: Shard) -> _PairCounts:
        ids = corpus.words.find(shard.words.tokens)
        ids[~can_pair.take(ids, mode="clip")] = MISSING
        keys = np.empty(len(shard.texts.items), np.uint64)
        n_keys = _list_pairs(shard.texts.items, ids, keys)
        return _PairCounts(*np.unique(keys[:n_keys], return_counts=True))

    keys, counts = corpus.shards.reduce(count_pairs, _PairCounts.plus)
    is_frequent = counts > DISCOUNT
    firsts, seconds = keys[is_frequent] >> _HALF, keys[is_frequent] & _LOW_HALF
    by_chance = word_counts[firsts] / n_words * word_counts[seconds]
    is_phrase = counts[is_frequent] - DISCOUNT > threshold * by_chance
    first_words = corpus.words.select(firsts[is_phrase]).to_list()
    second_words = corpus.words.select(seconds[is_phrase]).to_list()
    return list(zip(first_words, second_words, strict=True))


@kernel
def _list_pairs(tokens: Array, ids: Array, keys: Array) -> int:
    """List the key of each two neighbours that both have an id. Returns their number."""
    n_keys, previous = 0, MISSING
    for token in tokens:
        word = ids[token]
        keys[np.uint64(n_keys)] = np.uint64(previous) << _HALF | np.uint64(word)
        n_keys += (previous != MISSING) & (word != MISSING)
        previous = word
    return n_keys


def known_phrases(vocabulary: TokenTable) -> list[Pair]:
    """Every pair that is a word of `vocabulary` when joined."""
    pairs = []
    for word in vocabulary.tokens.to_list():
        if JOINER in word and len(word) <= _MAX_PHRASE_BYTES:
            parts = word.split(JOINER)
            for cut in range(1, len(parts)):
                pairs.append((JOINER.join(parts[:cut]), JOINER.join(parts[cut:])))
    return [pair for pair in pairs if END_OF_TEXT not in pair]


def with_phrases(corpus: Corpus, pairs: list[Pair]) -> Corpus:
    """The corpus with each of `pairs` as one word."""
    return Corpus.of(corpus.shards.map(lambda shard: join_in_shard(shard, pairs)))
