"""The `pyspark.ml` estimator and its model."""

import json
import os
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import keyword_only
from pyspark.ml import Estimator, Model
from pyspark.ml.param import Param, Params
from pyspark.ml.param.shared import HasLabelCol, HasPredictionCol, HasSeed
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWritable,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import DataFrame, SparkSession, functions, types

from fasttext_py.compression.budget import parse_size
from fasttext_py.compression.saving import save_as_named
from fasttext_py.compute.threads import spans_of
from fasttext_py.formats.reader import model_from_bytes
from fasttext_py.formats.writer import is_named, model_to_bytes
from fasttext_py.model import model as engine
from fasttext_py.model.settings import check_integer
from fasttext_py.spark.files import delivered, is_connect
from fasttext_py.spark.training import train_on_partitions
from fasttext_py.spark.udfs import predict_udf
from fasttext_py.training.choices import as_parameters, given_settings
from fasttext_py.training.classifier.request import Request
from fasttext_py.training.run import Run

_SETTINGS = {"wordNgrams": "word_ngrams", "minCount": "min_count"} | {
    name: name for name in ("loss", "dim", "epoch", "lr", "minn", "maxn", "bucket")
}
# A label of any other type is learnt as its string, and cast back.
_NATIVE_LABELS = types.StringType, types.IntegralType, types.DoubleType, types.BooleanType
_CHUNK_BYTES = 16 << 20


def _param(name: str, meaning: str) -> Any:
    return Param(Params._dummy(), name, meaning, _as_plain)


def _as_plain(value: Any) -> Any:
    """Spark saves parameters as JSON, which has no place for NumPy's numbers."""
    return value.item() if isinstance(value, np.generic) else value


def _with_accessors(stage: type) -> Any:
    """Give each parameter the `setName` and `getName` that Spark's own stages have."""

    def add(name: str) -> None:
        def setter(self: Params, value: Any) -> Any:
            return self._set(**{name: value})

        def getter(self: Params) -> Any:
            return self.getOrDefault(name)

        setter.__doc__ = f"Set `{name}` to `value`, and return the stage."
        getter.__doc__ = f"The value of `{name}`."
        for verb, method in (("set", setter), ("get", getter)):
            setattr(stage, f"{verb}{name[0].upper()}{name[1:]}", method)

    for name in dir(stage):
        if isinstance(getattr(stage, name), Param):
            add(name)
    return stage


class _Columns(HasLabelCol, HasPredictionCol):
    textCol = _param("textCol", "the column of texts")
    # Spark's evaluators take a column named "probability" for a vector over all classes.
    confidenceCol = _param("confidenceCol", "the column of the predicted label's probability")

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(textCol="text", confidenceCol="confidence")

    def setParams(self, **params: Any) -> Any:
        """Set the `params` that are named."""
        return self._set(**params)

    def _texts_in(self, dataset: DataFrame) -> Any:
        name = self.getOrDefault(self.textCol)
        if not isinstance(kind := dataset.select(name).schema[0].dataType, types.StringType):
            raise TypeError(f"the column {name!r} holds {kind.simpleString()}, not strings")
        return functions.col(name)


@_with_accessors
class SparkFastTextClassifier(
    Estimator, _Columns, HasSeed, DefaultParamsReadable, DefaultParamsWritable
):
    """`FastTextClassifier` over the partitions of a DataFrame, for single-label data.

    Args:
        textCol, labelCol: The columns to learn from. Null text is empty; a null label is an error.
        predictionCol, confidenceCol: The columns that the model adds: the likeliest label, and its
            probability. A number is a double, as Spark's evaluators need, and any other label
            keeps its type. An empty name leaves a column out.
        loss, dim, epoch, lr, wordNgrams, minn, maxn, bucket, minCount: As in `FastTextClassifier`,
            and chosen from the data unless given. The rows are merged once an epoch.
        numPartitions: How many partitions train side by side; by default as many as the data has,
            up to the cluster's cores.
        seed: With as many partitions, the same seed and rows give the same model.
    """

    loss = _param("loss", "softmax, hs, ova or ns")
    dim = _param("dim", "the length of the hidden vector")
    epoch = _param("epoch", "passes over the texts, and so rounds of merging")
    lr = _param("lr", "the first learning rate")
    wordNgrams = _param("wordNgrams", "the longest word n-gram")
    minn = _param("minn", "the shortest character n-gram")
    maxn = _param("maxn", "the longest character n-gram; 0 for none")
    bucket = _param("bucket", "how many buckets the n-grams are hashed into")
    minCount = _param("minCount", "how often a word must occur to get a row of its own")
    numPartitions = _param("numPartitions", "how many partitions train side by side")

    @keyword_only
    def __init__(
        self,
        *,
        textCol: str = "text",
        labelCol: str = "label",
        predictionCol: str = "prediction",
        confidenceCol: str = "confidence",
        loss: str | None = None,
        dim: int | None = None,
        epoch: int | None = None,
        lr: float | None = None,
        wordNgrams: int | None = None,
        minn: int | None = None,
        maxn: int | None = None,
        bucket: int | None = None,
        minCount: int | None = None,
        numPartitions: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self._setDefault(seed=0, numPartitions=None, **dict.fromkeys(_SETTINGS))
        self._set(**self._input_kwargs)

    def _fit(self, dataset: DataFrame) -> "SparkFastTextClassificationModel":
        from fasttext_py.estimators.targets import SINGLE, Classes  # not needed on the executors

        if is_connect(dataset.sparkSession):
            raise ValueError("training needs a classic Spark session; Spark Connect can only score")
        given = given_settings({ours: self.getOrDefault(name) for name, ours in _SETTINGS.items()})
        run, label = Run.of(self.getSeed(), 1), functions.col(self.getLabelCol())
        label_type = dataset.select(label).schema[0].dataType
        if not isinstance(label_type, types.AtomicType):
            raise TypeError(
                f"expected single labels, but the labels are {label_type.simpleString()}"
            )
        rows = dataset.select(
            functions.coalesce(self._texts_in(dataset), functions.lit("")).alias("text"),
            (label if isinstance(label_type, _NATIVE_LABELS) else label.cast("string")).alias(
                "label"
            ),
        )
        values = [row.label for row in rows.select("label").distinct().collect()]
        if not values or any(value is None or value != value for value in values):
            raise ValueError(
                f"the column {self.getLabelCol()!r} has "
                f"{'missing labels; filter those rows out' if values else 'no rows'}"
            )
        classes = Classes.of_values(np.unique(values), SINGLE)
        notes, arrays = classes.record()
        n_partitions = self.getOrDefault(self.numPartitions)
        if n_partitions is None:
            n_partitions = min(
                rows.rdd.getNumPartitions(), rows.sparkSession.sparkContext.defaultParallelism
            )
        model = train_on_partitions(
            rows,
            pa.array(classes.values),
            classes.names,
            Request(given, notes=notes | {"parameters": as_parameters(given)}, arrays=arrays),
            check_integer("numPartitions", n_partitions, 1),
            run,
        )
        stage = self._copyValues(SparkFastTextClassificationModel(model))
        are_doubles = isinstance(label_type, types.NumericType) and _fit_doubles(values)
        return stage.setParams(labelType=label_type.simpleString(), predictsDoubles=are_doubles)


def _fit_doubles(labels: list[Any]) -> bool:
    """Whether doubles tell these numbers apart, and round no integer."""
    doubles = set(map(float, labels))
    return len(doubles) == len(labels) and max(map(abs, doubles)) < 2**53


@_with_accessors
class SparkFastTextClassificationModel(Model, _Columns, MLReadable, MLWritable):
    """The `model` that `SparkFastTextClassifier` learns. It adds a label and its probability."""

    labelType = _param("labelType", "the labels' type, in Spark's SQL")
    predictsDoubles = _param("predictsDoubles", "whether the predicted labels are cast to doubles")

    def __init__(self, model: engine.Model) -> None:
        super().__init__()
        self._setDefault(predictsDoubles=False)
        self._model = model
        self._udfs: dict[SparkSession, Any] = {}  # copies share it, so the model is shipped once

    def _transform(self, dataset: DataFrame) -> DataFrame:
        names = self.getPredictionCol(), self.getOrDefault(self.confidenceCol)
        for name in dataset.columns:
            if name.lower() in map(str.lower, names):  # Spark would replace it, in any case
                raise ValueError(f"the column {name!r} already exists")
        if (session := dataset.sparkSession) not in self._udfs:
            self._udfs[session] = predict_udf(self)
        answer = self._udfs[session](self._texts_in(dataset))
        label = answer["label"].cast(self.getOrDefault(self.labelType))
        if self.getOrDefault(self.predictsDoubles):
            label = label.cast("double")
        added = zip(names, (label, answer["probability"]), strict=True)
        return dataset.withColumns({name: column for name, column in added if name})

    def __copy__(self) -> "SparkFastTextClassificationModel":
        """Spark copies a stage to change a parameter. That must not go the way of a pickle."""
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": model_to_bytes(self._model), "_udfs": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _model=model_from_bytes(state["_model"]))

    def save(self, path: Any, max_size: int | str | None = None) -> None:
        """Save at a `path` or URI, in Spark's way unless that is a `.ftz` or a `.bin`.

        Those are saved as `FastTextClassifier` saves them, for its `load` and for `predict_udf`.
        `max_size` limits a `.ftz`: bytes, or text such as "1MB".
        """
        if is_named(path, ".ftz") or is_named(path, ".bin") or max_size is not None:
            with delivered(path) as local_path:
                save_as_named(self._model, local_path, parse_size(max_size), 1)
        else:
            super().save(os.fspath(path))

    def write(self) -> MLWriter:
        """The writer that a pipeline uses."""
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader:
        """The reader that a pipeline uses."""
        return _Reader()


class _Writer(MLWriter):
    """The model's bytes go through Spark, so that any of its file systems will do."""

    def __init__(self, stage: SparkFastTextClassificationModel) -> None:
        super().__init__()
        self._stage = stage

    def saveImpl(self, path: str) -> None:
        session = self.sparkSession
        # Spark 3.5 takes only a context here.
        context = session if is_connect(session) else session.sparkContext
        DefaultParamsWriter.saveMetadata(self._stage, path, context)
        content = model_to_bytes(self._stage._model)
        chunks = [
            (start, content[start:end]) for start, end in spans_of(len(content), _CHUNK_BYTES)
        ]
        self.sparkSession.createDataFrame(chunks, "start long, content binary").write.parquet(
            f"{path}/model"
        )


class _Reader(MLReader):
    def load(self, path: str) -> SparkFastTextClassificationModel:
        metadata = json.loads(self.sparkSession.read.text(f"{path}/metadata").first().value)
        chunks = sorted(self.sparkSession.read.parquet(f"{path}/model").collect())
        stage = SparkFastTextClassificationModel(
            model_from_bytes(b"".join(chunk.content for chunk in chunks))
        )
        stage._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(stage, metadata)
        return stage
