"""Trains word vectors, from a corpus to a model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.random import random_bits
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import Dictionary, subword_rows
from fasttext_py.model.dictionary import word_rows as list_rows_of_words
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.settings import Loss, Objective, Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.lists import Lists
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.driver import batch_size, train_batches
from fasttext_py.training.embedder.windows import (
    ROWS_AT_ONCE,
    Sentences,
    Window,
    train_cbow,
    train_skipgram,
)
from fasttext_py.training.growth import with_rows
from fasttext_py.training.losses import LossFunction, Step
from fasttext_py.training.pretrained import start_from
from fasttext_py.training.progress import BatchReport, Progress
from fasttext_py.training.run import Run
from fasttext_py.training.vocabulary import add_words, choose_words
from fasttext_py.training.weights import random_rows, zero_output

# The corpus is shuffled in passages of about this many tokens, so one line serves many threads.
_PASSAGE_TOKENS = 512
_FLOATS_PER_BATCH = 1 << 26
_MIN_RATE_SHARE = 1e-4
# A negative serves this many words, some way apart, before the next is fetched from memory.
_NEGATIVE_USES = 4


class _Batch(NamedTuple):
    tokens: Array
    word_ids: Array  # for each id in `tokens`, the dictionary's
    end_of_text: int
    passages: Array


def check_not_empty(corpus: Corpus) -> None:
    """Refuse a corpus without a word."""
    if not corpus.has_words:
        raise ValueError("the corpus is empty")


def train_vectors(
    corpus: Corpus, settings: Settings, run: Run, vectors: Model | None = None
) -> Model:
    """Skip-gram or CBOW, from random or pretrained input rows and zero output rows."""
    check_not_empty(corpus)
    settings = settings.without_idle_buckets()
    words, counts = choose_words(corpus, settings)
    word_rows = _rows_of(words, BucketIndex.complete(words.size), settings, run)
    buckets = BucketIndex.by_first_use(words.size, settings.bucket, [word_rows.items])
    dictionary = Dictionary(words, counts, [], counts[:0], corpus.n_tokens, buckets)
    input_rows = random_rows(words.size + len(buckets.slots), settings.dim, run)
    model = Model(settings, dictionary, input_rows, zero_output(words.size, settings.dim))
    if vectors is not None:
        # Words that only the vectors have come last, and are never predicted.
        model = start_from(model, vectors, run.n_threads)
        word_rows = _rows_of(words, model.dictionary.buckets, settings, run)
    _descend(model, corpus, word_rows, settings, run)
    return model


def continue_vectors(model: Model, corpus: Corpus, settings: Settings, run: Run) -> Model:
    """Train a copy of any word vectors on more text, adding its words."""
    old = model.dictionary
    words, added = add_words(old.words, corpus, settings.min_count)
    order = np.argsort(
        -added - np.pad(old.word_counts, (0, words.size - old.words.size)), kind="stable"
    )
    new_words = TokenTable.of(words.tokens.select(slice(old.words.size, None)))
    buckets = subword_rows(
        ngrams_of(settings), BucketIndex.complete(0), new_words, run.n_threads
    ).items
    words = TokenTable.of(words.select(order))
    model = with_rows(model, words, added[order], buckets)
    model = replace(
        model, dictionary=replace(model.dictionary, n_tokens=max(0, old.n_tokens) + corpus.n_tokens)
    )
    shape, bound = (new_words.size, settings.dim), 1 / settings.dim
    take_rows(model.input)[words.find(new_words.tokens)] = run.generator.uniform(
        -bound, bound, shape
    )
    if settings.loss == Loss.hs:
        take_rows(model.output)[:] = 0  # other counts make another tree
    _descend(model, corpus, _rows_of(words, model.dictionary.buckets, settings, run), settings, run)
    return model


def _rows_of(words: TokenTable, buckets: BucketIndex, settings: Settings, run: Run) -> Lists:
    return list_rows_of_words(
        ngrams_of(settings), buckets, words, np.arange(words.size, dtype=np.uint32), run.n_threads
    )


def survival_limits(counts: Array, n_tokens: int, t: float) -> Array:
    """Each word's chance to survive subsampling, in 32 bits; last a zero, for all rarer words."""
    rarity = t * n_tokens / counts
    return np.append(np.minimum(1, np.sqrt(rarity) + rarity) * (2**32 - 1), 0).astype(np.uint32)


def _descend(model: Model, corpus: Corpus, word_rows: Lists, settings: Settings, run: Run) -> None:
    """Train in place the first words, which `word_rows` lists."""
    assert isinstance(model.input, Rows) and isinstance(model.output, Rows)
    dictionary, input_rows = model.dictionary, model.input
    counts = dictionary.word_counts[: word_rows.size]
    output_rows = model.output._replace(
        values=model.output.values[: len(counts) * model.output.stride]
    )
    loss = LossFunction.of(
        settings.loss, counts, settings.neg, settings.ns_exponent, _NEGATIVE_USES
    )
    limits = survival_limits(counts, dictionary.n_tokens, settings.t)
    train_sentences = train_cbow if settings.objective == Objective.cbow else train_skipgram

    def new_scratch(generator: np.random.Generator) -> tuple[Window, Step]:
        window = Window.of(settings.ws, settings.dim)
        return window, Step.of(loss, settings.dim, ROWS_AT_ONCE, generator)

    def train(task: tuple[int, _Batch, float, float], scratch: tuple[Window, Step]) -> BatchReport:
        epoch, batch, *rates = task
        window, step = scratch
        n_tokens = int(np.diff(batch.passages).sum())
        words = Lists(np.empty(n_tokens, np.uint32), np.zeros(n_tokens // 2 + 1, np.int64))
        n_sentences = _subsample(batch, limits, step.stream, words)
        words = Lists(words.items[: words.offsets[n_sentences]], words.offsets[: n_sentences + 1])
        sentences = Sentences(words, word_rows.take(words.items), *rates)
        summed_loss, n_predictions = train_sentences(
            sentences, input_rows, output_rows, loss, window, step
        )
        return BatchReport(epoch, n_tokens, summed_loss, n_predictions)

    rows_per_token = settings.ws * loss.usual_rows + float(
        np.average(word_rows.sizes, weights=counts)
    )
    tokens_per_batch = max(1, int(_FLOATS_PER_BATCH / (max(32, settings.dim) * rows_per_token)))
    batches = _batches(corpus, dictionary.words, tokens_per_batch, settings, run)
    progress = Progress(settings.epoch, corpus.n_words, settings.lr, run)
    train_batches(batches, new_scratch, train, output_rows, progress, run)


def _batches(
    corpus: Corpus, words: TokenTable, tokens_per_batch: int, settings: Settings, run: Run
) -> Iterator[tuple[int, _Batch, float, float]]:
    """Shards and their passages in a new order each epoch, with a rate that falls to a floor."""
    length, n_done = max(_PASSAGE_TOKENS, 16 * settings.ws), 0
    tokens_per_batch = batch_size(tokens_per_batch, settings.epoch * corpus.n_words, run)
    per_batch = max(1, tokens_per_batch // length)

    def rate() -> float:
        return settings.lr * max(1 - n_done / (settings.epoch * corpus.n_words), _MIN_RATE_SHARE)

    for epoch in range(settings.epoch):
        for index in run.generator.permutation(len(corpus.shards)):
            shard = corpus.shards[index]
            passages = _passages(shard.texts, length)
            whole = _Batch(
                shard.texts.items, words.find(shard.words.tokens), shard.end_of_text, passages
            )
            order = run.generator.permutation(len(passages))
            for span in spans_of(len(passages), per_batch):
                first_rate, some = rate(), passages[order[slice(*span)]]
                n_done += int(np.diff(some).sum())
                yield epoch, whole._replace(passages=some), first_rate, rate()


def _passages(texts: Lists, length: int) -> Array:
    """The bounds of runs of about `length` tokens. One ends with its line, unless that is far."""
    marks = np.arange(0, len(texts.items), length)
    line_starts = texts.offsets[np.searchsorted(texts.offsets, marks)]
    cuts = np.unique(
        np.append(np.where(line_starts - marks < length, line_starts, marks), len(texts.items))
    )
    return np.column_stack((cuts[:-1], cuts[1:]))


@kernel
def _subsample(batch: _Batch, limits: Array, stream: Array, kept: Lists) -> int:
    """List the surviving words of each sentence that keeps two or more. Returns how many do."""
    n_sentences, n_kept, passages = 0, 0, batch.passages
    for passage in range(len(passages)):
        end = passages[passage, 1]
        for position in range(passages[passage, 0], end):
            token = batch.tokens[np.uint64(position)]
            kept.items[np.uint64(n_kept)] = word = batch.word_ids[token]
            n_kept += np.uint32(random_bits(stream)) < limits[np.uint64(min(word, len(limits) - 1))]
            if token == batch.end_of_text or position == end - 1:
                if n_kept - kept.offsets[n_sentences] > 1:
                    n_sentences += 1
                    kept.offsets[n_sentences] = n_kept
                n_kept = kept.offsets[n_sentences]
    return n_sentences
