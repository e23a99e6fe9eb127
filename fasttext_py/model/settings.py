"""The settings of a model and of its training, with their limits."""

import math
import numbers
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

INT32_MAX = 2**31 - 1
MAX_DIM = 100_000
MAX_NGRAM_LENGTH = 100
MAX_NEGATIVES = 10_000
MAX_THREADS = 1024


class Loss(IntEnum):
    """The output layer, numbered as in the file."""

    hs = 1
    ns = 2
    softmax = 3
    ova = 4

    @classmethod
    def named(cls, name: object) -> "Loss":
        """The loss that a user means by `name`."""
        if isinstance(name, cls):
            return name
        if not isinstance(name, str) or name not in (*cls.__members__, "one-vs-all"):
            raise ValueError(f"loss must be 'softmax', 'hs', 'ova' or 'ns', not {name!r}")
        return cls.ova if name == "one-vs-all" else cls[name]


class Objective(IntEnum):
    """What the hidden vector predicts, numbered as in the file."""

    cbow = 1
    skipgram = 2
    supervised = 3

    @classmethod
    def of_vectors(cls, name: object) -> "Objective":
        """The objective for word vectors that a user means by `name`."""
        name = getattr(name, "name", name)
        if name not in ("skipgram", "cbow"):
            raise ValueError(f"model must be 'skipgram' or 'cbow', not {name!r}")
        return cls[str(name)]


@dataclass(frozen=True)
class Settings:
    """fastText's arguments, with its supervised defaults."""

    objective: Objective = Objective.supervised
    loss: Loss = Loss.softmax
    dim: int = 100
    epoch: int = 5
    lr: float = 0.1
    word_ngrams: int = 1
    minn: int = 0
    maxn: int = 0
    bucket: int = 2_000_000
    min_count: int = 1
    min_count_label: int = 0
    neg: int = 5
    ws: int = 5
    t: float = 1e-4
    ns_exponent: float = 0.5
    lr_update_rate: int = 100
    label: str = "__label__"

    def checked(self) -> "Settings":
        """These settings as plain numbers, or a ValueError for one that training cannot take."""
        plain: dict[str, Any] = {"t": check_positive("t", self.t)}
        # As in fastText, a rate of zero leaves the rows as they start.
        plain["lr"] = 0.0 if self.lr == 0 else check_positive("lr", self.lr)
        for name, (lowest, highest) in _INTEGER_LIMITS.items():
            plain[name] = check_integer(name, getattr(self, name), lowest, highest)
        if not (isinstance(self.ns_exponent, numbers.Real) and abs(float(self.ns_exponent)) <= 10):
            raise ValueError(
                f"ns_exponent must be a number from -10 to 10, not {self.ns_exponent!r}"
            )
        if self.objective != Objective.supervised and self.loss not in (Loss.ns, Loss.hs):
            raise ValueError(f"loss must be 'ns' or 'hs' for word vectors, not {self.loss.name!r}")
        if 0 < self.maxn < self.minn:
            raise ValueError(f"minn ({self.minn}) must not exceed maxn ({self.maxn})")
        if self.has_ngrams and self.bucket == 0:
            raise ValueError("bucket must be above 0 for word or character n-grams")
        if not isinstance(self.label, str) or self.label.split() != [self.label]:
            raise ValueError(f"label must be a prefix without spaces, not {self.label!r}")
        return replace(self, **plain)

    def without_idle_buckets(self) -> "Settings":
        """These settings, with no buckets unless something is hashed."""
        return self if self.has_ngrams else replace(self, bucket=0)

    @property
    def has_ngrams(self) -> bool:
        """Whether any feature is hashed into a bucket."""
        return self.maxn > 0 or (self.word_ngrams > 1 and self.objective == Objective.supervised)


_INTEGER_LIMITS = {
    "dim": (1, MAX_DIM),
    "epoch": (1, INT32_MAX),
    "word_ngrams": (1, MAX_NGRAM_LENGTH),
    "minn": (0, MAX_NGRAM_LENGTH),
    "maxn": (0, MAX_NGRAM_LENGTH),
    "bucket": (0, INT32_MAX),
    "min_count": (0, INT32_MAX),
    "min_count_label": (0, INT32_MAX),
    "neg": (0, MAX_NEGATIVES),
    "ws": (1, 1_000),
    "lr_update_rate": (1, INT32_MAX),
}


def check_integer(name: str, value: object, lowest: int, highest: int = INT32_MAX) -> int:
    """`value` as an int, or a ValueError that names the setting and its range."""
    is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_integer and lowest <= (number := int(value)) <= highest):  # type: ignore[call-overload]
        raise ValueError(f"{name} must be an integer from {lowest} to {highest:,}, not {value!r}")
    return int(number)


def check_threads(value: object) -> int:
    """`value` as a number of threads."""
    return check_integer("the number of threads", value, 1, MAX_THREADS)


def check_positive(name: str, value: object) -> float:
    """`value` as a finite float above 0, or a ValueError that names the setting."""
    if not (isinstance(value, numbers.Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a number above 0, not {value!r}")
    return float(value)
