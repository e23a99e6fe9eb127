"""Corpora of many shards, made small enough to test."""

import os
from collections import Counter

import fasttext
import numpy as np
import pytest
from conftest import (
    NGRAMS,
    assert_same_predictions,
    run_python,
    spelled_out,
    topic_texts,
    write_labelled,
)
from test_embedding_training import share_of_neighbours_on_topic

import fasttext_py
from fasttext_py import FastTextClassifier, FastTextEmbedder
from fasttext_py.text import corpus, files, spans
from fasttext_py.training.classifier.splitting import Splitter

TEXTS, IDS = map(np.array, topic_texts(6000, length=6))
TEXTS, IDS = TEXTS[np.argsort(IDS)], np.sort(IDS)
NEW_TEXTS, NEW_IDS = topic_texts(1000, seed=1, length=6)


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(corpus, "SHARD_BYTES", 60_000)
    for module in (files, spans):
        monkeypatch.setattr(module, "BLOCK_BYTES", 8192)


@pytest.fixture
def sorted_file(tmp_path):
    return write_labelled(tmp_path / "sorted.txt", TEXTS, IDS)


def test_every_text_lands_in_one_shard_and_each_shard_has_every_label(small_shards, sorted_file):
    read, lines = corpus.read_labelled_file(sorted_file, "__label__", 2), Counter()
    assert len(read.shards) > 5
    for shard in read.shards:
        names, labels = shard.labels
        assert np.bincount(labels.items).min() > 0.8 * shard.texts.size / 6
        texts = spelled_out(shard)
        lines.update(zip((names[label] for label in labels.items), texts, strict=True))
    assert lines == Counter(
        (f"__label__topic{label}".encode(), f"{text} </s>".encode())
        for text, label in zip(TEXTS, IDS, strict=True)
    )


def test_the_dictionary_and_accuracy_are_those_of_one_shard(small_shards, sorted_file, tmp_path):
    settings = {"epoch": 10, "lr": 0.5, "dim": 10, "minCount": 3, "verbose": 0} | NGRAMS
    ours, theirs = (
        library.train_supervised(sorted_file, thread=2, **settings)
        for library in (fasttext_py, fasttext)
    )
    for listing in ("get_words", "get_labels"):
        found, expected = (
            dict(zip(*getattr(model, listing)(include_freq=True), strict=True))
            for model in (ours, theirs)
        )
        assert found == expected
    assert ours.test(write_labelled(tmp_path / "new", NEW_TEXTS, NEW_IDS))[1] > 0.93
    ours.save_model(tmp_path / "model.bin")
    assert_same_predictions(ours, fasttext.load_model(str(tmp_path / "model.bin")), NEW_TEXTS[:50])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "hs", "n_jobs": 2},
        {"tokenizer": "sentencepiece"},
        {"max_size": "30kB"},
        {"early_stopping": True, "class_weight": {0: 1.5}},
    ],
    ids=str,
)
def test_the_estimator_learns_as_well_from_shards(options, request):
    classifier = FastTextClassifier(random_state=0, **options)
    whole = classifier.fit(TEXTS, IDS).score(NEW_TEXTS, NEW_IDS)
    request.getfixturevalue("small_shards")
    assert classifier.fit(TEXTS, IDS).score(NEW_TEXTS, NEW_IDS) > whole - 0.02
    assert classifier.predict_proba(NEW_TEXTS).max(axis=1).mean() == pytest.approx(whole, abs=0.05)


def test_word_vectors_learn_from_shards_of_one_huge_line(small_shards, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_LONGEST_PASSAGE", 10_000)
    (tmp_path / "line").write_text(" ".join(TEXTS), "utf-8")
    assert max(len(block.data) for block in files.passage_blocks(tmp_path / "line")) < 30_000
    embedder = FastTextEmbedder(dim=20, n_jobs=2).fit(tmp_path / "line")
    assert set(embedder.words_) == {"</s>", *" ".join(TEXTS).split()}
    assert share_of_neighbours_on_topic(embedder, TEXTS, IDS) > 0.9


def test_the_vocabulary_is_bounded_and_dropped_words_still_give_ngrams(small_shards, monkeypatch):
    monkeypatch.setattr(corpus, "MAX_WORDS", 1000)
    texts = [f"common {'xyzw'[number % 4] * 3}{number}" for number in range(9000)]
    classifier = FastTextClassifier().fit(texts, np.arange(9000) % 4)
    assert classifier.predict(["xxx", "yyy", "zzz", "www"]).tolist() == [0, 1, 2, 3]
    read = corpus.read_corpus(spans.text_blocks(texts), b"__label__", 1)
    assert read.words.size <= 1000 and read.counts[:2].tolist() == [9000, 9000]


@pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
def test_the_scratch_file_has_no_name_and_a_full_disk_is_named(sorted_file, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    printed = run_python(
        f"""
import os, resource
from fasttext_py.text import corpus
corpus.SHARD_BYTES = 1
read = corpus.read_labelled_file({sorted_file!r}, "__label__", 1)
print(len(read.shards) > 1, os.listdir({str(scratch)!r}))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
try:
    corpus.read_labelled_file({sorted_file!r}, "__label__", 1)
except OSError as error:
    print(error)
""",
        env=os.environ | {"TMPDIR": str(scratch)},
    )
    assert printed.stdout.startswith("True []\n") and "Traceback" not in printed.stderr
    assert "needs scratch space" in printed.stdout and str(scratch) in printed.stdout


def test_holding_out_much_leaves_the_first_shard_a_sample(small_shards, sorted_file):
    read = corpus.read_labelled_file(sorted_file, "__label__", 1)
    held, rest = Splitter(read, np.random.default_rng(0)).split(3000)
    assert rest.shards[0].texts.size >= held.texts.size > 200
    assert held.texts.size + rest.n_texts == pytest.approx(6000, abs=5)
