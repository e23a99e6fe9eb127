"""From a model's file to its first answer, beside the C++ fastText."""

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
from benchmarks.prediction import model_path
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


def first_answer(library: Any, path: str, is_warm: bool) -> dict[str, float]:
    """Load, and predict one text or look up one unseen word."""

    def answer(path: str) -> Any:
        model = library.load_model(path)
        model.get_word_vector("unseenword") if path == str(PUBLISHED) else model.predict(
            ["a fine film"]
        )
        return model

    if is_warm and library.__name__ == OURS:
        library.train_supervised(SAMPLE, verbose=0).save_model(small := str(SCRATCH / "small.bin"))
        answer(small).get_word_vector("word")
    seconds, _model = timed(answer, path)
    return {"seconds": seconds, "private": private_megabytes()}


def run(data: Path, only: str) -> None:
    """Print the table, and the start-up of the command."""
    measure(write_published_size, OURS)
    print_header(
        "Model",
        "fastText s",
        "Ours s",
        "Ratio",
        "Whole process s, theirs / ours",
        "Private MB, theirs / ours",
    )
    for name, path in (
        ("imdb bigrams", model_path(data, "bigrams")),
        ("2M words, dim 300", PUBLISHED),
    ):
        measure(first_answer, OURS, path, True)
        whole = [
            timed(measure, first_answer, library, path, False) for library in ("fasttext", OURS)
        ]
        theirs, ours = (
            measure(first_answer, library, path, True) for library in ("fasttext", OURS)
        )
        print_row(
            [
                f"{name}, {path.stat().st_size / 1e6:,.0f} MB",
                f"{theirs['seconds']:.2f}",
                f"{ours['seconds']:.3f}",
                f"{theirs['seconds'] / ours['seconds']:.0f}x",
                " / ".join(f"{seconds:.2f}" for seconds, _ in whole),
                " / ".join(str(result["private"]) for _, result in whole),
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
