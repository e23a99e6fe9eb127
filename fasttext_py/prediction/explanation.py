"""Says which words gave a label its score. The model is linear, so their shares are exact."""

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.calibration import FEATURES, ROWS
from fasttext_py.model.dictionary import word_rows
from fasttext_py.model.matrix import sum_lists
from fasttext_py.model.model import ngrams_of
from fasttext_py.model.ngram_rows import list_ngram_rows
from fasttext_py.model.settings import Loss, check_integer
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.prediction.probabilities import logits_of
from fasttext_py.text.lists import Lists
from fasttext_py.text.orthography import strip_punctuation
from fasttext_py.text.shard import read_shard
from fasttext_py.text.spans import Spans, decode, encode
from fasttext_py.text.tokens import MISSING, TokenTable

Contributions = list[tuple[str, float]]

_LISTS_AT_ONCE = 1 << 14


def likeliest_label(predictor: Predictor, text: bytes) -> int:
    """The label to explain if none is named."""
    return int(predictor.likeliest_labels(Spans.of([text]))[0])


def explain(
    predictor: Predictor, text: bytes, label: int, rival: int | None = None
) -> Contributions:
    """Each word's part in a label's logit, less a `rival`'s. Last comes `</s>`, the bias.

    Under the tree, the logit is the sum of the signed logits on the label's path.
    """
    model, vectorizer, direction = (
        predictor.model,
        predictor.vectorizer,
        _direction(predictor, label),
    )
    direction = direction if rival is None else direction - _direction(predictor, rival)
    dictionary, ngrams = model.dictionary, ngrams_of(model.settings)
    split = Spans.of([vectorizer.split(text) if vectorizer.split else text])
    shard = read_shard([split], encode(model.settings.label), 1, Spans.of(model.unprefixed_labels))
    words = shard.texts.items
    parts = _word_scores(predictor, shard.words, direction)[words]

    buckets = list_ngram_rows(ngrams, BucketIndex.complete(0), shard.words, shard.texts, 1).items
    rows = dictionary.buckets.rows_of(buckets)
    scores = _scores(
        predictor, Lists.of(rows, np.ones(len(rows), int)).where(rows != MISSING), direction
    )
    for length in range(2, min(ngrams.word_ngrams, len(words)) + 1):
        of_length, scores = np.split(scores, [len(words) - length + 1])
        parts += np.convolve(of_length, np.full(length, 1 / length))
    parts /= max(1, vectorizer.encode(Spans.of([text]))[1][0, ROWS])
    names = list(map(decode, shard.words.tokens.to_list()))
    return [(names[word], part) for word, part in zip(words.tolist(), parts.tolist(), strict=True)]


def explain_calibrated(
    predictor: Predictor, text: bytes, label: int, multi_label: bool
) -> Contributions:
    """`explain` in the units of `logits_of`. With two labels, the logit is the log-odds."""
    model, texts = predictor.model, Spans.of([text])
    is_flat = model.settings.loss != Loss.hs
    rival = 1 - label if is_flat and predictor.n_labels == 2 and not multi_label else None
    found = explain(predictor, text, label, rival)
    if model.calibration is None or not is_flat:
        return found
    counts, logits = (
        predictor.vectorizer.encode(texts)[1][0],
        logits_of(predictor, texts, multi_label)[0],
    )
    factor = float(
        model.calibration.factors(counts[FEATURES]) * counts[ROWS] / max(1, counts[FEATURES])
    )
    # Compression shrinks every word's part alike. Two labels lie equally far from their mean.
    deviation = factor * sum(part for _, part in found) / (1 if rival is None else 2)
    factor *= model.calibration.compressed(deviation) / deviation if deviation else 1
    words = [(word, factor * part) for word, part in found[:-1]]
    # The bias also takes what the calibration adds for the text as a whole.
    logit = logits[label] - (0 if rival is None else logits[rival])
    return [*words, (found[-1][0], float(logit - sum(part for _, part in words)))]


def top_features(predictor: Predictor, label: int, k: int) -> Contributions:
    """The words that a label relies on, by their score times the root of their count; first 1.

    Of the spellings of a word, only the strongest is listed.
    """
    check_integer("k", k, 1)
    dictionary, direction = predictor.model.dictionary, _direction(predictor, label)
    if predictor.model.settings.loss == Loss.softmax:  # only differences between labels count
        direction = direction - predictor.layer.rows.matrix.mean(axis=0)
    reliance = _word_scores(predictor, dictionary.words, direction) * np.sqrt(
        np.maximum(1, dictionary.word_counts)
    )
    reliance[dictionary.end_of_text] = 0
    strongest = reliance.max(initial=0)
    found: dict[str, tuple[str, float]] = {}
    for word_id in np.argsort(-reliance, kind="stable")[: np.count_nonzero(reliance > 0)]:
        word = decode(dictionary.words.select(word_id[None]).to_list()[0])
        found.setdefault(
            strip_punctuation(word).casefold() or word, (word, float(reliance[word_id] / strongest))
        )
        if len(found) == k:
            break
    return list(found.values())


def _direction(predictor: Predictor, label: int) -> Array:
    """The vector whose product with a hidden vector is the label's logit."""
    layer = predictor.layer
    if not layer.is_tree:
        return layer.rows.matrix[label]
    direction, node = np.zeros(layer.rows.dim, np.float32), label
    while node < len(layer.tree.branches):
        inner, is_right = divmod(int(layer.tree.branches[node]), 2)
        direction += layer.rows.matrix[inner] * (1 if is_right else -1)
        node = layer.n_labels + inner
    return direction


def _word_scores(predictor: Predictor, words: TokenTable, direction: Array) -> Array:
    dictionary = predictor.model.dictionary
    rows = word_rows(
        ngrams_of(predictor.model.settings),
        dictionary.buckets,
        words,
        dictionary.words.find(words.tokens),
    )
    return _scores(predictor, rows, direction)


def _scores(predictor: Predictor, lists: Lists, direction: Array) -> Array:
    rows, padded = predictor.input_rows, Lists.concatenate([lists])
    parts = np.split(np.arange(lists.size), range(_LISTS_AT_ONCE, lists.size, _LISTS_AT_ONCE))
    return np.concatenate(
        [sum_lists(rows, padded, which=part) @ direction for part in parts], dtype=np.float64
    )
