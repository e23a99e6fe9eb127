"""Joining frequent pairs of words, against gensim's `Phrases`."""

import pickle
from collections import Counter

import fasttext
import numpy as np
import pytest
from conftest import spelled_out, zipf_rows
from gensim.models.fasttext import load_facebook_model
from gensim.models.phrases import Phrases

import fasttext_py
from fasttext_py import FastTextEmbedder
from fasttext_py.text import corpus as corpora
from fasttext_py.text.phrases import join_in_texts
from fasttext_py.text.spans import Spans, text_blocks
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.embedder import collocations

PLANTED = ["new york", "york times", "new york times", "ha ha ha", "são paulo"]
TEXTS = [
    f"{text} {PLANTED[number // 20 % 5]} {text[::-1]}" if number % 20 == 0 else text
    for number, text in enumerate(zipf_rows(3000, 6, seed=0)[0])
]


def fit(texts=TEXTS, **settings):
    return FastTextEmbedder(dim=8, epoch=2, random_state=0, **settings).fit(texts)


@pytest.mark.parametrize("shard_bytes", [corpora.SHARD_BYTES, 50_000])
@pytest.mark.parametrize("threshold", [0.5, 3, 100])
def test_the_same_pairs_are_joined_as_in_gensim(threshold, shard_bytes, monkeypatch):
    monkeypatch.setattr(corpora, "SHARD_BYTES", shard_bytes)
    sentences = [text.split() for text in TEXTS]
    theirs = Phrases(sentences, min_count=collocations.DISCOUNT)
    # gensim scales the score by the size of its table, and word2phrase by that of the corpus.
    theirs.threshold = threshold * len(theirs.vocab) / theirs.corpus_word_count
    expected = [" ".join(theirs[sentence]) for sentence in sentences]

    corpus = corpora.read_corpus(text_blocks(TEXTS), b"__label__", 1, mix=False)
    pairs = collocations.find_phrases(corpus, threshold)
    joined = collocations.with_phrases(corpus, pairs)
    found = [text.decode() for shard in joined.shards for text in spelled_out(shard)]
    assert found == [f"{text} </s>" for text in expected]
    assert "new_york times" in "".join(expected)
    counts = dict(zip(joined.words.tokens.to_list(), joined.counts, strict=True))
    assert counts == Counter(" ".join(found).encode().split())

    vocabulary = TokenTable.of(Spans.of([b"_".join(pair) for pair in pairs]))
    texts = join_in_texts(vocabulary, Spans.of([text.encode() for text in TEXTS]))
    assert [text.decode().strip() for text in texts.to_list()] == expected


def test_frequent_pairs_survive_the_limit_on_memory(monkeypatch):
    monkeypatch.setattr(corpora, "SHARD_BYTES", 50_000)
    monkeypatch.setattr(collocations, "_MAX_COUNTED_PAIRS", 500)
    assert "são_paulo" in fit(phrases=True)


def test_a_long_text_is_joined_throughout():
    vocabulary = TokenTable.of(Spans.of([b"a_b"]))
    texts = join_in_texts(vocabulary, Spans.of([b"x " + b"a\t b " * 999, b"", b"a", b"b"]))
    assert [text.split() for text in texts.to_list()] == [
        [b"x", *[b"a_b"] * 999],
        [],
        [b"a"],
        [b"b"],
    ]


@pytest.mark.parametrize("name", ["model.bin", "model.ftz", None])
@pytest.mark.parametrize("settings", [{}, {"tokenizer": "unicode"}, {"vectors": "output"}])
def test_every_text_vector_joins_phrases(name, settings, tmp_path):
    embedder = fit(phrases=True, **settings)
    if name:
        embedder.save(tmp_path / name)
    loaded = (
        FastTextEmbedder.load(tmp_path / name) if name else pickle.loads(pickle.dumps(embedder))
    )
    expected = loaded["são_paulo"] / np.linalg.norm(loaded["são_paulo"])
    np.testing.assert_allclose(loaded.transform(["são  paulo"])[0], expected, atol=1e-6)
    assert loaded.most_similar("são paulo")[0][0] == "são_paulo" and loaded.settings_["phrases"]
    if name:
        found = fasttext_py.load_model(tmp_path / name).get_sentence_vector("são paulo")
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_other_tools_read_a_model_with_phrases(tmp_path, command):
    (tmp_path / "corpus.txt").write_text("\n".join(TEXTS), "utf-8")
    path = str(tmp_path / "model.bin")
    command("embed", "--phrases", tmp_path / "corpus.txt", "-o", path, "--dim", 8, "--epoch", 2)
    assert " phrases" in command.said and "new_york" in fasttext.load_model(path).words
    ours = FastTextEmbedder.load(path)["new_york"]
    np.testing.assert_allclose(load_facebook_model(path).wv["new_york"], ours, atol=1e-5)


def test_without_phrases_nothing_is_joined(tmp_path):
    plain = fit([*TEXTS, "são_paulo"])
    assert "new_york" not in plain and plain.similarity("são paulo", "são_paulo") < 0.999
    plain.save(tmp_path / "model.vec")
    joining = FastTextEmbedder(pretrained=tmp_path / "model.vec", phrases=True).fit()
    assert joining.similarity("são paulo", "são_paulo") == pytest.approx(1)


def test_further_training_joins_old_phrases_and_finds_new_ones():
    embedder = fit(phrases=True)
    more = [*TEXTS[1:20] * 3, "são paulo", *["los angeles"] * 12]
    embedder.partial_fit(more)
    assert "los_angeles" in embedder and "paulo" not in embedder


def test_a_corpus_without_pairs_trains():
    assert set(fit(["one", "two"], phrases=True)) == {"one", "two", "</s>"}
