"""Searches near the default settings for better ones, within a time limit."""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Settings
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.corpus import Corpus
from fasttext_py.training.automatic import Task, Trainer
from fasttext_py.training.progress import DivergenceError
from fasttext_py.training.run import Run

# Bounding each setting bounds the memory too.
_SCALED = {"lr": (0.05, 20.0), "epoch": (2, 50), "dim": (2, 256), "bucket": (10_000, 4_000_000)}
_SUBWORDS = [(0, 0), (1, 2), (1, 3), (1, 4), (2, 4), (2, 5), (3, 5), (3, 6), (1, 5)]
_MOST_WORD_NGRAMS = 4
_MOST_REPEATS = 200
_MOST_VALIDATION_TEXTS = 5000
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

    def __str__(self) -> str:
        return (
            f"{self.n_trials} trials; {self.best_score:.4f} on the validation rows, "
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
    trainer = Trainer(corpus, task)
    learnt, least_gain, reserve = trainer.corpus, 0.0, _CALIBRATION_COST
    if score is None:
        n_held = min(learnt.texts.size // 5, _MOST_VALIDATION_TEXTS)
        if n_held == 0:
            raise ValueError("tuning needs at least 5 labelled texts")
        held, rest = np.split(run.generator.permutation(learnt.texts.size), [n_held])
        score, learnt = (
            functools.partial(_precision, corpus=learnt, texts=held),
            learnt.select(rest),
        )
        # A smaller gain is likely chance.
        least_gain, reserve = _CHANCE / math.sqrt(n_held), reserve + _RETRAINING_COST

    def attempt(settings: Settings, until: float) -> tuple[Model, float, float]:
        started = time.monotonic()
        model = trainer.train(
            learnt, settings, replace(run, show_progress=False, epoch_losses=[], deadline=until)
        )
        return model, score(model), time.monotonic() - started

    best, default_score, seconds = attempt(trainer.settings, math.inf)
    best_score, best_settings, tried, n_repeats = (
        default_score,
        trainer.settings,
        {trainer.settings},
        0,
    )
    while (
        n_repeats < _MOST_REPEATS and (now := time.monotonic()) + (1 + reserve) * seconds < deadline
    ):
        settings = _vary(best_settings, trainer.given, task.max_bytes is not None, run.generator)
        n_repeats = n_repeats + 1 if settings in tried else 0
        if n_repeats == 0:
            tried.add(settings)
            # Only the descent can be interrupted, so some time is left for what follows it.
            with contextlib.suppress(TimeoutError, DivergenceError):
                model, trial_score, trial_seconds = attempt(
                    settings, now + (deadline - now) / (1 + reserve) - seconds / 4
                )
                if trial_score > best_score + least_gain:
                    best, best_score, best_settings, seconds = (
                        model,
                        trial_score,
                        settings,
                        trial_seconds,
                    )
                del model
    if learnt is not trainer.corpus:
        best = trainer.train(trainer.corpus, best_settings, run)
    return Outcome(trainer.finish(best, run), default_score, best_score, len(tried))


def _precision(model: Model, corpus: Corpus, texts: Array) -> float:
    ranking = Predictor(replace(model, tokenizer=None)).rank(
        corpus.spell_out(texts), 1, guess_empty=True
    )
    true = (
        corpus.labels.of_texts.take(texts)
        .renumbered(model.dictionary.label_ids(corpus.labels.names))
        .distinct()
    )
    return float((ranking.labels.items[true.owners] == true.items).sum() / len(texts))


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
