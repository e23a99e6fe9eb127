"""To the default algorithm, a no-break space and its kin are spaces."""

import random

import numpy as np
import pytest
from conftest import TICKETS, read_labelled

import fasttext_py
from fasttext_py import FastTextClassifier
from fasttext_py.text.spaces import all_with_plain_spaces, with_plain_spaces
from fasttext_py.text.spans import Spans

TEXTS, LABELS = read_labelled(TICKETS)


def spaced(space):
    return [text.replace(" ", space) for text in TEXTS]


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2009", "\u3000"])
@pytest.mark.parametrize("name", ["model.bin", "model.ftz"])
def test_the_answers_are_those_of_plain_spaces(space, name, tmp_path):
    FastTextClassifier(random_state=0).fit(TEXTS, LABELS).save(tmp_path / name)
    classifier = FastTextClassifier.load(tmp_path / name)
    np.testing.assert_array_equal(
        classifier.predict_proba(spaced(space)), classifier.predict_proba(TEXTS)
    )
    assert classifier.explain(spaced(space)[0]) == classifier.explain(TEXTS[0])
    model = fasttext_py.load_model(str(tmp_path / name))
    assert model.predict(spaced(space)[0]) == model.predict(TEXTS[0])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_training_learns_the_words_between_them(method):
    classifier = FastTextClassifier(random_state=0).fit(["a", "b"], LABELS[:2])
    getattr(classifier, method)(spaced("\u00a0"), LABELS)
    words = classifier._model.dictionary.words.tokens.to_list()
    assert b"refund" in words and not any("\u00a0".encode() in word for word in words)
    assert classifier.score(TEXTS, LABELS) > 0.95


def test_fasttexts_algorithm_splits_as_fasttext_does():
    classifier = FastTextClassifier(algorithm="fasttext").fit(TEXTS, LABELS)
    assert len(classifier.explain("my\u00a0refund")) == 2


def test_blocks_and_single_texts_agree_with_python():
    generator = random.Random(0)
    spaces = [chr(code).encode() for code in range(0x80, 0x11000) if chr(code).isspace()]
    others = [b"a", b"words", b"\xc2", b"\xe2", b"\xe2\x80", *map(str.encode, "à€…。\u200b😀")]
    texts = [b"".join(generator.choices(spaces + others * 4, k=size % 12)) for size in range(500)]
    expected = [text.decode(errors="surrogateescape").split() for text in texts]
    block = all_with_plain_spaces(Spans.of([b"\xc2", b"\xa0", *texts]).select(slice(2, None)))
    for found in (block.to_list(), map(with_plain_spaces, texts)):
        words = [[word.decode(errors="surrogateescape") for word in text.split()] for text in found]
        assert words == expected
