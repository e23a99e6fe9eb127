"""A trained model: all that a file holds."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.model.calibration import Calibration
from fasttext_py.model.combination import Combination
from fasttext_py.model.dictionary import Dictionary
from fasttext_py.model.matrix import Matrix, count_rows, spread_rows, take_rows
from fasttext_py.model.quantized import QuantizedRows
from fasttext_py.model.settings import Loss, Objective, Settings
from fasttext_py.model.training_state import TrainingState
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.hashing import Ngrams
from fasttext_py.text.spans import decode, encode
from fasttext_py.text.tokenizers import WHITESPACE, Tokenizer


@dataclass(frozen=True)
class Model:
    """Immutable, so that any number of threads may read it."""

    settings: Settings
    dictionary: Dictionary
    input: Matrix
    output: Matrix
    # The rest has no place of its own in fastText's format.
    tokenizer: Tokenizer | None = None
    calibration: Calibration | None = None
    training_state: TrainingState | None = None
    seen_label_counts: Array | None = None  # where the dictionary's counts only shape the tree
    combination: Combination | None = None  # if the word vectors are combined ones
    has_phrases: bool = False  # whether a text's pairs are joined where that makes a known word
    # What the faces record, such as the labels' type. Training only passes it on.
    notes: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)

    @property
    def is_supervised(self) -> bool:
        """Whether the model is a classifier."""
        return self.settings.objective == Objective.supervised

    @property
    def is_quantized(self) -> bool:
        """Whether the input rows are codes."""
        return isinstance(self.input, QuantizedRows)

    @property
    def has_only_word_vectors(self) -> bool:
        """Whether it has neither subwords nor output rows, as after reading word2vec's formats."""
        if self.is_supervised or self.is_quantized or self.settings.bucket:
            return False
        return not take_rows(self.output).any()

    @property
    def is_multi_label(self) -> bool:
        """Whether the classifier is known to be multi-label."""
        return bool(self.notes.get("multi_label"))

    @functools.cached_property
    def unprefixed_labels(self) -> list[bytes]:
        """The labels that lack the prefix, as in a model that was trained with another."""
        prefix = encode(self.settings.label)
        return [label for label in self.dictionary.labels if not label.startswith(prefix)]

    @property
    def shared_prefix(self) -> bytes:
        """The label prefix, unless a label lacks it."""
        return b"" if self.unprefixed_labels else encode(self.settings.label)

    @property
    def bare_labels(self) -> list[str]:
        """The labels without their prefix."""
        prefix = self.shared_prefix
        return [decode(label.removeprefix(prefix)) for label in self.dictionary.labels]

    @property
    def threshold(self) -> float:
        """The probability from which a multi-label model gives a label."""
        fitted = 0.5 if self.calibration is None else self.calibration.threshold
        return float(self.notes.get("threshold", fitted))

    @property
    def state(self) -> TrainingState:
        """The training state of a model that is known to have one."""
        assert self.training_state is not None
        return self.training_state

    def with_state(self, **changes: Any) -> "Model":
        """The model with some fields of its training state changed."""
        return replace(self, training_state=replace(self.state, **changes))

    def label_id(self, name: str) -> int:
        """The id of a label that a user names, with or without its prefix."""
        found = self.dictionary.label_ids([self.shared_prefix + encode(name), encode(name)])
        if found.max() < 0:
            raise ValueError(
                f"the model has no label {name!r}, only such as {self.bare_labels[:3]}"
            )
        return int(found[found >= 0][0])

    @property
    def tokenizer_name(self) -> str:
        """How texts are split."""
        return WHITESPACE if self.tokenizer is None else self.tokenizer.name

    @property
    def true_label_counts(self) -> Array:
        """How often each label was seen. The dictionary's counts may only shape the tree."""
        counts = self.seen_label_counts
        return self.dictionary.label_counts if counts is None else counts

    @property
    def has_implied_rows(self) -> bool:
        """Whether buckets that training never saw are left out of memory, and stand for zeros."""
        return not self.dictionary.buckets.is_complete and not self.dictionary.is_pruned

    @property
    def n_input_rows(self) -> int:
        """The input rows in the model's file."""
        if self.has_implied_rows:
            return self.dictionary.words.size + self.settings.bucket
        return count_rows(self.input)

    def tokenize(self, corpus: Corpus) -> Corpus:
        """`corpus` in the model's tokens."""
        return self.tokenizer.split_corpus(corpus) if self.tokenizer else corpus

    def with_scaled_scores(self, factor: float) -> "Model":
        """The model with `factor` times longer output rows, and the same calibrated answers."""
        calibration = self.calibration
        if calibration is not None and self.settings.loss != Loss.hs:
            calibration = calibration.for_scaled_scores(factor)
        output: Matrix = Rows.of(take_rows(self.output) * factor)
        if isinstance(self.output, QuantizedRows):
            output = self.output._replace(centroids=self.output.centroids * np.float32(factor))
        return replace(self, output=output, calibration=calibration)

    @functools.cached_property
    def stored_rows(self) -> tuple[Array, Array]:
        """With implied rows: the file's rows that are in memory, rising, and where they are."""
        n_words = np.int64(self.dictionary.words.size)
        places, stored = (
            np.append(np.arange(n_words), n_words + numbers)
            for numbers in self.dictionary.buckets.pairs(self.settings.bucket)
        )
        return places, stored

    def input_rows(self, ids: Array) -> Array:
        """Input rows, numbered as in the model's file."""
        if not self.has_implied_rows:
            return take_rows(self.input, ids)
        places, stored = self.stored_rows
        nearest = np.searchsorted(places[:-1], ids)
        found = np.flatnonzero(places[nearest] == ids)
        return spread_rows(self.input, stored[nearest[found]], found, len(ids))


def ngrams_of(settings: Settings) -> Ngrams:
    """The n-grams of a model with these settings. Only classifiers have word n-grams."""
    word_ngrams = settings.word_ngrams if settings.objective == Objective.supervised else 1
    return Ngrams.of(settings.minn, settings.maxn, word_ngrams, settings.bucket)
