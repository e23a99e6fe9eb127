"""Neighbours, sums of words and similarities, against gensim and scikit-learn."""

import numpy as np
import pytest
from conftest import topic_texts
from gensim.models.fasttext import load_facebook_vectors
from sklearn.metrics.pairwise import cosine_similarity

import fasttext_py
from fasttext_py import FastTextEmbedder
from fasttext_py.vectors import neighbours

TEXTS, _ = topic_texts(2000)
UNSEEN = "kalomi"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("queries") / "vectors.bin"
    # On one line, `</s>` is too rare for the vocabulary. gensim alone would give it subwords.
    FastTextEmbedder(dim=20, epoch=10, min_count=2, random_state=0).fit([" ".join(TEXTS)]).save(
        path
    )
    return path


@pytest.fixture(scope="module")
def embedder(saved):
    return FastTextEmbedder.load(saved)


@pytest.fixture(scope="module")
def in_gensim(saved):
    return load_facebook_vectors(saved)


def assert_same(found, expected):
    assert [word for word, _ in found] == [word for word, _ in expected]
    assert dict(found) == pytest.approx(dict(expected), abs=1e-5)


def test_neighbours_and_analogies_are_gensims(embedder, in_gensim, monkeypatch):
    monkeypatch.setattr(neighbours, "_COSINES_PER_TILE", 600)
    monkeypatch.setattr(neighbours, "_QUERIES_PER_TILE", 4)
    a, b, c = words = [*embedder.words_[5:7], UNSEEN]
    words = words + embedder.words_[-6:]
    for word, found in zip(words, embedder.most_similar(words, k=4), strict=True):
        assert_same(found, in_gensim.most_similar(word, topn=4))
    assert_same(embedder.most_similar(a, limit=50), in_gensim.most_similar(a, restrict_vocab=50))
    assert_same(embedder.most_similar(embedder[a]), in_gensim.similar_by_vector(embedder[a]))
    assert_same(embedder.analogy(a, b, c), in_gensim.most_similar([a, c], [b]))
    assert embedder.similarity(a, c) == pytest.approx(in_gensim.similarity(a, c), abs=1e-5)
    assert len(embedder.most_similar(a, k=10**9)) == len(embedder.words_) - 1
    assert embedder.most_similar([]) == []


def test_sums_of_words_are_gensims(embedder, in_gensim):
    a, b, c = embedder.words_[10:13]
    for terms in (
        {"positive": a},
        {"positive": [a, b]},
        {"negative": [a]},
        {"positive": [a, UNSEEN], "negative": c},
        {"positive": [(a, 2.0), (b, 0.5)], "negative": [(c, -0.3), UNSEEN]},
        {"positive": [3 * embedder[a], b], "negative": [embedder[c]]},
    ):
        assert_same(embedder.most_similar(**terms), in_gensim.most_similar(**terms))
    assert_same(embedder.most_similar([a, b], negative=[c]), in_gensim.most_similar([a, b], [c]))


def test_the_odd_word_out_is_gensims(embedder, in_gensim):
    generator = np.random.default_rng(0)
    for size in generator.integers(3, 8, 50):
        words = generator.choice([*embedder.words_, UNSEEN], size, replace=False).tolist()
        assert embedder.doesnt_match(words) == in_gensim.doesnt_match(words)
    with pytest.warns(UserWarning, match="ꙮ"):
        assert embedder.doesnt_match(["ꙮ", *words]) == in_gensim.doesnt_match(words)


def test_the_length_is_the_vocabularys(embedder, in_gensim):
    assert len(embedder) == len(in_gensim) and list(embedder) == in_gensim.index_to_key
    assert FastTextEmbedder()


def test_texts_are_compared_by_their_text_vectors(embedder):
    a, b, c = embedder.words_[10:13]
    assert embedder.similarity(f"{a} {b} {c}", f"{c}\t{a} {b}") == pytest.approx(1)
    expected = cosine_similarity(embedder.transform([TEXTS[0], a]))[0, 1]
    assert embedder.similarity(TEXTS[0], a) == pytest.approx(expected, abs=1e-6)
    vector = embedder.transform(TEXTS[:1])[0]
    assert_same(embedder.most_similar(TEXTS[0]), embedder.most_similar(vector))


def test_a_text_without_spaces_is_split_by_the_models_tokenizer():
    embedder = FastTextEmbedder(dim=8, tokenizer="unicode", random_state=0).fit(TEXTS[:200])
    a, b = [word for word in embedder.words_ if len(word) > 4][:2]
    assert embedder.similarity(f"{a},{b}", f"{b},{a}".upper()) == pytest.approx(1)


def test_documents_are_searched_by_their_vectors(embedder):
    documents = embedder.transform([*TEXTS[:300], ""])
    cosines = cosine_similarity(embedder.transform(TEXTS[300:305]), documents)
    for found, row in zip(
        embedder.most_similar(TEXTS[300:305], 3, among=documents), cosines, strict=True
    ):
        assert_same(found, [(place, row[place]) for place in np.argsort(-row)[:3]])
    assert embedder.most_similar(TEXTS[7], k=1, among=documents)[0][0] == 7
    assert len(embedder.most_similar(TEXTS[7], limit=4, among=documents)) == 4


def test_words_may_be_bytes(embedder, saved):
    word, model = embedder.words_[3], fasttext_py.load_model(saved)
    raw = word.encode()
    assert raw in embedder and raw in model
    np.testing.assert_array_equal(embedder[raw], embedder[[raw]][0])
    np.testing.assert_array_equal(model[raw], embedder[word])
    assert embedder.most_similar(raw) == embedder.most_similar(word)
    assert model.get_nearest_neighbors(raw) == model.get_nearest_neighbors(word)
    assert model.get_subwords(raw)[0] == model.get_subwords(word)[0]
    assert model.get_line(raw) == model.get_line(word) == ([word, "</s>"], [])
    assert fasttext_py.tokenize(raw + b" b") == [word, "b"]


@pytest.mark.parametrize(
    ("ask", "error", "cause"),
    [
        (lambda e: e.most_similar(), ValueError, "give a query"),
        (lambda e: e.most_similar([UNSEEN], [UNSEEN]), TypeError, "negative="),
        (lambda e: e.most_similar(UNSEEN, positive=UNSEEN), TypeError, "not both"),
        (lambda e: e.most_similar(positive=[3]), TypeError, "not 3"),
        (lambda e: e.most_similar(positive=[(UNSEEN, np.nan)]), ValueError, "finite"),
        (lambda e: e.most_similar(positive=["ꙮ"]), KeyError, "ꙮ"),
        (lambda e: e.most_similar(np.ones(3)), ValueError, "20 finite"),
        (lambda e: e.most_similar(UNSEEN, among=np.ones((4, 3))), ValueError, "among"),
        (lambda e: e.most_similar(UNSEEN, among=TEXTS), ValueError, "among"),
        (lambda e: e.similarity("ꙮ ꙮ", UNSEEN), KeyError, "ꙮ ꙮ"),
        (lambda e: e.doesnt_match("one two"), TypeError, "single string"),
        (lambda e: e.doesnt_match(["ꙮ"]), ValueError, "has a vector"),
    ],
)
def test_a_bad_query_is_named(ask, error, cause, embedder):
    with pytest.raises(error, match=cause):
        ask(embedder)
