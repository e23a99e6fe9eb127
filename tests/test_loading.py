"""What a model is loaded from, and that nothing which happens to the file harms it."""

import gzip
import io
import mmap
import os
import pickle
import shutil
import struct
import sys
import tarfile
import threading
import zipfile
from pathlib import Path
from types import SimpleNamespace

import fasttext
import numpy as np
import pytest
from conftest import assert_same_predictions, run_python, topic_texts
from gensim.models import KeyedVectors
from xopen import xopen

import fasttext_py
from fasttext_py import FastTextClassifier, FastTextEmbedder
from fasttext_py.formats import matrices, model_reader
from fasttext_py.formats.reader import read_model
from fasttext_py.model.matrix import count_rows, take_rows

TEXTS, LABELS = topic_texts(200)
NEW_TEXTS, NEW_LABELS = topic_texts(60, seed=4)


@pytest.fixture(scope="module")
def classifier():
    return FastTextClassifier(random_state=0, bucket=400_000, dim=8).fit(TEXTS, LABELS)


@pytest.fixture(scope="module")
def saved(classifier, tmp_path_factory):
    path = tmp_path_factory.mktemp("loading") / "model.bin"
    classifier.save(path)
    return path


def assert_same_answers(loaded, classifier):
    np.testing.assert_allclose(
        loaded.predict_proba(NEW_TEXTS), classifier.predict_proba(NEW_TEXTS), atol=1e-6
    )


@pytest.mark.parametrize("remains", [0, 1], ids=["cut", "overwritten"])
def test_copying_over_the_file_does_not_harm_a_loaded_model(remains, classifier, saved, tmp_path):
    path = Path(shutil.copy(saved, tmp_path))
    models = (
        FastTextClassifier.load(path),
        fasttext_py.load_model(path),
        FastTextEmbedder.load(path),
    )
    path.write_bytes(b"\x3f" * remains * saved.stat().st_size)
    assert_same_answers(models[0], classifier)
    expected = classifier.transform(NEW_TEXTS[:1])
    np.testing.assert_allclose(models[1].get_sentence_vector(NEW_TEXTS[0]), expected[0], atol=1e-6)
    np.testing.assert_allclose(models[2].transform(NEW_TEXTS[:1]), expected, atol=1e-6)


def test_a_file_that_changes_while_it_is_read_is_refused(saved, tmp_path, monkeypatch):
    path, read_trailer = shutil.copy(saved, tmp_path), model_reader.read_trailer

    def change_and_read(cursor):
        os.utime(path, (1, 1))
        return read_trailer(cursor)

    monkeypatch.setattr(model_reader, "read_trailer", change_and_read)
    with pytest.raises(ValueError, match="overwritten while it was being read"):
        fasttext_py.load_model(path)


def test_loading_needs_no_mapping(classifier, saved, monkeypatch):
    def refuse(*_, **__):
        raise OSError("No such device")

    monkeypatch.setattr(mmap, "mmap", refuse)
    assert_same_answers(FastTextClassifier.load(saved, mmap=False), classifier)


def test_a_mapped_model_survives_saving_over_its_file(classifier, saved, model_file, tmp_path):
    path = shutil.copy(saved, tmp_path)
    mapped = FastTextClassifier.load(path, mmap=True)
    assert not mapped._model.input.values.flags.writeable
    mapped.save(path)
    fasttext_py.load_model(model_file(fasttext)).save_model(path)
    assert_same_answers(mapped, classifier)


def test_zero_rows_are_left_out_of_memory_and_written_again(classifier, saved, tmp_path):
    assert count_rows(read_model(saved).input) <= count_rows(classifier._model.input) < 40_000
    fasttext_py.load_model(saved).save_model(tmp_path / "again.bin")
    assert (tmp_path / "again.bin").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("share_of_zeros", [0, 0.01, 0.5, 1])
def test_any_pattern_of_zero_rows_is_read_as_fasttext_reads_it(
    share_of_zeros, model_file, unseen_texts, tmp_path, monkeypatch, command
):
    monkeypatch.setattr(matrices, "_FLOATS_PER_READ", 1000)
    model, path = fasttext_py.load_model(model_file(fasttext)), str(tmp_path / "model.bin")
    generator, rows = np.random.default_rng(0), model.get_input_matrix()
    rows[:] = generator.standard_normal(rows.shape) * (generator.random(rows.shape) < 0.7)
    rows[generator.random(len(rows)) < share_of_zeros] = 0
    model.set_matrices(rows, model.get_output_matrix())
    model.save_model(path)

    loaded = fasttext_py.load_model(path)
    np.testing.assert_array_equal(loaded.get_input_matrix(), rows)
    assert_same_predictions(loaded, fasttext.load_model(path), unseen_texts)
    assert take_rows(loaded._model.input)[len(loaded.words) :].any(axis=1).all() == (
        share_of_zeros != 0.01
    )
    dumped = np.loadtxt(io.StringIO(command("dump", path, "input")), skiprows=1)
    np.testing.assert_allclose(dumped, rows, rtol=1e-5)


def test_a_seen_feature_with_a_zero_row_keeps_its_statistics(saved, tmp_path):
    model = fasttext_py.load_model(saved, mmap=False)
    take_rows(model._model.input)[-100::2] = 0
    model.save_model(tmp_path / "first.bin")
    fasttext_py.load_model(tmp_path / "first.bin").save_model(tmp_path / "second.bin")
    assert (tmp_path / "first.bin").read_bytes() == (tmp_path / "second.bin").read_bytes()


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz", "zst"])
def test_a_compressed_bin_is_small_and_learns_on(compression, classifier, saved, tmp_path):
    path = tmp_path / f"model.bin.{compression}"
    classifier.save(path)
    with xopen(path, "rb") as stream:
        assert stream.read() == saved.read_bytes()
    assert path.stat().st_size < 2 * len(pickle.dumps(classifier))
    for mapped in (False, True):
        assert_same_answers(FastTextClassifier.load(path, mmap=mapped), classifier)
    unpacked, plain = (
        FastTextClassifier.load(source).set_params(random_state=0) for source in (path, saved)
    )
    assert_same_answers(
        unpacked.partial_fit(NEW_TEXTS, NEW_LABELS), plain.partial_fit(NEW_TEXTS, NEW_LABELS)
    )


def test_a_compressed_ftz_is_quantized(classifier, tmp_path):
    classifier.save(tmp_path / "model.ftz.gz")
    assert gzip.decompress((tmp_path / "model.ftz.gz").read_bytes())
    assert fasttext_py.load_model(tmp_path / "model.ftz.gz").is_quantized()


@pytest.mark.parametrize(
    ("name", "pack"), [("plain.bin.gz", bytes), ("packed", gzip.compress), ("model.vec", bytes)]
)
def test_the_content_counts_and_not_the_name(name, pack, classifier, saved, tmp_path):
    (tmp_path / name).write_bytes(pack(saved.read_bytes()))
    assert_same_answers(FastTextClassifier.load(tmp_path / name), classifier)


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_model_is_read_from_a_pipe(classifier, saved, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[saved.read_bytes()], daemon=True).start()
    assert_same_answers(FastTextClassifier.load(pipe), classifier)


def test_a_damaged_compressed_model_is_refused(model_file, tmp_path):
    content = gzip.compress(Path(model_file(fasttext)).read_bytes())
    wrong_checksum = content[:-8] + bytes(4) + content[-4:]
    for damaged in (content[:20], content[: len(content) // 2], content[:-3], wrong_checksum):
        (tmp_path / "model.bin.gz").write_bytes(damaged)
        with pytest.raises(ValueError, match=r"model\.bin\.gz is not .* damaged or cut short"):
            fasttext_py.load_model(tmp_path / "model.bin.gz")


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("vectors.vec", "1 2\ncat 0.1 0.2\n")


def write_tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.add(__file__, "vectors.vec")


def write_array(path):
    with open(path, "wb") as stream:
        np.save(stream, np.ones((2, 3)))


@pytest.mark.parametrize("name", ["model.bin", "vectors.vec", "vectors.vec.zip"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (struct.pack("<ii", 793712314, 13) + bytes(99), "version is 13"),
        (struct.pack("<12id", 10, 5, 5, 5, 5, 1, 2, 2, 1000, 3, 6, 100, 1e-4), "before May 2017"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1000\n", "git lfs pull"),
        (b"\n<!DOCTYPE html>\n<html>", "web page"),
        ("1 2\ncat 0.1 0.2\n".encode("utf-16"), "UTF-16"),
        (pickle.dumps({"cat": [0.1]}), "Python pickle"),
        (lambda path: KeyedVectors(3).save(str(path)), "from gensim's save"),
        (write_zip, "zip archive"),
        (write_tar, "tar archive"),
        (write_array, "NumPy array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_loaded_is_named(content, cause, name, tmp_path):
    written = tmp_path / "written"
    content(written) if callable(content) else written.write_bytes(content)
    path = written.rename(tmp_path / name)
    for load in (fasttext_py.load_model, FastTextClassifier.load, FastTextEmbedder.load):
        with pytest.raises(ValueError, match=cause):
            load(path)


def test_training_data_is_no_model(topics):
    with pytest.raises(ValueError, match="neither fastText's magic number nor"):
        fasttext_py.load_model(topics)


@pytest.fixture
def hub_requests(saved, monkeypatch):
    requests = []

    def download(**request):
        requests.append({name: value for name, value in request.items() if value})
        if request["repo_id"] != "org/repo":
            raise RuntimeError("404 Client Error.\n\nRepository Not Found")
        return str(saved)

    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(hf_hub_download=download))
    return requests


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("hf://org/repo/model.bin", {"filename": "model.bin"}),
        (Path("hf://org/repo/a/b.bin"), {"filename": "a/b.bin"}),
        ("hf://org/repo@v1/m", {"filename": "m", "revision": "v1"}),
        ("hf://datasets/org/repo/m", {"filename": "m", "repo_type": "dataset"}),
    ],
)
def test_a_model_comes_from_the_hub(address, expected, hub_requests, classifier, command):
    assert_same_answers(FastTextClassifier.load(address), classifier)
    assert fasttext_py.load_model(address).get_dimension() == 8
    assert FastTextEmbedder.load(address).settings_["dim"] == 8
    assert command("predict", address, "-", stdin=TEXTS[0]) == f"__label__{LABELS[0]}\n"
    assert all(request == {"repo_id": "org/repo"} | expected for request in hub_requests)


def test_trouble_with_the_hub_is_one_line(hub_requests, command, monkeypatch):
    command("nn", "hf://org/other/model.bin", status=1)
    assert command.said.endswith("other/model.bin: 404 Client Error. Repository Not Found\n")
    command("nn", "hf://org/repo", status=1)
    assert "expected hf://org/repo[@revision]/file" in command.said
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    command("nn", "hf://org/repo/model.bin", status=1)
    assert "pip install huggingface_hub" in command.said


def test_the_hubs_real_client_serves_its_cache(saved, tmp_path):
    pytest.importorskip("huggingface_hub")
    repository, commit = tmp_path / "models--org--repo", "0" * 40
    (repository / "snapshots" / commit).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    shutil.copy(saved, repository / "snapshots" / commit)
    code = "import fasttext_py; print(fasttext_py.load_model('hf://org/repo/model.bin').dim)"
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert run_python(code, env=offline).stdout == "8\n"
