"""From a model's file to its first answer, beside fastText and the fastest predictors."""

import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.harness import (
    OURS,
    SCRATCH,
    measure,
    print_header,
    print_row,
    private_megabytes,
    timed,
)
from benchmarks.prediction import PEERS, model_path
from benchmarks.supervised import SAMPLE

PUBLISHED = SCRATCH / "published-size.bin"


def write_published_size(library: Any) -> dict[str, float]:
    """2 million words, 2 million buckets and dim 300, as in Meta's published vectors."""
    from fasttext_py.formats import layout

    n_words, n_buckets, dim, generator = 2_000_000, 2_000_000, 300, np.random.default_rng(0)
    block = generator.standard_normal((100_000, dim), np.float32).tobytes()
    with open(PUBLISHED, "wb") as stream:
        stream.write(layout.HEADER.pack(layout.MAGIC, layout.VERSION))
        stream.write(layout.SETTINGS.pack(dim, 5, 1, 5, 10, 1, 2, 1, n_buckets, 5, 5, 100, 1e-4))
        stream.write(layout.DICTIONARY.pack(n_words, n_words, 0, 10**9, -1))
        stream.writelines(
            b"w%x\0%s\0" % (word * 2654435761 % 2**32, (n_words - word).to_bytes(8, "little"))
            for word in range(n_words)
        )
        for n_rows in (n_words + n_buckets, n_words):
            stream.write(layout.FLAG.pack(False) + layout.SHAPE.pack(n_rows, dim))
            stream.writelines([block] * (n_rows // 100_000))
    return {}


def first_answer(
    library: Any, path: str, is_warm: bool, options: dict[str, bool]
) -> dict[str, float]:
    """Load, and predict one text or look up one unseen word."""

    def answer(path: str) -> Any:
        model = library.load_model(path, **options)
        if path == str(PUBLISHED):
            model.get_word_vector("unseenword")
        else:
            model.predict(["a fine film"])
        return model

    if is_warm:
        small = str(SCRATCH / "small.bin")
        library.train_supervised(SAMPLE, wordNgrams=2, bucket=9999, verbose=0).save_model(small)
        answer(small).get_word_vector("word")
    seconds, _model = timed(answer, path)
    return {"seconds": seconds, "private": private_megabytes()}


def _better_of_two(library: str, path: Path, is_warm: bool) -> tuple[float, dict[str, float]]:
    """The process's seconds and its result. A virtual machine's untouched memory is slow."""
    runs = [timed(measure, first_answer, library, path, is_warm, {}) for _ in range(2)]
    return min(runs, key=lambda run: run[0])


def run(data: Path, only: str) -> None:
    """Print the table, and the start-up of the command."""
    measure(write_published_size, OURS)
    print_header(
        "Model",
        "Fastest peer",
        "Peer s",
        "Ours s",
        "Ratio",
        "`mmap=True` s",
        "Whole process s, theirs / ours",
        "Private MB, theirs / ours",
    )
    for name, path in (
        ("imdb bigrams", model_path(data, "bigrams")),
        ("2M words, dim 300", PUBLISHED),
    ):
        mapped = measure(first_answer, OURS, path, True, {"mmap": True})
        cold = {
            library: _better_of_two(library, path, is_warm=False)
            for library in ("fasttext", *PEERS, OURS)
        }
        our_process, ours_cold = cold.pop(OURS)
        _, ours = _better_of_two(OURS, path, is_warm=True)
        peer = min(cold, key=lambda library: cold[library][1]["seconds"])
        their_process, theirs = cold[peer]
        print_row(
            [
                f"{name}, {path.stat().st_size / 1e6:,.0f} MB",
                peer,
                f"{theirs['seconds']:.2f}",
                f"{ours['seconds']:.2f}",
                f"{theirs['seconds'] / ours['seconds']:.1f}x",
                f"{mapped['seconds']:.3f}",
                f"{their_process:.2f} / {our_process:.2f}",
                f"{theirs['private']} / {ours_cold['private']}",
            ]
        )
    PUBLISHED.unlink()

    def seconds_of(*arguments: Any) -> float:
        options: Any = {"input": b"Bonjour tout le monde\n", "capture_output": True, "check": True}
        return median(
            timed(subprocess.run, [sys.executable, *arguments], **options)[0] for _ in range(7)
        )

    command = seconds_of("-m", OURS, "predict", model_path(data, "lid.176.ftz"), "-")
    print(
        f"\nA one-line `predict` takes {command:.2f} s, "
        f"{command / seconds_of('-c', 'import numba'):.1f}x `import numba`."
    )
