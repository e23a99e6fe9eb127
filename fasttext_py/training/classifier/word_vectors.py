"""Adds to a weighted classifier what word vectors say about its labels."""

import warnings

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.calibration import ROWS
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import sum_lists, take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.prediction.token_ids import encode_shard
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.orthography import respell, strip_punctuation
from fasttext_py.text.scanner import END_OF_TEXT
from fasttext_py.text.shard import Shard
from fasttext_py.text.spans import Spans
from fasttext_py.text.tokens import MISSING, TokenTable
from fasttext_py.training.pretrained import ROWS_AT_ONCE, widen
from fasttext_py.vectors.lookup import WordVectors, unit

_MAX_ADDED_WORDS = 200_000
_MAX_SAMPLED_TEXTS = 20_000
# The word of this rank counts half; commoner ones say less about a text.
_HALF_WEIGHT_RANK = 100
_RIDGE = 1.0
_MIN_ENERGY = 0.1  # the squared length of a typical word's meaning
_MIN_KNOWN_SHARE = 0.2
# The vectors' say with this many examples a label. It shrinks as examples grow.
_INFLUENCE, _FEW_EXAMPLES = 1.0, 10


def warn_if_foreign(vectors: Model, corpus: Corpus) -> None:
    """Say so if the vectors are for another language, or for text that was split otherwise."""
    is_known = vectors.dictionary.words.find(respell(corpus.words.tokens, _plain)) != MISSING
    is_known |= vectors.dictionary.words.find(corpus.words.tokens) != MISSING
    counts = np.where(np.arange(len(is_known)) == corpus.end_of_text, 0, corpus.counts)
    if (share := counts[is_known].sum() / max(1, counts.sum())) < _MIN_KNOWN_SHARE:
        warnings.warn(
            f"the pretrained vectors list only {share:.0%} of the texts' words, so they will help "
            "little. Are they for another language, or a .vec of a model with a tokenizer?",
            stacklevel=2,
        )


def _plain(text: str) -> str:
    return strip_punctuation(text).lower()


def blend_in(model: Model, vectors: Model, shard: Shard, n_threads: int) -> Model:
    """Add to a trained model what the vectors say about its labels.

    A ridge regression maps a text's mean word vector to the hidden vector typical of its label.
    Being linear, the map applies to each word's vector, which then joins the word's own row.
    """
    lookup = WordVectors(vectors)
    common = lookup.of(lookup.vocabulary.select(slice(_MAX_ADDED_WORDS)), n_threads)
    end_of_text = TokenTable.of(Spans.of([END_OF_TEXT]))

    def directions_and_weights(words: Spans) -> tuple[Array, Array]:
        plain = respell(words, _plain)
        is_known, plain_ids = lookup.ids_of(words) >= 0, lookup.ids_of(plain)
        found = np.where(
            is_known[:, None], lookup.of(words, n_threads), lookup.of(plain, n_threads)
        )
        ranks = np.where(plain_ids >= 0, plain_ids, lookup.vocabulary.size)
        weights = found.any(axis=1) * ranks / (ranks + _HALF_WEIGHT_RANK)
        weights[end_of_text.find(words) != MISSING] = 0  # it would only tell a text's length
        return unit(found), weights.astype(np.float32)

    # Centred on the texts' own mean word, a text's sum does not grow with its length.
    directions, weights = directions_and_weights(shard.words.tokens)
    uses = weights * shard.counts
    centre = (uses @ directions / max(1e-12, uses.sum())).astype(np.float32)

    def meanings(words: Spans) -> Array:
        directions, weights = directions_and_weights(words)
        return (directions - centre) * weights[:, None]

    own_meanings = Rows.of((directions - centre) * weights[:, None])
    projection = _fit_projection(model, shard, own_meanings, n_threads)
    model, bucket_rows, their_rows = widen(model, vectors, _MAX_ADDED_WORDS)
    matrix, words = take_rows(model.input), model.dictionary.words
    subwords = subword_rows(ngrams_of(model.settings), model.dictionary.buckets, words, n_threads)
    sums = matrix[: words.size] + sum_lists(model.input, subwords, n_threads)
    # An unseen word gets the sum of its n-grams' rows, which should come to about a unit vector.
    share = 1 / max(
        1e-12, np.median(np.linalg.norm(common, axis=1)) * (1 + np.median(subwords.sizes))
    )
    for span in spans_of(len(bucket_rows), ROWS_AT_ONCE):
        matrix[bucket_rows[slice(*span)]] += (
            share * take_rows(vectors.input, their_rows[slice(*span)]) @ projection
        )
    for span in spans_of(words.size, ROWS_AT_ONCE):
        sums[slice(*span)] += meanings(words.tokens.select(slice(*span))) @ projection
    matrix[: words.size] = sums - sum_lists(model.input, subwords, n_threads)
    return model


def _fit_projection(model: Model, shard: Shard, meanings: Rows, n_threads: int) -> Array:
    n_texts, sampled = shard.texts.size, shard.sample(_MAX_SAMPLED_TEXTS)
    hidden, counts = encode_shard(model, shard.select(sampled), n_threads)
    # Scaled by the root of their length, long and short texts weigh alike.
    n_rows = np.maximum(1, counts[:, [ROWS]]).astype(np.float32)
    inputs = sum_lists(meanings, shard.texts.take(sampled), n_threads) / np.sqrt(n_rows)
    labels = shard.labels.of_texts.take(sampled)
    typical = np.zeros((len(shard.labels.names), hidden.dim))
    np.add.at(typical, labels.items, (hidden.matrix * np.sqrt(n_rows))[labels.owners])
    typical /= np.maximum(1, np.bincount(labels.items, minlength=len(typical)))[:, None]
    targets = sum_lists(Rows.of(typical), labels)

    inputs = inputs - inputs.mean(axis=0)
    gram = inputs.T @ inputs
    # Where few words have a vector, the little that they say must not be blown up.
    energy = max(np.trace(gram), _MIN_ENERGY * (shard.texts.sizes[sampled] @ (1 / n_rows)).item())
    ridge = _RIDGE * energy / len(gram) * np.eye(len(gram))
    influence = _INFLUENCE / max(1, n_texts / len(typical) / _FEW_EXAMPLES) ** 0.25
    return (influence * np.linalg.solve(gram + ridge, inputs.T @ targets)).astype(np.float32)
