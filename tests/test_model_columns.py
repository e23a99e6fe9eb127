"""A model reads later tables by the columns that it was trained on."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import topic_texts

from fasttext_py import FastTextClassifier
from fasttext_py.formats.reader import read_model
from fasttext_py.formats.writer import write_model

TITLES, IDS = topic_texts(120, 3)
# The label is in the title alone, and "text" and "label" are the wrong columns.
FRAME = pd.DataFrame(
    {"text": "same", "Title": TITLES, "year": 2020, "urgent": True, "label": "x", "team": IDS}
)
COLUMNS = ["Title", "year", "urgent"]
JOINED = [f"{title} 2020 True" for title in TITLES]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("a.csv", index=False)


@pytest.fixture(params=["command", "estimator"])
def model(request, command):
    if request.param == "estimator":
        FastTextClassifier().fit(FRAME[COLUMNS], FRAME.team).save("model.bin")
    else:
        options = [word for name in COLUMNS for word in ("--text-column", name)]
        command("train", "a.csv", "-o", "model.bin", *options, "--label-column", 6)
    return "model.bin"


def test_commands_use_them_in_any_format(model, command):
    expected = FastTextClassifier.load(model).predict_proba(JOINED).max(axis=1)
    other = FRAME[FRAME.columns[::-1]].rename(columns=str.upper)
    other.to_parquet("b.parquet")
    other.to_json("b.jsonl", orient="records", lines=True)
    for name, read in (
        ("a.csv", pd.read_csv),
        ("b.parquet", pd.read_parquet),
        ("b.jsonl", lambda path: pd.read_json(path, lines=True)),
    ):
        assert command("test", model, name) == "N\t120\nP@1\t1\nR@1\t1\n"
        command("predict", model, name, "-o", "answer")
        np.testing.assert_allclose(read("answer").predicted_probability, expected, rtol=1e-5)
    piped = command("predict", model, "-", stdin=FRAME.to_csv(index=False))
    assert pd.read_csv(io.StringIO(piped)).predicted_label.tolist() == IDS.tolist()
    assert "'Title', 'year', 'urgent'" in command("info", model)


@pytest.mark.parametrize(
    ("name", "missing"), [("predict", "year"), ("test", "Title"), ("test", "team")]
)
def test_a_missing_one_is_an_error(name, missing, model, command):
    FRAME.rename(columns={missing: "other"}).to_csv("b.csv", index=False)
    command(name, model, "b.csv", status=1)
    assert f"b.csv has no column {missing!r}, where the model has" in command.said
    command(
        name, model, "b.csv", "--label-column" if missing == "team" else "--text-column", "other"
    )


def test_a_loaded_estimator_uses_them(model):
    classifier = FastTextClassifier.load(model)
    expected = classifier.predict_proba(JOINED)
    assert classifier.feature_names_in_.tolist() == COLUMNS
    columns = FRAME.to_dict("list")
    for X in (
        FRAME,
        FRAME[COLUMNS[::-1]],
        FRAME[COLUMNS].to_numpy(),
        FRAME.to_dict("records"),
        pl.DataFrame(columns),
        pa.table(columns),
    ):
        np.testing.assert_array_equal(classifier.predict_proba(X), expected)
    for X, cause in ((FRAME.drop(columns="year"), "no column 'year'"), (FRAME.to_numpy(), "6 col")):
        with pytest.raises(ValueError, match=cause):
            classifier.predict(X)
    classifier.partial_fit(FRAME, classifier.predict(FRAME)).save(model)
    assert FastTextClassifier.load(model).predict(FRAME).astype(int).tolist() == IDS.tolist()
    assert b"same" not in read_model(model).dictionary.words.tokens.to_list()


def test_explain_takes_a_row(model, command):
    classifier = FastTextClassifier.load(model)
    expected = classifier.explain(JOINED[2])
    rows = FRAME.iloc[2], FRAME.iloc[[2]], FRAME.iloc[2].to_dict(), list(FRAME.itertuples())[2]
    for row in (*rows, (TITLES[2], 2020, True), JOINED[2].encode()):
        assert classifier.explain(row) == expected
    printed = json.loads(command("explain", model, "a.csv", "--row", 3, "--json"))
    assert list(map(tuple, printed["words"])) == expected
    for options, cause in (([], "give --row"), (["--row", 121], "has 120 rows")):
        command("explain", model, "a.csv", *options, status=1)
        assert cause in command.said


def test_valid_is_read_by_the_same_columns(command):
    FRAME[["Title", "team"]].set_axis(["body", "tag"], axis=1).to_csv("train.csv", index=False)
    FRAME.rename(columns={"Title": "body", "team": "tag"}).to_csv("valid.csv", index=False)
    command("train", "train.csv", "-o", "model.ftz", "--valid", "valid.csv")
    assert "Score 100.0%" in command.said


def test_columns_without_names_are_kept_by_number(command):
    FRAME.to_csv("b.csv", header=False, index=False)
    command("train", "b.csv", "-o", "model.ftz", "--text-column", 2, "--label-column", 6)
    assert command("test", "model.ftz", "b.csv") == "N\t120\nP@1\t1\nR@1\t1\n"
    predicted = FastTextClassifier.load("model.ftz").predict(pd.read_csv("b.csv", header=None))
    assert predicted.astype(int).tolist() == IDS.tolist()


def test_nested_columns_are_kept(command):
    nested = pd.DataFrame({"meta": [{"title": title} for title in TITLES], "label": IDS})
    nested.to_json("a.jsonl", orient="records", lines=True)
    command("train", "a.jsonl", "-o", "model.ftz", "--text-column", "meta.title")
    predicted = FastTextClassifier.load("model.ftz").predict(nested)
    assert predicted.astype(int).tolist() == IDS.tolist()


def test_a_series_gives_its_name_and_its_numbers_are_text():
    texts = pd.Series([404, "late box", True, "late fee"], name="body")
    classifier = FastTextClassifier().fit(texts, [0, 1, 0, 1])
    expected = classifier.predict_proba(["404", "late box", "True", "late fee"])
    np.testing.assert_array_equal(classifier.predict_proba(texts.to_frame().assign(id=7)), expected)


@pytest.mark.parametrize("note", [7, {"text": "body"}, {"labels": [[]]}, {"label_separator": 1}])
def test_a_malformed_record_is_refused(note, model, command):
    write_model(replace(read_model(model), notes={"columns": note}), model)
    command("predict", model, "a.csv", status=1)
    assert "record of its columns is malformed" in command.said
