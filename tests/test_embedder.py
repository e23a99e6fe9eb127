import pickle
import struct

import fasttext
import numpy as np
import pandas as pd
import pytest
from conftest import SCRIPTS, run_cli, topic_texts, word_vectors
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import load_facebook_model, save_facebook_model
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fasttext_py
from fasttext_py import FastTextEmbedder

TEXTS, LABELS = topic_texts(2000)
UNSEEN = ["kalomi", "руσητé", "文文ne", "shavodupika"]


def fit(corpus=TEXTS, **settings):
    return FastTextEmbedder(**{"dim": 20, "epoch": 10, "random_state": 0, **settings}).fit(corpus)


@pytest.fixture(scope="module")
def embedder():
    return fit()


@pytest.fixture(scope="module")
def saved(embedder, tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "ours.bin"
    embedder.save(path)
    return str(path)


@pytest.fixture(scope="module")
def in_gensim(saved):
    return load_facebook_model(saved).wv


def test_every_form_of_corpus_gives_the_same_vectors(embedder, tmp_path):
    (tmp_path / "corpus").write_text("\n".join(TEXTS), "utf-8")
    tokens = [text.split() for text in TEXTS]
    for corpus in (
        tmp_path / "corpus",
        str(tmp_path / "corpus"),
        iter(TEXTS),
        tokens,
        iter(tokens),
    ):
        np.testing.assert_array_equal(fit(corpus)[UNSEEN], embedder[UNSEEN])


@pytest.mark.parametrize("kind", ["input", "output", "combined"])
def test_fasttext_and_gensim_read_our_vectors(kind, tmp_path):
    embedder = fit(vectors=kind)
    # gensim alone gives </s> subwords.
    words = [word for word in embedder.words_ if word != "</s>"] + UNSEEN * (kind != "output")
    embedder.save(tmp_path / "model.bin")
    theirs = fasttext.load_model(str(tmp_path / "model.bin"))
    for found in (
        word_vectors(theirs, words),
        load_facebook_model(tmp_path / "model.bin").wv[words],
    ):
        np.testing.assert_allclose(found, embedder[words], atol=1e-5)
    embedder.save(tmp_path / "model.vec")
    for other in (
        KeyedVectors.load_word2vec_format(tmp_path / "model.vec"),
        FastTextEmbedder.load(tmp_path / "model.vec"),
    ):
        np.testing.assert_allclose(other[embedder.words_], embedder[embedder.words_], rtol=1e-4)


@pytest.mark.parametrize(
    "name", ["v.txt", "v.vec.xz", "v.w2v.gz", "v.bin.zst", "corpus.txt.model", "v"]
)
def test_any_name_that_saves_also_loads(name, embedder, tmp_path):
    embedder.save(tmp_path / name)
    np.testing.assert_allclose(
        FastTextEmbedder.load(tmp_path / name)[embedder.words_],
        embedder[embedder.words_],
        rtol=1e-4,
        atol=1e-6,
    )


def test_paths_folders_and_tables_give_the_same_vectors(embedder, tmp_path):
    folder, table = tmp_path / "parts", pd.DataFrame({"id": range(len(TEXTS)), "text": TEXTS})
    (folder / "later").mkdir(parents=True)
    paths = [folder / "first.txt", folder / "later" / "second.txt"]
    for path, texts in zip(paths, (TEXTS[:700], TEXTS[700:]), strict=True):
        path.write_text("\n".join(texts), "utf-8")
    table.to_json(tmp_path / "corpus.jsonl.gz", orient="records", lines=True)
    table.to_parquet(tmp_path / "corpus.parquet")
    tables = tmp_path / "corpus.jsonl.gz", str(tmp_path / "corpus.parquet")
    for corpus in (paths, iter(paths), folder, f"{folder}/**/*.txt", *tables):
        np.testing.assert_array_equal(fit(corpus)[UNSEEN], embedder[UNSEEN])

    table.rename(columns={"text": "said"}).to_csv(tmp_path / "corpus.csv")
    vectors = clone(embedder).fit_transform([tmp_path / "corpus.csv"], text_column="said")
    np.testing.assert_array_equal(vectors, embedder.transform(TEXTS))


@pytest.mark.parametrize("form", [list, iter, np.array, pd.Series])
def test_strings_that_all_name_files_are_refused(form, embedder):
    for learn in (
        fit,
        clone(embedder).fit_transform,
        pickle.loads(pickle.dumps(embedder)).partial_fit,
    ):
        with pytest.raises(ValueError, match="pass Path objects"):
            learn(form([__file__, __file__]))
    assert set(fit(form([__file__, "fish"])).words_) == {*__file__.split(), "fish", "</s>"}


def test_fit_transform_of_a_file_gives_a_vector_a_line(embedder, tmp_path):
    path = tmp_path / "corpus"
    path.write_text("\n".join(TEXTS), "utf-8")
    for corpus in path, str(path), str(tmp_path), str(tmp_path / "c*"), tmp_path.glob("c*"):
        vectors = clone(embedder).fit_transform(corpus)
        np.testing.assert_array_equal(vectors, embedder.transform(TEXTS))


@pytest.mark.parametrize("version", [11, 12])
def test_we_read_fasttexts_vectors(version, vector_file, tmp_path):
    with open(vector_file, "rb") as stream:
        (tmp_path / "model.bin").write_bytes(
            stream.read(4) + struct.pack("<i", version) + stream.read()[4:]
        )
    ours, theirs = FastTextEmbedder.load(tmp_path / "model.bin"), fasttext.load_model(vector_file)
    words, texts = theirs.words + UNSEEN, [*TEXTS[:20], *SCRIPTS[:5], "__label__unknown", ""]
    np.testing.assert_allclose(ours[words], word_vectors(theirs, words), atol=1e-6)
    np.testing.assert_allclose(
        ours.transform(texts), [theirs.get_sentence_vector(text) for text in texts], atol=1e-5
    )


def test_we_read_gensims_files(tmp_path):
    theirs = FastText(
        [text.split() for text in TEXTS], vector_size=9, bucket=5000, epochs=1, workers=1
    )
    save_facebook_model(theirs, str(tmp_path / "model.bin"))
    theirs.wv.save_word2vec_format(tmp_path / "model.vec.gz", write_header=False)
    words = theirs.wv.index_to_key
    np.testing.assert_allclose(
        FastTextEmbedder.load(tmp_path / "model.bin")[words + UNSEEN],
        theirs.wv[words + UNSEEN],
        atol=1e-6,
    )
    np.testing.assert_allclose(
        FastTextEmbedder.load(tmp_path / "model.vec.gz")[words], theirs.wv[words], atol=1e-6
    )


def test_a_word_without_trained_rows_has_no_vector(embedder, saved, tmp_path):
    fasttext.train_unsupervised(__file__, dim=8, bucket=500_000, thread=1, verbose=0).save_model(
        str(tmp_path / "theirs.bin")
    )
    for model in (
        embedder,
        FastTextEmbedder.load(saved),
        FastTextEmbedder.load(tmp_path / "theirs.bin"),
        fit(maxn=0),
    ):
        with pytest.raises(KeyError, match="ꙮ"):
            model["ꙮ"]
        vectors, has_vector = model.word_vectors([model.words_[1], "ꙮ", ""])
        assert has_vector.tolist() == vectors.any(axis=1).tolist() == [True, False, False]
        assert np.isfinite(model.transform(["ꙮ", f"ꙮ {model.words_[1]}"])).all()
    assert (
        embedder.words_[1] in embedder and UNSEEN[0] not in embedder and embedder[UNSEEN[0]].any()
    )


def test_word_tests_score_as_in_gensim(embedder, in_gensim, tmp_path):
    generator, words = np.random.default_rng(0), embedder.words_[1:]
    pairs = [
        f"{a}\t{b}\t{embedder.similarity(a, b) + generator.normal(0, 0.2)}"
        for a, b in generator.choice(words, (80, 2))
        if a != b
    ]
    (tmp_path / "pairs").write_text(
        "\n".join(["# judgements", *pairs, f"ꙮ\t{words[0]}\t1"]), "utf-8"
    )
    expected = in_gensim.evaluate_word_pairs(tmp_path / "pairs", case_insensitive=False)[1][0]
    assert embedder.score_similarities(tmp_path / "pairs") == (
        pytest.approx(expected),
        len(pairs),
        1,
    )

    triples = [generator.choice(words, 3, replace=False) for _ in range(60)]
    questions = [
        f"{a} {b} {c} {embedder.analogy(b, a, c)[index % 3 > 0][0]}"
        for index, (a, b, c) in enumerate(triples)
    ]
    (tmp_path / "analogies").write_text(
        "\n".join([": one", *questions[:1], ": two", *questions[1:], "ꙮ a b c"]), "utf-8"
    )
    scores = embedder.score_analogies(tmp_path / "analogies")
    assert scores["all"] == (
        pytest.approx(
            in_gensim.evaluate_word_analogies(tmp_path / "analogies", case_insensitive=False)[0]
        ),
        60,
        1,
    )
    assert scores["one"] == (1, 1, 0)


@pytest.mark.parametrize("max_size", [None, 90_000, 55_000])
def test_a_small_file_keeps_the_vectors(max_size, embedder, saved, tmp_path):
    FastTextEmbedder.load(saved).save(tmp_path / "small.ftz", max_size)
    small, theirs = (
        FastTextEmbedder.load(tmp_path / "small.ftz"),
        fasttext.load_model(str(tmp_path / "small.ftz")),
    )
    assert (tmp_path / "small.ftz").stat().st_size <= (max_size or 200_000)
    assert small.words_ == embedder.words_[: 10**9 if max_size is None else len(small.words_)]
    error = np.linalg.norm(small[small.words_] - embedder[small.words_], axis=1)
    assert np.median(error / np.linalg.norm(embedder[small.words_], axis=1)) < 0.15
    np.testing.assert_allclose(small[UNSEEN], word_vectors(theirs, UNSEEN), atol=1e-5)


def test_a_pretrained_embedder_sits_in_a_searched_pipeline(embedder, saved):
    pipeline = make_pipeline(FastTextEmbedder(pretrained=saved), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [1, 100]}, cv=2).fit(
        TEXTS[:300], LABELS[:300]
    )
    assert search.score(TEXTS[300:], LABELS[300:]) > 0.95
    for refitted in (
        search.best_estimator_[0],
        clone(FastTextEmbedder.load(saved)).fit(["other text"]),
    ):
        np.testing.assert_allclose(refitted[UNSEEN], embedder[UNSEEN], atol=1e-6)


def test_a_fitted_embedder_can_be_a_candidate_of_a_search(saved):
    pipeline = make_pipeline(FastTextEmbedder(), LogisticRegression())
    candidates = [FastTextEmbedder.load(saved), FastTextEmbedder(dim=2, epoch=1)]
    search = GridSearchCV(pipeline, {"fasttextembedder": candidates}, cv=2)
    assert search.fit(TEXTS[:300], LABELS[:300]).best_index_ == 0


def test_it_pickles_and_names_its_columns(embedder):
    copy = pickle.loads(pickle.dumps(embedder)).set_output(transform="pandas")
    table = copy.transform(pd.DataFrame({"text": TEXTS[:3]}, index=[7, 8, 9]))
    assert table.columns.tolist() == [f"fasttextembedder{column}" for column in range(20)]
    np.testing.assert_array_equal(table, embedder.transform(TEXTS[:3]))
    assert table.index.tolist() == [7, 8, 9] and copy.settings_ == embedder.settings_


def test_a_small_corpus_keeps_its_words():
    assert set(fit(["one fish", "two fish"]).words_) == {"one", "two", "fish", "</s>"}


@pytest.mark.parametrize(
    ("corpus", "settings", "cause"),
    [
        ([], {}, "corpus is empty"),
        (["", " "], {}, "corpus is empty"),
        (["a b"] * 2 + [""] * 9, {"min_count": 3}, "no word occurs min_count=3"),
        (TEXTS, {"model": "glove"}, "glove"),
        (TEXTS, {"loss": "softmax"}, "'ns' or 'hs'"),
        (TEXTS, {"loss": "hs", "vectors": "output"}, "does not learn"),
        (TEXTS, {"ns_exponent": np.nan}, "ns_exponent"),
        (TEXTS, {"phrases": "yes"}, "phrases"),
        (TEXTS, {"lr": 1e5}, "diverged"),
        (TEXTS, {"lr": 1e5, "model": "cbow"}, "diverged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_the_cause(corpus, settings, cause):
    with pytest.raises(ValueError, match=cause):
        fit(corpus, **settings)


def test_embed_writes_vectors_and_shows_its_progress(tmp_path):
    report = run_cli(
        "embed",
        "-",
        "-o",
        tmp_path / "model.bin",
        "--dim",
        8,
        "--model",
        "cbow",
        stdin="\n".join(TEXTS),
    ).stderr
    assert all(
        part in report for part in ("24,000 words", " words/s", "<00:00", "--model cbow", "Wrote")
    )
    assert fasttext_py.load_model(tmp_path / "model.bin")[UNSEEN[0]].shape == (8,)


@pytest.mark.parametrize("names", [["one", "two"], ["one", "a.txt"], ["a.txt"]])
def test_names_of_files_and_folders_are_not_learned(names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one").mkdir()
    (tmp_path / "two").mkdir()
    (tmp_path / "a.txt").write_text("some words\n")
    with pytest.raises(ValueError, match="pass Path objects"):
        FastTextEmbedder().fit(names)
