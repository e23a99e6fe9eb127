"""What `predict` writes back holds every row and cell of its input, as other readers see them."""

import csv
import datetime
import decimal
import json
import random
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from conftest import TICKETS, read_labelled
from test_spark import pytestmark as spark_marks
from test_spark import spark  # noqa: F401

from fasttext_py import FastTextClassifier

TEXTS, LABELS = read_labelled(TICKETS)
PIECES = [
    *",;\t|\"'\\\r\n =#",
    "\r\n",
    '""',
    '\\"',
    "NA",
    "007",
    "1e5",
    "é",
    "包裹",
    "😀",
    "\u2028",
]
PIECES += [" parcel ", " refund ", " crash "] * 3
ADDED = ["label", "probability"]
LAST_DAY = datetime.datetime(9999, 12, 31)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.ftz"
    FastTextClassifier(random_state=0).fit(TEXTS, LABELS).save(path)
    return path


def random_frame(generator):
    names = ["text", *generator.sample(["id", "a b", "x,y", "näme"], generator.randint(0, 3))]
    generator.shuffle(names)
    rows = [
        ["".join(generator.choices(PIECES, k=generator.randint(0, 8))) for _ in names]
        for _ in range(generator.choice([1, 3, 30, 300]))
    ]
    frame = pd.DataFrame(rows, columns=names)
    # pandas takes a line of spaces for no row.
    return frame if len(names) > 1 else frame + "x"


def assert_answered(answered, texts, model):
    """Each answer is the estimator's for the whole text, so none was cut."""
    classifier = FastTextClassifier.load(model)
    has_text = [bool(text and text.strip()) for text in texts]
    assert [bool(label) for label in answered["label"]] == has_text
    whole = [text for text, has in zip(texts, has_text, strict=True) if has]
    found = [float(own) for own, has in zip(answered["probability"], has_text, strict=True) if has]
    assert found == pytest.approx(classifier.predict_proba(whole).max(axis=1), rel=1e-4)


@pytest.mark.parametrize("seed", range(60))
def test_delimited_cells_come_back_as_pandas_and_pyarrow_read_them(seed, model, command):
    generator = random.Random(seed)
    frame = random_frame(generator)
    separator = generator.choice(",;\t|") if frame.shape[1] > 1 else ","
    encoding = generator.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
    name = "a.tsv" if separator == "\t" else "a.csv"
    quoting = generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    # With a line feed alone, Python before 3.13 leaves a carriage return unquoted.
    line_end = "\r\n" if quoting == csv.QUOTE_MINIMAL else generator.choice(["\n", "\r\n"])
    frame.to_csv(
        name,
        sep=separator,
        index=False,
        encoding=encoding,
        quoting=quoting,
        lineterminator=line_end,
    )
    options = ["--encoding", "utf-16"] * (encoding == "utf-16") + ["--quotes"] * (separator == "\t")
    command("predict", model, name, "-o", "answer", *options)

    answered = pd.read_csv("answer", sep=separator, encoding=encoding, dtype=str, na_filter=False)
    assert answered.drop(columns=ADDED).to_dict("list") == frame.to_dict("list")
    assert_answered(answered, frame.text.tolist(), model)
    by_arrow = pyarrow.csv.read_csv(
        "answer",
        pyarrow.csv.ReadOptions(encoding=encoding),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(frame, pa.string())),
    )
    assert by_arrow.drop_columns(ADDED).to_pydict() == frame.to_dict("list")


def test_a_carriage_return_stays_in_its_quotes(model, command):
    Path("a.csv").write_bytes(b'id,text\n1,"one\rtwo"\n2,three\n')
    command("predict", model, "a.csv", "-o", "b.csv")
    assert pd.read_csv("b.csv").text.tolist() == ["one\rtwo", "three"]


@pytest.mark.parametrize("seed", range(20))
def test_json_values_come_back(seed, model, command):
    generator = random.Random(seed)
    values = [None, True, 2**70, 0.1, -0.0, 1e300, [], {}, {"a": [1, {"b": "}"}]}, "\ud83d"]
    records = [
        record | {"more": generator.choice(values)}
        for record in random_frame(generator).to_dict("records")
    ] + [{}]
    is_array = generator.random() < 0.5
    if is_array:
        content = json.dumps(records, indent=generator.choice([None, 2]))
    else:
        content = generator.choice(["\n", " \r\n"]).join(map(json.dumps, records))
    Path("a.json").write_bytes(content.encode())
    printed = command("predict", model, "a.json")
    answered = json.loads(printed) if is_array else list(map(json.loads, printed.split("\n")[:-1]))
    added = {name: [record.pop(name) for record in answered] for name in ADDED}
    assert json.dumps(answered) == json.dumps(records)
    assert_answered(added, [record.get("text") for record in records], model)


TYPED_VALUES = [
    (pa.int8(), [-128, 127]),
    (pa.uint64(), [0, 2**64 - 1]),
    (pa.float32(), [0.1, float("inf")]),
    (pa.bool_(), [True, False]),
    (pa.decimal128(38, 9), [decimal.Decimal("12345678901234567890.123456789")]),
    (pa.date32(), [LAST_DAY.date(), datetime.date(1, 1, 1)]),
    (pa.time64("ns"), [1, 86_399_999_999_999]),
    (pa.duration("ns"), [1, -5]),
    (pa.timestamp("ns"), [1, 2**62]),
    (pa.timestamp("us", "Asia/Tokyo"), [0, 253_402_214_400_000_000]),
    (pa.timestamp("ms"), [LAST_DAY]),
    (pa.binary(), [b"\xff\0", b""]),
    (pa.binary(2), [b"ab"]),
    (pa.large_string(), ["", "é"]),
    (pa.dictionary(pa.int32(), pa.string()), ["red", "green"]),
    (pa.list_(pa.float64()), [[], [1.5, None]]),
    (pa.map_(pa.string(), pa.int32()), [[("a", 1)], []]),
    (
        pa.struct([("when", pa.timestamp("ns")), ("tags", pa.list_(pa.string()))]),
        [{"when": 1, "tags": ["a"]}],
    ),
    (pa.null(), []),
]


@pytest.mark.parametrize("seed", range(20))
def test_parquet_keeps_every_type_and_value(seed, model, command):
    generator = random.Random(seed)
    texts = [*random_frame(generator).text, None]
    columns = {"text": pa.array(texts, generator.choice([pa.string(), pa.large_string()]))}
    for number, (kind, values) in enumerate(generator.sample(TYPED_VALUES, 8)):
        columns[f"c{number}"] = pa.array(generator.choices([*values, None], k=len(texts)), kind)
    table = pa.table(columns).replace_schema_metadata({"origin": "test"})
    pq.write_table(table, "a.parquet", row_group_size=generator.choice([7, 1000]))
    command("predict", model, "a.parquet", "-o", "b.parquet")
    given, answered = pq.read_table("a.parquet"), pq.read_table("b.parquet")
    kept = answered.drop_columns(ADDED)
    assert kept.schema.equals(given.schema, check_metadata=True)
    plain = pa.schema(
        [
            (
                field.name,
                getattr(field.type, "value_type", None)
                if pa.types.is_dictionary(field.type)
                else field.type,
            )
            for field in given.schema
        ]
    )
    assert kept.cast(plain).equals(given.cast(plain))
    assert_answered(answered.select(ADDED).to_pydict(), texts, model)


def test_pandas_gets_its_index_and_types_back(model, command):
    frame = pd.DataFrame(
        {
            "text": TEXTS[:3],
            "n": pd.array([1, None, 3], "Int64"),
            "kind": pd.Categorical(list("aba")),
        },
        index=pd.Index([7, 5, 9], name="ticket"),
    )
    frame.to_parquet("a.parquet")
    command("predict", model, "a.parquet", "-o", "b.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("b.parquet").drop(columns=ADDED), frame)


@pytest.mark.parametrize(
    ("unit", "value"), [("us", 253_402_214_400_000_001), ("ns", 1_000_000_001)]
)
@pytest.mark.parametrize("is_nested", [False, True])
def test_int96_timestamps_keep_their_range_or_their_nanoseconds(
    unit, value, is_nested, model, command
):
    times = pa.array([[value]], pa.list_(pa.timestamp(unit)))
    table = pa.table({"text": ["late"], "when": times if is_nested else times.flatten()})
    pq.write_table(table, "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    command("predict", model, "a.parquet", "-o", "b.parquet")
    answered = pq.ParquetFile("b.parquet", coerce_int96_timestamp_unit=unit)
    assert answered.schema.column(1).physical_type == "INT96"
    assert answered.read()["when"].equals(table["when"])


@pytest.mark.parametrize(
    "more",
    [
        pytest.param(more, marks=spark_marks)
        for more in ("", ", timestamp_ntz'9999-12-31' AS local")
    ],
)
def test_spark_reads_its_own_parquet_again(more, spark, model, command):  # noqa: F811
    query = f"""SELECT 'Where is my parcel?' AS text, timestamp'9999-12-31 00:00:00' AS until,
        array(timestamp'1900-01-01 00:00:00.000001') AS times, date'9999-12-31' AS day,
        CAST(1.5 AS decimal(5, 2)) AS price, map('a', 1) AS counts, named_struct('a', 1Y) AS inner,
        id {more} FROM range(4)"""
    given = spark.sql(query).repartition(2)
    given.write.parquet(str(Path("in").absolute()))
    command("predict", model, "in", "-o", "out.parquet")
    answered = spark.read.parquet(str(Path("out.parquet").absolute()))
    assert answered.dtypes == [*given.dtypes, ("label", "string"), ("probability", "double")]
    assert sorted(answered.drop(*ADDED).toJSON().collect()) == sorted(given.toJSON().collect())
    assert [row.label for row in answered.select("label").collect()] == ["shipping"] * 4
