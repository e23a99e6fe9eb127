"""The classifier's defaults on hard shapes of data, beside a linear SVM on TF-IDF."""

import functools
import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import Svm, calibration_error
from benchmarks.harness import OURS, SCRATCH, measure, print_header, print_row, timed
from benchmarks.shape_data import SHAPES, Rows, Split

SEEDS = (0, 1, 2)
# With more labels the SVM's weights outgrow the memory, and the peer is our full softmax. It is
# not calibrated, which would nearly double its time.
MAX_SVM_LABELS = 2500
MAX_LOSS, MAX_ECE, MAX_ECE_OF_FEW_TEXTS, FEW_TEXTS = 2.0, 0.05, 0.08, 5


@functools.lru_cache(len(SEEDS))
def derive(data: str, name: str, seed: int) -> Split:
    """One draw of a shape."""
    return SHAPES[name](Path(data), np.random.default_rng(seed))


def score(model: Any, name: str, test: Rows) -> float:
    """The AUC of a rare class, or else the precision at 1 on the texts that have a label."""
    from sklearn.metrics import roc_auc_score

    scores = model.decision_function(test.texts)
    if name.startswith("rare"):
        return 100 * float(roc_auc_score(np.array(test.targets) == model.classes_[1], scores))
    best = model.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]
    pairs = zip(best, as_lists(test.targets), strict=True)
    return 100 * float(np.mean([label in true for label, true in pairs if true]))


def as_lists(targets: list[Any]) -> list[list[str]]:
    """A list of labels for each text."""
    return targets if isinstance(targets[0], list) else [[target] for target in targets]


def with_recipe(library: Any, **changes: Any) -> Any:
    """The classifier's class, with other values for some of the recipe's constants."""

    class Changed(library.FastTextClassifier):
        def _request(self) -> Any:
            request = super()._request()
            return replace(request, recipe=replace(request.recipe, **changes))

    return Changed


def score_ours(library: Any, data: str, name: str, seed: int) -> dict[str, float]:
    """The defaults."""
    train, *tests = derive(data, name, seed)
    library.FastTextClassifier().fit(*train.take(range(20)))  # loads the kernels
    seconds, model = timed(library.FastTextClassifier(random_state=seed).fit, *train)
    multi_label = isinstance(train.targets[0], list)
    error = calibration_error(model, tests[-1].texts, as_lists(tests[-1].targets), multi_label)
    return {
        "score": score(model, name, tests[0]),
        "ECE": error,
        "seconds": seconds,
        "labels": len(model.classes_),
        "texts": len(train.texts),
    }


def score_peer(library: Any, data: str, name: str, seed: int) -> dict[str, float]:
    """The SVM, or the full softmax. Both are slow, so a result is kept for as long as its rows."""
    train, test, *_ = derive(data, name, seed)
    digest = hashlib.sha256(json.dumps([name, train, test]).encode()).hexdigest()
    kept = SCRATCH / f"peer-{digest[:16]}.json"
    if not kept.exists():
        peer = Svm()
        if len({label for labels in as_lists(train.targets) for label in labels}) > MAX_SVM_LABELS:
            peer = with_recipe(library, min_validation_texts=0)(loss="softmax", random_state=seed)
        seconds, _ = timed(peer.fit, *train)
        kept.write_text(json.dumps({"score": score(peer, name, test), "seconds": seconds}))
    return dict(json.loads(kept.read_text()))


def _mean(results: list[dict[str, float]]) -> dict[str, float]:
    return {key: float(np.mean([result[key] for result in results])) for key in results[0]}


def score_shape(library: Any, data: str, name: str) -> dict[str, Any]:
    """The means over the seeds."""
    ours = _mean([score_ours(library, data, name, seed) for seed in SEEDS])
    # One run of the full softmax takes half an hour.
    peer_seeds = SEEDS[:1] if ours["labels"] > MAX_SVM_LABELS else SEEDS
    peer = _mean([score_peer(library, data, name, seed) for seed in peer_seeds])
    return {"ours": ours, "peer": peer}


def run(data: Path, only: str) -> None:
    """Print the table."""
    timing = ""
    print_header("Shape", "Score", "Peer", "ECE", "Within bounds")
    for name in (name for name in SHAPES if only in name):
        found = measure(score_shape, OURS, data, name)
        ours, peer = found["ours"], found["peer"]
        max_ece = MAX_ECE_OF_FEW_TEXTS if ours["texts"] < FEW_TEXTS * ours["labels"] else MAX_ECE
        is_within = ours["score"] >= peer["score"] - MAX_LOSS and ours["ECE"] <= max_ece
        scores = f"{ours['score']:.1f}", f"{peer['score']:.1f}", f"{ours['ECE']:.3f}"
        print_row([name, *scores, "yes" if is_within else "**no**"])
        if ours["labels"] > MAX_SVM_LABELS:
            timing = (
                f"{name}: {ours['seconds']:.0f} s, and {peer['seconds']:.0f} s for the full softmax"
            )
    print(f"\n{timing}")
