import datetime
import os
import pickle
import runpy
import shutil
import sys

import fasttext
import numpy as np
import pytest
from conftest import ROOT, SCRIPTS, code_blocks, topic_texts
from pyspark import TaskContext
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.sql import SparkSession

from fasttext_py import FastTextClassifier, FastTextEmbedder, load_model
from fasttext_py.formats.writer import model_to_bytes
from fasttext_py.spark import (
    SparkFastTextClassificationModel,
    SparkFastTextClassifier,
    predict_udf,
    training,
    vector_udf,
)

pytestmark = [
    pytest.mark.spark,
    pytest.mark.skipif(
        not (shutil.which("java") or os.environ.get("JAVA_HOME")), reason="needs Java"
    ),
]

TEXTS, IDS = topic_texts(2400, length=5)
NEW_TEXTS, NEW_IDS = topic_texts(600, seed=1, length=5)
ASKED = [None, *NEW_TEXTS[:40], None, "", *SCRIPTS]


@pytest.fixture(scope="module")
def spark():
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
    }
    settings |= {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "500",
    }
    session = SparkSession.builder.master("local[2,2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def sorted_rows(spark):
    rows = sorted(zip(TEXTS, IDS.tolist(), strict=True), key=lambda row: row[1])
    return spark.createDataFrame(
        spark.sparkContext.parallelize(rows, 4), "text string, label smallint"
    ).cache()


def answers(spark, function, texts=ASKED):
    """The answers for the texts that are not null, which alone must have one."""
    found = [
        row[0]
        for row in spark.createDataFrame([(text,) for text in texts], "text string")
        .select(function("text"))
        .collect()
    ]
    assert [answer is None for answer in found] == [text is None for text in texts]
    return [answer for answer in found if answer is not None]


@pytest.mark.parametrize("source", ["estimator", "path", "fastText's"])
def test_the_function_answers_as_the_estimator_does(source, spark, model_file, tmp_path):
    model = classifier = FastTextClassifier().fit(TEXTS, 10 - IDS)
    if source != "estimator":
        classifier.save(path := tmp_path / "model.ftz")
        path = path if source == "path" else model_file(fasttext, "hs")
        model, classifier = (
            path if source == "path" else load_model(path),
            FastTextClassifier.load(path),
        )
    texts = [text for text in ASKED if text is not None]
    labels, probabilities = zip(*answers(spark, predict_udf(model)), strict=True)
    assert list(labels) == classifier.predict(texts).tolist()
    np.testing.assert_allclose(
        probabilities, classifier.predict_proba(texts).max(axis=1), atol=1e-6
    )
    one = answers(spark, predict_udf(model, label=classifier.classes_[2]))
    np.testing.assert_allclose(one, classifier.predict_proba(texts)[:, 2], atol=1e-6)


def test_text_vectors_and_columns_of_nulls(spark):
    embedder = FastTextEmbedder(dim=7).fit(TEXTS)
    function = vector_udf(embedder)
    np.testing.assert_array_equal(
        answers(spark, function), embedder.transform([text for text in ASKED if text is not None])
    )
    assert answers(spark, function, [None, None]) == []
    with pytest.raises(ValueError, match="word vectors"):
        predict_udf(embedder)


def test_sorted_partitions_train_as_well_as_one_machine_and_save_both_ways(
    spark, sorted_rows, tmp_path
):
    Pipeline(stages=[SparkFastTextClassifier(numPartitions=4, predictionCol="guess")]).save(
        str(tmp_path / "untrained")
    )
    pipeline = Pipeline.load(str(tmp_path / "untrained")).fit(sorted_rows)
    pipeline.save(str(tmp_path / "trained"))
    answered = PipelineModel.load(str(tmp_path / "trained")).transform(
        spark.createDataFrame([(text,) for text in NEW_TEXTS], "text string")
    )
    assert dict(answered.dtypes) == {"text": "string", "guess": "double", "confidence": "double"}
    guesses, probabilities = np.array(answered.select("guess", "confidence").collect()).T
    assert (
        np.mean(guesses == NEW_IDS)
        > FastTextClassifier().fit(TEXTS, IDS).score(NEW_TEXTS, NEW_IDS) - 0.02
    )
    assert probabilities.mean() == pytest.approx(np.mean(guesses == NEW_IDS), abs=0.05)

    pipeline.stages[0].save(path := str(tmp_path / "model.ftz"))
    assert np.mean(FastTextClassifier.load(path).predict(NEW_TEXTS) == guesses) > 0.98
    theirs = fasttext.load_model(path).predict(NEW_TEXTS)[0]
    assert [
        [f"__label__{label}"] for label in FastTextClassifier.load(path).predict(NEW_TEXTS)
    ] == theirs


def test_the_model_follows_sparks_conventions(sorted_rows, tmp_path):
    rows = sorted_rows.withColumnRenamed("label", "topic")
    estimator = SparkFastTextClassifier().setLabelCol("topic").setEpoch(np.int64(2)).setSeed(3)
    assert (estimator.getEpoch(), estimator.getTextCol()) == (2, "text")
    estimator.save(str(tmp_path / "untrained"))
    estimator.fit(rows).save(uri := (tmp_path / "trained").as_uri())
    model = SparkFastTextClassificationModel.load(uri)
    assert MulticlassClassificationEvaluator(labelCol="topic").evaluate(model.transform(rows)) > 0.9
    assert model.copy()._udfs is model._udfs
    copy = pickle.loads(pickle.dumps(model)).setConfidenceCol("")
    assert copy.transform(rows).columns == [*rows.columns, "prediction"]
    with pytest.raises(ValueError, match="'Prediction' already exists"):
        model.transform(rows.withColumn("Prediction", rows.topic))

    model.save((tmp_path / "local model.bin").as_uri())
    assert FastTextClassifier.load(tmp_path / "local model.bin").score(TEXTS, IDS) > 0.9
    # A file system of Hadoop's that is not the local one.
    (tmp_path / "mounted").mkdir()
    rows.sparkSession.conf.set(
        "fs.viewfs.mounttable.here.link./models", (tmp_path / "mounted").as_uri()
    )
    for _ in range(2):
        model.save(uri := "viewfs://here/models/model.ftz")
    assert [path.name for path in (tmp_path / "mounted").glob("model*")] == ["model.ftz"]
    labels = [answer.label for answer in answers(rows.sparkSession, predict_udf(uri), NEW_TEXTS)]
    assert np.mean(labels == NEW_IDS) > 0.8
    with pytest.raises(FileNotFoundError, match="no file viewfs://here/models/other"):
        predict_udf("viewfs://here/models/other.ftz")


def test_integers_that_no_double_holds_keep_their_type(spark):
    rows = spark.createDataFrame([("old", 2**60 + 1), ("new", 3)], "text string, label long")
    model = SparkFastTextClassifier(epoch=1, numPartitions=1).fit(rows)
    rows = rows.unionAll(spark.createDataFrame([(None, 3)], rows.schema)).coalesce(1)
    assert [row.prediction for row in model.transform(rows).collect()] == [2**60 + 1, 3, None]


def test_a_retried_task_changes_nothing(sorted_rows, monkeypatch, tmp_path):
    estimator, optimize = (
        SparkFastTextClassifier(epoch=2, numPartitions=2, loss="hs"),
        training.optimize,
    )
    expected = model_to_bytes(estimator.fit(sorted_rows)._model)

    def fail_after_the_first_attempt(problem, run):
        optimize(problem, run)
        if TaskContext.get().attemptNumber() == 0:
            (tmp_path / "failed").touch()
            raise RuntimeError("the executor was lost")

    monkeypatch.setattr(training, "optimize", fail_after_the_first_attempt)
    assert model_to_bytes(estimator.fit(sorted_rows.repartition(3))._model) == expected
    assert (tmp_path / "failed").exists()


def test_more_partitions_than_rows_and_labels_of_another_type(spark):
    days = datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)
    rows = spark.createDataFrame([("old", days[0]), ("new", days[1])], "body string, day date")
    model = SparkFastTextClassifier(textCol="body", labelCol="day", epoch=1, numPartitions=9).fit(
        rows
    )
    assert [row.prediction for row in model.transform(rows).collect()] == list(days)


@pytest.mark.parametrize(
    ("rows", "schema", "cause"),
    [
        ([("a", None)], "text string, label int", "missing labels"),
        ([], "text string, label int", "no rows"),
        ([(1, 1)], "text int, label int", "not strings"),
    ],
)
def test_bad_data_is_named(rows, schema, cause, spark):
    with pytest.raises((TypeError, ValueError), match=cause):
        SparkFastTextClassifier().fit(spark.createDataFrame(rows, schema))


def test_the_example_keeps_the_french(spark, tmp_path, monkeypatch):
    script = str(ROOT / "examples" / "spark_filter_by_language.py")
    french, english = "le colis est en retard", "the parcel is late"
    FastTextClassifier().fit([french, english] * 9, ["fr", "en"] * 9).save(tmp_path / "model.ftz")
    spark.createDataFrame([(french,), (english,), (None,)], "text string").write.parquet(
        str(tmp_path / "in")
    )
    monkeypatch.setattr(
        sys, "argv", [script, *(str(tmp_path / name) for name in ("model.ftz", "in", "out"))]
    )
    runpy.run_path(script)
    assert [row.text for row in spark.read.parquet(str(tmp_path / "out")).collect()] == [french]


def test_the_manuals_code_runs(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("".join(code for _, code in code_blocks(ROOT / "docs" / "scale.md", "python spark")), {})
    assert FastTextClassifier.load("model.ftz").predict(["charged"])[0] == "billing"
