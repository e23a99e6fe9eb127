"""Learns, from texts that pilot models have not seen, how far a model's scores can be trusted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fasttext_py.compute.memory import Array, offsets_of
from fasttext_py.compute.threads import spans_of
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.calibration import FEATURES, ROWS, Calibration
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.ngram_rows import list_ngram_rows
from fasttext_py.model.settings import Loss
from fasttext_py.prediction.encoder import Encoder
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.prediction.probabilities import log_probabilities, uncalibrated_scores
from fasttext_py.prediction.vectorizer import Vectorizer
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.lists import Lists
from fasttext_py.text.shard import Shard
from fasttext_py.text.tokens import MISSING, TokenTable
from fasttext_py.training.classifier.spellings import are_words

_FOLDS = 5
_FEWEST_UNSEEN, _ENOUGH_HELD_OUT, _MOST_HELD_OUT = 100, 500, 2000
# A pilot learns from a quarter of a large corpus, which tells nearly as much in less time.
_PILOT_SHARE, _LEAST_PILOT_TEXTS = 0.25, 3000
# Scores grow with this power of the texts learnt from, without being more often right for it.
_BOLDNESS = 0.125
_SAMPLED_TEXTS = 500
_CANDIDATES = 48
_LEAST_THRESHOLD = 0.1
_MOST_SCORES_AT_ONCE = 1 << 22
# With few held-out texts, the fit stays near its start: each unit away costs this much loss.
_CAUTION = np.array([1.0, 10.0, 1.0, 0.1])


@dataclass(frozen=True)
class HeldOut:
    """For each held-out text, the scores of its likeliest labels, and which of them are true."""

    scores: Array
    truths: Array
    n_features: Array
    n_truths: Array
    weights: Array

    @classmethod
    def of(cls, parts: Iterable[tuple[Array, ...]]) -> "HeldOut":
        """From the fields of several batches."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def score_held_out(
    shard: Shard,
    n_all_texts: int,
    train: Callable[[Corpus], Model],
    multi_label: bool,
    is_size_limited: bool,
    generator: np.random.Generator,
) -> HeldOut | None:
    """Train on part of `shard` and score the rest, several times if it is small. None if tiny."""
    n_texts = shard.texts.size
    order = _evenly_mixed(shard.labels.of_texts, generator)
    fold_size = min(n_texts // _FOLDS, _MOST_HELD_OUT)
    # A limit would prune a small pilot far less than the model.
    n_learnt = max(_LEAST_PILOT_TEXTS, int(n_all_texts * (1 if is_size_limited else _PILOT_SHARE)))
    parts: list[tuple[Array, ...]] = []
    for start in range(0, min(_ENOUGH_HELD_OUT, fold_size * _FOLDS), max(1, fold_size)):
        held, rest = np.split(np.roll(order, -start), [fold_size])
        learnt = Corpus.single(shard.select(rest[:n_learnt]))
        # The model will know every label, so a text of one that the pilot lacks tells nothing.
        labels = shard.labels.of_texts.take(held)
        n_learnt_labels = labels.where(learnt.label_counts[labels.items] > 0).sizes
        held = held[(n_learnt_labels > 0) | (labels.sizes == 0)]
        if learnt.n_labelled and len(held):
            parts += _score(Predictor(train(learnt)), shard, held, multi_label)
    if not parts:
        return None
    held_out = HeldOut.of(parts)
    growth = min(n_all_texts / min(n_learnt, n_texts - fold_size), 1 / _PILOT_SHARE)
    return replace(held_out, scores=held_out.scores * growth**_BOLDNESS)


def _evenly_mixed(labels: Lists, generator: np.random.Generator) -> Array:
    """A random order of the texts in which every stretch has each label's share of them."""
    groups = np.zeros(labels.size, np.int64)
    groups[labels.owners] = 1 + labels.items
    order, sizes = np.lexsort((generator.random(labels.size), groups)), np.bincount(groups)
    groups = groups[order]
    ranks = np.arange(labels.size) - offsets_of(sizes)[groups]
    return order[np.argsort((ranks + generator.random(labels.size)) / sizes[groups])]


def score_unseen(model: Model, shard: Shard, multi_label: bool) -> HeldOut | None:
    """Score the texts that are no repeats of learnt ones. None if few have a known label."""
    sampled = shard.sample(_MOST_HELD_OUT)
    unseen = sampled[_have_new_features(model, shard.words, shard.texts.take(sampled))]
    if len(unseen) < _FEWEST_UNSEEN:
        return None
    predictor = Predictor(replace(model, tokenizer=None))
    held_out = HeldOut.of(_score(predictor, shard, unseen, multi_label))
    return held_out if np.count_nonzero(held_out.n_truths) >= _FEWEST_UNSEEN else None


def _have_new_features(model: Model, words: TokenTable, texts: Lists) -> Array:
    """Which texts have a word or a word n-gram that no learnt text had."""
    ngrams, dictionary = ngrams_of(model.settings), model.dictionary
    tokens = words.tokens
    is_new = (dictionary.words.find(tokens) == MISSING) & are_words(tokens, np.ones(words.size))
    are_new = texts.where(is_new[texts.items]).sizes > 0
    if ngrams.word_ngrams > 1:
        rows = list_ngram_rows(ngrams, dictionary.buckets, words, texts, 1)
        n_known = rows.where(model.row_notes["row_texts"][rows.items] > 0).sizes
        are_new |= n_known < list_ngram_rows(ngrams, BucketIndex.complete(0), words, texts, 1).sizes
    return are_new


def precision_at_one(model: Model, shard: Shard) -> float:
    """The share of texts, by weight, whose likeliest label is right. They are split already."""
    texts = shard.spell_out(np.arange(shard.texts.size))
    best = Predictor(replace(model, tokenizer=None)).rank(texts, 1, guess_empty=True).labels.items
    true = shard.labels.of_texts.renumbered(model.dictionary.label_ids(shard.labels.names))
    return float(
        np.average(true.contain(best), weights=shard.weights if len(shard.weights) else None)
    )


def _score(
    predictor: Predictor, shard: Shard, texts: Array, multi_label: bool
) -> Iterator[tuple[Array, ...]]:
    label_ids = predictor.model.dictionary.label_ids(shard.labels.names)
    for span in spans_of(len(texts), max(1, _MOST_SCORES_AT_ONCE // predictor.n_labels)):
        some = texts[slice(*span)]
        scores, n_features = uncalibrated_scores(predictor, shard.spell_out(some))
        labels = shard.labels.of_texts.take(some).renumbered(label_ids)
        truths = np.zeros(scores.shape, bool)
        truths[labels.owners, labels.items] = True
        n_kept = min(_CANDIDATES, predictor.n_labels)
        # A softmax needs the true label's score, however low. Sigmoids need an unbiased sample.
        kept = np.argpartition(
            np.where(truths & (not multi_label), -np.inf, -scores), n_kept - 1, axis=1
        )[:, :n_kept]
        yield (
            np.take_along_axis(scores, kept, 1),
            np.take_along_axis(truths, kept, 1),
            n_features,
            labels.sizes,
            shard.weights[some] if len(shard.weights) else np.ones(len(some)),
        )


def _fit_calibration(
    held_out: HeldOut | None, exponent: float, typical_features: float, multi_label: bool
) -> Calibration:
    """The likeliest calibration, starting from this exponent and from scores left as they are."""
    from scipy.optimize import minimize  # slow to import, and only needed here

    def calibration_at(offsets: Array) -> Calibration:
        power = exponent + offsets[1]
        log_scale = offsets[0] - power * np.log(typical_features)
        rivalry_and_bias = (1 + offsets[2], 1 + offsets[3]) if multi_label else ()
        return Calibration(*map(float, (log_scale, power, *rivalry_and_bias)))

    start = np.zeros(4 if multi_label else 2)
    if held_out is None:
        return calibration_at(start)

    weights = np.broadcast_to(held_out.weights[:, None], held_out.scores.shape)

    def mean_loss(offsets: Array) -> float:
        logits = calibration_at(offsets).logits(held_out.scores, held_out.n_features, multi_label)
        loss = -log_probabilities(logits, multi_label)[held_out.truths] @ weights[held_out.truths]
        if multi_label:
            loss -= (
                log_probabilities(-logits[~held_out.truths], multi_label)
                @ weights[~held_out.truths]
            )
        return float(loss + _CAUTION[: len(offsets)] @ offsets**2) / len(logits)

    bounds = [(-8, 8), (-1, 1), (-1, 1), (-20, 20)][: len(start)]
    calibration = calibration_at(
        minimize(mean_loss, start, bounds=bounds, options={"ftol": 1e-5}).x
    )
    return (
        replace(calibration, threshold=_best_threshold(calibration, held_out))
        if multi_label
        else calibration
    )


def _best_threshold(calibration: Calibration, held_out: HeldOut) -> float:
    """For calibrated probabilities, the F1 is best at a threshold of half that F1."""
    logits = calibration.logits(held_out.scores, held_out.n_features, multi_label=True)
    hits = np.cumsum(held_out.truths.ravel()[np.argsort(-logits.ravel())])
    f1 = 2 * hits / (np.arange(1, len(hits) + 1) + held_out.n_truths.sum())
    return float(max(_LEAST_THRESHOLD, f1.max() / 2))


def calibrate(
    model: Model, shard: Shard, held_out: HeldOut | None, multi_label: bool
) -> tuple[Calibration, float]:
    """A model's calibration, and the factor on its scores that best replaces it."""
    vectorizer = Vectorizer(Encoder.of(model))  # the shard is split already
    counts, loss = (
        vectorizer.encode(shard.spell_out(shard.sample(_SAMPLED_TEXTS)))[1],
        model.settings.loss,
    )
    typical = np.median(counts[:, FEATURES], keepdims=True)
    # Flat losses train on a sum over the root of its length, where fastText takes the mean.
    calibration = _fit_calibration(
        held_out, 0.0 if loss == Loss.hs else 0.5, float(typical[0]), multi_label
    )
    # For readers that ignore the calibration, the rows themselves should suit a typical text.
    kept_share = (counts[:, ROWS].sum() + 1) / (counts[:, FEATURES].sum() + 1)
    return calibration, float(
        calibration.factors(typical)[0] * kept_share
    ) if loss == Loss.softmax else 1.0
