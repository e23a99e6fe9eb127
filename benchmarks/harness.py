"""Runs each measurement in a fresh process, with the peer that it needs on the path."""

import importlib
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).parents[1]
SCRATCH = ROOT / "build" / "benchmarks"
OURS = "fasttext_py"
OURS_ON_AVX2 = "fasttext_py on AVX2"  # the peers keep all that the processor has
# Several of these install a module named `fasttext`, so each gets a folder of its own.
PEERS = {
    "fasttext": ("fasttext==0.9.3", "fasttext"),
    "fasttext-turbo": ("fasttext-turbo", "fasttext"),
    "fasttext-new": ("fasttext-new", "fasttext_new"),
}


def measure(
    function: Callable[..., dict[str, Any]], library: str, *arguments: Any
) -> dict[str, Any]:
    """`function(library's module, *arguments)` in a new process, with its peak memory added."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    path, module = [str(ROOT)], OURS if library == OURS_ON_AVX2 else library
    if library in PEERS:
        requirement, module = PEERS[library]
        folder = SCRATCH / "peers" / library
        if not folder.exists():
            install = ["install", "--quiet", "--no-deps", "--target", str(folder), requirement]
            subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        path.append(str(folder))
    request = json.dumps([function.__module__, function.__name__, module, arguments], default=str)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(path), "OPENBLAS_NUM_THREADS": "1"}
    if library == OURS_ON_AVX2:
        environment |= {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+prfchw"}
    command = [sys.executable, "-m", "benchmarks.harness", request]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"{library} failed on {arguments}:\n{finished.stderr}")
    return dict(json.loads(finished.stdout.splitlines()[-1]))


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    """The seconds that a call takes, and its result."""
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def peak_megabytes() -> int:
    """This process's largest resident size so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )


def private_megabytes() -> int:
    """This process's resident memory now, without what files back."""
    memory = psutil.Process().memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) >> 20


def read_labelled(path: Path | str) -> tuple[list[str], list[list[str]]]:
    """The texts of a file in fastText's format, and their bare labels."""
    texts, labels = [], []
    with open(path, encoding="utf-8", newline="\n") as lines:
        for line in lines:
            names = []
            while line.startswith("__label__"):
                name, _, line = line.partition(" ")
                names.append(name.removeprefix("__label__").strip())
            texts.append(line.rstrip("\n"))
            labels.append(names)
    return texts, labels


def targets_of(labels: list[list[str]]) -> list[Any]:
    """Single labels, unless a text has several."""
    return labels if max(map(len, labels)) > 1 else [names[0] for names in labels]


def describe(settings: dict[str, Any]) -> str:
    """Settings in a table's cell."""
    return " ".join(f"{name}={value}" for name, value in settings.items())


def print_header(*columns: str) -> None:
    """Start a Markdown table."""
    print_row(columns)
    print_row(["---"] + ["--:"] * (len(columns) - 1))


def print_row(cells: Iterable[object]) -> None:
    """One row of it."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    suite, name, library, arguments = json.loads(sys.argv[1])
    result = getattr(importlib.import_module(suite), name)(
        importlib.import_module(library), *arguments
    )
    print(json.dumps({"megabytes": peak_megabytes()} | result))
