import pickle
from pathlib import Path

import fasttext
import numpy as np
import pytest
from conftest import (
    LOSSES,
    assert_same_labels,
    assert_same_predictions,
    tolerance_of,
    topic_texts,
    word_vectors,
)
from gensim.models.fasttext import load_facebook_vectors
from test_embedding_training import share_of_neighbours_on_topic

import fasttext_py
from fasttext_py import FastTextClassifier, FastTextEmbedder

TEXTS, IDS = map(np.array, topic_texts(1800, 9, length=6))
NEW_TEXTS, NEW_IDS = topic_texts(600, 9, seed=4, length=6)


def assert_fasttext_reads(classifier, path, loss):
    classifier.save(path)
    theirs = fasttext.load_model(str(path))
    ours = fasttext_py.load_model(path)
    assert_same_labels(ours, theirs, NEW_TEXTS[:50])
    if ours._model.calibration is None:
        assert_same_predictions(ours, theirs, NEW_TEXTS[:50], tolerance_of(loss))


@pytest.mark.parametrize("loss", LOSSES)
def test_batches_with_new_words_and_labels_come_close_to_one_fit(loss, tmp_path):
    classifier = FastTextClassifier(loss=loss, bucket=50_000, random_state=0)
    for number, batch in enumerate(np.split(np.arange(1800), 9)):
        batch = batch[IDS[batch] <= 3 * number]
        classifier.partial_fit(TEXTS[batch], IDS[batch])
    assert classifier.classes_.tolist() == list(range(9))
    whole = FastTextClassifier(loss=loss, random_state=0).fit(TEXTS, IDS)
    assert classifier.score(NEW_TEXTS, NEW_IDS) > whole.score(NEW_TEXTS, NEW_IDS) - 0.04
    assert classifier.score([text.upper() for text in NEW_TEXTS], NEW_IDS) > 0.85
    assert_fasttext_reads(classifier, tmp_path / "model.bin", loss)


@pytest.mark.parametrize("loss", ["softmax", "hs"])
def test_a_saved_model_goes_on_as_the_one_in_memory(loss, tmp_path):
    first = FastTextClassifier(loss=loss, random_state=0).fit(TEXTS[:900], IDS[:900])
    first.save(tmp_path / "model.bin")
    saved = (tmp_path / "model.bin").read_bytes()
    others = (
        FastTextClassifier.load(tmp_path / "model.bin").set_params(random_state=0),
        pickle.loads(pickle.dumps(first)),
    )
    expected = first.partial_fit(TEXTS[900:], IDS[900:]).predict_proba(NEW_TEXTS)
    for other in others:
        np.testing.assert_allclose(
            other.partial_fit(TEXTS[900:], IDS[900:]).predict_proba(NEW_TEXTS), expected, atol=1e-3
        )
    assert (tmp_path / "model.bin").read_bytes() == saved


@pytest.mark.parametrize("loss", LOSSES)
def test_fasttexts_models_learn_a_new_label_and_keep_the_old(loss, model_file, tmp_path):
    classifier = FastTextClassifier.load(model_file(fasttext, loss)).set_params(epoch=20, lr=0.5)
    texts, ids = topic_texts(60, seed=2)
    classifier.partial_fit(
        [*texts, *["quite novel words"] * 10], [*(f"topic{id}" for id in ids), *["new"] * 10]
    )
    texts, ids = topic_texts(300, seed=3)
    assert classifier.predict(["novel words"])[0] == "new"
    assert classifier.score(texts, [f"topic{id}" for id in ids]) > 0.9
    assert_fasttext_reads(classifier, tmp_path / "model.bin", loss)
    assert "novel" in fasttext.load_model(str(tmp_path / "model.bin")).words


def test_new_labels_leave_the_old_tree_as_it_is(model_file):
    classifier, texts = (
        FastTextClassifier.load(model_file(fasttext, "hs")),
        topic_texts(50, seed=3)[0],
    )
    before = classifier.predict_proba(texts)
    after = (
        classifier.set_params(lr=1e-12)
        .partial_fit(["a", "b", "c"], ["x", "y", "z"])
        .predict_proba(texts)[:, :6]
    )
    np.testing.assert_allclose(after / after.sum(axis=1, keepdims=True), before, atol=1e-5)


def test_classes_may_be_announced_and_texts_come_one_at_a_time(tmp_path):
    classifier = FastTextClassifier(bucket=10_000, random_state=0).partial_fit(
        TEXTS[:1], IDS[:1], classes=np.arange(9)
    )
    assert classifier.predict_proba(["a"]).shape == (1, 9)
    for text, label in zip(TEXTS[1:150], IDS[1:150], strict=True):
        classifier.partial_fit([text], [label])
    assert classifier.score(NEW_TEXTS, NEW_IDS) > 0.6


def test_several_labels_a_text_keep_their_form():
    classifier = FastTextClassifier(bucket=10_000, random_state=0).partial_fit(
        ["red", "big"] * 50, [["r"], ["b"]] * 50
    )
    classifier.partial_fit(
        ["red old", "big", "old", "red"] * 50, [["r", "o"], ["b"], ["o"], ["r"]] * 50
    )
    assert classifier.predict(["red old", "big"]) == [["o", "r"], ["b"]]


@pytest.mark.parametrize(
    ("labels", "cause"), [(["a"], "type"), ([[1]], "form"), ([1, 2], "labels for 2")]
)
def test_a_refused_batch_leaves_the_model(labels, cause):
    classifier = FastTextClassifier().fit(TEXTS[:200], IDS[:200])
    before = classifier.predict_proba(NEW_TEXTS)
    with pytest.raises(ValueError, match=cause):
        classifier.partial_fit(["text"], labels)
    np.testing.assert_array_equal(classifier.predict_proba(NEW_TEXTS), before)


@pytest.mark.parametrize("kind", [FastTextClassifier, FastTextEmbedder])
def test_a_quantized_model_refuses(kind, tmp_path):
    kind().fit(TEXTS[:99], IDS[:99]).save(tmp_path / "model.ftz")
    with pytest.raises(ValueError, match="quantized"):
        kind.load(tmp_path / "model.ftz").partial_fit(TEXTS, IDS)


@pytest.mark.parametrize("options", [{}, {"maxn": 0}, {"loss": "hs"}, {"model": "cbow"}], ids=str)
def test_word_vectors_learn_new_topics_after_loading(options, tmp_path):
    texts, ids = map(np.array, topic_texts(6000))
    FastTextEmbedder(dim=20, bucket=50_000, random_state=0, **options).partial_fit(
        texts[:3000][ids[:3000] < 4]
    ).save(path := tmp_path / "model.bin")
    embedder = (
        FastTextEmbedder.load(path).set_params(epoch=15, random_state=0).partial_fit(texts[3000:])
    )
    assert share_of_neighbours_on_topic(embedder, texts, ids) > 0.9
    embedder.save(path)
    words = embedder.words_[1:]
    np.testing.assert_allclose(
        word_vectors(fasttext.load_model(str(path)), words), embedder[words], atol=1e-5
    )
    np.testing.assert_allclose(load_facebook_vectors(path)[words], embedder[words], atol=1e-5)


def test_fasttexts_vectors_move_only_where_the_text_touches_them(vector_file):
    theirs = fasttext.load_model(vector_file)
    embedder = FastTextEmbedder(pretrained=vector_file, t=1).partial_fit(
        [f"quux {theirs.words[5]}"] * 50
    )
    before, after = word_vectors(theirs, theirs.words), embedder[theirs.words]
    assert "quux" in embedder and np.abs(after[5] - before[5]).max() > 1e-3
    assert np.median(np.abs(after - before)) < 0.01


@pytest.mark.parametrize(
    "options", [{}, {"loss": "hs"}, {"algorithm": "fasttext", "epoch": 25, "lr": 0.5}], ids=str
)
def test_a_batch_of_only_a_new_label_spares_the_old_ones(options):
    classifier = FastTextClassifier(random_state=0, **options).fit(TEXTS[IDS < 8], IDS[IDS < 8])
    assert classifier.partial_fit(TEXTS[IDS == 8], IDS[IDS == 8]).score(NEW_TEXTS, NEW_IDS) > 0.88


def test_one_batch_may_bring_many_labels():
    texts, ids = map(np.array, topic_texts(3000, 150))
    classifier = FastTextClassifier(bucket=50_000, random_state=0).partial_fit(
        texts[ids < 2], ids[ids < 2]
    )
    assert classifier.partial_fit(texts, ids).score(*topic_texts(500, 150, seed=1)) > 0.9
    assert classifier.settings_["dim"] == 150


def test_a_files_impossible_setting_is_refused(model_file, tmp_path):
    content = bytearray(Path(model_file(fasttext, "ns")).read_bytes())
    content[24:28] = (-48).to_bytes(4, "little", signed=True)
    (tmp_path / "model.bin").write_bytes(content)
    with pytest.raises(ValueError, match="neg must be"):
        FastTextClassifier.load(tmp_path / "model.bin").partial_fit(["a"], ["topic1"])


@pytest.mark.parametrize("kind", ["input", "combined"])
def test_a_combined_file_gives_the_kind_that_is_asked_for(kind, tmp_path):
    FastTextEmbedder(dim=20, random_state=0).fit(TEXTS).save(tmp_path / "model.bin")
    expected = FastTextEmbedder(dim=20, vectors=kind, random_state=0).fit(TEXTS)
    found, words = (
        FastTextEmbedder(pretrained=tmp_path / "model.bin", vectors=kind).fit(),
        expected.words_,
    )
    np.testing.assert_allclose(found[words], expected[words], atol=1e-4)
