"""Labels in the forms that people have give one model, and hopeless ones a reason."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import topic_texts

from fasttext_py import FastTextClassifier, load_model

NAMES = ["billing", "it's late", "café"]
SETS = [["billing"], ["it's late"], ["billing", "café"], [], ["café"]] * 6
TEXTS = [" ".join(["about", *labels, f"number{row}"]) for row, labels in enumerate(SETS)]
FLAGS = pd.DataFrame({name: [int(name in labels) for labels in SETS] for name in NAMES})
EACH_COLUMN = [word for name in NAMES for word in ("--label-column", name)]
CELLS = {
    "list": str,
    "JSON list": json.dumps,
    "set": lambda labels: str(set(labels)),
    "tuple": lambda labels: str(tuple(labels)),
    "array": lambda labels: str(np.array(labels)),
    "NumPy's strings": lambda labels: str(list(np.array(labels))),
    "Spark's list": lambda labels: f"[{', '.join(labels)}]",
    "PostgreSQL's array": lambda labels: (
        "{" + ",".join(f'"{n}"' if " " in n else n for n in labels) + "}"
    ),
    "dict": lambda labels: str({name: name in labels for name in NAMES}),
    "JSON object": lambda labels: json.dumps({name: float(name in labels) for name in NAMES}),
}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_learns_the_sets(command, name, *options):
    command("train", name, "-o", "model.bin", "--seed", 0, "--epoch", 30, *options)
    assert "30 texts" in command.said and "no label applies to 6 texts" in command.said
    assert list(map(sorted, FastTextClassifier.load("model.bin").predict(TEXTS))) == SETS
    assert command("test", "model.bin", name).startswith("N\t24\nP@1\t1\n")


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (0.0, 1.0), (False, True), ("no", "Yes"), ("", "x")]
)
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet", "a.xlsx"])
def test_a_column_for_each_label(name, no, yes, command):
    frame = FLAGS.map([no, yes].__getitem__).assign(text=TEXTS)
    writers = {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}
    writers["jsonl"] = lambda path: frame.to_json(path, orient="records", lines=True)
    writers[name.split(".")[1]](name)
    assert_learns_the_sets(command, name, *EACH_COLUMN)


@pytest.mark.parametrize("form", CELLS)
def test_a_printed_collection_in_a_cell(form, command):
    pd.DataFrame({"text": TEXTS, "labels": list(map(CELLS[form], SETS))}).to_csv("a.csv")
    assert_learns_the_sets(command, "a.csv")


@pytest.mark.parametrize("name", ["a.json", "a.parquet"])
def test_an_object_of_labels(name, command):
    frame = pd.DataFrame({"text": TEXTS, "cats": FLAGS.astype(float).to_dict("records")})
    frame.to_json(name, orient="records") if name == "a.json" else frame.to_parquet(name)
    assert_learns_the_sets(command, name)


@pytest.mark.parametrize("form", [*CELLS, "real dict"])
def test_the_estimator_takes_them_too(form):
    y = FLAGS.to_dict("records") if form == "real dict" else pd.Series(map(CELLS[form], SETS))
    classifier = FastTextClassifier(epoch=30, random_state=0).fit(TEXTS, y)
    assert classifier.classes_.tolist() == sorted(NAMES) and classifier.score(TEXTS, y) == 1


def test_the_estimator_takes_printed_lists_in_a_frame_of_one_column():
    y = pd.DataFrame({"tags": map(str, SETS)})
    assert FastTextClassifier().fit(TEXTS, y).classes_.tolist() == sorted(NAMES)


@pytest.mark.parametrize("values", [(0.0, 1.0), (False, True)])
def test_every_format_spells_a_number_or_a_boolean_as_one_label(values, command):
    frame = pd.DataFrame({"text": ["cold snow", "warm sun"] * 10, "label": values * 10})
    frame.to_csv("a.csv")
    frame.to_parquet("a.parquet")
    frame.to_excel("a.xlsx")
    frame.assign(label=[f"{value}".upper() for value in frame.label]).to_csv("upper.csv")
    names = ["a.csv", "a.parquet", "a.xlsx", "upper.csv"]
    FastTextClassifier().fit(frame.text, frame.label).save("model.ftz")
    for name in names:
        assert command("test", "model.ftz", name).startswith("N\t20\nP@1\t1\n")
    command("train", *names, "-o", "model.ftz")
    assert FastTextClassifier.load("model.ftz").classes_.tolist() == list(map(str, values))
    command("train", "a.parquet", "-o", "model.ftz", "--valid", "upper.csv")
    assert "Score 100.0%" in command.said


def test_a_frames_columns_name_the_files_labels(command):
    FastTextClassifier(epoch=30, random_state=0).fit(TEXTS, FLAGS).save("model.ftz")
    assert set(load_model("model.ftz").labels) == {f"__label__{name}" for name in NAMES}
    FLAGS.assign(text=TEXTS).to_csv("a.csv")
    assert command("test", "model.ftz", "a.csv").startswith("N\t24\nP@1\t1\n")


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["[deleted]", "(none)", "ok"], ["(none)", "[deleted]", "ok"]),
        (["[BUG]", "[IDEA]"], ["[BUG]", "[IDEA]"]),
        (["(0, 5]", "(5, 9]"], ["(0, 5]", "(5, 9]"]),
        (["[3]", "[4, 27]", "[4 5]"], ["27", "3", "4", "5"]),
        (["[0, 1, 0]", "[1, 0, 1]"], ["0", "1", "2"]),
        (["[False, True, False]", "[ True False  True]"], ["0", "1", "2"]),
    ],
)
def test_brackets_mean_a_list_only_if_it_is_one(cells, labels, command):
    pd.DataFrame({"text": TEXTS[: len(cells)], "label": cells}).to_csv("a.csv")
    command("train", "a.csv", "-o", "model.ftz")
    assert FastTextClassifier.load("model.ftz").classes_.tolist() == labels


def test_a_row_of_empty_flags_among_zeros_is_not_labelled(command):
    Path("a.csv").write_text("text,a,b\none,1,0\ntwo,0,1\nthree,,\n")
    command("train", "a.csv", "-o", "model.ftz", "--label-column", "a", "--label-column", "b")
    assert "left out 1 row" in command.said and "single-label" in command.said


WORDS = topic_texts(40)[0]


def table_with(labels):
    return pd.DataFrame({"text": WORDS, "label": labels}).to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", table_with("BILLING"), "has the label 'BILLING'.*sorted by label"),
        ("a.csv", table_with(["spam", ""] * 20), "rows without a label are the other class"),
        ("a.csv", "text,label,answer\n" + "a,X,accept\nb,X,reject\n" * 2, "may be in 'answer'"),
        ("a.csv", "label,text\na,Hello\nthere\nb,Hi\n", "line 3: the row ends before its text"),
        ("a.txt", "__label__a one\n__label__a two\n", "needs two or more"),
        ("a.csv", table_with(range(40)), r"nearly a label a row \(40 in 40.*ids"),
        ("a.txt", "".join(f"__label__a_{text}\n" for text in WORDS), "nearly a label a row"),
        ("a.csv", table_with([3.7, 1, 2.5, 4] * 10), "3.7, which call for regression"),
        ("a.csv", table_with(["3,7", "1,2", "2", "4,5"] * 10), "regression"),
        ("a.txt", "__label__ a one\n__label__ b two\n", "a space after __label__"),
        ("a.txt", "__label__a,I was\n__label__a,It is\n__label__b,It is\n" * 9, "not at a comma"),
        (
            "a.jsonl",
            '{"text": "a", "label": {"x": 1}}\n{"text": "b", "label": {"y": 0.7}}',
            "a.jsonl, line 2: the label 'y' has '0.7'",
        ),
        ("a.jsonl", '{"text": "a", "label": [{"name": "x"}]}', "line 1: .* list of objects"),
    ],
    ids=range(13),
)
def test_hopeless_labels_are_refused_with_their_cause(name, content, cause, command):
    Path(name).write_text(content, "utf-8")
    command("train", name, "-o", "model.ftz", status=1)
    assert re.search(cause, command.said)
    assert not Path("model.ftz").exists()


def test_fractions_may_name_classes(command):
    Path("a.csv").write_text(table_with(["250.01", "401.10"] * 20), "utf-8")
    command("train", "a.csv", "-o", "model.ftz", "--numeric-labels")
    assert FastTextClassifier.load("model.ftz").classes_.tolist() == ["250.01", "401.10"]
    with pytest.raises(ValueError, match="regression"):
        FastTextClassifier().fit(WORDS, [3.7, 1.0] * 20)


@pytest.mark.parametrize(
    "arguments",
    [
        "train a -o m --dim 5 --dim 6",
        "train a -o m -o n",
        "train a -o m --header --no-header",
        "train a -o m --label-separator , --label-separator ;",
        "predict m a --label x --label y",
        "predict m a 1 0.5 --threshold 0.8",
        "supervised -input a -input b -output m",
    ],
)
def test_no_repeated_option_is_dropped(arguments, command, capsysbinary):
    with pytest.raises(SystemExit):
        command(*arguments.split())
    assert b"is given twice" in capsysbinary.readouterr().err


@pytest.mark.parametrize(
    "arguments",
    [
        "supervised -input z.vec -output z",
        "skipgram -input z.vec -output ./z",
        "supervised -input a.txt -pretrainedVectors z.vec -output z",
    ],
)
def test_fasttexts_commands_keep_their_inputs(arguments, command):
    for name in ("z.vec", "a.txt"):
        Path(name).write_text("__label__a one\n")
    command(*arguments.split(), status=1)
    assert "is an input" in command.said and Path("z.vec").read_text() == "__label__a one\n"
