"""Many threads learn as well as one, however few cores they share."""

import multiprocessing
import warnings

import numpy as np
import pytest
from conftest import topic_texts, write_labelled, zipf_rows

import fasttext_py
from fasttext_py import FastTextClassifier, FastTextEmbedder


@pytest.mark.parametrize("loss", ["softmax", "hs"])
def test_a_short_supervised_run_learns_as_much_on_many_threads(loss, tmp_path):
    path = write_labelled(tmp_path / "train.txt", *topic_texts(3000, 4, length=80))
    texts, labels = topic_texts(1000, 4, seed=1, length=80)

    def mean_probability_of_truth(n_threads):
        model = fasttext_py.train_supervised(path, loss=loss, lr=0.03, thread=n_threads, verbose=0)
        ids, probabilities = model.predict_arrays(texts, k=-1)
        true_ids = [model.labels.index(f"__label__topic{label}") for label in labels]
        return probabilities[ids == np.array(true_ids)[:, None]].sum() / len(texts)

    expected = mean_probability_of_truth(1)
    assert 0.3 < expected < 0.95
    for n_threads in (4, 16):
        assert mean_probability_of_truth(n_threads) > 0.85 * expected


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_a_short_embedding_run_learns_as_much_on_many_threads(model):
    texts = topic_texts(20_000, 40)[0]
    one, many = (
        FastTextEmbedder(model=model, dim=16, epoch=2, t=1, n_jobs=n_jobs, random_state=0).fit(
            texts
        )
        for n_jobs in (1, 16)
    )
    assert many.loss_curve_[-1] == pytest.approx(one.loss_curve_[-1], rel=0.03)


def test_the_default_classifier_learns_as_much_on_many_threads():
    train, test = zipf_rows(3000, 20, 1), zipf_rows(3000, 20, 2)
    one, many = (
        FastTextClassifier(n_jobs=n_jobs, random_state=0).fit(*train).score(*test)
        for n_jobs in (1, 16)
    )
    assert one < 0.95 and many > one - 0.015


def threads_of_a_fit(n_jobs):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        return FastTextClassifier(n_jobs=n_jobs).fit(*topic_texts(60))._n_threads


def test_n_jobs_counts_in_a_daemon_process():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(threads_of_a_fit, [2]) == 2
