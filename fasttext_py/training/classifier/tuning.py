"""Searches near the default settings for better ones, within a time limit."""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fasttext_py.model.model import Model
from fasttext_py.model.settings import Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.shard import Shard
from fasttext_py.training.classifier.automatic import MOST_VALIDATION_TEXTS, Task, Trainer
from fasttext_py.training.classifier.holdout import precision_at_one
from fasttext_py.training.progress import DivergenceError
from fasttext_py.training.run import Run

# Bounding each setting bounds the memory too.
_SCALED = {"lr": (0.05, 20.0), "epoch": (2, 50), "dim": (2, 256), "bucket": (10_000, 4_000_000)}
_SUBWORDS = [(0, 0), (1, 2), (1, 3), (1, 4), (2, 4), (2, 5), (3, 5), (3, 6), (1, 5)]
_MOST_WORD_NGRAMS = 4
_MOST_REPEATS = 200
_CHANCE = 0.3
# The time that the last steps take, as multiples of the best trial's.
_CALIBRATION_COST, _RETRAINING_COST = 1.0, 1.3


@dataclass(frozen=True)
class Outcome:
    """The tuned model, and how the search went."""

    model: Model
    default_score: float
    best_score: float
    n_trials: int
    rehearsal: tuple[Model, Shard] | None  # the best trial and the texts held out from it

    def __str__(self) -> str:
        return (
            f"trials: {self.n_trials}; {self.best_score:.4f} on the validation rows, "
            f"against {self.default_score:.4f} by default"
        )


def tune(
    corpus: Corpus,
    task: Task,
    deadline: float,
    run: Run,
    score: Callable[[Model], float] | None = None,
) -> Outcome:
    """Train until `deadline` on the monotonic clock. The defaults are tried however long they take.

    Without `score`, precision at one on a part of `corpus` decides; the result learns all of it.
    """
    trainer, corpus = Trainer.of(corpus, task)
    learnt, held, least_gain, reserve = corpus, None, 0.0, _CALIBRATION_COST
    if score is None:
        if corpus.n_texts < 5:
            raise ValueError("tuning needs at least 5 labelled texts")
        held, learnt = corpus.hold_out(0.2, MOST_VALIDATION_TEXTS, run.generator)
        score = functools.partial(precision_at_one, shard=held)
        # A smaller gain is likely chance.
        least_gain, reserve = _CHANCE / math.sqrt(held.texts.size), reserve + _RETRAINING_COST

    def attempt(settings: Settings, until: float) -> _Trial:
        started = time.monotonic()
        model = replace(trainer, settings=settings).train(
            learnt, replace(run.quietly(), deadline=until)
        )
        return _Trial(settings, model, score(model), time.monotonic() - started)

    best = attempt(trainer.settings, math.inf)
    default_score, tried, n_repeats = best.score, {best.settings}, 0
    while (
        n_repeats < _MOST_REPEATS
        and (now := time.monotonic()) + (1 + reserve) * best.seconds < deadline
    ):
        settings = _vary(
            best.settings, trainer.task.given, task.max_bytes is not None, run.generator
        )
        n_repeats = n_repeats + 1 if settings in tried else 0
        if n_repeats == 0:
            tried.add(settings)
            # Only the descent can be interrupted, so some time is left for what follows it.
            until = now + (deadline - now) / (1 + reserve) - best.seconds / 4
            with contextlib.suppress(TimeoutError, DivergenceError):
                best = best.or_better(attempt(settings, until), least_gain)
    trainer = replace(trainer, settings=best.settings)
    model = trainer.finish(best.model if held is None else trainer.train(corpus, run), corpus, run)
    return Outcome(
        model, default_score, best.score, len(tried), None if held is None else (best.model, held)
    )


class _Trial(NamedTuple):
    settings: Settings
    model: Model
    score: float
    seconds: float

    def or_better(self, other: "_Trial", least_gain: float) -> "_Trial":
        return other if other.score > self.score + least_gain else self


def _vary(
    settings: Settings,
    fixed: Collection[str],
    is_size_limited: bool,
    generator: np.random.Generator,
) -> Settings:
    """Change about a third of the settings that are not fixed."""
    proposals: list[dict[str, Any]] = []
    for name, (lowest, highest) in _SCALED.items():
        # A size limit has already taken all the dimensions that it has room for.
        highest = settings.dim if name == "dim" and is_size_limited else highest
        value = np.clip(getattr(settings, name) * generator.lognormal(sigma=0.6), lowest, highest)
        proposals.append({name: float(f"{value:.2g}") if name == "lr" else round(value)})
    proposals.append({"word_ngrams": int(generator.integers(1, _MOST_WORD_NGRAMS + 1))})
    proposals.append(
        dict(zip(("minn", "maxn"), _SUBWORDS[generator.integers(len(_SUBWORDS))], strict=True))
    )
    for proposal in proposals:
        if generator.random() < 1 / 3 and not any(name in fixed for name in proposal):
            settings = replace(settings, **proposal)
    return settings if settings.bucket else replace(settings, maxn=0, minn=0, word_ngrams=1)
