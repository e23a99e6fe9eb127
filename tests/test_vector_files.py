"""word2vec's text and binary formats, and GloVe's."""

import gzip
import struct

import numpy as np
import pytest
from gensim.models import KeyedVectors

import fasttext_py
from fasttext_py import FastTextEmbedder
from fasttext_py.formats import vector_reader

NUMBERS = [[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]]


def load(content, tmp_path, name="vectors.vec"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return FastTextEmbedder.load(tmp_path / name)


def binary(*records, first_line=b"2 2\n"):
    return first_line + b"".join(b"%s %s\n" % (word, struct.pack("<2f", *v)) for word, v in records)


@pytest.mark.parametrize("first_line", ["3 2\n", ""])
@pytest.mark.parametrize(
    "word", ["ice cream", " ", "", "\xa0", ". . .", "route 66", "web 2.0", "7", "#", "a\u2028b"]
)
def test_a_word_may_have_spaces(word, first_line, tmp_path):
    loaded = load(f"{first_line}cat 0.1 0.2\n{word} 0.3 0.4\ndog 0.5 0.6\n", tmp_path)
    assert loaded.words_ == ["cat", word, "dog"]
    np.testing.assert_allclose(loaded[loaded.words_], NUMBERS)
    loaded.save(tmp_path / "again.vec")
    assert FastTextEmbedder.load(tmp_path / "again.vec").words_ == loaded.words_


@pytest.mark.parametrize("name", ["vectors", "vectors.bin", "glove.6B.2d.txt"])
@pytest.mark.parametrize("first_line", ["3 2\n", ""])
@pytest.mark.parametrize(
    "change",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: "\n" + text.strip(),
    ],
)
def test_text_is_read_however_it_was_saved(change, first_line, name, tmp_path):
    loaded = load(change(first_line + "é 0.1 2e-1\nb .3 0.4\nc +0.5 0.6\n"), tmp_path, name)
    np.testing.assert_allclose(loaded[["é", "b", "c"]], NUMBERS)


@pytest.mark.parametrize("name", ["vectors.bin", "vectors.bin.gz", "vectors.vec"])
@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize("dim", [1, 3, 50])
def test_gensim_and_we_read_each_other(dim, is_binary, name, tmp_path, monkeypatch):
    monkeypatch.setattr(vector_reader, "_BLOCK_BYTES", 1000)
    words, theirs = [f"wörd{number}" for number in range(500)], KeyedVectors(dim)
    theirs.add_vectors(words, np.random.default_rng(dim).standard_normal((500, dim), np.float32))
    theirs.save_word2vec_format(tmp_path / name, binary=is_binary)
    ours = FastTextEmbedder.load(tmp_path / name)
    assert ours.words_ == words
    np.testing.assert_array_equal(ours[words], theirs.vectors)

    ours.save_word2vec_format(tmp_path / name, binary=is_binary)
    for again in (
        KeyedVectors.load_word2vec_format(tmp_path / name, binary=is_binary),
        FastTextEmbedder.load(tmp_path / name),
    ):
        np.testing.assert_allclose(again[words], theirs.vectors, rtol=0 if is_binary else 1e-4)


def test_every_interface_opens_word2vecs_binary_format(tmp_path, command):
    content = binary((b"cat", NUMBERS[0]), (b"dog", NUMBERS[2]))
    load(content, tmp_path, "word2vec.bin").save(tmp_path / "again.w2v")
    assert (tmp_path / "again.w2v").read_bytes() == content
    path = tmp_path / "word2vec.bin"
    np.testing.assert_allclose(fasttext_py.load_model(path)["dog"], NUMBERS[2])
    assert command("print-word-vectors", path, stdin="cat") == "cat 0.1 0.2 \n"


def test_the_binary_format_refuses_a_word_with_a_space(tmp_path):
    with pytest.raises(ValueError, match="'ice cream' has a space"):
        load("cat 0.1 0.2\nice cream 0.3 0.4\n", tmp_path).save(tmp_path / "vectors.w2v")
    assert not (tmp_path / "vectors.w2v").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("0 2\n", "empty"),
        ("3 2\na 1 2\nb 3 4\n", "announces 3 words, but it has 2"),
        ("2 2\na 1 2 3\nb 4 5 6\n", "more numbers than the 2"),
        ("2 2\na 0.1 0.2\nb 0.3 0.4 0.5\n", "line 3 has more than 2"),
        ("a 1 2\nb 3\n", "line 2 has fewer than 2"),
        ("a 1 x\n", "line 1 has 'x'"),
        ("2 2\na 0,1 0,2\nb 0,3 0,4\n", "line 2 has '0,1'"),
        ("a 1 nan\n", "'a' is not finite"),
        ("a b 1 1e99\n", "'a b' is not finite"),
        ("a\0 1 2\n", "NUL"),
        ("1 999999999\na 1\n", "not from 1 to 100,000"),
        (binary((b"cat", NUMBERS[0]), (b"dog", NUMBERS[1]))[:-3], "ends inside a vector"),
        (binary((b"cat", NUMBERS[0])), "announces 2 words"),
        (binary((b"ice cream", NUMBERS[0]), (b"dog", NUMBERS[1])), "has a space"),
    ],
)
def test_damaged_vectors_are_refused(content, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        load(content, tmp_path)
