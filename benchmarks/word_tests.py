"""Scores word vectors: on the six word tests, on their halves, and on misspelt words."""

import string
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from benchmarks.harness import SCRATCH

SIMILARITY_FILES = ("wordsim353.tsv", "simlex999.txt", "rw.tsv", "men3000.tsv")
ANALOGY_FILE = "questions-words.txt"
MIN_MISSPELT_LETTERS = 5


def word_test_mean(embedder: Any, folder: str | Path) -> float:
    """The mean of four similarity tests and of the semantic and syntactic analogies, in points."""
    scores = [
        embedder.score_similarities(f"{folder}/{name}", known_only=True).score
        for name in SIMILARITY_FILES
    ]
    sections = embedder.score_analogies(f"{folder}/{ANALOGY_FILE}")
    del sections["all"]
    for is_syntactic in (False, True):
        chosen = [
            found
            for name, found in sections.items()
            if found.n_scored and name.startswith("gram") == is_syntactic
        ]
        weights = [found.n_scored for found in chosen]
        scores.append(np.average([found.score for found in chosen], weights=weights))
    return 100 * mean(scores)


def write_halves(folder: str) -> list[Path]:
    """Two folders, with every other question of each test and section."""
    halves = [SCRATCH / f"word-tests-{half}" for half in range(2)]
    for name in (*SIMILARITY_FILES, ANALOGY_FILE):
        kept: list[list[str]] = [[], []]
        n_questions = 0
        for line in _lines(folder, name):
            if line.startswith(":"):
                n_questions = 0
                for lines in kept:
                    lines.append(line)
            else:
                kept[n_questions % 2].append(line)
                n_questions += 1
        for half, lines in zip(halves, kept, strict=True):
            half.mkdir(exist_ok=True)
            (half / name).write_text("\n".join(lines), "utf-8")
    return halves


def misspellings(folder: str) -> dict[str, str]:
    """A misspelling of each longer word of the similarity tests, with the word.

    One letter is dropped, added, replaced, or swapped with the next.
    """
    lines = (line for name in SIMILARITY_FILES for line in _lines(folder, name))
    words = sorted({word for line in lines for word in line.lower().split()[:2]})
    generator, found = np.random.default_rng(0), {}
    for word in words:
        if len(word) >= MIN_MISSPELT_LETTERS:
            at = generator.integers(len(word) - 1)
            letter = generator.choice(list(string.ascii_lowercase))
            first, second = word[at : at + 2]
            edits = [second, letter + first + second, letter + second, second + first]
            found[word[:at] + generator.choice(edits) + word[at + 2 :]] = word
    return found


def share_corrected(embedder: Any, folder: str, vectors: np.ndarray) -> float:
    """How often the right word is among the ten nearest to a misspelling's vector, in percent.

    Only those count where the word is in the vocabulary and the misspelling is not.
    """
    found = zip(misspellings(folder).items(), embedder.most_similar(vectors, k=10), strict=True)
    return 100 * mean(
        right in dict(neighbours)
        for (wrong, right), neighbours in found
        if right in embedder and wrong not in embedder
    )


def _lines(folder: str, name: str) -> list[str]:
    lines = Path(folder, name).read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]
