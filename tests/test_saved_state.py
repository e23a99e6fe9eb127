"""What `save` and `load` keep, and the models that earlier releases wrote."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import fasttext
import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_labels, topic_texts, write_labelled

import fasttext_py
from fasttext_py import FastTextClassifier
from fasttext_py.formats.writer import write_model
from fasttext_py.text.lists import Lists

STORED = Path(__file__).parent / "stored"
STORED_ANSWERS = json.loads((STORED / "trailer-1.json").read_text())
STORED_TEXTS = [*topic_texts(4, 3, seed=2, length=5)[0], ""]


def reloaded(classifier, path):
    classifier.save(path)
    return FastTextClassifier.load(path)


@pytest.mark.parametrize("name", STORED_ANSWERS)
def test_models_of_trailer_version_1_answer_alike_also_when_saved_again(name, tmp_path):
    classifier = FastTextClassifier.load(STORED / f"trailer-1-{name}")
    for model in (classifier, reloaded(classifier, tmp_path / name)):
        np.testing.assert_allclose(
            model.predict_proba(STORED_TEXTS), STORED_ANSWERS[name], atol=1e-5
        )


def test_a_pickle_with_trailer_version_1_answers_alike_and_learns_more():
    classifier = pickle.loads((STORED / "trailer-1-softmax.pickle").read_bytes())
    expected = STORED_ANSWERS["softmax.bin"]
    np.testing.assert_allclose(classifier.predict_proba(STORED_TEXTS), expected, atol=1e-5)
    assert (
        classifier.partial_fit(*topic_texts(200, 4, seed=1)).score(*topic_texts(200, 4, seed=2))
        > 0.9
    )


@pytest.mark.parametrize("name", ["softmax", "tree", "unicode", "plain", "multi-label"])
def test_models_of_trailer_version_1_learn_a_new_label_and_keep_the_old(name, tmp_path):
    classifier = FastTextClassifier.load(STORED / f"trailer-1-{name}.bin").set_params(
        random_state=0
    )
    if name == "plain":
        classifier.set_params(epoch=30, lr=0.5)
    texts, ids = map(np.array, topic_texts(240, 4, seed=1))
    texts, ids = texts[ids == 3], ids[ids == 3]
    classifier.partial_fit(texts, [[3]] * len(ids) if name == "multi-label" else ids)
    classifier = reloaded(classifier, tmp_path / "model.bin")
    texts, ids = topic_texts(400, 4, seed=3)
    assert (
        np.mean(classifier.classes_[classifier.predict_proba(texts).argmax(axis=1)] == ids) > 0.88
    )
    if name != "unicode":
        path = str(tmp_path / "model.bin")
        assert_same_labels(fasttext_py.load_model(path), fasttext.load_model(path), texts)


@pytest.mark.parametrize("name", ["model.bin", "model.ftz"])
def test_load_keeps_what_was_set_and_fitted(name, tmp_path):
    texts, ids = topic_texts(300, 3)
    table = pd.DataFrame({"title": texts, "body": texts})
    settings = {"class_weight": {0: 2, 2: 0.5}, "epoch": 7, "early_stopping": True, "maxn": 4}
    classifier = FastTextClassifier(random_state=3, **settings).fit(table, [[id] for id in ids])
    classifier.threshold_ = 0.9
    loaded = reloaded(reloaded(classifier, tmp_path / name), tmp_path / name)
    assert loaded.get_params() == classifier.get_params()
    for attribute in vars(classifier):
        if attribute.endswith("_"):
            np.testing.assert_equal(getattr(loaded, attribute), getattr(classifier, attribute))
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(table[["body"]])
    if name == "model.bin":
        assert loaded.partial_fit(table, [[id] for id in ids]).threshold_ == 0.9


@pytest.mark.parametrize("source", ["estimator", "command", "fastText", "version 1"])
def test_a_loaded_model_chooses_anew_when_it_is_fitted_again(source, model_file, command, tmp_path):
    path = tmp_path / "model.ftz"
    if source == "estimator":
        FastTextClassifier().fit(*topic_texts(100, 2)).save(path)
    elif source == "command":
        command("train", write_labelled(tmp_path / "data", *topic_texts(100, 2)), "-o", path)
    else:
        path = model_file(fasttext) if source == "fastText" else STORED / "trailer-1.ftz"
    loaded = FastTextClassifier.load(path)
    assert loaded.get_params() == FastTextClassifier().get_params()
    assert loaded.fit(*topic_texts(800, 40)).settings_["dim"] == 40


def test_options_of_train_become_the_loaded_estimators_parameters(topics, command, tmp_path):
    command("train", topics, "-o", tmp_path / "m.ftz", "--loss", "hs", "--max-size", "20kB")
    expected = FastTextClassifier(loss="hs", max_size=20_000).get_params()
    assert FastTextClassifier.load(tmp_path / "m.ftz").get_params() == expected


def test_a_file_names_no_other_file(tmp_path):
    fasttext_py.FastTextEmbedder(dim=8).fit(topic_texts(200)[0]).save(tmp_path / "private.vec")
    classifier = FastTextClassifier(pretrained=tmp_path / "private.vec").fit(*topic_texts(100))
    classifier.save(tmp_path / "model.ftz")
    assert b"private" not in (tmp_path / "model.ftz").read_bytes()


DAMAGES = {
    "log_scale": lambda model: replace(
        model, calibration=model.calibration._replace(log_scale=1e4)
    ),
    "exponent": lambda model: replace(model, calibration=model.calibration._replace(exponent=500)),
    "smoothing": lambda model: replace(model, calibration=model.calibration._replace(smoothing=1)),
    "bias": lambda model: replace(model, calibration=model.calibration._replace(bias=np.nan)),
    "threshold": lambda model: replace(model, notes={"threshold": "high"}),
    "training state": lambda model: model.with_state(intercept_scale=0.0),
    "state is malformed": lambda model: model.with_state(
        label_samples=Lists.of(np.array([10**6]), np.array([1, 0]))
    ),
}


@pytest.mark.parametrize("cause", DAMAGES)
def test_an_impossible_trailer_is_refused(cause, tmp_path):
    model = FastTextClassifier().fit(*topic_texts(30, 2))._model
    write_model(DAMAGES[cause](model), tmp_path / "model.bin")
    with pytest.raises(ValueError, match=cause):
        FastTextClassifier.load(tmp_path / "model.bin")


def test_nothing_is_written_that_cannot_be_read(tmp_path):
    model = FastTextClassifier().fit(*topic_texts(30, 2))._model
    with pytest.raises(ValueError, match="no file holds"):
        write_model(replace(model, arrays={"classes": np.array([1j])}), tmp_path / "model.bin")
    assert list(tmp_path.iterdir()) == []
