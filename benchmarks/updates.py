"""What `partial_fit` does to accuracy and calibration, with batches of many kinds."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import calibration_error, load
from benchmarks.harness import OURS, measure, print_header, print_row
from benchmarks.shape_data import Rows

CASES = (
    "one fit",
    "half the rows",
    "corrections",
    "batches of 70",
    "10 sorted batches",
    "20 new labels",
)
RUNS = (("banking77", "auto"), ("clinc150", "auto"), ("banking77", "hs"), ("banking77", "ova"))


def score_updates(kind: Any, folder: str, case: str, loss: str) -> dict[str, float]:
    """Train a classifier of the class `kind` in one of the `CASES`, and score it."""
    texts, targets, test_texts, test_labels = load(folder)
    rows, model = Rows(texts, targets), kind(loss=loss, random_state=0)
    places, batches = np.arange(len(texts)), []
    if case == "batches of 70":
        batches = np.array_split(places, len(places) // 70)
    elif case == "10 sorted batches":
        batches = np.array_split(np.argsort(targets, kind="stable"), 10)
    elif case == "20 new labels":
        batches = [rows.having(label) for label in sorted(set(targets))[-20:]]
        model.fit(*rows.take(np.setdiff1d(places, np.concatenate(batches))))
    else:
        model.fit(*rows.take(places if case == "one fit" else places[: len(places) // 2]))
    if case == "corrections":
        unseen = places[len(places) // 2 :]
        batches = [unseen[model.predict(rows.take(unseen).texts) != rows.take(unseen).targets]]
    for batch in batches:
        model.partial_fit(*rows.take(batch))
    return {
        "score": 100 * model.score(test_texts, [labels[0] for labels in test_labels]),
        "ECE": calibration_error(model, test_texts, test_labels, multi_label=False),
    }


def score_run(library: Any, folder: str, loss: str) -> dict[str, Any]:
    """Every case, for one set and loss."""
    return {case: score_updates(library.FastTextClassifier, folder, case, loss) for case in CASES}


def run(data: Path, only: str) -> None:
    """Print the table."""
    print_header("Set, loss", *CASES)
    for name, loss in (one for one in RUNS if only in one[0]):
        found = measure(score_run, OURS, data / "classification" / name, loss)
        cells = (f"{found[case]['score']:.1f} ({found[case]['ECE']:.3f})" for case in CASES)
        print_row([f"{name}, {loss}", *cells])
