"""Counts the rows of a shard or of a corpus, in all and by label."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.filtering.scorer import NO_LABEL

MAX_LISTED_BROKEN = 10


@dataclass
class Tally:
    """It holds only what JSON can, since a receipt stores it."""

    rows: int = 0
    kept: int = 0
    blank: int = 0
    broken: int = 0
    first_broken: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    # By model, and then by label.
    label_rows: dict[str, dict[str, int]] = field(default_factory=dict)
    label_kept: dict[str, dict[str, int]] = field(default_factory=dict)

    def add(self, other: "Tally") -> None:
        """Count the rows of `other` too."""
        self.rows += other.rows
        self.kept += other.kept
        self.blank += other.blank
        self.broken += other.broken
        self.first_broken = (self.first_broken + other.first_broken)[:MAX_LISTED_BROKEN]
        self.remarks = list(dict.fromkeys(self.remarks + other.remarks))
        for own, added in (self.label_rows, other.label_rows), (self.label_kept, other.label_kept):
            for model, counts in added.items():
                total: Any = own.setdefault(model, Counter())
                total.update(counts)

    @classmethod
    def of(cls, answers: Array, is_kept: Array, label_names: dict[str, Array]) -> "Tally":
        """The counts of one batch."""
        has_text = answers["labels"][:, 0] != NO_LABEL
        tally = cls(len(answers), int(is_kept.sum()), int((~has_text).sum()))
        for labels, (model, names) in zip(answers["labels"].T, label_names.items(), strict=True):
            tally.label_rows[model] = _count(labels[has_text], names)
            tally.label_kept[model] = _count(labels[has_text & is_kept], names)
        return tally


def _count(labels: Array, names: Array) -> dict[str, int]:
    counts = np.bincount(labels)
    seen = np.flatnonzero(counts)
    return dict(zip(names[seen].tolist(), counts[seen].tolist(), strict=True))
