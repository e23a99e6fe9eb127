import gzip
import subprocess
import sys
from pathlib import Path

import fasttext
import pytest
from conftest import TICKETS, run_cli, run_python, topic_texts

from fasttext_py import FastTextClassifier
from fasttext_py.cli.main import main


def test_train_reports_and_fasttext_scores_the_file(topics, held_out_topics, tmp_path):
    (tmp_path / "data.gz").write_bytes(gzip.compress(Path(topics).read_bytes() + b"\nno label\n"))
    report = run_cli("train", tmp_path / "data.gz", "-o", tmp_path / "model.ftz").stderr
    for expected in (
        "900 texts",
        "6 labels",
        "left out 1 row of",
        "100%",
        "--loss softmax",
        "Wrote",
    ):
        assert expected in report
    model = fasttext.load_model(str(tmp_path / "model.ftz"))
    assert model.is_quantized() and model.test(held_out_topics)[1] > 0.97
    assert FastTextClassifier.load(tmp_path / "model.ftz").classes_[0] == "topic0"


def test_a_file_as_people_save_it_gives_the_same_bytes(tmp_path):
    def trained(content):
        (tmp_path / "data").write_bytes(content)
        assert (
            main(
                [
                    "train",
                    str(tmp_path / "data"),
                    "-o",
                    str(tmp_path / "m.ftz"),
                    "--seed",
                    "1",
                    "-q",
                ]
            )
            == 0
        )
        return (tmp_path / "m.ftz").read_bytes()

    clean = TICKETS.read_bytes()
    expected = trained(clean)
    for line_end in (b"\r\n", b"\r", b"\n\n", b" \t\n"):
        assert trained(clean.replace(b"\n", line_end)) == expected
    assert trained(b"\xef\xbb\xbf" + clean.rstrip()) == expected


def test_predictions_print_as_in_fasttext(model_file):
    texts, path = [*topic_texts(5, seed=3)[0], ""], model_file(fasttext)
    labels, probabilities = fasttext.load_model(path).predict(texts, k=2)
    stdin = "\n".join(texts) + "\n"
    assert run_cli("predict", path, "-", 2, stdin=stdin).stdout.splitlines() == [
        " ".join(pair) for pair in labels
    ]
    lines = run_cli("predict-prob", path, "-", 2, stdin=stdin).stdout.splitlines()
    for line, expected_labels, expected in zip(lines, labels, probabilities, strict=True):
        assert line.split()[::2] == expected_labels
        assert list(map(float, line.split()[1::2])) == pytest.approx(expected, abs=2e-4)
    assert run_cli("predict", path, "-", -1, 2.0, stdin=stdin).stdout == "\n" * len(texts)


def test_test_prints_as_in_fasttext_also_from_a_pipe(model_file, held_out_topics):
    size, precision, recall = fasttext.load_model(model_file(fasttext)).test(held_out_topics, k=2)
    output = run_cli(
        "test", model_file(fasttext), "-", 2, stdin=Path(held_out_topics).read_text("utf-8")
    )
    assert output.stdout == f"N\t{size}\nP@2\t{precision:.3g}\nR@2\t{recall:.3g}\n"


def test_a_large_file_is_answered_in_order(model_file, tmp_path):
    texts = topic_texts(20_000, seed=3)[0]
    (tmp_path / "texts").write_text("\n".join(texts), "utf-8")
    expected = fasttext.load_model(model_file(fasttext)).predict(texts)[0]
    printed = run_cli("predict", model_file(fasttext), tmp_path / "texts").stdout
    assert printed.split() == [labels[0] for labels in expected]


def test_a_pipe_is_answered_line_by_line(model_file):
    command = [sys.executable, "-m", "fasttext_py", "predict", model_file(fasttext), "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for text, label in zip(*topic_texts(3), strict=True):
            process.stdin.write(text.encode() + b"\n")
            process.stdin.flush()
            assert process.stdout.readline() == b"__label__topic%d\n" % label


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train missing -o m.ftz", "missing: No such file"),
        ("train empty -o m.ftz", "empty is empty"),
        ("train plain -o m.ftz", "plain has no labels"),
        ("train bare -o m.ftz", "labels but no text"),
        ("train latin -o m.ftz", "--encoding"),
        ("train good -o m.ftz --encoding klingon", "klingon"),
        ("train *.csv -o m.ftz", "*.csv: no data file is there"),
        ("train good -o nowhere/m.ftz", "nowhere/m.ftz: No such file"),
        ("train good -o good", "is an input"),
        ("train good -o m.ftz --dim 0", "dim must be"),
        ("train good -o m.ftz --lr fast", "--lr"),
        ("train good -o m.ftz --loss hinge", "hinge"),
        ("train good -o m.ftz --threads 0", "threads"),
        ("train good -o m.bin --max-size 1MB", ".ftz"),
        ("train good -o m.vec", "a classifier is"),
        ("train good", "-o"),
        ("predict good good", "good is not a usable fastText model"),
        ("predict MODEL missing", "missing: No such file"),
        ("predict MODEL good 0", "k"),
        ("test MODEL plain", "plain has no labels"),
        ("frobnicate", "frobnicate"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(
    arguments, cause, model_file, tmp_path, monkeypatch, capsys
):
    files = {
        "empty": b"",
        "plain": b"no labels\n",
        "bare": b"__label__a\n",
        "good": b"__label__a b\n",
    }
    files |= {"latin": b"__label__a caf\xe9\n"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    arguments = [model_file(fasttext) if word == "MODEL" else word for word in arguments.split()]
    with pytest.raises(SystemExit, match="1"):
        sys.exit(main(arguments))
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "compiling" not in line]
    assert cause in line
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_help_imports_nothing_heavy():
    code = """
import contextlib, sys
from fasttext_py.cli.main import main
with contextlib.suppress(SystemExit):
    main(["--help"])
assert not {"numba", "sklearn", "numpy"} & set(sys.modules)
"""
    assert "predict-prob" in run_python(code).stdout
