"""Many threads learn as well as one, however few cores they share."""

import multiprocessing
import warnings

import numpy as np
import pytest
from conftest import topic_texts, write_labelled, zipf_rows

import fasttext_py
from fasttext_py import FastTextClassifier, FastTextEmbedder
from fasttext_py.cli.main import main
from fasttext_py.text import corpus
from fasttext_py.training.classifier import feature_tally
from fasttext_py.training.classifier.minibatch import schedule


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


@pytest.fixture
def small_parts(monkeypatch):
    """Lets a test's few rows be shared out as a large corpus's are."""
    monkeypatch.setattr(schedule, "_MIN_ROWS_PER_PART", 1)
    monkeypatch.setattr(feature_tally, "_MIN_ROWS_PER_PART", 1)


def saved_bytes(classifier, path):
    # The file also records the parameters, of which this one differs.
    classifier.set_params(n_jobs=None).save(path)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("n_texts", "n_labels", "options"),
    [
        (6000, 2, {}),
        (6000, 19, {}),
        (600, 3, {"early_stopping": True}),
        (600, 5, {"loss": "ns"}),
        (600, 70, {"loss": "hs", "max_size": "100kB"}),
        (3300, 1100, {"dim": 70, "epoch": 1}),
    ],
    ids=str,
)
def test_a_seed_gives_the_same_bytes_on_any_number_of_threads(
    n_texts, n_labels, options, small_parts, tmp_path
):
    texts, labels = zipf_rows(n_texts, n_labels, 1)
    texts[::3] = [text.title() + "!" for text in texts[::3]]
    path = tmp_path / ("model.ftz" if "max_size" in options else "model.bin")
    files = set()
    for n_jobs in (1, 2, 7, 64):
        classifier = FastTextClassifier(n_jobs=n_jobs, random_state=0, bucket=20_000, **options)
        classifier.fit(texts, labels)
        if not {"max_size", "early_stopping"} & options.keys():
            classifier.partial_fit(texts[:200], labels[:200])
        files.add(saved_bytes(classifier, path))
    assert len(files) == 1
    other_seed = classifier.set_params(random_state=1).fit(texts, labels)
    assert saved_bytes(other_seed.set_params(random_state=0), path) not in files


def test_train_writes_the_same_bytes_on_any_number_of_threads(small_parts, monkeypatch, tmp_path):
    monkeypatch.setattr(corpus, "SHARD_BYTES", 600_000)
    data = write_labelled(tmp_path / "train.txt", *zipf_rows(12_000, 6, 1))
    files = set()
    for threads in (["--threads", "1"], ["--threads", "5"], []):
        assert (
            main(["train", str(data), "-o", str(tmp_path / "m.ftz"), "--seed", "3", *threads]) == 0
        )
        files.add((tmp_path / "m.ftz").read_bytes())
    assert len(files) == 1


def threads_of_a_fit(n_jobs):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        return FastTextClassifier(n_jobs=n_jobs).fit(*topic_texts(60))._n_threads


def test_n_jobs_counts_in_a_daemon_process():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(threads_of_a_fit, [2]) == 2
