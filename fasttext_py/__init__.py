"""fastText's text classifier and subword embedder, in Python."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fasttext_py.api.model import load_model as load_model
    from fasttext_py.api.training import train_supervised as train_supervised
    from fasttext_py.estimators.classifier import FastTextClassifier as FastTextClassifier

# Imported on first use: numba and scikit-learn take a second, which `--help` should not pay.
_HOMES = {
    "FastTextClassifier": "estimators.classifier",
    "load_model": "api.model",
    "train_supervised": "api.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
