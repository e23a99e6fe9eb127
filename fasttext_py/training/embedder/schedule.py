"""The order in which a corpus is read, and the learning rate along the way."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.settings import Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.lists import Lists
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.driver import batch_size
from fasttext_py.training.run import Run

# The corpus is shuffled in passages of about this many tokens, so one line serves many threads.
_PASSAGE_TOKENS = 512
_MIN_RATE_SHARE = 1e-4
_SHARDS_PER_STAGE = 32
# A stage's shards take turns, or the vectors would lean to whatever text came last.
_TURNS_PER_SHARD = 16
# Threads wait for each other at a stage's end, so batches are as small as in a run of this many.
_STAGES_PER_SIZING = 4


class Stage(NamedTuple):
    """An epoch, or about a gigabyte of it. A run can stop after any stage, and go on from there."""

    number: int
    epoch: int
    shards: Array
    words: range  # of all that the run reads

    def ends_epoch(self, corpus: Corpus) -> bool:
        """Whether it is its epoch's last stage."""
        return self.words.stop == (self.epoch + 1) * corpus.n_words


class Batch(NamedTuple):
    """Passages of one shard."""

    tokens: Array
    word_ids: Array  # for each id in `tokens`, the dictionary's
    end_of_text: int
    passages: Array


def stages_of(corpus: Corpus, n_epochs: int, seed: int) -> Iterator[Stage]:
    """A run's stages. The shards come in a new order each epoch."""
    generator = np.random.default_rng(seed)
    shard_sizes = np.array([len(shard.texts.items) for shard in corpus.shards])
    number = n_read = 0
    for epoch in range(n_epochs):
        order = generator.permutation(len(shard_sizes))
        for start, end in spans_of(len(order), _SHARDS_PER_STAGE):
            n_words = int(shard_sizes[order[start:end]].sum())
            yield Stage(number, epoch, order[start:end], range(n_read, n_read + n_words))
            number += 1
            n_read += n_words


def batches_of(
    stage: Stage, corpus: Corpus, words: TokenTable, max_tokens: int, settings: Settings, run: Run
) -> Iterator[tuple[Batch, float, float]]:
    """The stage's passages in a random order. Each batch comes with its first and last rate."""
    length = max(_PASSAGE_TOKENS, 16 * settings.ws)
    n_in_run = settings.epoch * corpus.n_words
    n_tokens = batch_size(max_tokens, min(n_in_run, _STAGES_PER_SIZING * len(stage.words)), run)
    n_read = stage.words.start

    def rate() -> float:
        return settings.lr * max(1 - n_read / n_in_run, _MIN_RATE_SHARE)

    listed = []
    for index in stage.shards:
        shard = corpus.shards[index]
        passages = run.generator.permutation(_passages(shard.texts, length))
        listed.append((index, words.find(shard.words.tokens), passages))
    n_turns = _TURNS_PER_SHARD if len(listed) > 1 else 1
    for turn in range(n_turns):
        for index, word_ids, passages in listed:
            shard = corpus.shards[index]
            end_of_text = shard.end_of_text
            share = passages[turn::n_turns]
            for start, end in spans_of(len(share), max(1, n_tokens // length)):
                first_rate = rate()
                some = np.ascontiguousarray(share[start:end])
                n_read += int(np.diff(some).sum())
                yield Batch(shard.texts.items, word_ids, end_of_text, some), first_rate, rate()


def _passages(texts: Lists, length: int) -> Array:
    """The bounds of runs of about `length` tokens. One ends with its line, unless that is far."""
    marks = np.arange(0, len(texts.items), length)
    line_starts = texts.offsets[np.searchsorted(texts.offsets, marks)]
    starts = np.where(line_starts - marks < length, line_starts, marks)
    cuts = np.unique(np.append(starts, len(texts.items)))
    return np.column_stack((cuts[:-1], cuts[1:]))
