"""Puts a classifier's training state in a trailer's notes and arrays, and takes it out again."""

import math
from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.formats.cursor import require
from fasttext_py.model.model import Model
from fasttext_py.model.training_state import (
    FIRST_BUCKET_CODE,
    ErrorRates,
    FeatureStatistics,
    TrainingState,
)
from fasttext_py.text.lists import Lists

_ROW_ARRAYS = {"row_counts": "n_uses", "row_texts": "n_texts", "row_scales": "scales"}
_NUMBERS = ("n_texts", "typical_rows", "output_norm", "intercept_scale")
_MIN_NUMBER, _MAX_NUMBER = 1e-12, 1e15
_MALFORMED = "its training state is malformed"


def store_state(state: TrainingState, notes: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Add `state` to `notes` and `arrays`."""
    notes["training"] = {name: getattr(state, name) for name in _NUMBERS}
    if state.error_rates is not None:
        notes["training"]["error_rates"] = list(state.error_rates)
    for stored_name, name in _ROW_ARRAYS.items():
        arrays[stored_name] = getattr(state.features, name)
    if state.label_samples is not None:
        arrays["sampled_features"] = state.label_samples.items
        arrays["sample_sizes"] = state.label_samples.sizes


def take_state(
    model: Model, n_rows: int, notes: dict[str, Any], arrays: dict[str, Array]
) -> TrainingState | None:
    """Remove the state of a file with `n_rows` from `notes` and `arrays`, and return it checked."""
    note = _note_of_version_1(arrays.pop("pacing")) if "pacing" in arrays else None
    note = notes.pop("training", note)
    rows = {name: arrays.pop(stored, None) for stored, name in _ROW_ARRAYS.items()}
    sample = arrays.pop("sampled_features", None), arrays.pop("sample_sizes", None)
    if note is None or all(values is None for values in rows.values()):
        return None
    try:
        numbers = [float(note[name]) for name in _NUMBERS]
        error_rates = (
            ErrorRates(*map(float, note["error_rates"])) if "error_rates" in note else None
        )
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ValueError(_MALFORMED) from None
    require(all(_MIN_NUMBER <= number <= _MAX_NUMBER for number in numbers), _MALFORMED)
    require(all(0 <= rate <= 1 for rate in error_rates or ()), _MALFORMED)
    features = FeatureStatistics(*(_checked_rows(values, n_rows) for values in rows.values()))
    n_texts, typical_rows, output_norm, intercept_scale = numbers
    label_samples = _checked_samples(*sample, model)
    return TrainingState(
        features, n_texts, typical_rows, output_norm, intercept_scale, label_samples, error_rates
    )


def _note_of_version_1(pacing: Array) -> dict[str, float]:
    require(pacing.dtype == np.float64 and len(pacing) == 3 and pacing.min() > 0, _MALFORMED)
    n_texts, typical_rows, output_norm = pacing.tolist()
    # There `</s>` was a feature like any other, which a typical text divides by this.
    intercept_scale = math.sqrt(typical_rows)
    return dict(zip(_NUMBERS, (n_texts, typical_rows, output_norm, intercept_scale), strict=True))


def _checked_rows(values: Array | None, n_rows: int) -> Array:
    if values is None or values.dtype != np.float32 or len(values) != n_rows:
        raise ValueError(_MALFORMED)
    require(((values >= 0) & (values <= _MAX_NUMBER)).all(), _MALFORMED)
    return values


def _checked_samples(features: Array | None, sizes: Array | None, model: Model) -> Lists | None:
    if features is None or sizes is None:
        return None
    require(features.dtype == np.uint32 and sizes.dtype == np.int64, _MALFORMED)
    require(len(sizes) == len(model.dictionary.labels), _MALFORMED)
    require(((sizes >= 0) & (sizes <= len(features))).all(), _MALFORMED)
    require(sizes.sum() == len(features), _MALFORMED)
    is_word = features < model.dictionary.words.size
    is_bucket = features - FIRST_BUCKET_CODE < model.settings.bucket
    require((is_word | is_bucket).all(), _MALFORMED)
    return Lists.of(features, sizes)
