"""Makes a model small: as small as costs next to nothing, or as small as it must be."""

import re
from dataclasses import dataclass, replace

import numpy as np

from fasttext_py.compression.pruning import estimate_uses, keep_rows, row_norms
from fasttext_py.compression.quantization import INDEX_BYTES, quantize
from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import parallel_map, spans_of
from fasttext_py.formats.layout import ENTRY_TAIL
from fasttext_py.formats.trailer import trailer_bytes
from fasttext_py.formats.writer import trailer_of
from fasttext_py.model.dictionary import subword_rows
from fasttext_py.model.matrix import InputRows, count_rows, sum_lists, take_rows
from fasttext_py.model.model import Model, ngrams_of
from fasttext_py.model.quantized import N_CENTROIDS
from fasttext_py.text.lists import Lists

_NEGLIGIBLE_LOSS = 0.004  # without a limit, the dropped rows hold this share of all rows' worth
_SMALL_ANYWAY_BYTES = 500_000
_WORDS_PER_TASK = 1 << 12
_RARE_USE = 0.3  # future uses of what was seen once
_UNSEEN_WORD_USE = 0.6  # future uses of an n-gram by unseen words, per seen word that has it

ENTRY_BYTES = ENTRY_TAIL.itemsize
# Headers, and a trailer with a calibration.
HEADER_BYTES = 700
_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([kmg]?)(i?)b?\s*", re.IGNORECASE)


def parse_size(size: object) -> int | None:
    """Bytes from a number, or from text such as "100 kB", "2M" or "1MiB". None is no limit."""
    if size is None:
        return None
    if not (match := _SIZE.fullmatch(str(size))):
        raise ValueError(
            f"max_size must be a number of bytes or a size such as '1MB', not {size!r}"
        )
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmg".index(prefix.lower() or " "))


@dataclass(frozen=True)
class Coding:
    """How a model is quantized, and the bytes that its file takes whatever rows are kept."""

    dim: int
    dsub: int
    qout: bool
    fixed_bytes: int

    @classmethod
    def of(cls, dim: int, labels: list[bytes], extra_bytes: int, is_limited: bool) -> "Coding":
        """Under a size limit, more rows help more than finer codes or exact output rows."""
        dsub = min(dim, 4 if is_limited and dim > 16 else 2)
        codebook_bytes = 4 * N_CENTROIDS * (dim + 1)
        exact, coded = 4 * len(labels) * dim, codebook_bytes + len(labels) * (-(-dim // 2) + 1)
        qout = is_limited and coded < exact
        label_bytes = sum(map(len, labels)) + ENTRY_BYTES * len(labels)
        fixed = (
            HEADER_BYTES + extra_bytes + label_bytes + codebook_bytes + (coded if qout else exact)
        )
        return cls(dim, dsub, qout, fixed + dim)

    @classmethod
    def for_model(cls, model: Model, is_limited: bool) -> "Coding":
        """The coding of a classifier."""
        extra_bytes = trailer_bytes(*trailer_of(replace(model, calibration=None)))
        return cls.of(model.settings.dim, model.dictionary.labels, extra_bytes, is_limited)

    @property
    def row_bytes(self) -> int:
        """The bytes of one row's codes."""
        return -(-self.dim // self.dsub) + 1

    def row_budget(self, max_bytes: int | None) -> int | None:
        """What a limit leaves for the input rows."""
        if max_bytes is not None and max_bytes < self.fixed_bytes:
            raise ValueError(
                f"max_size={max_bytes:,} bytes cannot be met: the smallest file for this model "
                f"at dim={self.dim} is {self.fixed_bytes} bytes"
            )
        return None if max_bytes is None else max_bytes - self.fixed_bytes

    def apply(self, model: Model, n_threads: int) -> Model:
        """Quantize `model`."""
        return quantize(model, self.dsub, True, self.qout, n_threads)


def compress(model: Model, max_bytes: int | None = None, n_threads: int = 1) -> Model:
    """Prune and quantize a classifier."""
    coding = Coding.for_model(model, max_bytes is not None)
    return coding.apply(
        prune_to_budget(model, coding, coding.row_budget(max_bytes), n_threads), n_threads
    )


def prune_to_budget(model: Model, coding: Coding, row_budget: int | None, n_threads: int) -> Model:
    """Keep the rows that are worth most per byte, within `row_budget` bytes.

    A row's worth is its squared length times its expected uses. A word that keeps its own row
    takes over what its dropped n-grams held, so those matter only for the other words.
    """
    dictionary, rows = model.dictionary, InputRows.of(model.input)
    n_words, n_rows = dictionary.words.size, count_rows(model.input)
    subwords = subword_rows(
        ngrams_of(model.settings), dictionary.buckets, dictionary.words, n_threads
    )
    uses, counts = _expected_uses(model, subwords)
    costs = np.full(n_rows, coding.row_bytes + INDEX_BYTES)
    costs[:n_words] += dictionary.words.tokens.lengths + ENTRY_BYTES - INDEX_BYTES
    worth = uses * row_norms(model.input, n_threads) ** 2

    def own_rows(words: Array, is_kept: Array) -> Array:
        ngrams = subwords.take(words)
        dropped = Lists.concatenate([ngrams.where(~is_kept[ngrams.items])])
        return take_rows(model.input, words) + sum_lists(rows, dropped)

    def judge_words(_: int, span: tuple[int, int]) -> None:
        own = own_rows(np.arange(*span), is_kept)
        worth[slice(*span)] = uses[slice(*span)] * np.einsum("ij,ij->i", own, own)

    # Words are judged first as if all n-grams stayed, then by what the kept ones leave to them.
    is_kept = _best_within(worth, costs, row_budget, dictionary.end_of_text)
    parallel_map(judge_words, spans_of(n_words, _WORDS_PER_TASK), n_threads)
    is_kept = _best_within(worth, costs, row_budget, dictionary.end_of_text)
    own = own_rows(np.flatnonzero(is_kept[:n_words]), is_kept)

    pruned = keep_rows(model, np.flatnonzero(is_kept))
    take_rows(pruned.input)[: len(own)] = own
    # Dropped rows leave the mean's divisor, which would make a typical text's scores larger.
    return pruned.with_scaled_scores(float((counts[is_kept].sum() + 1) / (counts.sum() + 1)))


def _expected_uses(model: Model, subwords: Lists) -> tuple[Array, Array]:
    """How often new texts will need each row if words keep theirs, and how often it was summed."""
    counts, through_words = estimate_uses(model, subwords)
    direct = np.maximum(0, counts - through_words)
    uses = np.maximum(direct - (1 - _RARE_USE), _RARE_USE * direct)
    # `</s>` is always kept, and its intercepts would dwarf the worth of all other rows.
    uses[model.dictionary.end_of_text] = 0
    return uses + _UNSEEN_WORD_USE * subwords.counts(len(counts)), counts


def _best_within(worth: Array, costs: Array, budget: int | None, always: Array) -> Array:
    value = (worth / costs).astype(np.float32)
    value[always] = np.inf
    # Positive floats sort as their bits do, and sorting numbers is much faster than `argsort`.
    keys = (~value.view(np.uint32)).astype(np.uint64) << np.uint64(32)
    keys |= np.arange(len(value), dtype=np.uint64)
    keys.sort()
    order = keys[: np.count_nonzero(value)].astype(np.uint32)
    spent = np.cumsum(costs[order])
    if budget is None:
        enough = np.searchsorted(np.cumsum(worth[order]), (1 - _NEGLIGIBLE_LOSS) * worth.sum())
        budget = max(_SMALL_ANYWAY_BYTES, spent[:enough].max(initial=0))
    is_kept = np.zeros(len(worth), bool)
    is_kept[order[spent <= budget]] = is_kept[always] = True
    return is_kept
