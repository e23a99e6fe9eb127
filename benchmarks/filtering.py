"""`filter` beside datatrove with Meta's fastText, as whole commands on the same cores."""

import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
from xopen import xopen

from benchmarks.harness import OURS, SCRATCH, print_header, print_row, read_labelled
from benchmarks.prediction import model_path

CORPUS = SCRATCH / "corpus"
META = "fasttext-numpy2-wheel"  # the build of Meta's package that datatrove requires
N_SHARDS = 8
N_CORES = psutil.cpu_count()
# Each rule is a model of the prediction benchmark, a label and its least probability.
LANGUAGE = ("lid.176.ftz", "en", 0.65)
QUALITY = ("bigrams", "pos", 0.8)
CASES = {"language": [LANGUAGE], "language and quality": [LANGUAGE, QUALITY]}
PIPELINE = """
import json, sys
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.filters import FastTextClassifierFilter, LanguageFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

if __name__ == "__main__":
    source, output, n_shards, n_cores, (first, *others) = json.loads(sys.argv[1])
    language = LanguageFilter(first[1], language_threshold=first[2])
    language.model.MODEL_URL = first[0]
    steps = [JsonlReader(source), language]
    for path, label, least in others:
        steps.append(FastTextClassifierFilter(path, (label, least), newline_replacement=" "))
    steps.append(JsonlWriter(output))
    LocalPipelineExecutor(steps, tasks=n_shards, workers=n_cores).run()
"""


def write_corpus(data: Path) -> None:
    """Documents of Wikipedia, of reviews and of 75 languages. No text comes twice."""

    def joined(lines: list[str], n_lines: int) -> list[str]:
        return ["\n".join(lines[at : at + n_lines]) for at in range(0, len(lines), n_lines)]

    documents = joined(next((data / "corpus").glob("*.txt")).read_text("utf-8").splitlines(), 4)
    for name, n_lines in (("imdb", 1), ("langid_lingua", 8)):
        for part in ("train.txt", "test.txt"):
            texts, labels = read_labelled(data / "classification" / name / part)
            by_label = [text for _, text in sorted(zip(labels, texts, strict=True))]
            documents += joined(by_label, n_lines)
    random.Random(0).shuffle(documents)
    CORPUS.mkdir(parents=True)
    for shard in range(N_SHARDS):
        with gzip.open(CORPUS / f"{shard}.jsonl.gz", "wt", 6, encoding="utf-8") as lines:
            for number in range(shard, len(documents), N_SHARDS):
                row = {"id": str(number), "url": f"page/{number}", "text": documents[number]}
                print(json.dumps(row, ensure_ascii=False), file=lines)


def run_command(arguments: list[object], output: Path, **variables: str) -> tuple[float, int]:
    """The seconds that a Python command takes, and the most MB that its processes held."""
    shutil.rmtree(output, ignore_errors=True)
    command = [sys.executable, *map(str, arguments)]
    started, peak = time.perf_counter(), 0
    with open(SCRATCH / "filtering.log", "w") as log:
        process = psutil.Popen(command, cwd=SCRATCH, env=os.environ | variables, stderr=log)
        while True:
            try:
                status = process.wait(0.5)
                break
            except psutil.TimeoutExpired:
                peak = max(peak, proportional_megabytes(process))
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - started, peak


def proportional_megabytes(process: psutil.Process) -> int:
    """The memory of a process and its descendants, with shared pages counted once."""
    try:
        family = [process, *process.children(recursive=True)]
        return sum(member.memory_full_info().pss for member in family) >> 20
    except psutil.Error:
        return 0


def rows_in(folder: Path) -> dict[str, dict[str, object]]:
    """The rows of a folder's shards, by their ids."""
    rows = {}
    for path in folder.glob("*.jsonl*"):
        with xopen(path, "rb") as lines:
            rows |= {row["id"]: row for row in map(json.loads, lines)}
    return rows


def run(data: Path, only: str) -> None:
    """Print the table."""
    if not CORPUS.exists():
        write_corpus(data)
    (pipeline := SCRATCH / "pipeline.py").write_text(PIPELINE)
    meta = SCRATCH / "peers" / META
    if not meta.exists():
        install = ["install", "--quiet", "--no-deps", "--target", str(meta), META]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    ours, theirs = SCRATCH / "filtered", SCRATCH / "filtered by datatrove"
    print_header(
        "Rules",
        "Ours s",
        "datatrove s",
        "Ratio",
        "Kept",
        "Rows that differ",
        "Memory MB, ours / theirs",
    )
    for case, rules in CASES.items():
        if only not in case:
            continue
        rules = [(str(model_path(data, name)), label, least) for name, label, least in rules]
        command = ["-m", OURS, "filter", CORPUS, "-o", ours]
        for number, (path, label, least) in enumerate(rules):
            command += ["--model", f"m{number}={path}", "--keep", f"m{number}:{label}:{least}"]
        job = json.dumps([str(CORPUS), str(theirs), N_SHARDS, N_CORES, rules])
        variables = {"PYTHONPATH": str(meta), "HF_ASSETS_CACHE": str(SCRATCH / "assets")}
        # In a first run we may compile kernels, and datatrove copies the models.
        seconds, megabytes = min(run_command(command, ours) for _ in range(2))
        their_seconds, their_megabytes = min(
            run_command([pipeline, job], theirs, **variables) for _ in range(2)
        )
        kept = rows_in(ours).keys()
        print_row(
            [
                case,
                f"{seconds:.1f}",
                f"{their_seconds:.1f}",
                f"{their_seconds / seconds:.1f}x",
                f"{len(kept):,}",
                len(kept ^ rows_in(theirs).keys()),
                f"{megabytes:,} / {their_megabytes:,}",
            ]
        )
