"""Trains a classifier's rows with the optimizer of its algorithm."""

from fasttext_py.training.classifier.hogwild import optimize_hogwild
from fasttext_py.training.classifier.minibatch.schedule import optimize_in_minibatches
from fasttext_py.training.classifier.problem import TrainingProblem
from fasttext_py.training.run import Run


def optimize(problem: TrainingProblem, run: Run) -> None:
    """Train the rows in place."""
    if problem.weighting is None:
        optimize_hogwild(problem, run)
    else:
        optimize_in_minibatches(problem, problem.weighting, run)
