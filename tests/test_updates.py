"""`partial_fit` does no harm, whatever the batches are like."""

import numpy as np
import pytest
from conftest import LOSSES, calibration_error, zipf_rows
from sklearn.metrics import f1_score
from test_shapes import multi_label_rows

from fasttext_py import FastTextClassifier
from fasttext_py.model.tree import Tree
from fasttext_py.training.tree_growth import grow_tree

N_LABELS = 20
TEXTS, IDS = zipf_rows(4000, N_LABELS, 1)
TEST = zipf_rows(4000, N_LABELS, 2)


def new_classifier(loss="auto"):
    return FastTextClassifier(loss=loss, bucket=200_000, random_state=0)


@pytest.mark.parametrize(("loss", "batch_size"), [*((loss, 1000) for loss in LOSSES), ("auto", 5)])
def test_corrections_leave_a_model_calibrated_and_no_worse(loss, batch_size):
    classifier = new_classifier(loss).fit(TEXTS[:2000], IDS[:2000])
    before = classifier.score(*TEST)
    wrong = 2000 + np.flatnonzero(classifier.predict(TEXTS[2000:]) != IDS[2000:])[: 30 * batch_size]
    assert len(wrong) > 100
    for start in range(0, len(wrong), batch_size):
        batch = wrong[start : start + batch_size]
        classifier.partial_fit(TEXTS[batch], IDS[batch])
    assert classifier.score(*TEST) > before - 0.005
    assert calibration_error(classifier, *TEST) < 0.05
    assert classifier.score(TEXTS[wrong], IDS[wrong]) > 0.7


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("order", "n_batches"), [("mixed", 50), ("sorted", 7)])
def test_tiny_and_sorted_batches_come_near_one_fit_and_stay_calibrated(loss, order, n_batches):
    classifier = new_classifier(loss)
    rows = np.argsort(IDS, kind="stable") if order == "sorted" else np.arange(len(IDS))
    for batch in np.array_split(rows, n_batches):
        classifier.partial_fit(TEXTS[batch], IDS[batch])
    assert classifier.score(*TEST) > new_classifier(loss).fit(TEXTS, IDS).score(*TEST) - 0.05
    assert calibration_error(classifier, *TEST) < 0.06


@pytest.mark.parametrize("loss", LOSSES)
def test_one_new_label_a_call_leaves_the_old_ones_known(loss):
    classifier = new_classifier(loss).fit(TEXTS[IDS < 10], IDS[IDS < 10])
    for label in range(10, N_LABELS):
        classifier.partial_fit(TEXTS[label == IDS], IDS[label == IDS])
    whole, is_old = new_classifier(loss).fit(TEXTS, IDS), TEST[1] < 10
    for part in (is_old, ~is_old):
        test = TEST[0][part], TEST[1][part]
        assert classifier.score(*test) > whole.score(*test) - 0.05
    assert calibration_error(classifier, *TEST) < 0.06


def test_a_tree_takes_new_labels_without_a_limit():
    classifier = FastTextClassifier(loss="hs", maxn=0, bucket=1000, random_state=0)
    texts = [[f"own{label} more{label} word{row}" for row in range(3)] for label in range(70)]
    for label in range(70):
        classifier.partial_fit(texts[label], [label] * 3)
    assert classifier.score([f"own{label} more{label}" for label in range(70)], range(70)) > 0.9


def paths_of(counts, labels, rows):
    """For each label, the rows on its path and the branch taken at each."""
    tree, paths = Tree.of(counts), {}
    for leaf, label in enumerate(labels):
        node, paths[label] = leaf, set()
        while node < len(tree.branches):
            inner, branch = divmod(int(tree.branches[node]), 2)
            paths[label].add((rows[inner], branch))
            node = tree.n_leaves + inner
    return paths


@pytest.mark.parametrize("seed", range(20))
def test_a_growing_tree_keeps_every_old_decision_and_stays_shallow(seed):
    generator = np.random.default_rng(seed)
    n_first = generator.integers(1, 12)
    counts = -np.sort(-generator.integers(1, generator.choice([2, 4, 1000]), n_first))
    labels, rows = np.arange(n_first), np.arange(n_first)
    first_depth = Tree.of(counts).depth
    for n_new in generator.integers(0, 5, 40):
        before, new = paths_of(counts, labels, rows), len(labels) + np.arange(n_new)
        counts, label_sources, row_sources = grow_tree(counts, n_new)
        labels, rows = np.append(labels, new)[label_sources], np.append(rows, new)[row_sources]
        after = paths_of(counts, labels, rows)
        for label, path in before.items():
            assert path == {step for step in after[label] if step[0] not in new}
    assert Tree.of(counts).depth <= first_depth + np.log2(len(labels)) + 3


def test_labels_that_differ_by_a_space_stay_two():
    classifier = FastTextClassifier(random_state=0).fit(
        ["pay", "lost"] * 9, ["credit card", "b"] * 9
    )
    classifier.partial_fit(["voucher"] * 9, ["credit_card"] * 9)
    assert classifier.predict(["pay", "voucher"]).tolist() == ["credit card", "credit_card"]


def test_classes_may_be_announced_as_a_set():
    classifier = FastTextClassifier().partial_fit(["x", "y"], ["a", "b"], classes={"a", "b", "c"})
    assert classifier.classes_.tolist() == ["a", "b", "c"]


def test_single_ordinary_texts_change_next_to_nothing():
    classifier = new_classifier().fit(TEXTS[:400], IDS[:400])
    before = classifier.score(*TEST)
    for row in range(400, 410):
        classifier.partial_fit(TEXTS[row : row + 1], IDS[row : row + 1])
        assert classifier.score(*TEST) > before - 0.01


@pytest.mark.parametrize("loss", LOSSES)
def test_small_multi_label_batches_keep_the_f1_and_may_have_no_label(loss):
    (texts, truths), test = multi_label_rows(1600, 8, 1), multi_label_rows(2000, 8, 2)
    classifier = new_classifier(loss).fit(texts[:1500], truths[:1500])
    before = f1_score(test[1], classifier.predict(test[0]), average="micro")
    empty = 1500 + np.flatnonzero(~truths[1500:].any(axis=1))[:3]
    for batch in (np.arange(1500, 1600), empty):
        classifier.partial_fit(texts[batch], truths[batch])
        assert f1_score(test[1], classifier.predict(test[0]), average="micro") > before - 0.02


def test_a_batch_of_empty_lists_teaches_that_no_label_applies():
    classifier = new_classifier().fit(["red one", "big one", "plain"] * 30, [["r"], ["b"], []] * 30)
    assert classifier.predict(["red herring"]) == [["r"]]
    classifier.partial_fit(["red herring"] * 9, [[]] * 9)
    assert classifier.predict(["red herring", "red one"]) == [[], ["r"]]


def test_batches_do_not_unlearn_labels_that_go_together():
    def rows(n_texts, seed):
        texts, topics = zipf_rows(n_texts, 40, seed)
        return texts, np.hstack([np.eye(40, dtype=int)[topics], np.eye(4, dtype=int)[topics % 4]])

    (texts, truths), (new_texts, new_truths) = rows(3000, 1), rows(2000, 2)
    batched = new_classifier("softmax")
    for batch in np.split(np.arange(3000), 6):
        batched.partial_fit(texts[batch], truths[batch])
    whole = new_classifier("softmax").fit(texts, truths)
    scores = [
        f1_score(new_truths, one.predict(new_texts), average="micro") for one in (whole, batched)
    ]
    assert scores[1] > scores[0] - 0.028
