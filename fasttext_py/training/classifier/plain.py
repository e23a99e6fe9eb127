"""Trains a classifier as fastText does, from a corpus to a model."""

from dataclasses import replace

from fasttext_py.compute.rows import Rows
from fasttext_py.model.dictionary import Dictionary
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.settings import Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.training.classifier.descent import Descender, Descent, Weighting, descend
from fasttext_py.training.classifier.examples import examples_of
from fasttext_py.training.classifier.replay import replayed
from fasttext_py.training.features import number_features, plain_lister, used_buckets
from fasttext_py.training.growth import with_labels, with_rows
from fasttext_py.training.pretrained import start_from, subwords_of
from fasttext_py.training.run import Run
from fasttext_py.training.vocabulary import add_words, choose_labels, choose_words
from fasttext_py.training.weights import random_rows, zero_output


def train_like_fasttext(
    corpus: Corpus,
    settings: Settings,
    run: Run,
    vectors: Model | None = None,
    descender: Descender = descend,
) -> Model:
    """Random or pretrained input rows, zero output rows, one rate and the plain mean."""
    if vectors is not None and settings.maxn == 0:
        settings = replace(settings, **subwords_of(vectors))
    settings = settings.without_idle_buckets()
    (words, counts), (labels, label_counts) = (
        choose_words(corpus, settings),
        choose_labels(corpus, settings),
    )
    lister = plain_lister(ngrams_of(settings), words, run.n_threads)
    buckets, features_of = number_features(corpus.shards, lister, words.size, settings.bucket)
    dictionary = Dictionary(words, counts, labels, label_counts, corpus.n_tokens, buckets)
    input_rows = random_rows(words.size + len(buckets.slots), settings.dim, run)
    model = Model(settings, dictionary, input_rows, zero_output(len(labels), settings.dim))
    if vectors is not None:
        return _train_in_place(
            start_from(model, vectors, run.n_threads), corpus, settings, run, descender
        )
    descender(
        Descent.of(
            model, examples_of(corpus, dictionary, features_of), Weighting.plain(), settings
        ),
        run,
    )
    return model


def retrain(model: Model, corpus: Corpus, settings: Settings, run: Run) -> Model:
    """Go on training a copy of a model's rows, usually after pruning."""
    input_rows, output_rows = (Rows.of(take_rows(rows)) for rows in (model.input, model.output))
    model = replace(model, input=input_rows, output=output_rows, calibration=None)
    return _train_in_place(model, corpus, settings, run)


def continue_like_fasttext(model: Model, corpus: Corpus, settings: Settings, run: Run) -> Model:
    """Train a copy of any classifier on more texts, adding their words and labels."""
    words, counts = add_words(model.dictionary.words, corpus, settings.min_count)
    lister = plain_lister(ngrams_of(settings), words, run.n_threads)
    buckets = used_buckets(corpus.shards, lister, words.size, settings.bucket)
    grown = with_rows(with_labels(model, corpus), words, counts, buckets)
    return _train_in_place(
        replace(grown, calibration=None), replayed(corpus, model, run.generator), settings, run
    )


def _train_in_place(
    model: Model, corpus: Corpus, settings: Settings, run: Run, descender: Descender = descend
) -> Model:
    dictionary = model.dictionary
    lister = plain_lister(ngrams_of(settings), dictionary.words, run.n_threads)
    examples = examples_of(corpus, dictionary, lambda shard: lister(shard, dictionary.buckets))
    descender(Descent.of(model, examples, Weighting.plain(), settings), run)
    return model
