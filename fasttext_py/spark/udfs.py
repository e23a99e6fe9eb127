"""Column functions that run a model on Arrow batches."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import functions
from pyspark.sql.pandas.types import from_arrow_type

from fasttext_py.compute.memory import Array
from fasttext_py.formats.reader import read_model
from fasttext_py.model.model import Model
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.prediction.probabilities import likeliest, probability_of
from fasttext_py.spark.files import fetched, ship, shipped_predictor
from fasttext_py.text.spans import Spans, text_blocks


def predict_udf(model_or_path: Any, label: Any = None) -> Any:
    """A function from a text column to `struct<label, probability>`, as the estimator answers.

    Null text gives null. Call this once, and use the function as often as needed.

    Args:
        model_or_path: A `FastTextClassifier`, a model of fastText's interface, or a `.bin` or
            `.ftz`: a path on the driver, or a URI that Spark can read.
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
        with fetched(source) as path:
            return read_model(path)
    if not isinstance(model := getattr(source, "_model", None), Model):
        raise TypeError(f"expected a fitted model or a path, not {source!r:.60}")
    return model


def _udf(answer: Any, kind: pa.DataType, model: Model, *arguments: Any) -> Any:
    file_name = ship(model)

    def fasttext(texts: pa.Array) -> pa.Array:
        predictor, present = shipped_predictor(file_name), texts.drop_null()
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

    if hasattr(functions, "arrow_udf"):  # from Spark 4.1
        return functions.arrow_udf(fasttext, from_arrow_type(kind))
    return _pandas_udf(fasttext, kind)


def _pandas_udf(of_arrays: Callable[[pa.Array], pa.Array], kind: pa.DataType) -> Any:
    answer_type = pd.DataFrame if pa.types.is_struct(kind) else pd.Series

    def fasttext(texts: pd.Series) -> answer_type:  # type: ignore[valid-type]
        answers = of_arrays(pa.array(texts, pa.large_string()))
        if pa.types.is_struct(kind):
            return pa.RecordBatch.from_struct_array(answers).to_pandas(integer_object_nulls=True)
        return answers.to_pandas()

    udf = functions.pandas_udf(fasttext, from_arrow_type(kind))

    # pandas has no null for a whole struct.
    @functools.wraps(udf)
    def null_for_null(texts: Any) -> Any:
        column = functions.col(texts) if isinstance(texts, str) else texts
        return functions.when(column.isNotNull(), udf(column))

    return null_for_null if pa.types.is_struct(kind) else udf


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
