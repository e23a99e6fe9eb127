import errno
import os
import pickle
from pathlib import Path

import fasttext
import numpy as np
import pytest
from conftest import TICKETS, assert_same_predictions, topic_texts

import fasttext_py
from fasttext_py import FastTextClassifier
from fasttext_py.formats import writer

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def classifier():
    return FastTextClassifier(random_state=0).fit(*topic_texts(200))


def test_models_of_trailer_version_1_keep_their_answers():
    classifier = FastTextClassifier.load(STORED / "trailer-1.ftz")
    expected = np.loadtxt(STORED / "trailer-1.txt")
    assert classifier.classes_.tolist() == [10, 20, 30]
    np.testing.assert_allclose(
        classifier.predict_proba(topic_texts(4, 3, seed=2)[0]), expected, atol=1e-5
    )


def test_a_cut_file_is_refused_wherever_it_ends(classifier, tmp_path):
    classifier.save(tmp_path / "whole.ftz")
    content = (tmp_path / "whole.ftz").read_bytes()
    trailer = content.index(b"fasttext_py\0")
    for size in {*range(200), *range(200, trailer, 997), *range(trailer + 1, len(content), 7)}:
        (tmp_path / "cut.ftz").write_bytes(content[:size])
        with pytest.raises(ValueError, match=r"cut\.ftz is not a usable fastText model: "):
            fasttext_py.load_model(tmp_path / "cut.ftz")


def test_a_version_11_classifier_has_no_subwords(model_file, unseen_texts, tmp_path):
    content = bytearray(Path(model_file(fasttext)).read_bytes())
    content[4] = 11
    (tmp_path / "old.bin").write_bytes(content + b"someone else's appendix")
    path = str(tmp_path / "old.bin")
    assert_same_predictions(fasttext_py.load_model(path), fasttext.load_model(path), unseen_texts)


def test_a_failed_write_leaves_the_older_file(classifier, tmp_path, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "model.bin"
    path.write_bytes(b"older")
    monkeypatch.setattr(writer, "write_trailer", fill_the_disk)
    with pytest.raises(OSError, match=r"No space left.*model\.bin"):
        classifier.save(path)
    assert path.read_bytes() == b"older" and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_keeps_a_link_and_the_files_mode(classifier, tmp_path):
    target, link = tmp_path / "target.ftz", tmp_path / "link.ftz"
    target.touch(mode=0o600)
    link.symlink_to(target)
    classifier.save(link)
    assert link.is_symlink() and target.stat().st_size and target.stat().st_mode & 0o777 == 0o600


def test_a_pruned_model_cannot_be_a_bin(classifier, model_file, tmp_path):
    classifier.save(tmp_path / "model.ftz")
    model = fasttext_py.load_model(model_file(fasttext))
    model.quantize(cutoff=300)
    for save in (model.save_model, FastTextClassifier.load(tmp_path / "model.ftz").save):
        with pytest.raises(ValueError, match=r"pruned model cannot be a \.bin"):
            save(tmp_path / "model.bin")
    assert not (tmp_path / "model.bin").exists()


@pytest.mark.parametrize("bucket", [2_000_000, 2**31 - 1])
def test_size_follows_the_data_and_not_the_buckets(bucket, tmp_path):
    model = fasttext_py.train_supervised(TICKETS, wordNgrams=2, bucket=bucket, verbose=0)
    assert len(pickle.dumps(model)) < 1_000_000
    model.quantize()
    model.save_model(tmp_path / "model.ftz")
    assert (tmp_path / "model.ftz").stat().st_size < 300_000


def test_few_rows_are_quantized_exactly_and_twice(tmp_path):
    (tmp_path / "data").write_text("__label__a x y\n__label__b y z\n")
    model = fasttext_py.train_supervised(tmp_path / "data", epoch=50, lr=1, verbose=0)
    before = model.predict("x", k=2)[1]
    for _ in range(2):
        model.quantize(qout=True)
    model.save_model(tmp_path / "model.ftz")
    after = fasttext.load_model(str(tmp_path / "model.ftz")).predict("x", k=2)[1]
    np.testing.assert_allclose(after, before, atol=2e-5)


def test_quantization_is_as_precise_as_fasttexts(model_file, tmp_path):
    errors = []
    for library in (fasttext, fasttext_py):
        model = library.load_model(model_file(fasttext))
        model.quantize(qnorm=True)
        model.save_model(str(tmp_path / "model.ftz"))
        coded, exact = (
            fasttext.load_model(str(tmp_path / "model.ftz")),
            fasttext.load_model(model_file(fasttext)),
        )
        errors.append(
            np.square(
                [coded.get_input_vector(row) - exact.get_input_vector(row) for row in range(5000)]
            ).sum()
        )
    assert errors[1] < 1.05 * errors[0]
