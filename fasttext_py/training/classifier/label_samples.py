"""Keeps, for each label, an unordered sample of the words and n-grams of its texts.

A dictionary word is kept as its id, and stands for all its rows. Any other feature is kept as its
bucket. The sample is sorted, so it does not tell which features stood in one text.
"""

import numpy as np

from fasttext_py.compression.pruning import estimate_uses
from fasttext_py.compute.memory import Array, offsets_of
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.dictionary import subword_rows, word_rows
from fasttext_py.model.matrix import sum_lists
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.ngram_rows import list_ngram_rows
from fasttext_py.model.training_state import FIRST_BUCKET_CODE
from fasttext_py.prediction.logits import OutputLayer, score_hidden
from fasttext_py.text.lists import Lists
from fasttext_py.text.shard import Shard
from fasttext_py.text.spans import Spans
from fasttext_py.text.tokens import MISSING, TokenTable
from fasttext_py.training.classifier.spellings import Spellings
from fasttext_py.training.features import Features, WordLister, count_features, list_rows

_SAMPLED_FEATURES, _MIN_PER_LABEL, _MAX_PER_LABEL = 1 << 18, 64, 1 << 14
_MAX_PER_TEXT = 100  # long texts are thinned, so that a sample draws on many
# For a model without samples: the features that are drawn, and the share that goes to any label.
_ESTIMATED_FEATURES, _NOISE_SHARE = 50_000, 0.5
_MAX_CHARACTER_BYTES = 3
_MAX_SCORES_AT_ONCE = 1 << 22


def sample_features(
    shard: Shard, model: Model, spellings: Spellings, generator: np.random.Generator
) -> Lists:
    """The samples of `model`, which has counted the labels of `shard`, with its features added."""
    counts, n_labels = model.true_label_counts, len(model.dictionary.labels)
    quota = int(np.clip(_SAMPLED_FEATURES // n_labels, _MIN_PER_LABEL, _MAX_PER_LABEL))
    earlier = model.state.label_samples
    if earlier is not None and not len(shard.labels.of_texts.items):
        return earlier
    # Only as many texts are listed as fill the quotas.
    labels = shard.labels.of_texts.renumbered(model.dictionary.exact_label_ids(shard.labels.names))
    n_new_texts = labels.counts(n_labels)
    new_shares = n_new_texts / np.maximum(n_new_texts, counts)
    wanted_texts = 1 + quota * new_shares / min(_MAX_PER_TEXT, _typical_features(shard, spellings))
    chances = wanted_texts / np.maximum(1, n_new_texts)
    labels = labels.where(generator.random(len(labels.items)) < chances[labels.items])
    features = _features_of(shard.select(labels.owners), spellings)

    # No text gives more than a few times its share, however long it is.
    max_per_text = np.maximum(_MIN_PER_LABEL, 4 * quota / np.maximum(1, labels.counts(n_labels)))
    features = _thinned(features, max_per_text[labels.items], generator)
    by_label = features.take(np.argsort(labels.items, kind="stable"))
    new = Lists(by_label.items, by_label.offsets[offsets_of(labels.counts(n_labels))])
    parts = [_thinned(new, quota * new_shares, generator)]
    if earlier is not None:
        parts.append(_thinned(earlier, quota * (1 - new_shares), generator))
    owners = np.concatenate([part.owners for part in parts])
    return _sorted_lists(owners, np.concatenate([part.items for part in parts]), n_labels)


def samples_of(model: Model, generator: np.random.Generator) -> Lists:
    """The model's samples, or else common features with the label that each favours."""
    if model.training_state is not None and model.training_state.label_samples is not None:
        return model.training_state.label_samples
    dictionary, ngrams = model.dictionary, ngrams_of(model.settings)
    subwords = subword_rows(ngrams, dictionary.buckets, dictionary.words)
    all_uses, uses_through_words = estimate_uses(model, subwords)
    buckets, slots = dictionary.buckets.pairs(model.settings.bucket)
    codes = np.append(np.arange(dictionary.words.size), FIRST_BUCKET_CODE + buckets)
    rows = np.append(np.arange(dictionary.words.size), dictionary.words.size + slots)
    uses = np.maximum(1e-9, all_uses - uses_through_words)[rows]
    drawn = generator.choice(codes, _ESTIMATED_FEATURES, p=uses / uses.sum())
    distinct, places = np.unique(drawn, return_inverse=True)

    listed = rows_of_codes(distinct, model, own_word_lister(model))
    layer = OutputLayer.of(model)._replace(is_calibrated=False)
    favoured = np.empty(len(distinct), np.int64)
    for first, last in spans_of(len(distinct), max(1, _MAX_SCORES_AT_ONCE // layer.n_labels)):
        sums = sum_lists(model.input, listed, which=np.arange(first, last))
        hidden = Rows.of(sums / np.maximum(1, listed.sizes[first:last, None]))
        no_counts = np.ones((last - first, 2), np.int64)
        favoured[first:last] = score_hidden(layer, hidden, no_counts).argmax(axis=1)
    is_noise = generator.random(len(drawn)) < _NOISE_SHARE
    labels = np.where(is_noise, generator.permutation(favoured[places]), favoured[places])
    return _sorted_lists(labels, drawn, layer.n_labels)


def own_word_lister(model: Model) -> WordLister:
    """Lists the rows that `model` itself sums for each word."""
    dictionary = model.dictionary

    def list_words(words: Spans) -> Lists:
        own_rows = dictionary.words.find(words)
        return word_rows(
            ngrams_of(model.settings), dictionary.buckets, TokenTable.of(words), own_rows
        )

    return list_words


def rows_of_codes(codes: Array, model: Model, list_words: WordLister) -> Lists:
    """The rows of each of the `codes`, which rise."""
    n_words = np.searchsorted(codes, FIRST_BUCKET_CODE)
    rows = model.dictionary.buckets.rows_of(codes[n_words:] - FIRST_BUCKET_CODE)
    of_buckets = Lists.of(rows[rows != MISSING], rows != MISSING)
    return Lists.concatenate(
        [list_words(model.dictionary.words.select(codes[:n_words])), of_buckets]
    )


def _typical_features(shard: Shard, spellings: Spellings) -> float:
    """About how many codes a text has. A token that is no word has one for each of its n-grams."""
    texts = shard.texts.take(shard.sample(_MAX_PER_TEXT))
    tokens = shard.words.select(texts.items)
    n_subwords = tokens.lengths * spellings.ngrams.n_subword_lengths / _MAX_CHARACTER_BYTES
    n_codes = np.where(spellings.words.find(tokens) == MISSING, n_subwords, 0)
    return float(np.median(np.bincount(texts.owners, n_codes + spellings.ngrams.word_ngrams)))


def _features_of(shard: Shard, spellings: Spellings) -> Lists:
    """The codes of each text's features."""
    buckets, tokens = BucketIndex.complete(int(FIRST_BUCKET_CODE)), shard.words.tokens
    ids = spellings.words.find(tokens)
    known, unknown = np.flatnonzero(ids != MISSING), np.flatnonzero(ids == MISSING)
    of_known = Lists.of(ids[known], np.ones(len(known), np.int64))
    codes = Lists.concatenate([of_known, spellings.word_rows(tokens.select(unknown), buckets)])
    of_ngrams = list_ngram_rows(spellings.ngrams, buckets, shard.words, shard.texts, 1)
    features = Features(0, codes.take(np.argsort(np.append(known, unknown))), of_ngrams)
    max_codes = int(count_features(features, shard.texts).sum())
    return list_rows(features, shard.texts, np.arange(shard.texts.size), max_codes)


def _thinned(lists: Lists, max_sizes: Array, generator: np.random.Generator) -> Lists:
    """A random part of each list, of about its maximum size."""
    if (lists.sizes <= max_sizes).all():
        return lists
    chances = np.repeat((max_sizes / np.maximum(1, lists.sizes)).astype(np.float32), lists.sizes)
    return lists.where(generator.random(len(chances), np.float32) < chances)


def _sorted_lists(labels: Array, codes: Array, n_labels: int) -> Lists:
    pairs = np.sort(labels.astype(np.int64) << 32 | codes)
    return Lists.of(pairs & 0xFFFFFFFF, np.bincount(labels, minlength=n_labels))
