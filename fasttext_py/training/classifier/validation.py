"""Scores held-out texts, for calibration, early stopping, tuning and the reported score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.calibration import FEATURES, ROWS
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.ngram_rows import list_ngram_rows
from fasttext_py.prediction.logits import OutputLayer, score_hidden
from fasttext_py.prediction.token_ids import encode_shard
from fasttext_py.text.corpus import Corpus, CorpusCounts
from fasttext_py.text.shard import Shard
from fasttext_py.text.tokens import MISSING
from fasttext_py.training.classifier.recipe import Recipe
from fasttext_py.training.classifier.spellings import are_words
from fasttext_py.training.classifier.splitting import Splitter

_EXACT_COLUMNS, _SAMPLED_COLUMNS = 32, 16
_MAX_SCORES_AT_ONCE = 1 << 18
_MAX_UNLEARNT_TEXTS = 10_000


@dataclass(frozen=True)
class HeldOutScores:
    """A row for each held-out text.

    The first columns are its true labels and its likeliest others. Each later column stands for a
    range of ranks, so that sums over thousands of labels stay unbiased and cheap.
    """

    scores: Array  # what a `Calibration` takes
    intercepts: Array  # the part of each score that comes from `</s>`
    is_true: Array
    n_features: Array
    weights: Array
    is_right: Array  # whether the likeliest label is true
    has_labels: Array
    # The final model knows every label, so a text whose labels a validation model lacks is a miss
    # that says nothing about calibration.
    is_learnable: Array

    @classmethod
    def concatenate(cls, parts: Sequence["HeldOutScores"]) -> "HeldOutScores":
        """The rows of all `parts`."""
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def learnable(self) -> "HeldOutScores":
        """The rows that say something about calibration."""
        which = self.is_learnable
        return HeldOutScores(*(getattr(self, field.name)[which] for field in fields(self)))

    def scaled(self, factor: float) -> "HeldOutScores":
        """The rows with `factor` times larger scores."""
        return replace(self, scores=factor * self.scores, intercepts=factor * self.intercepts)

    @property
    def precision_at_one(self) -> float:
        """The share of the labelled texts, by weight, whose likeliest label is true."""
        labelled_weight = self.weights @ self.has_labels
        return float(self.weights @ self.is_right / labelled_weight) if labelled_weight else 0.0


@dataclass(frozen=True)
class Validation:
    """What validation models said about texts that they had not learnt."""

    held_out: HeldOutScores
    multiplicities: Array  # the labels that each column stands for
    n_learnt: int  # the texts that a validation model learnt from
    n_checked: int = 0  # the texts among which copies were counted
    n_copies: int = 0

    @classmethod
    def of(
        cls, model: Model, held: Shard, learnt: CorpusCounts | None = None, n_threads: int = 1
    ) -> "Validation":
        """Score `held`, which is in the model's tokens. `learnt` is what it learnt last."""
        layer = OutputLayer.of(replace(model, calibration=None))
        ranks, multiplicities = _columns(layer.n_labels)
        hidden, counts = encode_shard(model, held, n_threads)
        label_ids = model.dictionary.exact_label_ids(held.labels.names)
        if learnt is not None:
            counts_of = dict(zip(learnt.label_names, learnt.label_counts, strict=True))
            is_unlearnt = np.array([not counts_of.get(name) for name in held.labels.names])
            label_ids[is_unlearnt & (model.true_label_counts[label_ids] <= 1)] = -1
        labels = held.labels.of_texts.renumbered(label_ids)
        has_labels = held.labels.of_texts.sizes > 0
        weights = held.weights if len(held.weights) else np.ones(labels.size)
        bias_row = take_rows(model.input, model.dictionary.end_of_text).sum(axis=0)
        intercepts = layer.rows.matrix @ bias_row * (not layer.is_tree)

        def score(texts: Array) -> HeldOutScores:
            scores = score_hidden(layer, Rows.of(hidden.matrix[texts]), counts[texts])
            n_features = np.maximum(1, counts[texts, FEATURES])
            if not layer.is_tree:
                scores *= (counts[texts, ROWS] / n_features)[:, None]
            true = labels.take(texts)
            is_true = np.zeros(scores.shape, bool)
            is_true[true.owners, true.items] = True
            kept = np.argsort(np.where(is_true, -np.inf, -scores), axis=1)[:, ranks]
            return HeldOutScores(
                scores=np.take_along_axis(scores, kept, 1),
                intercepts=(intercepts[kept] / n_features[:, None]).astype(np.float32),
                is_true=np.take_along_axis(is_true, kept, 1),
                n_features=n_features,
                weights=weights[texts],
                is_right=true.contain(scores.argmax(axis=1)),
                has_labels=has_labels[texts],
                is_learnable=(true.sizes > 0) | ~has_labels[texts],
            )

        spans = spans_of(labels.size, max(1, _MAX_SCORES_AT_ONCE // layer.n_labels))
        parts = parallel_map(lambda _, span: score(np.arange(*span)), spans, n_threads)
        return cls(
            HeldOutScores.concatenate(parts), multiplicities, learnt.n_texts if learnt else 0
        )


def min_held_texts(corpus: CorpusCounts, recipe: Recipe) -> int:
    """How many texts to hold out. Those without a label say little about probabilities."""
    return recipe.min_validation_texts * corpus.n_texts // corpus.n_labelled


def cross_validate(
    splitter: Splitter,
    learn: Callable[[Corpus], Model],
    min_held: int,
    max_learnt: int | None = None,
) -> Validation | None:
    """`learn` from the rest of each fold, and score the fold. None if there are too few texts."""
    folds = []
    for held, rest in splitter.folds(min_held, max_learnt):
        if rest.n_labelled:
            folds.append(Validation.of(learn(rest), held, rest))
    if not folds:
        return None
    held_out = HeldOutScores.concatenate([fold.held_out for fold in folds])
    return replace(
        folds[0], held_out=held_out, n_checked=splitter.n_texts, n_copies=splitter.n_copies
    )


def unlearnt_texts(model: Model, shard: Shard) -> Shard:
    """A sample of the texts that have a word or a word n-gram that no learnt text had."""
    sampled = shard.sample(_MAX_UNLEARNT_TEXTS)
    texts, tokens = shard.texts.take(sampled), shard.words.tokens
    ngrams, dictionary = ngrams_of(model.settings), model.dictionary
    is_new = (dictionary.words.find(tokens) == MISSING) & are_words(tokens, np.ones(tokens.size))
    n_new = texts.sums(is_new)
    if ngrams.word_ngrams > 1:
        rows = list_ngram_rows(ngrams, dictionary.buckets, shard.words, texts, 1)
        n_ngrams = list_ngram_rows(ngrams, BucketIndex.complete(0), shard.words, texts, 1).sizes
        n_new += n_ngrams - rows.sums(model.state.features.n_texts > 0)
    return shard.select(sampled[n_new > 0])


def _columns(n_labels: int) -> tuple[Array, Array]:
    """The ranks that are kept, and how many labels each stands for."""
    n_exact = min(n_labels, _EXACT_COLUMNS)
    sampled_edges = np.rint(np.geomspace(n_exact, n_labels, _SAMPLED_COLUMNS + 1))
    edges = np.union1d(np.arange(n_exact), sampled_edges).astype(np.int64)
    return (edges[:-1] + edges[1:] - 1) // 2, np.diff(edges).astype(np.float32)
