import json

import fasttext
import numpy as np
import pytest
from conftest import LOSSES, SCRIPTS, topic_texts
from scipy.special import logit

import fasttext_py
from fasttext_py import FastTextClassifier

TEXTS, IDS = topic_texts(600)


def total(contributions):
    return sum(part for _, part in contributions)


@pytest.mark.parametrize("is_pruned", [False, True])
@pytest.mark.parametrize("loss", ["softmax", "ova"])
def test_contributions_add_up_to_fasttexts_logit(
    loss, is_pruned, model_file, unseen_texts, tmp_path
):
    theirs = fasttext.load_model(model_file(fasttext, loss))
    output = theirs.get_output_matrix()
    if is_pruned:
        theirs.quantize(cutoff=1000)
    theirs.save_model(str(tmp_path / "model"))
    ours = fasttext_py.load_model(tmp_path / "model")
    for text in unseen_texts[55:]:
        found = [total(ours.explain(text, label)) for label in theirs.labels]
        np.testing.assert_allclose(found, output @ theirs.get_sentence_vector(text), atol=1e-3)


def test_under_the_tree_they_add_up_to_the_signed_logits_on_the_path(tmp_path):
    # These counts make the tree ((d, c), b), a: c is left, left, then right.
    (tmp_path / "data").write_text(
        "".join(f"__label__{name} {name} x\n" for name in "aaaaaaaaabbbbccd")
    )
    theirs = fasttext.train_supervised(
        str(tmp_path / "data"), loss="hs", epoch=50, thread=1, verbose=0
    )
    theirs.save_model(str(tmp_path / "model"))
    signed = (theirs.get_output_matrix() @ theirs.get_sentence_vector("c x"))[:3] * [1, -1, -1]
    assert total(fasttext_py.load_model(tmp_path / "model").explain("c x", "c")) == pytest.approx(
        signed.sum(), abs=1e-5
    )


def test_an_ngram_is_split_evenly_among_its_words(topics):
    model = fasttext_py.train_supervised(topics, wordNgrams=3, bucket=1, dim=1, verbose=0)
    rows = np.zeros_like(model.get_input_matrix())
    rows[-1] = 9  # the one bucket; the three unknown words have no row
    model.set_matrices(rows, np.ones((6, 1)))
    words, parts = zip(*model.explain("p q r"), strict=True)
    shares = np.array([1 / 2 + 1 / 3, 1 + 2 / 3, 1 + 2 / 3, 1 / 2 + 1 / 3])
    assert words == ("p", "q", "r", "</s>") and parts == pytest.approx(9 * shares / 6)


@pytest.mark.parametrize("tokenizer", ["whitespace", "unicode"])
@pytest.mark.parametrize("n_labels", [2, 6])
def test_the_estimators_contributions_add_up_to_its_decision(n_labels, tokenizer):
    classifier = FastTextClassifier(tokenizer=tokenizer).fit(TEXTS, IDS % n_labels)
    for text in (TEXTS[0], "", *SCRIPTS):
        decision = np.atleast_1d(classifier.decision_function([text])[0])[n_labels > 2 and 1]
        assert total(classifier.explain(text, 1)) == pytest.approx(decision, abs=1e-4)
    # The words carry the logit, and leave little to the bias.
    *words, (_, bias) = classifier.explain(TEXTS[0])
    assert [word for word, _ in words] == TEXTS[0].split() and abs(bias) < 0.2 * total(words)


def test_with_several_labels_they_add_up_to_the_probabilitys_logit():
    classifier = FastTextClassifier().fit(TEXTS, [[label, 6 + label % 2] for label in IDS])
    expected = logit(classifier.predict_proba(TEXTS[:1])[0])
    assert [total(classifier.explain(TEXTS[0], label)) for label in range(8)] == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_a_label_relies_on_its_own_words(loss):
    classifier = FastTextClassifier(loss=loss, random_state=0).fit(TEXTS, IDS)
    words, strengths = zip(*classifier.top_features(2, k=5), strict=True)
    others = set(" ".join(np.array(TEXTS)[IDS != 2]).split())
    assert len({word.lower() for word in words} - others) == 5
    assert list(strengths) == sorted(strengths, reverse=True)
    with pytest.raises(ValueError, match="'2' is not among the classes"):
        classifier.top_features("2")


def test_the_commands_explain_and_describe(command, vector_file, tmp_path):
    FastTextClassifier().fit(TEXTS, IDS).save(model := tmp_path / "model.ftz")
    classifier = FastTextClassifier.load(model)
    printed = command("explain", model, "--json", "--label", 3, stdin="\n".join(TEXTS[:2]))
    for text, found in zip(TEXTS[:2], map(json.loads, printed.splitlines()), strict=True):
        assert list(map(tuple, found["words"])) == classifier.explain(text, 3)
        assert found["probability"] == pytest.approx(classifier.predict_proba([text])[0, 3])
    assert command("explain", model, TEXTS[0]).startswith(f"{IDS[0]}, probability")
    assert classifier.top_features(4, 1)[0][0] in command("explain", model, "--top", 1)
    assert all(
        fact in command("info", model) for fact in ("classifier", "quantized", "6: ", "(100)")
    )
    described = command("info", vector_file)
    assert (
        "skipgram" in described and f"{len(fasttext.load_model(vector_file).words)}\n" in described
    )
