import pickle

import fasttext
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import HELD_OUT_TICKETS, LOSSES, TICKETS, read_labelled, run_cli, topic_texts
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.utils import estimator_checks

import fasttext_py
from fasttext_py import FastTextClassifier

TEXTS, IDS = topic_texts(240, n_labels=3)
NEW_TEXTS, NEW_IDS = topic_texts(60, n_labels=3, seed=1)


def fit(texts=TEXTS, labels=IDS, **settings):
    return FastTextClassifier(random_state=0, **settings).fit(texts, labels)


@pytest.fixture(scope="module")
def fitted():
    return fit()


def pairs_of_topics(n_texts, seed):
    (first, ones), (second, others) = (topic_texts(n_texts, seed=seed + part) for part in (0, 100))
    texts = [f"{one} {other}" for one, other in zip(first, second, strict=True)]
    return texts, [sorted({"abcdef"[a], "abcdef"[b]}) for a, b in zip(ones, others, strict=True)]


def test_defaults_learn_from_a_small_set():
    assert fit(*read_labelled(TICKETS)).score(*read_labelled(HELD_OUT_TICKETS)) >= 0.7


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_labels", [2, 5])
def test_the_prediction_methods_agree(loss, n_labels, unseen_texts):
    classifier = fit(*topic_texts(300, n_labels), loss=loss)
    predicted, probabilities = (
        classifier.predict(unseen_texts),
        classifier.predict_proba(unseen_texts),
    )
    decisions = classifier.decision_function(unseen_texts)
    assert classifier.score(*topic_texts(100, n_labels, seed=1)) > 0.95
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(np.exp(classifier.predict_log_proba(unseen_texts)), probabilities)
    assert (predicted == probabilities.argmax(axis=1)).all()
    assert decisions.shape == ((len(unseen_texts),) if n_labels == 2 else probabilities.shape)
    assert (predicted == (decisions > 0 if n_labels == 2 else decisions.argmax(axis=1))).all()


@pytest.mark.parametrize("loss", LOSSES)
def test_fasttexts_own_models_keep_their_probabilities(loss, model_file, unseen_texts):
    classifier, theirs = (
        FastTextClassifier.load(model_file(fasttext, loss)),
        fasttext.load_model(model_file(fasttext, loss)),
    )
    texts = unseen_texts[:60]
    for mine, labels, values in zip(
        classifier.predict_proba(texts), *theirs.predict(texts, k=-1), strict=True
    ):
        columns = np.searchsorted(
            classifier.classes_, [label.removeprefix("__label__") for label in labels]
        )
        np.testing.assert_allclose(mine[columns], values / values.sum(), atol=0.02)
    expected = [theirs.get_sentence_vector(text) for text in unseen_texts]
    np.testing.assert_allclose(classifier.transform(unseen_texts), expected, atol=1e-4)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["Billing issue", "007", "Billing_issue"]),
        np.array(["line\nbreak", "__label__x", "é\0x"], object),
        np.array([10, -2, 7], np.int16),
        np.array([2.0, 1.0, 30.0]),
        np.array([True, False, False]),
        np.array(["2020-01-01", "1999-12-31", "2031-05-05"], "datetime64[D]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
@pytest.mark.parametrize("name", ["model.bin", "model.ftz"])
def test_labels_come_back_in_their_type(classes, name, tmp_path):
    classifier = fit(labels=classes[IDS])
    classifier.save(tmp_path / name)
    for copy in (
        classifier,
        FastTextClassifier.load(tmp_path / name),
        pickle.loads(pickle.dumps(classifier)),
    ):
        np.testing.assert_array_equal(copy.classes_, np.unique(classes), strict=True)
        np.testing.assert_array_equal(copy.predict(NEW_TEXTS), classes[NEW_IDS], strict=True)


@pytest.mark.parametrize("classes", [["Billing issue", "007", "other"], [1, 20, 3]], ids=str)
def test_labels_are_prefixed_outside_the_estimator(classes, tmp_path):
    path = str(tmp_path / "model.ftz")
    fit(labels=[classes[label] for label in IDS]).save(path)
    expected = [f"__label__{classes[label]}" for label in NEW_IDS]
    for library in (fasttext, fasttext_py):
        assert library.load_model(path).predict(NEW_TEXTS)[0] == [[label] for label in expected]
    assert run_cli("predict", path, "-", stdin="\n".join(NEW_TEXTS)).stdout.splitlines() == expected
    lines = [
        f"{label.replace(' ', '_')} {text}" for label, text in zip(expected, NEW_TEXTS, strict=True)
    ]
    assert "P@1\t1\n" in run_cli("test", path, "-", stdin="\n".join(lines)).stdout


def halves(texts):
    first, second = zip(*(text.split(" ", 1) for text in texts), strict=True)
    return {"title": list(first), "note": [None] * len(texts), "body": list(second)}


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        iter,
        np.array,
        pl.Series,
        pa.array,
        lambda texts: pd.Series(texts, index=np.arange(len(texts))[::-1]),
        lambda texts: pd.DataFrame(halves(texts)),
        lambda texts: pd.DataFrame(halves(texts), dtype="string"),
        lambda texts: pl.DataFrame(halves(texts)),
        lambda texts: np.array(texts)[:, None],
        lambda texts: [text.split() for text in texts],
    ],
)
def test_every_container_gives_the_same_model(container, fitted):
    probabilities = fit(container(TEXTS)).predict_proba(container(NEW_TEXTS))
    np.testing.assert_array_equal(probabilities, fitted.predict_proba(NEW_TEXTS))


@pytest.mark.parametrize("container", [list, iter, pd.Series, pl.Series, pd.Categorical])
def test_every_container_of_labels_works(container):
    names = np.array(["b", "a", "c"])
    assert (
        fit(labels=container(names[IDS].tolist())).predict(NEW_TEXTS).tolist()
        == names[NEW_IDS].tolist()
    )


@pytest.mark.parametrize("loss", ["softmax", "ova", "hs", "ns"])
def test_several_labels_come_back_in_the_form_given(loss, tmp_path):
    (texts, lists), (new_texts, new_lists) = pairs_of_topics(600, 0), pairs_of_topics(100, 1)
    binarizer = MultiLabelBinarizer().fit(lists)
    expected = binarizer.transform(new_lists)
    as_lists = fit(texts, lists, loss=loss)
    as_lists.save(tmp_path / "model.ftz")
    predicted = FastTextClassifier.load(tmp_path / "model.ftz").predict(new_texts)
    assert (
        type(predicted[0]) is list
        and f1_score(expected, binarizer.transform(predicted), average="micro") > 0.85
    )
    assert as_lists.score(new_texts, as_lists.predict(new_texts)) == 1

    for form in (np.asarray, sparse.csr_matrix):
        classifier = fit(texts, form(binarizer.transform(lists)), loss=loss)
        predicted = classifier.predict(new_texts)
        assert type(predicted) is type(form(expected))
        assert f1_score(expected, predicted, average="micro") > 0.85
        assert (predicted != form(classifier.decision_function(new_texts) > 0)).sum() == 0


def test_an_indicator_matrix_may_have_empty_rows_and_columns():
    indicator = np.column_stack([IDS == 0, IDS == 1, IDS == 9]).astype(int)
    expected = np.column_stack([NEW_IDS == 0, NEW_IDS == 1, NEW_IDS == 9])
    assert fit(labels=indicator).score(NEW_TEXTS, expected) > 0.9
    assert (
        cross_val_score(FastTextClassifier(), TEXTS, indicator, cv=2, scoring="f1_micro").min()
        > 0.9
    )


def test_it_works_in_scikit_learns_composites():
    search = GridSearchCV(
        make_pipeline(FunctionTransformer(np.array), FastTextClassifier()),
        {"fasttextclassifier__maxn": [0, 4]},
        n_jobs=2,
        cv=2,
        scoring="neg_log_loss",
    )
    assert search.fit(TEXTS, IDS).predict(NEW_TEXTS).tolist() == NEW_IDS.tolist()
    assert (
        CalibratedClassifierCV(FastTextClassifier(), cv=2).fit(TEXTS, IDS).score(NEW_TEXTS, NEW_IDS)
        == 1
    )

    steps = [
        ("one", FastTextClassifier(), "body"),
        ("two", FastTextClassifier(dim=5), ["title", "note"]),
    ]
    columns = ColumnTransformer(steps).set_output(transform="pandas")
    pipeline = make_pipeline(columns, LogisticRegression(C=1e4)).fit(
        pd.DataFrame(halves(TEXTS)), IDS
    )
    assert pipeline.score(pd.DataFrame(halves(NEW_TEXTS)), NEW_IDS) > 0.9
    assert len(columns.get_feature_names_out()) == 3 + 5


@pytest.mark.parametrize(
    "check",
    [
        "parameters_default_constructible",
        "no_attributes_set_in_init",
        "set_params",
        "get_params_invariance",
        "estimator_repr",
        "mixin_order",
    ],
)
def test_scikit_learns_own_checks(check):
    getattr(estimator_checks, f"check_{check}")("FastTextClassifier", FastTextClassifier())


def test_fitting_changes_no_parameter_and_a_clone_is_unfitted(fitted):
    assert (
        is_classifier(fitted)
        and fitted.get_params() == FastTextClassifier(random_state=0).get_params()
    )
    for method in ("predict", "predict_proba", "decision_function", "transform", "save"):
        with pytest.raises(NotFittedError):
            getattr(clone(fitted), method)(["text"] if method != "save" else "model.ftz")


def test_no_texts_give_no_answers(fitted):
    assert fitted.predict([]).shape == (0,)
    assert fitted.predict_proba([]).shape == fitted.transform([]).shape == (0, 3)


def test_a_seed_and_one_thread_give_the_same_bytes(tmp_path):
    def saved(seed, name):
        FastTextClassifier(random_state=seed, loss="ns").fit(TEXTS, IDS).save(tmp_path / name)
        return (tmp_path / name).read_bytes()

    for name in ("model.bin", "model.ftz"):
        assert saved(1, name) == saved(1, name) != saved(2, name)


def test_threads_change_no_prediction(fitted):
    texts = topic_texts(9000, n_labels=3, seed=2)[0]
    threaded = pickle.loads(pickle.dumps(fitted)).set_params(n_jobs=-1)
    np.testing.assert_array_equal(threaded.predict_proba(texts), fitted.predict_proba(texts))


def test_fasttexts_algorithm_gives_the_model_of_train_supervised(topics, unseen_texts):
    settings = {"dim": 9, "lr": 0.4, "word_ngrams": 2, "loss": "hs"}
    texts, labels = read_labelled(topics)
    classifier = fit(texts, labels, algorithm="fasttext", **settings)
    model = fasttext_py.train_supervised(topics, verbose=0, **settings)
    confidences = np.concatenate(model.predict(unseen_texts[:60])[1])
    assert classifier.predict_proba(unseen_texts[:60]).max(axis=1).mean() == pytest.approx(
        confidences.mean(), abs=0.03
    )
    assert classifier.settings_["epoch"] == 5 and classifier.settings_["maxn"] == 0


def test_no_training_text_is_kept():
    sentence = "这是一个只出现一次而且没有空格的句子"
    content = pickle.dumps(fit([*TEXTS, sentence], [*IDS, 0]))
    assert not any(text.encode() in content for text in [*TEXTS, sentence])


def test_a_label_inside_a_text_is_not_a_label(fitted):
    marked = fit([f"__label__spam {text}" for text in TEXTS])
    np.testing.assert_array_equal(marked.classes_, fitted.classes_)
    assert marked.score([f"{text} __label__0" for text in NEW_TEXTS], NEW_IDS) == 1


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_texts", [1, 2, 9])
def test_one_label_or_few_rows_give_a_model(loss, n_texts, tmp_path):
    classifier = fit(TEXTS[:n_texts], ["only"] * n_texts, loss=loss)
    classifier.save(tmp_path / "model.ftz")
    assert FastTextClassifier.load(tmp_path / "model.ftz").predict_proba(["x"]).tolist() == [[1.0]]
    assert (
        fit(TEXTS[:n_texts], range(n_texts), loss=loss).score(TEXTS[:n_texts], range(n_texts)) == 1
    )


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        ("one text", ["a"], "single string"),
        (["a", None], [0, 1], "position 1 is None"),
        (pd.Series(["a", "b", np.nan]), [0, 1, 0], "position 2 is float nan"),
        (np.ones((2, 3)), [0, 1], "like a feature matrix"),
        (sparse.eye(2), [0, 1], "texts"),
        (["a", "b"], [0, 1, 1], "2 texts, but labels for 3"),
        (["", " "], [0, 1], "empty"),
        ([], [], "no labels"),
        (["a", "b"], None, "requires y"),
        (["a", "b"], "ab", "single string"),
        (["a", "b"], ["x", np.nan], "position 1 is missing"),
        (["a", "b"], pd.Series(["x", None], dtype="string"), "position 1 is missing"),
        (["a", "b"], ["x", 1], "mix"),
        (["a", "b"], [0.5, 1.5], "continuous"),
        (["a", "b"], [["x"], "y"], "position 1"),
        (["a", "b"], np.array([[0, 2], [1, 0]]), "indicator"),
    ],
)
def test_bad_data_names_the_cause_and_keeps_the_model(texts, labels, cause, fitted):
    with pytest.raises((TypeError, ValueError), match=cause):
        fitted.fit(texts, labels)
    assert fitted.score(NEW_TEXTS, NEW_IDS) == 1


@pytest.mark.parametrize(
    "setting",
    [
        {"dim": 0},
        {"dim": 2.5},
        {"epoch": -1},
        {"lr": np.nan},
        {"lr": "fast"},
        {"loss": "hinge"},
        {"bucket": 0},
        {"minn": 5, "maxn": 2},
        {"n_jobs": 0},
        {"max_size": "big"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        fit(**setting)


@pytest.mark.parametrize("unit", ["x", "a b ", "\0é"], ids=["one token", "many tokens", "NUL"])
def test_a_huge_line_is_learnt_and_answered(unit):
    texts = [unit * 1_500_000 + " last", "other words"] * 2
    classifier = FastTextClassifier(random_state=3).fit(texts, [0, 1, 0, 1])
    assert classifier.predict(texts[:2]).tolist() == [0, 1]


@pytest.mark.parametrize("labels", [["spam", "eggs"], ["a", "longer"], [["a"], ["a", "b"]], [7, 9]])
def test_labels_may_be_an_arrow_array(labels):
    texts = ["first text", "other words"]
    classifier = FastTextClassifier(random_state=0).fit(texts * 20, pa.array(labels * 20))
    assert list(classifier.predict(texts)) == labels
    assert classifier.score(texts, pa.array(labels)) == 1


def test_bad_column_names_are_refused_before_training():
    classifier = FastTextClassifier()
    with pytest.raises(TypeError, match="Feature names"):
        classifier.fit(pd.DataFrame({"a": ["x", "y"], 1: ["x", "y"]}), [0, 1])
    assert not hasattr(classifier, "classes_")


@pytest.mark.parametrize("kind", [int, bool, "Int64", "boolean", "polars"])
def test_an_indicator_frames_columns_name_the_classes(kind, tmp_path):
    names = ["urgent", "billing", "late parcel"]
    frame, new_frame = (
        pd.DataFrame(ids[:, None] == np.arange(3), columns=names) for ids in (IDS, NEW_IDS)
    )
    frame = pl.DataFrame(frame.to_dict("list")) if kind == "polars" else frame.astype(kind)
    classifier = fit(labels=frame)
    assert classifier.score(TEXTS, frame) == 1
    classifier.save(tmp_path / "model.bin")
    classifier = FastTextClassifier.load(tmp_path / "model.bin")
    for further in (new_frame[names[::-1]], new_frame.to_numpy()):
        classifier.partial_fit(NEW_TEXTS, further)
        assert classifier.classes_.tolist() == names
        np.testing.assert_array_equal(classifier.predict(TEXTS), frame.to_numpy())


def test_a_missing_cell_of_an_indicator_frame_is_refused():
    with pytest.raises(ValueError, match="missing cell"):
        fit(["a", "b"], pd.DataFrame({"x": [1, None], "y": [0, 1]}, dtype="Int64"))


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
def test_labels_may_be_numpys_strings_of_variable_width(tmp_path):
    names = np.array(["b", "a", "c c"], np.dtypes.StringDType())
    fit(labels=names[IDS]).save(tmp_path / "model.ftz")
    loaded = FastTextClassifier.load(tmp_path / "model.ftz")
    assert loaded.predict(NEW_TEXTS).tolist() == names[NEW_IDS].tolist()


def test_an_indicator_frames_columns_may_be_given_by_position_and_scored_in_any_order():
    frame = pd.DataFrame(IDS[:, None] == np.arange(3), columns=["c", "a", "b"])
    classifier = FastTextClassifier(class_weight={0: 2}, random_state=0)
    classifier.partial_fit(TEXTS, frame, classes=np.arange(3))
    assert classifier.score(TEXTS, frame.iloc[:, ::-1]) == 1
    assert classifier.explain(TEXTS[0], 0) == classifier.explain(TEXTS[0], "c")
