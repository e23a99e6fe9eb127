"""`FastTextClassifier`."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from fasttext_py.compression.budget import parse_size
from fasttext_py.compression.saving import save_as_named
from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import spans_of
from fasttext_py.estimators.base import TextEstimator
from fasttext_py.estimators.targets import LISTS, SINGLE, Classes, read_targets
from fasttext_py.estimators.texts import as_texts
from fasttext_py.formats.reader import read_model
from fasttext_py.formats.vec import read_vectors
from fasttext_py.model.model import Model
from fasttext_py.prediction.probabilities import log_probabilities, logits_of
from fasttext_py.text.corpus import read_corpus
from fasttext_py.text.files import FilePath
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.text.spans import Spans, text_blocks
from fasttext_py.text.tokenizers import TokenizerChoice
from fasttext_py.training.automatic import Task, train_as_given, train_classifier
from fasttext_py.training.choices import describe_choices, given_settings

_ALGORITHMS = {"weighted": train_classifier, "fasttext": train_as_given}
_MOST_LOGITS_AT_ONCE = 1 << 20


class FastTextClassifier(ClassifierMixin, TextEstimator):
    """A text classifier that needs no tuning, and saves as a fastText file.

    Texts are a list, array, Series or iterable of strings, or a table of text columns, which are
    joined. Labels are one a text, a list a text, or an indicator matrix.

    Args:
        loss: "softmax", "hs" (a label tree), "ova" (one-vs-all) or "ns" (negative sampling).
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
            `FastTextEmbedder`. They help most where examples are few.
        max_size: The most that the saved `.ftz` may take: bytes, or text such as "1MB".
        algorithm: "weighted" weighs the features, ties spellings and calibrates the result.
            "fasttext" trains as `train_supervised` does, and "auto" then means fastText's default.
        n_jobs: Threads, counted as in scikit-learn: None is one, and -1 is every core.
        random_state: With one thread, the same seed gives the same model.
        verbose: Show a progress bar.

    Attributes:
        classes_: The labels, sorted.
        settings_: The settings in use, with each "auto" replaced by what was chosen.
        threshold_: With several labels a text, the probability above which `predict` gives one.
        loss_curve_: The mean training loss of each epoch.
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
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> "FastTextClassifier":
        """Learn the labels `y` of the texts `X`."""
        given, max_bytes, run = (
            given_settings(vars(self)),
            parse_size(self.max_size),
            self._new_run(),
        )
        if self.algorithm not in list(_ALGORITHMS):
            raise ValueError(f"algorithm must be 'weighted' or 'fasttext', not {self.algorithm!r}")
        tokenizer, vectors = TokenizerChoice.of(self.tokenizer), self._pretrained_vectors()
        texts = as_texts(X)
        classes, labels = read_targets(y)
        corpus = read_corpus(text_blocks(texts), LABEL_PREFIX, run.n_threads)
        if corpus.texts.size != labels.of_texts.size:
            raise ValueError(
                f"there are {corpus.texts.size} texts, but labels for {labels.of_texts.size}"
            )
        if not corpus.has_words:
            raise ValueError("every text is empty")
        task = Task(given, classes.form != SINGLE, max_bytes, tokenizer, vectors, *classes.record())
        self._adopt(_ALGORITHMS[self.algorithm](replace(corpus, labels=labels), task, run))
        self._note_columns(X)
        self.loss_curve_ = run.epoch_losses
        return self

    def predict(self, X: Any) -> Any:
        """The label of each text or, with several labels a text, its labels in the form of `y`."""
        if self._is_multi_label:
            return self._classes.answers(self._predict_indicator(X))
        parts = self._map_blocks(
            lambda block: self._predictor.rank(block, 1, guess_empty=True).labels.items, X
        )
        return self.classes_[self._class_of_label[np.concatenate([np.empty(0, np.uint32), *parts])]]

    def predict_proba(self, X: Any) -> Array:
        """Each text's probability of each class. With one label a text they sum to 1."""
        return self._from_logits(
            X, lambda logits: np.exp(log_probabilities(logits, self._is_multi_label))
        )

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`, which is always finite."""
        return self._from_logits(X, lambda logits: log_probabilities(logits, self._is_multi_label))

    def decision_function(self, X: Any) -> Array:
        """Logits: one a text for two classes, and positive where `predict` gives one of several."""
        logits = self._from_logits(X, lambda logits: logits)
        if self._is_multi_label:
            return logits - logit(self.threshold_)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of texts whose labels are all predicted right."""
        predicted = self.predict(X)
        if self._classes.form == LISTS:
            is_right = [set(mine) == set(true) for mine, true in zip(predicted, y, strict=True)]
            return float(np.average(is_right, weights=sample_weight))
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def save(self, path: FilePath, max_size: int | str | None = None) -> None:
        """Write a file that fastText reads: a `.ftz` is pruned and quantized, a `.bin` is exact.

        `max_size` prunes a `.ftz` further. Giving it to the constructor instead loses less.
        """
        save_as_named(self._model, path, parse_size(max_size), self._n_threads)

    @classmethod
    def load(cls, path: FilePath, mmap: bool = True) -> "FastTextClassifier":
        """Open any fastText classifier. With `mmap`, a large matrix is read from it as needed."""
        model = read_model(path, mmap)
        if not model.is_supervised:
            raise ValueError(f"{path} holds word vectors, not a classifier")
        classifier = cls()
        classifier._adopt(model)
        # The file has no learning rate, and fastText's epochs go with fastText's.
        del classifier.settings_["lr"]
        kept = {name: value for name, value in classifier.settings_.items() if name != "epoch"}
        return classifier.set_params(**kept)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def __sklearn_clone__(self) -> "FastTextClassifier":
        """scikit-learn would clone a pretrained embedder too, and lose its vectors."""
        return super().__sklearn_clone__().set_params(pretrained=self.pretrained)

    def _pretrained_vectors(self) -> Model | None:
        source = self.pretrained
        if isinstance(source, TextEstimator):
            return source._model
        if source is not None and not isinstance(source, str | os.PathLike):
            raise ValueError(
                f"pretrained must be a path or a fitted FastTextEmbedder, not {source!r:.60}"
            )
        return None if source is None else read_vectors(source)

    def _adopt(self, model: Model) -> None:
        self._classes = Classes.of_model(model)
        super()._adopt(model)
        self._label_of_class = model.dictionary.label_ids(self._classes.names)
        self._class_of_label = np.argsort(self._label_of_class)
        self.classes_ = self._classes.values
        self.settings_ = describe_choices(model)
        self.threshold_ = 0.5 if model.calibration is None else model.calibration.threshold

    @property
    def _is_multi_label(self) -> bool:
        return self._model.is_supervised and self._classes.form != SINGLE

    def _map_logits(self, X: Any, convert: Callable[[Array], Any]) -> list[Any]:
        def convert_block(block: Spans) -> list[Any]:
            spans = spans_of(block.size, max(1, _MOST_LOGITS_AT_ONCE // len(self.classes_)))
            parts = (
                logits_of(self._predictor, block.select(slice(*span)), self._is_multi_label)
                for span in spans
            )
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
