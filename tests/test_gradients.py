"""One step of training moves every row against the numerical gradient of its loss."""

import numpy as np
import pytest
from conftest import numerical_gradient
from scipy.special import log_expit, log_softmax

from fasttext_py.compute.rows import Rows
from fasttext_py.compute.shards import Shards
from fasttext_py.model.settings import Loss, Settings
from fasttext_py.text.lists import Lists
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.classifier.optimizer import optimize
from fasttext_py.training.classifier.problem import TrainingProblem, Weighting
from fasttext_py.training.features import Features
from fasttext_py.training.run import Run

DIM, RATE, WORDS = 11, 0.1, [0, 2, 2, 3]
# These counts make the tree ((3, 2), 1), 0: label 2 is left, left, then right.
COUNTS = np.array([9, 4, 2, 1])
MARGIN, INTERCEPT_ROW, INTERCEPT_SCALE = 1.5, 3, 2.0


def margin_loss(targets, has_none_label):
    """Each target against the labels that are none, by the margin."""

    def loss_of_scores(scores):
        others = [*np.delete(scores, targets), *[0] * (has_none_label and len(targets) > 0)]
        own_scores = scores[targets] if targets else [0]
        return -sum(log_softmax([own - MARGIN, *others])[0] for own in own_scores)

    return Loss.softmax, COUNTS, targets, loss_of_scores


CASES = {
    "softmax": (Loss.softmax, COUNTS, [2], lambda z: -log_softmax(z)[2]),
    "shared softmax": (Loss.softmax, COUNTS, [1, 2], lambda z: -log_softmax(z)[[1, 2]].mean()),
    "margin": margin_loss([2], False),
    "margin, multi-label": margin_loss([1, 2], True),
    "margin, multi-label without a label": margin_loss([], True),
    "ova": (Loss.ova, COUNTS, [1, 2], lambda z: -log_expit(z * [-1, 1, 1, -1]).sum()),
    "hs": (Loss.hs, COUNTS, [2], lambda z: -log_expit(z[:3] * [1, -1, -1]).sum()),
    "ns": (Loss.ns, COUNTS[:2], [1], lambda z: -log_expit(z * [-1, 1]).sum()),
}


def one_list(items):
    return Lists.of(np.array(items, int), np.array([len(items)]))


@pytest.mark.parametrize("case", CASES)
def test_a_step_follows_the_gradient(case):
    loss, counts, targets, loss_of_scores = CASES[case]
    generator = np.random.default_rng(0)
    inputs, outputs = (
        generator.standard_normal((5, DIM)),
        generator.standard_normal((len(counts), DIM)),
    )
    input_rows, output_rows, run = Rows.of(inputs, pad=False), Rows.of(outputs), Run.of(0, 1)
    no_lists, one = Lists.concatenate([]), np.ones(1, np.float32)
    weighting, paced = None, (one[:0], one[:0])
    shares = np.bincount(WORDS, minlength=5) / len(WORDS)
    if case.startswith("margin"):
        rates = np.array([1, 1, 1, 0, 1], np.float32)
        weighting = Weighting(
            row_rates=rates,
            output_rate=1.0,
            intercept_row=INTERCEPT_ROW,
            intercept_scale=INTERCEPT_SCALE,
            intercept_rate=INTERCEPT_SCALE**-2,
            intercept_power=0.5,
            typical_divisor=9.0,
            n_candidates=4,
            margin=MARGIN,
            has_none_label="multi" in case,
        )
        paced, shares[INTERCEPT_ROW] = (one, one * len(WORDS)), (9 / 4) ** 0.5 / INTERCEPT_SCALE
    examples = Examples(
        one_list(WORDS),
        Features(5, no_lists, no_lists),
        np.array([len(WORDS)]),
        one_list(targets),
        np.arange(1),
        *paced,
    )
    settings = Settings(loss=loss, dim=DIM, epoch=1, lr=RATE, neg=1)
    optimize(
        TrainingProblem(
            Shards.single(examples), input_rows, output_rows, counts, weighting, settings, None
        ),
        run,
    )

    def loss_at(inputs, outputs):
        return loss_of_scores(outputs @ (shares @ inputs))

    expected_inputs = inputs - RATE * numerical_gradient(lambda at: loss_at(at, outputs), inputs)
    expected_outputs = outputs - RATE * numerical_gradient(lambda at: loss_at(inputs, at), outputs)
    np.testing.assert_allclose(input_rows.matrix, expected_inputs, atol=1e-5)
    np.testing.assert_allclose(output_rows.matrix, expected_outputs, atol=1e-5)
    assert run.epoch_losses == [pytest.approx(loss_at(inputs, outputs), rel=1e-4)]
