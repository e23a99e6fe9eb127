"""Turns the arguments of a classifier's `fit` into a corpus."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.estimators.targets import Classes, read_targets
from fasttext_py.estimators.texts import as_texts
from fasttext_py.text.corpus import Corpus, read_corpus
from fasttext_py.text.labels import NO_WEIGHTS, Labelled, Labels
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.text.spans import text_blocks

_MIN_WEIGHT = 1e-30


def read_examples(
    X: Any,
    y: Any,
    sample_weight: Any,
    class_weight: Any,
    n_threads: int,
    earlier: Classes | None = None,
    announced: Any = None,
) -> tuple[Classes, Corpus]:
    """The classes, with any `earlier` and `announced` ones, and the rows that have a weight."""
    texts, (classes, labels) = as_texts(X), read_targets(y, earlier)
    weights = _checked(
        np.ones(labels.of_texts.size) if sample_weight is None else sample_weight,
        "sample_weight",
        labels.of_texts.size,
    )
    if class_weight is not None:
        weights = weights * _class_factors(
            class_weight, classes, labels, weights, is_batch=announced is not None
        )
    is_kept = weights > 0
    if earlier is None and not len(labels.of_texts.items):
        raise ValueError("no text has a label")
    if not (is_kept[labels.of_texts.owners] if len(labels.of_texts.items) else is_kept).any():
        raise ValueError("every labelled text has a weight of zero")
    if earlier is not None:
        classes, labels = earlier.including(classes, labels)
    if announced is not None and len(announced := list(announced)):
        classes, labels = classes.announcing(announced).including(classes, labels)

    scaled = weights / weights.max()
    scaled = np.maximum(_MIN_WEIGHT, scaled / scaled[is_kept].mean()).astype(np.float32)
    blocks = _blocks(texts, labels, NO_WEIGHTS if np.ptp(scaled[is_kept]) == 0 else scaled, is_kept)
    corpus = read_corpus(blocks, classes.prefix or LABEL_PREFIX, n_threads)
    if not corpus.has_words:
        raise ValueError("every text is empty")
    return classes, corpus


def _blocks(
    texts: Iterable[str], labels: Labels, weights: Array, is_kept: Array
) -> Iterator[Labelled]:
    n_texts = 0
    for block in text_blocks(texts):
        kept = np.flatnonzero(is_kept[n_texts : n_texts + block.size])
        yield Labelled(
            block.select(kept),
            labels.take(n_texts + kept),
            weights[n_texts + kept] if len(weights) else weights,
        )
        n_texts += block.size
    if n_texts != len(is_kept):
        raise ValueError(f"there are {n_texts} texts, but labels for {len(is_kept)}")


def _checked(weights: Any, name: str, size: int) -> Array:
    values = np.asarray(weights, np.float64)
    values = np.full(size, values) if values.ndim == 0 else values
    if values.shape != (size,):
        raise ValueError(
            f"{name} has the shape {values.shape}, but there are labels for {size} texts"
        )
    if len(bad := np.flatnonzero(~((values >= 0) & (values < np.inf)))):
        raise ValueError(
            f"{name} must be finite and not negative, but has {values[bad[0]]} at position {bad[0]}"
        )
    return values


def _class_factors(
    class_weight: Any, classes: Classes, labels: Labels, weights: Array, is_batch: bool
) -> Array:
    """For each text, the mean weight of its labels."""
    of_texts, values = labels.of_texts, classes.values.tolist()
    if isinstance(class_weight, Mapping):
        class_weight = {classes.named(label): weight for label, weight in class_weight.items()}
        # As in scikit-learn: a fold may lack a class, unless that looks like a misspelling.
        unknown = [label for label in class_weight if label not in values]
        if unknown and not is_batch and len(class_weight) - len(unknown) < len(values):
            raise ValueError(f"class_weight names {unknown[0]!r}, which is not among the labels")
        factors = _checked(
            [class_weight.get(value, 1) for value in values], "class_weight", len(values)
        )
    elif isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(of_texts.items, weights[of_texts.owners], len(values))
        factors = totals.sum() / max(1, np.count_nonzero(totals)) / np.where(totals > 0, totals, 1)
    else:
        raise ValueError(
            f"class_weight must be 'balanced', a dict or None, not {class_weight!r:.60}"
        )
    sums = np.bincount(of_texts.owners, factors[of_texts.items], of_texts.size)
    return np.where(of_texts.sizes > 0, sums / np.maximum(1, of_texts.sizes), 1)
