"""Hidden vectors of texts that are tokenised already."""

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import word_rows
from fasttext_py.model.matrix import InputRows, sum_lists
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.ngram_rows import list_ngram_rows
from fasttext_py.text.lists import Lists
from fasttext_py.text.shard import Shard
from fasttext_py.text.tokens import MISSING


def encode_shard(model: Model, shard: Shard, n_threads: int = 1) -> tuple[Rows, Array]:
    """What `Vectorizer.encode` gives for the same texts: their vectors, and their counts."""
    dictionary, texts = model.dictionary, shard.texts
    ngrams = ngrams_of(model.settings)
    rows = InputRows.of(model.input)
    own_rows = dictionary.words.find(shard.words.tokens)

    def list_with(buckets: BucketIndex) -> tuple[Lists, Lists, Array]:
        of_words = word_rows(ngrams, buckets, shard.words, own_rows, n_threads)
        of_ngrams = list_ngram_rows(ngrams, buckets, shard.words, texts, n_threads)
        n_rows = texts.sums(of_words.sizes) + (of_ngrams.sizes if of_ngrams.size else 0)
        return of_words, of_ngrams, n_rows

    of_words, of_ngrams, n_present = list_with(dictionary.buckets)
    word_sums = Rows.of(sum_lists(rows, of_words, n_threads))
    sums = sum_lists(word_sums, texts, n_threads)
    if of_ngrams.size:
        sums += sum_lists(rows, of_ngrams, n_threads)

    n_unpruned = list_with(BucketIndex.complete(dictionary.words.size))[2]
    n_rows = n_present if dictionary.is_pruned else n_unpruned
    n_features = n_unpruned + texts.sums(own_rows == MISSING)
    hidden = Rows.of(sums / np.maximum(1, n_rows)[:, None])
    return hidden, np.column_stack((n_rows, n_features))
