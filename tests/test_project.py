"""The layers point one way, and the manual's code runs."""

import enum
import graphlib
import inspect
import os
import re
import shutil
import subprocess
import sysconfig

import pytest
from conftest import ROOT, code_blocks

import fasttext_py.spark
from fasttext_py.api.meter import Meter

LAYERS = [
    "compute",
    "text",
    "tables",
    "model",
    "formats",
    "prediction",
    "report",
    "filtering",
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
    if code_blocks(page)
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
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    names = {}
    for language, code in code_blocks(page):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                subprocess.run(line, shell=True, check=True)
    assert [*tmp_path.glob("*.ftz"), *tmp_path.glob("*.bin")]


def test_every_public_name_says_what_its_arguments_do():
    public = [
        getattr(module, name)
        for module in (fasttext_py, fasttext_py.FastText)
        for name in module.__all__
    ]
    public += [
        found
        for _, found in inspect.getmembers(fasttext_py.util, inspect.isfunction)
        if found.__module__.endswith("util")
    ]
    public += [Meter, *(getattr(fasttext_py.spark, name) for name in fasttext_py.spark.__all__)]
    public += [
        member
        for kind in filter(inspect.isclass, public)
        for name, member in inspect.getmembers(kind)
        if name[0] != "_"
    ]
    own = [
        found
        for found in public
        if callable(found)
        and not isinstance(found, enum.EnumMeta)
        and (getattr(found, "__module__", None) or "").startswith("fasttext_py")
    ]
    undescribed = [
        f"{found.__qualname__}({name})"
        for found in own
        for name in inspect.signature(found).parameters
        if name != "self" and not re.search(rf"\b{name}\b", found.__doc__ or "")
    ]
    assert len(own) > 70 and all(found.__doc__ for found in own) and undescribed == []
