"""Trains a classifier as fastText does, from a corpus to a model."""

from dataclasses import replace

import numpy as np

from fasttext_py.compute.rows import Rows
from fasttext_py.model.dictionary import Dictionary
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.settings import Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.training.descent import Examples, Weighting, descend
from fasttext_py.training.features import Features, find_features
from fasttext_py.training.pretrained import start_from, subwords_of
from fasttext_py.training.run import Run
from fasttext_py.training.vocabulary import build_dictionary
from fasttext_py.training.weights import random_rows, zero_output


def train_like_fasttext(
    corpus: Corpus, settings: Settings, run: Run, vectors: Model | None = None
) -> Model:
    """Random or pretrained input rows, zero output rows, one rate and the plain mean."""
    if vectors is not None and settings.maxn == 0:
        settings = replace(settings, **subwords_of(vectors))
    settings = settings.without_idle_buckets()
    dictionary, features = build_dictionary(corpus, settings, run.n_threads)
    input_rows = random_rows(
        dictionary.words.size + len(dictionary.buckets.slots), settings.dim, run
    )
    model = Model(
        settings, dictionary, input_rows, zero_output(len(dictionary.labels), settings.dim)
    )
    if vectors is not None:
        return _descend(start_from(model, vectors, run.n_threads), corpus, None, settings, run)
    return _descend(model, corpus, features, settings, run)


def retrain(model: Model, corpus: Corpus, settings: Settings, run: Run) -> Model:
    """Go on training a copy of a model's rows, usually after pruning."""
    input_rows, output_rows = (Rows.of(take_rows(rows)) for rows in (model.input, model.output))
    return _descend(
        replace(model, input=input_rows, output=output_rows, calibration=None),
        corpus,
        None,
        settings,
        run,
    )


def _descend(
    model: Model, corpus: Corpus, features: Features | None, settings: Settings, run: Run
) -> Model:
    dictionary, words = model.dictionary, corpus.words
    if features is None:
        own_rows = dictionary.own_rows(words)
        features = find_features(
            ngrams_of(settings), dictionary.buckets, words, own_rows, corpus.texts, run.n_threads
        )
    assert isinstance(model.input, Rows) and isinstance(model.output, Rows)
    descend(
        examples_of(corpus, dictionary, features),
        model.input,
        model.output,
        Weighting.plain(),
        settings,
        run,
    )
    return model


def examples_of(corpus: Corpus, dictionary: Dictionary, features: Features) -> Examples:
    """The labelled texts of `corpus`, with the label ids of `dictionary`."""
    labels = corpus.labels.of_texts.renumbered(dictionary.label_ids(corpus.labels.names))
    labels = labels.distinct()
    if len(labels.items) == 0:
        raise ValueError("no text has any of the model's labels")
    chosen = np.flatnonzero(labels.sizes)
    return Examples(features, corpus.texts, labels, dictionary.label_counts, chosen)
