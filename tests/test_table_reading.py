"""Files that can be misread give the texts that they hold, or an error that names the choice."""

import csv
import datetime
import gzip
import io
import json
import random
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import TICKETS, read_labelled
from xopen import xopen

from fasttext_py import FastTextClassifier, FastTextEmbedder, load_model
from fasttext_py.tables.data_files import open_data
from fasttext_py.tables.dataset import open_dataset
from fasttext_py.tables.table import Reading
from fasttext_py.text.spans import decode

TEXTS, LABELS = read_labelled(TICKETS)
PAIRS = [(text, [label]) for text, label in zip(TEXTS, LABELS, strict=True)]
FRAME = pd.DataFrame({"text": TEXTS, "label": LABELS})
BY_NUMBER = {"text_columns": ["2"], "label_columns": ["1"]}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.ftz"
    FastTextClassifier(random_state=0).fit(TEXTS, LABELS).save(path)
    return path


def written(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def texts_in(*sources, **options):
    with open_dataset(sources, Reading(**options)) as data:
        return [decode(text) for block in data.blocks() for text in block.to_list()]


def pairs_in(*sources, **options):
    pairs = []
    with open_dataset(sources, Reading(**options), "__label__") as data:
        for texts, labels, _ in data.blocks():
            names = [decode(name).removeprefix("__label__") for name in labels.names]
            own = labels.of_texts.cut([names[item] for item in labels.of_texts.items])
            pairs += zip(map(decode, texts.to_list()), own, strict=True)
    return pairs


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        (
            "single quotes.csv",
            "a;'I paid; twice'\nb;It is late again now\na;The invoice is wrong\nb;'Box; half'\n",
            ["I paid; twice", "It is late again now", "The invoice is wrong", "Box; half"],
        ),
        (
            "all single.csv",
            "a,'I was charged twice'\nb,'It\\'s late, again'\na,'The invoice is wrong'\n",
            ["I was charged twice", "It's late, again", "The invoice is wrong"],
        ),
        (
            "apostrophes.csv",
            "label,text\na,'tis the season\nb,the dogs'\na,'Hi'\n",
            ["'tis the season", "the dogs'", "'Hi'"],
        ),
        (
            "backslashes.csv",
            'label,text\na,"say \\"hi\\", ok"\nb,C:\\new\\table\na,"x, y\\\\"\n',
            ['say "hi", ok', "C:\\new\\table", "x, y\\"],
        ),
        ("path.csv", 'label,text\na,"C:\\"\nb,"x ""y"""\n', ["C:\\", 'x "y"']),
        ("spaces.csv", 'label, text\na, "one, two"\nb, three\n', ["one, two", "three"]),
        ("bars.txt", "label|text\na|one, two\nb|three; four\n", ["one, two", "three; four"]),
        (
            "commas.tsv",
            "a\tone, two, three\na\tfour, five, six\n",
            ["one, two, three", "four, five, six"],
        ),
        (
            "recurs.tsv",
            "spam\tcomments\nspam\twin a prize\nham\tsee you\n",
            ["win a prize", "see you"],
        ),
        ("sep.csv", "sep=;\nlabel;text\na;one, two\nb;x\n", ["one, two", "x"]),
        ("mac.csv", "label,text\ra,one\rb,two\r", ["one", "two"]),
        (
            "first.csv",
            "a,Question?\nb,Where is my parcel?\na,Why so late?\n",
            ["Question?", "Where is my parcel?", "Why so late?"],
        ),
        (
            "named.csv",
            "question,How do I pay?\nother,It is late.\n",
            ["How do I pay?", "It is late."],
        ),
    ],
)
def test_delimited_texts_are_whole(name, content, texts):
    assert [text for text, _ in pairs_in(written(name, content), **BY_NUMBER)] == texts


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (
            "text\nHello, where is it?\nCharged twice, help\n",
            ["Hello, where is it?", "Charged twice, help"],
        ),
        (
            'Review\n"Hello, you"\nplain; text\n"say ""hi"""\n',
            ["Hello, you", "plain; text", 'say "hi"'],
        ),
        ('text\n"Hi" there, you\nplain\n', ['"Hi" there, you', "plain"]),
        ("我的包裹还是没有到。\n被扣了两次款。\n", ["我的包裹还是没有到。", "被扣了两次款。"]),
        ("应用一打开就闪退\n被扣了两次款\n", ["应用一打开就闪退", "被扣了两次款"]),
        (
            "Where is my parcel now\nHello, you\nThanks\n",
            ["Where is my parcel now", "Hello, you", "Thanks"],
        ),
    ],
)
def test_one_column_is_one_text_a_row(content, texts, model, command):
    assert texts_in(written("a.csv", content)) == texts
    answered = list(csv.reader(io.StringIO(command("predict", model, "a.csv"))))[-len(texts) :]
    expected = FastTextClassifier.load(model).predict(texts).tolist()
    assert [row[:2] for row in answered] == list(map(list, zip(texts, expected, strict=True)))


@pytest.mark.parametrize(
    ("name", "content", "cause", "decision", "texts"),
    [
        (
            "a.csv",
            "a;x,It is late again now\na;y,The invoice is wrong\n",
            "at ',' or at ';'; give --delimiter",
            {"delimiter": ";", "header": False},
            ["x,It is late again now", "y,The invoice is wrong"],
        ),
        (
            "a.tsv",
            'label\ttext\na\t"open\nb\tclose"\n',
            "line 2: quotes join 2 lines.*--no-quotes",
            {"quotes": False},
            ['"open', 'close"'],
        ),
        (
            "a.csv",
            "spam,Nachricht\nspam,Win a big prize now\nham,See you at six today\n",
            "--header or --no-header",
            {"header": True},
            ["Win a big prize now", "See you at six today"],
        ),
        (
            "a.csv",
            "a,good film\nb,bad film\n",
            "--no-header",
            {"header": False},
            ["good film", "bad film"],
        ),
    ],
)
def test_two_readings_stop_and_name_the_option(name, content, cause, decision, texts):
    with pytest.raises(ValueError, match=cause):
        pairs_in(written(name, content), **BY_NUMBER)
    assert [text for text, _ in pairs_in(name, **BY_NUMBER, **decision)] == texts


@pytest.mark.parametrize("first", ["Thanks", "Anfrage", "谢谢"])
def test_one_short_cell_above_texts_may_be_either(first):
    pd.Series([first, *TEXTS]).to_csv("a.csv", header=False, index=False)
    with pytest.raises(ValueError, match="--header or --no-header"):
        texts_in("a.csv")
    assert texts_in("a.csv", header=True) == TEXTS == texts_in("a.csv", header=False)[1:]


@pytest.mark.parametrize("odd_rows", [[0], [1], [1, 4], [0, 1, 2]])
def test_unquoted_commas_without_a_header_are_refused(odd_rows):
    texts = ["Hello, " * (row in odd_rows) + f"it is {row} days late" for row in range(5)]
    with pytest.raises(ValueError, match=r"a\.csv, line \d: .* needs quotes"):
        pairs_in(written("a.csv", "".join(f"a,{text}\n" for text in texts)), **BY_NUMBER)
    assert texts_in("a.csv", delimiter="") == [f"a,{text}" for text in texts]


@pytest.mark.parametrize("seed", range(20))
def test_no_row_of_data_is_taken_for_a_header(seed):
    generator = random.Random(seed)
    rows = generator.sample(list(zip(LABELS, TEXTS, strict=True)), generator.choice([3, 10, 100]))
    pd.DataFrame(rows).to_csv("a.csv", header=False, index=False, sep=generator.choice(",;\t|"))
    assert pairs_in("a.csv", **BY_NUMBER) == [(text, [label]) for label, text in rows]


@pytest.mark.parametrize("header", [["Art", "Anliegen"], ["类别", "内容"], ["y", "What he wrote"]])
def test_a_header_of_unknown_names_is_told_from_the_rows(header):
    FRAME[["label", "text"]].to_csv("a.csv", header=header, index=False)
    assert pairs_in("a.csv", **BY_NUMBER) == PAIRS


@pytest.mark.parametrize("line", ["__label__{1}\t{0}\n", "{0}\t__label__{1}\n"])
def test_fasttexts_lines_may_be_named_like_a_table(line, command):
    written("a.tsv", "".join(map(line.format, TEXTS, LABELS)))
    command("train", "a.tsv", "-o", "model.ftz", "--no-score")
    assert "120 texts" in command.said and "5 labels" in command.said


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(FRAME.to_dict("records")),
        json.dumps(FRAME.to_dict("records"), indent=2).replace("\n", "\r\n"),
        json.dumps(FRAME.assign(score=float("nan")).to_dict("records")),
        "".join(json.dumps(record, indent=1) + "\n" for record in FRAME.to_dict("records")),
        FRAME.to_json(orient="records", lines=True).replace("\n", "\r\n\r\n"),
    ],
    ids=["one line", "indented", "NaN", "indented objects", "blank lines"],
)
@pytest.mark.parametrize("name", ["a.json", "a"])
def test_json_in_any_layout(name, content):
    assert pairs_in(written(name, content)) == PAIRS


def test_a_large_array_is_read_in_parts():
    records = [{"text": f"é{row} " * (row % 900), "label": "a"} for row in range(1, 800)]
    written("a.json", json.dumps(records, indent=1, ensure_ascii=False))
    assert texts_in("a.json") == [record["text"] for record in records]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet"])
def test_nested_fields_have_dotted_names(name):
    records = [
        {
            "metadata": {"title": "Late", "year": 2020},
            "text": "box",
            "notes": [{"tag": "a"}, {"tag": "b"}],
        },
        {"metadata": None, "text": "fee", "notes": []},
    ]
    if name == "a.parquet":
        pq.write_table(pa.Table.from_pylist(records), name)
    else:
        written(
            name, json.dumps(records) if name == "a.json" else "\n".join(map(json.dumps, records))
        )
    columns = {
        "text_columns": ["metadata.title", "metadata.year", "text"],
        "label_columns": ["notes.tag"],
    }
    assert pairs_in(name, **columns) == [("Late 2020 box", ["a", "b"]), ("  fee", [])]
    assert texts_in(name) == ["box", "fee"]
    with pytest.raises(ValueError, match="holds objects"):
        texts_in(name, text_columns=["metadata"])


def test_a_key_may_come_late():
    written("a.jsonl", '{"text": "a"}\n' * 30_000 + '{"text": "b", "title": "c"}\n')
    assert texts_in("a.jsonl", text_columns=["title", "text"])[-2:] == [" a", "c b"]


@pytest.mark.parametrize("title", ["# exported today, by the desk", "Tickets of May, by the desk"])
def test_a_title_may_be_as_wide_as_the_table(title):
    written("a.csv", f"{title}\n{FRAME.text.to_csv(index_label='id')}")
    assert texts_in("a.csv") == TEXTS


def test_a_cover_sheet_is_passed_over_or_named():
    with pd.ExcelWriter("a.xlsx") as writer:
        writer.book.create_sheet("Cover")
        FRAME.to_excel(writer, sheet_name="Tickets")
    assert pairs_in("a.xlsx") == PAIRS
    for cover in (["Tickets"], ["The tickets of May", "by the desk"]):
        workbook = openpyxl.load_workbook("a.xlsx")
        workbook["Cover"].append(cover)
        workbook.save("b.xlsx")
        with pytest.raises(ValueError, match=r"the sheet is 'Cover' \(--sheet"):
            pairs_in("b.xlsx")


def test_a_workbooks_first_or_named_sheet():
    with pd.ExcelWriter("a.xlsx") as writer:
        FRAME.to_excel(writer, sheet_name="Tickets", startrow=2, startcol=1, index=False)
        writer.sheets["Tickets"]["A1"] = "Tickets of January"
        pd.DataFrame({"text": [404, True, 1.5], "label": [1, 2, 1]}).to_excel(
            writer, sheet_name="Odd"
        )
    assert pairs_in("a.xlsx") == PAIRS
    assert pairs_in("a.xlsx", sheet="odd") == [("404", ["1"]), ("True", ["2"]), ("1.5", ["1"])]
    with pytest.raises(ValueError, match="no sheet June, only 'Tickets', 'Odd'"):
        pairs_in("a.xlsx", sheet="June")


def test_a_workbook_is_answered_as_one_or_as_csv(model, command):
    workbook = openpyxl.Workbook()
    rows = [
        ("when", "n", "text"),
        (datetime.datetime(2020, 2, 3, 4, 5), 7, TEXTS[0]),
        (None, 0.5, "=1+1"),
    ]
    for row in rows:
        workbook.active.append(row)
    workbook.active["C3"].data_type = "s"
    workbook.save("a.xlsx")
    command("predict", model, "a.xlsx", "-o", "b.xlsx")
    sheet = openpyxl.load_workbook("b.xlsx").active
    assert [row[:3] for row in sheet.values] == rows
    assert (sheet["D2"].value, sheet["C3"].data_type) == (LABELS[0], "s")
    printed = list(csv.reader(io.StringIO(command("predict", model, "a.xlsx"))))
    assert printed[1][:4] == ["2020-02-03 04:05:00", "7", TEXTS[0], LABELS[0]]
    assert printed[2][2] == "'=1+1"


def test_a_folder_for_each_label(model, command):
    for number, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True)):
        written(f"data/train/{label}/_{number}.txt", f"{text}\r\n")
    for stray in ("README.md", "urls.txt", "billing/.DS_Store"):
        written(f"data/train/{stray}", "not a text")
    with pytest.warns(UserWarning, match="passed over data/train/urls.txt,"):
        assert sorted(pairs_in("data/train")) == sorted(PAIRS)
    Path("data/train/urls.txt").unlink()
    assert {own[0] for _, own in pairs_in("data/train/billing", "data/train/returns")} == {
        "billing",
        "returns",
    }
    with pytest.raises(ValueError, match="may be its label"):
        pairs_in("data")
    assert command("test", model, "data/train").startswith("N\t120\nP@1\t1")
    answered = pd.read_csv(io.StringIO(command("predict", model, "data/train")))
    assert len(answered) == 120 and (answered.label == answered.predicted_label).all()


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "jsonl", "parquet"])
def test_several_files_are_one_table(extension, model, command):
    Path("parts").mkdir()
    names = [f"parts/part-{number}.{extension}" for number in (1, 2, 10)]
    for name, start in zip(names, (0, 40, 80), strict=True):
        part = FRAME[start : start + 40]
        if extension == "parquet":
            part.to_parquet(name, index=False)
        elif extension == "jsonl":
            part.to_json(name, orient="records", lines=True)
        else:
            part.to_csv(name, sep=",;"[start == 40] if extension == "csv" else "\t", index=False)
    for stray in ("_SUCCESS", f"part-0.{extension.removesuffix('.gz')}", ".part-1.crc"):
        written(f"parts/{stray}", "")
    for sources in (names, ["parts"], ["parts/*"], ["**/part-*"]):
        assert pairs_in(*sources) == PAIRS
        assert command("test", model, *sources, 1, 0.0).startswith("N\t120\n")
        command("predict", model, *sources, "-o", f"all.{extension}")
        assert pairs_in(f"all.{extension}", label_columns=["predicted_label"]) == PAIRS
    command("predict", model, "parts", "-o", names[0], status=1)
    assert "is an input" in command.said


def test_files_with_other_columns_are_not_mixed_up(model, command):
    written("a.csv", "text,label\none,a\n")
    written("b.csv", "label,text\nb,two\n")
    written("c.csv", "body,label\nthree,c\n")
    assert pairs_in("a.csv", "b.csv") == [("one", ["a"]), ("two", ["b"])]
    with pytest.raises(ValueError, match=r"c\.csv has no column 'text', where a\.csv has"):
        pairs_in("a.csv", "c.csv")
    with pytest.raises(ValueError, match="one is a table and the other is not"):
        pairs_in("a.csv", written("d.txt", "__label__a four\n"))
    assert pairs_in(written("e.txt", ""), "a.csv", written("f.txt", "")) == [("one", ["a"])]
    command("predict", model, "a.csv", "b.csv", "-o", "out.csv", status=1)
    assert "their columns differ" in command.said and not Path("out.csv").exists()


def test_a_partitions_folder_is_a_column(model, command):
    FRAME.to_parquet("data", partition_cols=["label"], index=False)
    assert sorted(pairs_in("data")) == sorted(PAIRS)
    command("predict", model, "data", "-o", "all.parquet")
    answered = pd.read_parquet("all.parquet")
    assert len(answered) == 120 and (answered.label == answered.predicted_label).all()


@pytest.mark.parametrize("extension", ["zstd", "zst", "gzip", "GZ", "bzip2", "xz"])
def test_compression_goes_by_the_name(extension, model, command):
    kind = {"zstd": "zst", "gzip": "gz", "GZ": "gz", "bzip2": "bz2"}.get(extension, extension)
    with xopen(f"a.jsonl.{extension}", "w", format=kind, threads=0) as stream:
        stream.write(FRAME.to_json(orient="records", lines=True))
    command("predict", model, f"a.jsonl.{extension}", "-o", f"b.{extension}")
    with xopen(f"b.{extension}", format=kind, threads=0) as stream:
        assert [json.loads(line)["predicted_label"] for line in stream] == LABELS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl.lz4", b"\x04\x22\x4d\x18", "unpack it first"),
        ("a.csv.zip", b"PK\3\4", "unpack it first"),
        ("a.tar.gz", gzip.compress(bytes(257) + b"ustar"), "unpack it first"),
        ("a.jsonl", b'{"text": ' + b"[" * 600 + b"]" * 600 + b"}", "nested too deeply"),
        ("a.feather", b"ARROW1\0\0", "save it as Parquet"),
        ("a.json", FRAME.to_json().encode(), "holds objects"),
        ("a.json", json.dumps(FRAME.to_dict("list")).encode(), "one object a text"),
        ("a.json", json.dumps({"rows": FRAME.to_dict("records")}).encode(), "one object a text"),
        (
            "a.jsonl.gz",
            gzip.compress(FRAME.to_json(orient="records", lines=True).encode())[:-30],
            "cut short",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_not_scored(name, content, cause, model, command):
    command("predict", model, written(name, content), status=1)
    assert cause in command.said


@pytest.mark.parametrize("line", ["x" * 256 + "mustard", "Thanks, text, bye", '{"a" b}', "[1] one"])
def test_lines_that_resemble_another_format_are_lines(line, command):
    FastTextClassifier().fit(FRAME.text, FRAME.label).save("model.ftz")
    printed = command("predict", "model.ftz", written("a.txt", f"{line}\nlate box\n"))
    assert printed.count("__label__") == 2


def test_json_lines_are_known_by_their_content(model, command):
    content = FRAME.to_json(orient="records", lines=True)
    for source in ("-", written("a.jsonl.1", content)):
        printed = command("predict", model, source, stdin=content)
        assert [json.loads(line)["predicted_label"] for line in printed.splitlines()] == LABELS


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.tsv", "a.jsonl", "a.parquet", "a.xlsx"])
def test_an_empty_file_gets_an_empty_answer(name, model, command):
    assert command("predict", model, written(name, "")) == ""
    command("train", name, "-o", "model.ftz", status=1)
    assert f"{name} is empty" in command.said


def test_a_table_without_rows_keeps_its_shape(model, command):
    assert command("predict", model, written("a.csv", "id,text\n")) == "id,text,label,probability\n"
    assert json.loads(command("predict", model, written("a.json", "[]"))) == []


def test_a_row_without_a_text_gets_no_label(model, command):
    written("a.csv", f'text,label\n,billing\n" \u00a0",billing\n"{TEXTS[0]}",{LABELS[0]}\n')
    answered = pd.read_csv(io.StringIO(command("predict", model, "a.csv", "-q")))
    assert answered.predicted_label.isna().tolist() == [True, True, False]
    assert "no label to 2 rows without a text" in command.said
    assert command("test", model, "a.csv") == "N\t1\nP@1\t1\nR@1\t1\n"
    assert "left out 2 rows of a.csv without a text" in command.said
    filtered = command("predict", model, "a.csv", "--label", LABELS[0], "--threshold", 0.01)
    assert len(filtered.splitlines()) == 2


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.csv", b'text,label\n"a\nb",x\ncaf\xe9,y\nlast,z\n', "a.csv, line 4, row 3"),
        ("a.csv", b"text,label\nfirst,x\n\none, two,y\nlast,z\n", "a.csv, line 4"),
        ("a.csv", b'text,label\nfirst,x\n"Hi" you,y\nlast,z\n', "a.csv, line 3"),
        ("a.jsonl", b'{"text": "a"}\n\n{"text": \n{"text": "last"}', "a.jsonl, line 3"),
        ("a.jsonl", b'{"text": "a"}\n{"text": "caf\xe9"}\n{"text": "last"}', "a.jsonl, line 2"),
        ("a.jsonl", b'[1]\n{"text": "a"}\n{"text": "last"}', "a.jsonl, line 1"),
    ],
)
def test_a_broken_record_is_named_or_set_aside(name, content, place):
    with pytest.raises(ValueError, match=f"^{place}: "):
        texts_in(written(name, content))
    broken = []
    with open_data(name, Reading(), on_broken=broken.append) as data:
        texts = [text for block in data.blocks() for text in block.to_list()]
    (record,) = broken
    assert record.place == place and record.content in content
    assert len(texts) == 2 and texts[-1] == b"last"


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.txt", b"__label__a word\n" * 40_000 + b"__label__b caf\xe9\n", "a.txt, line 40001"),
        ("a.json", b'[\n{"text": "a", "label": "b"},\n{"text" "c"}]', "a.json, line 3"),
        ("a.json", b'[\n{"text": "a", "label": "b"},\n', "not closed"),
    ],
    ids=["lines", "array", "cut array"],
)
def test_other_faults_have_their_line(name, content, place, command):
    command("train", written(name, content), "-o", "model.ftz", status=1)
    assert place in command.said


@pytest.mark.parametrize("half", ["\ud83d", "\ude00", "\udc95"])
def test_half_an_emoji_in_a_file_is_replaced(half, model, command):
    record = {"text": f"late {half}", "label": f"a{half}"}
    assert pairs_in(written("a.jsonl", json.dumps(record))) == [("late \ufffd", ["a\ufffd"])]
    assert pairs_in(written("a.json", json.dumps([record]))) == [("late \ufffd", ["a\ufffd"])]
    assert json.loads(command("predict", model, "a.jsonl")).items() >= record.items()


def test_half_an_emoji_is_replaced_in_python(model):
    odd, replaced = ["late\ud83d box", "fee"], ["late\ufffd box", "fee"]
    classifier = FastTextClassifier(random_state=0).fit(odd, ["a\ud83d", "b"])
    assert (classifier.predict_proba(odd) == classifier.predict_proba(replaced)).all()
    assert classifier.explain(odd[0]) == classifier.explain(replaced[0])
    assert "late\ufffd" in FastTextEmbedder(min_count=1, epoch=1).fit(odd * 9)
    loaded = load_model(str(model))
    for texts in (odd, [text.encode() for text in replaced]):
        assert loaded.predict(texts)[1] == loaded.predict(replaced)[1]
        assert loaded.predict(texts[0])[1] == loaded.predict(replaced[0])[1]


@pytest.mark.parametrize("name", ["Text", "review", "Betreff"])
@pytest.mark.parametrize("path", ["a.csv", "a.tsv", "a.xlsx"])
def test_one_column_beside_an_unnamed_index(path, name):
    frame = pd.DataFrame({name: TEXTS})
    if path == "a.xlsx":
        frame.to_excel(path)
    else:
        frame.to_csv(path, sep="," if path == "a.csv" else "\t")
    assert texts_in(path, text_columns=[name]) == TEXTS
    assert texts_in(path, text_columns=["2"]) == TEXTS
    if name != "Betreff":
        assert texts_in(path) == TEXTS


@pytest.mark.parametrize(
    "content",
    [
        ",text\n0,one\n1,two\n",
        '"","text"\n"1","one"\n"2","two"\n',
        ",,text\na,0,one\na,1,two\n",
        "text,,\none,,\ntwo,,a remark\n",
    ],
)
def test_a_header_may_name_only_the_text(content, model, command):
    assert texts_in(written("a.csv", content)) == ["one", "two"]
    rows = list(csv.reader(io.StringIO(command("predict", model, "a.csv"))))
    assert [row[:-2] for row in rows] == list(csv.reader(io.StringIO(content)))
