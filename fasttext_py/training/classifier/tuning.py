"""Searches near the default settings for better ones, within a time limit."""

import contextlib
import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fasttext_py.model.model import Model
from fasttext_py.model.settings import Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.training.classifier.pipeline import Fitted, fit_plan, validation_model
from fasttext_py.training.classifier.plan import Plan
from fasttext_py.training.classifier.request import Request
from fasttext_py.training.classifier.splitting import N_FOLDS, Splitter
from fasttext_py.training.classifier.validation import Validation
from fasttext_py.training.progress import DivergenceError
from fasttext_py.training.run import Run

# Bounding each setting bounds the memory too.
_SCALED = {"lr": (0.05, 20.0), "epoch": (2, 50), "dim": (2, 256), "bucket": (10_000, 4_000_000)}
_SUBWORDS = [(0, 0), (1, 2), (1, 3), (1, 4), (2, 4), (2, 5), (3, 5), (3, 6), (1, 5)]
_MAX_WORD_NGRAMS = 4
_MAX_REPEATS = 200
_CHANCE = 0.3  # a gain below this over the root of the held-out texts is likely chance
_MAX_HELD_TEXTS = 5000
# The time of the last fit, as a multiple of a trial's that learnt without the held-out texts.
_LAST_FIT_COST = 2.5


@dataclass(frozen=True)
class Outcome:
    """The tuned model, and how the search went."""

    fitted: Fitted
    default_score: float
    best_score: float
    n_trials: int

    def __str__(self) -> str:
        return (
            f"trials: {self.n_trials}; {self.best_score:.4f} on the validation rows, "
            f"against {self.default_score:.4f} by default"
        )


def tune(
    corpus: Corpus,
    request: Request,
    deadline: float,
    run: Run,
    score: Callable[[Model], float] | None = None,
) -> Outcome:
    """Train until `deadline` on the monotonic clock. The defaults are tried however long they take.

    Without `score`, precision at one on a part of `corpus` decides; the result learns all of it.
    """
    plan, corpus = Plan.of(corpus, request)
    splitter, min_gain, reserve = None, 0.0, 0.0
    if score is None:
        if corpus.n_texts < N_FOLDS:
            raise ValueError(f"tuning needs at least {N_FOLDS} labelled texts")
        splitter = Splitter(corpus, run.generator)
        held, rest = splitter.split(min(splitter.n_distinct // N_FOLDS, _MAX_HELD_TEXTS))
        min_gain, reserve = _CHANCE / math.sqrt(held.texts.size), _LAST_FIT_COST

    def attempt(settings: Settings, until: float) -> _Trial:
        started, trial_plan = time.monotonic(), replace(plan, settings=settings)
        trial_run = replace(run.quietly(), deadline=until)
        if score is not None:
            fitted = fit_plan(trial_plan, corpus, trial_run)
            return _Trial(settings, fitted, score(fitted.model), time.monotonic() - started)
        model = validation_model(trial_plan, rest, trial_run)
        validation = Validation.of(model, held)
        precision = validation.held_out.precision_at_one
        return _Trial(settings, Fitted(model, validation), precision, time.monotonic() - started)

    best = attempt(plan.settings, math.inf)
    default_score, tried, n_repeats = best.score, {best.settings}, 0
    fixed, is_size_limited = _fixed_settings(request), request.max_bytes is not None
    while n_repeats < _MAX_REPEATS and time.monotonic() + (1 + reserve) * best.seconds < deadline:
        settings = _vary(best.settings, fixed, is_size_limited, run.generator)
        n_repeats = n_repeats + 1 if settings in tried else 0
        if n_repeats == 0:
            tried.add(settings)
            # Only the optimizer can be interrupted, so some time is left for what follows it.
            now = time.monotonic()
            until = now + (deadline - now) / (1 + reserve) - best.seconds / 4
            with contextlib.suppress(TimeoutError, DivergenceError):
                trial = attempt(settings, until)
                best = trial if trial.score > best.score + min_gain else best
    fitted = best.fitted
    if splitter is not None and fitted.validation is not None:
        validation = replace(
            fitted.validation, n_checked=splitter.n_texts, n_copies=splitter.n_copies
        )
        model = fit_plan(replace(plan, settings=best.settings), corpus, run).model
        fitted = Fitted(model, validation)
    return Outcome(fitted, default_score, best.score, len(tried))


def _fixed_settings(request: Request) -> set[str]:
    """Pretrained vectors decide the subwords too."""
    return {*request.given, *(("minn", "maxn", "bucket") if request.vectors else ())}


class _Trial(NamedTuple):
    settings: Settings
    fitted: Fitted
    score: float
    seconds: float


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
    proposals.append({"word_ngrams": int(generator.integers(1, _MAX_WORD_NGRAMS + 1))})
    proposals.append(
        dict(zip(("minn", "maxn"), _SUBWORDS[generator.integers(len(_SUBWORDS))], strict=True))
    )
    for proposal in proposals:
        if generator.random() < 1 / 3 and not any(name in fixed for name in proposal):
            settings = replace(settings, **proposal)
    return settings if settings.bucket else replace(settings, maxn=0, minn=0, word_ngrams=1)
