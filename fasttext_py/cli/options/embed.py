"""The arguments of `embed`."""

from typing import Any

from fasttext_py.cli.options.reading import add_data, add_reading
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
    add_data(embed, "plain text")
    embed.add_argument("--model", default="skipgram", help="skipgram (default) or cbow")
    embed.add_argument("--vectors", default="auto", help="input, output or combined")
    embed.add_argument("--phrases", action="store_true", help="join frequent pairs, as in new_york")
    embed.add_argument(
        "--phrase-threshold",
        type=float,
        metavar="X",
        help="join the pairs that are X times as frequent as by chance; default: 100, or less",
    )
    embed.add_argument(
        "--checkpoint",
        nargs="?",
        const="",
        metavar="FILE",
        help="save the run as it goes, and resume it from there; default: MODEL.checkpoint",
    )
    embed_settings: list[Option] = [
        ("loss", str, "ns or hs"),
        *VECTOR_SETTINGS,
        ("ns-exponent", float, "negatives are drawn by their count to this power"),
    ]
    add_training_options(embed, embed_settings)
    add_reading(embed, has_labels=False, encoding="utf-8")
