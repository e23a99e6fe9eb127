"""A process can hold a classic session or one of Spark Connect, so this one runs in another."""

import json
import os
import shutil
import sys

import numpy as np
import pytest
from conftest import run_python, topic_texts

from fasttext_py import FastTextClassifier

pytestmark = [
    pytest.mark.spark,
    pytest.mark.skipif(
        not (shutil.which("java") or os.environ.get("JAVA_HOME")), reason="needs Java"
    ),
]

CLIENT = """
import json, pytest
from pyspark.sql import SparkSession
from fasttext_py import FastTextClassifier
from fasttext_py.spark import *

settings = {{
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}}
spark = SparkSession.builder.remote("local[1]").config(map=settings).getOrCreate()
assert "connect" in type(spark).__module__
rows = spark.createDataFrame([(text,) for text in {texts!r}], "text string")
stage = SparkFastTextClassificationModel(FastTextClassifier.load("model.bin")._model)
stage.setLabelType("int").save("stage")
scored = SparkFastTextClassificationModel.load("stage").transform(rows)
functions = predict_udf("model.bin", label=2), vector_udf("model.bin")
scored = scored.select("prediction", "confidence", *(udf("text") for udf in functions))
with pytest.raises(ValueError, match="classic"):
    SparkFastTextClassifier().fit(rows)
print(json.dumps(scored.collect()))
spark.stop()
"""


def test_scoring_works_under_spark_connect(tmp_path):
    classifier = FastTextClassifier().fit(*topic_texts(300))
    classifier.save(tmp_path / "model.bin")
    texts = topic_texts(20, seed=1)[0]
    # In its testing mode, Spark serves on a free port.
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_TESTING": "1"}
    printed = run_python(CLIENT.format(texts=[*texts, None]), cwd=tmp_path, env=environment)
    *rows, of_null = json.loads(printed.stdout.splitlines()[-1])
    labels, confidences, of_label, vectors = zip(*rows, strict=True)
    assert list(labels) == classifier.predict(texts).tolist() and of_null == [None] * 4
    np.testing.assert_allclose(confidences, classifier.predict_proba(texts).max(axis=1), atol=1e-6)
    np.testing.assert_allclose(of_label, classifier.predict_proba(texts)[:, 2], atol=1e-6)
    np.testing.assert_allclose(vectors, classifier.transform(texts), atol=1e-6)
