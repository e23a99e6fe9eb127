import fasttext
import numpy as np
import pytest
from conftest import calibration_error, run_cli, topic_texts, write_labelled, zipf_rows
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV

import fasttext_py
from fasttext_py import FastTextClassifier, FastTextEmbedder
from fasttext_py.cli.main import main

FEW, NEW = topic_texts(18, length=4, seed=1), topic_texts(500, length=6, seed=2)


@pytest.fixture(scope="module")
def embedder():
    return FastTextEmbedder(dim=20, random_state=0).fit(topic_texts(3000)[0])


@pytest.fixture(scope="module")
def folder(embedder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    for name in ("vectors.bin", "vectors.vec", "vectors.ftz"):
        embedder.save(folder / name)
    (folder / "bare.vec").write_bytes((folder / "vectors.vec").read_bytes().split(b"\n", 1)[1])
    write_labelled(folder / "few.txt", *FEW)
    write_labelled(folder / "new.txt", *NEW)
    return folder


@pytest.mark.parametrize("source", ["embedder", "vectors.bin", "vectors.vec", "vectors.ftz"])
@pytest.mark.parametrize("loss", ["softmax", "hs"])
def test_vectors_make_up_for_few_examples(source, loss, embedder, folder, tmp_path):
    without = FastTextClassifier(loss=loss, random_state=0)
    classifier = clone(
        clone(without).set_params(pretrained=embedder if source == "embedder" else folder / source)
    )
    assert classifier.fit(*FEW).score(*NEW) > without.fit(*FEW).score(*NEW) + 0.2
    classifier.save(tmp_path / "model.bin")
    theirs = fasttext.load_model(str(tmp_path / "model.bin")).predict(NEW[0])[0]
    assert theirs == [[f"__label__{label}"] for label in classifier.predict(NEW[0])]


def test_a_grid_may_hold_a_frozen_embedder(embedder):
    grid = {"pretrained": [None, FrozenEstimator(embedder)]}
    search = GridSearchCV(FastTextClassifier(random_state=0), grid, cv=3).fit(*FEW)
    assert search.best_index_ == 1


@pytest.mark.parametrize("name", ["other.vec", "other.bin"])
def test_vectors_of_other_words_do_no_harm(name, tmp_path):
    other = [" ".join(f"w{word}" for word in text.encode()) for text in topic_texts(300)[0]]
    FastTextEmbedder(dim=20, bucket=50, random_state=0).fit(other).save(tmp_path / name)
    some, without = topic_texts(120, length=4, seed=1), FastTextClassifier(random_state=0)
    with pytest.warns(UserWarning, match="only 0% of the texts' words"):
        classifier = clone(without).set_params(pretrained=tmp_path / name).fit(*some)
    assert classifier.score(*NEW) > without.fit(*some).score(*NEW) - 0.02


def test_a_bins_subwords_serve_unseen_words(folder):
    misspelt = [" ".join(f"{word}x" for word in text.split()) for text in NEW[0]]
    scores = [
        FastTextClassifier(pretrained=folder / name, random_state=0)
        .fit(*FEW)
        .score(misspelt, NEW[1])
        for name in ("vectors.bin", "vectors.vec")
    ]
    assert scores[0] > scores[1] + 0.1


@pytest.mark.parametrize("name", ["vectors.vec", "bare.vec", "vectors.bin"])
def test_fasttexts_argument_starts_from_the_vectors(name, embedder, folder):
    settings = {"dim": 20, "thread": 1, "verbose": 0, "pretrainedVectors": str(folder / name)}
    words = embedder.words_ + ["kalomi"] * (name == "vectors.bin")
    for train in (fasttext_py.train_supervised, fasttext_py.train_unsupervised):
        extra = (
            {"minCount": 1, "maxn": 0}
            if name != "vectors.bin"
            else {"minCount": 1, "bucket": embedder.settings_["bucket"]}
        )
        model = train(folder / "few.txt", lr=1e-9, **settings, **extra)
        np.testing.assert_allclose(model.get_word_vectors(words), embedder[words], atol=1e-3)
    theirs = fasttext.train_supervised(
        str(folder / "few.txt"),
        epoch=50,
        **settings | {"pretrainedVectors": str(folder / "vectors.vec")},
    )
    ours = fasttext_py.train_supervised(folder / "few.txt", epoch=50, **settings)
    assert ours.test(folder / "new.txt")[1] > theirs.test(str(folder / "new.txt"))[1] - 0.1
    with pytest.raises(ValueError, match="dim=20"):
        fasttext_py.train_supervised(folder / "few.txt", dim=5, pretrained_vectors=folder / name)


@pytest.mark.parametrize(
    "metric",
    ["f1", "f1:__label__topic1", "precisionAtRecall:30", "recallAtPrecision:30:__label__topic2"],
)
def test_autotune_keeps_what_was_given_and_shows_the_rest(metric, folder, capsys):
    model = fasttext_py.train_supervised(
        folder / "few.txt",
        autotuneValidationFile=folder / "new.txt",
        autotuneDuration=0.5,
        autotuneMetric=metric,
        bucket=2_000_000,
        epoch=5,
        wordNgrams=2,
    )
    assert (model.bucket, model.epoch, model.wordNgrams) == (2_000_000, 5, 2)
    assert f"'lr': {model.lr}" in capsys.readouterr().err


def test_autotune_is_never_worse_than_its_start(folder):
    def tuned(seconds):
        return fasttext_py.train_supervised(
            folder / "few.txt",
            autotuneValidationFile=folder / "new.txt",
            autotuneDuration=seconds,
            thread=1,
            verbose=0,
        )

    start = tuned(1e-6)
    assert start.lr == FastTextClassifier().fit(*FEW).settings_["lr"]
    assert tuned(1).test(folder / "new.txt")[1] >= start.test(folder / "new.txt")[1]


def test_autotune_flags_write_a_small_ftz(topics, held_out_topics, tmp_path):
    flags = f"-autotune-validation {held_out_topics} -autotune-duration 1 -autotune-modelsize 30k"
    assert (
        main(["supervised", "-input", topics, "-output", str(tmp_path / "m"), *flags.split()]) == 0
    )
    assert (tmp_path / "m.ftz").stat().st_size <= 30_000
    assert fasttext.load_model(str(tmp_path / "m.ftz")).test(held_out_topics)[1] > 0.95


def test_a_bad_metric_is_named(topics):
    for metric, cause in (("accuracy", "'accuracy'"), ("f1:nothing", "nothing")):
        with pytest.raises(ValueError, match=cause):
            fasttext_py.train_supervised(
                topics, autotuneValidationFile=topics, autotuneMetric=metric
            )


def test_train_tunes_and_reports(topics, held_out_topics, folder, tmp_path):
    report = run_cli(
        "train",
        topics,
        "-o",
        tmp_path / "m.ftz",
        "--tune",
        1,
        "--dim",
        4,
        "--pretrained",
        folder / "vectors.vec",
    ).stderr
    assert "trials" in report and "--dim 4" in report
    assert fasttext.load_model(str(tmp_path / "m.ftz")).test(held_out_topics)[1] > 0.95


def test_retraining_an_autotuned_model_loses_nothing(tmp_path):
    train, valid = (
        write_labelled(tmp_path / str(seed), *zipf_rows(3000, 20, seed)) for seed in (1, 2)
    )
    model = fasttext_py.train_supervised(
        train, autotuneValidationFile=valid, autotuneDuration=1e-6, thread=1, verbose=0
    )
    before = model.test(valid)[1]
    model.quantize(train, cutoff=20_000, retrain=True, thread=1)
    assert model.test(valid)[1] > before - 0.01
    model.save_model(tmp_path / "model.ftz")
    texts, ids = zipf_rows(3000, 20, 3)
    labels = np.array([f"topic{label}" for label in ids])
    assert calibration_error(FastTextClassifier.load(tmp_path / "model.ftz"), texts, labels) < 0.05


def test_autotune_without_buckets_uses_no_ngrams(topics, held_out_topics):
    model = fasttext_py.train_supervised(
        topics, autotuneValidationFile=held_out_topics, autotuneDuration=0.3, bucket=0, verbose=0
    )
    assert (model.bucket, model.maxn, model.wordNgrams) == (0, 0, 1)
    assert model.test(held_out_topics)[1] > 0.95


def test_a_rate_of_zero_leaves_the_pretrained_vectors(embedder, folder):
    model = fasttext_py.train_supervised(
        folder / "few.txt", lr=0, dim=20, pretrainedVectors=folder / "vectors.vec", verbose=0
    )
    words = embedder.words_
    np.testing.assert_allclose(model.get_word_vectors(words), embedder[words], atol=1e-3)


def test_vectors_do_no_harm_with_few_long_texts():
    vectors = FastTextEmbedder(dim=20, epoch=2, vectors="input", random_state=0).fit(
        zipf_rows(4000, 30, 5, length=40)[0]
    )
    test, gains = zipf_rows(600, 2, 99, length=300, signal=0.015), []
    for seed in range(4):
        lengths = np.random.default_rng(seed).integers(50, 600, 20)
        train = zipf_rows(20, 2, seed, length=lengths, signal=0.015)
        with_vectors, without = (
            FastTextClassifier(pretrained=given, random_state=0).fit(*train).score(*test)
            for given in (vectors, None)
        )
        gains.append(with_vectors - without)
    assert np.mean(gains) > -0.01
