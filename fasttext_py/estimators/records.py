"""What a classifier's file records of the estimator: its parameters and its fitted attributes."""

import json
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.model.model import Model
from fasttext_py.tables.stored_columns import Columns
from fasttext_py.text.tokenizers import SENTENCEPIECE, UNICODE, WHITESPACE

# How a job ran, and where its files lay, is no part of a model.
_UNRECORDED_PARAMETERS = ("n_jobs", "verbose", "pretrained")
_ATTRIBUTES = (
    "loss_curve_",
    "n_iter_",
    "validation_scores_",
    "n_features_in_",
    "feature_names_in_",
)
_BYTES_PER_EPOCH, _OTHER_HISTORY_BYTES = 2 * 25, 150
_USUAL_EPOCHS = 10


def parameters_note(parameters: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that were set, as JSON values."""
    note = {}
    for name, value in parameters.items():
        if isinstance(value, Mapping):
            value = [[_plain(label), _plain(weight)] for label, weight in value.items()]
        elif name == "tokenizer" and value not in ("auto", WHITESPACE, UNICODE):
            value = SENTENCEPIECE  # the file's content is in the model
        elif name in _UNRECORDED_PARAMETERS or isinstance(value, np.random.RandomState):
            continue
        else:
            value = _plain(value)
        if value != defaults[name]:
            note[name] = value
    return note


def attributes_note(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The fitted attributes that the model itself does not hold, as JSON values."""
    note = {name: attributes[name] for name in _ATTRIBUTES if name in attributes}
    if "feature_names_in_" in note:
        note["feature_names_in_"] = note["feature_names_in_"].tolist()
    if "lr" in attributes.get("settings_", ()):
        note["lr"] = attributes["settings_"]["lr"]
    return note


def max_bytes(notes: Mapping[str, Any], given: Mapping[str, Any]) -> int:
    """A bound on the size of `notes` once training has added its history, whatever the limit."""
    unlimited = {**notes, "parameters": notes["parameters"] | {"max_size": None}}
    n_epochs = int(given.get("epoch", _USUAL_EPOCHS))
    return len(json.dumps(unlimited)) + _BYTES_PER_EPOCH * n_epochs + _OTHER_HISTORY_BYTES


def recorded_parameters(model: Model, classes: Array, names: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `parameters_note`, for the parameters with these `names`."""
    note = _note_of(model, "parameters")
    parameters = {name: note[name] for name in names if name in note}
    parameters.pop("pretrained", None)  # a file must not name others to read
    if isinstance(pairs := parameters.get("class_weight"), list):
        labels = {_plain(label): label for label in classes.tolist()}
        try:
            parameters["class_weight"] = {labels.get(key, key): weight for key, weight in pairs}
        except (TypeError, ValueError):
            raise ValueError("the model's record of its class weights is malformed") from None
    return parameters


def recorded_attributes(model: Model) -> dict[str, Any]:
    """The reverse of `attributes_note`."""
    note = _note_of(model, "attributes")
    attributes = {name: note[name] for name in (*_ATTRIBUTES, "lr") if name in note}
    columns = Columns.of_notes(model.notes).text
    if not note and columns and all(isinstance(column, str) for column in columns):
        attributes = {"feature_names_in_": columns, "n_features_in_": len(columns)}  # of `train`
    if "feature_names_in_" in attributes:
        attributes["feature_names_in_"] = np.array(attributes["feature_names_in_"], object)
    return attributes


def _note_of(model: Model, name: str) -> dict[str, Any]:
    if not isinstance(note := model.notes.get(name, {}), dict):
        raise ValueError(f"the model's record of its {name} is malformed")
    return note


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int):
        return value
    return float(value) if isinstance(value, numbers.Real) else str(value)
