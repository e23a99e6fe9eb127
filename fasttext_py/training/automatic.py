"""From a corpus to a finished classifier: settings, training, size limit and calibration."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fasttext_py.compression.budget import Coding, compress, prune_to_budget
from fasttext_py.compute.memory import Array
from fasttext_py.formats.trailer import LISTING_BYTES, trailer_bytes
from fasttext_py.model.calibration import FEATURES, ROWS
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss, Settings
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.tokenizers import WHITESPACE, Tokenizer, TokenizerChoice
from fasttext_py.training.choices import choose_settings
from fasttext_py.training.holdout import HeldOut, fit_calibration, score_held_out
from fasttext_py.training.pretrained import blend_in, subwords_of
from fasttext_py.training.recipe import retrain_weighted, train_weighted
from fasttext_py.training.run import Run
from fasttext_py.training.supervised import train_like_fasttext

_SAMPLED_TEXTS = 500
_RETRAINING_EPOCHS, _RETRAINING_RATE = 2, 0.3


@dataclass(frozen=True)
class Task:
    """What the user asked for."""

    given: Mapping[str, Any]
    multi_label: bool
    max_bytes: int | None = None
    tokenizer: TokenizerChoice = field(default_factory=lambda: TokenizerChoice(WHITESPACE))
    vectors: Model | None = None
    # To be stored with the model, within `max_bytes`.
    notes: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)

    def tokenize(self, corpus: Corpus) -> tuple[Tokenizer | None, Corpus]:
        """Left to choose, a classifier splits texts as its pretrained vectors did."""
        if self.tokenizer.name == "auto" and self.vectors is not None and self.vectors.tokenizer:
            return self.vectors.tokenizer, self.vectors.tokenizer.split_corpus(corpus)
        return self.tokenizer.apply(corpus)


def train_classifier(corpus: Corpus, task: Task, run: Run) -> Model:
    """Train on all of `corpus`. Under a size limit the model comes back quantized."""
    trainer = Trainer(corpus, task)
    return trainer.finish(trainer.train(trainer.corpus, trainer.settings, run), run)


def train_as_given(corpus: Corpus, task: Task, run: Run) -> Model:
    """Train with fastText's own algorithm, and with its defaults for what is not given."""
    defaults: dict[str, Any] = {"loss": Loss.ova if task.multi_label else Loss.softmax}
    if task.vectors is not None:
        defaults["dim"] = task.vectors.settings.dim
    tokenizer, corpus = task.tokenize(corpus)
    model = train_like_fasttext(corpus, Settings(**defaults | dict(task.given)), run, task.vectors)
    model = replace(model, tokenizer=tokenizer, notes=task.notes, arrays=task.arrays)
    return model if task.max_bytes is None else compress(model, task.max_bytes, run.n_threads)


class Trainer:
    """A task's corpus, tokenised once, and its chosen settings."""

    def __init__(self, corpus: Corpus, task: Task) -> None:
        self.task = task = replace(task, notes=task.notes | {"multi_label": task.multi_label})
        self._tokenizer, self.corpus = task.tokenize(corpus)
        self.given = dict(task.given)
        if task.vectors is not None and not {"minn", "maxn", "bucket"} & self.given.keys():
            self.given |= subwords_of(task.vectors)
        extra_bytes = trailer_bytes(
            task.notes | {"label_prefix": self.given.get("label", Settings.label)}, task.arrays
        )
        extra_bytes += LISTING_BYTES + len(self._tokenizer.pieces_model) if self._tokenizer else 0
        self.settings = choose_settings(self.corpus, self.given, task.max_bytes, extra_bytes)

    def train(self, corpus: Corpus, settings: Settings, run: Run) -> Model:
        """An uncalibrated model of `corpus`, which is this trainer's or a part of it."""
        task = self.task
        model = train_weighted(corpus, settings, task.multi_label, run)
        if task.vectors is not None:
            model = blend_in(model, task.vectors, corpus, run.n_threads)
        model = replace(
            model, tokenizer=self._tokenizer, notes=task.notes, arrays=model.arrays | task.arrays
        )
        if task.max_bytes is None:
            return model
        coding = Coding.for_model(model, is_limited=True)
        model = prune_to_budget(model, coding, coding.row_budget(task.max_bytes), run.n_threads)
        briefly = replace(settings, epoch=_RETRAINING_EPOCHS, lr=_RETRAINING_RATE * settings.lr)
        model = retrain_weighted(
            model, corpus, briefly, task.multi_label, replace(run, epoch_losses=[])
        )
        return coding.apply(model, run.n_threads)

    def finish(self, model: Model, run: Run) -> Model:
        """Calibrate a model of the whole corpus, by training others like it on parts."""
        quietly = replace(run, show_progress=False, epoch_losses=[])

        def train_pilot(part: Corpus) -> Model:
            return replace(self.train(part, model.settings, quietly), tokenizer=None)

        held_out = score_held_out(self.corpus, train_pilot, self.task.multi_label, run.generator)
        # The corpus is split already.
        calibrated = _calibrated(
            replace(model, tokenizer=None), self.corpus, held_out, self.task.multi_label
        )
        return replace(calibrated, tokenizer=self._tokenizer)


def _calibrated(model: Model, corpus: Corpus, held_out: HeldOut | None, multi_label: bool) -> Model:
    n_texts, loss = corpus.texts.size, model.settings.loss
    sample = corpus.spell_out(np.arange(0, n_texts, -(-n_texts // _SAMPLED_TEXTS)))
    counts = Predictor(model).vectorizer.encode(sample)[1]
    typical = np.median(counts[:, FEATURES], keepdims=True)
    # Flat losses train on a sum over the root of its length, where fastText takes the mean.
    exponent = 0.0 if loss == Loss.hs else 0.5
    calibration = fit_calibration(held_out, exponent, float(typical[0]), multi_label)
    model = replace(model, calibration=calibration)
    if loss != Loss.softmax:
        return model
    # For readers that ignore the calibration, the rows themselves suit a typical text.
    kept_share = (counts[:, ROWS].sum() + 1) / (counts[:, FEATURES].sum() + 1)
    return model.with_scaled_scores(float(calibration.factors(typical)[0] * kept_share))
