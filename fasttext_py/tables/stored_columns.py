"""The columns that a model was trained on, as its notes hold them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Column = str | int  # a name, or a number from 1 where the name does not tell


@dataclass(frozen=True)
class Columns:
    """Where a table has its texts and its labels."""

    text: tuple[Column, ...] = ()
    labels: tuple[Column, ...] = ()
    label_separator: str | None = None
    owner: str = "the model"  # whose columns these are, for messages

    @classmethod
    def of_notes(cls, notes: Mapping[str, Any]) -> "Columns":
        """The reverse of `as_notes`."""
        note = notes.get("columns", {})
        is_valid = (
            isinstance(note, dict)
            and _are_columns(note.get("text", []))
            and _are_columns(note.get("labels", []))
            and isinstance(note.get("label_separator", ""), str)
        )
        if not is_valid:
            raise ValueError("the model's record of its columns is malformed")
        text = tuple(note.get("text", ()))
        labels = tuple(note.get("labels", ()))
        return cls(text, labels, note.get("label_separator"))

    def as_notes(self) -> dict[str, Any]:
        """What to add to a model's notes."""
        fields = {
            "text": list(self.text),
            "labels": list(self.labels),
            "label_separator": self.label_separator,
        }
        note = {name: value for name, value in fields.items() if value}
        return {"columns": note} if note else {}


def _are_columns(value: object) -> bool:
    return isinstance(value, list) and all(type(item) in (str, int) for item in value)
