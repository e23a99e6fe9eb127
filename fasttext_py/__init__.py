"""fastText's text classifier and subword embedder, in Python."""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fasttext_py import FastText as FastText
    from fasttext_py import util as util
    from fasttext_py.api.model import load_model as load_model
    from fasttext_py.api.training import train_supervised as train_supervised
    from fasttext_py.api.training import train_unsupervised as train_unsupervised
    from fasttext_py.api.words import BOW as BOW
    from fasttext_py.api.words import EOS as EOS
    from fasttext_py.api.words import EOW as EOW
    from fasttext_py.api.words import tokenize as tokenize
    from fasttext_py.estimators.classifier import FastTextClassifier as FastTextClassifier
    from fasttext_py.estimators.embedder import FastTextEmbedder as FastTextEmbedder

# Imported on first use: numba and scikit-learn take a second, which `--help` should not pay.
_HOMES = {
    "FastTextClassifier": "estimators.classifier",
    "FastTextEmbedder": "estimators.embedder",
    "load_model": "api.model",
    **dict.fromkeys(("train_supervised", "train_unsupervised"), "api.training"),
    **dict.fromkeys(("BOW", "EOS", "EOW", "tokenize"), "api.words"),
}
_SUBMODULES = ("FastText", "util")
# On the module search path, this folder makes `fasttext` an installed package that leads here.
_STAND_IN = os.path.join(os.path.dirname(os.path.abspath(__file__)), "stand_in")
__all__ = [*_HOMES, *_SUBMODULES, "install_as_fasttext"]


def install_as_fasttext() -> None:
    """Make `import fasttext` give this package, in this process and in those that it starts.

    Call it before importing a library that uses fastText. The command of the same name does this
    once for a whole environment.
    """
    if _STAND_IN not in sys.path:
        sys.path.insert(0, _STAND_IN)
        paths = [_STAND_IN, os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    sys.modules["fasttext"] = sys.modules[__name__]
    for name in _SUBMODULES:
        sys.modules[f"fasttext.{name}"] = __getattr__(name)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
