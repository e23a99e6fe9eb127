"""`test` and `test-label`."""

import argparse
import math
import sys

from fasttext_py.compute.threads import available_cores
from fasttext_py.formats.reader import read_model
from fasttext_py.prediction.evaluation import evaluate
from fasttext_py.prediction.predictor import Predictor


def test(options: argparse.Namespace) -> None:
    """Print the number of labelled lines, and the precision and recall on them."""
    predictor = Predictor(read_model(options.model))
    evaluation = evaluate(predictor, options.data, options.k, options.threshold, available_cores())
    precision, recall, _ = evaluation.scores()
    digits = ".3g"
    if options.command == "test-label":
        digits = ".3f"
        for label, name in enumerate(predictor.model.dictionary.labels):
            label_precision, label_recall, f1 = (
                b"--------" if math.isnan(score) else b"%.6f" % score
                for score in evaluation.scores(label)
            )
            line = b"F1-Score : %s  Precision : %s  Recall : %s   %s\n"
            sys.stdout.buffer.write(line % (f1, label_precision, label_recall, name))
    k = options.k
    print(f"N\t{evaluation.n_texts}\nP@{k}\t{precision:{digits}}\nR@{k}\t{recall:{digits}}")
