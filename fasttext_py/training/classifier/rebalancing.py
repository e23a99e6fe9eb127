"""Corrects which labels a model leans to, whatever the text says.

A skewed batch leaves a lean toward its own labels, even with replayed texts.
"""

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.model.matrix import count_rows, take_rows
from fasttext_py.model.model import Model
from fasttext_py.training.classifier.label_samples import rows_of_codes
from fasttext_py.training.classifier.recipe import Recipe
from fasttext_py.training.features import WordLister

_MIN_SHARE_OF_COMMONEST = 0.25


def follow_priors(model: Model, start: Model, recipe: Recipe) -> None:
    """Set the intercepts, in place, to follow the new label counts as they followed the old."""
    scale, row = model.state.intercept_scale, model.dictionary.end_of_text[0]
    rows, output = take_rows(model.input), take_rows(model.output)
    intercepts = output @ rows[row] / scale
    old_intercepts = intercepts[model.dictionary.exact_label_ids(start.dictionary.labels)]
    old_priors = _log_priors(start, recipe)
    slope = (old_intercepts @ old_priors + recipe.prior_slope) / (old_priors @ old_priors + 1)
    wanted = old_intercepts.mean() + max(0, slope) * _log_priors(model, recipe)
    rows[row] = scale * _hidden_for(wanted, output)


def centre_scores(model: Model, row_rates: Array, list_words: WordLister, recipe: Recipe) -> None:
    """Make the mean text of all labels favour none, by the least change to the rows, in place."""
    state = model.state
    assert state.label_samples is not None
    samples = state.label_samples
    codes, places = np.unique(samples.items, return_inverse=True)
    shares = np.bincount(places, 1 / samples.sizes[samples.owners])
    mean_text = rows_of_codes(codes, model, list_words).weighted_counts(
        shares, count_rows(model.input)
    )
    used = np.flatnonzero(
        mean_text * row_rates * (state.features.n_texts >= recipe.min_centred_texts)
    )
    mean_text, rows, output = mean_text[used], take_rows(model.input), take_rows(model.output)
    lean = _hidden_for(_centred(output @ (mean_text @ rows[used])), output)
    steps = mean_text * row_rates[used]
    if len(used):
        rows[used] -= np.outer(steps / (steps @ mean_text), lean)


def favour_commonest(model: Model) -> None:
    """An empty text is just `</s>`, and can get the priors only if that picks a common label."""
    intercept = take_rows(model.input)[model.dictionary.end_of_text[0]]
    output, counts = take_rows(model.output), model.true_label_counts
    scores, commonest = output @ intercept, counts.argmax()
    if counts[scores.argmax()] < _MIN_SHARE_OF_COMMONEST * counts[commonest]:
        intercept += 1.01 * (scores.max() - scores[commonest]) * output[commonest]


def _log_priors(model: Model, recipe: Recipe) -> Array:
    return _centred(np.log(np.maximum(0, model.true_label_counts) + recipe.prior_pseudo_count))


def _centred(values: Array) -> Array:
    return values - values.mean()


def _hidden_for(scores: Array, output: Array) -> Array:
    return np.linalg.lstsq(output, scores, rcond=None)[0]
