"""The model object of fastText's Python interface."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fasttext_py.api.arguments import run_of
from fasttext_py.compression.pruning import prune, row_norms
from fasttext_py.compression.quantization import quantize
from fasttext_py.formats.reader import model_from_bytes, read_model
from fasttext_py.formats.writer import model_to_bytes, refuse_pruned_bin, write_model
from fasttext_py.model.model import Model
from fasttext_py.model.settings import check_integer
from fasttext_py.prediction.evaluation import evaluate
from fasttext_py.prediction.predictor import ALL_LABELS, Predictor, join_rankings
from fasttext_py.text.corpus import read_labelled_file
from fasttext_py.text.files import FilePath
from fasttext_py.text.spans import checked_text, decode, text_blocks
from fasttext_py.training.supervised import retrain as retrain_model


class _FastText:
    """A trained or loaded model."""

    def __init__(self, model_path: FilePath, mmap: bool = True) -> None:
        self._adopt(read_model(model_path, mmap))

    @classmethod
    def of(cls, model: Model) -> "_FastText":
        """Wrap an engine model."""
        wrapper = cls.__new__(cls)
        wrapper._adopt(model)
        return wrapper

    def _adopt(self, model: Model) -> None:
        self._model, self._predictor = model, Predictor(model)
        self._label_names = np.array([decode(label) for label in model.dictionary.labels], object)
        self._lost_rows = model.dictionary.is_pruned

    def __getstate__(self) -> dict[str, Any]:
        return {"model": model_to_bytes(self._model)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._adopt(model_from_bytes(state["model"]))

    @property
    def labels(self) -> list[str]:
        """The labels, with their prefix."""
        return list(self._label_names)

    def predict(self, text: str | Iterable[str], k: int = 1, threshold: float = 0.0) -> Any:
        """The `k` likeliest labels that reach `threshold`, and their probabilities."""
        predictor = self._predictor
        if isinstance(text, str):
            ids, probabilities = predictor.rank_one(checked_text(text, 0), k, threshold, ALL_LABELS)
            return tuple(self._label_names[ids].tolist()), probabilities
        ranking = join_rankings(
            [predictor.rank(block, k, threshold) for block in text_blocks(text)]
        )
        labels, probabilities = ranking
        return labels.cut(self._label_names[labels.items].tolist()), labels.cut(probabilities)

    def test(self, path: FilePath, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of labelled lines in a file, and the precision and recall on them."""
        evaluation = evaluate(self._predictor, path, k, threshold)
        return evaluation.n_texts, *evaluation.scores()[:2]

    def quantize(
        self,
        input: FilePath | None = None,
        qout: bool = False,
        cutoff: int = 0,
        retrain: bool = False,
        epoch: int | None = None,
        lr: float | None = None,
        thread: int | None = None,
        verbose: int | None = None,
        dsub: int = 2,
        qnorm: bool = False,
    ) -> None:
        """Compress the model in place.

        Args:
            input: The training file, which `retrain` needs.
            qout: Quantize the output rows too.
            cutoff: Keep only this many input rows, the longest; 0 keeps all.
            retrain: After a cutoff, train the remaining rows again.
            epoch, lr: For retraining; by default the model's own.
            thread: The number of threads; by default all cores but one.
            verbose: 2 shows a progress bar while retraining.
            dsub: How many columns share one byte.
            qnorm: Store each row's length apart from its direction.
        """
        model, run = self._model, run_of(0, thread, verbose or 0)
        given: dict[str, Any] = {
            name: value for name, value in (("epoch", epoch), ("lr", lr)) if value is not None
        }
        check_integer("dsub", dsub, 1)
        if retrain and (input is None or not model.is_supervised):
            raise ValueError("retrain needs a classifier, and its training file as input")
        is_cut = 0 < check_integer("cutoff", cutoff, 0) < model.n_input_rows
        if is_cut:
            model = prune(model, cutoff, row_norms(model.input, run.n_threads))
            if retrain and input is not None:
                settings = replace(model.settings, **given).checked()
                corpus = read_labelled_file(input, settings.label, run.n_threads)
                model = retrain_model(model, corpus, settings, run)
        lost_rows = self._lost_rows or is_cut
        self._adopt(quantize(model, dsub, qnorm, qout, run.n_threads))
        self._lost_rows = lost_rows

    def is_quantized(self) -> bool:
        """Whether the model is compressed."""
        return self._model.is_quantized

    def save_model(self, path: FilePath) -> None:
        """Write the model as it is: only `quantize` compresses it, whatever the file's name."""
        if self._lost_rows:
            refuse_pruned_bin(path)
        write_model(self._model, path)


def load_model(path: FilePath, mmap: bool = True) -> _FastText:
    """Open a `.bin` or `.ftz` file. With `mmap`, large matrices are read from it as needed."""
    return _FastText(path, mmap)
