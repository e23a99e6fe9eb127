"""Trains word vectors, from a corpus to a model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.compute.random import random_bits
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.dictionary import word_rows as list_rows_of_words
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.settings import Objective, Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.lists import Lists
from fasttext_py.training.features import append_list, prefetch_lists
from fasttext_py.training.losses import LossFunction, Step
from fasttext_py.training.pretrained import start_from
from fasttext_py.training.progress import Progress
from fasttext_py.training.replicas import Replica, SharedOutput, merge
from fasttext_py.training.run import Run
from fasttext_py.training.vocabulary import build_dictionary
from fasttext_py.training.weights import random_rows, zero_output
from fasttext_py.training.windows import (
    ROWS_AT_ONCE,
    Sentences,
    Window,
    train_cbow,
    train_skipgram,
)

# The corpus is shuffled in passages of about this many tokens, so one line serves many threads.
_PASSAGE_TOKENS = 512
_FLOATS_PER_BATCH = 1 << 26
_LEAST_RATE_SHARE = 1e-4
# A negative serves this many words, some way apart, before the next is fetched from memory.
_NEGATIVE_USES = 4


class _Batch(NamedTuple):
    epoch: int
    passages: Array
    first_rate: float
    last_rate: float


def train_vectors(
    corpus: Corpus, settings: Settings, run: Run, vectors: Model | None = None
) -> Model:
    """Skip-gram or CBOW, from random or pretrained input rows and zero output rows."""
    if not corpus.has_words:
        raise ValueError("the corpus is empty")
    settings = settings.without_idle_buckets()
    dictionary, features = build_dictionary(corpus, settings, run.n_threads)
    n_words = dictionary.words.size
    word_rows = features.word_rows
    if word_rows.size == 0:
        word_rows = Lists.concatenate([Lists.of(np.arange(n_words), np.ones(n_words, np.int64))])
    input_rows = random_rows(n_words + len(dictionary.buckets.slots), settings.dim, run)
    model = Model(
        settings, dictionary, input_rows, output_rows := zero_output(n_words, settings.dim)
    )
    if vectors is not None:
        # Words that only the vectors have come last, and are never predicted.
        model = start_from(model, vectors, run.n_threads)
        own_rows = np.arange(n_words, dtype=np.uint32)
        word_rows = list_rows_of_words(
            ngrams_of(settings), model.dictionary.buckets, dictionary.words, own_rows, run.n_threads
        )
    assert isinstance(model.input, Rows)
    _descend(corpus, word_rows, model.input, output_rows, settings, run)
    if n_added := model.dictionary.words.size - n_words:
        model = replace(model, output=Rows.of(np.pad(output_rows.matrix, ((0, n_added), (0, 0)))))
    return model


def survival_limits(counts: Array, n_tokens: int, t: float) -> Array:
    """Each word's chance to survive subsampling, in 32 bits; last a zero, for all rarer words."""
    rarity = t * n_tokens / counts
    return np.append(np.minimum(1, np.sqrt(rarity) + rarity) * (2**32 - 1), 0).astype(np.uint32)


def _descend(
    corpus: Corpus,
    word_rows: Lists,
    input_rows: Rows,
    output_rows: Rows,
    settings: Settings,
    run: Run,
) -> None:
    counts, tokens, end_of_text = (
        corpus.counts[: word_rows.size],
        corpus.texts.items,
        corpus.end_of_text,
    )
    loss = LossFunction.of(
        settings.loss, counts, settings.neg, settings.ns_exponent, _NEGATIVE_USES
    )
    limits = survival_limits(counts, corpus.n_tokens, settings.t)
    train_sentences = train_cbow if settings.objective == Objective.cbow else train_skipgram
    sizes, seeds = word_rows.sizes, run.generator.spawn(run.n_threads)
    shared = SharedOutput(output_rows, loss, run.n_threads)
    states: dict[int, tuple[Replica, Window, Step]] = {}

    def train(thread: int, batch: _Batch) -> None:
        if thread not in states:
            step = Step.of(loss, settings.dim, ROWS_AT_ONCE, seeds[thread])
            states[thread] = shared.replica(thread), Window.of(settings.ws, settings.dim), step
        output, window, step = states[thread]
        n_tokens = int(np.diff(batch.passages).sum())
        words = Lists(np.empty(n_tokens, np.uint32), np.zeros(n_tokens // 2 + 1, np.int64))
        n_sentences = _subsample(tokens, batch.passages, limits, end_of_text, step.stream, words)
        words = Lists(words.items[: words.offsets[n_sentences]], words.offsets[: n_sentences + 1])
        rows = Lists(
            aligned_zeros(int(sizes[words.items].sum()), np.uint32),
            np.zeros(len(words.items) + 1, np.int64),
        )
        _copy_lists(word_rows, words.items, rows)
        sentences = Sentences(words, rows, batch.first_rate, batch.last_rate)
        summed_loss, n_predictions = train_sentences(
            sentences, input_rows, output, loss, window, step
        )
        merge(output)
        progress.report(batch.epoch, n_tokens, summed_loss, n_predictions)

    rows_per_token = settings.ws * loss.usual_rows + float(sizes @ counts / counts.sum())
    tokens_per_batch = max(1, int(_FLOATS_PER_BATCH / (max(32, settings.dim) * rows_per_token)))
    batches = _batches(corpus.texts, tokens_per_batch, settings, run)
    with Progress(settings.epoch, len(tokens), settings.lr, run) as progress:
        parallel_map(train, batches, run.n_threads)
        if not shared.finish():
            raise progress.diverged()


def _batches(texts: Lists, tokens_per_batch: int, settings: Settings, run: Run) -> Iterator[_Batch]:
    """Passages in a new order each epoch, with a rate that falls to a floor over the run."""
    n_tokens, length = len(texts.items), max(_PASSAGE_TOKENS, 16 * settings.ws)
    marks = np.arange(0, n_tokens, length)
    # A passage ends with its line, unless that is far off.
    line_starts = texts.offsets[np.searchsorted(texts.offsets, marks)]
    cuts = np.unique(
        np.append(np.where(line_starts - marks < length, line_starts, marks), n_tokens)
    )
    passages = np.column_stack((cuts[:-1], cuts[1:]))
    n_steps = settings.epoch * len(passages)
    per_batch = max(1, min(tokens_per_batch // length, len(passages) // (2 * run.n_threads)))
    for epoch in range(settings.epoch):
        order = run.generator.permutation(len(passages))
        for span in spans_of(len(passages), per_batch):
            shares = (1 - (epoch * len(passages) + done) / n_steps for done in span)
            first, last = (settings.lr * max(share, _LEAST_RATE_SHARE) for share in shares)
            yield _Batch(epoch, passages[order[slice(*span)]], first, last)


@kernel
def _subsample(
    tokens: Array, passages: Array, limits: Array, end_of_text: int, stream: Array, kept: Lists
) -> int:
    """List the surviving words of each sentence that keeps two or more. Returns how many do."""
    n_sentences = n_kept = 0
    for passage in range(len(passages)):
        end = passages[passage, 1]
        for position in range(passages[passage, 0], end):
            word = tokens[np.uint64(position)]
            kept.items[np.uint64(n_kept)] = word
            n_kept += np.uint32(random_bits(stream)) < limits[np.uint64(min(word, len(limits) - 1))]
            if word == end_of_text or position == end - 1:
                if n_kept - kept.offsets[n_sentences] > 1:
                    n_sentences += 1
                    kept.offsets[n_sentences] = n_kept
                n_kept = kept.offsets[n_sentences]
    return n_sentences


@kernel
def _copy_lists(lists: Lists, chosen: Array, copied: Lists) -> None:
    for index in range(len(chosen)):
        prefetch_lists(lists, chosen, index)
        copied.offsets[index + 1] = append_list(
            lists, np.int64(chosen[index]), copied.items, copied.offsets[index]
        )
