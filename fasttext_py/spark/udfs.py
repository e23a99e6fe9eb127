"""Column functions that run a model on Arrow batches."""

import functools
import os
import secrets
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import SparkFiles
from pyspark.sql import SparkSession
from pyspark.sql.functions import arrow_udf
from pyspark.sql.pandas.types import from_arrow_type

from fasttext_py.compute.memory import Array
from fasttext_py.formats.reader import read_model
from fasttext_py.formats.vec import read_vectors
from fasttext_py.formats.writer import write_compact
from fasttext_py.model.model import Model
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.prediction.probabilities import likeliest, probability_of
from fasttext_py.text.spans import Spans, text_blocks

_MODELS_PER_WORKER = 8


def predict_udf(model_or_path: Any, label: Any = None) -> Any:
    """A function from a text column to `struct<label, probability>`, as the estimator answers.

    Null text gives null. Call this once, and use the function as often as needed.

    Args:
        model_or_path: A `FastTextClassifier`, a model of fastText's interface, or the path of a
            `.bin` or `.ftz` on the driver.
        label: Give instead this label's probability, as a number. `str(label)` must be its name.
    """
    from fasttext_py.estimators.targets import Classes  # the executors need no scikit-learn

    model = _model_of(model_or_path)
    if not model.is_supervised:
        raise ValueError("the model holds word vectors; predicting needs a classifier")
    if label is not None:
        return _udf(_one_probability, pa.float64(), model, model.label_id(str(label)))
    classes = Classes.of_model(model)
    values = pa.array(classes.values[np.argsort(model.dictionary.label_ids(classes.names))])
    if pa.types.is_unsigned_integer(values.type):  # Spark has no such type
        values = values.cast(pa.int64())
    return _udf(
        _label_and_probability,
        pa.struct([("label", values.type), ("probability", pa.float64())]),
        model,
        values,
    )


def vector_udf(model_or_path: Any) -> Any:
    """A function from a text column to `array<float>`, as the estimators' `transform` gives it.

    Null text gives null. `model_or_path` is as in `predict_udf`, or an embedder, or a `.vec`.
    """
    return _udf(_vectors, pa.list_(pa.float32()), _model_of(model_or_path))


def _model_of(source: Any) -> Model:
    if isinstance(source, str | os.PathLike):
        return read_vectors(source)
    if not isinstance(model := getattr(source, "_model", None), Model):
        raise TypeError(f"expected a fitted model or a path, not {source!r:.60}")
    return model


def _udf(answer: Any, kind: pa.DataType, model: Model, *arguments: Any) -> Any:
    file_name = _ship(model)

    def fasttext(texts: pa.Array) -> pa.Array:
        predictor, present = _predictor_of(file_name), texts.drop_null()
        answers = pa.concat_arrays(
            [
                pa.array([], kind),
                *(answer(predictor, block, *arguments) for block in text_blocks(present)),
            ]
        )
        if not texts.null_count:
            return answers
        is_null = texts.is_null().to_numpy(zero_copy_only=False)
        return answers.take(pa.array(np.cumsum(~is_null) - 1, mask=is_null))

    return arrow_udf(fasttext, from_arrow_type(kind))


def _ship(model: Model) -> str:
    """Have Spark copy the model to each executor once. Returns its name there."""
    path = Path(_shipping_folder().name, f"fasttext-{secrets.token_hex(8)}")
    with open(path, "wb") as stream:
        write_compact(model, stream)
    SparkSession.active().sparkContext.addFile(str(path))
    return path.name


@functools.cache
def _shipping_folder() -> "tempfile.TemporaryDirectory[str]":
    """It lasts until the driver exits, since an executor may join at any time."""
    return tempfile.TemporaryDirectory()


@functools.lru_cache(_MODELS_PER_WORKER)
def _predictor_of(file_name: str) -> Predictor:
    return Predictor(read_model(SparkFiles.get(file_name), is_compact=True))


def _label_and_probability(predictor: Predictor, texts: Spans, values: pa.Array) -> pa.Array:
    labels, probabilities = likeliest(predictor, texts, 1)
    return pa.StructArray.from_arrays(
        [values.take(labels[:, 0]), pa.array(probabilities[:, 0])], ["label", "probability"]
    )


def _one_probability(predictor: Predictor, texts: Spans, label: int) -> pa.Array:
    return pa.array(probability_of(predictor, texts, label))


def _vectors(predictor: Predictor, texts: Spans) -> pa.Array:
    vectors: Array = predictor.vectorizer.encode(texts)[0].matrix
    return pa.ListArray.from_arrays(
        np.arange(len(vectors) + 1, dtype=np.int32) * vectors.shape[1], vectors.ravel()
    )
