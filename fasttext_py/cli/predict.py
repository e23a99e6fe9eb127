"""`predict` and `predict-prob`."""

import argparse

import numpy as np

from fasttext_py.cli.streaming import answer_lines
from fasttext_py.formats.reader import read_model
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.spans import Spans


def predict(options: argparse.Namespace) -> None:
    """Print one line of labels for each line of the data."""
    predictor = Predictor(read_model(options.model))
    predictor.check_request(options.k, options.threshold)
    names = np.array(predictor.model.dictionary.labels, object)

    def answer(lines: Spans) -> bytes:
        labels, probabilities = predictor.rank(lines, options.k, options.threshold)
        fields = names[labels.items].tolist()
        if options.command == "predict-prob":
            fields = list(map(b"%s %g".__mod__, zip(fields, probabilities.tolist(), strict=True)))
        if labels.common_size != 1:
            fields = list(map(b" ".join, labels.cut(fields)))
        return b"\n".join([*fields, b""])

    answer_lines(options.data, answer)
