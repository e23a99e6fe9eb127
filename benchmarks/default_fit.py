"""The default `fit`, calibration included, beside the C++ fastText on the same features."""

from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import Any

from benchmarks.accuracy import judge, labelled_sets, load
from benchmarks.harness import OURS, measure, print_header, print_row, timed
from benchmarks.supervised import train_from_file

SEEDS = (0, 1, 2)
FASTTEXT_NAMES = {
    "dim": "dim",
    "bucket": "bucket",
    "epoch": "epoch",
    "minn": "minn",
    "maxn": "maxn",
    "word_ngrams": "wordNgrams",
}


def fit_default(library: Any, folder: str, n_threads: int, seed: int) -> dict[str, Any]:
    """Time `fit` with the kernels loaded, and say which settings it chose."""
    texts, targets, test_texts, test_labels = load(folder)
    classifier = library.FastTextClassifier(n_jobs=n_threads, random_state=seed)
    classifier.fit(texts[::100], targets[::100])
    seconds, _ = timed(classifier.fit, texts, targets)
    return {
        "seconds": seconds,
        "precision": judge(classifier, test_texts, test_labels)["P@1"],
        "settings": {theirs: classifier.settings_[ours] for ours, theirs in FASTTEXT_NAMES.items()},
    }


def with_spread(seconds: list[float]) -> str:
    """The median, and the shortest and the longest run."""
    return f"{median(seconds):.2f} ({min(seconds):.2f} to {max(seconds):.2f})"


def run(data: Path, only: str) -> None:
    """Print the table."""
    print_header("Set", "fastText s", "Ours s", "Ratio", "Two threads s", "Speed-up", "P@1")
    ratios, speed_ups, precisions = [], [], []
    for folder in labelled_sets(data, only):
        rounds = []
        for seed in SEEDS:
            one, two = (measure(fit_default, OURS, folder, n_threads, seed) for n_threads in (1, 2))
            settings = one["settings"] | {"thread": 1, "lr": 1.0}
            rounds.append((measure(train_from_file, "fasttext", folder, settings), one, two))
        theirs, ours, threaded = (
            [result["seconds"] for result in results] for results in zip(*rounds, strict=True)
        )
        ratios.append(median(theirs) / median(ours))
        speed_ups.append(median(ours) / median(threaded))
        precisions.append(mean(one["precision"] for _, one, _ in rounds))
        print_row(
            [
                folder.name,
                with_spread(theirs),
                with_spread(ours),
                f"{ratios[-1]:.1f}x",
                with_spread(threaded),
                f"{speed_ups[-1]:.2f}",
                f"{precisions[-1]:.1f}",
            ]
        )
    ratio, speed_up = f"**{geometric_mean(ratios):.1f}x**", f"{geometric_mean(speed_ups):.2f}"
    print_row(["**Mean**", "", "", ratio, "", speed_up, f"**{mean(precisions):.1f}**"])
