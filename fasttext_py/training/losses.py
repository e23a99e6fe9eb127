"""The four losses. Each is a list of output rows with the probability that each should give.

Softmax and one-vs-all list every row, hierarchical softmax the target's path, and negative
sampling the target and a few draws. `learn` then takes one gradient step for any such list.
"""

from typing import NamedTuple

import numpy as np

from fasttext_py.compute import simd
from fasttext_py.compute.jit import helper, kernel
from fasttext_py.compute.memory import Array, aligned_zeros
from fasttext_py.compute.random import Sampler, draw, new_stream
from fasttext_py.compute.rows import Rows, claim_row, exchange
from fasttext_py.compute.simd import LANES
from fasttext_py.model.settings import MAX_NEGATIVES, Loss, check_integer
from fasttext_py.model.tree import Tree

HS, NS, SOFTMAX, OVA = map(int, (Loss.hs, Loss.ns, Loss.softmax, Loss.ova))

_MAX_REDRAWS = 16
_POOL_SIZE = 251  # a prime, so that every place is replaced equally often
_USUAL_DEPTH = 12
_MIN_PROBABILITY = 1e-7


class LossFunction(NamedTuple):
    """A loss and the tables that it needs."""

    kind: int
    n_targets: int
    tree: Tree
    sampler: Sampler
    n_negatives: int
    negative_uses: int
    negligible: np.float32  # rows with a smaller error are not updated

    @classmethod
    def of(
        cls,
        loss: Loss,
        counts: Array,
        n_negatives: int,
        exponent: float = 0.5,
        negative_uses: int = 1,
    ) -> "LossFunction":
        """The loss over targets with these counts; negatives follow `count ** exponent`."""
        tree = Tree.of(counts if loss == Loss.hs else counts[:1])
        sampler = Sampler(np.empty((0, 2), np.uint32))
        if loss == Loss.ns:
            check_integer("neg", n_negatives, 0, MAX_NEGATIVES)  # it may come from a file
            powers = exponent * np.log(np.maximum(counts, 1))
            sampler = Sampler.from_weights(np.exp(powers - powers.max()))
        # However many rows are passed over, they carry a hundredth of the error at most.
        negligible = min(1e-4, 0.01 / len(counts)) if loss in (Loss.softmax, Loss.ova) else 1e-4
        return cls(
            int(loss),
            len(counts),
            tree,
            sampler,
            n_negatives,
            negative_uses,
            np.float32(negligible),
        )

    @property
    def usual_rows(self) -> int:
        """About how many rows one target lists."""
        return min(self.most_rows, _USUAL_DEPTH) if self.kind == HS else self.most_rows

    @property
    def most_rows(self) -> int:
        """A bound on the rows that one target lists."""
        if self.kind == HS:
            return self.tree.depth
        return 1 + self.n_negatives if self.kind == NS else self.n_targets


class Step(NamedTuple):
    """One thread's scratch for a gradient step."""

    hidden: Array
    gradient: Array
    listed: Array
    truths: Array
    scores: Array
    changed: Array
    weights: Array
    stream: Array
    pool: Array
    cursor: Array  # the place in the pool, and the draws until one is replaced

    @classmethod
    def of(
        cls,
        loss: LossFunction,
        dim: int,
        spare_rows: int,
        generator: np.random.Generator,
    ) -> "Step":
        """Scratch to list one target's rows after `spare_rows` others."""
        size = loss.most_rows + spare_rows
        listed = aligned_zeros(size, np.uint32)
        if loss.kind in (SOFTMAX, OVA):
            listed[: loss.n_targets] = np.arange(loss.n_targets)
        step = cls(
            hidden=aligned_zeros(dim),
            gradient=aligned_zeros(dim),
            listed=listed,
            truths=aligned_zeros(size),
            scores=aligned_zeros(size),
            changed=aligned_zeros(size, np.uint32),
            weights=aligned_zeros(size),
            stream=new_stream(generator),
            pool=aligned_zeros(_POOL_SIZE, np.uint32),
            cursor=aligned_zeros(2, np.int64),
        )
        if loss.kind == NS:
            _fill_pool(loss.sampler, step)
        return step


@helper
def list_all(loss: LossFunction, targets: Array, truth: float, step: Step) -> int:
    """List every row, with `truth` for the targets. Returns the end."""
    for at in range(0, loss.n_targets, LANES):
        simd.store(step.truths, at, simd.splat(0.0))
    for target in targets:
        step.truths[target] = truth
    return loss.n_targets


@helper
def list_target(loss: LossFunction, target: np.uint32, output: Rows, step: Step, end: int) -> int:
    """Append the rows that a tree or negative sampling needs for `target`. Returns the end."""
    if loss.kind == HS:
        return _list_path(loss.tree, np.int64(target), step, end)
    return _list_samples(loss, target, output, step, end)


@helper
def _list_path(tree: Tree, node: int, step: Step, end: int) -> int:
    while node < len(tree.branches):
        branch = tree.branches[np.uint64(node)]
        step.listed[np.uint64(end)], step.truths[np.uint64(end)] = branch >> 1, branch & 1
        node, end = tree.n_leaves + (branch >> 1), end + 1
    return end


@helper
def _list_samples(loss: LossFunction, target: np.uint32, output: Rows, step: Step, end: int) -> int:
    """Negatives come in turn from a pool that was drawn earlier, so their rows are in the cache."""
    step.listed[np.uint64(end)], step.truths[np.uint64(end)] = target, 1
    end += 1
    last, place, until_fresh = end + loss.n_negatives, step.cursor[0], step.cursor[1]
    # The draws are bounded because the target may have all the weight, or be the only label.
    for _ in range(loss.n_negatives * _MAX_REDRAWS):
        place = place - 1 if place else _POOL_SIZE - 1
        negative, until_fresh = step.pool[np.uint64(place)], until_fresh - 1
        if until_fresh <= 0:
            fresh, until_fresh = draw(loss.sampler, step.stream), loss.negative_uses
            step.pool[np.uint64(place)] = fresh
            claim_row(output, fresh)
        step.listed[np.uint64(end)], step.truths[np.uint64(end)] = negative, 0
        end += negative != target
        if end == last:
            break
    step.cursor[0], step.cursor[1] = place, until_fresh
    return end


@kernel
def _fill_pool(sampler: Sampler, step: Step) -> None:
    for place in range(_POOL_SIZE):
        step.pool[place] = draw(sampler, step.stream)


@helper
def learn(loss: LossFunction, output: Rows, n_listed: int, rate: float, step: Step) -> np.float32:
    """Add `step.hidden` to each listed row by the error of its probability in `step.scores`.

    Under both softmax and sigmoid, the loss falls with a row's score by truth minus probability.
    Sets `step.gradient` to the change that the hidden vector should make, and returns the loss.
    """
    log_likelihoods = simd.splat(0.0)
    n_changed = np.int64(0)
    for at in range(0, n_listed, LANES):
        probabilities = simd.load(step.scores, at)
        truths = simd.if_less(simd.lane_numbers(), n_listed - at, simd.load(step.truths, at), 0.0)
        errors = simd.subtract(truths, probabilities)
        notable = simd.lanes_above(simd.absolute(errors), loss.negligible)
        if not notable:
            continue
        if loss.kind != SOFTMAX:
            likelihoods = simd.maximum(simd.subtract(1.0, simd.absolute(errors)), _MIN_PROBABILITY)
            log_likelihoods = simd.add(log_likelihoods, simd.log(likelihoods))
        elif simd.lanes_above(truths, 0.0):
            log_likelihoods = simd.fma(truths, simd.log(probabilities), log_likelihoods)
        simd.store(step.scores, at, simd.multiply(errors, rate))
        for lane in range(LANES):
            # Always written and only sometimes kept, which needs no unpredictable branch.
            step.changed[np.uint64(n_changed)] = step.listed[np.uint64(at + lane)]
            step.weights[np.uint64(n_changed)] = step.scores[np.uint64(at + lane)]
            n_changed += np.int64(notable >> np.uint64(lane) & np.uint64(1))
    exchange(output, step.changed, step.weights, n_changed, step.hidden, step.gradient)
    return -simd.total(log_likelihoods)
