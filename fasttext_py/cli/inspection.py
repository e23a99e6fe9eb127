"""`explain` and `info`."""

import argparse
import json
import os
from collections.abc import Iterator, Sequence

import numpy as np

from fasttext_py.cli.common import (
    counted,
    data_of,
    describe_settings,
    describe_size,
    reading_of,
    write_out,
)
from fasttext_py.formats.hub import local_path
from fasttext_py.formats.reader import read_model
from fasttext_py.model.model import Model
from fasttext_py.model.quantized import QuantizedRows
from fasttext_py.prediction.explanation import (
    Contributions,
    explain_calibrated,
    likeliest_label,
    top_features,
)
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.prediction.probabilities import probability_of
from fasttext_py.tables.formats import format_named
from fasttext_py.tables.names import shown
from fasttext_py.tables.stored_columns import Column, Columns
from fasttext_py.text.files import STANDARD_INPUT, line_blocks
from fasttext_py.text.labels import texts_of
from fasttext_py.text.spans import Spans, encode

_LISTED_LABELS = 10
_LONGEST_BAR = 20


def explain(options: argparse.Namespace) -> None:
    """Print each word's contribution to a text's label, or with --top what labels rely on."""
    predictor = Predictor(read_model(options.model))
    predictor.check_request(1, 0.0)
    model, names = predictor.model, predictor.model.bare_labels
    asked = None if options.label is None else model.label_id(options.label)
    if options.top is not None:
        for label in range(len(names)) if asked is None else [asked]:
            _print(
                {"label": names[label]}, top_features(predictor, label, options.top), options.json
            )
        return
    for text in _rows(options, model) if options.rows else _texts(options):
        label = likeliest_label(predictor, text) if asked is None else asked
        words = explain_calibrated(predictor, text, label, model.is_multi_label)
        probability = float(probability_of(predictor, Spans.of([text]), label)[0])
        _print(
            {
                "label": names[label],
                "probability": probability,
                "logit": sum(part for _, part in words),
            },
            words,
            options.json,
        )


def _texts(options: argparse.Namespace) -> Iterator[bytes]:
    words = options.text
    if options.text_columns or options.format:
        raise ValueError("give --row N to explain a row of a table")
    if words in ([], [STANDARD_INPUT]):
        yield from (line for block in line_blocks(STANDARD_INPUT) for line in block.to_list())
        return
    if len(words) == 1 and format_named(words[0]) and os.path.isfile(words[0]):
        raise ValueError(f"{words[0]} is a table; give --row N to explain one of its rows")
    yield encode(" ".join(words))


def _rows(options: argparse.Namespace, model: Model) -> list[bytes]:
    """The texts of the rows that were asked for."""
    if min(options.rows) < 1:
        raise ValueError("--row counts from 1")
    found: dict[int, bytes] = {}
    n_rows = 0
    sources = options.text or [STANDARD_INPUT]
    with data_of(options, sources, reading=reading_of(options, model)) as data:
        for block in data.blocks():
            texts = dict(enumerate(texts_of(block).to_list(), n_rows + 1))
            n_rows += len(texts)
            found |= {row: texts[row] for row in options.rows if row in texts}
            if n_rows >= max(options.rows):
                return [found[row] for row in options.rows]
    raise ValueError(f"there is no row {max(options.rows)}: the data has {counted(n_rows, 'row')}")


def _print(facts: dict[str, object], words: Contributions, as_json: bool) -> None:
    if as_json:
        write_out(encode(json.dumps(facts | {"words": words}) + "\n"))
        return
    largest = max((abs(part) for _, part in words), default=0) or 1
    lines = [
        ", ".join(
            f"{name} {value:.3f}" if isinstance(value, float) else _printable(str(value))
            for name, value in facts.items()
        )
    ]
    for word, part in words:
        bar = ("+" if part > 0 else "-") * round(_LONGEST_BAR * abs(part) / largest)
        lines.append(f"{part:+9.3f}  {bar:<{_LONGEST_BAR}}  {_printable(word)}")
    write_out(encode("\n".join([*lines, "", ""])))


def _printable(text: str) -> str:
    """A model's words must not steer the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def info(options: argparse.Namespace) -> None:
    """Describe any model."""
    model = read_model(options.model)
    settings, dictionary = model.settings, model.dictionary
    size = describe_size(str(local_path(options.model)))
    columns = Columns.of_notes(model.notes)
    common = {
        name: getattr(settings, name)
        for name in ("dim", "epoch", "minn", "maxn", "bucket", "min_count")
    }
    own = (
        {"word_ngrams": settings.word_ngrams}
        if model.is_supervised
        else {"ws": settings.ws, "neg": settings.neg}
    )
    facts = {
        "Kind": _kind_of(model),
        "File": f"{size}, {_storage_of(model)}",
        "Words": f"{dictionary.words.size:,}",
        "Labels": _labels_of(model),
        "Text from": _listed(columns.text),
        "Labels from": _listed(columns.labels),
        "Settings": describe_settings({"loss": settings.loss.name} | common | own),
        "Tokenizer": model.tokenizer_name
        + (", so fastText cannot read the file" if model.tokenizer else ""),
        "Trained on": f"{dictionary.n_tokens:,} tokens",
    }
    if model.has_only_word_vectors:
        facts = {
            "Kind": f"word vectors of dim {settings.dim}, without subwords",
            "File": size,
            "Words": facts["Words"],
        }
    write_out(encode("".join(f"{name:<12}{fact}\n" for name, fact in facts.items() if fact)))


def _listed(columns: Sequence[Column]) -> str:
    names = [shown(own) if isinstance(own, str) else f"column {own}" for own in columns]
    return ", ".join(names[:_LISTED_LABELS]) + ", ..." * (len(names) > _LISTED_LABELS)


def _kind_of(model: Model) -> str:
    if not model.is_supervised:
        return f"word vectors ({model.settings.objective.name})"
    labels = ", multi-label" if model.is_multi_label else ""
    return (
        f"classifier{labels}, {'with' if model.calibration else 'without'} calibrated probabilities"
    )


def _storage_of(model: Model) -> str:
    rows = f"{model.n_input_rows:,} {'pruned, ' * model.dictionary.is_pruned}"
    if isinstance(model.input, QuantizedRows):
        return f"{rows}quantized rows ({model.input.dsub} columns a byte)"
    return f"{rows}exact rows"


def _labels_of(model: Model) -> str:
    names, counts = model.bare_labels, model.true_label_counts
    listed = [
        f"{_printable(names[label])} ({counts[label]:,})"
        for label in np.argsort(-counts, kind="stable")[:_LISTED_LABELS]
    ]
    return (
        f"{len(names):,}: {', '.join(listed)}{', ...' * (len(names) > len(listed))}"
        if names
        else ""
    )
