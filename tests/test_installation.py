"""The kernel cache, and the ways in which a program may be run."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from conftest import ROOT, run_python, topic_texts

from fasttext_py import FastTextClassifier, train_supervised
from fasttext_py.compute import memory

HASH_A_WORD = """
from fasttext_py.text.hashing import hashes_of
from fasttext_py.text.spans import Spans
print(hashes_of(Spans.of([b"a"]))[0])
"""
DRAW_A_NUMBER = """
import numpy as np
from fasttext_py.model.settings import Loss
from fasttext_py.training.losses import LossFunction, Step
step = Step.of(LossFunction.of(Loss.ns, np.ones(999), 1), 1, 0, np.random.default_rng(0))
print(step.pool.max())
"""


@pytest.fixture
def package_copy(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "fasttext_py", tmp_path / "fasttext_py", ignore=ignored)
    return tmp_path


def test_kernels_are_cached_until_any_of_their_sources_changes(package_copy):
    first, second = (run_python(HASH_A_WORD, cwd=package_copy) for _ in range(2))
    assert "compiling" in first.stderr and second.stderr == ""
    assert first.stdout == second.stdout == "3826002220\n"

    assert run_python(DRAW_A_NUMBER, cwd=package_copy).stdout != "0\n"
    callee = package_copy / "fasttext_py" / "compute" / "bits.py"
    callee.write_text(callee.read_text().replace("wide(64)", "wide(127)"))
    assert run_python(DRAW_A_NUMBER, cwd=package_copy).stdout == "0\n"


def hash_a_word(folder, user_cache, **variables):
    """What a run says on standard error."""
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(user_cache))
    environment = os.environ | homes | {"NUMBA_CACHE_DIR": ""} | variables
    result = run_python(HASH_A_WORD, cwd=folder, env=environment)
    assert result.stdout == "3826002220\n"
    return result.stderr


def test_it_runs_where_no_cache_can_be_written_and_says_why(package_copy):
    # A file in the place of a folder stops even the superuser.
    (blocked := package_copy / "fasttext_py" / "__pycache__").touch()
    said = hash_a_word(package_copy, blocked)
    assert "every start will compile again" in said and f"{blocked}: File exists" in said


def test_a_package_in_a_zip_file_is_cached(package_copy, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    archive = shutil.make_archive(elsewhere / "package", "zip", package_copy)
    assert "compiling" in hash_a_word(elsewhere, elsewhere, PYTHONPATH=archive)
    assert hash_a_word(elsewhere, elsewhere, PYTHONPATH=archive) == ""
    (cached,) = elsewhere.glob("**/*.nbc")
    assert len(cached.name) < 50


@pytest.mark.skipif(os.name != "posix", reason="needs pathconf")
def test_where_paths_get_too_long_the_users_cache_serves(package_copy):
    deep = package_copy
    while (room := os.pathconf(deep.root, "PC_PATH_MAX") - len(str(deep))) > 64:
        deep /= "d" * min(200, room - 64)
    deep.mkdir(parents=True)
    (deep / "fasttext_py").symlink_to(package_copy / "fasttext_py")
    assert "every start" not in hash_a_word(deep, package_copy / "user")
    assert hash_a_word(deep, package_copy / "user") == ""
    assert list((package_copy / "user").glob("**/*.nbc"))


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": "100000000"}),
        ("0::/pod/job", {"pod/memory.max": "100000000", "pod/job/memory.max": "max"}),
        ("3:cpu:/\n4:memory:/docker/1f", {"memory/memory.limit_in_bytes": "100000000"}),
    ],
)
def test_a_containers_memory_limit_is_respected(membership, limits, topics, tmp_path, monkeypatch):
    for name, content in (limits | {"own": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert train_supervised(topics, dim=10, epoch=1, verbose=0).get_dimension() == 10
    with pytest.raises(MemoryError, match=r"this container is limited to 0\.1 GB"):
        train_supervised(topics, dim=100_000, epoch=1, verbose=0)


def test_a_damaged_cache_is_compiled_again(package_copy):
    run_python(HASH_A_WORD, cwd=package_copy)
    damaged = list(package_copy.glob("**/*.nbc"))
    for path in damaged:
        path.write_bytes(path.read_bytes()[:40])
    assert damaged and run_python(HASH_A_WORD, cwd=package_copy).stdout == "3826002220\n"
    assert run_python(HASH_A_WORD, cwd=package_copy).stderr == ""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_predicts_and_trains():
    texts, labels = topic_texts(300)
    classifier = FastTextClassifier(n_jobs=2).fit(texts, labels)

    def use_it():
        assert (
            classifier.score(texts, labels)
            == classifier.fit(texts, labels).score(texts, labels)
            == 1
        )

    child = multiprocessing.get_context("fork").Process(target=use_it)
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_stops_training_and_keeps_the_older_model(topics, tmp_path):
    model = tmp_path / "model.ftz"
    model.write_bytes(b"older")
    command = [
        sys.executable,
        "-m",
        "fasttext_py",
        "train",
        topics,
        "-o",
        model,
        "--epoch",
        "999999",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Read"))
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("interrupted\n") and process.wait() == 130
    assert model.read_bytes() == b"older" and list(tmp_path.iterdir()) == [model]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_kill_while_saving_leaves_the_older_model(topics, tmp_path):
    (model := tmp_path / "model.bin").write_bytes(b"older")
    program = (
        "import os, fasttext_py; from fasttext_py.formats import writer\n"
        "writer.write_trailer = lambda *_: os.kill(os.getpid(), 9)\n"
        f"fasttext_py.train_supervised({topics!r}).save_model({str(model)!r})"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    assert model.read_bytes() == b"older"


@pytest.mark.parametrize(
    "script",
    [path for path in sorted((ROOT / "examples").glob("*.py")) if "spark" not in path.name],
    ids=lambda path: path.name,
)
def test_examples_run(script, tmp_path):
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0 and result.stdout, result.stderr


def test_compile_reaches_every_kernel():
    printed = run_python("""
import gc, importlib, pkgutil, numba, fasttext_py
from fasttext_py.cli.main import main
from fasttext_py.compute.cache import KernelCache
assert main(["compile"]) == 0
for module in pkgutil.walk_packages(fasttext_py.__path__, "fasttext_py."):
    if "spark" not in module.name and "__main__" not in module.name:
        importlib.import_module(module.name)
kernels = [found for found in gc.get_objects() if type(found) is numba.core.registry.CPUDispatcher]
kernels = [found for found in kernels if isinstance(found._cache, KernelCache)]
print(len(kernels) > 30, [found.__name__ for found in kernels if not found.signatures])
""")
    assert printed.stdout == "True []\n"
