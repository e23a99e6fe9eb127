"""Scoring and training on a local Spark with two cores."""

import functools
import os
import sys
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.harness import SCRATCH, measure, print_header, print_row, read_labelled, timed
from benchmarks.prediction import model_path

# A model, a set, and how many times its test texts are scored; 0 for just a hundred of them.
SCORED = [
    ("lid.176.ftz", "imdb", 8),
    ("lid.176.ftz", "langid_lingua", 40),
    ("bigrams", "imdb", 8),
    ("lid.176.ftz", "imdb", 0),
]


def _session() -> Any:
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
    }
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


@functools.cache
def _loaded(path: str) -> Any:
    import fasttext

    return fasttext.load_model(path)


def _predict_one(path: str, text: str) -> tuple[str, float]:
    ((label,),), ((probability,),) = _loaded(path).predict([text])
    return label, float(probability)


def time_scoring(_: Any, path: str, folder: str, times: int) -> dict[str, float]:
    """From Parquet to an aggregate. Each worker of either kind has loaded its model before."""
    from pyspark.sql import functions

    from fasttext_py.spark import predict_udf

    spark, texts, corpus = (
        _session(),
        read_labelled(f"{folder}/test.txt")[0],
        str(SCRATCH / "corpus.parquet"),
    )
    texts, times = (texts, times) if times else (texts[:100], 1)
    once = spark.createDataFrame([(text,) for text in texts], "text string").coalesce(1)
    functools.reduce(type(once).union, [once] * times).write.parquet(corpus, mode="overwrite")
    # The plain kind of UDF, as people write it; Spark's newer default would batch its transfer.
    per_row = functions.udf(
        lambda text: _predict_one(path, text), "label string, probability double", useArrow=False
    )

    def seconds_of(function: Any) -> float:
        def total() -> Any:
            return (
                spark.read.parquet(corpus)
                .agg(functions.sum(function("text")["probability"]))
                .collect()
            )

        total()
        return median(timed(total)[0] for _ in range(3))

    megabytes = times * sum(len(text.encode()) for text in texts) / 1e6
    return {
        "ours": seconds_of(predict_udf(path)),
        "theirs": seconds_of(per_row),
        "text": megabytes,
        "rows": times * len(texts),
    }


def time_training(_: Any, folder: str) -> dict[str, float]:
    """Four partitions that are sorted by label, beside one machine."""
    from fasttext_py import FastTextClassifier
    from fasttext_py.spark import SparkFastTextClassifier, training

    spark, (texts, labels), (test_texts, test_labels) = (
        _session(),
        *(read_labelled(f"{folder}/{part}.txt") for part in ("train", "test")),
    )
    rows = sorted(zip(texts, np.ravel(labels).tolist(), strict=True), key=lambda row: row[1])
    frame = spark.createDataFrame(
        spark.sparkContext.parallelize(rows, 4), "text string, label string"
    ).cache()
    estimator, one_round, rounds = (
        SparkFastTextClassifier(numPartitions=4),
        training._train_one_round,
        [],
    )

    def timed_round(*arguments: Any) -> Any:
        seconds, changes = timed(one_round, *arguments)
        rounds.append((seconds, arguments[1].input.values.nbytes))
        return changes

    estimator.fit(frame.sample(0.02, 0), {estimator.epoch: 1})
    training._train_one_round = timed_round
    seconds, model = timed(estimator.fit, frame)
    model.save(path := str(SCRATCH / "spark.bin"))
    alone = FastTextClassifier(random_state=0).fit(texts, np.ravel(labels))
    scores = [
        100 * found.score(test_texts, np.ravel(test_labels))
        for found in (FastTextClassifier.load(path), alone)
    ]
    return {
        "seconds": seconds,
        "scores": scores,
        "round": median(round[0] for round in rounds),
        "rows": rounds[0][1] / 1e6,
    }


def run(data: Path, only: str) -> None:
    """Print the tables."""
    sets = data / "classification"
    print_header("Model, texts", "Rows", "Per-row UDF s", "Ours s", "Ratio", "MB/s a core")
    for name, texts, times in SCORED * (only in "scoring"):
        found = measure(time_scoring, "fasttext", model_path(data, name), sets / texts, times)
        seconds = (f"{found[who]:.2f}" for who in ("theirs", "ours"))
        print_row(
            [
                f"{name}, {texts}",
                f"{found['rows']:,}",
                *seconds,
                f"{found['theirs'] / found['ours']:.1f}x",
                f"{found['text'] / found['ours'] / 2:.0f}",
            ]
        )
    print()
    print_header("Set", "P@1, Spark / one machine", "Seconds", "One round s", "Rows MB")
    for name in ("imdb", "banking77") * (only in "training"):
        found = measure(time_training, "pyspark", sets / name)
        print_row(
            [
                name,
                " / ".join(f"{score:.1f}" for score in found["scores"]),
                f"{found['seconds']:.0f}",
                f"{found['round']:.1f}",
                f"{found['rows']:.0f}",
            ]
        )
