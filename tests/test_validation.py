"""Holding texts out, scoring them on token ids, and the score that `train` prints."""

import json
import re

import numpy as np
import pytest
from conftest import (
    SCRIPTS,
    calibration_error,
    spelled_out,
    topic_texts,
    write_labelled,
    zipf_rows,
)
from scipy.special import expit, logsumexp, softmax
from sklearn.metrics import f1_score
from test_shapes import multi_label_rows, repeated

from fasttext_py import FastTextClassifier
from fasttext_py.estimators.training_data import read_examples
from fasttext_py.model.calibration import Calibration
from fasttext_py.prediction.token_ids import encode_shard
from fasttext_py.text import corpus, files
from fasttext_py.text.near_copies import find_originals
from fasttext_py.text.spans import spans_of_texts
from fasttext_py.training.classifier.calibration_loss import CalibrationLoss
from fasttext_py.training.classifier.splitting import Splitter
from fasttext_py.training.classifier.validation import HeldOutScores


def corpus_of(texts, labels):
    return read_examples(texts, labels, None, None, 1)[1]


@pytest.mark.parametrize(
    "options", [{}, {"max_size": "9kB"}, {"maxn": 0, "word_ngrams": 1}], ids=str
)
def test_token_ids_give_the_vectors_and_counts_that_bytes_give(options):
    classifier = FastTextClassifier(random_state=0, **options).fit(*topic_texts(300))
    texts = [*topic_texts(40, seed=3)[0], *SCRIPTS, ""]
    hidden, counts = encode_shard(classifier._model, corpus_of(texts, [0] * len(texts)).shards[0])
    expected, expected_counts = classifier._predictor.vectorizer.encode(spans_of_texts(texts))
    np.testing.assert_array_equal(counts, expected_counts)
    np.testing.assert_allclose(hidden.matrix, expected.matrix, atol=1e-5)


CHANGES = {
    "none": lambda text, number: text,
    "reference": lambda text, number: f"{text} ref {number}",
    "case and punctuation": lambda text, number: [text, f"{text.upper()}!"][number % 2],
    "no spaces": lambda text, number: f"{text.replace(' ', '')}{number}",
}


@pytest.mark.parametrize("change", CHANGES)
def test_copies_stay_on_one_side(change):
    texts, _ = zipf_rows(500, 5, 1)
    origins = np.random.default_rng(0).permutation(np.repeat(np.arange(500), 4))
    copies = [CHANGES[change](texts[origin], number) for number, origin in enumerate(origins)]
    splitter = Splitter(corpus_of(copies, origins), np.random.default_rng(0))
    assert splitter.n_copies == pytest.approx(1500, abs=15)
    held, rest = splitter.split(100)
    leaked = set(held.labels.of_texts.items) & set(rest.shards[0].labels.of_texts.items)
    assert len(leaked) <= 3 and rest.n_texts == pytest.approx(1600, abs=15)


def test_a_shared_signature_makes_no_copies():
    texts, labels = zipf_rows(1000, 5, 1)
    signed = texts + " " + zipf_rows(1, 1, 2, length=100)[0][0]
    assert Splitter(corpus_of(signed, labels), np.random.default_rng(0)).n_copies < 10


def test_folds_hold_out_each_text_once_and_each_label_evenly():
    texts, labels = zipf_rows(200, 10, 1)
    folds = list(Splitter(corpus_of(texts, labels), np.random.default_rng(0)).folds(1000))
    assert len({text for held, _ in folds for text in spelled_out(held)}) == 200
    for held, rest in folds:
        assert held.labels.of_texts.counts(10).tolist() == [4] * 10 and rest.n_texts == 160


def test_a_sample_of_periodic_labels_has_them_all():
    shard = corpus_of(topic_texts(2000)[0], np.arange(2000) % 4).shards[0]
    assert np.bincount(shard.sample(500) % 4).min() > 100


@pytest.mark.parametrize("suffix", ["", " ref {}"], ids=["copies", "near copies"])
@pytest.mark.parametrize("has_many_shards", [False, True])
def test_train_prints_the_true_score_and_counts_the_copies(
    suffix, has_many_shards, command, tmp_path, monkeypatch
):
    texts, labels = repeated(*zipf_rows(1000, 20, 1), suffix)
    order = np.random.default_rng(0).permutation(len(texts))
    data = write_labelled(tmp_path / "data", np.array(texts)[order], labels[order])
    if has_many_shards:
        monkeypatch.setattr(corpus, "SHARD_BYTES", 200_000)
        monkeypatch.setattr(files, "BLOCK_BYTES", 8192)
    command("train", data, "-o", model := tmp_path / "model.ftz", "--seed", 0)
    new_texts, new_labels = zipf_rows(3000, 20, 2)
    true_score = FastTextClassifier.load(model).score(new_texts, [f"topic{n}" for n in new_labels])
    printed = float(re.search(r"Score ([\d.]+)%", command.said)[1])
    assert true_score < 0.9 and printed == pytest.approx(100 * true_score, abs=5)
    n_copies = int(re.search(r"([\d,]+) of .* copies", command.said)[1].replace(",", ""))
    assert ("a sample of" in command.said) == has_many_shards
    assert has_many_shards or n_copies == pytest.approx(len(texts) - 1000, abs=20)


@pytest.mark.parametrize("name", ["data.jsonl", "data.csv"])
def test_train_learns_from_rows_to_which_no_label_applies(name, command, tmp_path):
    (texts, truths), (new_texts, new_truths) = (multi_label_rows(1500, 3, seed) for seed in (1, 2))
    lists = [["abc"[label] for label in np.flatnonzero(row)] for row in truths]
    rows = [
        json.dumps({"text": text, "label": own}) for text, own in zip(texts, lists, strict=True)
    ]
    rows.append(json.dumps({"text": "not yet labelled", "label": None}))
    if name == "data.csv":
        rows = ["text,label", *map("{},{}".format, texts, map(";".join, lists))]
    (tmp_path / name).write_text("\n".join(rows))
    options = ["--label-separator", ";"] * (name == "data.csv")
    command("train", tmp_path / name, "-o", tmp_path / "model.bin", "--seed", 0, *options)
    assert f"no label applies to {lists.count([])} texts" in command.said
    assert ("left out 1 row" in command.said) == (name == "data.jsonl")
    found, expected = (
        f1_score(new_truths, model.decision_function(new_texts) > 0, average="micro")
        for model in (
            FastTextClassifier.load(tmp_path / "model.bin"),
            FastTextClassifier(random_state=0).fit(texts, truths),
        )
    )
    assert found == pytest.approx(expected, abs=0.02)


def test_validation_models_stop_where_early_stopping_did(capsys):
    classifier = FastTextClassifier(early_stopping=True, epoch=200, random_state=0, verbose=True)
    classifier.fit(*zipf_rows(6000, 10, 1))
    bars = re.findall(r"Validating: +0%\|[^|]*\| 0", capsys.readouterr().err)
    assert 0 < len(bars) <= classifier.n_iter_ < 20
    assert calibration_error(classifier, *zipf_rows(3000, 10, 2)) < 0.05


def test_a_model_that_validates_itself_sees_no_held_out_label_and_still_learns_those_texts():
    texts = zipf_rows(6000, 2, 1)[0]
    labels = np.random.default_rng(0).integers(2, size=len(texts))
    classifier = FastTextClassifier(random_state=0).fit(texts, labels)
    # Labels that are noise can be remembered, but any leak would make them look predictable.
    assert classifier.score(texts, labels) > 0.97
    assert classifier.predict_proba(zipf_rows(1000, 2, 2)[0]).max(axis=1).mean() < 0.53


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_calibration_loss_uses_the_documented_probabilities(multi_label):
    scores = np.random.default_rng(0).normal(0, 3, (40, 5)).astype(np.float32)
    ones, is_true = np.ones(40), scores > 3
    held_out = HeldOutScores(scores, 0 * scores, is_true, 9 * ones, ones, *[ones > 0] * 3)
    calibration = Calibration(-0.4, 0.3, 0.2, 0.05, 0.7, -0.5, 0.3)
    loss = CalibrationLoss(held_out, np.ones(5, np.float32), multi_label)

    logits = scores * np.exp(-0.4) * 9**0.3
    deviations = logits - logits.mean(axis=1, keepdims=True)
    logits += np.sign(deviations) * np.log1p(0.2 * np.abs(deviations)) / 0.2 - deviations
    expected = 0.95 * softmax(logits, axis=1) + 0.05 / 5
    if multi_label:
        log_sum_exp = np.logaddexp(0.3, logsumexp(logits, axis=1, keepdims=True))
        expected = 0.95 * expit(logits - 0.5 - 0.7 * log_sum_exp)
    np.testing.assert_allclose(loss.probabilities(calibration, 1.0), expected, rtol=1e-4)


def test_exact_copies_are_found_among_many_similar_texts():
    generator = np.random.default_rng(0)
    signatures = generator.integers(3, size=(3000, 32)).astype(np.uint32)
    found = find_originals(signatures, signatures)
    assert (found <= np.arange(len(signatures))).all()
