"""Training a classifier at equal settings, beside the C++ fastText."""

from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any

from benchmarks.harness import (
    OURS,
    OURS_ON_AVX2,
    ROOT,
    describe,
    measure,
    peak_megabytes,
    print_header,
    print_row,
    read_labelled,
    targets_of,
    timed,
)

WORDS: dict[str, int] = {}
BIGRAMS = {"wordNgrams": 2}
CHARACTERS = {"minn": 3, "maxn": 5}
SCHEDULES = {
    "imdb": {"lr": 0.5, "epoch": 5},
    "20news": {"lr": 1.0, "epoch": 10},
    "banking77": {"lr": 1.0, "epoch": 25},
    "cooking": {"lr": 0.5, "epoch": 25},
    "langid_lingua": {"lr": 1.0, "epoch": 5},
}
# Each set meets each loss, and both dims and both thread counts twice.
CASES = [
    ("imdb", "softmax", 100, BIGRAMS, 1),
    ("imdb", "hs", 10, BIGRAMS, 2),
    ("imdb", "ova", 100, WORDS, 2),
    ("imdb", "ns", 10, WORDS, 1),
    ("20news", "softmax", 100, WORDS, 1),
    ("20news", "hs", 100, BIGRAMS, 2),
    ("20news", "ova", 10, BIGRAMS, 2),
    ("20news", "ns", 10, CHARACTERS, 1),
    ("banking77", "softmax", 100, WORDS, 2),
    ("banking77", "hs", 10, BIGRAMS, 1),
    ("banking77", "ova", 10, CHARACTERS, 1),
    ("banking77", "ns", 100, CHARACTERS, 2),
    ("cooking", "softmax", 10, WORDS, 1),
    ("cooking", "hs", 100, WORDS, 2),
    ("cooking", "ova", 100, BIGRAMS, 1),
    ("cooking", "ns", 10, BIGRAMS, 2),
    ("langid_lingua", "softmax", 100, CHARACTERS, 1),
    ("langid_lingua", "hs", 10, CHARACTERS, 2),
    ("langid_lingua", "ova", 100, WORDS, 2),
    ("langid_lingua", "ns", 10, WORDS, 1),
]
SAMPLE = ROOT / "data" / "tickets.train.txt"


def train_from_file(library: Any, folder: str, settings: dict[str, Any]) -> dict[str, float]:
    """Time `train_supervised`, with our kernels loaded."""
    if library.__name__ == OURS:
        library.train_supervised(SAMPLE, verbose=0, **settings)
    seconds, model = timed(library.train_supervised, f"{folder}/train.txt", verbose=0, **settings)
    return {
        "seconds": seconds,
        "megabytes": peak_megabytes(),
        "precision": 100 * model.test(f"{folder}/test.txt")[1],
    }


def fit_in_memory(library: Any, folder: str, settings: dict[str, Any]) -> dict[str, float]:
    """Time the estimator's `fit` with fastText's algorithm."""
    names = {"wordNgrams": "word_ngrams", "thread": "n_jobs"}
    options = {names.get(name, name): value for name, value in settings.items()}
    classifier = library.FastTextClassifier(algorithm="fasttext", **options)
    texts, labels = read_labelled(f"{folder}/train.txt")
    classifier.fit(texts[:100], targets_of(labels)[:100])
    return {"seconds": timed(classifier.fit, texts, targets_of(labels))[0]}


def run(data: Path, only: str) -> None:
    """Print the table."""
    print_header(
        "Case",
        "fastText s",
        "Ours s",
        "Ratio",
        "AVX2",
        "`fit`",
        "P@1, theirs / ours",
        "Peak MB, theirs / ours",
    )
    ratios, gains = [], []
    for name, loss, dim, features, thread in CASES:
        varied = {"loss": loss, "dim": dim, **features, "thread": thread}
        if only not in (case := f"{name} {describe(varied)}"):
            continue
        arguments = data / "classification" / name, SCHEDULES[name] | varied
        theirs, ours, narrow = (
            measure(train_from_file, library, *arguments)
            for library in ("fasttext", OURS, OURS_ON_AVX2)
        )
        fitted = measure(fit_in_memory, OURS, *arguments)
        ratios.append([theirs["seconds"] / result["seconds"] for result in (ours, narrow, fitted)])
        gains.append(ours["precision"] - theirs["precision"])
        print_row(
            [
                case,
                f"{theirs['seconds']:.2f}",
                f"{ours['seconds']:.2f}",
                *(f"{ratio:.1f}x" for ratio in ratios[-1]),
                f"{theirs['precision']:.1f} / {ours['precision']:.1f}",
                f"{theirs['megabytes']} / {ours['megabytes']}",
            ]
        )
    means = (f"**{geometric_mean(column):.1f}x**" for column in zip(*ratios, strict=True))
    print_row(["**Mean** (geometric for ratios)", "", "", *means, f"**{mean(gains):+.1f}**", ""])
