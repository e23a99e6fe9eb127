"""The rows of the word n-grams of tokenised texts."""

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import even_spans, parallel_map
from fasttext_py.model.buckets import BucketIndex, buckets_to_rows
from fasttext_py.text.hashing import Ngrams, hashes_of, list_word_ngram_buckets
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.text.tokens import TokenTable

_TOKENS_PER_TASK = 1 << 16


def list_ngram_rows(
    ngrams: Ngrams, buckets: BucketIndex, words: TokenTable, texts: Lists, n_threads: int
) -> Lists:
    """The rows of each text's word n-grams; no lists if the model has none."""

    def list_ngrams(_: int, span: tuple[int, int]) -> Lists:
        some = Lists(texts.items, texts.offsets[span[0] : span[1] + 1])
        n_tokens = int(some.offsets[-1] - some.offsets[0])
        room = np.empty(n_tokens * (ngrams.word_ngrams - 1), np.uint32)
        listed = Lists(room, np.zeros_like(some.offsets))
        _list_ngram_rows(ngrams, buckets, hashes, some, np.empty(n_tokens, np.uint32), listed)
        return Lists(room[: listed.offsets[-1]], listed.offsets)

    if ngrams.word_ngrams == 1:
        return Lists.empty(0)
    hashes, spans = hashes_of(words.tokens), even_spans(texts.offsets, _TOKENS_PER_TASK)
    return Lists.concatenate(parallel_map(list_ngrams, spans, n_threads))


@kernel
def _list_ngram_rows(
    ngrams: Ngrams,
    buckets: BucketIndex,
    word_hashes: Array,
    texts: Lists,
    hashes: Array,
    listed: Lists,
) -> None:
    for text in range(len(texts.offsets) - 1):
        words, start = items_of(texts, text), listed.offsets[text]
        for position in range(len(words)):
            hashes[position] = word_hashes[words[position]]
        end = list_word_ngram_buckets(ngrams, hashes, np.int64(0), len(words), listed.items, start)
        listed.offsets[text + 1] = buckets_to_rows(buckets, listed.items, start, end)
