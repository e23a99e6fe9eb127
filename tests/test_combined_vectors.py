"""Combining input and output vectors, and taking them apart again for further training."""

import pickle
from itertools import pairwise
from pathlib import Path

import fasttext
import numpy as np
import pytest
from conftest import topic_texts, word_vectors
from gensim.models.fasttext import load_facebook_model, save_facebook_model
from scipy.linalg import fractional_matrix_power

from fasttext_py import FastTextEmbedder

STORED = Path(__file__).parent / "stored"
TEXTS, _ = topic_texts(2000)
UNSEEN = ["kalomi", "руσητé"]
WHITENED_DIM, PLAIN_DIM = 12, 20  # the second has too few words a column


def fit(dim, **settings):
    return FastTextEmbedder(dim=dim, epoch=10, random_state=0, **settings).fit(TEXTS)


@pytest.mark.parametrize("dim", [WHITENED_DIM, PLAIN_DIM])
def test_the_kinds_of_vectors_are_what_they_say(dim, tmp_path):
    fit(dim, vectors="input").save(tmp_path / "model.bin")
    theirs = fasttext.load_model(str(tmp_path / "model.bin"))
    words, counts = theirs.get_words(include_freq=True)
    inputs, outputs = word_vectors(theirs, words), theirs.get_output_matrix()
    np.testing.assert_allclose(fit(dim, vectors="output")[words], outputs, atol=1e-6)

    weights = counts**0.75
    inputs, outputs = (rows - np.average(rows, 0, weights) for rows in (inputs, outputs))
    lengths = np.linalg.norm(inputs, axis=1) / np.linalg.norm(outputs, axis=1)
    expected = inputs + 0.4 * lengths[:, None] * outputs
    if dim == WHITENED_DIM:
        covariance = expected.T @ (weights[:, None] * expected)
        relative = covariance / covariance.diagonal().mean()
        assert np.linalg.eigvalsh(relative).min() > 1e-3
        expected = expected @ fractional_matrix_power(relative, -0.25)
    from_file = FastTextEmbedder(pretrained=tmp_path / "model.bin", vectors="combined").fit()
    for combined in (fit(dim), from_file):
        np.testing.assert_allclose(combined[words], expected, atol=1e-4)


@pytest.mark.parametrize("dim", [WHITENED_DIM, PLAIN_DIM])
def test_a_file_of_combined_vectors_gives_back_the_whole_model(dim, tmp_path):
    pickle.loads(pickle.dumps(fit(dim))).save(tmp_path / "combined.bin")
    separated = FastTextEmbedder(pretrained=tmp_path / "combined.bin", vectors="input").fit()
    models = []
    for embedder in (separated, fit(dim, vectors="input")):
        embedder.save(tmp_path / "input.bin")
        models.append(fasttext.load_model(str(tmp_path / "input.bin")))
    np.testing.assert_allclose(*(model.get_input_matrix() for model in models), atol=1e-4)
    np.testing.assert_array_equal(*(model.get_output_matrix() for model in models))


@pytest.mark.parametrize("dim", [WHITENED_DIM, PLAIN_DIM])
def test_gensim_reads_them_and_trains_them_further(dim, tmp_path):
    embedder, path = fit(dim), str(tmp_path / "model.bin")
    embedder.save(path)
    words = embedder.words_[1:] + UNSEEN
    np.testing.assert_allclose(
        word_vectors(fasttext.load_model(path), words), embedder[words], atol=1e-5
    )
    theirs = load_facebook_model(path)
    np.testing.assert_allclose(theirs.wv[words], embedder[words], atol=1e-5)

    more = [[*text.split(), "novel"] for text in TEXTS[:50]]
    theirs.build_vocab(more, update=True)
    theirs.train(more, total_examples=len(more), epochs=1)
    save_facebook_model(theirs, path)
    again = FastTextEmbedder.load(path).set_params(lr=1e-9).partial_fit(TEXTS[:5])
    cosines = [again.similarity(a, b) - theirs.wv.similarity(a, b) for a, b in pairwise(words)]
    assert "novel" in again and np.abs(cosines).mean() < 0.1


def test_combined_vectors_of_0_1_0_go_on_training():
    """The table has the input vectors that 0.1.0 itself takes from the file."""
    path, expected = (
        STORED / "combined-0.1.0.bin",
        FastTextEmbedder.load(STORED / "combined-0.1.0.vec"),
    )
    words = expected.words_
    separated = FastTextEmbedder(pretrained=path, vectors="input").fit()
    np.testing.assert_allclose(separated[words], expected[words], atol=1e-4)
    before = FastTextEmbedder(pretrained=path, vectors="combined").fit()
    after = FastTextEmbedder.load(path).set_params(random_state=0).partial_fit(TEXTS[:100])
    changes = [after.similarity(a, b) - before.similarity(a, b) for a, b in pairwise(words)]
    assert 0 < np.abs(changes).mean() < 0.15


def test_a_pickle_of_0_1_0_goes_on_training():
    embedder = pickle.loads((STORED / "embedder-0.1.0.pickle").read_bytes())
    assert "novel" in embedder.partial_fit(["novel words"]) and not embedder.get_params()["phrases"]
