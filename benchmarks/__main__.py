"""Prints the benchmark tables: `python -m benchmarks DATA [SUITE ...]`."""

import argparse
import importlib
from pathlib import Path

SUITES = (
    "default_fit",
    "supervised",
    "quantization",
    "embeddings",
    "prediction",
    "filtering",
    "loading",
    "accuracy",
    "shapes",
    "updates",
    "ablation",
    "options",
    "tuning",
    "scale",
    "spark",
    "corners",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the folder described in docs/benchmarks.md")
parser.add_argument(
    "suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; default all"
)
parser.add_argument("--only", default="", help="run only the cases whose description has this text")
options = parser.parse_args()
for suite in options.suites or SUITES:
    print(f"\n## {suite}\n", flush=True)
    importlib.import_module(f"benchmarks.{suite}").run(options.data.resolve(), options.only)
