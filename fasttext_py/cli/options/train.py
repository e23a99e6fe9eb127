"""The arguments of `train`."""

from typing import Any

from fasttext_py.cli.options.reading import StoreSources, add_data, add_reading
from fasttext_py.cli.options.shared import (
    WORD_NGRAMS_HELP,
    Option,
    add_command,
    add_training_options,
)


def add_train(commands: Any) -> None:
    """Add the command."""
    train = add_command(
        commands, "train", "train:train", "train a classifier, choosing its settings"
    )
    add_data(train, "lines such as '__label__billing some text'")
    train.add_argument(
        "--label-prefix", dest="label", default="__label__", help="marks the labels in the data"
    )
    train.add_argument("--pretrained", metavar="VECTORS", help="a .vec, .bin or .ftz to start from")
    train.add_argument(
        "--tune", type=float, metavar="SECONDS", help="search so long for better settings"
    )
    scoring = train.add_mutually_exclusive_group()
    scoring.add_argument(
        "--valid", action=StoreSources, metavar="FILE", help="score, and tune, on these rows"
    )
    scoring.add_argument(
        "--no-score", action="store_true", help="print no score, which saves time on large data"
    )
    train_settings: list[Option] = [
        ("loss", str, "softmax, hs, ova or ns"),
        ("word-ngrams", int, WORD_NGRAMS_HELP),
    ]
    add_training_options(train, train_settings)
    add_reading(train, has_labels=True, encoding="utf-8")
