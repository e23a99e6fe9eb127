"""The weighted algorithm, which is accurate without tuning and still gives a plain fastText model.

Input rows start at zero, and learn at the square of their feature's weight. That equals training
on weighted features and multiplying the weights in afterwards.
"""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.shards import Shards
from fasttext_py.model.matrix import count_rows, take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss
from fasttext_py.model.training_state import FeatureStatistics, TrainingState
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.spans import Spans
from fasttext_py.training.classifier.examples import Examples, examples_of
from fasttext_py.training.classifier.feature_statistics import feature_weights, measure_features
from fasttext_py.training.classifier.label_samples import sample_features
from fasttext_py.training.classifier.label_tree import with_similar_labels_together
from fasttext_py.training.classifier.output_rows import mean_norm
from fasttext_py.training.classifier.plan import Plan
from fasttext_py.training.classifier.preparation import prepare
from fasttext_py.training.classifier.problem import Optimizer, TrainingProblem, Weighting
from fasttext_py.training.classifier.rebalancing import (
    centre_scores,
    favour_commonest,
    follow_priors,
)
from fasttext_py.training.classifier.replay import is_representative, with_replay
from fasttext_py.training.classifier.spellings import Spellings
from fasttext_py.training.classifier.step_sizes import mean_similarity, normalize_texts
from fasttext_py.training.run import Run
from fasttext_py.training.weights import zero_rows


def train_weighted(plan: Plan, corpus: Corpus, run: Run, optimizer: Optimizer) -> Model:
    """A model with a training state, and with the calibration of any model that it starts from."""
    model, features_of, tied_rows = prepare(plan, corpus, run)
    recipe, is_tree = plan.request.recipe, plan.settings.loss == Loss.hs
    real = examples = examples_of(corpus, model.dictionary, features_of, plan.learns_unlabelled)
    is_skewed = False
    if plan.start is not None and tied_rows is not None:
        list_words = functools.partial(
            tied_rows.spellings.word_rows, buckets=model.dictionary.buckets
        )
        examples = with_replay(real, plan.start, model, list_words, recipe, run.generator)
        is_skewed = not is_representative(corpus, plan.start)
    is_rebalanced = is_skewed and not is_tree

    model, novelty = _with_statistics(model, real, examples, plan, is_skewed, run.n_threads)
    state = model.state
    weights = feature_weights(state.features, state.n_texts, recipe)
    if not is_tree:
        weights[model.dictionary.end_of_text] = 0  # it is the intercept
    tree_rows = state.typical_rows if is_tree else None
    examples, row_rates = normalize_texts(examples, weights, tree_rows, run.n_threads)
    if is_tree and plan.start is None:
        model, examples = with_similar_labels_together(model, examples, row_rates, run.generator)
    if tied_rows is not None and (is_rebalanced or not plan.is_for_validation):
        model = _with_samples(model, corpus, tied_rows.spellings, run)

    def snapshot(words: Spans | None = None) -> Model:
        if tied_rows is not None:
            tied_rows.untie(model, words)
        return for_plain_mean(model)

    weighting = _weighting(model, examples, row_rates * novelty, plan, corpus)
    if plan.start is not None and not plan.is_retraining:
        # In a skewed batch the intercept would learn to tell real texts from made-up ones.
        new_share = 0.0 if is_skewed else 1 - plan.start.state.n_texts / state.n_texts
        weighting = weighting._replace(intercept_rate=new_share * weighting.intercept_rate)
    if is_rebalanced and plan.start is not None:
        follow_priors(model, plan.start, recipe)
    problem = TrainingProblem.of(model, examples, weighting, plan.settings)
    optimizer(replace(problem, snapshot=snapshot), run)
    if is_rebalanced:
        centre_scores(model, row_rates, list_words, recipe)
    if not (is_tree or plan.request.multi_label):
        favour_commonest(model)
    if tied_rows is not None:
        tied_rows.count_uses(state.features.n_uses, model)
    return snapshot().with_state(output_norm=mean_norm(model))


def for_plain_mean(model: Model) -> Model:
    """A model at its training scale, so scaled that fastText's mean scores a typical text alike."""
    return model.with_scaled_scores(math.sqrt(model.state.typical_rows))


def _with_samples(model: Model, corpus: Corpus, spellings: Spellings, run: Run) -> Model:
    # The first shard may lie elsewhere, and the model's rows need not travel there.
    rowless = replace(model, input=zero_rows(0, model.settings.dim))
    sample = functools.partial(
        sample_features, model=rowless, spellings=spellings, generator=run.generator
    )
    return model.with_state(label_samples=corpus.shards.on_first(sample))


def _with_statistics(
    model: Model,
    real: Shards[Examples],
    all_examples: Shards[Examples],
    plan: Plan,
    is_skewed: bool,
    n_threads: int,
) -> tuple[Model, Array]:
    """The model with a state that counts the `real` texts, and a factor on each row's rate."""
    recipe, earlier = plan.request.recipe, model.training_state
    measure: Callable[[Examples], FeatureStatistics] = functools.partial(
        measure_features,
        n_rows=count_rows(model.input),
        n_labels=len(model.dictionary.labels),
        dim=model.settings.dim,
        recipe=recipe,
        n_threads=n_threads,
    )
    features = real.reduce(measure, FeatureStatistics.plus)
    if not plan.is_retraining:
        features.n_uses[: model.dictionary.words.size] = 0  # they are counted as spelled
    n_texts = float(
        real.reduce(lambda some: np.count_nonzero(np.bincount(some.visits)), operator.add)
    )
    typical_rows = real.on_first(lambda some: float(np.median(some.n_rows)))
    novelty = np.ones(1, np.float32)
    if earlier is None:
        intercept_scale = recipe.intercept_prior * math.sqrt(typical_rows)
        state = TrainingState(features, n_texts, typical_rows, 1.0, intercept_scale)
    elif plan.is_retraining:
        # Pruning has shortened the texts, so the same intercept needs a shorter row.
        shrinkage = math.sqrt(typical_rows / earlier.typical_rows)
        take_rows(model.input)[model.dictionary.end_of_text] *= shrinkage
        intercept_scale = shrinkage * earlier.intercept_scale
        state = replace(
            earlier, features=features, typical_rows=typical_rows, intercept_scale=intercept_scale
        )
    else:
        # A batch may have a single label, so it tells labels apart only with replayed texts.
        mixed = all_examples.reduce(measure, FeatureStatistics.plus)
        # Replayed texts only hold back what the real ones move, unless they stand in for labels.
        n_new = (mixed if is_skewed else features).n_texts
        features = earlier.features.plus(replace(features, scales=mixed.scales))
        state = replace(earlier, features=features, n_texts=earlier.n_texts + n_texts)
        # What many earlier texts have taught, a few new ones should not undo.
        new_share = n_new / np.maximum(1, n_new + earlier.features.n_texts)
        novelty = new_share ** np.float32(recipe.novelty_power)
    return replace(model, training_state=state), novelty


def _weighting(
    model: Model, examples: Shards[Examples], row_rates: Array, plan: Plan, corpus: Corpus
) -> Weighting:
    request, recipe, loss = plan.request, plan.request.recipe, plan.settings.loss
    n_labels = len(model.dictionary.labels)
    # The output rows need to learn only where labels share dimensions.
    output_rate = recipe.output_rate * max(0, n_labels / model.settings.dim - 1)
    # Without a margin, the same scores have much smaller errors.
    error_scale = 1 if loss == Loss.softmax else math.exp(-recipe.margin)
    # The small errors of a common label's many texts are what a rare label's few must outweigh.
    counts = model.true_label_counts
    balance = min(1, recipe.balanced_ratio * counts.min() / counts.max())
    weighting = Weighting(
        row_rates,
        min(output_rate, recipe.max_output_rate),
        similarity=examples.on_first(functools.partial(mean_similarity, row_rates=row_rates)),
        max_batch_step=recipe.max_batch_step,
        negligible_error=balance * error_scale * recipe.negligible_error,
        error_unit=error_scale * recipe.error_unit,
    )
    if loss == Loss.ova:
        weighting = weighting._replace(n_candidates=n_labels)
    if loss != Loss.hs:
        # Where few texts have a label, any dependence on length would rank them by it.
        labelled_share = request.multi_label * corpus.n_labelled / corpus.n_texts
        weighting = weighting._replace(
            intercept_row=int(model.dictionary.end_of_text[0]),
            intercept_scale=model.state.intercept_scale,
            intercept_rate=recipe.intercept_rate,
            intercept_power=recipe.intercept_length_power * labelled_share,
            typical_divisor=math.sqrt(model.state.typical_rows),
        )
    if loss == Loss.softmax:
        n_candidates = n_labels if "loss" in request.given else min(n_labels, recipe.sampled_labels)
        weighting = weighting._replace(
            n_candidates=n_candidates, margin=recipe.margin, has_none_label=request.multi_label
        )
    return weighting
