"""Tables as people have them give the model, and the answers, of a clean one."""

import csv
import gzip
import io
import json
import lzma
import re
from dataclasses import replace

import fasttext
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import TICKETS, read_labelled, run_cli, run_python

from fasttext_py import FastTextClassifier, FastTextEmbedder
from fasttext_py.cli.main import main
from fasttext_py.formats.reader import read_model
from fasttext_py.formats.writer import model_to_bytes

RENAMED = {"billing": "007", "shipping": "NA", "returns": "Billing issue", "technical": "café, thé"}
TEXTS, LABELS = read_labelled(TICKETS)
TEXTS = [*TEXTS, 'She said "never", twice;\nthen left', "'tis a\\path|with|bars|in|it"]
LABELS = [RENAMED.get(label, label) for label in LABELS] + ["007", "NA"]
ROWS = [["text", "label"], *map(list, zip(TEXTS, LABELS, strict=True))]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def as_csv(rows=ROWS, encoding="utf-8", **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return stream.getvalue().encode(encoding)


def as_json_lines(records=RECORDS):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def as_parquet(records=RECORDS):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), stream)
    return stream.getvalue()


def rows_in(text, **dialect):
    return list(csv.reader(io.StringIO(text, newline=""), **dialect))


BY_NUMBER = "--text-column 1 --label-column 2"
VARIANTS = {
    "semicolons": ("a.csv", as_csv(delimiter=";"), ""),
    "tabs": ("a.tsv", as_csv(delimiter="\t"), ""),
    "mark and CRLF": ("a.CSV", as_csv(encoding="utf-8-sig", lineterminator="\r\n"), ""),
    "all quoted": ("a.csv", as_csv(quoting=csv.QUOTE_ALL), ""),
    "empty rows": ("a.csv", as_csv([[], *ROWS[:9], [], ["", ""], *ROWS[9:], [" "]]), ""),
    "title": ("a.csv", as_csv([["Tickets, January"], [], *ROWS], delimiter=";"), ""),
    "padded title": ("a.csv", as_csv([["Tickets", ""], ["Comment", "by the desk"], *ROWS]), ""),
    "joined files": ("a.csv", as_csv([*ROWS[:50], ROWS[0], *ROWS[50:]]), ""),
    "unlabelled rows": ("a.csv", as_csv([*ROWS, ["no label", ""], ["short"]]), ""),
    "other names": ("a.csv", as_csv([[" Ticket_Text", "CATEGORY "], *ROWS[1:]]), ""),
    "more columns": (
        "a[1].csv",
        as_csv([[number, *row[::-1], ""] for number, row in enumerate(ROWS)]),
        "",
    ),
    "named columns": (
        "a.csv",
        as_csv([["Anliegen", "Art"], *ROWS[1:]]),
        "--text-column anliegen --label-column Art",
    ),
    "numbered columns": ("a.csv", as_csv([["v1", "v2"], *ROWS[1:]]), BY_NUMBER),
    "no header": ("a.csv", as_csv(ROWS[1:]), BY_NUMBER),
    "two text columns": (
        "a.csv",
        as_csv(
            [["a", "b", "label"], *([*text.partition(" ")[::2], label] for text, label in ROWS[1:])]
        ),
        "--text-column a --text-column b",
    ),
    "prefixed labels": (
        "a.csv",
        as_csv([ROWS[0], *([text, f"__label__{label}"] for text, label in ROWS[1:])]),
        "",
    ),
    "UTF-16": ("a.txt", as_csv(encoding="utf-16", delimiter="\t"), "--encoding utf-16"),
    "compressed": ("a.csv.xz", lzma.compress(as_csv()), ""),
    "JSON Lines": ("a.jsonl", b"\xef\xbb\xbf" + as_json_lines() + b"\r\n", ""),
    "Parquet": ("a.parquet", as_parquet(), ""),
    "compressed Parquet": ("a.parquet.gz", gzip.compress(as_parquet()), ""),
    "piped CSV": ("-", gzip.compress(as_csv(delimiter=";")), ""),
    "piped JSON Lines": ("-", as_json_lines(), ""),
    "piped Parquet": ("-", as_parquet(), ""),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    (folder / "clean.csv").write_bytes(as_csv())
    assert (
        main(["train", f"{folder}/clean.csv", "-o", f"{folder}/clean.ftz", "--seed", "0", "-q"])
        == 0
    )
    return folder / "clean.ftz"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, content):
    if name != "-":
        with open(name, "wb") as stream:
            stream.write(content)
    return name


def assert_same_model(first, second):
    """The same bytes, but for the names of the columns."""
    models = (replace(read_model(path), notes={}) for path in (first, second))
    assert len(set(map(model_to_bytes, models))) == 1


def test_labels_stay_as_written(clean):
    assert set(FastTextClassifier.load(clean).classes_) == set(LABELS)
    assert set(fasttext.load_model(str(clean)).labels) == {f"__label__{label}" for label in LABELS}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_form_gives_the_same_model_and_score(variant, clean, command):
    name, content, options = VARIANTS[variant]
    arguments = written(name, content), *options.split()
    command("train", *arguments, "-o", "model.ftz", "--seed", 0, "-q", stdin=content)
    assert_same_model("model.ftz", clean)
    assert ("left out 2 rows" in command.said) == (variant == "unlabelled rows")
    assert (
        command("test", "model.ftz", *arguments, stdin=content)
        == f"N\t{len(TEXTS)}\nP@1\t1\nR@1\t1\n"
    )


@pytest.mark.parametrize(
    ("name", "content", "options", "labels"),
    [
        (
            "a.tsv",
            b'"Hi" there\t4,27\nopen "quote\t4\nc\t27, 007\n',
            BY_NUMBER + " --label-separator ,",
            ["007", "27", "4"],
        ),
        ("a.jsonl", b'{"text": "a", "tags": [1.50, "x"]}\n{"text": "b"}\n', "", ["1.50", "x"]),
        (
            "a.parquet",
            as_parquet([{"text": "a", "labels": [7, 8]}, {"text": None, "labels": [9]}]),
            "",
            ["7", "8", "9"],
        ),
    ],
    ids=["TSV", "JSON Lines", "Parquet"],
)
def test_a_cell_may_hold_several_labels(name, content, options, labels, command):
    command("train", written(name, content), "-o", "model.ftz", *options.split())
    classifier = FastTextClassifier.load("model.ftz")
    assert classifier.classes_.tolist() == labels and isinstance(classifier.predict(["a"])[0], list)


def test_labels_that_look_joined_get_a_hint(command):
    command("train", written("a.csv", b"text,tags\na,x\nb,y\nc,x|y\n"), "-o", "model.ftz")
    assert "--label-separator '|'" in command.said


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.csv", b"v1,v2\nham,Hello there\n", "", "1  'v1': 'ham'\n  2  'v2': 'Hello there'"),
        ("a.csv", b"body,message,label\na,b,c\n", "", "several columns of a.csv may hold the text"),
        ("a.csv", b"text,label\na,b\n", "--label-column 3", "no column '3' for --label-column"),
        ("a.csv", b"text,label\na,b\n", "--label-column 1", "both the text and the label"),
        ("a.csv", b"text,label\ncaf\xe9,b\n", "", "--encoding"),
        ("a.csv", as_csv() * 40 + b"caf\xe9,b\n", "", "--encoding"),
        ("a.csv", as_csv() + b"one, two,b\n", "", f"row {len(ROWS) + 1}: 3 cells"),
        ("a.csv", b'text,label\na,b\n"open,c\nd,e\n', "", "line 3: a quoted cell"),
        ("a.csv", b"text,label\na,\n", "", "no row of a.csv has a label"),
        ("a.csv", b"\n,\n", "", "a.csv is empty"),
        ("a.xlsx", b"PK\3\4", "", "save the sheet as CSV"),
        ("a.jsonl", b'{"text": "a", "label": "b"}\n{"text": \n', "", "line 2"),
        ("a.json", b'[{"text": "a", "label": "b"},\n7]', "", "line 2: expected a JSON object"),
        ("a.parquet", as_parquet()[:-20], "", "not a usable Parquet file"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_an_unclear_or_broken_table_is_refused(name, content, options, cause, command):
    command("train", written(name, content), "-o", "model.ftz", *options.split(), status=1)
    assert cause in command.said


def test_predict_keeps_every_row_and_field(clean, command):
    rows = [
        ["Tickets"],
        ["id", *ROWS[0]],
        *([f"00{number}", *row] for number, row in enumerate(ROWS[1:] * 40)),
    ]
    rows += [[], ["=1+1", "", ""]]
    printed = command(
        "predict",
        clean,
        written("a.csv", as_csv(rows, "utf-8-sig", delimiter=";", lineterminator="\r\n")),
        2,
    )
    assert printed.startswith("\ufeffTickets\r\n")
    answered = rows_in(printed[1:], delimiter=";")
    assert [row[:3] for row in answered] == rows
    assert answered[1][3:] == [
        f"predicted_{name}{rank}" for rank in ("", "_2") for name in ("label", "probability")
    ]
    assert answered.pop()[3:] == [""] * 4 and "no label to 1 row without a text" in command.said
    classifier, body = FastTextClassifier.load(clean), [row for row in answered[2:] if row]
    texts = [row[1] for row in body]
    assert [row[3] for row in body] == classifier.predict(texts).tolist()
    best_two = np.sort(classifier.predict_proba(texts))[:, :-3:-1]
    np.testing.assert_allclose(
        [[float(row[4]), float(row[6])] for row in body], best_two, rtol=1e-4
    )


def test_a_backslash_escapes_only_within_quotes(clean, command):
    cells = {
        r'"say \"hi\", ok"': 'say "hi", ok',
        r"C:\new\table": r"C:\new\table",
        r"\\server": r"\\server",
        r'"a, b\\"': "a, b\\",
        '"one\n\\"two\\"\n"': 'one\n"two"\n',
    }
    content = "text,id\n" + "".join(f"{cell},1\n" for cell in cells)
    printed = command("predict", clean, written("a.csv", content.encode()))
    assert re.sub(r"(?m)(,1|,id),.*$", r"\1", printed) == content


def test_parquet_rows_of_any_type_are_filtered(clean, command):
    pytest.importorskip("pyarrow", "21", reason="older versions cannot write string views")
    texts = pa.array(TEXTS, pa.string_view())
    pq.write_table(pa.table({"text": texts}), "a.parquet")
    command("predict", clean, "a.parquet", "--label", "NA", "--threshold", 0.5, "-o", "b.parquet")
    classifier = FastTextClassifier.load(clean)
    is_kept = classifier.predict_proba(TEXTS)[:, classifier.classes_.tolist().index("NA")] >= 0.5
    assert pq.read_table("b.parquet")["text"].to_pylist() == np.array(TEXTS)[is_kept].tolist() != []


def test_typed_tables_keep_their_types(clean, command):
    records = [{"id": 2**62, "Text": text, "more": {"a": [1.5]}} for text in (*TEXTS, None)]
    expected = FastTextClassifier.load(clean).predict(TEXTS).tolist()
    command("predict", clean, written("a.parquet", as_parquet(records)), "-o", "b.parquet")
    command("predict", clean, written("a.jsonl", as_json_lines(records)), "-o", "b.jsonl.gz")
    with gzip.open("b.jsonl.gz") as lines:
        for answered in (pq.read_table("b.parquet").to_pylist(), list(map(json.loads, lines))):
            assert [record.pop("label") for record in answered] == [*expected, None]
            assert answered[-1].pop("probability") is None
            assert all(0 < record.pop("probability") <= 1 for record in answered[:-1])
            assert answered == records


def test_one_labels_probability_filters_rows_and_lines(clean, command):
    classifier, texts = FastTextClassifier.load(clean), TEXTS[:-2]
    expected = classifier.predict_proba(texts)[:, classifier.classes_.tolist().index("NA")]
    table = written("a.csv", as_csv([["text"], *([text] for text in texts)]))
    answered = pd.read_csv(
        io.StringIO(command("predict", clean, table, "--label", "NA")), na_filter=False
    )
    np.testing.assert_allclose(answered.probability, expected, rtol=1e-4)
    kept, filtering = (
        np.array(texts)[expected >= 0.5].tolist(),
        ("--label", "NA", "--threshold", 0.5),
    )
    assert [row[0] for row in rows_in(command("predict", clean, table, *filtering))[1:]] == kept
    assert command("predict", clean, "-", *filtering, stdin="\n".join(texts)).splitlines() == kept
    unsure = rows_in(command("predict", clean, table, "--threshold", 1.1))[1:]
    assert [row[:2] for row in unsure] == [[text, ""] for text in texts]


def test_a_label_never_becomes_a_formula(command):
    labels = ["=cmd()", "+x", "-1", "@a", "-2+3", "\tx"]
    FastTextClassifier().fit(list("abcdef") * 9, labels * 9).save("model.ftz")
    printed = command("predict", "model.ftz", written("a.csv", b"text\na\nb\nc\nd\ne\nf\n"))
    assert [row[1] for row in rows_in(printed)[1:]] == [
        "'=cmd()",
        "'+x",
        "-1",
        "'@a",
        "'-2+3",
        "'\tx",
    ]


def test_several_labels_share_a_cell(command):
    FastTextClassifier().fit(
        ["red big", "red", "big", "none"] * 30, [["r", "b"], ["r"], ["b"], []] * 30
    ).save("model.ftz")
    printed = command(
        "predict", "model.ftz", written("a.csv", b"text\nred big\nnone\n"), "--label-separator", "|"
    )
    assert [set(row[1].split("|")) for row in rows_in(printed)[1:]] == [{"r", "b"}, {""}]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o a.csv", "is an input"),
        ("-o b.parquet", "the data's format"),
        ("--label nope", "no label 'nope'"),
    ],
)
def test_a_bad_request_loses_nothing(options, cause, clean, command, tmp_path):
    command("predict", clean, written("a.csv", as_csv()), *options.split(), status=1)
    assert cause in command.said and [path.read_bytes() for path in tmp_path.iterdir()] == [
        as_csv()
    ]


def test_embed_reads_the_text_column(command):
    command("embed", written("a.csv", as_csv()), "-o", "vectors.bin", "--epoch", 1)
    assert set(FastTextEmbedder.load("vectors.bin").words_) == {"</s>", *" ".join(TEXTS).split()}


def test_plain_text_imports_no_table_library(clean):
    run_python(
        "import sys; from fasttext_py.cli.main import main\n"
        f"assert main(['predict', {str(clean)!r}, {str(TICKETS)!r}]) == 0\n"
        "assert not {'msgspec', 'pyarrow', 'sklearn'} & set(sys.modules)"
    )


@pytest.mark.parametrize("header", [[], [["Anfrage", "Abteilung"]]])
def test_a_text_that_reads_like_a_name_is_no_header(header, command):
    rows = [*header, *ROWS[1:12], ["Question?", "NA"], *ROWS[12:]]
    command("train", written("a.csv", as_csv(rows)), "-o", "model.ftz", *BY_NUMBER.split())
    assert f"Read  {len(TEXTS) + 1} texts" in command.said


def test_the_first_quotes_may_come_late(command):
    early = b"label\ttext\n" + b"a\tplain words\n" * 20_000
    command(
        "train", written("a.tsv", early + b'b\t"two\nlines"\n'), "-o", "model.ftz", "--no-score"
    )
    assert "20,001 texts" in command.said and "2 labels" in command.said
    command("train", written("a.tsv", early + b'b\t"Hi" there\n'), "-o", "model.ftz", status=1)
    assert "line 20002" in command.said and "--no-quotes" in command.said
    command("train", "a.tsv", "-o", "model.ftz", "--no-quotes", "-q")


def test_a_threshold_means_the_same_for_lines_and_tables(clean, command):
    texts = [" ".join(text.split()[:2]) for text in TEXTS]
    rows = rows_in(
        command(
            "predict", clean, written("a.csv", as_csv([["text"], *zip(texts)])), "--threshold", 0.6
        )
    )
    lines = command("predict", clean, "-", "--threshold", 0.6, stdin="\n".join(texts)).splitlines()
    assert [line.removeprefix("__label__") for line in lines] == [row[1] for row in rows[1:]]
    assert 0 < lines.count("") < len(lines)


def test_what_would_spoil_a_score_is_said(clean, command):
    assert "--encoding" in run_cli("test", clean, written("a.txt", b"__label__NA caf\xe9\n")).stderr
    command("test", clean, written("a.csv", b"text,label\na,NA;007\n"))
    assert "lacks the true label in 1 case" in command.said


@pytest.mark.parametrize("other", ["Café", "café.", "cafe\u0301", "ｃａｆé"])
def test_labels_that_look_alike_are_pointed_out(other, command):
    command("train", written("a.csv", f"text,label\na,café\nb,{other}\n".encode()), "-o", "m.ftz")
    assert "look alike" in command.said
