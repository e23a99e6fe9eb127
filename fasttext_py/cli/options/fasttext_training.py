"""The arguments of fastText's training commands."""

from typing import Any

from fasttext_py.cli.options.shared import (
    MIN_COUNT_HELP,
    SHARED_SETTINGS,
    VECTOR_SETTINGS,
    WORD_NGRAMS_HELP,
    Option,
    add_command,
    add_options,
)

_FASTTEXT_FLAGS: list[Option] = [
    *SHARED_SETTINGS,
    *VECTOR_SETTINGS,
    ("loss", str, "softmax, hs, ova (or one-vs-all) or ns"),
    ("minCount", int, MIN_COUNT_HELP),
    ("minCountLabel", int, "how often a label must occur to be kept"),
    ("wordNgrams", int, WORD_NGRAMS_HELP),
    ("label", str, "the prefix of labels"),
    ("lrUpdateRate", int, "stored, and not used"),
    ("thread", int, "default: every core, or one with -seed"),
    ("seed", int, "makes a run on one thread repeatable"),
    ("verbose", int, "2 shows a progress bar"),
    ("pretrainedVectors", str, "a .vec, .bin or .ftz to start from"),
    ("autotune-validation", str, "supervised: search for settings, scoring on this file"),
    (
        "autotune-metric",
        str,
        "f1, precisionAtRecall:PERCENT or recallAtPrecision:PERCENT; add :LABEL for one",
    ),
    ("autotune-predictions", int, "the labels predicted for each validation line"),
    ("autotune-duration", int, "the seconds to search for"),
    ("autotune-modelsize", str, "the most that the model may take, such as 2M"),
    ("cutoff", int, "quantize: keep only this many rows"),
    ("dsub", int, "quantize: how many columns share one byte"),
]
_FASTTEXT_SWITCHES = {
    "saveOutput": "write the output rows to OUTPUT.output",
    "retrain": "quantize: train again after a cutoff",
    "qnorm": "quantize: code the rows' lengths apart",
    "qout": "quantize: code the output rows too",
}


def add_fasttext_training(commands: Any) -> None:
    """Add the commands."""
    for name, summary in (
        ("supervised", "train a classifier as fastText does"),
        ("skipgram", "train skip-gram vectors as fastText does"),
        ("cbow", "train CBOW vectors as fastText does"),
        ("quantize", "compress OUTPUT.bin into OUTPUT.ftz"),
    ):
        command = add_command(
            commands,
            name,
            f"fasttext_training:{'quantize' if name == 'quantize' else 'train'}",
            summary,
        )
        command.add_argument("-input", required=name != "quantize", help="the training file")
        command.add_argument(
            "-output", required=True, help="the model's path, without its extension"
        )
        add_options(command, "-", _FASTTEXT_FLAGS)
        for switch, meaning in _FASTTEXT_SWITCHES.items():
            command.add_argument(f"-{switch}", action="store_true", help=meaning)
