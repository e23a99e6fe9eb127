"""Counts in how many of each label's texts a feature occurs, without listing every text's rows.

Words and word n-grams are counted exactly. A feature that several words have is counted once for
each label and word, taking those words to occur independently.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttext_py.compute.bits import prefetch
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.compute.threads import parallel_map
from fasttext_py.text.lists import Lists, items_of
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.classifier.row_parts import MAX_PARTS, of_part
from fasttext_py.training.features import prefetch_lists

_MIN_ROWS_PER_PART = 1 << 18
_WORDS_AHEAD, _ROWS_AHEAD = 3, 24
MAX_BURSTINESS = 64  # so that no single text can decide a feature's weight
# What a word's next use in a text adds to the logarithm of its count there.
_LOG_COUNTS = np.log(np.arange(1, MAX_BURSTINESS + 1))
_LOG_STEPS = np.diff(_LOG_COUNTS, prepend=0, append=_LOG_COUNTS[-1]).astype(np.float32)

# What is known of one row while the classes pass by. Texts count by their weights, but in `n_uses`.
_TALLY = np.dtype(
    [
        ("last_visit", "u4"),
        ("is_in_word", "u4"),
        ("n_uses", "f4"),
        ("n_typical_uses", "f4"),  # had each word its geometric mean count in every text with it
        ("n_texts", "f4"),
        ("rate", "f4"),  # the share of the current class's texts that have the feature
        ("summed_rates", "f4"),  # over the finished classes
        ("summed_log_rates", "f4"),  # of rate * log(rate), likewise
    ]
)
_WORD_TALLY = np.dtype(
    [
        ("last_text", "u4"),
        ("uses_in_text", "u4"),
        ("n_uses", "u4"),
        ("n_texts", "f4"),
        ("log_uses", "f4"),  # summed over the texts
    ]
)


class Classes(NamedTuple):
    """Groups of texts. The first counts toward no label."""

    texts: Lists
    weights: Array  # aligned with the texts


def tally_features(
    examples: Examples, classes: Classes, n_rows: int, n_threads: int
) -> tuple[Array, int]:
    """A tally for each row, and the `last_visit` from which on its `rate` is a label's."""
    word_rows, ngram_rows = examples.row_lists()
    tallies = aligned_zeros(n_rows, _TALLY)
    n_listed = len(word_rows.items) + len(ngram_rows.items)
    n_parts = min(n_threads, MAX_PARTS, 1 + n_listed // _MIN_ROWS_PER_PART)

    def tally_part(_: int, part: int) -> int:
        return _tally(
            classes,
            examples.texts,
            of_part(word_rows, part, n_parts),
            of_part(ngram_rows, part, n_parts),
            _LOG_STEPS,
            np.zeros(word_rows.size, _WORD_TALLY),
            np.empty(word_rows.size + 1, np.uint32),
            tallies,
        )

    return tallies, parallel_map(tally_part, range(n_parts), n_parts)[0]


@kernel
def _tally(
    classes: Classes,
    texts: Lists,
    word_rows: Lists,
    ngram_rows: Lists,
    log_steps: Array,
    word_tallies: Array,
    words: Array,
    tallies: Array,
) -> np.int64:
    visit = first_labelled_visit = np.int64(1)
    for group in range(len(classes.texts.offsets) - 1):
        members = items_of(classes.texts, group)
        weights = classes.weights[classes.texts.offsets[group] : classes.texts.offsets[group + 1]]
        size = np.float32(1e-30)
        for weight in weights:
            size += weight
        visits = first_labelled_visit, visit
        for index, text in enumerate(members):
            prefetch_lists(ngram_rows, members, index)
            rows, weight = items_of(ngram_rows, text), weights[index]
            for position in range(len(rows)):
                prefetch(tallies, rows[np.uint64(min(position + _ROWS_AHEAD, len(rows) - 1))])
                tally = tallies[rows[np.uint64(position)]]
                _count(tally, visits, visit, size, weight / size, np.float32(0))
                tally.n_uses += np.float32(1)
                tally.n_typical_uses += weight
            visit += 1

        n_words, n_pairs = _tally_words(texts, members, weights, log_steps, word_tallies, words)
        # Two words can share a text only as far as texts have several, besides `</s>`.
        overlap = np.float32(max(0, 1 - len(members) / max(1, n_pairs - len(members))))
        for index in range(n_words):
            prefetch_lists(word_rows, words[:n_words], index)
            for row in items_of(word_rows, words[min(index + _WORDS_AHEAD, n_words - 1)]):
                prefetch(tallies, row)
            word = word_tallies[words[index]]
            n_uses, share = np.float32(word.n_uses), word.n_texts / size
            n_typical_uses = word.n_texts
            if word.log_uses:
                n_typical_uses *= np.exp(word.log_uses / word.n_texts)
            word.n_uses, word.n_texts, word.log_uses, word.last_text = 0, 0, 0, 0
            for row in items_of(word_rows, words[index]):
                tally = tallies[row]
                _count(tally, visits, visit, size, share, overlap)
                tally.is_in_word = 1
                tally.n_uses += n_uses
                tally.n_typical_uses += n_typical_uses
            visit += 1
        if group == 0:
            first_labelled_visit = visit
    return first_labelled_visit


@helper
def _count(
    tally: Any,
    visits: tuple[int, int],
    visit: int,
    size: np.float32,
    share: np.float32,
    overlap: np.float32,
) -> None:
    """Count a `share` of the class's texts, once for each visit."""
    first_labelled_visit, first_visit_of_class = visits
    is_of_class = tally.last_visit >= first_visit_of_class
    if tally.last_visit >= first_labelled_visit and not is_of_class:
        tally.summed_rates += tally.rate
        tally.summed_log_rates += tally.rate * np.log(tally.rate)
    rate = tally.rate * np.float32(is_of_class)
    added = share * (np.float32(1) - overlap * rate) * np.float32(tally.last_visit != visit)
    added = min(added, np.float32(1) - rate)
    tally.last_visit, tally.rate = visit, rate + added
    tally.n_texts += added * size


@helper
def _tally_words(
    texts: Lists, members: Array, weights: Array, log_steps: Array, tallies: Array, words: Array
) -> tuple[np.int64, np.int64]:
    """List the distinct `words` of some texts. Returns their number, and its sum over the texts."""
    n_words = n_pairs = np.int64(0)
    last_step = np.uint32(len(log_steps) - 1)
    for index, text in enumerate(members):
        prefetch_lists(texts, members, index)
        number, weight = np.uint32(index + 1), weights[index]
        for word in items_of(texts, text):
            tally = tallies[word]
            words[np.uint64(n_words)] = word
            n_words += tally.n_uses == 0
            is_first = tally.last_text != number
            n_earlier_uses = np.uint32(tally.uses_in_text * (not is_first))
            n_pairs += is_first
            tally.last_text, tally.uses_in_text = number, n_earlier_uses + 1
            tally.n_uses += 1
            tally.n_texts += weight * np.float32(is_first)
            tally.log_uses += weight * log_steps[min(n_earlier_uses, last_step)]
    return n_words, n_pairs
