"""The commands and their arguments. Each names its handler as `module:function`."""

import argparse
from typing import Any

Option = tuple[str, type, str]

_MODEL_HELP = "a .bin or .ftz file"
_SHARED_SETTINGS: list[Option] = [
    ("dim", int, "the length of a vector"),
    ("epoch", int, "passes over the data"),
    ("lr", float, "the first learning rate"),
    ("minn", int, "the shortest character n-gram"),
    ("maxn", int, "the longest character n-gram; 0 for none"),
    ("bucket", int, "how many buckets the n-grams are hashed into"),
]
_VECTOR_SETTINGS: list[Option] = [
    ("ws", int, "the widest window, in words on either side"),
    ("neg", int, "negative samples per prediction"),
    ("t", float, "words more frequent than about this are subsampled"),
]
_MIN_COUNT, _WORD_NGRAMS = (
    "how often a word must occur to get a row of its own",
    "the longest word n-gram",
)
_FASTTEXT_FLAGS: list[Option] = [
    *_SHARED_SETTINGS,
    *_VECTOR_SETTINGS,
    ("loss", str, "softmax, hs, ova (or one-vs-all) or ns"),
    ("minCount", int, _MIN_COUNT),
    ("minCountLabel", int, "how often a label must occur to be kept"),
    ("wordNgrams", int, _WORD_NGRAMS),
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


def add_commands(parser: argparse.ArgumentParser) -> None:
    """Give `parser` every command."""
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    _add_own_training(commands)
    _add_prediction(commands)
    _add_fasttext_training(commands)
    _add_vector_commands(commands)


def _command(commands: Any, name: str, handler: str, summary: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    command.set_defaults(handler=handler)
    return command


def _add_options(parser: Any, dashes: str, options: list[Option]) -> None:
    for name, kind, meaning in options:
        parser.add_argument(
            dashes + name, type=kind, metavar={int: "N", float: "X"}.get(kind, "TEXT"), help=meaning
        )


def _add_own_training(commands: Any) -> None:
    train = _command(commands, "train", "train:train", "train a classifier, choosing its settings")
    train.add_argument(
        "data", help="lines such as '__label__billing some text'; may be compressed, or -"
    )
    train.add_argument(
        "--label-prefix", dest="label", default="__label__", help="marks the labels in the data"
    )
    train.add_argument("--pretrained", metavar="VECTORS", help="a .vec, .bin or .ftz to start from")
    train.add_argument(
        "--tune", type=float, metavar="SECONDS", help="search so long for better settings"
    )
    train_settings: list[Option] = [
        ("loss", str, "softmax, hs, ova or ns"),
        ("word-ngrams", int, _WORD_NGRAMS),
    ]

    embed = _command(commands, "embed", "embed:embed", "train word vectors, choosing the settings")
    embed.add_argument("data", help="plain text; may be compressed, or -")
    embed.add_argument("--model", default="skipgram", help="skipgram (default) or cbow")
    embed.add_argument("--vectors", default="auto", help="input, output or combined")
    embed_settings: list[Option] = [
        ("loss", str, "ns or hs"),
        *_VECTOR_SETTINGS,
        ("ns-exponent", float, "negatives are drawn by their count to this power"),
    ]

    for command, settings in ((train, train_settings), (embed, embed_settings)):
        command.add_argument(
            "-o", "--output", required=True, metavar="MODEL", help=".ftz is compressed, .bin exact"
        )
        command.add_argument(
            "--max-size", metavar="SIZE", help="the most that a .ftz may take, such as 1MB"
        )
        command.add_argument(
            "--tokenizer",
            default="auto",
            help="whitespace, unicode, sentencepiece or a SentencePiece .model",
        )
        command.add_argument(
            "--encoding", default="utf-8", help="of the data (default: %(default)s)"
        )
        command.add_argument("--threads", type=int, help="default: every core, or one with --seed")
        command.add_argument("--seed", type=int, help="makes a run on one thread repeatable")
        command.add_argument(
            "-q", "--quiet", action="store_true", help="print no progress or summary"
        )
        group = command.add_argument_group("settings, chosen from the data unless given")
        _add_options(group, "--", [*settings, *_SHARED_SETTINGS, ("min-count", int, _MIN_COUNT)])


def _add_prediction(commands: Any) -> None:
    for name, handler, summary in (
        ("predict", "predict:predict", "print the likeliest labels of each line"),
        ("predict-prob", "predict:predict", "the same, with their probabilities"),
        ("test", "evaluate:test", "print precision and recall on labelled lines"),
        ("test-label", "evaluate:test", "the same, for each label too"),
    ):
        command = _command(commands, name, handler, summary)
        command.add_argument("model", help=_MODEL_HELP)
        command.add_argument("data", help="one text a line; may be compressed, or -")
        command.add_argument("k", nargs="?", type=int, default=1, help="labels a line; -1 for all")
        command.add_argument(
            "threshold", nargs="?", type=float, default=0.0, help="the least probability"
        )


def _add_fasttext_training(commands: Any) -> None:
    for name, summary in (
        ("supervised", "train a classifier as fastText does"),
        ("skipgram", "train skip-gram vectors as fastText does"),
        ("cbow", "train CBOW vectors as fastText does"),
        ("quantize", "compress OUTPUT.bin into OUTPUT.ftz"),
    ):
        command = _command(
            commands,
            name,
            f"fasttext_training:{'quantize' if name == 'quantize' else 'train'}",
            summary,
        )
        command.add_argument("-input", required=name != "quantize", help="the training file")
        command.add_argument(
            "-output", required=True, help="the model's path, without its extension"
        )
        _add_options(command, "-", _FASTTEXT_FLAGS)
        for switch, meaning in _FASTTEXT_SWITCHES.items():
            command.add_argument(f"-{switch}", action="store_true", help=meaning)


def _add_vector_commands(commands: Any) -> None:
    def add(name: str, function: str, summary: str) -> argparse.ArgumentParser:
        command = _command(commands, name, f"vectors:{function}", summary)
        command.add_argument("model", help=_MODEL_HELP)
        return command

    add("print-word-vectors", "print_word_vectors", "print the vector of each word of the input")
    add(
        "print-sentence-vectors",
        "print_sentence_vectors",
        "print the vector of each line of the input",
    )
    add("print-ngrams", "print_ngrams", "print a word's n-grams and their rows").add_argument(
        "word"
    )
    for name, summary in (
        ("nn", "find the nearest words"),
        ("analogies", "find the words nearest to A - B + C"),
    ):
        command = add(name, "neighbours", summary)
        command.add_argument("k", nargs="?", type=int, default=10, help="how many")
        command.add_argument(
            "--limit", type=int, metavar="N", help="search only the N most frequent words"
        )
    add("dump", "dump", "print a part of a model").add_argument(
        "part", choices=("args", "dict", "input", "output")
    )
