"""Small generated versions of the benchmark's hard shapes, beside a linear SVM on TF-IDF."""

import numpy as np
import pytest
from conftest import calibration_error, expected_calibration_error, zipf_rows, zipf_texts
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from fasttext_py import FastTextClassifier


def fit(texts, labels, **settings):
    return FastTextClassifier(random_state=0, **settings).fit(texts, labels)


def fit_svm(texts, labels):
    features = make_union(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)),
        TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5)),
    )
    svm = LinearSVC(random_state=0)
    return make_pipeline(features, OneVsRestClassifier(svm) if np.ndim(labels) == 2 else svm).fit(
        texts, labels
    )


def mixed_lengths(n_texts, seed):
    return np.exp(np.random.default_rng(seed).uniform(1, 5, n_texts)).astype(int)


def with_wrong_labels(texts, labels, share):
    generator, n_labels = np.random.default_rng(len(texts)), labels.max() + 1
    shifts = generator.integers(1, n_labels, len(labels)) * (generator.random(len(labels)) < share)
    return texts, (labels + shifts) % n_labels


def long_tail(n_texts, seed):
    shares = 1 / np.arange(1, 41)
    labels = np.random.default_rng(seed).choice(40, n_texts, p=shares / shares.sum())
    return zipf_texts(labels, seed, n_labels=40), labels


def repeated(texts, labels, suffix):
    rows = np.repeat(np.arange(len(texts)), np.random.default_rng(0).integers(2, 6, len(texts)))
    return [text + suffix.format(number) for number, text in enumerate(texts[rows])], labels[rows]


def ordered(texts, labels, is_periodic):
    order = np.argsort(labels, kind="stable")
    order = order.reshape(labels.max() + 1, -1).T.ravel() if is_periodic else order
    return texts[order], labels[order]


SHAPES = {
    "long tail": lambda: (long_tail(1500, 1), long_tail(3000, 2)),
    "many labels": lambda: (zipf_rows(2000, 400, 1), zipf_rows(3000, 400, 2)),
    "10% wrong labels": lambda: (
        with_wrong_labels(*zipf_rows(2000, 10, 1), 0.1),
        with_wrong_labels(*zipf_rows(3000, 10, 2), 0.1),
    ),
    "30% wrong labels": lambda: (
        with_wrong_labels(*zipf_rows(2000, 10, 1), 0.3),
        with_wrong_labels(*zipf_rows(3000, 10, 2), 0.3),
    ),
    "copies": lambda: (repeated(*zipf_rows(700, 10, 1), ""), zipf_rows(3000, 10, 2)),
    "near copies": lambda: (repeated(*zipf_rows(700, 10, 1), " ref {}"), zipf_rows(3000, 10, 2)),
    "mixed lengths": lambda: (
        zipf_rows(1000, 5, 1, length=mixed_lengths(1000, 1), signal=0.1),
        zipf_rows(2000, 5, 2, length=mixed_lengths(2000, 2), signal=0.1),
    ),
    "sorted": lambda: (ordered(*zipf_rows(2000, 4, 1), False), zipf_rows(3000, 4, 2)),
    "periodic": lambda: (ordered(*zipf_rows(2000, 4, 1), True), zipf_rows(3000, 4, 2)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_accuracy_is_near_the_svms_and_probabilities_are_calibrated(shape):
    train, test = SHAPES[shape]()
    classifier, expected = fit(*train), fit_svm(*train).score(*test)
    assert 0.2 < expected < 0.98
    assert classifier.score(*test) > expected - 0.02
    assert calibration_error(classifier, *test) < 0.05


@pytest.mark.parametrize("n_rare", [10, 50])
def test_a_rare_class_ranks_as_with_the_svm(n_rare):
    labels = (np.arange(3000) < n_rare).astype(int)
    texts = zipf_texts(labels, 1, length=mixed_lengths(3000, 1) // 3 + 5)
    new_texts, new_labels = zipf_rows(2000, 2, 2, length=mixed_lengths(2000, 2) // 3 + 5)
    expected = roc_auc_score(new_labels, fit_svm(texts, labels).decision_function(new_texts))
    found = roc_auc_score(new_labels, fit(texts, labels).predict_proba(new_texts)[:, 1])
    assert expected > 0.8 and found > expected - 0.02


def test_one_huge_text_changes_nothing():
    (texts, labels), test = zipf_rows(1000, 20, 1), zipf_rows(3000, 20, 2)
    huge = " ".join(zipf_rows(20, 20, 3, length=20_000)[0])
    with_huge = fit([*texts, huge], [*labels, 0])
    assert with_huge.score(*test) == pytest.approx(fit(texts, labels).score(*test), abs=0.015)
    assert calibration_error(with_huge, *test) < 0.05


@pytest.mark.parametrize(("letters", "length"), [("ACGT", 200), ("acgt", 200), ("ACGT", 22)])
@pytest.mark.parametrize("kind", ["shares", "motif"])
def test_sequences_of_one_token_are_learnt_in_any_case(letters, length, kind, tmp_path):
    def draw(n_texts, seed):
        generator, labels, texts = np.random.default_rng(seed), np.arange(n_texts) % 2, []
        skew = 0.12 if length > 100 else 0.24
        for label in labels:
            shares = 0.25 + skew * np.array([-1, 1, 1, -1]) * (label and kind == "shares")
            text = "".join(generator.choice(list(letters), length, p=shares))
            motif = "".join(letters[index] for index in (3, 0, 3, 0, 2, 1, 2, 1, 0, 3, 3, 1))
            start = generator.integers(length - 12)
            if label and kind == "motif":
                text = text[:start] + motif + text[start + 12 :]
            texts.append(text)
        return texts, labels

    classifier = fit(*draw(1000, 1))
    classifier.save(tmp_path / "model.ftz")
    for model in (classifier, FastTextClassifier.load(tmp_path / "model.ftz")):
        assert model.score(*draw(1000, 2)) > 0.97


def multi_label_rows(n_texts, n_labels, seed):
    """Two halves with a topic each. Half of all topics are no label, so some rows have none."""
    halves = [zipf_rows(n_texts, 2 * n_labels, seed + half, length=8) for half in (0, 100)]
    indicator = np.any([topics[:, None] == np.arange(n_labels) for _, topics in halves], axis=0)
    return halves[0][0] + " " + halves[1][0], indicator.astype(int)


@pytest.mark.parametrize("options", [{}, {"max_size": "60kB"}, {"loss": "ova"}], ids=str)
@pytest.mark.parametrize("n_labels", [3, 33])
def test_multi_label_rows_may_be_empty_and_probabilities_are_calibrated(n_labels, options):
    train, (texts, truths) = (
        multi_label_rows(3000, n_labels, 1),
        multi_label_rows(4000, n_labels, 2),
    )
    classifier = fit(*train, **options)
    probabilities = classifier.predict_proba(texts)
    likely = probabilities > 0.2
    assert expected_calibration_error(probabilities[likely], truths[likely]) < 0.05
    if not options:
        expected = f1_score(truths, fit_svm(*train).predict(texts), average="micro")
        assert f1_score(truths, classifier.predict(texts), average="micro") > expected - 0.02


@pytest.mark.parametrize("n_labels", [256, 1024, 2000])
def test_one_label_more_is_no_cliff(n_labels):
    (texts, labels), (new_texts, new_labels) = (
        zipf_rows(size * (n_labels + 1), n_labels + 1, size, signal=0.5) for size in (3, 4)
    )
    fewer, more = (
        fit(texts[labels < limit], labels[labels < limit], maxn=0, word_ngrams=1)
        for limit in (n_labels, n_labels + 1)
    )
    scores = [model.score(new_texts, new_labels) for model in (fewer, more)]
    assert scores[0] > 0.5 and scores[1] == pytest.approx(scores[0], abs=0.02)
    assert calibration_error(more, new_texts, new_labels) < 0.08


def test_two_texts_a_label_are_calibrated():
    classifier = fit(*zipf_rows(400, 200, 1, signal=0.4))
    assert calibration_error(classifier, *zipf_rows(3000, 200, 2, signal=0.4)) < 0.08


def test_sampling_the_labels_costs_little_accuracy():
    train, test = (zipf_rows(size, 3000, size, signal=0.5) for size in (9000, 3000))
    settings = {"maxn": 0, "word_ngrams": 1, "dim": 64}
    full = fit(*train, loss="softmax", **settings).score(*test)
    assert full > 0.2 and fit(*train, **settings).score(*test) > full - 0.02
