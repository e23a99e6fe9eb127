import functools
import re
import subprocess
import sys
from pathlib import Path

import fasttext
import numpy as np
import pytest

import fasttext_py
from fasttext_py.cli.main import main

ROOT = Path(__file__).parents[1]
TICKETS = ROOT / "data" / "tickets.train.txt"
HELD_OUT_TICKETS = ROOT / "data" / "tickets.test.txt"
LOSSES = ["softmax", "hs", "ova", "ns"]
NGRAMS = {"wordNgrams": 3, "minn": 1, "maxn": 4, "bucket": 5003}
SCRIPTS = [
    "Ελληνικά και русский текст",
    "这是一个没有空格的句子。",
    "ภาษาไทยไม่มีช่องว่าง",
    "مرحبا שלום हिन्दी 한국어",
    "naïve café 😀👍🏽 e\u0301",
    "tabs\tand\vother\fseparators\rhere\0too",
    "a",
    "x" * 700,
    "__label__topic1 inside __label__unknown a text",
]


def topic_texts(n_texts, n_labels=6, seed=0, length=12):
    """Texts in which half the words belong to the label, and the labels' ids."""
    generator = np.random.default_rng(seed)
    syllables = ["ka", "lo", "mi", "té", "ру", "ση", "文", "ne", "sha", "vo", "du", "pi"]
    words = np.random.default_rng(1).choice(syllables, (20 * n_labels + 200, 4))
    words = np.array(["".join(word) for word in words])
    labels = generator.permutation(n_texts) % n_labels
    own = 200 + 20 * labels[:, None] + generator.integers(20, size=(n_texts, length))
    shared = generator.integers(200, size=(n_texts, length))
    chosen = np.where(generator.random((n_texts, length)) < 0.5, own, shared)
    return [" ".join(row) for row in words[chosen]], labels


def write_labelled(path, texts, labels):
    lines = (f"__label__topic{label} {text}\n" for text, label in zip(texts, labels, strict=True))
    path.write_text("".join(lines), "utf-8")
    return str(path)


def read_labelled(path):
    pairs = [line.split(" ", 1) for line in Path(path).read_text("utf-8").splitlines()]
    return [text for _, text in pairs], [label.removeprefix("__label__") for label, _ in pairs]


def code_blocks(page, languages="python|sh"):
    return re.findall(rf"(?s)```({languages})\n(.*?)```", page.read_text("utf-8"))


def run_cli(*arguments, stdin="", check=True):
    command = [sys.executable, "-m", "fasttext_py", *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
    assert not check or result.returncode == 0, result.stderr
    return result


def run_python(code, **options):
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result


def assert_same_predictions(ours, theirs, texts, tolerance=2e-4):
    """The same probabilities for all labels, so the same ranking but for near ties."""
    mine, reference = ours.predict(texts, k=-1), theirs.predict(texts, k=-1)
    for labels, values, their_labels, their_values in zip(*mine, *reference, strict=True):
        found, expected = (
            dict(zip(labels, values, strict=True)),
            dict(zip(their_labels, their_values, strict=True)),
        )
        assert list(values) == sorted(values, reverse=True)
        for label in found.keys() | expected.keys():
            assert found.get(label, 0) == pytest.approx(expected.get(label, 0), abs=tolerance)


def assert_same_labels(ours, theirs, texts):
    """The same ranking, whatever a calibration makes of the probabilities."""
    mine, reference = ours.predict(texts, k=-1), theirs.predict(texts, k=-1)
    for labels, their_labels, their_values in zip(mine[0], *reference, strict=True):
        found = dict(zip(their_labels, their_values, strict=True))
        assert np.diff([found.get(label, 0) for label in labels]).max(initial=0) < 1e-4


def spelled_out(shard):
    return list(map(b" ".join, shard.texts.cut(shard.words.select(shard.texts.items).to_list())))


def numerical_gradient(function, point):
    gradient = np.zeros_like(point)
    for index in np.ndindex(point.shape):
        nudge = np.zeros_like(point)
        nudge[index] = 1e-5
        gradient[index] = (function(point + nudge) - function(point - nudge)) / 2e-5
    return gradient


def word_vectors(theirs, words):
    """Meta's word vectors, from its rows: fasttext-community makes its own unit length."""
    rows = [
        [theirs.get_input_vector(row) for row in theirs.get_subwords(word)[1]] for word in words
    ]
    return np.array(
        [np.mean(found, axis=0) if found else np.zeros(theirs.get_dimension()) for found in rows]
    )


def tolerance_of(loss):
    """fastText reads these losses' sigmoids from a table with steps of 1/32."""
    return 1 / 128 + 2e-4 if loss in ("ova", "ns") else 2e-4


@pytest.fixture(scope="session")
def topics(tmp_path_factory):
    return write_labelled(tmp_path_factory.mktemp("data") / "train.txt", *topic_texts(900))


@pytest.fixture(scope="session")
def held_out_topics(tmp_path_factory):
    return write_labelled(tmp_path_factory.mktemp("data") / "test.txt", *topic_texts(300, seed=5))


@pytest.fixture(scope="session")
def unseen_texts():
    return topic_texts(60, seed=9)[0] + topic_texts(2, seed=9, length=900)[0] + SCRIPTS + [""]


@pytest.fixture(scope="session")
def model_file(topics, tmp_path_factory):
    """`model_file(library, loss)` is a `.bin` with every kind of n-gram, trained once."""
    folder = tmp_path_factory.mktemp("models")

    @functools.cache
    def train(library, loss="softmax"):
        path = str(folder / f"{library.__name__}-{loss}.bin")
        settings = {"loss": loss, "dim": 13, "epoch": 25, "lr": 0.7, "thread": 1, "verbose": 0}
        library.train_supervised(topics, **settings, **NGRAMS).save_model(path)
        return path

    return train


@pytest.fixture(scope="session")
def vector_file(topics, tmp_path_factory):
    """Skip-gram vectors, trained by fastText."""
    path = str(tmp_path_factory.mktemp("models") / "vectors.bin")
    settings = {"dim": 13, "epoch": 10, "t": 1, "bucket": 5003, "thread": 1, "verbose": 0}
    fasttext.train_unsupervised(topics, **settings).save_model(path)
    return path


@pytest.fixture(params=[fasttext, fasttext_py], ids=["trained by fastText", "trained here"])
def trainer(request):
    return request.param


@pytest.fixture
def command(capsysbinary, monkeypatch, tmp_path_factory):
    """Run a command in this process and return its output. `command.said` is its other stream."""
    input_path = tmp_path_factory.mktemp("input") / "stdin"

    def run(*arguments, stdin="", status=0):
        input_path.write_bytes(stdin.encode() if isinstance(stdin, str) else stdin)
        with open(input_path) as stream:
            monkeypatch.setattr(sys, "stdin", stream)
            ended = main(list(map(str, arguments)))
        printed, run.said = (
            text.decode(errors="surrogateescape") for text in capsysbinary.readouterr()
        )
        assert ended == status, run.said
        return printed

    return run


def zipf_texts(labels, seed, length=12, signal=0.25, n_labels=None):
    """Texts like real ones: Zipf's law, many words that occur once, and labels that overlap.

    A share `signal` of a text's words follows its label's own ranking of the vocabulary.
    """
    generator, fixed, n_words = np.random.default_rng(seed), np.random.default_rng(7), 6000
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(fixed.choice(letters, fixed.integers(3, 8))) for _ in range(n_words)])
    own_words = fixed.integers(50, n_words, size=(n_labels or max(labels) + 1, 60))
    lengths = np.broadcast_to(length, len(labels))
    owners = np.repeat(labels, lengths)

    def ranks(size):
        return np.exp(generator.uniform(0, np.log(size), len(owners))).astype(int) - 1

    is_own = generator.random(len(owners)) < signal
    chosen = words[np.where(is_own, own_words[owners, ranks(60)], ranks(n_words))]
    return np.array([" ".join(text) for text in np.split(chosen, np.cumsum(lengths)[:-1])], object)


def zipf_rows(n_texts, n_labels, seed, **options):
    labels = np.random.default_rng(seed).permutation(n_texts) % n_labels
    return zipf_texts(labels, seed, n_labels=n_labels, **options), labels


def expected_calibration_error(confidences, is_right):
    gaps = np.bincount(np.minimum(9, (10 * confidences).astype(int)), confidences - is_right)
    return np.abs(gaps).sum() / len(confidences)


def calibration_error(classifier, texts, labels):
    probabilities = classifier.predict_proba(texts)
    is_right = classifier.classes_[probabilities.argmax(axis=1)] == labels
    return expected_calibration_error(probabilities.max(axis=1), is_right)
