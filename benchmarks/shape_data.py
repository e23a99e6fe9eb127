"""Hard shapes of training data, each derived from the public sets by a seeded function."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import read_labelled, targets_of

Generator = np.random.Generator
_SNIPPET_WORDS = 20
_TEST_TEXTS = 3000


class Rows(NamedTuple):
    """Texts, and a label or a list of labels for each."""

    texts: list[str]
    targets: list[Any]

    def take(self, which: Any) -> "Rows":
        return Rows([self.texts[row] for row in which], [self.targets[row] for row in which])

    def plus(self, other: "Rows") -> "Rows":
        return Rows(self.texts + other.texts, self.targets + other.targets)

    def sample(self, size: int, generator: Generator) -> "Rows":
        return self.take(generator.permutation(len(self.texts))[:size])

    def having(self, label: str) -> Any:
        return np.flatnonzero(np.array(self.targets) == label)


# The rows to train on and to test on. A third member, if any, is for testing the calibration.
Split = tuple[Rows, ...]


def read_set(data: Path, name: str, generator: Generator, size: int = 10**9) -> Split:
    parts = []
    for part in ("train", "test"):
        texts, labels = read_labelled(data / "classification" / name / f"{part}.txt")
        parts.append(Rows(texts, targets_of(labels)))
    return parts[0].sample(size, generator), parts[1]


def rare_class(data: Path, generator: Generator, name: str, label: str, n_rare: int) -> Split:
    """`n_rare` texts of one label, against up to 10,000 of the others."""
    train, test = (
        Rows(rows.texts, ["rare" if target == label else "other" for target in rows.targets])
        for rows in read_set(data, name, generator)
    )
    kept = np.append(train.having("rare")[:n_rare], train.having("other")[:10_000])
    train, test = train.take(generator.permutation(kept)), test.sample(8000, generator)
    # All rare test texts serve the AUC, and only as many as are usual serve the calibration.
    n_usual = round(len(test.having("other")) * n_rare / len(train.having("other")))
    return train, test, test.take(np.append(test.having("rare")[:n_usual], test.having("other")))


def long_tail(data: Path, generator: Generator, name: str, is_test_skewed: bool) -> Split:
    """The label of rank r keeps 1/r of its texts, and at least two."""
    train, test = read_set(data, name, generator)
    labels = generator.permutation(sorted(set(train.targets)))

    def thin(rows: Rows) -> Rows:
        groups = [generator.permutation(rows.having(label)) for label in labels]
        kept = [group[: max(2, len(group) // rank)] for rank, group in enumerate(groups, 1)]
        return rows.take(generator.permutation(np.concatenate(kept)))

    return thin(train), thin(test) if is_test_skewed else test


def many_labels(data: Path, generator: Generator, n_labels: int, n_each: int) -> Split:
    """A label is a passage of Wikipedia, and its texts are snippets that do not overlap."""
    words = next((data / "corpus").glob("*.txt")).read_text("utf-8").split()
    n_tested = max(1, _TEST_TEXTS // n_labels // 2)
    passage_words = (n_each + n_tested) * _SNIPPET_WORDS
    passages = generator.permutation(len(words) // passage_words)[:n_labels]
    train, test = Rows([], []), Rows([], [])
    for passage in passages.tolist():
        starts = passage * passage_words + _SNIPPET_WORDS * generator.permutation(n_each + n_tested)
        for number, start in enumerate(starts):
            rows = train if number < n_each else test
            rows.texts.append(" ".join(words[start : start + _SNIPPET_WORDS]))
            rows.targets.append(f"passage{passage}")
    return train.sample(len(train.texts), generator), test.sample(_TEST_TEXTS, generator)


def wrong_labels(data: Path, generator: Generator, name: str, share: float) -> Split:
    """A share of the labels is replaced. Confidence is judged against labels that are as wrong."""

    def corrupt(rows: Rows) -> Rows:
        labels, ids = np.unique(rows.targets, return_inverse=True)
        shifts = generator.integers(1, len(labels), len(ids)) * (generator.random(len(ids)) < share)
        return Rows(rows.texts, labels[(ids + shifts) % len(labels)].tolist())

    train, test = read_set(data, name, generator, 8000)
    return corrupt(train), test, corrupt(test)


def copies(data: Path, generator: Generator, name: str, change: str) -> Split:
    """Each row two to five times: as it is, with a reference number, or without one word."""
    train, test = read_set(data, name, generator, 2500)
    repeated = train.take(np.repeat(np.arange(2500), generator.integers(2, 6, 2500)))

    def changed(text: str) -> str:
        words = text.split()
        if change == "number":
            words.append(f"ref {generator.integers(10**6)}")
        elif change == "word" and len(words) > 5:
            del words[generator.integers(len(words))]
        return " ".join(words)

    repeated = Rows(list(map(changed, repeated.texts)), repeated.targets)
    return repeated.sample(len(repeated.texts), generator), test


def one_text_repeated(data: Path, generator: Generator) -> Split:
    """Half of the rows are the same one."""
    train, test = read_set(data, "banking77", generator, 2500)
    return train.plus(train.take([0] * 2500)), test


def mixed_lengths(
    data: Path, generator: Generator, shape: Callable[..., Split], *arguments: Any
) -> Split:
    """Another shape's texts, cut to anything from 5 to 1,000 words."""

    def cut(rows: Rows) -> Rows:
        lengths = np.exp(generator.uniform(np.log(5), np.log(1000), len(rows.texts))).astype(int)
        pairs = zip(rows.texts, lengths, strict=True)
        return Rows([" ".join(text.split()[-length:]) for text, length in pairs], rows.targets)

    return tuple(map(cut, shape(data, generator, *arguments)))


def one_huge_text(data: Path, generator: Generator) -> Split:
    """Short questions, and 10 MB of Wikipedia as one more row."""
    train, test = read_set(data, "banking77", generator, 2500)
    huge = next((data / "corpus").glob("*.txt")).read_text("utf-8")[: 10**7].replace("\n", " ")
    return train.plus(Rows([huge], train.targets[:1])), test


def boilerplate(data: Path, generator: Generator) -> Split:
    """Every short question ends in one of three long signatures."""
    signatures = read_set(data, "ag_news_sub", generator, 3)[0].texts

    def signed(rows: Rows) -> Rows:
        return Rows([f"{text} {generator.choice(signatures)}" for text in rows.texts], rows.targets)

    train, test = read_set(data, "banking77", generator, 2500)
    return signed(train), signed(test)


def sequences(_: Path, generator: Generator, kind: str) -> Split:
    """One token of 200 letters. The classes differ in the letters' shares, or by a motif."""

    def draw(size: int) -> Rows:
        rows = Rows([], [])
        for label in generator.integers(2, size=size):
            shares = [0.2, 0.3, 0.3, 0.2] if kind == "shares" and label else None
            text = "".join(generator.choice(list("ACGT"), 200, p=shares))
            if kind == "motif" and label:
                start = generator.integers(188)
                text = text[:start] + "TATAGCGCATTC" + text[start + 12 :]
            rows.texts.append(text)
            rows.targets.append(f"class{label}")
        return rows

    return draw(2000), draw(2000)


def without_spaces(data: Path, generator: Generator) -> Split:
    """English with its spaces removed."""
    train, test = (
        Rows([text.replace(" ", "") for text in rows.texts], rows.targets)
        for rows in read_set(data, "clinc150", generator, 4000)
    )
    return train, test


def ordered(data: Path, generator: Generator, is_periodic: bool) -> Split:
    """Rows sorted by label, or with the labels in turn."""
    train, test = read_set(data, "ag_news_sub", generator)
    groups = np.array([train.having(label)[:2000] for label in sorted(set(train.targets))])
    return train.take((groups.T if is_periodic else groups).ravel()), test


def empty_rows(data: Path, generator: Generator, name: str, n_labels: int) -> Split:
    """Multi-label, with only some of the common labels kept, so that many rows have none."""
    train, test = read_set(data, name, generator, 8000)
    labels, counts = np.unique(np.concatenate(train.targets), return_counts=True)
    kept = set(labels[np.argsort(-counts, kind="stable")[1 : 1 + n_labels]].tolist())
    train, test = (
        Rows(rows.texts, [[label for label in own if label in kept] for own in rows.targets])
        for rows in (train, test)
    )
    return train, test


def few_rows(data: Path, generator: Generator, name: str, size: int) -> Split:
    """A small random part of a set."""
    train, test = read_set(data, name, generator, size)
    return train, test.sample(_TEST_TEXTS, generator)


def _shape(function: Callable[..., Split], *arguments: Any) -> Callable[[Path, Generator], Split]:
    return functools.wraps(function)(lambda data, generator: function(data, generator, *arguments))


SHAPES = {
    **{
        f"rare: {n_rare} of ag_news_sub": _shape(rare_class, "ag_news_sub", "Sports", n_rare)
        for n_rare in (10, 50, 500)
    },
    "rare: 100 of imdb": _shape(rare_class, "imdb", "pos", 100),
    "rare: 100 of zh_waimai": _shape(rare_class, "zh_waimai", "pos", 100),
    "rare: 100 of 20news, mixed lengths": _shape(
        mixed_lengths, rare_class, "20news", "sci.med", 100
    ),
    "long tail: clinc150": _shape(long_tail, "clinc150", True),
    "long tail: 20news": _shape(long_tail, "20news", True),
    **{
        f"{n_labels:,} labels, {n_each} texts each": _shape(many_labels, n_labels, n_each)
        for n_labels, n_each in (
            (100, 3),
            (100, 20),
            (300, 10),
            (1000, 5),
            (2000, 5),
            (2001, 5),
            (30_000, 3),
        )
    },
    **{
        f"{share:.0%} wrong labels: {name}": _shape(wrong_labels, name, share)
        for name in ("ag_news_sub", "banking77")
        for share in (0.1, 0.3)
    },
    "30% wrong labels: sst2": _shape(wrong_labels, "sst2", 0.3),
    "copies: banking77": _shape(copies, "banking77", "none"),
    "copies with a number: banking77": _shape(copies, "banking77", "number"),
    "copies less a word: ag_news_sub": _shape(copies, "ag_news_sub", "word"),
    "one text repeated: banking77": one_text_repeated,
    "mixed lengths: imdb": _shape(mixed_lengths, few_rows, "imdb", 4000),
    "mixed lengths: 20news": _shape(mixed_lengths, few_rows, "20news", 4000),
    "mixed lengths: long tail of 20news": _shape(mixed_lengths, long_tail, "20news", True),
    "mixed lengths: 1,000 positives of imdb": _shape(
        mixed_lengths, rare_class, "imdb", "pos", 1000
    ),
    "one huge text: banking77": one_huge_text,
    "signatures: banking77": boilerplate,
    "sequences: letter shares": _shape(sequences, "shares"),
    "sequences: motif": _shape(sequences, "motif"),
    "without spaces: clinc150": without_spaces,
    "periodic order: ag_news_sub": _shape(ordered, True),
    "sorted order: ag_news_sub": _shape(ordered, False),
    "empty rows: 3 labels of goemotions": _shape(empty_rows, "goemotions", 3),
    "empty rows: 27 labels of goemotions": _shape(empty_rows, "goemotions", 27),
    "empty rows: 40 labels of cooking": _shape(empty_rows, "cooking", 40),
    "200 rows: 20news": _shape(few_rows, "20news", 200),
    "100 rows: ag_news_sub": _shape(few_rows, "ag_news_sub", 100),
    "300 rows: th_wisesight": _shape(few_rows, "th_wisesight", 300),
}
