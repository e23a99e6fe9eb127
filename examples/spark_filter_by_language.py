"""Keep the French documents of a Parquet corpus, on Spark.

Usage: python spark_filter_by_language.py MODEL CORPUS OUTPUT

MODEL identifies languages, as lid.176.ftz does, and CORPUS has a column `text`.
"""

import sys

from pyspark.sql import SparkSession

from fasttext_py.spark import predict_udf

spark = SparkSession.builder.getOrCreate()
model, corpus, output = sys.argv[1:]

probability_of_french = predict_udf(model, label="fr")
spark.read.parquet(corpus).filter(probability_of_french("text") >= 0.65).write.parquet(output)
spark.read.parquet(output).show(5, truncate=60)
