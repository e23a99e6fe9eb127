"""`FastTextClassifier`."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.base import ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from fasttext_py.compression.budget import parse_size
from fasttext_py.compression.saving import save_as_named
from fasttext_py.compute.memory import Array
from fasttext_py.estimators import records
from fasttext_py.estimators.base import TextEstimator
from fasttext_py.estimators.targets import (
    INDICATOR,
    LISTS,
    SINGLE,
    Classes,
    parsed_labels,
)
from fasttext_py.estimators.texts import as_rows, column_names
from fasttext_py.estimators.training_data import read_examples
from fasttext_py.formats.reader import read_model
from fasttext_py.formats.writer import is_named
from fasttext_py.model.model import Model
from fasttext_py.prediction.explanation import explain_calibrated, likeliest_label, top_features
from fasttext_py.prediction.probabilities import log_probabilities, logits_in_parts
from fasttext_py.tables.stored_columns import Columns
from fasttext_py.text.files import FilePath
from fasttext_py.text.spans import Spans
from fasttext_py.text.tokenizers import TokenizerChoice
from fasttext_py.training.choices import given_settings
from fasttext_py.training.classifier.early_stopping import EarlyStopping
from fasttext_py.training.classifier.pipeline import fit
from fasttext_py.training.classifier.plan import describe_choices
from fasttext_py.training.classifier.request import Algorithm, Request
from fasttext_py.training.growth import check_trainable


class FastTextClassifier(ClassifierMixin, TextEstimator):
    """A text classifier that needs no tuning, and saves as a fastText file.

    Texts are a list, array, Series or iterable of strings, or a table, whose columns are joined
    and later found by their names. Multi-label targets are a list of labels for each text, or an
    indicator matrix. A setting left at "auto" is chosen from the data, and `settings_` shows the
    choice.

    Args:
        loss: "softmax", "hs" (a label tree), "ova" (one-vs-all) or "ns" (negative sampling).
            "auto" is a softmax that trains against a sample of the labels if there are over 1,024.
        dim: The length of the hidden vector.
        epoch: Passes over the texts.
        lr: The first learning rate. It falls to zero over the run.
        word_ngrams: The longest word n-gram.
        minn, maxn: The lengths of character n-grams; none for `maxn=0`.
        bucket: How many buckets the n-grams are hashed into.
        min_count: How often a word must occur to get a row of its own.
        tokenizer: "whitespace" (fastText's), "unicode", "sentencepiece", or the path of a
            SentencePiece `.model`. fastText reads only models that use the first.
        pretrained: Word vectors to start from: a `.vec`, `.bin` or `.ftz` file, or a fitted
            `FastTextEmbedder`, which in a search's grid needs `FrozenEstimator` around it. They
            help most where examples are few.
        max_size: The most that the saved `.ftz` may take: bytes, or text such as "1MB".
        class_weight: A dict of how much each label's texts count, or "balanced" for all labels to
            count alike.
        early_stopping: Hold out `validation_fraction` of the texts, score them after each epoch,
            stop after `n_iter_no_change` epochs without a gain, and keep the best epoch.
        algorithm: "weighted" weighs the features, ties spellings and calibrates the result.
            "fasttext" trains as `train_supervised` does, and "auto" then means fastText's default.
        n_jobs: Threads, counted as in scikit-learn: None is one, and -1 is every core.
        random_state: The same seed gives the same model, on any number of threads. With
            `algorithm="fasttext"` it does so only on one.
        verbose: Show a progress bar, and each validation score.

    Attributes:
        classes_: The labels, sorted, or the names of an indicator DataFrame's columns.
        settings_: The settings in use, with each "auto" replaced by what was chosen.
        threshold_: For multi-label data, the probability above which `predict` gives one.
        loss_curve_: The mean training loss of each epoch.
        validation_scores_: With `early_stopping`, the held-out accuracy after each epoch.
        n_iter_: The epochs that `fit` ran.
    """

    _BUILT = ("_predictor", "_classes", "_label_of_class", "_class_of_label")

    def __init__(
        self,
        *,
        loss: str = "auto",
        dim: int | str = "auto",
        epoch: int | str = "auto",
        lr: float | str = "auto",
        word_ngrams: int | str = "auto",
        minn: int | str = "auto",
        maxn: int | str = "auto",
        bucket: int | str = "auto",
        min_count: int = 1,
        tokenizer: str | FilePath = "auto",
        pretrained: Any = None,
        max_size: int | str | None = None,
        class_weight: Any = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 2,
        algorithm: str = "weighted",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.loss = loss
        self.dim = dim
        self.epoch = epoch
        self.lr = lr
        self.word_ngrams = word_ngrams
        self.minn = minn
        self.maxn = maxn
        self.bucket = bucket
        self.min_count = min_count
        self.tokenizer = tokenizer
        self.pretrained = pretrained
        self.max_size = max_size
        self.class_weight = class_weight
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "FastTextClassifier":
        """Learn the labels `y` of the texts `X`.

        `sample_weight` says how much each text counts. A weight of zero leaves it out.
        """
        return self._fit(X, y, sample_weight, self._request())

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> "FastTextClassifier":
        """Learn one more batch, which may bring new words and labels. The first call is a `fit`.

        `X`, `y` and `sample_weight` are as in `fit`. `classes` may announce labels that have no
        text yet. Of the settings, later calls use `epoch`, `lr`, `min_count` and `class_weight`. A
        quantized model raises ValueError.
        """
        request, announced = self._request(), [] if classes is None else classes
        if not self.__sklearn_is_fitted__():
            if request.max_bytes is not None or request.early_stopping:
                raise ValueError(
                    "partial_fit takes neither early_stopping nor max_size, since a quantized "
                    "model cannot be trained further; give max_size to save instead"
                )
            return self._fit(X, y, sample_weight, replace(request, is_first_batch=True), announced)
        check_trainable(self._model)
        X = self._with_own_columns(X)
        run = self._new_run()
        found, corpus = read_examples(
            X, y, sample_weight, self.class_weight, run.n_threads, self._classes, announced
        )
        request = _for_classes(replace(request, max_bytes=None, early_stopping=None), found)
        self._adopt(fit(corpus, request, run, start=self._with_set_threshold()).model)
        self.loss_curve_ = [*getattr(self, "loss_curve_", []), *run.epoch_losses]
        return self

    def _request(self) -> Request:
        """The checked parameters."""
        stopping = None
        if self.early_stopping:
            stopping = EarlyStopping.of(self.validation_fraction, self.n_iter_no_change)
        return Request(
            given_settings(vars(self)),
            algorithm=Algorithm.named(self.algorithm),
            max_bytes=parse_size(self.max_size),
            tokenizer=TokenizerChoice.of(self.tokenizer),
            early_stopping=stopping,
        )

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, request: Request, announced: Any = None
    ) -> "FastTextClassifier":
        run, vectors, columns = self._new_run(), self._pretrained_vectors(), self._columns_of(X)
        classes, corpus = read_examples(
            X, y, sample_weight, self.class_weight, run.n_threads, announced=announced
        )
        reserved_bytes = records.max_bytes(self._records(columns), request.given)
        notes = Columns(column_names(X), column_names(y)).as_notes()
        request = replace(request, vectors=vectors, notes=notes, reserved_bytes=reserved_bytes)
        fitted = fit(corpus, _for_classes(request, classes), run)
        self._adopt(fitted.model)
        self._note_columns(columns)
        self.loss_curve_, self.n_iter_ = run.epoch_losses, len(run.epoch_losses)
        self.validation_scores_ = fitted.epoch_scores
        return self

    def _records(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        """The notes from which `load` restores the parameters, and these `attributes`."""
        parameters = self.get_params(deep=False)
        defaults = FastTextClassifier().get_params(deep=False)
        return {
            "parameters": records.parameters_note(parameters, defaults),
            "attributes": records.attributes_note(attributes),
        }

    def _with_set_threshold(self) -> Model:
        """The model, with any `threshold_` that the user has set."""
        model = self._model
        if self.threshold_ == model.threshold:
            return model
        if not 0 <= self.threshold_ <= 1:
            raise ValueError(f"threshold_ must be from 0 to 1, not {self.threshold_!r}")
        return replace(model, notes=model.notes | {"threshold": float(self.threshold_)})

    def predict(self, X: Any) -> Any:
        """The label of each text in `X` or, if multi-label, its labels in the form of `y`."""
        if self._is_multi_label:
            return self._classes.answers(self._predict_indicator(X))
        parts = self._map_blocks(lambda block: self._predictor.likeliest_labels(block), X)
        return self.classes_[self._class_of_label[np.concatenate([np.empty(0, np.uint32), *parts])]]

    def predict_proba(self, X: Any) -> Array:
        """For each text in `X`, each class's probability. If single-label, they sum to 1."""
        return self._from_logits(
            X, lambda logits: np.exp(log_probabilities(logits, self._is_multi_label))
        )

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba(X)`, which is always finite."""
        return self._from_logits(X, lambda logits: log_probabilities(logits, self._is_multi_label))

    def decision_function(self, X: Any) -> Array:
        """The logits of the texts `X`.

        Two classes give one logit a text. For multi-label data, a logit is positive where
        `predict` gives the label.
        """
        logits = self._from_logits(X, lambda logits: logits)
        if self._is_multi_label:
            return logits - logit(self.threshold_)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the texts `X`, by `sample_weight`, that get exactly their labels `y`."""
        predicted, y = self.predict(X), parsed_labels(y)
        if self._classes.form == LISTS:
            is_right = [set(mine) == set(true) for mine, true in zip(predicted, y, strict=True)]
            return float(np.average(is_right, weights=sample_weight))
        if self._classes.form == INDICATOR and not sparse.issparse(y):
            y = self._classes.aligned(y)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def explain(self, text: Any, label: Any = None) -> list[tuple[str, float]]:
        """Each word of `text` with its contribution to `label`, by default the likeliest.

        `text` may be a table's row: a Series, a dict, a tuple or a table of one row. The
        contributions add up to the label's logit; the last, of `</s>`, is the bias. An n-gram of
        words is split evenly among them.
        """
        model = self._model
        (encoded,) = self._map_blocks(lambda block: block.to_list()[0], as_rows(text))
        chosen = (
            likeliest_label(self._predictor, encoded)
            if label is None
            else self._classes.label_id(model, label)
        )
        return explain_calibrated(self._predictor, encoded, chosen, self._is_multi_label)

    def top_features(self, label: Any, k: int = 20) -> list[tuple[str, float]]:
        """The `k` words that `label` relies on most, each with its strength."""
        model = self._model
        return top_features(self._predictor, self._classes.label_id(model, label), k)

    def save(self, path: FilePath, max_size: int | str | None = None) -> None:
        """Write a fastText file at `path`: a `.ftz` is pruned and quantized, a `.bin` is exact.

        `max_size` prunes a `.ftz` further. Giving it to the constructor instead loses less.
        """
        check_is_fitted(self)
        model = self._with_set_threshold()
        model = replace(model, notes=model.notes | self._records(vars(self)))
        if max_size is None and model.is_quantized and is_named(path, ".ftz"):
            max_size = self.max_size
        save_as_named(model, path, parse_size(max_size), self._n_threads)

    @classmethod
    def load(cls, path: FilePath, mmap: bool = False) -> "FastTextClassifier":
        """Open any fastText classifier at `path`, which may be compressed, or `hf://org/repo/file`.

        With `mmap`, large matrices stay in the file, which then must not be overwritten.
        """
        model = read_model(path, mmap)
        if not model.is_supervised:
            raise ValueError(f"{path} holds word vectors, not a classifier")
        classifier = cls()
        classifier._adopt(model)
        attributes = records.recorded_attributes(model)
        if "lr" in attributes:
            classifier.settings_["lr"] = attributes.pop("lr")
        else:
            del classifier.settings_["lr"]  # fastText's format has no place for it
        for name, value in attributes.items():
            setattr(classifier, name, value)
        names = classifier.get_params(deep=False)
        return classifier.set_params(
            **records.recorded_parameters(model, classifier.classes_, names)
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def __sklearn_clone__(self) -> "FastTextClassifier":
        """scikit-learn would clone a pretrained embedder too, and lose its vectors."""
        return super().__sklearn_clone__().set_params(pretrained=self.pretrained)

    def _pretrained_vectors(self) -> Model | None:
        source = self.pretrained
        source = source.estimator if isinstance(source, FrozenEstimator) else source
        if isinstance(source, TextEstimator):
            return source._model
        if source is not None and not isinstance(source, str | os.PathLike):
            raise ValueError(
                f"pretrained must be a path or a fitted FastTextEmbedder, not {source!r:.60}"
            )
        return None if source is None else read_model(source)

    def _adopt(self, model: Model) -> None:
        self._classes = Classes.of_model(model)
        super()._adopt(model)
        self._label_of_class = model.dictionary.label_ids(self._classes.names)
        self._class_of_label = np.argsort(self._label_of_class)
        self.classes_ = self._classes.values
        self.settings_ = describe_choices(model)
        self.threshold_ = model.threshold

    @property
    def _is_multi_label(self) -> bool:
        return self._model.is_supervised and self._classes.form != SINGLE

    def _map_logits(self, X: Any, convert: Callable[[Array], Any]) -> list[Any]:
        def convert_block(block: Spans) -> list[Any]:
            parts = logits_in_parts(self._predictor, block, self._is_multi_label)
            return [convert(logits.take(self._label_of_class, axis=1)) for logits in parts]

        parts = [part for parts in self._map_blocks(convert_block, X) for part in parts]
        return parts or [convert(np.empty((0, len(self.classes_))))]

    def _from_logits(self, X: Any, convert: Callable[[Array], Array]) -> Array:
        return np.concatenate(self._map_logits(X, convert))

    def _predict_indicator(self, X: Any) -> Any:
        least = logit(self.threshold_)
        return sparse.vstack(
            self._map_logits(X, lambda logits: sparse.csr_matrix(logits > least, dtype=int)), "csr"
        )


def _for_classes(request: Request, classes: Classes) -> Request:
    notes, arrays = classes.record()
    multi_label = classes.form != SINGLE
    notes = request.notes | notes | {"multi_label": multi_label}
    return replace(request, multi_label=multi_label, notes=notes, arrays=arrays)
