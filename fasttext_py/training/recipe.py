"""Trains a classifier that is accurate without tuning, and is still a plain fastText model.

Input rows start at zero, and learn at the square of their feature's weight: that equals training
on weighted features and multiplying the weights in afterwards. The output rows start orthonormal.
"""

from dataclasses import replace

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.model.dictionary import Dictionary, word_rows
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.settings import Loss, Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.training.descent import Examples, Weighting, descend
from fasttext_py.training.features import Features, count_features, list_ngram_rows
from fasttext_py.training.label_tree import arrange_labels
from fasttext_py.training.relevance import Relevance, squared_lengths
from fasttext_py.training.run import Run
from fasttext_py.training.spellings import Spellings
from fasttext_py.training.supervised import examples_of
from fasttext_py.training.vocabulary import choose_labels
from fasttext_py.training.weights import zero_output, zero_rows

_SUBWORD_WEIGHT, _WORD_NGRAM_WEIGHT, _BIAS_WEIGHT = 0.5, 0.7, 8.0
# The true label must win by this many logits, as in a support vector machine.
_MARGIN = 3.0
_NEARLY_AS_COMMON = 0.8
# A text with next to no weight would otherwise be stretched without bound.
_SHORTEST_TEXT = 0.001
# With several labels a text, common ones get this share of their log-odds for free in training,
# so that the features of rare ones must grow stronger.
_HEAD_START = 0.5
# The output rows learn slowly, and faster the more labels must share a dimension.
_OUTPUT_RATE = 0.0004


def train_weighted(corpus: Corpus, settings: Settings, multi_label: bool, run: Run) -> Model:
    """A model without calibration. Its `row_counts` say how often each row was used."""
    settings = settings.without_idle_buckets()
    ngrams = ngrams_of(settings)
    spellings = Spellings.of(corpus, ngrams, settings.min_count, run.n_threads)
    labels, label_counts = choose_labels(corpus, settings)
    word_counts = np.maximum(1, spellings.counts).astype(np.int64)
    dictionary = Dictionary(
        spellings.words, word_counts, labels, label_counts, corpus.n_tokens, spellings.buckets
    )
    examples = examples_of(corpus, dictionary, spellings.features)

    relevance = Relevance.of(examples, spellings.n_training_rows)
    kinds = np.ones_like(relevance.weights)
    kinds[spellings.features.ngram_rows.items] = _WORD_NGRAM_WEIGHT
    kinds[spellings.words.size :][: spellings.n_subword_rows] = _SUBWORD_WEIGHT
    kinds[spellings.end_of_text_row] = _BIAS_WEIGHT if multi_label else 1
    weighting = weigh(examples, relevance.weights * kinds, settings, multi_label)
    arrays = {}
    if settings.loss == Loss.hs:
        order = arrange_labels(
            examples, np.sqrt(weighting.row_rates), weighting.text_divisors, run.generator
        )
        dictionary = replace(
            dictionary,
            labels=[labels[label] for label in order],
            label_counts=np.ones_like(label_counts),
        )
        examples = examples_of(corpus, dictionary, spellings.features)
        arrays["label_counts"] = label_counts[order]

    input_rows = zero_rows(spellings.n_training_rows, settings.dim)
    output_rows = _orthonormal_output(len(labels), settings.dim, run.generator)
    descend(examples, input_rows, output_rows, weighting, settings, run)
    if settings.loss != Loss.hs and not multi_label:
        _favour_the_commonest(
            input_rows.matrix[spellings.end_of_text_row], output_rows.matrix, label_counts
        )
    input_rows = spellings.untie(input_rows, ngrams, run.n_threads)
    output_rows.values[:] *= mean_scale(examples, weighting)
    row_counts = relevance.n_uses[: len(input_rows.matrix)].copy()
    row_counts[: spellings.words.size] = spellings.counts
    return Model(
        settings, dictionary, input_rows, output_rows, row_counts=row_counts, arrays=arrays
    )


def retrain_weighted(
    model: Model, corpus: Corpus, settings: Settings, multi_label: bool, run: Run
) -> Model:
    """Train a model's own rows further, in place, so that they make up for pruned ones."""
    dictionary, words, ngrams = model.dictionary, corpus.words, ngrams_of(model.settings)
    features = Features(
        dictionary.words.size,
        word_rows(ngrams, dictionary.buckets, words, dictionary.own_rows(words), run.n_threads),
        list_ngram_rows(ngrams, dictionary.buckets, words, corpus.texts, run.n_threads),
    )
    examples = examples_of(corpus, dictionary, features)
    assert isinstance(model.input, Rows)
    weighting = weigh(
        examples, Relevance.of(examples, len(model.input.matrix)).weights, settings, multi_label
    )
    output = take_rows(model.output)
    output_rows = Rows.of(output / np.linalg.norm(output, axis=1).mean())
    descend(examples, model.input, output_rows, weighting, settings, run)
    output_rows.values[:] *= mean_scale(examples, weighting)
    return replace(model, output=output_rows)


def weigh(examples: Examples, weights: Array, settings: Settings, multi_label: bool) -> Weighting:
    """Train on weighted features, with every text moving the scores equally far in a step."""
    n_features = count_features(examples.features, examples.texts)
    squared = squared_lengths(examples, weights**2)
    squared = np.maximum(squared, _SHORTEST_TEXT * squared.mean() + 1e-12)
    per_feature = squared.sum() / n_features.sum()
    lengths = np.sqrt(squared / per_feature)
    divisors, text_rates = lengths, 1 / np.sqrt(np.maximum(1, examples.labels.sizes))
    if settings.loss == Loss.hs:
        # Scaling a text's vector can change the tree's answer, so it trains on fastText's mean.
        divisors = n_features / np.sqrt(np.median(n_features))
        text_rates = np.minimum((divisors / lengths) ** 2, 4)
    is_softmax, counts = settings.loss == Loss.softmax, examples.label_counts
    head_starts = _HEAD_START * multi_label * np.log(counts / counts.max())
    return Weighting(
        row_rates=(weights**2 / per_feature).astype(np.float32),
        text_divisors=divisors.astype(np.float32),
        text_rates=text_rates.astype(np.float32),
        output_rate=_OUTPUT_RATE * max(0, len(counts) / settings.dim - 1),
        margin=_MARGIN * is_softmax,
        head_starts=head_starts[: len(counts) * is_softmax].astype(np.float32),
    )


def mean_scale(examples: Examples, weighting: Weighting) -> float:
    """The factor that makes fastText's plain mean score a typical text as training did."""
    return float(
        np.median(count_features(examples.features, examples.texts) / weighting.text_divisors)
    )


def _favour_the_commonest(bias: Array, output: Array, label_counts: Array) -> None:
    """An empty text is just `</s>`, and can get the priors only if that picks a common label."""
    scores = output @ bias
    if label_counts[scores.argmax()] < _NEARLY_AS_COMMON * label_counts[0]:
        bias += (1.01 * (scores.max() - scores[0])) * output[0]


def _orthonormal_output(n_labels: int, dim: int, generator: np.random.Generator) -> Rows:
    output = zero_output(n_labels, dim)
    if n_labels == dim:
        output.matrix[:] = np.eye(dim)
        return output
    basis = generator.standard_normal((max(n_labels, dim), min(n_labels, dim)))
    if n_labels > dim > 1:
        basis[:, 0] = 1  # sigmoids need a direction that lowers all labels at once
    basis = np.linalg.qr(basis)[0]
    basis = basis if n_labels > dim else basis.T
    output.matrix[:] = basis / np.linalg.norm(basis, axis=1, keepdims=True)
    return output
