"""Trains a classifier that is accurate without tuning, and is still a plain fastText model.

Input rows start at zero, and learn at the square of their feature's weight: that equals training
on weighted features and multiplying the weights in afterwards. The output rows start orthonormal.
"""

import functools
from dataclasses import replace

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.shards import Shards
from fasttext_py.model.dictionary import Dictionary
from fasttext_py.model.matrix import count_rows, take_rows
from fasttext_py.model.model import ROW_NOTES, Model, ngrams_of
from fasttext_py.model.settings import Loss, Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.training.classifier.descent import Descender, Descent, descend
from fasttext_py.training.classifier.examples import Examples, examples_of
from fasttext_py.training.classifier.label_tree import arrange_labels
from fasttext_py.training.classifier.pacing import Pacing
from fasttext_py.training.classifier.relevance import Relevance
from fasttext_py.training.classifier.replay import replayed
from fasttext_py.training.classifier.spellings import Spellings
from fasttext_py.training.features import number_features, plain_lister, used_buckets
from fasttext_py.training.growth import with_labels, with_rows
from fasttext_py.training.run import Run
from fasttext_py.training.vocabulary import choose_labels
from fasttext_py.training.weights import zero_output, zero_rows

MOST_DIM = 160

_BIAS_WEIGHT = 8.0  # with several labels a text
_NEARLY_AS_COMMON = 0.8


def train_weighted(
    corpus: Corpus, settings: Settings, multi_label: bool, run: Run, descender: Descender = descend
) -> Model:
    """A model without calibration."""
    settings = settings.without_idle_buckets()
    spellings = Spellings.of(corpus, ngrams_of(settings), settings.min_count, run.n_threads)
    words, lister = spellings.words, functools.partial(spellings.features, n_threads=run.n_threads)
    buckets, features_of = number_features(corpus.shards, lister, words.size, settings.bucket)
    labels, label_counts = choose_labels(corpus, settings)
    word_counts = np.maximum(1, spellings.counts).astype(np.int64)
    dictionary = Dictionary(words, word_counts, labels, label_counts, corpus.n_tokens, buckets)
    n_rows = words.size + len(buckets.slots)
    output = _orthonormal_output(len(labels), settings.dim, run.generator)
    model = Model(settings, dictionary, zero_rows(n_rows, settings.dim), output)

    examples = examples_of(corpus, dictionary, features_of, settings.loss == Loss.ova)
    relevance = _relevance_of(examples, model)
    examples, pacing = Pacing.of(
        examples, _weights_of(relevance, model, multi_label), model, multi_label
    )
    if settings.loss == Loss.hs:
        model, examples = _with_similar_labels_together(model, examples, pacing, run)
    relevance.n_uses[: words.size] = spellings.counts
    return _train_tied(model, spellings, examples, relevance, pacing, settings, run, descender)


def can_continue_weighted(model: Model) -> bool:
    """Whether the model has what `continue_weighted` needs."""
    state = model.arrays.get("pacing")
    return (
        len(model.row_notes) == len(ROW_NOTES)
        and state is not None
        and state.dtype == np.float64
        and len(state) == 3
        and bool(np.all((state > 0) & (state < np.inf)))
    )


def continue_weighted(
    model: Model, corpus: Corpus, settings: Settings, multi_label: bool, run: Run
) -> Model:
    """Train a copy of a model on more texts, adding their words and labels."""
    n_earlier_texts, typical_rows, output_length = model.arrays["pacing"].tolist()
    spellings = Spellings.of(
        corpus,
        ngrams_of(settings),
        settings.min_count,
        run.n_threads,
        model.dictionary.words.tokens,
    )
    words, lister = spellings.words, functools.partial(spellings.features, n_threads=run.n_threads)
    n_known, mixed = model.dictionary.words.size, replayed(corpus, model, run.generator)
    model = _with_output_length(model, output_length)
    model = _with_directions(
        with_labels(model, corpus), len(model.dictionary.labels), run.generator
    )
    model = with_rows(
        model,
        words,
        spellings.counts,
        used_buckets(corpus.shards, lister, words.size, settings.bucket),
    )

    examples = examples_of(
        mixed,
        model.dictionary,
        lambda shard: lister(shard, model.dictionary.buckets),
        settings.loss == Loss.ova,
    )
    recent = _relevance_of(examples, model, int(n_earlier_texts))
    recent.n_uses[: words.size] = 0  # counted with the words
    n_uses, n_texts, scales = (model.row_notes[name] for name in ROW_NOTES)
    relevance = Relevance(int(n_earlier_texts), n_texts, scales, n_uses).plus(recent)
    examples, pacing = Pacing.of(
        examples, _weights_of(relevance, model, multi_label), model, multi_label, typical_rows
    )
    return _train_tied(
        model, spellings, examples, relevance, pacing, settings, run, descend, n_known
    )


def retrain_weighted(model: Model, corpus: Corpus, settings: Settings, run: Run) -> Model:
    """Train a single-label model's rows further, in place, so that they make up for pruned ones."""
    dictionary, model = model.dictionary, _with_output_length(model, 1.0)
    lister = plain_lister(ngrams_of(model.settings), dictionary.words, run.n_threads)
    examples = examples_of(
        corpus,
        dictionary,
        lambda shard: lister(shard, dictionary.buckets),
        settings.loss == Loss.ova,
    )
    examples, pacing = Pacing.of(
        examples, _relevance_of(examples, model).weights, model, multi_label=False
    )
    descent = Descent.of(model, examples, pacing.weighting, settings)
    descend(descent, run)
    return replace(model, output=Rows.of(descent.output.matrix * pacing.mean_scale))


def _relevance_of(examples: Shards[Examples], model: Model, n_earlier_texts: int = 0) -> Relevance:
    measure = functools.partial(
        Relevance.of,
        n_rows=count_rows(model.input),
        n_labels=len(model.dictionary.labels),
        n_earlier_texts=n_earlier_texts,
    )
    return examples.reduce(measure, Relevance.plus)


def _weights_of(relevance: Relevance, model: Model, multi_label: bool) -> Array:
    weights = relevance.weights
    weights[model.dictionary.end_of_text] *= _BIAS_WEIGHT if multi_label else 1
    return weights


def _train_tied(
    model: Model,
    spellings: Spellings,
    examples: Shards[Examples],
    relevance: Relevance,
    pacing: Pacing,
    settings: Settings,
    run: Run,
    descender: Descender,
    n_known_words: int = 0,
) -> Model:
    """Train the rows in place, and give each spelling its own."""
    descent, buckets = (
        Descent.of(model, examples, pacing.weighting, settings),
        model.dictionary.buckets,
    )
    rows, output, kept = descent.input.matrix, descent.output.matrix, 0.0
    if n_known_words:
        # A known word keeps what its row holds besides, such as a pretrained vector.
        tied, own = spellings.untied(descent.input, buckets, run.n_threads)
        kept = (rows[tied] - own) * (tied < n_known_words)[:, None]

    def snapshot() -> Model:
        tied, own = spellings.untied(descent.input, buckets, run.n_threads)
        rows[tied] = own + kept
        return replace(model, output=Rows.of(output * pacing.mean_scale))

    descender(replace(descent, snapshot=snapshot), run)
    if settings.loss != Loss.hs and not pacing.multi_label:
        _favour_the_commonest(
            rows[model.dictionary.end_of_text[0]], output, model.dictionary.label_counts
        )
    state = np.array([relevance.n_all_texts, pacing.typical_rows, _mean_length(output)])
    row_notes = dict(
        zip(ROW_NOTES, (relevance.n_uses, relevance.n_texts, relevance.scales), strict=True)
    )
    return replace(snapshot(), row_notes=row_notes, arrays=model.arrays | {"pacing": state})


def _with_similar_labels_together(
    model: Model, examples: Shards[Examples], pacing: Pacing, run: Run
) -> tuple[Model, Shards[Examples]]:
    labels, counts = model.dictionary.labels, model.dictionary.label_counts
    weights = np.sqrt(pacing.weighting.row_rates)
    order = examples.on_first(
        functools.partial(
            arrange_labels, n_labels=len(labels), weights=weights, generator=run.generator
        )
    )
    dictionary = replace(
        model.dictionary,
        labels=[labels[label] for label in order],
        label_counts=np.ones_like(counts),
    )
    examples = examples.derive(
        lambda some: some.labels.renumbered(np.argsort(order)),
        lambda some, new: replace(some, labels=new),
    )
    return replace(model, dictionary=dictionary, arrays={"label_counts": counts[order]}), examples


def _mean_length(output: Array) -> float:
    return float(np.linalg.norm(output, axis=1).mean())


def _with_output_length(model: Model, length: float) -> Model:
    output = take_rows(model.output)
    return replace(model, output=Rows.of(output * (length / (_mean_length(output) + 1e-30))))


def _with_directions(model: Model, n_old: int, generator: np.random.Generator) -> Model:
    """Give each new output row a direction: a dimension of its own, if the old ones have one."""
    output, old_dim = take_rows(model.output), model.settings.dim
    dim = max(old_dim, min(len(output), MOST_DIM)) if old_dim == n_old else old_dim
    n_added, output = dim - old_dim, np.pad(output, ((0, 0), (0, dim - old_dim)))
    directions = generator.standard_normal((len(output) - n_old, dim))
    directions[:n_added] = np.eye(n_added, dim, old_dim)
    output[n_old:] = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    rows = (
        Rows.of(np.pad(take_rows(model.input), ((0, 0), (0, n_added))), pad=False)
        if n_added
        else model.input
    )
    return replace(
        model, settings=replace(model.settings, dim=dim), input=rows, output=Rows.of(output)
    )


def _favour_the_commonest(bias: Array, output: Array, label_counts: Array) -> None:
    """An empty text is just `</s>`, and can get the priors only if that picks a common label."""
    scores, commonest = output @ bias, label_counts.argmax()
    if label_counts[scores.argmax()] < _NEARLY_AS_COMMON * label_counts[commonest]:
        bias += (1.01 * (scores.max() - scores[commonest])) * output[commonest]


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
