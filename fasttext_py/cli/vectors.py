"""The commands that print vectors, neighbours and a model's contents."""

import argparse
import functools
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from fasttext_py.api.arguments import ARGUMENT_NAMES
from fasttext_py.api.model import load_model
from fasttext_py.cli.common import write_out
from fasttext_py.compute.threads import available_cores, parallel_stream, spans_of
from fasttext_py.formats.layout import SETTING_NAMES
from fasttext_py.formats.reader import read_model
from fasttext_py.formats.vec import vector_lines
from fasttext_py.model.matrix import count_rows, take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss, Objective
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.files import STANDARD_INPUT, line_blocks
from fasttext_py.text.spans import Spans, decode, encode
from fasttext_py.vectors.lookup import WordVectors

_ROWS_AT_ONCE = 1 << 12


def print_word_vectors(options: argparse.Namespace) -> None:
    """Print each word of standard input with its vector."""
    model = read_model(options.model)
    vectors = WordVectors(model)

    def answer(lines: Spans) -> bytes:
        words = lines.terminated(b" ").split()
        return vector_lines(vectors.of(Spans.of(words)), words)

    _answer_lines(answer)


def print_sentence_vectors(options: argparse.Namespace) -> None:
    """Print the vector of each line of standard input."""
    vectorizer = Predictor(read_model(options.model)).vectorizer
    _answer_lines(lambda lines: vector_lines(vectorizer.encode(lines)[0].matrix))


def print_ngrams(options: argparse.Namespace) -> None:
    """Print a word's own row, if it has one, and the rows of its n-grams."""
    model = load_model(options.model)
    for piece, row in zip(*model.get_subwords(options.word), strict=True):
        write_out(vector_lines(model.get_input_vector(row)[None], [encode(piece)]))


def neighbours(options: argparse.Namespace) -> None:
    """Answer words, or triples of words, from standard input until it ends."""
    if options.command == "analogies":
        write_out(encode(f"Loading model {options.model}\n"))
    model, words = load_model(options.model), _words_of_input()
    prompt, size, ask = b"Query word? ", 1, model.get_nearest_neighbors
    if options.command == "analogies":
        prompt, size, ask = b"Query triplet (A - B + C)? ", 3, model.get_analogies  # type: ignore[assignment]
    write_out(prompt)
    while len(query := list(islice(words, size))) == size:
        found = ask(*query, k=options.k, limit=options.limit)  # type: ignore[misc, arg-type]
        write_out(b"".join(b"%s %g\n" % (encode(word), cosine) for cosine, word in found) + prompt)


def dump(options: argparse.Namespace) -> None:
    """Print a model's arguments, dictionary or one of its matrices."""
    model = read_model(options.model)
    if options.part == "args":
        write_out(
            encode(
                "".join(
                    f"{ARGUMENT_NAMES.get(name, name)} {_setting_text(model, name)}\n"
                    for name in SETTING_NAMES
                )
            )
        )
    elif options.part == "dict":
        dictionary = model.dictionary
        write_out(b"%d\n" % (dictionary.words.size + len(dictionary.labels)))
        for pattern, tokens, counts in (
            (b"%s %d word\n", dictionary.words.tokens.to_list(), dictionary.word_counts),
            (b"%s %d label\n", dictionary.labels, dictionary.label_counts),
        ):
            write_out(b"".join(map(pattern.__mod__, zip(tokens, counts.tolist(), strict=True))))
    else:
        _dump_matrix(model, options.part)


def _setting_text(model: Model, name: str) -> str:
    value = getattr(model.settings, name)
    if isinstance(value, Loss | Objective):
        return {"ova": "one-vs-all", "skipgram": "sg", "supervised": "sup"}.get(
            value.name, value.name
        )
    return f"{value:g}" if isinstance(value, float) else str(value)


def _dump_matrix(model: Model, part: str) -> None:
    if model.is_quantized:
        raise ValueError(f"a quantized model has codes in place of its {part} matrix")
    dim = model.settings.dim
    n_rows = model.n_input_rows if part == "input" else count_rows(model.output)
    rows_of = model.input_rows if part == "input" else functools.partial(take_rows, model.output)
    pattern = b" ".join([b"%g"] * dim) + b"\n"
    write_out(b"%d %d\n" % (n_rows, dim))
    for span in spans_of(n_rows, _ROWS_AT_ONCE):
        write_out(b"".join(pattern % tuple(row) for row in rows_of(np.arange(*span)).tolist()))


def _words_of_input() -> Iterator[str]:
    for lines in line_blocks(STANDARD_INPUT):
        yield from map(decode, lines.terminated(b" ").split())


def _answer_lines(answer: Callable[[Spans], bytes]) -> None:
    parallel_stream(answer, line_blocks(STANDARD_INPUT), write_out, available_cores())
