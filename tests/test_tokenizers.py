import pickle

import fasttext
import numpy as np
import pytest
import sentencepiece
from conftest import run_cli, spelled_out, topic_texts

import fasttext_py
from fasttext_py import FastTextClassifier, FastTextEmbedder
from fasttext_py.text.corpus import read_corpus
from fasttext_py.text.spans import text_blocks
from fasttext_py.text.tokenizers import Tokenizer, TokenizerChoice

TOPICS = [
    "北京 上海 广州 深圳 南京 天津",
    "足球 篮球 排球 网球 冠军 比赛",
    "米饭 面条 饺子 包子 炒菜 火锅",
]


def chinese_sentences(n_sentences):
    generator, common = (
        np.random.default_rng(0),
        ["我们", "今天", "喜欢", "非常", "因为", "可以", "的", "了"],
    )
    labels = np.arange(n_sentences) % len(TOPICS)
    return [
        "".join(generator.choice(TOPICS[label].split() + common, 12)) + "。" for label in labels
    ], labels


@pytest.fixture(scope="module")
def pieces_file(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("pieces") / "pieces"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(topic_texts(500)[0]),
        model_prefix=prefix,
        vocab_size=200,
        minloglevel=2,
    )
    return f"{prefix}.model"


def test_the_unicode_tokenizer_normalises_folds_and_splits():
    text = "Straße,ＡＢＣ  cafe\u0301! __label__x </s> ﬁn\0€5".encode()
    assert Tokenizer().split_text(text, b"__label__").decode().split() == [
        "strasse",
        ",",
        "abc",
        "café",
        "!",
        "fin",
        "€",
        "5",
    ]


def test_a_given_models_pieces_are_the_words(pieces_file):
    text = topic_texts(1, seed=3)[0][0]
    expected = "".join(
        f" {piece}"
        for piece in sentencepiece.SentencePieceProcessor(pieces_file).encode(text, out_type=str)
    )
    tokenizer = Tokenizer(TokenizerChoice.of(pieces_file).pieces_model)
    assert (
        tokenizer.split_text(text.encode(), b"#").decode().split()
        == expected.replace("▁", " ").split()
    )


@pytest.mark.parametrize("name", ["unicode", "sentencepiece"])
def test_training_and_prediction_split_alike(name):
    texts = [*topic_texts(300)[0], "", "Hello, </s> WORLD!\u00a0x", "\u200b"]
    tokenizer, corpus = TokenizerChoice(name).apply(
        read_corpus(text_blocks(texts), b"__label__", 1)
    )
    spelled = spelled_out(corpus.shards[0])
    assert [text.split()[:-1] for text in spelled] == [
        tokenizer.split_text(text.encode(), b"#").split() for text in texts
    ]


@pytest.mark.parametrize("name", ["unicode", "sentencepiece", "file"])
def test_the_tokenizer_travels_in_the_file_which_fasttext_refuses(
    name, pieces_file, held_out_topics, tmp_path
):
    classifier = FastTextClassifier(
        tokenizer=pieces_file if name == "file" else name, random_state=0
    )
    texts, labels = topic_texts(900)
    classifier.fit(texts, [f"topic{label}" for label in labels]).save(
        path := tmp_path / "model.bin"
    )
    for copy in (FastTextClassifier.load(path), pickle.loads(pickle.dumps(classifier))):
        np.testing.assert_allclose(
            copy.predict_proba(texts[:50]), classifier.predict_proba(texts[:50]), atol=1e-5
        )
    model = fasttext_py.load_model(path)
    assert model.test(held_out_topics)[1] > 0.9
    assert model.predict(texts[0])[1] == model.predict(texts[:1])[1][0]
    with pytest.raises(ValueError, match="wrong file format"):
        fasttext.load_model(str(path))
    path.write_bytes(path.read_bytes().split(b"fasttext_py\0")[0])
    with pytest.raises(ValueError, match="tokenizer is missing"):
        fasttext_py.load_model(path)


def test_chinese_gets_pieces_and_neighbours_for_seen_and_unseen_words(tmp_path):
    sentences, _ = chinese_sentences(3000)
    with pytest.warns(UserWarning, match="SentencePiece"):
        FastTextEmbedder(dim=20, random_state=0).fit(sentences).save(tmp_path / "model.bin")
    embedder = FastTextEmbedder.load(tmp_path / "model.bin")
    assert (embedder.settings_["tokenizer"], embedder.settings_["maxn"]) == ("sentencepiece", 3)
    assert "足球" in embedder and "乒乓球" not in embedder
    for word, topic in (("足球", 1), ("乒乓球", 1), ("东京", 0)):
        assert all(set(other) & set(TOPICS[topic]) for other, _ in embedder.most_similar(word, k=3))
    model = fasttext_py.load_model(tmp_path / "model.bin")
    whole = [model.get_input_vector(row) for row in model.get_subwords("北京足球火锅")[1]]
    np.testing.assert_allclose(embedder["北京足球火锅"], np.mean(whole, axis=0), atol=1e-6)
    assert embedder.transform(sentences[:3]).any(axis=1).all()


def test_embed_says_that_it_uses_pieces_unless_the_text_is_segmented(tmp_path):
    for text, says_so in (
        ("\n".join(chinese_sentences(200)[0]), True),
        ("\n".join(TOPICS * 50), False),
    ):
        report = run_cli("embed", "-", "-o", tmp_path / "model.bin", "--dim", 4, stdin=text).stderr
        assert ("SentencePiece" in report) == says_so


def test_a_bad_tokenizer_is_named(tmp_path):
    (tmp_path / "bad.model").write_text("no model")
    for tokenizer, cause in (
        ("bpe", "'bpe'"),
        (tmp_path / "bad.model", "not a SentencePiece model"),
    ):
        with pytest.raises(ValueError, match=cause):
            FastTextClassifier(tokenizer=tokenizer).fit(["a", "b"], [0, 1])
