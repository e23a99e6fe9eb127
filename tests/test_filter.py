"""`filter`, against what Meta's fastText and NumPy make of the same rows."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import fasttext
import numpy as np
import pandas as pd
import psutil
import pytest
from conftest import tolerance_of, topic_texts
from scipy.special import logsumexp

import fasttext_py
from fasttext_py import FastTextClassifier
from fasttext_py.filtering.cutoffs import cutoffs_of

TEXTS = topic_texts(400, seed=2, length=3)[0]
ROWS = pd.DataFrame({"id": range(len(TEXTS)), "text": TEXTS})
NAMES = ["a.jsonl.gz", "b.csv.zst", "deep/er/c.parquet", "d.jsonl"]


def write_table(rows, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if ".parquet" in path.name:
        rows.to_parquet(path, index=False)
    elif ".csv" in path.name:
        rows.to_csv(path, index=False)
    else:
        rows.to_json(path, orient="records", lines=True)


def read_table(path):
    if ".parquet" in path.name:
        return pd.read_parquet(path)
    if ".csv" in path.name:
        return pd.read_csv(path)
    return pd.read_json(path, lines=True, precise_float=True)


def kept_rows(folder="out"):
    tables = [read_table(Path(folder, name)) for name in NAMES]
    return pd.concat([table for table in tables if len(table)], ignore_index=True)


def files_in(folder):
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return sorted(path.as_posix() for path in paths if path.parts[0] != ".filter")


def probabilities(path, texts=TEXTS):
    """Meta's, with a column for each label."""
    answers = zip(*fasttext.load_model(path).predict(list(texts), k=-1), strict=True)
    table = pd.DataFrame([dict(zip(*answer, strict=True)) for answer in answers]).fillna(0)
    return table.rename(columns=lambda label: label.removeprefix("__label__"))


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(NAMES):
        write_table(ROWS[100 * number : 100 * number + 100], tmp_path / "in" / name)


@pytest.fixture
def run(command, model_file):
    """Filter with the model `m`, and return the summary's figures."""

    def run(*arguments, inputs=("in",), model=None, output="out", status=0):
        options = "-o", output, "--json", "--model", f"m={model or model_file(fasttext)}"
        printed = command("filter", *inputs, *options, *arguments, status=status)
        run.said = command.said
        return json.loads(printed or "null")

    return run


@pytest.mark.parametrize("threads", [1, 2, 9])
def test_every_file_gets_every_models_columns(threads, run, model_file):
    paths = {"m": model_file(fasttext), "tree": model_file(fasttext, "hs")}
    summary = run("--model", f"tree={paths['tree']}", "--threads", threads)
    assert files_in("out") == sorted(NAMES)
    rows = kept_rows()
    assert rows[["id", "text"]].equals(ROWS)
    for name, path in paths.items():
        expected = probabilities(path)
        assert rows[f"{name}_label"].tolist() == expected.idxmax(axis=1).tolist()
        np.testing.assert_allclose(rows[f"{name}_probability"], expected.max(axis=1), atol=2e-4)
        counts = {label: found["rows"] for label, found in summary["labels"][name].items()}
        assert counts == expected.idxmax(axis=1).value_counts().to_dict()
    assert "400 of 400 rows" in run.said and "topic3" in run.said and "100%" in run.said


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
@pytest.mark.parametrize("least", [0.1, 0.6])
def test_all_rules_must_hold_and_any_label_will_do(loss, least, run, model_file):
    path = model_file(fasttext, loss)
    rules = f"m:topic1,__label__topic2,topic3:{least}", "other:topic2,topic3,topic4:0.05"
    other = f"other={model_file(fasttext)}"
    summary = run("--model", other, "--keep", rules[0], "--keep", rules[1], model=path)
    first = probabilities(path)[["topic1", "topic2", "topic3"]].max(axis=1)
    second = probabilities(model_file(fasttext))[["topic2", "topic3", "topic4"]].max(axis=1)
    margins = np.minimum(first - least, second - 0.05)
    kept, slack = set(kept_rows().id), tolerance_of(loss)
    assert set(ROWS.id[margins > slack]) <= kept <= set(ROWS.id[margins > -slack])
    assert 30 < summary["kept"] == len(kept) < 300
    assert sum(counts["kept"] for counts in summary["labels"]["m"].values()) == len(kept)


@pytest.mark.parametrize("loss", ["softmax", "ova"])
def test_the_top_share_is_ranked_by_logit_where_probabilities_tie(loss, run, model_file):
    model = fasttext_py.load_model(model_file(fasttext, loss))
    model.set_matrices(model.get_input_matrix(), 100 * model.get_output_matrix())
    model.save_model("sure.bin")
    assert (probabilities("sure.bin")["topic1"] >= 1).mean() > 0.1
    theirs = fasttext.load_model("sure.bin")
    scores = np.array(list(map(theirs.get_sentence_vector, TEXTS))) @ theirs.get_output_matrix().T
    logits = scores[:, label := theirs.labels.index("__label__topic1")]
    if loss == "softmax":
        logits = logits - logsumexp(np.delete(scores, label, axis=1), axis=1)
    run("--top", "m:topic1:7%", model="sure.bin")
    assert set(kept_rows().id) == set(np.argsort(-logits)[:28])


@pytest.mark.parametrize("kind", ["softmax", "hs", "multi-label"])
def test_the_top_share_follows_calibrated_probabilities(kind, run):
    texts, labels = topic_texts(600, length=4)
    labels = (
        [[label, 6] if label % 2 else [label] for label in labels]
        if kind == "multi-label"
        else labels
    )
    classifier = FastTextClassifier(loss="hs" if kind == "hs" else "auto").fit(texts, labels)
    classifier.save("model.bin")
    run("--top", "m:2:30%", model="model.bin")
    expected, is_kept = classifier.predict_proba(TEXTS)[:, 2], ROWS.id.isin(kept_rows().id)
    assert is_kept.sum() == 120 and expected[is_kept].min() >= expected[~is_kept].max()


def test_top_and_keep_must_both_hold(run):
    run("--top", "m:topic1:30%", output="top")
    run("--keep", "m:topic2:0.02", output="keep")
    run("--top", "m:topic1:30%", "--keep", "m:topic2:0.02")
    assert set(kept_rows().id) == set(kept_rows("top").id) & set(kept_rows("keep").id)


@pytest.mark.parametrize("percent", ["0.01", "7", "50", "99.9", "100"])
def test_cutoffs_agree_with_a_stable_sort(percent):
    generator = np.random.default_rng(0)
    scores = np.append(generator.normal(size=300).round(1), 1 + generator.random(700) / 1e4)
    scores = generator.permutation(scores).astype(np.float32) + np.float32(0)
    shards = [np.array_split(part, 3) for part in np.split(scores, [0, 10, 600])]
    is_kept, share = [], Fraction(percent) / 100
    for blocks, cutoff in zip(shards, cutoffs_of([s.copy for s in shards], share), strict=True):
        for block in blocks:
            of_block, cutoff = cutoff.apply(block)
            is_kept += of_block.tolist()
    expected = np.argsort(-scores, kind="stable")[: -(-share * 1000 // 1)]
    assert np.flatnonzero(is_kept).tolist() == sorted(expected)


@pytest.mark.parametrize("name", ["lines.jsonl", "lines.parquet", "lines.csv"])
def test_each_line_gets_a_label(name, run, model_file):
    documents = ["\n".join(TEXTS[:3]), None, f"\n{TEXTS[3]}\r\n \n{TEXTS[4]}\n", TEXTS[5]]
    write_table(pd.DataFrame({"id": range(4), "text": documents}), Path(name))
    run("--lines", "m", inputs=[name])
    rows = read_table(Path("out", name)).dropna()
    labels, found = (
        [json.loads(cell) if "csv" in name else list(cell) for cell in rows[column]]
        for column in ("m_line_labels", "m_line_probabilities")
    )
    expected = probabilities(model_file(fasttext), TEXTS[:6])
    best = expected.idxmax(axis=1).tolist()
    assert labels == [best[:3], [None, best[3], None, best[4], None], best[5:]]
    found = pd.Series([value for cell in found for value in cell]).dropna()
    np.testing.assert_allclose(found, expected.max(axis=1), atol=2e-4)


@pytest.mark.parametrize("rule", [(), ("--keep", "m:topic1:0"), ("--top", "m:topic1:100%")])
def test_empty_shards_and_null_texts_are_fine(rule, run):
    Path("odd").mkdir()
    Path("odd/nothing.jsonl").touch()
    Path("odd/nothing.jsonl.gz").write_bytes(gzip.compress(b""))
    Path("odd/header.csv").write_text("id,text\n")
    write_table(ROWS[:0], Path("odd/none.parquet"))
    write_table(pd.DataFrame({"id": [1], "text": [None]}), Path("odd/null.parquet"))
    Path("odd/some.jsonl").write_text('{"text": null}\n{"id": 1}\n{"text": " "}\n{"text": "ka"}\n')
    summary = run(*rule, inputs=["odd"])
    assert files_in("out") == files_in("odd")
    assert (summary["rows"], summary["blank"], summary["kept"]) == (5, 4, 1 if rule else 5)
    assert gzip.decompress(Path("out/nothing.jsonl.gz").read_bytes()) == b""
    assert list(pd.read_parquet("out/none.parquet")) == ["id", "text", "m_label", "m_probability"]
    rows = read_table(Path("out/some.jsonl"))
    assert rows.m_label.isna().tolist() == rows.m_probability.isna().tolist()
    assert rows.m_label.isna().tolist() == ([False] if rule else [True, True, True, False])


@pytest.mark.parametrize("rule", [(), ("--top", "m:topic1:100%")])
def test_broken_records_are_counted_named_and_set_aside(rule, run):
    good, broken = b'{"text": "ka"}\n', [b'{"text": "cut\n', b"[1]\n", b'{"text": "\xff"}\n']
    Path("in/e.jsonl").write_bytes(good.join([b"", *broken, b""]))
    Path("in/f.csv").write_text("id,text\n" + "1,ka\n" * 5 + "2,lo,mi\n3,vo\n")
    for _ in range(2):  # a run that skips the shards says the same
        summary = run("-q", *rule)
        assert (summary["rows"], summary["broken"]) == (410, 4)
        assert "4 broken records" in run.said and "f.csv, line 7" in run.said
    records = list(map(json.loads, Path("out/_broken/e.jsonl.jsonl").read_text().splitlines()))
    assert [record["place"][-6:] for record in records] == ["line 2", "line 4", "line 6"]
    assert [record["content"].encode(errors="surrogateescape") for record in records] == broken
    assert run(inputs=["out"], output="again", status=1)["failed"] == 6  # the columns are taken

    Path("in/e.jsonl").write_bytes(good)
    assert run(*rule)["broken"] == 1 and files_in("out/_broken") == ["f.csv.jsonl"]


@pytest.mark.parametrize("rule", [(), ("--text-column", "text"), ("--top", "m:topic1:100%")])
@pytest.mark.parametrize("record", ["{}", '{"id": 7}', '{"id": 7, "url": "ka"}'])
def test_records_without_the_text_key_have_null_texts(record, rule, run):
    Path("in/0.jsonl").write_text(f"{record}\n" * 3)
    Path("in/late.jsonl").write_text(f"{record}\n" * 1500 + '{"text": "ka"}\n')
    summary = run(*rule)
    assert (summary["rows"], summary["blank"]) == (1904, 1503)
    assert summary["kept"] == (401 if "--top" in rule else 1904)
    assert read_table(Path("out/late.jsonl")).m_label.count() == 1


def test_a_sole_column_is_the_text_only_if_the_corpus_has_no_other(run):
    Path("empty.jsonl").write_text("{}\n{}\n")
    assert run(inputs=["empty.jsonl"])["blank"] == 2
    assert read_table(Path("out/empty.jsonl")).m_label.isna().tolist() == [True, True]
    Path("late.jsonl").write_text('{"id": 7}\n' * 1500 + '{"body": "ka"}\n')
    assert run(inputs=["late.jsonl"])["blank"] == 1500
    Path("body.jsonl").write_text('{"body": "ka"}\n')
    write_table(ROWS[["id"]], Path("ids.parquet"))
    assert run(inputs=["ids.parquet"], output="alone")["kept"] == 400
    assert run(inputs=["in", "ids.parquet"], status=1)["failed"] == 1
    assert "ids.parquet is named like a text" in run.said
    assert run("--text-column", "txet", output="typo", status=1)["failed"] == 4
    assert run("--text-column", "text", inputs=["in", "body.jsonl"], status=1)["failed"] == 1


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz", "zst"])
def test_a_shard_of_zero_bytes_is_empty(compression, run):
    for kind in "jsonl", "csv":
        Path(f"in/e.{kind}.{compression}").touch()
    summary = run("--top", "m:topic1:10%")
    assert (summary["written"], summary["kept"]) == (6, 40)


@pytest.mark.parametrize("rule", [(), ("--top", "m:topic1:100%")])
@pytest.mark.parametrize("broken", ["{", "[", '[{"text": "ka"}]', '{"text": {"a": "ka"}}'])
def test_a_broken_record_is_set_aside_wherever_it_stands(broken, rule, run):
    Path("e.jsonl").write_text(f"{broken}\n" + '{"text": "ka"}\n' * 1500 + f"{broken}\n")
    summary = run(*rule, inputs=["e.jsonl"])
    assert (summary["kept"], summary["broken"]) == (1500, 2)
    records = read_table(Path("out/_broken/e.jsonl.jsonl"))
    assert records.place.tolist() == ["e.jsonl, line 1", "e.jsonl, line 1502"]
    assert records.content.tolist() == [f"{broken}\n"] * 2


def test_a_damaged_file_gets_no_output_and_stops_no_other(run):
    whole = Path("in/a.jsonl.gz").read_bytes()
    Path("in/a.jsonl.gz").write_bytes(whole[:-100])
    assert run(status=1)["written"] == 3 and files_in("out") == sorted(NAMES[1:])
    assert "a.jsonl.gz is damaged or cut short" in run.said and "1 file of 4 failed" in run.said
    run("--top", "m:topic1:10%", output="top", status=1)
    assert files_in("top") == [] and "could not rank" in run.said
    Path("in/a.jsonl.gz").write_bytes(whole)
    assert run()["written"] == 1 and len(kept_rows()) == 400


def test_a_second_run_redoes_only_what_has_changed(run, model_file):
    rule = "--keep", "m:topic1:0.3"
    first = run(*rule)
    assert run(*rule, "--threads", 1) == first | {"written": 0, "skipped": 4}
    assert run(*rule, model=shutil.copy(model_file(fasttext), "copy.bin"))["written"] == 0
    Path("out/d.jsonl").unlink()
    Path("out/a.jsonl.gz").write_bytes(b"")
    write_table(ROWS[100:150], Path("in/b.csv.zst"))
    assert run(*rule)["written"] == 3
    shutil.copy(model_file(fasttext, "hs"), "copy.bin")
    changes = [(), ("--lines", "m"), ("--keep", "m:topic1:0.4"), ("--text-column", "id")]
    for change in changes:
        assert run(*rule, *change, model="copy.bin")["written"] == 4


def test_a_new_shard_or_share_moves_the_top_without_scoring_the_others_again(run):
    run("--top", "m:topic1:10%")
    assert run("--top", "m:topic1:10%")["skipped"] == 4
    assert run("--top", "m:topic1:5%")["kept"] == 20 and "Scoring" not in run.said
    write_table(pd.concat([kept_rows()[["id", "text"]]] * 20), Path("in/z.jsonl"))
    summary = run("--top", "m:topic1:5%")
    assert summary["kept"] == 40 == len(kept_rows()) + len(read_table(Path("out/z.jsonl")))
    assert len(kept_rows()) == 2


def test_names_are_relative_to_the_folder_or_glob_and_outputs_are_no_inputs(run):
    run(inputs=["in/**/*.parquet", "in/d.jsonl"], output="some")
    assert files_in("some") == ["d.jsonl", "deep/er/c.parquet"]
    run(output="in/out")
    assert run(output="in/out")["skipped"] == 4 and files_in("in/out") == sorted(NAMES)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--keep", "m:topic1"], "not of the form NAME:LABEL"),
        (["--keep", "m:topic1:65"], "from 0 to 1"),
        (["--keep", "m:topic1:nan"], "from 0 to 1"),
        (["--keep", "n:topic1:0.5"], "no model is named 'n', only m"),
        (["--keep", "m:topic1,french:0.5"], "no label 'french'"),
        (["--top", "m:topic1:0.1"], "such as 10%"),
        (["--top", "m:topic1:101%"], "up to 100%"),
        (["--lines", "n"], "no model is named 'n'"),
        (["--model", "m=other.bin"], "several models are named 'm'"),
        (["--model", "n=absent.bin"], "absent.bin"),
        (["--threads", "0"], "thread"),
    ],
)
def test_bad_options_are_named_before_any_work(arguments, cause, run):
    run(*arguments, status=1)
    assert cause in run.said and not Path("out").exists()


def test_no_input_and_no_other_inputs_output_is_overwritten(run, vector_file):
    before = Path("in/d.jsonl").read_bytes()
    write_table(ROWS[:5], Path("other/d.jsonl"))
    run()
    for options, cause in [
        ({"output": "in"}, "is an input"),
        ({"output": "in/d.jsonl"}, "must be a folder"),
        ({"inputs": ["in", "other"], "output": "new"}, "would both be written"),
        ({"inputs": ["other"]}, "was made from"),
        ({"inputs": ["-"]}, "not a file"),
        ({"model": vector_file}, "word vectors"),
    ]:
        run(**options, status=1)
        assert cause in run.said
    assert Path("in/d.jsonl").read_bytes() == before and len(kept_rows()) == 400


def test_a_moved_input_keeps_its_output_and_a_deleted_ones_is_not_replaced(run):
    run()
    os.rename("in", "moved")
    assert run(inputs=["moved"])["skipped"] == 4
    write_table(ROWS[:5], Path("next/d.jsonl"))
    run(inputs=["next"], status=1)
    assert "was made from" in run.said and len(kept_rows()) == 400


@pytest.mark.parametrize("name", NAMES)
def test_a_table_that_is_no_output_is_not_replaced(name, run):
    write_table(ROWS[:5], Path("raw", name))
    run(output="raw", status=1)
    assert "is not an output" in run.said and files_in("raw") == [name]
    assert read_table(Path("raw", name)).equals(ROWS[:5])


@pytest.mark.parametrize("least", [0, 1])
def test_outputs_without_receipts_are_made_again(least, run):
    run("--keep", f"m:topic1:{least}")
    shutil.rmtree("out/.filter")
    assert run()["written"] == 4 and len(kept_rows()) == 400


def test_another_runs_outputs_count_only_without_their_inputs(run, command, model_file):
    command("filter", "in", "-o", "in/runs/first", "--model", f"first={model_file(fasttext)}")
    assert run()["rows"] == 400 and files_in("out") == sorted(NAMES)
    assert run(inputs=["in/runs"], output="second")["rows"] == 400


def test_files_that_are_passed_over_are_named(run):
    Path("in/_broken").mkdir()
    for name in "e.jsonl.1", "_f.jsonl", "_SUCCESS", "_broken/d.jsonl.jsonl":
        shutil.copy("in/d.jsonl", Path("in", name))
    assert run("--quiet")["rows"] == 400
    assert "passed over 2 files" in run.said and "_f.jsonl" in run.said


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals and forked workers")
@pytest.mark.parametrize(
    ("victim", "sent"), [("parent", "SIGINT"), ("parent", "SIGKILL"), ("worker", "SIGKILL")]
)
def test_a_stopped_run_leaves_no_part_and_no_worker(victim, sent, run, model_file):
    Path("long").mkdir()
    member = gzip.compress(f"{json.dumps({'text': ' '.join(TEXTS)})}\n".encode() * 100)
    for name in ("a", "b"):
        Path(f"long/{name}.jsonl.gz").write_bytes(member * 2000)
    options = "-o", "out", "--threads", "2", "--model", f"m={model_file(fasttext)}"
    arguments = [sys.executable, "-m", "fasttext_py", "filter", "long", *options]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        while len(list(Path("out").glob(".filter/*/drafts/.*.tmp"))) < 2 and process.poll() is None:
            time.sleep(0.02)
        workers = psutil.Process(process.pid).children()
        os.kill(process.pid if victim == "parent" else workers[0].pid, getattr(signal, sent))
        said = process.stderr.read()  # which ends when the workers have ended too
    assert process.returncode != 0 and files_in("out") == [] and "Traceback" not in said
    assert ("a worker was killed" in said) == (victim == "worker")

    for name in ("a", "b"):
        Path(f"long/{name}.jsonl.gz").write_bytes(member)
    assert run(inputs=["long"])["kept"] == 200 and not list(Path("out").rglob("*.tmp"))


def test_the_models_text_columns_apply(run):
    texts, labels = topic_texts(300, length=3)
    table = pd.DataFrame({"title": texts, "body": texts[::-1], "label": labels})
    write_table(table, Path("train.csv"))
    for column in ("title", "body"):
        FastTextClassifier().fit(table[[column]], labels).save(f"{column}.bin")
    run(inputs=["train.csv"], model="title.bin")
    expected = FastTextClassifier.load("title.bin").predict(texts).astype(int)
    assert read_table(Path("out/train.csv")).m_label.tolist() == expected.tolist()
    run("--model", "n=body.bin", inputs=["train.csv"], model="title.bin", status=1)
    assert "different columns ('title'; 'body')" in run.said
