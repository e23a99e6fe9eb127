"""What `train` and `test` say about a model is what scikit-learn finds."""

import csv
import json
import os
import re
import shutil
import subprocess

import fasttext
import numpy as np
import pytest
from conftest import topic_texts, write_labelled
from sklearn import metrics

from fasttext_py import FastTextClassifier

HOSTILE = '<script>document.title="run"</script><img src=x onerror="document.title=1">&amp;'
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.fixture(scope="module", params=[5, 150])
def case(request, tmp_path_factory):
    """A model, a table of noisy test rows, and their texts and labels."""
    folder, names = (
        tmp_path_factory.mktemp("report"),
        np.array([HOSTILE, *range(request.param - 1)]),
    )
    texts, ids = topic_texts(20 * request.param, request.param, length=4)
    FastTextClassifier(random_state=0).fit(texts, names[ids]).save(folder / "model.ftz")
    texts, ids = topic_texts(1000, request.param, seed=3, length=4)
    texts = [f"{text} {HOSTILE}" for text in texts]
    labels = np.where(np.arange(1000) % 50, names[ids], "unseen")
    with open(folder / "test.csv", "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("text", "label"), *zip(texts, labels, strict=True)])
    return (
        folder / "model.ftz",
        folder / "test.csv",
        texts,
        np.where(labels == "unseen", "(not in the model)", labels),
    )


def test_the_figures_are_scikit_learns(case, command):
    model, table, texts, true = case
    figures, classifier = (
        json.loads(command("test", model, table, "--json")),
        FastTextClassifier.load(model),
    )
    predicted, confidence = classifier.predict(texts), classifier.predict_proba(texts).max(axis=1)
    assert figures["accuracy"] == figures["precision"] == metrics.accuracy_score(true, predicted)
    assert figures["macro_f1"] == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    names = [label["label"] for label in figures["labels"]]
    expected = metrics.precision_recall_fscore_support(
        true, predicted, labels=names, zero_division=0
    )
    for field, values in zip(("precision", "recall", "f1", "examples"), expected, strict=True):
        assert [label[field] or 0 for label in figures["labels"]] == pytest.approx(values)
    matrix = metrics.confusion_matrix(true, predicted, labels=names) * (1 - np.eye(len(names)))
    assert {(pair["true"], pair["predicted"]): pair["count"] for pair in figures["confusions"]} == {
        (names[row], names[column]): matrix[row, column] for row, column in np.argwhere(matrix)
    }
    for point in figures["coverage"]:
        is_kept = confidence >= point["threshold"]
        assert (point["coverage"], point["accuracy"]) == pytest.approx(
            (is_kept.mean(), (predicted == true)[is_kept].mean())
        )
    worst = np.sort(confidence[predicted != true])[::-1][:25]
    assert [mistake["probability"] for mistake in figures["mistakes"]] == pytest.approx(worst)


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_a_browser_shows_users_text_as_text(case, command, tmp_path):
    command("test", *case[:2], "--report", page := tmp_path / "report.html")
    # Without the page's policy, escaping alone must hold. The script reports what was laid out.
    probe = """<script>document.body.textContent = JSON.stringify({
        title: document.title, text: document.body.innerText,
        foreign: document.querySelectorAll("script, img, link, a, iframe").length - 1,
        overflow: document.documentElement.scrollWidth > innerWidth,
        marks: document.querySelectorAll("mark").length}).replace(/[<>&\\u00a0]/g,
        mark => "\\\\u00" + mark.charCodeAt(0).toString(16))</script>"""
    content, n_policies = re.subn(
        r"<meta[^>]*Content-Security-Policy[^>]*>", "", page.read_text("utf-8")
    )
    page.write_text(content + probe, "utf-8")
    flags = "--headless --disable-gpu --no-first-run"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    arguments = [
        BROWSER,
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        page.as_uri(),
    ]
    dumped = subprocess.run(arguments, capture_output=True, encoding="utf-8", timeout=120).stdout
    seen = json.loads(re.search(r"<body>(\{.*\})", dumped)[1])
    assert (n_policies, seen["title"], seen["foreign"]) == (1, "model.ftz on test.csv", 0)
    assert not seen["overflow"] and seen["marks"] > 100
    assert all(
        part in seen["text"] for part in (HOSTILE, "Confusions", "Accuracy against coverage")
    )


def test_train_scores_held_out_rows_and_still_learns_them(command, tmp_path):
    # Only its own word tells a text's label, so a held-out one can only be guessed.
    texts = [chr(0x4E00 + number) for number in range(400)]
    data = write_labelled(tmp_path / "data", texts, np.arange(400) % 4)
    command("train", data, "-o", scored := tmp_path / "scored.ftz", "--seed", 0)
    assert float(re.search(r"Score ([\d.]+)%.* on 400 rows", command.said)[1]) < 45
    assert fasttext.load_model(str(scored)).test(data)[1] == 1
    command("train", data, "-o", tmp_path / "plain.ftz", "--seed", 0, "--no-score")
    assert (
        "Score" not in command.said and (tmp_path / "plain.ftz").read_bytes() == scored.read_bytes()
    )


def test_named_validation_rows_score_the_saved_file(command, tmp_path):
    data, valid = (
        write_labelled(tmp_path / f"{seed}", *topic_texts(300, seed=seed, length=3))
        for seed in (0, 1)
    )
    command(
        "train", data, "-o", model := tmp_path / "model.ftz", "--valid", valid, "--max-size", "9kB"
    )
    assert f"Score {fasttext.load_model(str(model)).test(valid)[1]:.1%}" in command.said
    command("train", data, "-o", tmp_path / "other.ftz", "--valid", tmp_path / "missing", status=1)
    assert "Training" not in command.said
