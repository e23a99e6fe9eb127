"""Files pass both ways between this package and Meta's fastText."""

import fasttext
import numpy as np
import pytest
from conftest import LOSSES, assert_same_predictions, tolerance_of, topic_texts, write_labelled

import fasttext_py
from fasttext_py import FastTextClassifier
from fasttext_py.model import matrix


def load_both(path):
    return fasttext_py.load_model(path), fasttext.load_model(str(path))


@pytest.mark.parametrize("loss", LOSSES)
def test_dense_models_predict_alike(trainer, loss, model_file, unseen_texts, held_out_topics):
    ours, theirs = load_both(model_file(trainer, loss))
    assert_same_predictions(ours, theirs, unseen_texts, tolerance_of(loss))
    assert ours.test(held_out_topics) == pytest.approx(theirs.test(held_out_topics), abs=0.01)
    assert ours.test(held_out_topics)[1] > 0.9


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("options", [{"cutoff": 1500, "qnorm": True}, {"dsub": 5}], ids=str)
def test_quantized_models_predict_alike(
    trainer, loss, options, model_file, unseen_texts, held_out_topics, tmp_path
):
    model = trainer.load_model(model_file(trainer, loss))
    model.quantize(**options)
    model.save_model(str(tmp_path / "model.ftz"))
    ours, theirs = load_both(tmp_path / "model.ftz")
    assert_same_predictions(ours, theirs, unseen_texts, tolerance_of(loss))
    assert ours.is_quantized() and theirs.test(held_out_topics)[1] > 0.9


def test_quantized_output_and_undecoded_rows_predict_alike(trainer, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "_MAX_DECODED_BYTES", 0)
    texts, labels = topic_texts(1500, n_labels=300)
    data = write_labelled(tmp_path / "data.txt", texts, labels)
    model = trainer.train_supervised(data, dim=9, epoch=30, lr=1, thread=1, verbose=0)
    model.quantize(data, qout=True, qnorm=True, cutoff=2000, retrain=True, thread=1)
    model.save_model(str(tmp_path / "model.ftz"))
    ours, theirs = load_both(tmp_path / "model.ftz")
    assert_same_predictions(ours, theirs, texts[:30])
    assert theirs.test(data)[1] > 0.5


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["model.bin", "model.ftz"])
def test_fasttext_gives_the_estimators_labels(loss, name, unseen_texts, tmp_path):
    texts, labels = topic_texts(400)
    texts = [text.title() + "?" if index % 3 else text for index, text in enumerate(texts)]
    FastTextClassifier(loss=loss, random_state=0).fit(texts, labels).save(tmp_path / name)
    asked = topic_texts(100, seed=3)[0]
    asked += [text.upper() for text in asked] + unseen_texts * (loss not in ("ova", "ns"))
    predicted = FastTextClassifier.load(tmp_path / name).predict(asked)
    theirs, _ = fasttext.load_model(str(tmp_path / name)).predict(asked)
    assert np.mean([[f"__label__{label}"] for label in predicted] == np.array(theirs)) >= 0.99


def test_a_model_in_memory_predicts_as_its_file_does(topics, unseen_texts, tmp_path):
    model = fasttext_py.train_supervised(
        topics, dim=5, wordNgrams=2, maxn=3, minCount=9, bucket=99_999, verbose=0
    )
    model.save_model(tmp_path / "model.bin")
    assert_same_predictions(model, fasttext.load_model(str(tmp_path / "model.bin")), unseen_texts)


def test_the_dictionary_is_fasttexts(model_file):
    ours, theirs = (fasttext.load_model(model_file(library)) for library in (fasttext_py, fasttext))
    for listing in ("get_words", "get_labels"):
        mine, reference = (
            dict(zip(*getattr(model, listing)(True), strict=True)) for model in (ours, theirs)
        )
        assert mine == reference


def test_rewriting_fasttexts_files_changes_no_byte(model_file, tmp_path):
    model = fasttext.load_model(model_file(fasttext))
    model.quantize(qnorm=True)
    model.save_model(str(tmp_path / "theirs.ftz"))
    for path in (model_file(fasttext), tmp_path / "theirs.ftz"):
        fasttext_py.load_model(path).save_model(tmp_path / "copy")
        with open(path, "rb") as original:
            assert (tmp_path / "copy").read_bytes() == original.read()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("thread", [1, 3])
def test_training_is_as_accurate_as_fasttexts(loss, thread, tmp_path):
    train = write_labelled(tmp_path / "train", *topic_texts(3000, n_labels=30, length=4))
    test = write_labelled(tmp_path / "test", *topic_texts(2000, n_labels=30, length=4, seed=1))
    settings = {"loss": loss, "dim": 20, "epoch": 15, "lr": 0.5, "verbose": 0}
    reference = fasttext.train_supervised(train, thread=1, **settings).test(test)[1]
    assert (
        fasttext_py.train_supervised(train, thread=thread, **settings).test(test)[1]
        > reference - 0.02
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_top_k_is_the_head_of_the_full_ranking(loss, model_file, unseen_texts):
    model = fasttext_py.load_model(model_file(fasttext, loss))
    for text in unseen_texts:
        labels, probabilities = model.predict(text, k=-1)
        assert model.predict(text, k=2)[0] == labels[:2]
        assert model.predict(text, k=-1, threshold=0.1)[0] == labels[: (probabilities >= 0.1).sum()]
