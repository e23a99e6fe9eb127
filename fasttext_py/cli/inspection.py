"""`explain` and `info`."""

import argparse
import json
from collections.abc import Iterator

import numpy as np

from fasttext_py.cli.common import describe_settings, describe_size, write_out
from fasttext_py.formats.reader import read_model
from fasttext_py.formats.vec import is_vec, read_vectors
from fasttext_py.model.matrix import count_rows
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
from fasttext_py.text.files import STANDARD_INPUT, line_blocks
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
    for text in _texts(options.text):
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


def _texts(words: list[str]) -> Iterator[bytes]:
    if words in ([], [STANDARD_INPUT]):
        yield from (line for block in line_blocks(STANDARD_INPUT) for line in block.to_list())
    else:
        yield encode(" ".join(words))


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
    model = read_vectors(options.model)
    settings, dictionary = model.settings, model.dictionary
    shown = {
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
        "File": f"{describe_size(options.model)}, {_storage_of(model)}",
        "Words": f"{dictionary.words.size:,}",
        "Labels": _labels_of(model),
        "Settings": describe_settings({"loss": settings.loss.name} | shown | own),
        "Tokenizer": model.tokenizer_name
        + (", so fastText cannot read the file" if model.tokenizer else ""),
        "Trained on": f"{dictionary.n_tokens:,} tokens",
    }
    if is_vec(options.model):  # it holds nothing but the vectors
        facts = {
            "Kind": f"word vectors of dim {settings.dim}, without subwords",
            "File": describe_size(options.model),
            "Words": facts["Words"],
        }
    write_out(encode("".join(f"{name:<12}{fact}\n" for name, fact in facts.items() if fact)))


def _kind_of(model: Model) -> str:
    if not model.is_supervised:
        return f"word vectors ({model.settings.objective.name})"
    labels = ", multi-label" if model.is_multi_label else ""
    return (
        f"classifier{labels}, {'with' if model.calibration else 'without'} calibrated probabilities"
    )


def _storage_of(model: Model) -> str:
    rows = f"{count_rows(model.input):,} {'pruned, ' * model.dictionary.is_pruned}"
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
