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
from fasttext_py.text.corpus import Corpus, CorpusCounts, read_shards
from fasttext_py.text.labels import Labelled, Labels
from fasttext_py.text.lists import Lists
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.text.shard import Shard
from fasttext_py.text.spans import text_blocks
from fasttext_py.text.tokens import TokenTable
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.classifier.optimizer import optimize
from fasttext_py.training.classifier.pipeline import fit
from fasttext_py.training.classifier.problem import TrainingProblem
from fasttext_py.training.classifier.request import Request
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
    rows: DataFrame,
    values: pa.Array,
    names: list[bytes],
    request: Request,
    n_partitions: int,
    run: Run,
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
        recipe = request.recipe
        if n_partitions > 1:  # averaging the partitions' changes slows learning
            recipe = replace(
                recipe,
                softmax_epochs=2 * recipe.softmax_epochs,
                sigmoid_epochs=2 * recipe.sigmoid_epochs,
            )
        return fit(
            corpus, replace(request, optimizer=_optimize_in_rounds, recipe=recipe), run
        ).model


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


def _count_words(shard: Shard) -> CorpusCounts:
    """A token that is a whole sentence is text, and stays where it is."""
    kept = np.flatnonzero(are_words(shard.words.tokens, shard.counts))
    return replace(
        CorpusCounts.of_shard(shard),
        words=TokenTable.of(shard.words.select(kept)),
        counts=shard.counts[kept],
    )


def _optimize_in_rounds(problem: TrainingProblem, run: Run) -> None:
    assert isinstance(problem.examples, ClusterShards)
    for number in range(problem.settings.epoch):
        changes = _train_one_round(
            problem.examples,
            problem.round(number),
            int(run.generator.integers(2**62)),
        )
        for rows, (ids, moves) in zip((problem.input, problem.output), changes, strict=True):
            rows.matrix[ids] += moves


def _train_one_round(
    shards: ClusterShards[Examples], problem: TrainingProblem, seed: int
) -> list[_Changes]:
    shared = shards.packed.context.broadcast(vars(problem) | {"examples": None, "snapshot": None})

    def train(partition: int, examples: Iterator[Examples]) -> list[_Changes]:
        # The broadcast rows outlive the task, and a second attempt must find them as they were.
        before = TrainingProblem(**shared.value)
        after = replace(
            before,
            examples=Shards.of(examples, is_single=False),
            input=Rows.of(before.input.matrix, pad=False),
            output=Rows.of(before.output.matrix),
        )
        optimize(after, Run(np.random.default_rng([seed, partition])))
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
