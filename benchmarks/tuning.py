"""`train --tune` on every labelled set."""

import subprocess
import sys
from pathlib import Path

from benchmarks.accuracy import labelled_sets, print_table
from benchmarks.harness import OURS, SCRATCH, timed

SECONDS = 30


def run(data: Path, only: str) -> None:
    """Print the table."""
    command, model, rows = [sys.executable, "-m", OURS], SCRATCH / "tuned.ftz", {}
    for folder in labelled_sets(data, only):
        training = [
            "train",
            folder / "train.txt",
            "-o",
            model,
            "--tune",
            str(SECONDS),
            "--seed",
            "0",
            "-q",
        ]
        seconds, _ = timed(subprocess.run, [*command, *training], check=True)
        printed = subprocess.check_output(
            [*command, "test", model, folder / "test.txt", "-q"], text=True
        )
        rows[folder.name] = {"P@1": 100 * float(printed.split()[3]), "Seconds": seconds}
    print_table(["P@1", "Seconds"], rows)
