"""Trains word vectors, from a corpus to a model."""

from collections.abc import Generator
from dataclasses import replace
from itertools import islice

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.random import random_bits
from fasttext_py.compute.rows import Rows
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import Dictionary, subword_rows
from fasttext_py.model.dictionary import word_rows as list_rows_of_words
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.settings import Loss, Objective, Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.lists import Lists
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.driver import train_batches
from fasttext_py.training.embedder.schedule import Batch, Stage, batches_of, stages_of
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

_FLOATS_PER_BATCH = 1 << 26
# A negative serves this many words, some way apart, before the next is fetched from memory.
_NEGATIVE_USES = 4


def check_not_empty(corpus: Corpus) -> None:
    """Refuse a corpus without a word."""
    if not corpus.has_words:
        raise ValueError("the corpus is empty")


def train_vectors(
    corpus: Corpus, settings: Settings, run: Run, vectors: Model | None = None
) -> Model:
    """Skip-gram or CBOW, from random or pretrained input rows and zero output rows."""
    model = new_vectors(corpus, settings, run)
    # Words that only the vectors have come last, and are never predicted.
    n_words = model.dictionary.words.size
    if vectors is not None:
        model = start_from(model, vectors, run.n_threads)
    for _ in train_stages(model, corpus, model.settings, run, draw_seed(run), n_words=n_words):
        pass
    return model


def draw_seed(run: Run) -> int:
    """A seed for `train_stages`."""
    return int(run.generator.integers(2**63))


def new_vectors(corpus: Corpus, settings: Settings, run: Run) -> Model:
    """An untrained model with the corpus's words."""
    check_not_empty(corpus)
    settings = settings.without_idle_buckets()
    words, counts = choose_words(corpus, settings)
    word_rows = _rows_of(words, BucketIndex.complete(words.size), settings, run)
    buckets = BucketIndex.by_first_use(words.size, settings.bucket, [word_rows.items])
    dictionary = Dictionary(words, counts, [], counts[:0], corpus.n_tokens, buckets)
    input_rows = random_rows(words.size + len(buckets.slots), settings.dim, run)
    return Model(settings, dictionary, input_rows, zero_output(words.size, settings.dim))


def with_new_words(model: Model, corpus: Corpus, settings: Settings, run: Run) -> Model:
    """A copy of any word vectors that is ready to learn from `corpus`, and has its words."""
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
    return model


def _rows_of(words: TokenTable, buckets: BucketIndex, settings: Settings, run: Run) -> Lists:
    return list_rows_of_words(
        ngrams_of(settings), buckets, words, np.arange(words.size, dtype=np.uint32), run.n_threads
    )


def survival_limits(counts: Array, n_tokens: int, t: float) -> Array:
    """Each word's chance to survive subsampling, in 32 bits; last a zero, for all rarer words."""
    rarity = t * n_tokens / counts
    return np.append(np.minimum(1, np.sqrt(rarity) + rarity) * (2**32 - 1), 0).astype(np.uint32)


def train_stages(
    model: Model,
    corpus: Corpus,
    settings: Settings,
    run: Run,
    seed: int,
    n_stages_done: int = 0,
    n_words: int | None = None,
) -> Generator[tuple[Stage, list[BatchReport]], None, None]:
    """Train the first `n_words`, or all, in place, and pause after each stage.

    What a stage does depends only on the rows and the seed, so a run can be taken up again.
    """
    assert isinstance(model.input, Rows) and isinstance(model.output, Rows)
    dictionary, input_rows = model.dictionary, model.input
    words = dictionary.words
    if n_words is not None and n_words < words.size:
        words = TokenTable.of(words.tokens.select(slice(n_words)))
    word_rows = _rows_of(words, dictionary.buckets, settings, run)
    counts = dictionary.word_counts[: words.size]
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

    def train(task: tuple[Batch, float, float], scratch: tuple[Window, Step]) -> BatchReport:
        batch, *rates = task
        window, step = scratch
        n_tokens = int(np.diff(batch.passages).sum())
        words = Lists(np.empty(n_tokens, np.uint32), np.zeros(n_tokens // 2 + 1, np.int64))
        n_sentences = _subsample(batch, limits, step.stream, words)
        words = Lists(words.items[: words.offsets[n_sentences]], words.offsets[: n_sentences + 1])
        sentences = Sentences(words, word_rows.take(words.items), *rates)
        summed_loss, n_predictions = train_sentences(
            sentences, input_rows, output_rows, loss, window, step
        )
        reports.append(report := BatchReport(stage.epoch, n_tokens, summed_loss, n_predictions))
        return report

    rows_per_word = float(np.average(word_rows.sizes, weights=counts))
    rows_per_token = settings.ws * loss.usual_rows + rows_per_word
    max_tokens = max(1, int(_FLOATS_PER_BATCH / (max(32, settings.dim) * rows_per_token)))
    stages = stages_of(corpus, settings.epoch, seed)
    n_read = sum(len(stage.words) for stage in islice(stages, n_stages_done))
    with Progress(1, settings.epoch * corpus.n_words - n_read, settings.lr, run) as progress:
        for stage in stages:
            reports: list[BatchReport] = []
            stage_run = replace(run, generator=np.random.default_rng([seed, 1 + stage.number]))
            batches = batches_of(stage, corpus, words, max_tokens, settings, stage_run)
            train_batches(batches, new_scratch, train, output_rows, progress, stage_run)
            yield stage, reports


@kernel
def _subsample(batch: Batch, limits: Array, stream: Array, kept: Lists) -> int:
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
