import bz2
import gzip
import lzma
from collections import Counter

import numpy as np
import pytest
from conftest import spelled_out

from fasttext_py.text.characters import Case, recase, split_at_marks
from fasttext_py.text.hashing import hashes_of
from fasttext_py.text.orthography import split_punctuation
from fasttext_py.text.spans import Spans, encode

try:
    from compression import zstd
except ImportError:  # before Python 3.14
    from backports import zstd

from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.ngram_rows import list_ngram_rows
from fasttext_py.text.files import blocks_in, open_bytes
from fasttext_py.text.hashing import Ngrams
from fasttext_py.text.shard import read_shard
from fasttext_py.text.spans import text_blocks
from fasttext_py.text.tokens import MISSING, TokenTable


def lines_in(path, encoding=None):
    with open_bytes(path) as stream:
        return [line for block in blocks_in(stream, path, encoding) for line in block.to_list()]


def test_hashes_have_fasttexts_values():
    table = TokenTable.of(Spans.of([b"a", b"</s>", "é".encode()]))
    assert hashes_of(table.tokens).tolist() == [3826002220, 3617362777, 1023043777]
    corpus = read_shard(text_blocks(["a b"]), b"__label__", 1)
    ngrams = Ngrams.of(0, 0, 2, 2_000_000)
    bigrams = list_ngram_rows(ngrams, BucketIndex.complete(0), corpus.words, corpus.texts, 1)
    assert bigrams.items.tolist() == [152201, 662848]


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("separator_share", [0.003, 0.15, 0.5])
def test_tokens_are_those_of_a_plain_split(n_threads, separator_share):
    generator = np.random.default_rng(0)
    separators, letters = list(b" \t\n\v\f\r\0"), list(b"ab\x01\x1c\x85\xa0\xff")
    texts = []
    for size in [*range(140), 5_000, 400_000]:
        is_separator = generator.random(size) < separator_share
        choices = generator.choice(separators, size), generator.choice(letters, size)
        texts.append(np.where(is_separator, *choices).astype(np.uint8).tobytes())
    blocks = [Spans.of(texts[start : start + 9]) for start in range(0, len(texts), 9)]
    corpus = read_shard(blocks, b"__label__", n_threads)

    expected = [[*text.replace(b"\0", b" ").split(), b"</s>"] for text in texts]
    words = corpus.words.tokens.to_list()
    assert corpus.texts.cut([words[word] for word in corpus.texts.items]) == expected
    assert dict(zip(words, corpus.counts, strict=True)) == Counter(
        word for text in expected for word in text
    )
    assert (np.diff(corpus.counts) <= 0).all()


def test_labels_stand_anywhere_and_a_literal_end_is_dropped():
    corpus = read_shard(text_blocks(["__label__a x </s> y __label__b", "z"]), b"__label__", 1)
    assert spelled_out(corpus) == [b"x y </s>", b"z </s>"]
    names, of_texts = corpus.labels
    assert of_texts.cut([names[label] for label in of_texts.items]) == [
        [b"__label__a", b"__label__b"],
        [],
    ]


def test_long_tokens_that_differ_anywhere_are_told_apart():
    tokens = [b"x" * at + b"y" + b"x" * (size - at) for size in range(40) for at in range(size + 1)]
    table = TokenTable.of(Spans.of([b"", *tokens[::2]]))
    found = table.find(Spans.of(tokens))
    assert found[::2].tolist() == list(range(1, table.size)) and (found[1::2] == MISSING).all()


@pytest.mark.parametrize(
    ("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)]
)
def test_compressed_files_are_read_and_cut_ones_refused(suffix, module, tmp_path):
    lines = [b"line %d" % number for number in range(50_000)]
    path = tmp_path / f"data.{suffix}"
    path.write_bytes(module.compress(b"\n".join(lines)))
    assert lines_in(path) == lines
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="damaged or cut short"):
        lines_in(path)


def test_a_line_longer_than_a_block_stays_whole(tmp_path):
    lines = [b"short", b"long " * 200_000, b"", b"last"]
    (tmp_path / "data").write_bytes(b"\xef\xbb\xbf" + b"\n".join(lines))
    assert lines_in(tmp_path / "data") == lines


def test_carriage_returns_end_lines_only_where_no_line_feed_does(tmp_path):
    (tmp_path / "data").write_bytes(b"a\rb\r")
    assert lines_in(tmp_path / "data") == [b"a", b"b"]
    (tmp_path / "data").write_bytes(b"a\rb\nc\rd")
    for encoding in (None, "utf-8"):
        assert lines_in(tmp_path / "data", encoding) == [b"a\rb", b"c\rd"]


def test_an_encoding_is_applied_or_named_in_the_error(tmp_path):
    (tmp_path / "data").write_text("café\n", "utf-16")
    assert lines_in(tmp_path / "data", "utf-16") == ["café".encode()]
    with pytest.raises(ValueError, match="--encoding"):
        lines_in(tmp_path / "data", "utf-8")
    with pytest.raises(ValueError, match="UTF-16"):
        lines_in(tmp_path / "data")


def test_recasing_and_splitting_many_tokens_agrees_with_python():
    generator = np.random.default_rng(0)
    letters = list("aZß.İǆΣ€文，ｂ-ก𐐀😀\udcff")
    words = ["".join(generator.choice(letters, size)) for size in generator.integers(1, 6, 3000)]
    tokens = Spans.of(list(map(encode, words)))
    for case, change in zip(Case, (str.lower, str.capitalize, str.upper), strict=True):
        assert recase(tokens, case).to_list() == [encode(change(word)) for word in words]
    pieces, of_tokens = split_at_marks(tokens)
    expected = [encode(split_punctuation(word)).split() for word in words]
    assert of_tokens.cut(pieces.to_list()) == expected
