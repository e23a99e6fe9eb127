"""A training set of any size: shards of word ids, and what they hold in all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from fasttext_py.compute.memory import Array, offsets_of, positions_in_runs
from fasttext_py.compute.shards import Shards
from fasttext_py.text.files import FilePath, line_blocks, no_labels_error
from fasttext_py.text.labels import Block, number_names, texts_of
from fasttext_py.text.scanner import END_OF_TEXT
from fasttext_py.text.shard import Shard, read_shard
from fasttext_py.text.spans import Spans, encode
from fasttext_py.text.tokens import MISSING, TokenTable

SHARD_BYTES = 36 << 20
MAX_WORDS = 22_500_000  # as in fastText

_BYTES_PER_TEXT = 32  # about what the arrays with a number a text take, in bytes of text
_RUNS_PER_SHARD, _RUNS_PER_LABEL = 512, 4
_MAX_SHIFT = 0.1


@dataclass(frozen=True)
class CorpusCounts:
    """The words, commonest first, and the labels of some texts."""

    words: TokenTable
    counts: Array
    label_names: list[bytes]
    label_counts: Array  # each text counts by its weight
    n_texts: int
    n_words: int  # with each text's </s>
    n_labelled: int
    n_blank: int  # texts with neither a word nor a label
    is_multi_label: bool

    @classmethod
    def of_shard(cls, shard: Shard) -> "CorpusCounts":
        """What one shard holds."""
        names, labels = shard.labels
        weights = shard.weights[labels.owners] if len(shard.weights) else None
        return CorpusCounts(
            shard.words,
            shard.counts,
            names,
            np.bincount(labels.items, weights, len(names)).astype(np.float64),
            shard.texts.size,
            len(shard.texts.items),
            int(np.count_nonzero(labels.sizes)),
            int(((labels.sizes == 0) & (shard.texts.sizes == 1)).sum()),
            bool((labels.distinct().sizes > 1).any()),
        )

    def plus(self, other: "CorpusCounts") -> "CorpusCounts":
        """Both together, with the words in no order. Past `MAX_WORDS`, the rarer half goes."""
        words, ids = self.words.add(other.words.tokens, spare=self.words.size // 2)
        label_ids = {name: index for index, name in enumerate(self.label_names)}
        new_label_ids = number_names(other.label_names, label_ids)
        both = CorpusCounts(
            words,
            _added(self.counts, words.size, ids, other.counts),
            list(label_ids),
            _added(self.label_counts, len(label_ids), new_label_ids, other.label_counts),
            self.n_texts + other.n_texts,
            self.n_words + other.n_words,
            self.n_labelled + other.n_labelled,
            self.n_blank + other.n_blank,
            self.is_multi_label or other.is_multi_label,
        )
        return both.commonest(MAX_WORDS // 2) if words.size > MAX_WORDS else both

    def minus(self, part: "CorpusCounts") -> "CorpusCounts":
        """Without a `part` of the texts. Its words and labels stay, maybe with a count of zero."""
        counts, ids = self.counts.copy(), self.words.find(part.words.tokens)
        counts[ids[ids != MISSING]] -= part.counts[ids != MISSING]
        label_ids = {name: index for index, name in enumerate(self.label_names)}
        label_counts = self.label_counts.copy()
        label_counts[number_names(part.label_names, label_ids)] -= part.label_counts
        return CorpusCounts(
            self.words,
            counts,
            self.label_names,
            label_counts.round(6),
            self.n_texts - part.n_texts,
            self.n_words - part.n_words,
            self.n_labelled - part.n_labelled,
            self.n_blank - part.n_blank,
            self.is_multi_label,
        )

    def counts_of(self, tokens: Spans) -> Array:
        """How often each token occurs."""
        ids = self.words.find(tokens)
        return np.where(ids == MISSING, 0, self.counts[np.minimum(ids, self.words.size - 1)])

    def commonest(self, n_words: int) -> "CorpusCounts":
        """With only `</s>` and the commonest words, in order."""
        order = np.argsort(-self.counts, kind="stable")
        order = order[(np.arange(len(order)) < n_words) | (order == self.end_of_text)]
        return replace(
            self, words=TokenTable.of(self.words.select(order)), counts=self.counts[order]
        )

    @property
    def has_words(self) -> bool:
        """Whether there is any word besides `</s>`."""
        return self.n_words > self.n_texts

    @property
    def n_unlabelled(self) -> int:
        """The texts with words but no label."""
        return self.n_texts - self.n_labelled - self.n_blank

    @property
    def n_tokens(self) -> int:
        """Words and labels together, as fastText counts them."""
        return self.n_words + round(self.label_counts.sum())

    @property
    def end_of_text(self) -> int:
        """The id of `</s>`."""
        return int(self.words.find(Spans.of([END_OF_TEXT]))[0])


def _added(counts: Array, size: int, ids: Array, more: Array) -> Array:
    counts = np.pad(counts, (0, size - len(counts)))
    counts[ids] += more
    return counts


@dataclass(frozen=True)
class Corpus(CorpusCounts):
    """Each shard has words of its own, so one too rare for the totals still gives its n-grams."""

    shards: Shards[Shard]

    @classmethod
    def of(
        cls, shards: Shards[Shard], count: Callable[[Shard], CorpusCounts] = CorpusCounts.of_shard
    ) -> "Corpus":
        """Count the words and labels of `shards`."""
        totals = shards.reduce(count, CorpusCounts.plus)
        return cls(
            **vars(totals if shards.is_single else totals.commonest(MAX_WORDS)), shards=shards
        )

    @classmethod
    def single(cls, shard: Shard) -> "Corpus":
        """The corpus of one shard."""
        return cls.of(Shards.single(shard))

    def labelled(self) -> "Corpus":
        """The corpus without the texts that have no label."""
        if self.n_labelled == self.n_texts:
            return self
        shards = (
            shard.select(np.flatnonzero(shard.labels.of_texts.sizes))
            for shard in self.shards
            if len(shard.labels.of_texts.items)
        )
        return Corpus.of(Shards.of(shards, self.shards.is_single))


def read_corpus(
    blocks: Iterable[Block], label_prefix: bytes, n_threads: int, mix: bool = True
) -> Corpus:
    """Tokenise `blocks`. With `mix`, each shard is a sample of all the texts."""
    remaining = iter(blocks)
    first = [read_shard(_enough_for_a_shard(remaining), label_prefix, n_threads)]
    if (more := next(remaining, None)) is None:
        return Corpus.single(first[0])
    # Popped, so that it is freed once it is stored.
    shards = Shards.of(
        chain(map(first.pop, [0]), read_shards(chain([more], remaining), label_prefix, n_threads)),
        is_single=False,
    )
    corpus = Corpus.of(shards)
    if mix and not all(_is_typical(shard, corpus) for shard in shards):
        return replace(
            corpus,
            shards=Shards.of(
                _dealt(shards, max(_RUNS_PER_SHARD, _RUNS_PER_LABEL * len(corpus.label_names))),
                is_single=False,
            ),
        )
    return corpus


def _is_typical(shard: Shard, totals: CorpusCounts) -> bool:
    """Whether the shard has the labels in about the shares that all texts have."""
    own = CorpusCounts.of_shard(shard)
    ids = number_names(
        own.label_names, {name: index for index, name in enumerate(totals.label_names)}
    )
    shares = np.bincount(ids, own.label_counts, len(totals.label_names)) / max(
        1, own.label_counts.sum()
    )
    return bool(
        np.abs(shares - totals.label_counts / max(1, totals.label_counts.sum())).sum() < _MAX_SHIFT
    )


def read_shards(blocks: Iterable[Block], label_prefix: bytes, n_threads: int) -> Iterator[Shard]:
    """Tokenise `blocks` in their order, a shard at a time."""
    remaining = iter(blocks)
    for block in remaining:
        yield read_shard(_enough_for_a_shard(chain([block], remaining)), label_prefix, n_threads)


def _enough_for_a_shard(blocks: Iterator[Block]) -> Iterator[Block]:
    n_bytes = 0
    for block in blocks:
        yield block
        n_bytes += len(texts_of(block).data) + _BYTES_PER_TEXT * texts_of(block).size
        if n_bytes >= SHARD_BYTES:
            return


def _dealt(shards: Shards[Shard], runs_per_shard: int) -> Iterator[Shard]:
    """Cut the shards into runs of texts, and deal the runs out like cards."""
    sizes = np.array([shard.texts.size for shard in shards])
    run_length = -(-int(sizes.sum()) // (len(shards) * runs_per_shard))
    first_runs = offsets_of(-(-sizes // run_length))
    for hand in range(min(len(shards), first_runs[-1])):
        runs = np.arange(hand, first_runs[-1], len(shards))
        sources = np.searchsorted(first_runs, runs, "right") - 1
        starts = (runs - first_runs[sources]) * run_length
        lengths = np.minimum(run_length, sizes[sources] - starts)
        yield Shard.gather(
            (
                shards[source],
                positions_in_runs(starts[sources == source], lengths[sources == source]),
            )
            for source in np.unique(sources)
        )


def read_labelled_file(path: FilePath, label_prefix: str, n_threads: int) -> Corpus:
    """The corpus in a file of fastText's format, which must have labels and text."""
    return check_labelled(
        read_corpus(line_blocks(path), encode(label_prefix), n_threads), path, label_prefix
    )


def check_labelled(corpus: Corpus, path: FilePath, label_prefix: str) -> Corpus:
    """`corpus`, unless it lacks labels or text."""
    if not corpus.label_names:
        raise no_labels_error(path, label_prefix, is_empty=not corpus.has_words)
    if not corpus.has_words:
        raise ValueError(f"{path} has labels but no text")
    return corpus
