"""Running trained models beside the fastest predictors."""

from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import psutil

from benchmarks.harness import (
    OURS,
    OURS_ON_AVX2,
    SCRATCH,
    measure,
    print_header,
    print_row,
    read_labelled,
    targets_of,
    timed,
)

PEERS = ("fasttext-turbo", "fasttext-new")
THREADED_PEERS = ("fasttext-new",)
CHARACTERS = {"dim": 256, "minn": 2, "maxn": 5, "bucket": 1_000_000, "minCount": 5, "epoch": 2}
# The settings of `train_supervised`, or None for the estimator's defaults.
TRAINED = {
    "languages": ("langid_lingua", CHARACTERS),
    "wide": ("langid_lingua", CHARACTERS | {"dialects": 28, "epoch": 5, "lr": 2.0}),
    "bigrams": ("imdb", {"wordNgrams": 2}),
    "intents": ("banking77", {"epoch": 25}),
    "default-intents.ftz": ("banking77", None),
    "default-topics.ftz": ("ag_news_sub", None),
    "default-reviews": ("imdb", None),
}
CASES = [
    ("lid.176.ftz", "langid_lingua"),
    ("lid.176.ftz", "imdb"),
    *((name, texts) for name, (texts, _) in TRAINED.items()),
]
REPEATS = 3


def train(
    library: Any, folder: str, settings: dict[str, Any] | None, path: str
) -> dict[str, float]:
    """Write a model for all to run. `dialects` splits each label into as many."""
    texts, labels = read_labelled(data := f"{folder}/train.txt")
    if settings is None:
        library.FastTextClassifier().fit(texts, targets_of(labels)).save(path)
        return {}
    if n_dialects := settings.pop("dialects", 0):
        with open(data := SCRATCH / "dialects.txt", "w", encoding="utf-8") as lines:
            for number, (text, (label,)) in enumerate(zip(texts, labels, strict=True)):
                lines.write(f"__label__{label}_{number % n_dialects} {text}\n")
    library.train_supervised(data, thread=2, verbose=0, **{"lr": 0.5} | settings).save_model(path)
    return {}


def predict(library: Any, path: str, folder: str) -> dict[str, float]:
    """Every timing is of a freshly loaded model, on texts that it has not seen."""
    texts = read_labelled(f"{folder}/test.txt")[0]

    def seconds_of(use: Any) -> float:
        return median(timed(use, library.load_model(path))[0] for _ in range(REPEATS))

    def one_by_one(k: int) -> float:
        return seconds_of(lambda model: [model.predict(text, k=k) for text in texts]) / len(texts)

    if library.__name__ == OURS:
        library.load_model(path).predict(texts[:1])
    result = {
        "batch": seconds_of(lambda model: model.predict(texts)),
        "one": one_by_one(1),
        "all": one_by_one(-1),
    }
    if library.__name__ == OURS:
        result["two threads"] = seconds_of(lambda model: model.predict(texts, thread=2))
    return result | {"text MB": sum(len(text.encode()) for text in texts) / 1e6}


def predict_on_one_core(library: Any, path: str, folder: str) -> dict[str, float]:
    """The batch of a peer that would otherwise take every core."""
    process = psutil.Process()
    process.cpu_affinity(process.cpu_affinity()[:1])
    texts = read_labelled(f"{folder}/test.txt")[0]
    model = library.load_model(path)
    return {"batch": min(timed(model.predict, texts)[0] for _ in range(2))}


def model_path(data: Path, name: str) -> Path:
    """A given model, or one trained once."""
    if name not in TRAINED:
        return data / "models" / name
    if not (path := (SCRATCH / name).with_suffix(Path(name).suffix or ".bin")).exists():
        measure(train, OURS, data / "classification" / TRAINED[name][0], TRAINED[name][1], path)
    return path


def run(data: Path, only: str) -> None:
    """Print the table."""
    print_header(
        "Model, texts",
        "Batch MB/s",
        "Ratio",
        "AVX2",
        "Peers on one core",
        "One call µs",
        "Ratio",
        "`k=-1` µs",
        "Ratio",
        "Two threads",
    )
    ratios = []
    for name, texts in CASES:
        if only not in (case := f"{name}, {texts}"):
            continue
        arguments = model_path(data, name), data / "classification" / texts
        ours, narrow, *peers = (
            measure(predict, library, *arguments) for library in (OURS, OURS_ON_AVX2, *PEERS)
        )
        fastest = {way: min(peer[way] for peer in peers) for way in ("batch", "one", "all")}
        on_one_core = min(
            measure(predict_on_one_core, library, *arguments)["batch"]
            if library in THREADED_PEERS
            else peer["batch"]
            for library, peer in zip(PEERS, peers, strict=True)
        )
        ratios.append(
            [
                fastest["batch"] / ours["batch"],
                fastest["batch"] / narrow["batch"],
                on_one_core / ours["batch"],
                fastest["one"] / ours["one"],
                fastest["all"] / ours["all"],
            ]
        )
        *batch, one, every = (f"{ratio:.1f}x" for ratio in ratios[-1])
        print_row(
            [
                case,
                f"{ours['text MB'] / ours['batch']:.1f}",
                *batch,
                f"{1e6 * ours['one']:.1f}",
                one,
                f"{1e6 * ours['all']:.1f}",
                every,
                f"{ours['batch'] / ours['two threads']:.2f}x",
            ]
        )
    *batch, one, every = (
        f"**{geometric_mean(column):.1f}x**" for column in zip(*ratios, strict=True)
    )
    print_row(["**Geometric mean**", "", *batch, "", one, "", every, ""])
