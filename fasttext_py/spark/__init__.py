"""Scoring and training on Spark. It needs the extra `[spark]`."""

from fasttext_py.spark.estimator import SparkFastTextClassificationModel, SparkFastTextClassifier
from fasttext_py.spark.udfs import predict_udf, vector_udf

__all__ = [
    "SparkFastTextClassificationModel",
    "SparkFastTextClassifier",
    "predict_udf",
    "vector_udf",
]
