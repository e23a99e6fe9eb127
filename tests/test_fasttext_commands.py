"""fastText's subcommands print what its Python interface computes, in its formats."""

import fasttext
import numpy as np
import pytest
from conftest import word_vectors
from gensim.models import KeyedVectors

from fasttext_py.cli.main import main


def assert_vector_lines(output, names, vectors):
    lines = output.splitlines()
    assert all(line.endswith(" ") for line in lines)
    if names is not None:
        assert [line.split(" ")[0] for line in lines] == names
    numbers = [list(map(float, line.split()[names is not None :])) for line in lines]
    np.testing.assert_allclose(numbers, vectors, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", ["supervised", "skipgram", "cbow"])
def test_training_writes_fasttexts_files(name, command, topics, tmp_path):
    flags = "-dim 7 -epoch 2 -minCount 2 -minn 2 -maxn 3 -bucket 999 -loss hs -t 0.1 -saveOutput"
    command(name, "-input", topics, "-output", tmp_path / "m", *flags.split())
    model = fasttext.load_model(str(tmp_path / "m.bin"))
    settings = model.f.getArgs()
    assert (settings.model.name, settings.loss.name, settings.dim, settings.t) == (
        name,
        "hs",
        7,
        0.1,
    )
    assert_vector_lines(
        (tmp_path / "m.vec").read_text("utf-8").split("\n", 1)[1],
        model.words,
        word_vectors(model, model.words),
    )
    outputs = KeyedVectors.load_word2vec_format(tmp_path / "m.output")
    np.testing.assert_allclose(outputs[model.labels], model.get_output_matrix(), rtol=1e-4)


def test_quantize_writes_an_ftz(command, topics, tmp_path):
    common = "-input", topics, "-output", tmp_path / "m", "-loss", "one-vs-all", "-lr", 1
    command("supervised", *common)
    command("quantize", *common, "-cutoff", 200, "-retrain", "-qnorm", "-qout", "-dsub", 4)
    model = fasttext.load_model(str(tmp_path / "m.ftz"))
    assert len(model.words) == 200 and model.test(topics)[1] > 0.95


def test_bad_input_leaves_the_older_model(tmp_path):
    (tmp_path / "m.bin").write_bytes(b"older")
    assert main(["supervised", "-input", __file__ + "x", "-output", str(tmp_path / "m")]) == 1
    assert (tmp_path / "m.bin").read_bytes() == b"older"


def test_vectors_print(command, vector_file):
    model = fasttext.load_model(vector_file)
    words = [model.words[4], "kalomi", "é"]
    assert_vector_lines(
        command("print-word-vectors", vector_file, stdin="{} {}\n\n{}".format(*words)),
        words,
        word_vectors(model, words),
    )
    texts = [" ".join(words), ""]
    assert_vector_lines(
        command("print-sentence-vectors", vector_file, stdin=f"{texts[0]}\n\n"),
        None,
        list(map(model.get_sentence_vector, texts)),
    )
    pieces, rows = model.get_subwords(words[0])
    assert_vector_lines(
        command("print-ngrams", vector_file, words[0]), pieces, model.get_input_matrix()[rows]
    )


def test_neighbours_print_after_each_prompt_until_the_input_ends(command, vector_file):
    model = fasttext.load_model(vector_file)
    words = model.words[4:7]
    before, answer, after = command("nn", vector_file, 3, stdin=words[0]).split("Query word? ")
    assert before == after == "" and answer.split()[::2] == [
        word for _, word in model.get_nearest_neighbors(words[0], 3)
    ]
    before, answer, after = command(
        "analogies", vector_file, stdin="\n".join([*words, "spare"])
    ).split("Query triplet (A - B + C)? ")
    assert (before, after) == (f"Loading model {vector_file}\n", "")
    assert list(map(float, answer.split()[1::2])) == pytest.approx(
        [score for score, _ in model.get_analogies(*words)], abs=1e-5
    )


def test_test_label_prints_each_label(command, model_file):
    model = fasttext.load_model(model_file(fasttext))
    (label,), _ = model.predict("kalomi")
    *lines, size, precision, recall = command(
        "test-label", model_file(fasttext), "-", stdin=f"{label} kalomi"
    ).splitlines()
    assert [size, precision, recall] == ["N\t1", "P@1\t1.000", "R@1\t1.000"]
    pattern = "F1-Score : {0}  Precision : {0}  Recall : {0}   {1}"
    assert lines == [
        pattern.format("1.000000" if name == label else "--------", name) for name in model.labels
    ]


def test_dump_prints_each_part(command, model_file):
    path = model_file(fasttext, "ova")
    model = fasttext.load_model(path)
    assert command("dump", path, "args").replace("\n", ", ") == (
        "dim 13, ws 5, epoch 25, minCount 1, neg 5, wordNgrams 3, loss one-vs-all, model sup, "
        "bucket 5003, minn 1, maxn 4, lrUpdateRate 100, t 0.0001, "
    )
    entries = [f"{word} {count} word" for word, count in zip(*model.get_words(True), strict=True)]
    entries += [
        f"{label} {count} label" for label, count in zip(*model.get_labels(True), strict=True)
    ]
    assert command("dump", path, "dict").splitlines() == [str(len(entries)), *entries]
    for part, matrix in (
        ("input", model.get_input_matrix()),
        ("output", model.get_output_matrix()),
    ):
        shape, *rows = command("dump", path, part).splitlines()
        assert shape == "{} {}".format(*matrix.shape)
        np.testing.assert_allclose(np.loadtxt(rows), matrix, rtol=1e-5)
