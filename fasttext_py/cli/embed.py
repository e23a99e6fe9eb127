"""`embed`, which trains word vectors with settings chosen from the data."""

import argparse

from fasttext_py.cli.common import (
    data_of,
    say,
)
from fasttext_py.cli.job import Job
from fasttext_py.text.corpus import read_corpus
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.training.embedder.automatic import (
    EmbeddingTask,
    describe_embedding,
    train_embedding,
)


def embed(options: argparse.Namespace) -> None:
    """Train word vectors on a file."""
    task, job = EmbeddingTask.of(vars(options)), Job(options)
    with data_of(options, options.data) as data:
        corpus = read_corpus(
            data.blocks(cut_long_lines=True), LABEL_PREFIX, job.run.n_threads, mix=False
        )
    if not corpus.has_words:
        raise ValueError(f"{options.data} is empty")
    say(
        options,
        "Read",
        f"{corpus.n_texts:,} texts, {corpus.n_words - corpus.n_texts:,} words, "
        f"{corpus.words.size - 1:,} distinct",
    )
    model = train_embedding(corpus, task, job.run)
    job.save(model, describe_embedding(model) | {"vectors": task.vectors})
