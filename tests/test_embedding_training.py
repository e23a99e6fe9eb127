"""Skip-gram and CBOW: their gradients, their samplers and what they learn."""

import numba
import numpy as np
import pytest
from conftest import numerical_gradient, topic_texts
from scipy import stats
from scipy.special import log_expit

from fasttext_py import FastTextEmbedder
from fasttext_py.compute.random import new_stream
from fasttext_py.compute.rows import Rows
from fasttext_py.model.settings import Loss, Settings
from fasttext_py.text.corpus import read_corpus
from fasttext_py.text.lists import Lists
from fasttext_py.text.spans import text_blocks
from fasttext_py.training.embedder import descent, schedule
from fasttext_py.training.embedder.windows import (
    ROWS_AT_ONCE,
    Sentences,
    Window,
    train_cbow,
    train_skipgram,
)
from fasttext_py.training.losses import LossFunction, Step, list_target
from fasttext_py.training.run import Run

DIM = 11
# Under hs: the tree (2, 1), 0. Under ns with two words: the one negative is the other word.
LOSS_OF_TARGET = {
    Loss.hs: lambda z, word: -log_expit([[z[1]], [-z[1], z[0]], [-z[1], -z[0]]][word]).sum(),
    Loss.ns: lambda z, word: -log_expit([z[word], -z[1 - word]]).sum(),
}
ROWS_OF_WORD = [[0, 3, 4], [1, 4], [2, 5, 5, 6]]


def run_one_sentence(train, loss_kind, words, inputs, outputs, rate, radius=1):
    loss = LossFunction.of(loss_kind, np.array([9, 4, 2])[: len(outputs)], 1)
    rows = [
        Lists.of(np.array(ROWS_OF_WORD[word]), np.array([len(ROWS_OF_WORD[word])]))
        for word in words
    ]
    sentences = Sentences(
        Lists.of(np.array(words), np.array([len(words)])), Lists.concatenate(rows), rate, rate
    )
    input_rows, output_rows = Rows.of(inputs, pad=False), Rows.of(outputs)
    step = Step.of(loss, DIM, ROWS_AT_ONCE, np.random.default_rng(0))
    summed_loss, n_predictions = train(
        sentences, input_rows, output_rows, loss, Window.of(radius, DIM), step
    )
    return input_rows.matrix, output_rows.matrix, summed_loss, n_predictions


@pytest.mark.parametrize("train", [train_skipgram, train_cbow], ids=["skipgram", "cbow"])
@pytest.mark.parametrize(
    ("loss", "words"), [(Loss.hs, [2, 0, 1, 2, 1, 0]), (Loss.ns, [1, 0, 0, 1, 0])], ids=["hs", "ns"]
)
def test_a_sentence_follows_the_gradient(train, loss, words):
    generator, rate = np.random.default_rng(0), 1e-3
    inputs, outputs = (
        generator.standard_normal((7, DIM)),
        generator.standard_normal((len(set(words)), DIM)),
    )
    predictions = []
    for centre, word in enumerate(words):
        around = words[max(0, centre - 1) : centre] + words[centre + 1 : centre + 2]
        if train is train_skipgram:
            predictions += [(ROWS_OF_WORD[word], other) for other in around]
        else:
            predictions.append(([row for other in around for row in ROWS_OF_WORD[other]], word))

    def loss_at(inputs, outputs, undivided=False):
        # fastText gives each row the hidden vector's whole gradient, not its share of the mean.
        return sum(
            LOSS_OF_TARGET[loss](outputs @ inputs[rows].mean(axis=0), target)
            * (len(rows) if undivided else 1)
            for rows, target in predictions
        )

    new_inputs, new_outputs, summed_loss, n_predictions = run_one_sentence(
        train, loss, words, inputs, outputs, rate
    )
    input_gradient = numerical_gradient(lambda at: loss_at(at, outputs, undivided=True), inputs)
    np.testing.assert_allclose((inputs - new_inputs) / rate, input_gradient, rtol=0.03, atol=0.05)
    output_gradient = numerical_gradient(lambda at: loss_at(inputs, at), outputs)
    np.testing.assert_allclose(
        (outputs - new_outputs) / rate, output_gradient, rtol=0.03, atol=0.05
    )
    assert (summed_loss, n_predictions) == (
        pytest.approx(loss_at(inputs, outputs), rel=0.02),
        len(predictions),
    )


def test_the_window_is_uniform_up_to_its_radius():
    words = [0, 1] * 10_000
    *_, n_predictions = run_one_sentence(
        train_skipgram, Loss.ns, words, np.ones((7, DIM)), np.ones((2, DIM)), 0.0, radius=5
    )
    assert n_predictions / len(words) == pytest.approx(2 * np.mean([1, 2, 3, 4, 5]), rel=0.01)


@numba.njit
def count_negatives(loss, output, step, counts):
    for _ in range(200_000):
        for position in range(1, list_target(loss, np.uint32(3), output, step, np.int64(0))):
            counts[step.listed[position]] += 1


@pytest.mark.parametrize("exponent", [0.0, 0.5, 0.75])
@pytest.mark.parametrize("uses", [1, 2])
def test_negatives_follow_the_power_of_their_counts(exponent, uses):
    word_counts, drawn = 10_000 // np.arange(1, 31), np.zeros(30)
    loss = LossFunction.of(Loss.ns, word_counts, 5, exponent, uses)
    count_negatives(
        loss, Rows.zeros(30, DIM), Step.of(loss, DIM, 0, np.random.default_rng(0)), drawn
    )
    assert drawn[3] == 0 and drawn.sum() == 5 * 200_000
    observed, weights = np.delete(drawn, 3) / uses, np.delete(word_counts, 3) ** exponent
    assert stats.chisquare(observed, weights * observed.sum() / weights.sum()).pvalue > 1e-3


def test_subsampling_keeps_words_at_fasttexts_rate():
    counts = np.array([400_000, 40_000, 4_000, 400])
    tokens = np.random.default_rng(0).permutation(np.repeat(np.arange(4, dtype=np.uint32), counts))
    limits = descent.survival_limits(counts[:3], len(tokens), 1e-2)
    kept = Lists(np.empty_like(tokens), np.zeros(2, np.int64))
    batch = schedule.Batch(tokens, np.arange(4, dtype=np.uint32), 99, np.array([[0, len(tokens)]]))
    descent._subsample(batch, limits, new_stream(np.random.default_rng(0)), kept)
    ratios = 1e-2 / (counts[:3] / len(tokens))
    expected = [*np.minimum(1, np.sqrt(ratios) + ratios), 0]
    np.testing.assert_allclose(
        np.bincount(kept.items[: kept.offsets[1]], minlength=4) / counts, expected, rtol=0.02
    )


def share_of_neighbours_on_topic(embedder, texts, labels):
    topics = {}
    for text, label in zip(texts, labels, strict=True):
        for word in text.split():
            topics.setdefault(word, set()).add(label)
    words = [word for word, seen in topics.items() if len(seen) == 1]
    found = embedder.most_similar(words, k=5)
    return np.mean(
        [
            topics.get(other) == topics[word]
            for word, near in zip(words, found, strict=True)
            for other, _ in near
        ]
    )


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", ["ns", "hs"])
@pytest.mark.parametrize("maxn", [0, 5])
def test_every_variant_learns_the_topics(model, loss, maxn):
    texts, labels = topic_texts(3000)
    embedder = FastTextEmbedder(model=model, loss=loss, maxn=maxn, dim=20, n_jobs=2).fit(texts)
    assert share_of_neighbours_on_topic(embedder, texts, labels) > 0.9
    assert len(embedder.loss_curve_) == embedder.settings_["epoch"]
    assert embedder.loss_curve_[-1] < embedder.loss_curve_[0]


def test_a_corpus_on_one_line_is_shared_out_and_learnt_whole():
    texts, labels = topic_texts(3000)
    one_line = " ".join(np.array(texts)[np.argsort(labels)])
    embedder = FastTextEmbedder(dim=20, n_jobs=2).fit([one_line])
    assert share_of_neighbours_on_topic(embedder, texts, labels) > 0.9

    corpus = read_corpus(text_blocks(["a " * 99_999]), b"__label__", 1)
    (stage,) = schedule.stages_of(corpus, 1, seed=0)
    batches, first_rates, last_rates = zip(
        *schedule.batches_of(stage, corpus, corpus.words, 10**9, Settings(epoch=1), Run.of(0, 8)),
        strict=True,
    )
    assert len(batches) >= 8 and sum(np.diff(batch.passages).sum() for batch in batches) == 100_000
    assert (first_rates[0], last_rates[-1]) == pytest.approx((0.1, 1e-5))
