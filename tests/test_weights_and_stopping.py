import pickle

import numpy as np
import pytest
from conftest import topic_texts
from sklearn.metrics import get_scorer

from fasttext_py import FastTextClassifier

TEXTS, IDS = topic_texts(600)
ALGORITHMS = [{}, {"algorithm": "fasttext", "epoch": 25, "lr": 0.5}]


def model_bytes(classifier):
    return classifier.__getstate__()["_model_bytes"]


@pytest.mark.parametrize("options", ALGORITHMS)
@pytest.mark.parametrize(
    "others", [np.full(600, 3.0), 1.0 + np.arange(600) % 3], ids=["even", "uneven"]
)
def test_a_weight_of_zero_leaves_the_row_out(others, options):
    is_kept = np.arange(600) % 7 > 0
    classifier = FastTextClassifier(random_state=0, **options)
    weighted = model_bytes(classifier.fit(iter(TEXTS), IDS, sample_weight=others * is_kept))
    assert weighted == model_bytes(
        classifier.fit(np.array(TEXTS)[is_kept], IDS[is_kept], others[is_kept])
    )


@pytest.mark.parametrize("options", [*ALGORITHMS, {"loss": "hs"}])
def test_weights_decide_between_contradicting_rows(options):
    texts, labels = ["red", "red", "blue", "blue"] * 200, [0, 1, 0, 1] * 200
    classifier = FastTextClassifier(random_state=0, **options).fit(
        texts, labels, [4, 1, 1, 4] * 200
    )
    assert classifier.predict_proba(["red", "blue"])[:, 0] == pytest.approx([0.8, 0.2], abs=0.12)


@pytest.mark.parametrize(
    ("weights", "expected"), [(None, 0.2), ("balanced", 0.69), ({"rare": 4}, 0.5)]
)
def test_class_weights_move_the_probabilities_by_bayes_rule(weights, expected):
    texts, labels = (["red"] * 5 + ["blue"] * 5) * 200, (["rare"] + ["usual"] * 9) * 200
    classifier = FastTextClassifier(class_weight=weights, random_state=0).fit(texts, labels)
    assert classifier.predict_proba(["red"])[0, 0] == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("options", "weights", "cause"),
    [
        ({}, [1, -1], "position 1"),
        ({}, [np.nan, 1], "position 0"),
        ({}, [1, 1, 1], "labels for 2"),
        ({}, [0, 0], "weight of zero"),
        ({"class_weight": {"c": 2}}, None, "'c'"),
        ({"class_weight": "even"}, None, "balanced"),
        ({"early_stopping": True, "validation_fraction": 1}, None, "validation_fraction"),
    ],
)
def test_bad_weights_are_named(options, weights, cause):
    with pytest.raises(ValueError, match=cause):
        FastTextClassifier(**options).fit(["x", "y"], ["a", "b"], weights)


@pytest.mark.parametrize("options", ALGORITHMS)
def test_early_stopping_ends_after_the_best_epoch(options, capsys):
    texts, labels = topic_texts(1500, length=3)
    classifier = FastTextClassifier(
        **options | {"epoch": 200}, early_stopping=True, n_iter_no_change=3, random_state=0
    )
    scores = classifier.fit(texts, labels).validation_scores_
    assert len(scores) == len(classifier.loss_curve_) == classifier.n_iter_ == np.argmax(scores) + 4
    assert classifier.score(*topic_texts(1000, seed=1, length=3)) == pytest.approx(
        max(scores), abs=0.08
    )
    assert pickle.loads(pickle.dumps(classifier)).validation_scores_ == scores
    assert [line for line in capsys.readouterr().err.splitlines() if "compiling" not in line] == []
    classifier.set_params(verbose=True).fit(texts, labels)
    assert f"Epoch 1: validation score {scores[0]:.4f}" in capsys.readouterr().err


@pytest.mark.parametrize("options", [*ALGORITHMS, {"loss": "hs"}], ids=str)
def test_a_class_of_weight_zero_stays_and_is_never_given(options):
    by_class = FastTextClassifier(class_weight={4: 0}, random_state=0, **options).fit(TEXTS, IDS)
    by_row = FastTextClassifier(random_state=0, **options).fit(TEXTS, IDS, IDS != 4)
    for classifier in (by_class, by_row):
        assert classifier.classes_.tolist() == list(range(6))
        assert np.mean(classifier.predict(TEXTS) == 4) < 0.01
        assert get_scorer("neg_log_loss")(classifier, TEXTS, IDS) < 0
