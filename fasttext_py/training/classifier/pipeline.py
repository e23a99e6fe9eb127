"""The one way from a corpus to a finished classifier: plan, train, validate, calibrate, export."""

import functools
from dataclasses import dataclass, replace

from fasttext_py.compression.budget import Coding, prune_to_budget
from fasttext_py.model.model import Model
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.shard import Shard
from fasttext_py.training.classifier.calibrator import calibrate, recalibrate
from fasttext_py.training.classifier.early_stopping import EarlyStopper, optimize_rounds
from fasttext_py.training.classifier.optimizer import optimize
from fasttext_py.training.classifier.pausing import pausing_validator
from fasttext_py.training.classifier.plain import train_plain
from fasttext_py.training.classifier.plan import Plan, for_retraining
from fasttext_py.training.classifier.preparation import at_training_scale
from fasttext_py.training.classifier.problem import Optimizer
from fasttext_py.training.classifier.replay import is_representative
from fasttext_py.training.classifier.request import Request
from fasttext_py.training.classifier.splitting import Splitter
from fasttext_py.training.classifier.validation import (
    Validation,
    cross_validate,
    min_held_texts,
    unlearnt_texts,
)
from fasttext_py.training.classifier.weighted import for_plain_mean, train_weighted
from fasttext_py.training.classifier.word_vectors import blend_in
from fasttext_py.training.run import Run

_MIN_SAMPLED_TEXTS, _MIN_SAMPLED_PER_LABEL = 3000, 30
# A representative batch that adds less than this share changes a model so little that the model
# from before it serves as the validation model.
_SMALL_BATCH_SHARE = 0.25


@dataclass(frozen=True)
class Fitted:
    """A model, and what held-out texts said about it."""

    model: Model
    validation: Validation | None = None
    epoch_scores: list[float] | None = None  # with early stopping


def fit(corpus: Corpus, request: Request, run: Run, start: Model | None = None) -> Fitted:
    """Train a classifier, or a copy of `start`. Under a size limit it comes back quantized."""
    plan, corpus = Plan.of(corpus, request, start)
    if start is not None and not (corpus.n_labelled or plan.learns_unlabelled):
        return Fitted(start)
    return fit_plan(plan, corpus, run)


def fit_plan(plan: Plan, corpus: Corpus, run: Run) -> Fitted:
    """`fit` for a corpus that is in the plan's tokens."""
    request, epoch_scores, validation = plan.request, None, None
    side_optimizer: Optimizer = optimize
    if request.early_stopping is not None:
        splitter = Splitter(corpus, run.generator, run.n_threads)
        held, corpus = splitter.split(round(request.early_stopping.share * splitter.n_distinct))
        stopper = EarlyStopper(held, request.early_stopping.patience)
        model = train(plan, corpus, run, stopper.optimize)
        epoch_scores = stopper.scores
        side_optimizer = functools.partial(optimize_rounds, stopper.n_best_epochs)
    elif validator := pausing_validator(plan, corpus, run):
        model = train(plan, validator.corpus, run, validator.optimize)
        validation = validator.validation
    else:
        model = train(plan, corpus, run, request.optimizer)

    if plan.is_weighted and plan.start is None:
        validation = validation or _validate(plan, corpus, side_optimizer, run)
        model = calibrate(model, corpus, validation, request.recipe)
    elif plan.is_weighted and plan.start is not None and not plan.is_retraining:
        validation = _validate_batch(plan, plan.start, corpus, run)
        model = recalibrate(model, plan.start, corpus, validation, request.recipe)
    return Fitted(export(model, request, run), validation, epoch_scores)


def train(plan: Plan, corpus: Corpus, run: Run, optimizer: Optimizer = optimize) -> Model:
    """An uncalibrated model, pruned to any size limit but not yet quantized."""
    request = plan.request
    model = (train_weighted if plan.is_weighted else train_plain)(plan, corpus, run, optimizer)
    if plan.is_weighted and request.vectors is not None:
        model = blend_in(model, request.vectors, corpus.shards[0], run.n_threads)
    model = replace(model, tokenizer=plan.tokenizer, notes=request.notes, arrays=request.arrays)
    if request.max_bytes is None:
        return model
    coding = Coding.for_model(model, is_limited=True)
    coding = replace(coding, fixed_bytes=coding.fixed_bytes + request.reserved_bytes)
    model = prune_to_budget(model, coding, coding.row_budget(request.max_bytes), run.n_threads)
    if not plan.is_weighted:
        return model
    retraining = replace(plan, settings=for_retraining(plan.settings, request.recipe), start=model)
    return train_weighted(retraining, corpus, run.quietly(), optimize)


def export(model: Model, request: Request, run: Run) -> Model:
    """The model as the user gets it."""
    if request.max_bytes is None:
        return model
    return Coding.for_model(model, is_limited=True).apply(model, run.n_threads)


def validation_model(
    plan: Plan, corpus: Corpus, run: Run, optimizer: Optimizer = optimize
) -> Model:
    """A model of a part of the texts, which is made to be scored on the others."""
    return export(
        train(replace(plan, is_for_validation=True), corpus, run, optimizer), plan.request, run
    )


def _validate(plan: Plan, corpus: Corpus, optimizer: Optimizer, run: Run) -> Validation | None:
    request, n_texts = plan.request, corpus.n_texts
    side_run = replace(run.quietly(), show_progress=run.show_progress, activity="Validating")
    learn = functools.partial(validation_model, plan, run=side_run, optimizer=optimizer)
    min_held = min_held_texts(corpus, request.recipe)
    if request.is_scored:
        return cross_validate(Splitter(corpus, run.generator, run.n_threads), learn, min_held)

    min_learnt = max(_MIN_SAMPLED_TEXTS, _MIN_SAMPLED_PER_LABEL * len(corpus.label_names))
    # A size limit would prune the model of a sample far less than the model of all, and multi-label
    # probabilities depend on the scale of the scores too closely.
    share = 1 if request.max_bytes or request.multi_label else request.recipe.validation_share
    max_learnt = max(min_learnt, round(share * n_texts))

    def validate_sample(shard: Shard) -> Validation | None:
        splitter = Splitter(Corpus.single(shard), run.generator)
        return cross_validate(splitter, learn, min_held, max_learnt)

    return corpus.shards.on_first(validate_sample)


def _validate_batch(plan: Plan, start: Model, corpus: Corpus, run: Run) -> Validation | None:
    """Score the texts of a batch that `start` has not learnt before."""
    shard = unlearnt_texts(start, corpus.shards[0])
    if shard.texts.size == 0:
        return None
    is_small = corpus.n_texts < _SMALL_BATCH_SHARE * start.state.n_texts
    if is_small and is_representative(corpus, start):
        return Validation.of(for_plain_mean(at_training_scale(start)), shard)
    learn = functools.partial(validation_model, plan, run=run.quietly())
    return cross_validate(Splitter(Corpus.single(shard), run.generator), learn, min_held=1)
