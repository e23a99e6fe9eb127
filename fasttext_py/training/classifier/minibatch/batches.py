"""Consecutive minibatches, indexed so that each of a batch's distinct words is handled once."""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute.jit import kernel, view_helper
from fasttext_py.compute.memory import Array, aligned_zeros, offsets_of
from fasttext_py.compute.threads import parallel_map
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.features import prefetch_lists


class Minibatches(NamedTuple):
    """Within a batch, texts and distinct words are numbered from zero."""

    texts: Array  # of all batches, in order
    rates: Array  # per text
    bounds: Array  # where each batch starts among the texts, and where the last one ends
    candidates: Lists  # per batch: the labels that its texts are scored against
    text_words: Lists  # per text: the number of each of its words
    n_words: Array  # per batch: its distinct words
    # A batch's entries in these start at its first token's place in `text_words`.
    words: Array  # the id of each distinct word
    word_ends: Array  # where each distinct word's run ends in `word_texts`
    word_texts: Array  # word after word, the text of each of its occurrences


class BatchIndexer:
    """Makes `Minibatches` of one shard's texts. Each call reuses the memory of the one before."""

    def __init__(self, texts: Lists, n_words: int, n_threads: int) -> None:
        self._texts = texts
        self._numbers = [np.zeros(n_words, np.uint32) for _ in range(n_threads)]
        self._buffers = [aligned_zeros(0, np.uint32)] * 4

    def index(self, texts: Array, rates: Array, bounds: Array, candidates: Lists) -> Minibatches:
        """The batches of `texts` between these `bounds`."""
        offsets = offsets_of(self._texts.offsets[1:][texts] - self._texts.offsets[texts])
        if offsets[-1] >= len(self._buffers[0]):
            self._buffers = [aligned_zeros(offsets[-1] * 5 // 4 + 1, np.uint32) for _ in range(4)]
        numbers, words, word_ends, word_texts = self._buffers
        n_batches = len(bounds) - 1
        n_words = np.empty(n_batches, np.int64)
        text_words = Lists(numbers, offsets)
        batches = Minibatches(
            texts, rates, bounds, candidates, text_words, n_words, words, word_ends, word_texts
        )
        n_threads = min(n_batches, len(self._numbers))

        def index_some(_: int, part: int) -> None:
            _index_words(self._texts, batches, part, n_threads, self._numbers[part])

        parallel_map(index_some, range(n_threads), n_threads)
        return batches


@view_helper
def entries_of(batches: Minibatches, batch: int, entries: Array) -> Array:
    """`words`, `word_ends` or `word_texts`, from a batch's first entry on."""
    return entries[batches.text_words.offsets[batches.bounds[batch]] :]


@kernel
def _index_words(
    texts: Lists, batches: Minibatches, first_batch: int, step: int, numbers: Array
) -> None:
    """`numbers` is zero before and after. Meanwhile it has each word's number, plus one."""
    for batch in range(first_batch, len(batches.n_words), step):
        first, last = batches.bounds[batch], batches.bounds[batch + 1]
        words = entries_of(batches, batch, batches.words)
        ends = entries_of(batches, batch, batches.word_ends)
        word_texts = entries_of(batches, batch, batches.word_texts)
        n_words = np.uint64(0)
        for index in range(first, last):
            prefetch_lists(texts, batches.texts, index)
            numbered = items_of(batches.text_words, index)
            for position, word in enumerate(items_of(texts, batches.texts[index])):
                # Always written and only sometimes kept, which needs no unpredictable branch.
                words[n_words], ends[n_words] = word, 0
                is_new = np.uint64(numbers[word] == 0)
                n_words += is_new
                number = np.uint32(numbers[word] + is_new * n_words)
                numbers[word], numbered[np.uint64(position)] = number, number - 1
                ends[np.uint32(number - 1)] += 1
        batches.n_words[batch] = n_words

        n_earlier = np.uint32(0)
        for place in range(n_words):
            numbers[words[place]] = 0
            ends[place], n_earlier = n_earlier, np.uint32(n_earlier + ends[place])
        for index in range(first, last):
            for number in items_of(batches.text_words, index):
                word_texts[ends[number]] = index - first
                ends[number] += 1
