"""Options that refuse a second value. argparse would keep the last and drop the others."""

import argparse
from typing import Any

_GIVEN = "_given"


class StoreOnce(argparse.Action):
    """Stores a value, which may come again but not change."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        store_once(self, namespace, self.dest, values)


class YesOrNo(argparse.BooleanOptionalAction):
    """`--name` or `--no-name`, but not both."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        store_once(self, namespace, self.dest, not str(option_string).startswith("--no-"))


def store_once(
    action: argparse.Action, namespace: argparse.Namespace, name: str, value: Any
) -> None:
    """Set the option `name`, unless it was given another value before."""
    given = vars(namespace).setdefault(_GIVEN, {})
    if (first := given.setdefault(name, value)) is not value and first != value:
        option = "/".join(action.option_strings) or name
        raise argparse.ArgumentError(None, f"{option} is given twice, as {first} and as {value}")
    setattr(namespace, name, value)
