"""What a row must meet to be kept, as users spell it."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from fasttext_py.model.model import Model


class Keep(NamedTuple):
    """One of these labels must reach a probability."""

    model: str
    labels: list[int]
    min_probability: float

    @classmethod
    def parse(cls, rule: str, models: Mapping[str, Model]) -> "Keep":
        """From `NAME:LABEL[,LABEL]:MIN`."""
        name, labels, amount = _parts(rule, "NAME:LABEL[,LABEL]:MIN", models)
        try:
            min_probability = float(amount)
        except ValueError:
            min_probability = math.nan
        if not 0 <= min_probability <= 1:
            raise ValueError(f"{rule!r} must end in a probability from 0 to 1, such as 0.65")
        is_one_label = labels in models[name].bare_labels  # which may have a comma
        listed = [labels] if is_one_label else [label.strip() for label in labels.split(",")]
        ids = {_label_id(name, label, models) for label in listed}
        return cls(name, sorted(ids), min_probability)


class Top(NamedTuple):
    """This label's logit must be among a share of the corpus's highest."""

    model: str
    label: int
    share: Fraction

    @classmethod
    def parse(cls, rule: str, models: Mapping[str, Model]) -> "Top":
        """From `NAME:LABEL:PERCENT%`."""
        name, label, amount = _parts(rule, "NAME:LABEL:10%", models)
        try:
            percent = float(amount.removesuffix("%"))
        except ValueError:
            percent = math.nan
        if not (amount.endswith("%") and 0 < percent <= 100):
            raise ValueError(f"{rule!r} must end in a share above 0% and up to 100%, such as 10%")
        return cls(name, _label_id(name, label, models), Fraction(str(percent)) / 100)


def check_model_name(name: str, models: Mapping[str, Model]) -> None:
    """Raise unless a model goes by `name`."""
    if name not in models:
        raise ValueError(f"no model is named {name!r}, only {', '.join(models)}")


def _parts(rule: str, form: str, models: Mapping[str, Model]) -> tuple[str, str, str]:
    name, _, rest = rule.partition(":")
    labels, _, amount = rest.rpartition(":")
    if not labels:
        raise ValueError(f"{rule!r} is not of the form {form}")
    check_model_name(name, models)
    return name, labels, amount.strip()


def _label_id(name: str, label: str, models: Mapping[str, Model]) -> int:
    try:
        return models[name].label_id(label)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
