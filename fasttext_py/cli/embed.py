"""`embed`."""

import argparse
import time

from fasttext_py.cli.train import check_output, describe_file, describe_settings, run_of, say
from fasttext_py.compression.budget import parse_size
from fasttext_py.compression.saving import save_as_named
from fasttext_py.text.corpus import read_corpus
from fasttext_py.text.files import line_blocks
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.training.embedding import EmbeddingTask, describe_embedding, train_embedding


def embed(options: argparse.Namespace) -> None:
    """Train word vectors on a file, and say what was read, chosen and written."""
    started = time.perf_counter()
    task, max_bytes, run = (
        EmbeddingTask.of(vars(options)),
        parse_size(options.max_size),
        run_of(options),
    )
    check_output(options, max_bytes)
    corpus = read_corpus(line_blocks(options.data, options.encoding), LABEL_PREFIX, run.n_threads)
    if not corpus.has_words:
        raise ValueError(f"{options.data} is empty")
    n_words = len(corpus.texts.items) - corpus.texts.size
    say(
        options,
        "Read",
        f"{corpus.texts.size:,} lines, {n_words:,} words, {corpus.words.size - 1:,} distinct",
    )
    model = train_embedding(corpus, task, run)
    say(
        options,
        "Chose",
        describe_settings(describe_embedding(model) | {"vectors": task.vectors}, run),
    )
    saved = save_as_named(model, options.output, max_bytes, run.n_threads)
    say(options, "Wrote", describe_file(saved, options.output, started))
