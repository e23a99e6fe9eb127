"""From a corpus to a finished classifier: settings, training, size limit and calibration."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from fasttext_py.compression.budget import Coding, compress, prune_to_budget
from fasttext_py.compression.pruning import row_norms
from fasttext_py.compute.memory import Array
from fasttext_py.formats.trailer import LISTING_BYTES, trailer_bytes
from fasttext_py.model.calibration import Calibration
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss, Settings
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.shard import Shard
from fasttext_py.text.tokenizers import WHITESPACE, Tokenizer, TokenizerChoice
from fasttext_py.training.classifier.choices import (
    choose_settings,
    suitable_subwords,
    usual_schedule,
)
from fasttext_py.training.classifier.descent import Descender, descend
from fasttext_py.training.classifier.early_stopping import EarlyStopping
from fasttext_py.training.classifier.holdout import calibrate, score_held_out, score_unseen
from fasttext_py.training.classifier.plain import continue_like_fasttext, train_like_fasttext
from fasttext_py.training.classifier.pretrained import blend_in, warn_if_foreign
from fasttext_py.training.classifier.recipe import (
    can_continue_weighted,
    continue_weighted,
    retrain_weighted,
    train_weighted,
)
from fasttext_py.training.pretrained import subwords_of
from fasttext_py.training.run import Run

MOST_VALIDATION_TEXTS = 5000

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
    stopping: EarlyStopping | None = None
    is_first_batch: bool = False  # more texts will come, and need buckets

    def tokenize(self, corpus: Corpus) -> tuple[Tokenizer | None, Corpus]:
        """Left to choose, a classifier splits texts as its pretrained vectors did."""
        if self.tokenizer.name == "auto" and self.vectors is not None and self.vectors.tokenizer:
            return self.vectors.tokenizer, self.vectors.tokenizer.split_corpus(corpus)
        return self.tokenizer.apply(corpus)

    def plan(self, corpus: Corpus, run: Run) -> tuple[Corpus, Descender]:
        """The texts to learn from, and how to descend."""
        if self.stopping is None:
            return corpus, descend
        held, rest = corpus.hold_out(self.stopping.share, corpus.n_texts, run.generator)
        return rest, functools.partial(self.stopping.descend, held)


def train_classifier(corpus: Corpus, task: Task, run: Run) -> Model:
    """Train with the weighted recipe. Under a size limit the model comes back quantized."""
    trainer, corpus = Trainer.of(corpus, task)
    corpus, descender = task.plan(corpus, run)
    return trainer.finish(trainer.train(corpus, run, descender), corpus, run)


def train_as_given(corpus: Corpus, task: Task, run: Run) -> Model:
    """Train with fastText's own algorithm, and with its defaults for what is not given."""
    defaults: dict[str, Any] = {"loss": Loss.ova if task.multi_label else Loss.softmax}
    if task.vectors is not None:
        defaults["dim"] = task.vectors.settings.dim
    tokenizer, corpus = task.tokenize(corpus)
    corpus, descender = task.plan(corpus, run)
    model = train_like_fasttext(
        corpus, Settings(**defaults | dict(task.given)), run, task.vectors, descender
    )
    model = replace(
        model,
        tokenizer=tokenizer,
        notes=task.notes | {"multi_label": task.multi_label},
        arrays=task.arrays,
    )
    return model if task.max_bytes is None else compress(model, task.max_bytes, run.n_threads)


def continue_classifier(model: Model, corpus: Corpus, task: Task, run: Run) -> Model:
    """Train a copy of `model` on more texts, in the way that it was trained as far as it tells."""
    corpus = model.tokenize(corpus)
    given = {
        name: value for name, value in task.given.items() if name in ("epoch", "lr", "min_count")
    }
    if not can_continue_weighted(model):
        settings = replace(replace(model.settings, epoch=Settings.epoch, lr=Settings.lr), **given)
        trained = continue_like_fasttext(model, corpus, settings, run)
    else:
        settings = replace(model.settings, **usual_schedule(model.settings.loss) | given)
        trained = continue_weighted(model, corpus, settings, task.multi_label, run)
        trained = _scaled_like(trained, model)
        # The new texts are held out from the old model, at no cost.
        if held_out := score_unseen(model, corpus.shards[0], task.multi_label):
            trained = _calibrated(
                trained, *calibrate(trained, corpus.shards[0], held_out, task.multi_label)
            )
    return replace(trained, notes=model.notes | task.notes, arrays=trained.arrays | task.arrays)


@dataclass(frozen=True)
class Trainer:
    """A task with its tokenizer and its chosen settings."""

    task: Task
    tokenizer: Tokenizer | None
    settings: Settings

    @classmethod
    def of(cls, corpus: Corpus, task: Task) -> tuple["Trainer", Corpus]:
        """The trainer for `corpus`, and the corpus in its tokens."""
        given, (tokenizer, corpus) = dict(task.given), task.tokenize(corpus)
        if task.vectors is not None:
            warn_if_foreign(task.vectors, corpus)
            if not {"minn", "maxn", "bucket"} & given.keys():
                given |= suitable_subwords(corpus, subwords_of(task.vectors))
        task = replace(task, given=given, notes=task.notes | {"multi_label": task.multi_label})
        extra_bytes = trailer_bytes(
            task.notes | {"label_prefix": given.get("label", Settings.label)}, task.arrays
        )
        extra_bytes += LISTING_BYTES + len(tokenizer.pieces_model) if tokenizer else 0
        given = ({"bucket": Settings.bucket} if task.is_first_batch else {}) | given
        return cls(
            task,
            tokenizer,
            choose_settings(corpus, given, task.multi_label, task.max_bytes, extra_bytes),
        ), corpus

    def train(self, corpus: Corpus, run: Run, descender: Descender = descend) -> Model:
        """An uncalibrated model of `corpus`, which is in this trainer's tokens."""
        task, settings = self.task, self.settings
        model = train_weighted(corpus, settings, task.multi_label, run, descender)
        if task.vectors is not None:
            model = blend_in(model, task.vectors, corpus.shards[0], run.n_threads)
        model = replace(
            model, tokenizer=self.tokenizer, notes=task.notes, arrays=model.arrays | task.arrays
        )
        if task.max_bytes is None:
            return model
        coding = Coding.for_model(model, is_limited=True)
        model = prune_to_budget(model, coding, coding.row_budget(task.max_bytes), run.n_threads)
        if not task.multi_label:  # with several labels a text it loses more than it gains
            briefly = replace(settings, epoch=_RETRAINING_EPOCHS, lr=_RETRAINING_RATE * settings.lr)
            model = retrain_weighted(model, corpus, briefly, run.quietly())
        return coding.apply(model, run.n_threads)

    def finish(self, model: Model, corpus: Corpus, run: Run) -> Model:
        """Calibrate a model of `corpus`, by training others like it on parts."""
        n_texts, multi_label = corpus.n_texts, self.task.multi_label
        is_limited = self.task.max_bytes is not None

        def train_pilot(part: Corpus) -> Model:
            return replace(self.train(part, run.quietly()), tokenizer=None)

        def fit(shard: Shard) -> tuple[Calibration, float]:
            held_out = score_held_out(
                shard, n_texts, train_pilot, multi_label, is_limited, run.generator
            )
            return calibrate(model, shard, held_out, multi_label)

        return _calibrated(model, *corpus.shards.on_first(fit))


def _calibrated(model: Model, calibration: Calibration, factor: float) -> Model:
    return replace(model, calibration=calibration).with_scaled_scores(factor)


def _scaled_like(trained: Model, earlier: Model) -> Model:
    """The model with output rows as long as those for which its calibration was made."""
    if trained.settings.loss == Loss.hs:
        return trained
    factor = row_norms(earlier.output).mean() / row_norms(trained.output).mean()
    return replace(trained.with_scaled_scores(float(factor)), calibration=earlier.calibration)
