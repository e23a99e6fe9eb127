"""`train_supervised` and its model, on the inputs that break other tools."""

import pickle

import numpy as np
import pytest
from conftest import LOSSES, topic_texts, write_labelled

import fasttext_py


def train(path, **settings):
    return fasttext_py.train_supervised(path, **{"verbose": 0, "dim": 10, "lr": 0.5, **settings})


@pytest.fixture(scope="module")
def model(model_file):
    return fasttext_py.load_model(model_file(fasttext_py))


def test_rows_sorted_by_label_train_as_well(held_out_topics, tmp_path):
    texts, labels = topic_texts(3000)
    order = np.argsort(labels)
    path = write_labelled(tmp_path / "sorted", np.array(texts)[order], labels[order])
    assert train(path, epoch=1).test(held_out_topics)[1] > 0.95


@pytest.mark.parametrize("separator", ["\n", " </s> ", "\r\n", "\0", " __label__topic1 "])
def test_what_is_no_word_only_separates(model, separator):
    first, second = topic_texts(2, seed=7)[0]
    expected = model.predict(f"{first} {second}", k=-1)
    labels, probabilities = model.predict(first + separator + second, k=-1)
    assert labels == expected[0] and (probabilities == expected[1]).all()


def test_a_batch_is_aligned_and_equals_single_calls(model, unseen_texts):
    labels, probabilities = model.predict(unseen_texts, k=3, threshold=0.05)
    for text, batch_labels, batch_probabilities in zip(
        unseen_texts, labels, probabilities, strict=True
    ):
        one = model.predict(text, k=3, threshold=0.05)
        assert one[0] == tuple(batch_labels) and (one[1] == batch_probabilities).all()
        assert (one[1].dtype, batch_probabilities.dtype) == (np.float64, np.float32)
    assert model.predict([]) == ([], [])


def test_a_threshold_above_every_score_gives_nothing(model):
    labels, probabilities = model.predict("text", threshold=1.5)
    assert labels == () and probabilities.shape == (0,)


@pytest.mark.parametrize("k", [0, -2, 1.5, None])
def test_a_bad_k_is_refused(model, k):
    for text in ("text", ["text"]):
        with pytest.raises(ValueError, match="k"):
            model.predict(text, k=k)


@pytest.mark.parametrize("loss", ["softmax", "hs"])
def test_probabilities_stay_within_one_after_many_epochs(topics, loss):
    _, probabilities = train(topics, epoch=200, lr=1, loss=loss).predict(topic_texts(50)[0], k=-1)
    assert all(
        values.max() <= 1 and values.sum() == pytest.approx(1, abs=1e-4) for values in probabilities
    )


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("thread", [1, 2])
def test_divergence_is_an_error_that_names_the_rate(topics, loss, thread):
    with pytest.raises(ValueError, match=r"diverged at the learning rate lr=1e\+06"):
        train(topics, lr=1e6, loss=loss, thread=thread)


@pytest.mark.parametrize("loss", LOSSES)
def test_one_row_gives_a_model(loss, tmp_path):
    (tmp_path / "data").write_text("__label__only some text")
    assert train(tmp_path / "data", loss=loss).predict("some")[0] == ("__label__only",)


def test_the_end_of_a_very_long_text_is_trained_on(tmp_path):
    filler = "same " * 30_000
    path = write_labelled(
        tmp_path / "data", [filler + "left " * 9000, filler + "right " * 9000], [0, 1]
    )
    assert train(path, epoch=100).predict(["left", "right"])[0] == [
        ["__label__topic0"],
        ["__label__topic1"],
    ]


def test_the_same_seed_gives_the_same_bytes(topics):
    first, again, other = (
        pickle.dumps(train(topics, seed=seed, thread=1, wordNgrams=2)) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_custom_prefix_survives_saving(tmp_path):
    (tmp_path / "data").write_text("#a x y\n#b z\n" * 50)
    train(tmp_path / "data", label_prefix="#").save_model(tmp_path / "model.bin")
    (tmp_path / "data").write_text("#a x y\n#unknown z\nno label\n")
    assert fasttext_py.load_model(tmp_path / "model.bin").test(tmp_path / "data") == (2, 0.5, 0.5)


def test_unknown_and_doubled_arguments_are_refused(topics):
    with pytest.raises(TypeError, match="epochs"):
        train(topics, epochs=3)
    with pytest.raises(TypeError, match="min_count and minCount"):
        train(topics, min_count=1, minCount=2)


def test_a_model_that_cannot_fit_in_memory_is_refused(tmp_path):
    (tmp_path / "data").write_text("__label__a " + " ".join(map(str, range(600_000))))
    with pytest.raises(MemoryError, match="dim=100000"):
        train(tmp_path / "data", dim=100_000, wordNgrams=20, bucket=10**8)
