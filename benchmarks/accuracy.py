"""The classifier's defaults on every labelled set, beside a linear SVM on TF-IDF."""

from collections.abc import Callable
from itertools import compress
from pathlib import Path
from statistics import geometric_mean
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

Labels = list[list[str]]
N_DRAWS = 5


class Svm:
    """`LinearSVC` on word 1- to 2-grams and character 2- to 5-grams (1 to 3 for Chinese)."""

    def fit(self, texts: list[str], targets: list[Any]) -> "Svm":
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.multiclass import OneVsRestClassifier
        from sklearn.pipeline import make_pipeline, make_union
        from sklearn.preprocessing import MultiLabelBinarizer
        from sklearn.svm import LinearSVC

        is_chinese = (
            np.mean(["\u4e00" <= character <= "\u9fff" for character in "".join(texts[:200])]) > 0.3
        )
        features = make_union(
            TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)),
            TfidfVectorizer(
                sublinear_tf=True, analyzer="char_wb", ngram_range=(1, 3) if is_chinese else (2, 5)
            ),
        )
        if isinstance(targets[0], list):
            binarizer = MultiLabelBinarizer()
            self._pipeline = make_pipeline(features, OneVsRestClassifier(LinearSVC())).fit(
                texts, binarizer.fit_transform(targets)
            )
            self.classes_ = binarizer.classes_
        else:
            self._pipeline = make_pipeline(features, LinearSVC()).fit(texts, targets)
            self.classes_ = self._pipeline.classes_
        return self

    def decision_function(self, texts: list[str]) -> Any:
        return self._pipeline.decision_function(texts)


def load(folder: str) -> tuple[list[str], list[Any], list[str], Labels]:
    """Training texts and targets, test texts and labels."""
    texts, labels = read_labelled(f"{folder}/train.txt")
    return texts, targets_of(labels), *read_labelled(f"{folder}/test.txt")


def few_examples(
    texts: list[str], targets: list[Any], n_each: int = 10
) -> tuple[list[str], list[Any]]:
    """The first rows of each label; if multi-label, of its first."""
    counts: dict[str, int] = {}
    kept = []
    for row, target in enumerate(targets):
        label = target[0] if isinstance(target, list) else target
        counts[label] = counts.get(label, 0) + 1
        kept += [row] * (counts[label] <= n_each)
    return [texts[row] for row in kept], [targets[row] for row in kept]


def judge(model: Any, texts: list[str], labels: Labels) -> dict[str, float]:
    """Precision at one, and the micro-F1 of several labels or the calibration error of one."""
    scores = model.decision_function(texts)
    best = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
    is_right = np.array(
        [label in true for label, true in zip(model.classes_[best], labels, strict=True)]
    )
    result = {"P@1": 100 * is_right.mean()}
    if max(map(len, labels)) > 1:
        hits = sum(
            len(set(model.classes_[row > 0]) & set(true))
            for row, true in zip(scores, labels, strict=True)
        )
        result["F1"] = 200 * hits / ((scores > 0).sum() + sum(map(len, labels)))
    if hasattr(model, "predict_proba"):
        lengths = np.array(list(map(len, texts)))
        parts = (lengths >= 0, lengths <= np.median(lengths), lengths > np.median(lengths))
        errors = [
            calibration_error(
                model, [*compress(texts, part)], [*compress(labels, part)], "F1" in result
            )
            for part in parts
        ]
        result |= {"ECE": errors[0], "ECE of the worse half": max(errors[1:])}
    return result


def calibration_error(model: Any, texts: list[str], labels: Labels, multi_label: bool) -> float:
    """The ECE in ten bins: of each text's first label, or if multi-label of all above 0.2."""
    probabilities = model.predict_proba(texts)
    if multi_label:
        rows, columns = np.nonzero(probabilities > 0.2)
    else:
        rows, columns = np.arange(len(texts)), probabilities.argmax(axis=1)
    confidences = probabilities[rows, columns]
    pairs = zip(rows, model.classes_[columns], strict=True)
    is_right = np.array([label in labels[row] for row, label in pairs])
    bins = np.minimum(9, (10 * confidences).astype(int))
    return float(np.abs(np.bincount(bins, confidences - is_right)).sum() / max(1, len(rows)))


def score_few(
    fit: Callable[..., Any], texts: list[str], targets: list[Any], *test: list[Any]
) -> dict[str, float]:
    """Precision at one from ten texts a label: the first ten, and the mean of random draws."""
    generator = np.random.default_rng(0)
    orders = [range(len(texts)), *(generator.permutation(len(texts)) for _ in range(N_DRAWS))]
    scores = []
    for order in orders:
        model = fit(*few_examples([texts[row] for row in order], [targets[row] for row in order]))
        scores.append(judge(model, *test)["P@1"])
    return {"First ten": scores[0], "Random ten": float(np.mean(scores[1:]))}


def rejected_share(
    confidence_of: Callable[[list[str]], Any], folder: str, texts: list[str]
) -> dict[str, float]:
    """The share of any out-of-scope rows below the threshold that keeps 90% of `texts`."""
    if not (path := Path(folder, "out_of_scope.txt")).exists():
        return {}
    threshold = np.quantile(confidence_of(texts).max(axis=1), 0.1)
    return {
        "Rejected": 100
        * float(np.mean(confidence_of(read_labelled(path)[0]).max(axis=1) < threshold))
    }


def score_svm(_: Any, folder: str) -> dict[str, float]:
    """The peer."""
    texts, targets, test_texts, test_labels = load(folder)
    seconds, model = timed(Svm().fit, texts, targets)
    result = judge(model, test_texts, test_labels) | rejected_share(
        model.decision_function, folder, test_texts
    )
    few = score_few(Svm().fit, texts, targets, test_texts, test_labels)
    return result | few | {"Seconds": seconds}


def score_defaults(library: Any, folder: str) -> dict[str, float]:
    """Fit on one thread, and score the model and its `.ftz`."""
    texts, targets, test_texts, test_labels = load(folder)
    model = library.FastTextClassifier(random_state=0)
    result = score_few(model.fit, texts, targets, test_texts, test_labels)
    result["Seconds"], _ = timed(model.fit, texts, targets)
    result |= judge(model, test_texts, test_labels) | rejected_share(
        model.decision_function, folder, test_texts
    )
    result |= {
        f"{name} by probability": share
        for name, share in rejected_share(model.predict_proba, folder, test_texts).items()
    }
    result["Capitals"] = judge(model, [text.upper() for text in test_texts], test_labels)["P@1"]
    model.save(path := SCRATCH / "default.ftz")
    small = judge(library.FastTextClassifier.load(path), test_texts, test_labels)
    return (
        result
        | {f".ftz {name}": value for name, value in small.items()}
        | {".ftz MB": path.stat().st_size / 1e6}
    )


def print_table(columns: list[str], rows: dict[str, dict[str, float]]) -> None:
    """One row a set, and the means."""
    print_header("Set", *columns)
    means = {
        column: np.mean(values)
        for column in columns
        if (values := [row[column] for row in rows.values() if column in row])
    }
    for name, row in (rows | {"**Mean**": means}).items():
        print_row(
            [
                name,
                *(
                    f"{row[column]:.{3 if 'ECE' in column else 1}f}" if column in row else ""
                    for column in columns
                ),
            ]
        )
    print()


def labelled_sets(data: Path, only: str) -> list[Path]:
    """The folders to run."""
    return [folder for folder in sorted((data / "classification").iterdir()) if only in folder.name]


def run(data: Path, only: str) -> None:
    """Print the tables."""
    rows = {}
    for folder in labelled_sets(data, only):
        theirs = {
            f"SVM {name}": value for name, value in measure(score_svm, "sklearn", folder).items()
        }
        rows[folder.name] = measure(score_defaults, OURS, folder) | theirs
    print_table(
        [
            "P@1",
            "SVM P@1",
            "Seconds",
            "Capitals",
            ".ftz P@1",
            ".ftz MB",
        ],
        rows,
    )
    ratio = geometric_mean(row["SVM Seconds"] / row["Seconds"] for row in rows.values())
    print(f"The SVM takes {ratio:.0f} times as long, in the geometric mean.\n")
    print_table(["First ten", "SVM First ten", "Random ten", "SVM Random ten"], rows)
    print_table(
        [
            "ECE",
            "ECE of the worse half",
            ".ftz ECE",
            "F1",
            ".ftz F1",
            "SVM F1",
            "Rejected",
            "Rejected by probability",
            "SVM Rejected",
        ],
        rows,
    )
