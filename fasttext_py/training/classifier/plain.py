"""fastText's own algorithm: random input rows, zero output rows, one rate and the plain mean."""

from dataclasses import replace

from fasttext_py.model.dictionary import Dictionary
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.text.corpus import Corpus
from fasttext_py.training.classifier.examples import examples_of
from fasttext_py.training.classifier.label_samples import own_word_lister
from fasttext_py.training.classifier.plan import Plan
from fasttext_py.training.classifier.problem import Optimizer, TrainingProblem
from fasttext_py.training.classifier.replay import with_replay
from fasttext_py.training.features import (
    ShardFeatures,
    number_features,
    own_features,
    plain_lister,
    used_buckets,
)
from fasttext_py.training.growth import trainable_copy, with_labels, with_rows
from fasttext_py.training.pretrained import start_from
from fasttext_py.training.run import Run
from fasttext_py.training.vocabulary import add_words, choose_labels, choose_words
from fasttext_py.training.weights import random_rows, zero_output


def train_plain(plan: Plan, corpus: Corpus, run: Run, optimizer: Optimizer) -> Model:
    """A model without calibration."""
    if plan.start is None:
        model, features_of = _new_model(plan, corpus, run)
    else:
        model = trainable_copy(plan.start) if plan.is_retraining else _grown(plan, corpus, run)
        model, features_of = replace(model, calibration=None), own_features(model, run.n_threads)
    examples = examples_of(corpus, model.dictionary, features_of)
    if plan.start is not None and not plan.is_retraining:
        examples = with_replay(
            examples, plan.start, model, own_word_lister(model), plan.request.recipe, run.generator
        )
    optimizer(TrainingProblem.of(model, examples, None, plan.settings), run)
    return model


def _new_model(plan: Plan, corpus: Corpus, run: Run) -> tuple[Model, ShardFeatures]:
    settings, vectors = plan.settings, plan.request.vectors
    words, word_counts = choose_words(corpus, settings)
    labels, label_counts = choose_labels(corpus, settings)
    lister = plain_lister(ngrams_of(settings), words, run.n_threads)
    buckets, features_of = number_features(corpus.shards, lister, words.size, settings.bucket)
    dictionary = Dictionary(words, word_counts, labels, label_counts, corpus.n_tokens, buckets)
    input_rows = random_rows(words.size + len(buckets.slots), settings.dim, run)
    model = Model(settings, dictionary, input_rows, zero_output(len(labels), settings.dim))
    if vectors is None:
        return model, features_of
    model = start_from(model, vectors, run.n_threads)
    return model, own_features(model, run.n_threads)


def _grown(plan: Plan, corpus: Corpus, run: Run) -> Model:
    """A copy of the start, with room for the words, buckets and labels of `corpus`."""
    assert plan.start is not None
    settings = plan.settings
    words, counts = add_words(plan.start.dictionary.words, corpus, settings.min_count)
    lister = plain_lister(ngrams_of(settings), words, run.n_threads)
    buckets = used_buckets(corpus.shards, lister, words.size, settings.bucket)
    return with_rows(with_labels(plan.start, corpus), words, counts, buckets)
