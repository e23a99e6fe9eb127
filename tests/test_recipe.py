"""What the default training promises: calibration, case, scripts, the tree and small files."""

import re

import fasttext
import numpy as np
import pytest
from conftest import topic_texts

import fasttext_py
from fasttext_py import FastTextClassifier
from fasttext_py.model.tree import Tree


def fit(texts, labels, **settings):
    return FastTextClassifier(random_state=0, **settings).fit(texts, labels)


def noisy_texts(n_texts, seed):
    """Short and long texts whose words each lean a little toward their label."""
    generator = np.random.default_rng(seed)
    labels = generator.choice(3, n_texts, p=[0.6, 0.3, 0.1])
    chances = np.random.default_rng(0).lognormal(sigma=0.5, size=(3, 300))
    chances /= chances.sum(axis=1, keepdims=True)
    texts = [generator.choice(300, generator.choice([3, 20]), p=chances[label]) for label in labels]
    return [" ".join(f"w{word}" for word in text) for text in texts], labels


@pytest.mark.parametrize(("loss", "most_error"), [("softmax", 0.05), ("hs", 0.08)])
def test_probabilities_are_calibrated_for_short_and_long_texts(loss, most_error, tmp_path):
    classifier = fit(*noisy_texts(5000, 1), loss=loss)
    classifier.save(tmp_path / "model.ftz")
    texts, labels = noisy_texts(8000, 2)
    is_short = np.array([text.count(" ") < 5 for text in texts])
    for model in (classifier, FastTextClassifier.load(tmp_path / "model.ftz")):
        probabilities = model.predict_proba(texts)
        confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
        for part in (is_short, ~is_short):
            gaps = np.bincount((10 * confidence[part]).astype(int), (confidence - is_right)[part])
            assert np.abs(gaps).sum() / part.sum() < most_error
        np.testing.assert_allclose(model.predict_proba([""])[0], [0.6, 0.3, 0.1], atol=0.03)


def gap_in_confidence(classifier, texts, labels):
    return abs(classifier.predict_proba(texts).max(axis=1).mean() - classifier.score(texts, labels))


def test_learning_texts_again_makes_a_model_no_bolder():
    texts, labels = noisy_texts(1000, 1)
    classifier = fit(texts, labels).partial_fit(texts[:300], labels[:300])
    assert gap_in_confidence(classifier, *noisy_texts(4000, 2)) < 0.05


@pytest.mark.parametrize("n_texts", [300, 1000])
def test_a_new_batch_keeps_probabilities_calibrated(n_texts):
    classifier = fit(*noisy_texts(n_texts, 1)).partial_fit(*noisy_texts(1000, 3))
    assert gap_in_confidence(classifier, *noisy_texts(4000, 2)) < 0.05


def test_a_tight_size_limit_keeps_probabilities_calibrated():
    classifier = fit(*topic_texts(16_000, 300, length=3), max_size="60kB")
    assert gap_in_confidence(classifier, *topic_texts(3000, 300, seed=1, length=3)) < 0.05


def test_one_text_a_label_does_not_flatten_the_probabilities():
    texts, labels = topic_texts(30, 30)
    assert fit(texts, labels).predict_proba(texts).max(axis=1).min() > 0.5


def test_an_empty_text_gets_the_priors_even_if_short_texts_lean_the_other_way():
    texts = [f"long text number {row} with many common words" for row in range(900)]
    classifier = fit([*texts, *map(chr, range(0x100, 0x164))], [0] * 900 + [1] * 100)
    np.testing.assert_allclose(classifier.predict_proba([""])[0], [0.9, 0.1], atol=0.01)


def test_a_text_gets_a_label_however_unlikely_each_is(tmp_path):
    (tmp_path / "data").write_text("".join(f"__label__{label} word\n" for label in range(140_000)))
    fasttext_py.train_supervised(
        tmp_path / "data", loss="hs", dim=2, epoch=1, lr=1e-6, verbose=0
    ).save_model(tmp_path / "m")
    assert len(FastTextClassifier.load(tmp_path / "m").predict(["", "unknown"])) == 2


def test_capitals_and_punctuation_need_no_preprocessing_in_fasttext(tmp_path):
    texts, labels = topic_texts(600, length=6)
    fit([f"{text}?" for text in texts], labels).save(tmp_path / "model.bin")
    theirs = fasttext.load_model(str(tmp_path / "model.bin"))
    texts, labels = topic_texts(300, length=6, seed=1)
    for respell in (str.upper, str.title, lambda text: text.replace(" ", ", ")):
        predicted = theirs.predict(list(map(respell, texts)))[0]
        assert (
            np.mean(
                [
                    found == [f"__label__{label}"]
                    for found, label in zip(predicted, labels, strict=True)
                ]
            )
            > 0.9
        )


@pytest.mark.parametrize("first_character", ["一", "ぁ", "ก"], ids=["Chinese", "Japanese", "Thai"])
def test_text_without_spaces_needs_no_option(first_character):
    generator = np.random.default_rng(0)
    words = [
        "".join(chr(ord(first_character) + step) for step in row)
        for row in generator.integers(45, size=(120, 3))
    ]
    labels = np.arange(900) % 3
    texts = [
        "".join(
            words[word]
            for word in generator.permutation(
                [
                    *generator.integers(60, size=5),
                    *(60 + 20 * label + generator.integers(20, size=2)),
                ]
            )
        )
        for label in labels
    ]
    assert fit(texts[:600], labels[:600]).score(texts[600:], labels[600:]) > 0.95


def test_the_tree_keeps_similar_labels_together(tmp_path):
    generator, labels = np.random.default_rng(0), np.arange(640) % 16
    texts = [
        f"own{label} group{label % 4}word{generator.integers(3)} group{label % 4}"
        for label in labels
    ]
    fit(texts, labels, loss="hs", maxn=0).save(tmp_path / "model.bin")
    theirs = fasttext.load_model(str(tmp_path / "model.bin"))
    names, counts = theirs.get_labels(include_freq=True)
    tree = Tree.of(counts)
    grandparents = tree.branches[16 + tree.branches[:16] // 2] // 2
    assert (
        len(
            {
                (int(name.removeprefix("__label__")) % 4, node)
                for name, node in zip(names, grandparents, strict=True)
            }
        )
        == 4
    )
    assert theirs.predict(texts)[0] == [[f"__label__{label}"] for label in labels]
    assert fasttext_py.load_model(tmp_path / "model.bin").get_labels(True)[1].tolist() == [40] * 16


def test_thousands_of_labels_are_learnt_by_a_sampled_softmax_and_by_the_tree():
    labels = np.arange(9000) % 3000
    texts = [f"own{label} group{label // 30} noise{row % 7}" for row, label in enumerate(labels)]
    classifier = fit(texts, labels, maxn=0)
    assert classifier.settings_["loss"] == "softmax" and classifier.score(texts, labels) > 0.99
    assert fit(texts, labels, maxn=0, loss="hs").score(texts, labels) > 0.9


@pytest.mark.parametrize("loss", ["softmax", "hs"])
@pytest.mark.parametrize("n_labels", [2, 40])
def test_a_size_limit_is_met_or_refused_with_the_smallest(loss, n_labels, tmp_path):
    (texts, labels), path = topic_texts(1200, n_labels), tmp_path / "model.ftz"
    unlimited = fit(texts, labels, loss=loss)
    ways = (
        lambda size: fit(texts, labels, loss=loss, max_size=size).save(path),
        lambda size: unlimited.save(path, size),
    )
    for save in ways:
        save("90 kB")
        assert 0 < path.stat().st_size <= 90_000
        assert FastTextClassifier.load(path).score(*topic_texts(300, n_labels, seed=1)) > 0.9
        with pytest.raises(ValueError, match="smallest") as refusal:
            save(500)
        smallest = int(re.search(r"is (\d+) bytes", str(refusal.value))[1])
        save(smallest)
        assert smallest - 1000 < path.stat().st_size <= smallest
        assert fasttext.load_model(str(path)).predict(texts[0])[0]
        with pytest.raises(ValueError, match="smallest"):
            save(smallest - 1)


def test_quantizing_keeps_the_intercepts_exact(tmp_path):
    texts, labels = topic_texts(3000, 40, length=6)
    classifier = fit(texts, np.minimum(labels, 30))
    classifier.save(tmp_path / "model.ftz", "150kB")
    exact, coded = (
        classifier.transform([""]),
        FastTextClassifier.load(tmp_path / "model.ftz").transform([""]),
    )
    assert np.linalg.norm(coded - exact) < 0.02 * np.linalg.norm(exact)


def test_three_rows_fit_a_size_limit(tmp_path):
    fit(["a b", "c", "d e"], [0, 1, 2], max_size="1MB").save(tmp_path / "model.ftz")
    assert FastTextClassifier.load(tmp_path / "model.ftz").predict(["c"]).tolist() == [1]


def test_texts_without_a_label_teach_that_none_applies():
    texts, ids = topic_texts(1200)
    classifier = FastTextClassifier(random_state=0).fit(texts, ids[:, None] == np.arange(2))
    texts, ids = topic_texts(600, seed=1)
    assert classifier.score(texts, ids[:, None] == np.arange(2)) > 0.97


@pytest.mark.parametrize("loss", ["hs", "ns"])
def test_many_labels_in_few_dimensions_do_not_diverge(loss):
    labels = np.arange(12_000) % 4000
    texts = [f"w{label} g{label // 30} x{number % 7}" for number, label in enumerate(labels)]
    curve = (
        FastTextClassifier(loss=loss, dim=4, maxn=0, random_state=0).fit(texts, labels).loss_curve_
    )
    assert curve[-1] < curve[0]


def test_another_case_of_a_word_is_never_a_label(tmp_path):
    fit(["a __LABEL__x", "b c"] * 5, ["x", "y"] * 5).save(tmp_path / "model.bin")
    theirs = fasttext.load_model(str(tmp_path / "model.bin"))
    assert "__LABEL__x" in theirs.words and "__label__x" not in theirs.words
