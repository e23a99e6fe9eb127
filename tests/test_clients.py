"""Programs that import `fasttext` themselves, run on this package."""

import json
import os
import site
import subprocess
import sys
import venv
from pathlib import Path

import fasttext
import pytest
from conftest import ROOT, run_python, topic_texts

TEXTS = topic_texts(60, seed=3, length=4)[0]
WORKERS = """
import multiprocessing, subprocess, sys

def name_of_fasttext():
    from fasttext.FastText import _FastText
    return _FastText.__module__

if __name__ == "__main__":
    import fasttext_py
    fasttext_py.install_as_fasttext()
    for method in set(multiprocessing.get_all_start_methods()) - {"fork"}:
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(name_of_fasttext), flush=True)
    subprocess.run([sys.executable, "-c", "import fasttext; print(fasttext.load_model.__module__)"])
"""
DATATROVE = """
import sys
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.filters import FastTextClassifierFilter, LanguageFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

if __name__ == "__main__":
    if sys.argv[2:]:
        import fasttext_py
        fasttext_py.install_as_fasttext()
    language = LanguageFilter(["topic1", "topic2", "topic3"], language_threshold=0.5)
    language.model.MODEL_URL = sys.argv[1]
    quality = FastTextClassifierFilter(sys.argv[1], remove_labels=("topic3", 0.3))
    steps = [JsonlReader("in"), language, quality, JsonlWriter("out", compression=None)]
    LocalPipelineExecutor(steps, tasks=2, workers=2, start_method="forkserver").run()
"""


@pytest.fixture
def python_without_fasttext(tmp_path):
    """The interpreter of an environment that has this one's packages, but not Meta's."""
    venv.create(home := tmp_path / "environment", symlinks=True)
    (packages,) = home.glob("lib/*/site-packages")
    for entry in Path(site.getsitepackages()[0]).iterdir():
        if "fasttext" not in entry.name:
            (packages / entry.name).symlink_to(entry)
    (packages / "fasttext_py").symlink_to(ROOT / "fasttext_py")
    return home / "bin" / "python"


def run(python, *arguments, cwd):
    environment = os.environ | {"PYTHONPATH": "", "HF_ASSETS_CACHE": str(cwd / "assets")}
    return subprocess.run(
        [python, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )


def test_workers_get_this_package_though_metas_is_installed(tmp_path):
    (script := tmp_path / "workers.py").write_text(WORKERS)
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True)
    names = printed.stdout.split()
    assert len(names) >= 2 and set(names) == {"fasttext_py.api.model"}, printed.stderr


def test_the_call_replaces_a_fasttext_that_was_imported_before():
    code = "import fasttext, fasttext_py; fasttext_py.install_as_fasttext(); import fasttext.util"
    assert run_python(f"{code}; print(fasttext.util.__name__)").stdout == "fasttext_py.util\n"


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_the_command_survives_a_move_and_can_be_undone(python_without_fasttext, tmp_path):
    check = (
        "import fasttext, importlib.metadata as m; print(fasttext.__name__, m.version('fasttext'))"
    )
    install = "-m", "fasttext_py", "install-as-fasttext"
    assert (
        "No module named 'fasttext'"
        in run(python_without_fasttext, "-c", check, cwd=tmp_path).stderr
    )
    run(python_without_fasttext, *install, cwd=tmp_path)
    python = python_without_fasttext.parents[1].rename(tmp_path / "moved") / "bin" / "python"
    assert run(python, "-c", check, cwd=tmp_path).stdout == "fasttext_py 0.9.3+standin\n"
    run(python, *install, "--undo", cwd=tmp_path)
    assert "No module named 'fasttext'" in run(python, "-c", check, cwd=tmp_path).stderr


@pytest.mark.skipif(os.name != "posix", reason="needs forkserver")
@pytest.mark.parametrize("way", ["command", "call"])
def test_datatrove_filters_as_with_fasttext(way, python_without_fasttext, model_file, tmp_path):
    (tmp_path / "in").mkdir()
    for shard in (0, 1):
        rows = (json.dumps({"text": text}) + "\n" for text in TEXTS[shard::2])
        (tmp_path / "in" / f"{shard}.jsonl").write_text("".join(rows))
    (tmp_path / "pipeline.py").write_text(DATATROVE)
    arguments = ["pipeline.py", path := model_file(fasttext)]
    if way == "command":
        run(python_without_fasttext, "-m", "fasttext_py", "install-as-fasttext", cwd=tmp_path)
    else:
        arguments.append(way)
    finished = run(python_without_fasttext, *arguments, cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr

    expected = {}
    for text, *answer in zip(TEXTS, *fasttext.load_model(path).predict(TEXTS, k=-1), strict=True):
        scores = dict(zip(*answer, strict=True))
        best = max(scores[f"__label__topic{number}"] for number in (1, 2, 3))
        if best > 0.5 and scores["__label__topic3"] < 0.3:
            expected[text] = best
    written = b"".join(shard.read_bytes() for shard in (tmp_path / "out").iterdir())
    kept = {
        row["text"]: row["metadata"]["language_score"]
        for row in map(json.loads, written.splitlines())
    }
    assert 5 < len(kept) < 30 and kept == pytest.approx(expected, abs=2e-4)
