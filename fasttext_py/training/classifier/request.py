"""What a user asks of training, in the same form through every interface."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from fasttext_py.compute.memory import Array
from fasttext_py.model.model import Model
from fasttext_py.text.tokenizers import WHITESPACE, TokenizerChoice
from fasttext_py.training.classifier.early_stopping import EarlyStopping
from fasttext_py.training.classifier.optimizer import optimize
from fasttext_py.training.classifier.problem import Optimizer
from fasttext_py.training.classifier.recipe import Recipe


class Algorithm(Enum):
    """How a classifier is trained."""

    WEIGHTED = "weighted"
    FASTTEXT = "fasttext"

    @classmethod
    def named(cls, name: object) -> "Algorithm":
        """The algorithm that a user means by `name`."""
        if name not in [algorithm.value for algorithm in cls]:
            raise ValueError(f"algorithm must be 'weighted' or 'fasttext', not {name!r}")
        return cls(name)


@dataclass(frozen=True)
class Request:
    """Whatever is not in `given` is chosen from the data, or is fastText's default."""

    given: Mapping[str, Any]
    multi_label: bool = False
    algorithm: Algorithm = Algorithm.WEIGHTED
    max_bytes: int | None = None
    tokenizer: TokenizerChoice = field(default_factory=lambda: TokenizerChoice(WHITESPACE))
    vectors: Model | None = None
    early_stopping: EarlyStopping | None = None
    optimizer: Optimizer = optimize
    recipe: Recipe = field(default_factory=Recipe)
    is_first_batch: bool = False  # more texts will come, and need buckets
    # The validation score is reported, so validation models must learn from all other texts.
    is_scored: bool = False
    # To be stored with the model, within `max_bytes`.
    notes: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    reserved_bytes: int = 0  # of `max_bytes`, for notes that are added after training
