"""Every feature at settings that nobody tuned for, on 100 rows and on a large input."""

import contextlib
import csv
import functools
import io
import os
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import OURS, SCRATCH, measure, print_header, print_row, read_labelled, timed
from benchmarks.supervised import SAMPLE

FOLDER = SCRATCH / "corners"
Timings = Iterator[tuple[str, Callable[[], Any]]]
# A set, and settings for it.
MODELS = {
    "dim 7, trigrams": ("ag_news_sub", {"dim": 7, "wordNgrams": 3}),
    "dim 50, long documents": ("20news", {"dim": 50, "epoch": 2}),
    "dim 300, characters": ("sst2", {"dim": 300, "minn": 2, "maxn": 4, "bucket": 200_000}),
    "5,000 labels, hs": ("labels", {"dim": 50, "loss": "hs"}),
    "5,000 labels, softmax": ("labels", {"dim": 50, "epoch": 1}),
    "Chinese": ("zh_thucnews_sub", {"dim": 50, "minn": 1, "maxn": 3, "bucket": 200_000}),
    "one long token": ("token", {"dim": 50, "minn": 3, "maxn": 6, "bucket": 200_000, "epoch": 2}),
}


def _best(job: Callable[[], Any]) -> float:
    """The least of three runs of a short job, or of two of a longer one."""
    first = timed(job)[0]
    n_more = 2 if first < 1 else 1
    return min([first, *(timed(job)[0] for _ in range(n_more))])


def _save_durably(model: Any, path: str) -> None:
    """Ours waits for the disk before it replaces a file, so everyone does."""
    model.save_model(path)
    with open(path, "r+b") as stream:
        os.fsync(stream.fileno())


def _started(model: Any) -> Any:
    model.predict(["start"])
    model.get_word_vector("start")
    return model


def time_interface(library: Any, path: str, settings: dict[str, Any]) -> dict[str, float]:
    """fastText's interface. Everyone runs the file that fastText's own training would give."""
    texts, dense, coded = (
        read_labelled(path)[0],
        str(FOLDER / "model.bin"),
        str(FOLDER / "model.ftz"),
    )
    words, times = " ".join(texts).split()[:2000], {}
    if hasattr(library, "train_supervised") and library.__name__ != "fasttext_new":
        if library.__name__ == OURS:
            library.train_supervised(SAMPLE, verbose=0, **settings)
        # Only once: fastText leaves rows uninitialised, and may find NaN in reused memory.
        times["train"], trained = timed(
            library.train_supervised, path, thread=1, verbose=0, **settings
        )
        times["save"] = _best(functools.partial(_save_durably, trained, dense))
        if library.__name__ == OURS:
            trained.quantize(cutoff=20_000, thread=1)
            trained.save_model(coded)
        del trained
    jobs: dict[str, Callable[[Any], Any]] = {
        "predict": lambda model: model.predict(texts),
        "test": lambda model: model.test(path),
        "text vectors": lambda model: [model.get_sentence_vector(text) for text in texts[:2000]],
        "word vectors": lambda model: [model.get_word_vector(word) for word in words],
    }
    for name, file in (("load", dense), ("load .ftz", coded)):
        times[name] = _best(lambda file=file: library.load_model(file))
    for name, file, job in [
        *((name, dense, job) for name, job in jobs.items()),
        ("predict .ftz", coded, jobs["predict"]),
    ]:
        times[name] = min(timed(job, _started(library.load_model(file)))[0] for _ in range(2))
    return times


def _own_features(library: Any, path: str) -> Timings:
    from fasttext_py.cli.main import main

    texts, labels = read_labelled(path)
    labels, model, table = np.ravel(labels), str(FOLDER / "own.bin"), str(FOLDER / "table.csv")
    with open(table, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("text", "label"), *zip(texts, labels, strict=True)])

    def command(*arguments: Any) -> Callable[[], Any]:
        def run_it() -> None:
            with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
                assert main([*map(str, arguments), "-q"]) == 0

        return run_it

    for tokenizer in ("sentencepiece", "unicode", "whitespace"):
        classifier = library.FastTextClassifier(tokenizer=tokenizer)
        yield f"`fit`, {tokenizer}", lambda fitted=classifier: fitted.fit(texts, labels)
        yield f"`predict`, {tokenizer}", lambda fitted=classifier: fitted.predict(texts)
    yield "`predict_proba`", lambda: classifier.predict_proba(texts)
    yield "`transform`", lambda: classifier.transform(texts)
    yield "`explain`, 100 texts", lambda: [classifier.explain(text) for text in texts[:100]]
    yield "`top_features`", lambda: classifier.top_features(labels[0])
    yield "pickle and unpickle", lambda: pickle.loads(pickle.dumps(classifier))
    yield "`save` .ftz", lambda: classifier.save(FOLDER / "own.ftz")
    yield "`save` .bin", lambda: classifier.save(model)
    yield "`partial_fit`, 100 texts", lambda: classifier.partial_fit(texts[:100], labels[:100])
    yield "`train`, CSV", command("train", table, "-o", FOLDER / "own.ftz", "--threads", 1)
    yield "`predict`, lines", command("predict", model, path)
    yield "`predict`, CSV", command("predict", model, table)
    yield "`test --report`", command("test", model, table, "--report", FOLDER / "report.html")
    embedder = library.FastTextEmbedder(epoch=1, min_count=1)
    yield "embedder `fit`, one epoch", lambda: embedder.fit(texts)
    yield "embedder `transform`", lambda: embedder.transform(texts)
    yield "embedder `partial_fit`, 100 texts", lambda: embedder.partial_fit(texts[:100])
    yield "`save` .vec", lambda: embedder.save(FOLDER / "own.vec")
    yield "`load` .vec", lambda: library.FastTextEmbedder.load(FOLDER / "own.vec")


def time_own_features(library: Any, path: str) -> dict[str, float]:
    """What fastText does not have."""
    return {name: _best(job) for name, job in _own_features(library, path)}


def time_vec_files(library: Any) -> dict[str, float]:
    """gensim's reader and writer."""
    seconds, vectors = timed(library.KeyedVectors.load_word2vec_format, FOLDER / "own.vec")
    return {
        "`load` .vec": seconds,
        "`save` .vec": timed(vectors.save_word2vec_format, FOLDER / "gensim.vec")[0],
    }


def _files(data: Path, name: str) -> list[Path]:
    """The first 100 rows of a set, and all."""
    sets = data / "classification"
    lines = (
        (sets / (name if (sets / name).exists() else "ag_news_sub") / "train.txt")
        .read_bytes()
        .splitlines()
    )
    if name == "labels":
        lines = [
            b"__label__%d %s" % (number % 5000, line.partition(b" ")[2])
            for number, line in enumerate(lines)
        ]
    if name == "token":
        lines = [*lines[:100], b"__label__x " + b"".join(b"".join(lines).split())[20:1_000_000]]
    paths = [FOLDER / "small.txt", FOLDER / "large.txt"]
    for path, some in zip(paths, (lines[:100], lines), strict=True):
        path.write_bytes(b"\n".join([*some, b""]))
    return paths


def run(data: Path, only: str) -> None:
    """Print the tables."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    columns = [
        "train",
        "save",
        "load",
        "load .ftz",
        "predict",
        "predict .ftz",
        "test",
        "text vectors",
        "word vectors",
    ]
    print_header("Ratio to the fastest peer", *columns)
    for case, (name, settings) in MODELS.items():
        for size, path in zip(("100 rows", "all"), _files(data, name), strict=True):
            if only in case:
                ours, *peers = (
                    measure(time_interface, library, path, settings)
                    for library in (OURS, "fasttext", "fasttext-turbo", "fasttext-new")
                )
                print_row(
                    [
                        f"{case}, {size}",
                        *(
                            f"{min(peer.get(job, np.inf) for peer in peers) / ours[job]:.1f}"
                            for job in columns
                        ),
                    ]
                )
    if only in "own":
        print()
        print_header("Milliseconds", "100 rows", "ag_news_sub", "gensim on that")
        small, large = (
            measure(time_own_features, OURS, path) for path in _files(data, "ag_news_sub")
        )
        gensim = measure(time_vec_files, "gensim.models")
        for job in list(small)[1:]:
            print_row(
                [
                    job,
                    *(
                        f"{1000 * found[job]:,.1f}" if job in found else ""
                        for found in (small, large, gensim)
                    ),
                ]
            )
