"""What a model of the weighted algorithm keeps, to be pruned and trained further."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.text.lists import Lists

# In a sample of features, a word is its id, and a bucket its number plus this.
FIRST_BUCKET_CODE = np.uint32(1 << 31)


@dataclass(frozen=True)
class FeatureStatistics:
    """A float32 for each input row."""

    n_uses: Array
    n_texts: Array  # the document frequency
    scales: Array  # the mean, over those texts, of the feature's weight without IDF

    def map(self, change: Callable[[Array], Array]) -> "FeatureStatistics":
        """The statistics with `change` applied to each array."""
        return FeatureStatistics(*(change(getattr(self, field.name)) for field in fields(self)))

    def plus(self, other: "FeatureStatistics") -> "FeatureStatistics":
        """The statistics of both sets of texts."""
        n_texts = self.n_texts + other.n_texts
        other_share = other.n_texts / np.maximum(1, n_texts)
        scales = self.scales + other_share * (other.scales - self.scales)
        return FeatureStatistics(self.n_uses + other.n_uses, n_texts, scales)


class ErrorRates(NamedTuple):
    """How often the first label was wrong for texts that had not been learnt."""

    overall: float
    recent: float


@dataclass(frozen=True)
class TrainingState:
    """It holds counts and unordered features, and no text."""

    features: FeatureStatistics
    n_texts: float
    typical_rows: float  # the input rows of a text of median length
    output_norm: float  # the mean length that the output rows had during training
    intercept_scale: float  # the row of `</s>`, over the intercept that training learnt
    label_samples: Lists | None = None  # per label: a sorted sample of its texts' features
    error_rates: ErrorRates | None = None

    def with_rows(self, change: Callable[[Array], Array]) -> "TrainingState":
        """The state for input rows that were rearranged, as `change` rearranges an array."""
        return replace(self, features=self.features.map(change))
