"""`supervised`, `skipgram`, `cbow` and `quantize`, which call fastText's Python interface."""

import argparse
import inspect
from collections.abc import Callable
from typing import Any

from fasttext_py.api.model import _FastText, load_model
from fasttext_py.api.training import train_supervised, train_unsupervised
from fasttext_py.cli.common import default_threads, refuse_overwriting
from fasttext_py.formats.atomic import check_writable
from fasttext_py.formats.vec import write_vec
from fasttext_py.text.spans import spans_of_texts

_AUTOTUNE_NAMES = {
    "autotune_validation": "autotuneValidationFile",
    "autotune_metric": "autotuneMetric",
    "autotune_predictions": "autotunePredictions",
    "autotune_duration": "autotuneDuration",
    "autotune_modelsize": "autotuneModelSize",
}


def train(options: argparse.Namespace) -> None:
    """Write OUTPUT.bin, OUTPUT.vec and, if asked, OUTPUT.output."""
    _check_outputs(options, "bin", "ftz", "vec", *["output"] * options.saveOutput)
    function: Any = train_supervised if options.command == "supervised" else train_unsupervised
    options.model = options.command
    model: _FastText = function(**_arguments_for(function, options))
    model.save_model(f"{options.output}.{'ftz' if model.is_quantized() else 'bin'}")
    words, dim = model.words, model.get_dimension()
    write_vec(
        f"{options.output}.vec",
        spans_of_texts(words),
        dim,
        lambda some: model.get_word_vectors(words[some]),
    )
    if options.saveOutput:
        write_vec(
            f"{options.output}.output",
            spans_of_texts(model.labels),
            dim,
            model.get_output_matrix().__getitem__,
        )


def quantize(options: argparse.Namespace) -> None:
    """Read OUTPUT.bin and write OUTPUT.ftz."""
    _check_outputs(options, "ftz")
    model = load_model(f"{options.output}.bin")
    model.quantize(**_arguments_for(model.quantize, options))
    model.save_model(f"{options.output}.ftz")


def _check_outputs(options: argparse.Namespace, *extensions: str) -> None:
    inputs = options.input, options.pretrainedVectors, options.autotune_validation
    for extension in extensions:
        refuse_overwriting(f"{options.output}.{extension}", *inputs)
    check_writable(f"{options.output}.{extensions[0]}")


def _arguments_for(function: Callable[..., Any], options: argparse.Namespace) -> dict[str, Any]:
    """The given flags that `function` takes; fastText's commands ignore the others."""
    given = {"thread": default_threads(options.seed), "verbose": 2}
    given |= {
        _AUTOTUNE_NAMES.get(name, name): value
        for name, value in vars(options).items()
        if value is not None
    }
    return {name: given[name] for name in inspect.signature(function).parameters if name in given}
