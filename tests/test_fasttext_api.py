"""The rest of fastText's Python interface, against the real one."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import fasttext
import fasttext.util
import numpy as np
import pyarrow as pa
import pytest
from conftest import (
    SCRIPTS,
    assert_same_predictions,
    read_labelled,
    run_python,
    topic_texts,
    word_vectors,
    write_labelled,
)
from sklearn.decomposition import PCA
from sklearn.metrics import precision_recall_fscore_support

import fasttext_py
from fasttext_py.prediction import encoder, folding, vectorizer

WORDS = [*" ".join(SCRIPTS).replace("\0", " ").split()[:-5], "</s>", "two words", ""]


@pytest.fixture(params=["classifier", "vectors"])
def both(request, model_file, vector_file):
    path = model_file(fasttext) if request.param == "classifier" else vector_file
    return fasttext_py.load_model(path=path), fasttext.load_model(path)


@pytest.fixture
def classifiers(model_file):
    return fasttext_py.load_model(model_file(fasttext)), fasttext.load_model(model_file(fasttext))


@pytest.fixture(scope="module")
def noisy_topics(tmp_path_factory):
    return write_labelled(
        tmp_path_factory.mktemp("data") / "noisy", *topic_texts(200, seed=8, length=2)
    )


def test_every_public_method_takes_fasttexts_arguments(both):
    ours, theirs = both
    for name, method in inspect.getmembers(type(theirs), inspect.isfunction):
        if not name.startswith("_") and name != "set_args":
            expected = list(inspect.signature(method).parameters)[1:]
            assert (
                list(inspect.signature(getattr(ours, name)).parameters)[: len(expected)] == expected
            )


def test_the_dictionary_reads_alike(both):
    ours, theirs = both
    assert (ours.words, ours.labels) == (theirs.words, theirs.labels)
    for listing in ("get_words", "get_labels"):
        np.testing.assert_equal(
            getattr(ours, listing)(include_freq=True), getattr(theirs, listing)(include_freq=True)
        )
    for word in theirs.words[:9] + WORDS:
        assert (ours.get_word_id(word), word in ours) == (theirs.get_word_id(word), word in theirs)
        assert ours.get_subword_id(word) == theirs.get_subword_id(word)
        np.testing.assert_equal(ours.get_subwords(word), theirs.get_subwords(word))
    assert ours.get_dimension() == theirs.get_dimension()


def test_vectors_and_matrices_are_alike(both):
    ours, theirs = both
    words = theirs.words[:9] + WORDS
    expected = list(word_vectors(theirs, words))
    np.testing.assert_allclose([ours[word] for word in words], expected, atol=1e-5)
    np.testing.assert_allclose(ours.get_word_vectors(words * 50), expected * 50, atol=1e-5)
    for text in SCRIPTS[:5]:
        np.testing.assert_allclose(
            ours.get_sentence_vector(text), theirs.get_sentence_vector(text), atol=1e-5
        )
    np.testing.assert_array_equal(ours.get_input_matrix(), theirs.get_input_matrix(), strict=True)
    np.testing.assert_array_equal(ours.get_output_matrix(), theirs.get_output_matrix(), strict=True)
    np.testing.assert_array_equal(
        ours.get_input_vector(400), theirs.get_input_vector(400), strict=True
    )


def test_neighbours_are_alike(both):
    ours, theirs = both
    a, b, c = *theirs.words[3:5], "kalomi"
    for ask in (
        lambda model: model.get_nearest_neighbors(a, k=5),
        lambda model: model.get_analogies(a, b, c, k=5),
    ):
        (scores, words), (their_scores, their_words) = (
            zip(*ask(model), strict=True) for model in both
        )
        assert words == their_words and scores == pytest.approx(their_scores, abs=1e-5)
    assert {word for _, word in ours.get_nearest_neighbors(a, limit=3)} == set(ours.words[:3])


def test_lines_and_tokens_are_alike(classifiers):
    ours, theirs = classifiers
    assert ours.get_line(SCRIPTS) == theirs.get_line(SCRIPTS)
    assert ours.get_line(SCRIPTS[-1]) == theirs.get_line(SCRIPTS[-1])
    for text in [*SCRIPTS, "a\nb\n\n", "a\u00a0b\x1cc"]:
        assert fasttext_py.tokenize(text) == fasttext.tokenize(text)
    assert ours.get_label_id("__label__topic3") == theirs.get_label_id("__label__topic3")
    assert ours.get_label_id(ours.words[0]) == -1
    assert (fasttext_py.EOS, fasttext_py.BOW, fasttext_py.EOW) == (
        fasttext.EOS,
        fasttext.BOW,
        fasttext.EOW,
    )


def test_the_native_handle_answers_alike(classifiers):
    for text in ("kalomi téru", "kalomi téru\n", ""):
        mine, reference = (model.f.predict(text, 2, 0.0, "strict") for model in classifiers)
        assert {label: p for p, label in mine} == pytest.approx(
            {label: p for p, label in reference}, abs=2e-4
        )
    ours, theirs = (model.f.getArgs() for model in classifiers)
    for name in (
        "dim",
        "ws",
        "epoch",
        "minCount",
        "neg",
        "wordNgrams",
        "bucket",
        "minn",
        "maxn",
        "t",
        "label",
    ):
        assert getattr(ours, name) == getattr(theirs, name) == getattr(classifiers[0], name)
    assert (ours.loss.name, ours.model.name) == (theirs.loss.name, theirs.model.name)


def test_per_label_scores_are_scikit_learns(classifiers, noisy_topics):
    ours, _ = classifiers
    texts, labels = topic_texts(200, seed=8, length=2)
    predicted = [found[0] for found in ours.predict(texts)[0]]
    expected = precision_recall_fscore_support(
        [f"__label__topic{label}" for label in labels], predicted, labels=ours.labels
    )
    scores = ours.test_label(noisy_topics)
    for name, column in zip(("precision", "recall", "f1score"), expected, strict=False):
        assert [scores[label][name] for label in ours.labels] == pytest.approx(column)


@pytest.mark.parametrize("k", [-1, 2])
def test_the_meter_is_alike(classifiers, noisy_topics, k):
    ours, theirs = (model.get_meter(noisy_topics, k) for model in classifiers)
    label = "__label__topic2"
    np.testing.assert_allclose(
        ours.score_vs_true(label)[0], theirs.score_vs_true(label)[0], atol=2e-4
    )
    assert ours.score_vs_true(label)[1].sum() == theirs.score_vs_true(label)[1].sum()
    for which in (label, None):
        for method in ("precision_at_recall", "recall_at_precision"):
            for level in (0.5, 0.8, 1.0):
                assert getattr(ours, method)(level, which) == pytest.approx(
                    getattr(theirs, method)(level, which), abs=0.02
                )
        mine, reference = (
            np.array(meter.precision_recall_curve(which)) for meter in (ours, theirs)
        )
        np.testing.assert_allclose(mine[:, -2:], reference[:, -2:], atol=0.02)


def test_reducing_the_dimension_keeps_the_main_axes(both):
    ours, theirs = both
    axes = PCA(4, svd_solver="full").fit(theirs.get_input_matrix()).components_.T
    assert fasttext_py.util.reduce_model(ours, 4).get_dimension() == ours.dim == 4
    for listing in ("get_input_matrix", "get_output_matrix"):
        expected = getattr(theirs, listing)() @ axes
        np.testing.assert_allclose(np.abs(getattr(ours, listing)()), np.abs(expected), atol=1e-2)


def test_the_small_utilities_are_alike():
    vectors = np.random.default_rng(0).standard_normal((20, 4))
    for library in (fasttext.util, fasttext_py.util):
        assert library.test([["a", "b"], ["c", "d"]], [["a"], ["c", "d", "e"]], k=2) == (0.75, 0.75)
        best, second = np.argsort(-vectors @ vectors[0])[:2]
        assert library.find_nearest_neighbor(vectors[0], vectors, {best}) == second


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
def test_asking_for_some_labels_leaves_their_probabilities(loss, model_file, unseen_texts):
    model, wanted = (
        fasttext_py.load_model(model_file(fasttext, loss)),
        ["__label__topic1", "__label__topic4"],
    )
    ids, probabilities = model.predict_arrays(unseen_texts, k=-1, labels=wanted)
    assert ids.shape == (len(unseen_texts), 2)
    for text, row, values in zip(unseen_texts, ids, probabilities, strict=True):
        everything = dict(zip(*model.predict(text, k=-1), strict=True))
        labels = tuple(model.labels[label] for label in row)
        assert model.predict(text, k=-1, labels=wanted)[0] == labels and set(labels) == set(wanted)
        assert values == pytest.approx([everything.get(label, 0) for label in labels], abs=1e-5)
    with pytest.raises(ValueError, match="'topic1' is not one"):
        model.predict("text", labels=["topic1"])


@pytest.mark.parametrize(
    "container",
    [
        list,
        pa.array,
        lambda texts: pa.array(["x", *texts], pa.large_string())[1:],
        lambda texts: pa.chunked_array([texts[:3], [], texts[3:]], pa.string_view()),
    ],
)
def test_arrays_hold_what_lists_do(classifiers, container, unseen_texts):
    model, texts = classifiers[0], unseen_texts * 80
    ids, probabilities = model.predict_arrays(container(texts), k=3, threshold=0.1, thread=2)
    labels, expected = model.predict(texts, k=3, threshold=0.1)
    assert [[model.labels[label] for label in row if label >= 0] for row in ids] == labels
    np.testing.assert_array_equal(probabilities[ids >= 0], np.concatenate(expected))
    with pytest.raises(TypeError, match="position 1"):
        model.predict_arrays(pa.array(["a", None]))


def test_a_full_cache_and_oversized_texts_change_nothing(model_file, monkeypatch):
    monkeypatch.setattr(encoder, "_FIRST_CACHED_WORDS", 1)
    monkeypatch.setattr(encoder, "_MAX_CACHED_WORDS", 900)
    monkeypatch.setattr(vectorizer, "LONGEST_USUAL_TEXT", 300)
    generator = np.random.default_rng(0)
    texts = [
        f"{text} {' '.join(map(str, generator.integers(10**9, size=size)))}"
        for text, size in zip(topic_texts(60)[0], [5, 30, 1500] * 20, strict=True)
    ]
    ours, theirs = (
        fasttext_py.load_model(model_file(fasttext)),
        fasttext.load_model(model_file(fasttext)),
    )
    assert_same_predictions(ours, theirs, texts)
    assert [list(ours.predict(text)[0]) for text in texts] == ours.predict(texts)[0]
    np.testing.assert_allclose(ours.get_word_vectors(texts), word_vectors(theirs, texts), atol=1e-5)


@pytest.mark.parametrize("loss", ["softmax", "hs"])
def test_folding_the_output_into_the_rows_changes_nothing(
    loss, topics, unseen_texts, tmp_path, monkeypatch
):
    monkeypatch.setattr(folding, "_SMALLEST_FOLDED_BYTES", 0)
    monkeypatch.setattr(folding, "_ROWS_PER_TASK", 7)
    settings = {"dim": 27, "wordNgrams": 2, "bucket": 999, "lr": 1, "thread": 1, "verbose": 0}
    theirs = fasttext.train_supervised(topics, loss=loss, **settings)
    theirs.save_model(str(tmp_path / "model.bin"))
    ours = fasttext_py.load_model(tmp_path / "model.bin")
    assert_same_predictions(ours, theirs, unseen_texts)
    assert ours._predictor._folded and len(ours.get_sentence_vector("text")) == 27
    assert ours.predict(unseen_texts[0])[0] == theirs.predict(unseen_texts[0])[0]
    threaded = fasttext_py.load_model(tmp_path / "model.bin").predict(unseen_texts, 6, thread=2)
    assert threaded[0] == ours.predict(unseen_texts, 6)[0]


def test_narrow_rows_are_spread_out_for_a_long_job(topics, unseen_texts, tmp_path):
    ours = fasttext_py.train_supervised(topics, dim=3, wordNgrams=2, bucket=20_011, lr=1, verbose=0)
    ours.save_model(tmp_path / "model.bin")
    theirs = fasttext.load_model(str(tmp_path / "model.bin"))
    assert_same_predictions(ours, theirs, unseen_texts * 2)
    assert ours._model.has_implied_rows and not ours._predictor._folded.model.has_implied_rows


@pytest.mark.parametrize("dim", [1, 7, 300])
def test_unseen_buckets_are_zero_rows_in_memory_and_in_the_file(dim, topics, tmp_path):
    ours = fasttext_py.train_supervised(topics, dim=dim, wordNgrams=2, bucket=20_011, verbose=0)
    ours.save_model(tmp_path / "model.bin")
    theirs = fasttext.load_model(str(tmp_path / "model.bin"))
    rows = theirs.get_input_matrix()
    assert 0.1 < rows.any(axis=1).mean() < 0.9
    np.testing.assert_array_equal(ours.get_input_matrix(), rows)
    np.testing.assert_array_equal(ours.get_input_vector(len(rows) - 1), rows[-1])
    text = read_labelled(topics)[0][0]
    expected = theirs.get_sentence_vector(text)
    np.testing.assert_allclose(ours.get_sentence_vector(text), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("minn", "maxn"), [(0, 1), (1, 8), (2, 2), (3, 6), (8, 8), (1, 9), (12, 100)]
)
@pytest.mark.parametrize("bucket", [1, 1024, 5003])
def test_subwords_of_any_bytes_and_lengths_are_fasttexts(minn, maxn, bucket, tmp_path):
    generator = np.random.default_rng(maxn)
    alphabet = np.frombuffer(b"ab<\x80\xbf\xc3\xe2\xf0", np.uint8)
    words = [generator.choice(alphabet, size).tobytes() for size in [*range(1, 30), 250]]
    (tmp_path / "data").write_bytes(b"__label__a " + b" ".join(words) + b"\n")
    settings = {"minn": minn, "maxn": maxn, "bucket": bucket, "dim": 5, "thread": 1, "verbose": 0}
    theirs = fasttext.train_supervised(str(tmp_path / "data"), **settings)
    theirs.save_model(str(tmp_path / "model.bin"))
    expected = [
        theirs.get_input_matrix()[theirs.get_subwords(word, "replace")[1]].mean(axis=0)
        for word in words
    ]
    found = fasttext_py.load_model(tmp_path / "model.bin").get_word_vectors(
        [word.decode(errors="surrogateescape") for word in words]
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_one_model_serves_many_threads_and_pickles(classifiers):
    model, texts = classifiers[0], topic_texts(3000, seed=6)[0]
    expected = np.concatenate(pickle.loads(pickle.dumps(model)).predict(texts)[1])
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(
            [result[1][0] for result in pool.map(model.predict, texts)], expected
        )


def test_invalid_utf8_lists_and_survives_saving(tmp_path):
    (tmp_path / "data").write_bytes(b"__label__caf\xe9 na\xefve text\n__label__b other\n" * 30)
    fasttext_py.train_supervised(tmp_path / "data", lr=1, verbose=0).save_model(
        tmp_path / "model.bin"
    )
    model = fasttext_py.load_model(tmp_path / "model.bin")
    assert "na\ufffdve" in model.get_words(on_unicode_error="replace")
    assert all(model[word].any() for word in model.words)
    assert model.predict("na\udcefve text", on_unicode_error="ignore")[0] == ("__label__caf",)


def test_a_model_with_someone_elses_prefix_ignores_its_labels(tmp_path):
    (tmp_path / "data").write_text("#a x y\n#b z\n" * 50)
    fasttext.train_supervised(
        str(tmp_path / "data"), label="#", wordNgrams=2, bucket=99, thread=1, verbose=0
    ).save_model(str(tmp_path / "m"))
    ours, theirs = fasttext_py.load_model(tmp_path / "m"), fasttext.load_model(str(tmp_path / "m"))
    assert_same_predictions(ours, theirs, ["x #b y", "#c z"])
    assert ours.test(tmp_path / "data") == theirs.test(str(tmp_path / "data"))


def test_a_pruned_model_lists_only_the_rows_that_it_has(classifiers):
    model = classifiers[0]
    model.quantize(cutoff=600)
    assert len(model.words) < len(classifiers[1].words)
    for word in [*model.words[:5], "kalomité"]:
        pieces, rows = model.get_subwords(word)
        assert [model.get_subword_id(piece) for piece in pieces[word in model :]] == rows[
            word in model :
        ].tolist()
        np.testing.assert_allclose(
            np.mean([model.get_input_vector(row) for row in rows], axis=0), model[word], atol=1e-6
        )


def test_calls_that_crash_fasttext_raise(classifiers, vector_file, topics):
    model = classifiers[0]
    for call, cause in (
        (lambda: model.get_input_vector(10**8), "row"),
        (lambda: model.get_input_vector(-1), "row"),
        (lambda: model.set_matrices(np.zeros((3, 2)), np.zeros((6, 2))), "shapes"),
        (lambda: model.quantize(retrain=True), "training file"),
        (lambda: fasttext_py.load_model(vector_file).predict("text"), "supervised"),
        (lambda: fasttext_py.train_supervised(topics, thread=0), "threads"),
    ):
        with pytest.raises(ValueError, match=cause):
            call()
    assert fasttext_py.train_supervised(topics, verbose=0).get_subword_id("abc") == -1


def test_libraries_that_import_fasttext_can_run_on_this_package(model_file):
    code = f"""
import importlib.util, fasttext_py
fasttext_py.install_as_fasttext()
import fasttext, fasttext.util
from fasttext.FastText import _FastText
fasttext.FastText.eprint = lambda *_: None
assert importlib.util.find_spec("fasttext") and fasttext.FastText.tokenize("a b") == ["a", "b"]
model = _FastText({model_file(fasttext)!r})
print(type(model).__module__, type(model.predict("a", k=-1)[1][0].item()).__name__)
"""
    assert run_python(code).stdout == "fasttext_py.api.model float\n"


def test_set_matrices_makes_a_quantized_model_exact_again(model_file, unseen_texts, tmp_path):
    theirs = fasttext.load_model(model_file(fasttext))
    model = fasttext_py.load_model(model_file(fasttext))
    model.quantize()
    model.set_matrices(theirs.get_input_matrix(), theirs.get_output_matrix())
    model.save_model(tmp_path / "model.bin")
    assert not model.is_quantized()
    assert_same_predictions(fasttext_py.load_model(tmp_path / "model.bin"), theirs, unseen_texts)


def test_multiline_predict_ends_only_the_lines_that_have_a_line_feed(model_file, unseen_texts):
    lines = [text + "\n" * (number % 3 > 0) for number, text in enumerate(unseen_texts)]
    lines += ["", "\n", ""]
    ours, theirs = (
        library.load_model(model_file(fasttext)).f.multilinePredict(lines, 2, 0.01, "strict")
        for library in (fasttext_py, fasttext)
    )
    assert ours[0] == theirs[0]
    for found, expected in zip(ours[1], theirs[1], strict=True):
        assert found.dtype == expected.dtype and found == pytest.approx(expected, abs=2e-4)


def test_texts_that_share_a_chunk_stay_apart(model_file):
    generator = np.random.default_rng(0)
    words = " ".join(topic_texts(400)[0]).split()
    sizes = generator.choice([0, 0, 1, 3, 9, 127, 129, 223, 256, 257, 600], 300)
    texts = [" ".join(generator.choice(words, size)) for size in sizes]
    texts += [""] * 70 + ["x " * 128, "x " * 256, "y" * 70_000, " " * 70_000, "__label__topic1 a"]
    ours, theirs = (library.load_model(model_file(fasttext)) for library in (fasttext_py, fasttext))
    assert_same_predictions(ours, theirs, texts)
    alone = [ours.predict(text)[1][0] for text in texts]
    assert np.concatenate(ours.predict(texts)[1]).tolist() == alone
