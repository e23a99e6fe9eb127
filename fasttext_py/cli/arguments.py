"""The commands and their arguments. Each names its handler as `module:function`."""

import argparse
from typing import Any

Option = tuple[str, type, str]

_MODEL_HELP = "a .bin or .ftz file"
_TABLE_HELP = "or a CSV, TSV, JSON Lines or Parquet table; may be compressed, or -"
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
    _add_inspection(commands)
    _add_fasttext_training(commands)
    _add_vector_commands(commands)
    _command(commands, "compile", "compile:compile_kernels", "compile all kernels now")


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
    train = _command(
        commands, "train", "training:train", "train a classifier, choosing its settings"
    )
    train.add_argument("data", help=f"lines such as '__label__billing some text', {_TABLE_HELP}")
    train.add_argument(
        "--label-prefix", dest="label", default="__label__", help="marks the labels in the data"
    )
    train.add_argument("--pretrained", metavar="VECTORS", help="a .vec, .bin or .ftz to start from")
    train.add_argument(
        "--tune", type=float, metavar="SECONDS", help="search so long for better settings"
    )
    scoring = train.add_mutually_exclusive_group()
    scoring.add_argument("--valid", metavar="FILE", help="score, and tune, on these rows")
    scoring.add_argument(
        "--no-score", action="store_true", help="print no score, which saves time on large data"
    )
    train_settings: list[Option] = [
        ("loss", str, "softmax, hs, ova or ns"),
        ("word-ngrams", int, _WORD_NGRAMS),
    ]

    embed = _command(
        commands, "embed", "training:embed", "train word vectors, choosing the settings"
    )
    embed.add_argument("data", help=f"plain text, {_TABLE_HELP}")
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
        command.add_argument("--threads", type=int, help="default: every core, or one with --seed")
        command.add_argument("--seed", type=int, help="makes a run on one thread repeatable")
        _add_reading(command, has_labels=command is train, encoding="utf-8")
        group = command.add_argument_group("settings, chosen from the data unless given")
        _add_options(group, "--", [*settings, *_SHARED_SETTINGS, ("min-count", int, _MIN_COUNT)])


def _add_prediction(commands: Any) -> None:
    for name, handler, summary in (
        ("predict", "predict:predict", "label each line, or each row of a table"),
        ("predict-prob", "predict:predict", "the same, with their probabilities"),
        ("test", "evaluate:test", "print precision and recall, or write a report"),
        ("test-label", "evaluate:test", "the same, for each label too"),
    ):
        command = _command(commands, name, handler, summary)
        command.add_argument("model", help=_MODEL_HELP)
        command.add_argument("data", help=f"one text a line, {_TABLE_HELP}")
        is_test = name.startswith("test")
        command.add_argument(
            "k",
            nargs="?",
            type=int,
            default=1 if is_test else None,
            help="labels a text; -1 for all",
        )
        command.add_argument(
            "threshold",
            nargs="?",
            type=float,
            default=0.0 if is_test else None,
            help="the least probability",
        )
        if is_test:
            command.add_argument("--report", metavar="PAGE", help="write an HTML report")
            command.add_argument("--json", action="store_true", help="print the report's figures")
        else:
            command.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
            command.add_argument("--label", help="give this label's probability")
            command.add_argument(
                "--threshold",
                dest="least",
                type=float,
                metavar="X",
                help="the least probability; with --label, drop the texts below it",
            )
        _add_reading(command, has_labels=is_test, encoding=None)


def _add_reading(command: argparse.ArgumentParser, has_labels: bool, encoding: str | None) -> None:
    command.add_argument("-q", "--quiet", action="store_true", help="print no progress or summary")
    group = command.add_argument_group("reading the data")
    group.add_argument(
        "--format",
        choices=("fasttext", "csv", "tsv", "jsonl", "parquet"),
        help="default: by the name and the first line",
    )
    group.add_argument(
        "--encoding", default=encoding, help="such as cp1252 or utf-16; default: utf-8"
    )
    group.add_argument(
        "--text-column",
        dest="text_columns",
        action="append",
        metavar="COLUMN",
        help="a name, or a number from 1; repeat it to join columns",
    )
    if has_labels:
        group.add_argument("--label-column", metavar="COLUMN", help="a name, or a number from 1")
    if command.get_default("handler") != "training:embed":
        group.add_argument(
            "--label-separator", metavar="TEXT", help="what parts several labels in a cell"
        )
    group.add_argument(
        "--delimiter", type=_delimiter, help="what parts the cells; default: found out"
    )
    group.add_argument(
        "--quotes",
        action=argparse.BooleanOptionalAction,
        help="whether quotes enclose cells; default: found out",
    )
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the columns have names; default: found out",
    )


def _delimiter(text: str) -> str:
    text = {"\\t": "\t", "tab": "\t"}.get(text, text)
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError("expected one character, or 'tab'")
    return text


def _add_inspection(commands: Any) -> None:
    explain = _command(
        commands, "explain", "inspection:explain", "show each word's part in a text's label"
    )
    explain.add_argument("model", help=_MODEL_HELP)
    explain.add_argument("text", nargs="*", help="default: each line of standard input")
    explain.add_argument("--label", help="default: the likeliest, or with --top every one")
    explain.add_argument(
        "--top", type=int, metavar="N", help="list instead the N words that a label relies on"
    )
    explain.add_argument("--json", action="store_true", help="print one JSON object a line")
    info = _command(commands, "info", "inspection:info", "describe a model")
    info.add_argument("model", help="a .bin, .ftz or .vec file")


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
