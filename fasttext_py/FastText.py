"""The names that programs import from `fasttext.FastText`."""

import sys
from typing import Any

from fasttext_py.api.model import _FastText, load_model
from fasttext_py.api.training import train_supervised, train_unsupervised
from fasttext_py.api.words import BOW, EOS, EOW, tokenize
from fasttext_py.model.settings import Loss as loss_name
from fasttext_py.model.settings import Objective as model_name

__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "_FastText",
    "eprint",
    "load_model",
    "loss_name",
    "model_name",
    "tokenize",
    "train_supervised",
    "train_unsupervised",
]


def eprint(*values: object, **options: Any) -> None:
    """Print `values` to standard error, with the `options` of `print`.

    Programs replace this to silence fastText. Nothing here calls it.
    """
    print(*values, file=sys.stderr, **options)
