"""fastText's autotune arguments, over the weighted recipe."""

import math
import re
import sys
import time
from collections.abc import Callable
from typing import Any

from fasttext_py.api.arguments import ARGUMENT_NAMES, run_of, settings_of
from fasttext_py.api.meter import Meter
from fasttext_py.api.model import _FastText
from fasttext_py.compression.budget import parse_size
from fasttext_py.formats.reader import read_model
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Objective, check_positive
from fasttext_py.prediction.evaluation import evaluate_file
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.corpus import read_labelled_file
from fasttext_py.text.files import FilePath
from fasttext_py.text.spans import encode
from fasttext_py.training.classifier.plan import describe_choices
from fasttext_py.training.classifier.request import Request
from fasttext_py.training.classifier.tuning import tune

_METRIC = re.compile(r"(f1|(?:precisionAtRecall|recallAtPrecision):(\d+\.?\d*))(?::(.+))?")


def autotune(arguments: dict[str, Any], given: set[str]) -> _FastText:
    """`train_supervised` with these arguments, of which the user named those in `given`."""
    deadline = time.monotonic() + check_positive("autotuneDuration", arguments["autotuneDuration"])
    settings, run = (
        settings_of(arguments, Objective.supervised),
        run_of(arguments["seed"], arguments["thread"], arguments["verbose"]),
    )
    score = _scorer(
        arguments["autotuneValidationFile"],
        arguments["autotuneMetric"],
        arguments["autotunePredictions"],
    )
    max_bytes, pretrained = (
        parse_size(arguments["autotuneModelSize"] or None),
        arguments["pretrainedVectors"],
    )
    vectors = read_model(pretrained) if pretrained else None
    corpus = read_labelled_file(arguments["input"], settings.label, run.n_threads).labelled()
    kept = {
        name: value
        for name, value in vars(settings).items()
        if ARGUMENT_NAMES.get(name, name) in given
    }
    if kept.get("bucket") == 0:  # nothing can be hashed
        kept = {"word_ngrams": 1, "maxn": 0} | kept
    outcome = tune(
        corpus,
        Request(kept, corpus.is_multi_label, max_bytes=max_bytes, vectors=vectors),
        deadline,
        run,
        score,
    )
    if arguments["verbose"]:
        print(
            f"Autotune: {outcome}\nChose: {describe_choices(outcome.fitted.model)}", file=sys.stderr
        )
    return _FastText.of(
        outcome.fitted.model,
        thread=run.n_threads,
        verbose=arguments["verbose"],
        pretrainedVectors=pretrained,
    )


def _scorer(path: FilePath, metric: str, k: int) -> Callable[[Model], float]:
    """The function that scores a model on the validation file."""
    if not (match := _METRIC.fullmatch(str(metric))):
        raise ValueError(
            "autotuneMetric must be f1, precisionAtRecall:PERCENT or recallAtPrecision:PERCENT, "
            f"and may end in :LABEL; not {metric!r}"
        )
    _, percent, label = match.groups()
    open(path, "rb").close()  # a missing file should not wait for the first model

    def score(model: Model) -> float:
        label_id = None if label is None else int(model.dictionary.label_ids([encode(label)])[0])
        if label_id == -1:
            raise ValueError(f"autotuneMetric names {label}, which no training line has")
        evaluation = evaluate_file(
            Predictor(model), path, k, 0.0, keep_predictions=percent is not None
        )
        if percent is None:
            f1 = evaluation.scores(label_id)[2]
            return 0.0 if math.isnan(f1) else f1
        meter = Meter(evaluation, lambda _: label_id or 0)
        best_at = (
            meter.precision_at_recall
            if metric.startswith("precision")
            else meter.recall_at_precision
        )
        return best_at(float(percent) / 100, label)

    return score
