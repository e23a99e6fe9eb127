"""Models with many labels, whose batches are scored as matrix products."""

import os
import platform

import fasttext
import numpy as np
import pytest
from conftest import assert_same_predictions, run_python, topic_texts, write_labelled

import fasttext_py

N_LABELS = 203
TEXTS = [*topic_texts(70, N_LABELS, seed=4)[0], "", "unknown"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    data = write_labelled(folder / "train.txt", *topic_texts(2000, N_LABELS))
    model = fasttext_py.train_supervised(data, dim=37, epoch=30, lr=2, thread=1, verbose=0)
    model.save_model(folder / "model.bin")
    return str(folder / "model.bin")


def test_the_probabilities_are_fasttexts(path):
    ours, theirs = fasttext_py.load_model(path), fasttext.load_model(path)
    assert_same_predictions(ours, theirs, TEXTS)
    assert ours.predict(TEXTS)[0] == theirs.predict(TEXTS)[0]


@pytest.mark.parametrize("n_texts", [3, 4, 5, 31, 33, len(TEXTS)])
def test_a_text_scores_the_same_in_a_batch_of_any_size(n_texts, path):
    model, texts = fasttext_py.load_model(path), TEXTS[-n_texts:]
    for text, labels, probabilities in zip(texts, *model.predict(texts, k=-1), strict=True):
        alone = model.predict(text, k=-1)
        assert tuple(labels) == alone[0] and probabilities.tolist() == alone[1].tolist()


@pytest.mark.parametrize("request_", [{}, {"threshold": 1e-4}, {"labels": slice(0, None, 3)}])
def test_long_rankings_start_as_short_ones_do(request_, path):
    model = fasttext_py.load_model(path)
    if "labels" in request_:
        request_ = {"labels": model.labels[request_["labels"]]}
    short, long, whole = (model.predict(TEXTS, k=k, **request_)[0] for k in (90, 150, -1))
    assert short == [labels[:90] for labels in whole] and long == [labels[:150] for labels in whole]


def test_ties_come_in_the_order_of_the_labels(path):
    model = fasttext_py.load_model(path)
    outputs = model.get_output_matrix()
    model.set_matrices(model.get_input_matrix(), np.resize(outputs[:2], outputs.shape))
    ranked = model.predict_arrays(TEXTS[:1], k=-1)[0][0].tolist()
    evens, odds = list(range(0, N_LABELS, 2)), list(range(1, N_LABELS, 2))
    assert ranked in (evens + odds, odds + evens)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names a processor")
def test_narrower_registers_give_the_same_product():
    code = """
import numpy as np
from fasttext_py.compute import products
from fasttext_py.compute.rows import Rows
import numba
left, right = np.random.default_rng(0).normal(size=(2, 7, 19))
dots, ids = Rows.zeros(8, 7), np.arange(8, dtype=np.uint32) % 7
multiply = numba.njit(lambda *arguments: products.multiply_block(*arguments))
multiply(Rows.of(left), ids, 7, Rows.of(right), 2, 7, dots)
print(products.TILE_VECTORS, np.allclose(dots.matrix[:5], right[2:] @ left.T, atol=1e-5))
"""
    target = {"NUMBA_CPU_NAME": "x86-64-v2", "NUMBA_CPU_FEATURES": ""}
    assert run_python(code, env=os.environ | target).stdout == "2 True\n"
