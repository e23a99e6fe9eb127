"""`embed`, which trains word vectors with settings chosen from the data."""

import argparse
import os

from fasttext_py.cli.common import counted, data_of, refuse_overwriting, say
from fasttext_py.cli.job import Job
from fasttext_py.text.corpus import read_corpus
from fasttext_py.text.phrases import JOINER
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.training.embedder.automatic import (
    EmbeddingTask,
    describe_embedding,
    train_embedding,
)
from fasttext_py.training.embedder.checkpoint import Checkpoint


def embed(options: argparse.Namespace) -> None:
    """Train word vectors on files."""
    phrases = options.phrases if options.phrase_threshold is None else options.phrase_threshold
    task = EmbeddingTask.of(vars(options) | {"phrases": phrases})
    job = Job(options)
    checkpoint = _checkpoint_of(options)
    with data_of(options, options.data) as data:
        blocks = data.blocks(cut_long_lines=True)
        corpus = read_corpus(blocks, LABEL_PREFIX, job.run.n_threads, mix=False)
    if not corpus.has_words:
        raise ValueError(f"{options.data} is empty")
    say(
        options,
        "Read",
        f"{corpus.n_texts:,} texts, {corpus.n_words - corpus.n_texts:,} words, "
        f"{corpus.words.size - 1:,} distinct",
    )
    if checkpoint is not None and checkpoint.is_begun:
        say(options, "Found", f"{checkpoint.path}, to go on from")
    model = train_embedding(corpus, task, job.run, checkpoint=checkpoint)
    choices = describe_embedding(model) | {"vectors": task.vectors}
    if choices.pop("phrases"):
        n_phrases = sum(JOINER in word for word in model.dictionary.words.tokens.to_list())
        say(options, "Found", counted(n_phrases, "phrase"))
    job.save(model, choices)
    if checkpoint is not None:
        checkpoint.remove()


def _checkpoint_of(options: argparse.Namespace) -> Checkpoint | None:
    if options.checkpoint is None:
        return None
    path = options.checkpoint or f"{options.output}.checkpoint"
    if os.path.realpath(path) == os.path.realpath(options.output):
        raise ValueError("--checkpoint must name another file than the output")
    checkpoint = Checkpoint(path)
    refuse_overwriting(path, options.data)
    return checkpoint
