"""Chooses the words, labels and buckets that a corpus's model will have."""

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import Dictionary
from fasttext_py.model.model import ngrams_of
from fasttext_py.model.settings import Objective, Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.tokens import MISSING, TokenTable
from fasttext_py.training.features import Features, find_features


def build_dictionary(
    corpus: Corpus, settings: Settings, n_threads: int
) -> tuple[Dictionary, Features]:
    """The words and labels that reach their minimum counts, and the buckets that are seen."""
    n_words = int((corpus.counts >= settings.min_count).sum())
    is_supervised = settings.objective == Objective.supervised
    if n_words <= (not is_supervised and corpus.end_of_text == 0):  # vectors need more than </s>
        raise ValueError(
            f"no word occurs min_count={settings.min_count} times; lower the minimum count"
        )
    words = corpus.words
    if n_words < words.size:
        words = TokenTable.of(words.tokens.select(slice(n_words)))

    labels, label_counts = (
        choose_labels(corpus, settings) if is_supervised else ([], np.empty(0, np.int64))
    )

    # A classifier still uses the n-grams of a word that is too rare for a row of its own.
    trained_words = corpus.words if is_supervised else words
    own_rows = np.arange(trained_words.size, dtype=np.uint32)
    own_rows[n_words:] = MISSING
    ngrams, all_buckets = ngrams_of(settings), BucketIndex.complete(n_words)
    features = find_features(ngrams, all_buckets, trained_words, own_rows, corpus.texts, n_threads)
    uses = features.word_rows.items, features.ngram_rows.items
    buckets = BucketIndex.by_first_use(n_words, settings.bucket, uses)
    word_counts = corpus.counts[:n_words]
    return Dictionary(words, word_counts, labels, label_counts, corpus.n_tokens, buckets), features


def choose_labels(corpus: Corpus, settings: Settings) -> tuple[list[bytes], Array]:
    """The labels that reach their minimum count, most frequent first, and their counts."""
    names, of_texts = corpus.labels
    counts = np.bincount(of_texts.items, minlength=len(names))
    kept = np.argsort(-counts, kind="stable")
    kept = kept[counts[kept] >= settings.min_count_label]
    if len(kept) == 0:
        raise ValueError(f"no label occurs minCountLabel={settings.min_count_label} times")
    return [names[label] for label in kept], np.maximum(1, counts[kept])
