"""A calibrated model gives one probability through every interface, in fastText's order."""

import csv
import io
import json

import fasttext
import numpy as np
import pytest
from conftest import assert_same_labels, write_labelled, zipf_rows
from test_shapes import multi_label_rows, with_wrong_labels

import fasttext_py
from fasttext_py import FastTextClassifier

TEXTS, IDS = zipf_rows(200, 5, 2, length=5)


@pytest.fixture(scope="module", params=["softmax", "hs", "ova", "multi-label", "stored"])
def model(request, tmp_path_factory):
    """A file, its labels, and the estimator's probabilities of `TEXTS`."""
    path = tmp_path_factory.mktemp("models") / "model.ftz"
    if request.param == "multi-label":
        texts, truths = multi_label_rows(600, 5, 1)
        lists = [[f"topic{label}" for label in np.flatnonzero(row)] for row in truths]
        FastTextClassifier(random_state=0).fit(texts, lists).save(path)
    elif request.param == "stored":
        path = request.path.parent / "stored" / "trailer-1.ftz"
    else:
        texts, ids = with_wrong_labels(*zipf_rows(600, 5, 1), 0.2)
        classifier = FastTextClassifier(loss=request.param, random_state=0)
        classifier.fit(texts, [f"topic{label}" for label in ids]).save(path)
    classifier = FastTextClassifier.load(path)
    return path, classifier.classes_.astype(str), classifier.predict_proba(TEXTS)


def test_fasttexts_interface_gives_the_estimators_probabilities(model):
    path, names, expected = model
    loaded, order = fasttext_py.load_model(path), np.argsort(-expected, kind="stable")
    labels, probabilities = loaded.predict(list(TEXTS), k=-1)
    assert [row[0] for row in labels] == [f"__label__{name}" for name in names[order[:, 0]]]
    np.testing.assert_allclose(probabilities, np.take_along_axis(expected, order, 1), atol=1e-5)
    np.testing.assert_array_equal(loaded.predict(TEXTS[0], k=-1)[1], probabilities[0])
    threshold = np.median(expected.max(axis=1)) + 1e-4
    n_given = [len(row) for row in loaded.predict(list(TEXTS), -1, threshold)[0]]
    assert n_given == (expected >= threshold).sum(axis=1).tolist()
    assert_same_labels(loaded, fasttext.load_model(str(path)), list(TEXTS))


def test_every_command_gives_them_and_applies_thresholds_to_them(model, command, tmp_path):
    path, names, expected = model
    best, lines = expected.max(axis=1), "\n".join(TEXTS)
    (tmp_path / "data.csv").write_text(f"text\n{lines}\n")
    for options in ([], ["--threshold", 0]):
        printed = command("predict-prob", path, "-", *options, stdin=lines).splitlines()
        np.testing.assert_allclose([float(line.split()[1]) for line in printed], best, atol=1e-5)
    explained = json.loads(command("explain", path, TEXTS[0], "--json"))
    assert explained["probability"] == pytest.approx(best[0], abs=1e-5)

    threshold = np.median(best) + 1e-4
    is_given = best >= threshold
    printed = command("predict", path, "-", 1, threshold, stdin=lines).splitlines()
    rows = list(
        csv.DictReader(io.StringIO(command("predict", path, tmp_path / "data.csv", 1, threshold)))
    )
    assert list(map(bool, printed)) == [bool(row["label"]) for row in rows] == is_given.tolist()
    np.testing.assert_allclose([float(row["probability"]) for row in rows], best, atol=1e-5)

    data = write_labelled(tmp_path / "data.txt", TEXTS, IDS)
    figures = json.loads(command("test", path, data, 1, threshold, "--json"))
    is_right = names[expected.argmax(axis=1)] == [f"topic{label}" for label in IDS]
    assert figures["precision"] == pytest.approx(is_right[is_given].mean())
    for point in figures["coverage"]:
        assert point["coverage"] == pytest.approx(np.mean(best >= point["threshold"]), abs=0.006)


def test_a_model_without_a_calibration_answers_as_fasttext_in_tables_too(
    model_file, command, tmp_path
):
    path, text = model_file(fasttext, "ova"), "kalomi téру"
    (tmp_path / "data.csv").write_text(f"text\n{text}\n", "utf-8")
    (row,) = csv.DictReader(io.StringIO(command("predict", path, tmp_path / "data.csv")))
    expected = fasttext.load_model(path).predict([text])[1][0][0]
    assert float(row["probability"]) == pytest.approx(expected, abs=0.01)
