"""`test`."""

import argparse

from fasttext_py.compute.threads import available_cores
from fasttext_py.formats.reader import read_model
from fasttext_py.prediction.evaluation import evaluate
from fasttext_py.prediction.predictor import Predictor


def test(options: argparse.Namespace) -> None:
    """Print the number of labelled lines, and the precision and recall on them."""
    predictor = Predictor(read_model(options.model))
    evaluation = evaluate(predictor, options.data, options.k, options.threshold, available_cores())
    precision, recall, _ = evaluation.scores()
    print(f"N\t{evaluation.n_texts}\nP@{options.k}\t{precision:.3g}\nR@{options.k}\t{recall:.3g}")
