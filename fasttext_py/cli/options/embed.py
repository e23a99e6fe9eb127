"""The arguments of `embed`."""

from typing import Any

from fasttext_py.cli.options.reading import TABLE_HELP, add_reading
from fasttext_py.cli.options.shared import (
    VECTOR_SETTINGS,
    Option,
    add_command,
    add_training_options,
)


def add_embed(commands: Any) -> None:
    """Add the command."""
    embed = add_command(
        commands, "embed", "embed:embed", "train word vectors, choosing the settings"
    )
    embed.add_argument("data", help=f"plain text, {TABLE_HELP}")
    embed.add_argument("--model", default="skipgram", help="skipgram (default) or cbow")
    embed.add_argument("--vectors", default="auto", help="input, output or combined")
    embed_settings: list[Option] = [
        ("loss", str, "ns or hs"),
        *VECTOR_SETTINGS,
        ("ns-exponent", float, "negatives are drawn by their count to this power"),
    ]
    add_training_options(embed, embed_settings)
    add_reading(embed, has_labels=False, encoding="utf-8")
