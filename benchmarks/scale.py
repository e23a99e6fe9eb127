"""Time and private memory as the same text grows a hundredfold, and what a second thread gives."""

import os
import threading
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.harness import (
    OURS,
    SCRATCH,
    describe,
    measure,
    print_header,
    print_row,
    private_megabytes,
    timed,
)
from benchmarks.supervised import BIGRAMS, CHARACTERS, SAMPLE

CORPUS = SCRATCH / "scaled.txt"
# The function, its settings, and whether fastText has it.
JOBS = {
    "`train_supervised`": ("train_supervised", {"dim": 10, "lr": 0.5} | BIGRAMS, True),
    "`train`": ("train", {}, False),
    "`train_unsupervised`": (
        "train_unsupervised",
        {"model": "cbow", "dim": 32, "maxn": 0, "epoch": 1},
        True,
    ),
}
THREADED = [
    ("train_supervised", "imdb", BIGRAMS),
    ("train_supervised", "imdb", {}),
    ("train_supervised", "imdb", {"dim": 10, "epoch": 25}),
    ("train_supervised", "ag_news_sub", {"epoch": 100}),
    ("train_supervised", "cooking", {"epoch": 25}),
    ("train_supervised", "langid_lingua", CHARACTERS),
    ("train_unsupervised", "imdb", {"epoch": 1}),
]


def train(library: Any, function: str, settings: dict[str, Any], test: str) -> dict[str, float]:
    """Time one job on two threads, sampling its private memory."""

    def job(path: Any) -> Any:
        if function != "train":
            return getattr(library, function)(str(path), thread=2, verbose=0, **settings)
        from fasttext_py.cli.main import main

        main(
            ["train", str(path), "-o", str(model := SCRATCH / "scaled.bin"), "--threads", "2", "-q"]
        )
        return library.load_model(model)

    def sample() -> None:
        while not done.wait(0.05):
            sizes.append(private_megabytes())

    if library.__name__ == OURS:
        from fasttext_py.text import corpus

        usual, corpus.SHARD_BYTES = corpus.SHARD_BYTES, 1
        job(test)  # loads the kernels for shards too
        corpus.SHARD_BYTES = usual
    sizes, done = [0], threading.Event()
    threading.Thread(target=sample).start()
    seconds, model = timed(job, CORPUS)
    done.set()
    precision = "" if function == "train_unsupervised" else f"{100 * model.test(test)[1]:.1f}"
    return {"seconds": seconds, "private": max(sizes), "precision": precision}


def time_threads(
    library: Any, function: str, path: str, settings: dict[str, Any]
) -> dict[str, Any]:
    """One thread and two in turn, five times."""
    job = getattr(library, function)
    job(SAMPLE, thread=2, verbose=0, **settings)
    pairs = [
        [timed(job, path, thread=thread, verbose=0, **settings)[0] for thread in (1, 2)]
        for _ in range(5)
    ]
    return {"seconds": median(one for one, _ in pairs), "gains": [one / two for one, two in pairs]}


def train_past_32_bits(library: Any, folder: str) -> dict[str, float]:
    """Train more than 2^31 floats, and score the texts whose rows lie last."""
    model = library.train_supervised(
        f"{folder}/train.txt",
        dim=420,
        wordNgrams=3,
        bucket=10**9,
        epoch=3,
        lr=1.0,
        thread=2,
        verbose=0,
    )
    rows, last = model._model.input.matrix, SCRATCH / "last.txt"
    last.write_bytes(
        b"".join(Path(folder, "train.txt").read_bytes().splitlines(keepends=True)[-500:])
    )
    moved = np.abs(rows[-1000:]).max() * rows.shape[1] > 1  # past their first values
    return {
        "floats": rows.size,
        "moved": bool(moved),
        "last": 100 * model.test(last)[1],
        "test": 100 * model.test(f"{folder}/test.txt")[1],
    }


def run(data: Path, only: str) -> None:
    """Print the tables."""
    imdb = data / "classification" / "imdb"
    if only in "threads":
        print_header("Job", "One thread s", "Two threads: median gain", "Range")
        for function, name, settings in THREADED:
            found = measure(
                time_threads, OURS, function, data / "classification" / name / "train.txt", settings
            )
            gains = found["gains"]
            print_row(
                [
                    f"`{function}` {name} {describe(settings)}",
                    f"{found['seconds']:.2f}",
                    f"{median(gains):.2f}x",
                    f"{min(gains):.1f} to {max(gains):.1f}",
                ]
            )
        print()
    print_header("Job", "Text", "Seconds", "Private MB", "P@1", "fastText s", "Ratio")
    for times in (1, 10, 100):
        if only not in f"{times}x":
            continue
        _write_sorted(imdb / "train.txt", times)
        for name, (function, settings, has_peer) in JOBS.items():
            if function == "train_unsupervised":
                settings = settings | {"minCount": 5 * times}  # for the same vocabulary
            arguments = function, settings, imdb / "test.txt"
            ours, peer = measure(train, OURS, *arguments), ["", ""]
            if has_peer and times != 10:
                seconds = measure(train, "fasttext", *arguments)["seconds"]
                peer = [f"{seconds:.1f}", f"{seconds / ours['seconds']:.1f}x"]
            print_row(
                [
                    name,
                    f"{times}x, {os.path.getsize(CORPUS) / 1e6:,.0f} MB",
                    f"{ours['seconds']:.1f}",
                    ours["private"],
                    ours["precision"],
                    *peer,
                ]
            )
        CORPUS.unlink()
    if only in "bits":
        found = measure(train_past_32_bits, OURS, imdb)
        print(
            f"\nA model of {found['floats'] / 2**31:.2f} × 2³¹ floats scores {found['test']:.1f}, "
            f"and {found['last']:.1f} on the training texts whose rows lie last. "
            f"Its last rows {'have' if found['moved'] else 'have NOT'} been trained."
        )


def _write_sorted(source: Path, times: int) -> None:
    """The text so many times over, sorted by label."""
    by_label: dict[bytes, list[bytes]] = {}
    for line in source.read_bytes().splitlines(keepends=True):
        by_label.setdefault(line.split(None, 1)[0], []).append(line)
    with open(CORPUS, "wb") as stream:
        for lines in by_label.values():
            stream.writelines([b"".join(lines)] * times)
