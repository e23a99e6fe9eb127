"""The classifier's defaults on every labelled set."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import (
    OURS,
    SCRATCH,
    measure,
    print_header,
    print_row,
    read_labelled,
    targets_of,
    timed,
)


def precision_at_one(scores: Any, classes: Any, labels: list[list[str]]) -> float:
    """How often the best-scoring class is a true one, in points."""
    return 100 * float(
        np.mean(
            [
                best in true
                for best, true in zip(classes[scores.argmax(axis=1)], labels, strict=True)
            ]
        )
    )


def score_defaults(library: Any, folder: str) -> dict[str, float]:
    """Fit on one thread, and score the model and its `.ftz`."""
    (texts, labels), (test_texts, test_labels) = (
        read_labelled(f"{folder}/{part}.txt") for part in ("train", "test")
    )
    classifier = library.FastTextClassifier(random_state=0).fit(
        texts[:100], targets_of(labels)[:100]
    )
    seconds, _ = timed(classifier.fit, texts, targets_of(labels))
    classifier.save(path := SCRATCH / "default.ftz")
    exact, small = (
        precision_at_one(model.predict_proba(test_texts), model.classes_, test_labels)
        for model in (classifier, library.FastTextClassifier.load(path))
    )
    return {
        "Seconds": seconds,
        "P@1": exact,
        "P@1 of the .ftz": small,
        "MB of the .ftz": path.stat().st_size / 1e6,
    }


def run(data: Path, only: str) -> None:
    """Print the table."""
    columns = ("P@1", "Seconds", "P@1 of the .ftz", "MB of the .ftz")
    print_header("Set", *columns)
    rows = []
    for folder in sorted((data / "classification").glob(f"*{only}*")):
        result = measure(score_defaults, OURS, folder)
        rows.append([result[column] for column in columns])
        print_row([folder.name, *(f"{value:.1f}" for value in rows[-1])])
    print_row(["**Mean**", *(f"**{value:.2f}**" for value in np.mean(rows, axis=0))])
