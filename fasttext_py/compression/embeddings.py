"""Makes word vectors small, keeping the n-grams that unseen words need most."""

from dataclasses import replace

import numpy as np

from fasttext_py.compression.budget import ENTRY_BYTES, HEADER_BYTES, Coding
from fasttext_py.compression.pruning import keep_rows, row_norms
from fasttext_py.compression.quantization import INDEX_BYTES, quantize
from fasttext_py.compute.rows import Rows
from fasttext_py.formats.trailer import trailer_bytes
from fasttext_py.formats.writer import trailer_of
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import count_rows, sum_lists, take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.quantized import N_CENTROIDS, QuantizedRows
from fasttext_py.vectors.lookup import WordVectors

# Words get this share of the rows' bytes, and n-grams the rest.
_WORD_SHARE = 0.7
_SMALL_ANYWAY_BYTES = 1_000_000


def compress_vectors(model: Model, max_bytes: int | None, n_threads: int) -> Model:
    """Keep every word, or under a limit the commonest, each with the vector that it had."""
    dictionary, dim, ngrams = model.dictionary, model.settings.dim, ngrams_of(model.settings)
    n_words, n_rows = dictionary.words.size, count_rows(model.input)
    coding = Coding(
        dim,
        min(2, dim),
        False,
        HEADER_BYTES + trailer_bytes(*trailer_of(model)) + 4 * N_CENTROIDS * (2 * dim + 1),
    )
    spent = np.cumsum(dictionary.words.tokens.lengths + ENTRY_BYTES + coding.row_bytes + 1)
    coding = replace(coding, fixed_bytes=coding.fixed_bytes + int(spent[:1].sum()))
    budget = coding.row_budget(max_bytes)
    if budget is None:
        budget = max(_SMALL_ANYWAY_BYTES, int(spent[-1:].sum() / _WORD_SHARE) + 1)
    n_kept_words = min(
        n_words, max(1, int((spent <= budget * (_WORD_SHARE if ngrams.maxn else 1)).sum()))
    )
    n_kept_buckets = max(0, budget - int(spent[n_kept_words - 1 : n_kept_words].sum())) // (
        coding.row_bytes + INDEX_BYTES
    )

    # An n-gram of many known words will be in many unseen ones.
    uses = np.bincount(
        subword_rows(ngrams, dictionary.buckets, dictionary.words, n_threads).items,
        minlength=n_rows,
    )
    worth = (uses * row_norms(model.input, n_threads) ** 2)[n_words:]
    buckets = np.argsort(-worth, kind="stable")[: min(n_kept_buckets, np.count_nonzero(worth))]
    pruned = keep_rows(model, np.append(np.arange(n_kept_words), n_words + np.sort(buckets)))

    words = pruned.dictionary.words
    subwords = subword_rows(ngrams, pruned.dictionary.buckets, words, n_threads)
    sums = WordVectors(model).of(words.tokens, n_threads) * (1 + subwords.sizes)[:, None]
    take_rows(pruned.input)[:n_kept_words] = sums - sum_lists(pruned.input, subwords, n_threads)
    coded = quantize(
        replace(pruned, output=Rows.zeros(0, dim)), coding.dsub, True, False, n_threads
    )
    # Only training reads the output rows. The format needs them, so each is one byte, for zero.
    codes, centroids = (
        np.zeros((n_kept_words, 1), np.uint8),
        np.zeros(N_CENTROIDS * dim, np.float32),
    )
    return replace(
        coded,
        output=QuantizedRows.none()._replace(dim=dim, dsub=dim, codes=codes, centroids=centroids),
    )
