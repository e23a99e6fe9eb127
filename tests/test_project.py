"""The layers point one way, and the manual's code runs."""

import graphlib
import re
import shutil

import pytest
from conftest import ROOT

LAYERS = [
    "compute",
    "text",
    "tables",
    "model",
    "formats",
    "prediction",
    "report",
    "vectors",
    "compression",
    "training",
    "estimators",
    "spark",
    "api",
    "cli",
]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if "```python\n" in page.read_text("utf-8")
]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    source = "".join(
        path.read_text("utf-8") for path in (ROOT / "fasttext_py" / layer).rglob("*.py")
    )
    assert set(re.findall(r"from fasttext_py\.(\w+)", source)) <= set(
        LAYERS[: LAYERS.index(layer) + 1]
    )
    assert ("from sklearn" in source) == (layer == "estimators")


def test_no_modules_import_each_other():
    imports = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): re.findall(
            r"from (fasttext_py[\w.]+)", path.read_text("utf-8")
        )
        for path in (ROOT / "fasttext_py").rglob("*.py")
    }
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 100


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_code_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", page.read_text("utf-8"))), {})
    assert [*tmp_path.glob("*.ftz"), *tmp_path.glob("*.bin")]
