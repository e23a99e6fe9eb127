"""Quantizing the same `.bin` with the same arguments, beside the C++ fastText."""

import os
from pathlib import Path
from typing import Any

from benchmarks.harness import OURS, SCRATCH, describe, measure, print_header, print_row, timed
from benchmarks.supervised import BIGRAMS, CHARACTERS, SAMPLE, SCHEDULES, WORDS

CASES = [
    ("imdb", 100, BIGRAMS, {"cutoff": 100_000, "qnorm": True, "retrain": True}),
    ("langid_lingua", 16, CHARACTERS, {"cutoff": 50_000, "qnorm": True}),
    ("banking77", 100, WORDS, {}),
    ("cooking", 100, WORDS, {"qnorm": True, "qout": True, "dsub": 4}),
]
DENSE, CODED = str(SCRATCH / "dense.bin"), str(SCRATCH / "coded.ftz")


def train(library: Any, folder: str, settings: dict[str, Any]) -> dict[str, float]:
    """Write the model that both will quantize."""
    model = library.train_supervised(f"{folder}/train.txt", verbose=0, thread=2, **settings)
    model.save_model(DENSE)
    return {"precision": 100 * model.test(f"{folder}/test.txt")[1]}


def quantize(library: Any, folder: str, options: dict[str, Any]) -> dict[str, float]:
    """Time `quantize` on one thread."""
    if library.__name__ == OURS:
        library.train_supervised(SAMPLE, verbose=0).quantize(SAMPLE, cutoff=300, retrain=True)
    model = library.load_model(DENSE)
    seconds, _ = timed(model.quantize, f"{folder}/train.txt", thread=1, verbose=0, **options)
    model.save_model(CODED)
    precision = 100 * model.test(f"{folder}/test.txt")[1]
    return {"seconds": seconds, "precision": precision, "kilobytes": os.path.getsize(CODED) // 1000}


def run(data: Path, only: str) -> None:
    """Print the table."""
    print_header(
        "Case", "fastText s", "Ours s", "Ratio", "kB, theirs / ours", "P@1, dense / theirs / ours"
    )
    for name, dim, features, options in CASES:
        if only not in (case := f"{name} {describe({'dim': dim} | features | options)}"):
            continue
        folder = data / "classification" / name
        dense = measure(train, "fasttext", folder, SCHEDULES[name] | features | {"dim": dim})
        theirs, ours = (
            measure(quantize, library, folder, options) for library in ("fasttext", OURS)
        )
        print_row(
            [
                case,
                f"{theirs['seconds']:.2f}",
                f"{ours['seconds']:.2f}",
                f"{theirs['seconds'] / ours['seconds']:.1f}x",
                f"{theirs['kilobytes']} / {ours['kilobytes']}",
                " / ".join(f"{result['precision']:.1f}" for result in (dense, theirs, ours)),
            ]
        )
