"""Trains the weighted recipe over partitions, and merges the changed rows after each epoch."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, functions

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.shards import Shards
from fasttext_py.model.model import Model
from fasttext_py.spark.shards import ClusterShards, pack
from fasttext_py.text.corpus import Census, Corpus, read_shards
from fasttext_py.text.labels import Labelled, Labels
from fasttext_py.text.lists import Lists
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.text.shard import Shard
from fasttext_py.text.spans import text_blocks
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.classifier.automatic import Task, Trainer
from fasttext_py.training.classifier.descent import Descent, descend
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.classifier.spellings import are_words
from fasttext_py.training.run import Run


class _Changes(NamedTuple):
    """The rows of a matrix that moved, rising, and how far."""

    ids: Array
    moves: Array

    @classmethod
    def between(cls, before: Rows, after: Rows) -> "_Changes":
        ids = np.flatnonzero((before.matrix != after.matrix).any(axis=1))
        return cls(ids, after.matrix[ids] - before.matrix[ids])

    def plus(self, other: "_Changes") -> "_Changes":
        ids = np.union1d(self.ids, other.ids)
        moves = np.zeros((2, len(ids), self.moves.shape[1]), np.float32)
        for spread, changes in zip(moves, (self, other), strict=True):
            spread[np.searchsorted(ids, changes.ids)] = changes.moves
        return _Changes(ids, _adasum(*moves))


def _adasum(first: Array, second: Array) -> Array:
    """Row by row, changes in different directions add up, and like ones are averaged."""
    half_overlaps = np.maximum(0, np.einsum("ij,ij->i", first, second)) / 2
    combined = np.zeros_like(first)
    for change in (first, second):
        squared_norms = np.einsum("ij,ij->i", change, change)
        shares = np.maximum(0, 1 - half_overlaps / (squared_norms + 1e-30))
        combined += shares[:, None] * change
    return combined


def train_on_partitions(
    rows: DataFrame, values: pa.Array, names: list[bytes], task: Task, n_partitions: int, run: Run
) -> Model:
    """Train on the columns `text` and `label`, whose distinct `values` have these `names`."""
    # Ordered by a hash, each partition is a sample of all, and the same when it is computed again.
    place = functions.xxhash64("text", "label", functions.lit(int(run.generator.integers(2**31))))
    mixed = rows.repartition(n_partitions, place).sortWithinPartitions(place, "label", "text")

    def tokenise(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for shard in read_shards(_blocks(batches, values, names), LABEL_PREFIX, 1):
            yield pa.record_batch({"shard": pa.array([pack(shard)], pa.binary())})

    with contextlib.ExitStack() as cleanup:
        packed = mixed.mapInArrow(tokenise, "shard binary").rdd.map(lambda row: bytes(row.shard))
        corpus = Corpus.of(ClusterShards(packed, cleanup), _count_words)
        if not corpus.has_words:
            raise ValueError("every text is empty")
        trainer, corpus = Trainer.of(corpus, task)
        if "epoch" not in task.given and n_partitions > 1:
            trainer = replace(
                trainer, settings=replace(trainer.settings, epoch=2 * trainer.settings.epoch)
            )
        return trainer.finish(trainer.train(corpus, run, _descend_in_rounds), corpus, run)


def _blocks(
    batches: Iterable[pa.RecordBatch], values: pa.Array, names: list[bytes]
) -> Iterator[Labelled]:
    for batch in batches:
        ids, start = pc.index_in(batch["label"], values.cast(batch["label"].type)).to_numpy(), 0
        for texts in text_blocks(batch["text"]):
            yield Labelled(
                texts,
                Labels(
                    names,
                    Lists.of(
                        ids[start : start + texts.size].astype(np.uint32), np.ones(texts.size, int)
                    ),
                ),
            )
            start += texts.size


def _count_words(shard: Shard) -> Census:
    """A token that is a whole sentence is text, and stays where it is."""
    kept = np.flatnonzero(are_words(shard.words.tokens, shard.counts))
    return replace(
        Census.of_shard(shard),
        words=TokenTable.of(shard.words.select(kept)),
        counts=shard.counts[kept],
    )


def _descend_in_rounds(descent: Descent, run: Run) -> None:
    assert isinstance(descent.examples, ClusterShards)
    for number in range(descent.settings.epoch):
        changes = _train_one_round(
            descent.examples,
            descent.round(number, descent.settings.epoch),
            int(run.generator.integers(2**62)),
        )
        for rows, (ids, moves) in zip((descent.input, descent.output), changes, strict=True):
            rows.matrix[ids] += moves


def _train_one_round(
    shards: ClusterShards[Examples], descent: Descent, seed: int
) -> list[_Changes]:
    shared = shards.packed.context.broadcast(vars(descent) | {"examples": None, "snapshot": None})

    def train(partition: int, examples: Iterator[Examples]) -> list[_Changes]:
        # The broadcast rows outlive the task, and a second attempt must find them as they were.
        before = Descent(**shared.value)
        after = replace(
            before,
            examples=Shards.of(examples, is_single=False),
            input=Rows.of(before.input.matrix, pad=False),
            output=Rows.of(before.output.matrix),
        )
        descend(after, Run(np.random.default_rng([seed, partition])))
        return [
            _Changes.between(before.input, after.input),
            _Changes.between(before.output, after.output),
        ]

    try:
        return shards.reduce_partitions(
            train, lambda first, second: list(map(_Changes.plus, first, second))
        )
    finally:
        shared.destroy()
