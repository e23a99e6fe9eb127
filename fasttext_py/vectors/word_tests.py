"""Scores word vectors against files of similarity judgements and of analogies."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from fasttext_py.text.files import FilePath, line_blocks
from fasttext_py.text.spans import Spans, decode, encode
from fasttext_py.vectors.lookup import WordVectors, unit
from fasttext_py.vectors.neighbours import NeighbourSearch

_FIELD_BREAK = re.compile(r"[\s,;]+")


class WordTestScore(NamedTuple):
    """A score from 0 to 1, and how many of the file's questions it rests on."""

    score: float
    n_scored: int
    n_skipped: int


def score_similarities(vectors: WordVectors, path: FilePath, known_only: bool) -> WordTestScore:
    """Spearman's correlation of the cosines with lines of `word word judgement`."""
    words, judgements = [], []
    for index, (number, fields) in enumerate(_records(path)):
        try:
            first, second, judgement = fields
            judgements.append(float(judgement))
            words += [first, second]
        except ValueError:
            if index > 0:  # the first may be a header
                raise ValueError(
                    f"{path}, line {number}: expected two words and a number"
                ) from None
    spans = _in_known_case(vectors, words)
    found = vectors.of(spans)
    is_usable = vectors.ids_of(spans) >= 0 if known_only else vectors.are_trained(spans, found)
    is_scored = is_usable[0::2] & is_usable[1::2]
    if is_scored.sum() < 2:
        raise ValueError(f"{path} has fewer than two pairs whose words both have a vector")
    cosines = (unit(found[0::2]) * unit(found[1::2])).sum(axis=1)
    correlation = spearmanr(cosines[is_scored], np.array(judgements)[is_scored])[0]
    return WordTestScore(float(correlation), int(is_scored.sum()), int((~is_scored).sum()))


def score_analogies(
    vectors: WordVectors, search: NeighbourSearch, path: FilePath, limit: int | None
) -> dict[str, WordTestScore]:
    """Per `: section` and for "all", how often B - A + C is nearest to D in lines `A B C D`."""
    words, sections, section = [], [], "all"
    for number, fields in _records(path):
        if fields[0].startswith(":"):
            section = " ".join(fields).lstrip(": ")
        elif len(fields) == 4:
            words += [fields[1], fields[0], fields[2], fields[3]]
            sections.append(section)
        else:
            raise ValueError(f"{path}, line {number}: expected four words")
    spans = _in_known_case(vectors, words)
    ids = vectors.ids_of(spans).reshape(-1, 4)
    is_scored = ((ids >= 0) & (ids < (limit or np.inf))).all(axis=1)
    if not is_scored.any():
        raise ValueError(f"{path} has no analogy whose four words are all in the vocabulary")
    triples = spans.select((4 * np.flatnonzero(is_scored)[:, None] + np.arange(3)).ravel())
    is_right = np.zeros(len(ids), bool)
    is_right[is_scored] = search.analogies(triples, 1, limit)[0][:, 0] == ids[is_scored, 3]

    def score(is_asked: np.ndarray) -> WordTestScore:
        n_scored = int((is_asked & is_scored).sum())
        share = int(is_right[is_asked].sum()) / n_scored if n_scored else float("nan")
        return WordTestScore(share, n_scored, int(is_asked.sum()) - n_scored)

    names = np.array(sections)
    return {name: score(names == name) for name in dict.fromkeys(sections)} | {
        "all": score(np.ones(len(ids), bool))
    }


def _records(path: FilePath) -> Iterator[tuple[int, list[str]]]:
    lines = (line for block in line_blocks(path) for line in block.to_list())
    for number, line in enumerate(map(decode, lines), 1):
        fields = [field for field in _FIELD_BREAK.split(line) if field]
        if fields and not line.startswith("#"):
            yield number, fields


def _in_known_case(vectors: WordVectors, words: list[str]) -> Spans:
    """Each word as written if the model knows it so, and otherwise in lower case."""
    is_known = vectors.ids_of(Spans.of(list(map(encode, words)))) >= 0
    return Spans.of(
        [
            encode(word if known else word.lower())
            for word, known in zip(words, is_known, strict=True)
        ]
    )
