"""Gives a model of the weighted algorithm every row that its training needs."""

import functools
from typing import NamedTuple

import numpy as np

from fasttext_py.model.dictionary import Dictionary
from fasttext_py.model.model import Model
from fasttext_py.text.corpus import Corpus
from fasttext_py.training.classifier.label_samples import samples_of
from fasttext_py.training.classifier.output_rows import mean_norm, new_output, with_new_directions
from fasttext_py.training.classifier.plan import Plan
from fasttext_py.training.classifier.spellings import Spellings, TiedRows
from fasttext_py.training.features import ShardFeatures, number_features, own_features, used_buckets
from fasttext_py.training.growth import trainable_copy, with_labels, with_rows
from fasttext_py.training.run import Run
from fasttext_py.training.vocabulary import choose_labels
from fasttext_py.training.weights import separate_rows


class Prepared(NamedTuple):
    """A model to train in place, and how texts reach its rows."""

    model: Model
    features_of: ShardFeatures
    tied_rows: TiedRows | None  # a pruned model's words have their own rows already


def prepare(plan: Plan, corpus: Corpus, run: Run) -> Prepared:
    """A new model, or a copy of the plan's start."""
    if plan.start is None:
        return _new(plan, corpus, run)
    if plan.is_retraining:
        return _pruned(plan.start, run)
    return _grown(plan.start, plan, corpus, run)


def _new(plan: Plan, corpus: Corpus, run: Run) -> Prepared:
    settings = plan.settings
    spellings = Spellings.of(corpus, settings, run.n_threads)
    words, cased = spellings.words, corpus.shards.on_first(spellings.cased_buckets)
    buckets, features_of = number_features(
        corpus.shards, spellings.features, words.size, settings.bucket, cased.spelled
    )
    labels, label_counts = choose_labels(corpus, settings)
    word_counts = np.maximum(1, spellings.counts).astype(np.int64)
    dictionary = Dictionary(words, word_counts, labels, label_counts, corpus.n_tokens, buckets)
    input_rows = separate_rows(words.size + len(buckets.slots), settings.dim)
    output = new_output(label_counts, settings.dim, run.generator)
    model = Model(settings, dictionary, input_rows, output)
    return Prepared(model, features_of, TiedRows(spellings, cased))


def _grown(start: Model, plan: Plan, corpus: Corpus, run: Run) -> Prepared:
    """A copy of the start, with room for the words, buckets and labels of `corpus`."""
    settings, known_words = plan.settings, start.dictionary.words
    spellings = Spellings.of(corpus, settings, run.n_threads, known_words.tokens)
    words, cased = spellings.words, corpus.shards.on_first(spellings.cased_buckets)
    buckets = used_buckets(corpus.shards, spellings.features, words.size, settings.bucket)
    model = at_training_scale(start)
    model = with_labels(model.with_state(label_samples=samples_of(model, run.generator)), corpus)
    model = with_rows(model, words, spellings.counts, np.append(buckets, cased.spelled))
    model = with_new_directions(model, plan.request.recipe.max_dim, run.generator)
    features_of = functools.partial(spellings.features, buckets=model.dictionary.buckets)
    return Prepared(model, features_of, TiedRows.keeping(model, known_words.size, spellings, cased))


def _pruned(start: Model, run: Run) -> Prepared:
    model = trainable_copy(at_training_scale(start))
    return Prepared(model, own_features(model, run.n_threads), None)


def at_training_scale(model: Model) -> Model:
    """The model with output rows as long as they were during its training."""
    return model.with_scaled_scores(model.state.output_norm / (mean_norm(model) + 1e-30))
