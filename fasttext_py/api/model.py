"""The model object of fastText's Python interface."""

from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

from fasttext_py.api.arguments import run_of
from fasttext_py.api.labelling import LabelMethods
from fasttext_py.api.state import with_errors
from fasttext_py.api.words import WordMethods
from fasttext_py.compression.pruning import prune
from fasttext_py.compression.quantization import quantize
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.formats.reader import read_model
from fasttext_py.formats.writer import refuse_pruned_bin, write_model
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.matrix import count_rows, take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import MAX_DIM, check_integer
from fasttext_py.text.corpus import read_labelled_file
from fasttext_py.text.files import FilePath
from fasttext_py.text.spans import text_blocks
from fasttext_py.training.classifier.pipeline import fit
from fasttext_py.training.classifier.request import Request


class _FastText(LabelMethods, WordMethods):
    """A trained or loaded model. Any number of threads may use it at once.

    `model_path` and `mmap` are as in `load_model`.
    """

    def __init__(self, model_path: FilePath, mmap: bool = False) -> None:
        self._adopt(read_model(model_path, mmap))

    @classmethod
    def of(cls, model: Model, **arguments: Any) -> "_FastText":
        """Wrap an engine `model`, with the `arguments` that it does not hold itself."""
        wrapper = cls.__new__(cls)
        wrapper._adopt(model, **arguments)
        return wrapper

    @property
    def f(self) -> "_Handle":
        """The calls that programs make on fastText's native object."""
        return _Handle(self)

    def get_input_matrix(self) -> Array:
        """A copy of the input rows: the words', then every bucket's."""
        self._refuse_quantized()
        return self._model.input_rows(np.arange(self._model.n_input_rows))

    def get_output_matrix(self) -> Array:
        """A copy of the output rows."""
        self._refuse_quantized()
        return take_rows(self._model.output).copy()

    def set_matrices(self, input_matrix: Array, output_matrix: Array) -> None:
        """Take copies of `input_matrix` and `output_matrix`, which may have another `dim`.

        A quantized model becomes an exact one again, and needs a row for every bucket.
        """
        model = self._model
        inputs, outputs = (
            np.asarray(input_matrix, np.float32),
            np.asarray(output_matrix, np.float32),
        )
        n_words = model.dictionary.words.size
        dim = check_integer("the number of columns", inputs.shape[-1], 1, MAX_DIM)
        expected = (n_words + model.settings.bucket, dim), (count_rows(model.output), dim)
        if (inputs.shape, outputs.shape) != expected:
            raise ValueError(
                f"expected matrices of the shapes {expected}, not {inputs.shape, outputs.shape}"
            )
        if not (np.isfinite(inputs).all() and np.isfinite(outputs).all()):
            raise ValueError("the matrices must be finite")
        dictionary = replace(
            model.dictionary, buckets=BucketIndex.complete(n_words), is_pruned=False
        )
        rows = Rows.of(inputs, pad=False), Rows.of(outputs)
        changed = Model(
            replace(model.settings, dim=dim),
            dictionary,
            *rows,
            tokenizer=model.tokenizer,
            seen_label_counts=model.seen_label_counts,
            notes=model.notes,
            arrays=model.arrays,
        )
        self._adopt(changed, **self._arguments | {"dim": dim})

    def _refuse_quantized(self) -> None:
        if self._model.is_quantized:
            raise ValueError("a quantized model has codes in place of its matrices")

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
            epoch, lr: For retraining; by default the model's own. A model of the weighted
                algorithm, such as autotune's, is retrained with that, briefly.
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
            model = prune(model, cutoff, run.n_threads)
            if retrain and input is not None:
                replace(model.settings, **given).checked()
                corpus = read_labelled_file(input, model.settings.label, run.n_threads).labelled()
                model = fit(corpus, Request(given, model.is_multi_label), run, start=model).model
        lost_rows = self._lost_rows or is_cut
        self._adopt(quantize(model, dsub, qnorm, qout, run.n_threads), **self._arguments)
        self._lost_rows = lost_rows

    def is_quantized(self) -> bool:
        """Whether the model is compressed."""
        return self._model.is_quantized

    def save_model(self, path: FilePath) -> None:
        """Write the model at `path` as it is: only `quantize` compresses it, whatever the name."""
        if self._lost_rows:
            refuse_pruned_bin(path)
        write_model(self._model, path)


class _Handle:
    """Stands in for the part of fastText's native object that other libraries call."""

    def __init__(self, model: _FastText) -> None:
        self._owner = model

    def predict(
        self, text: str, k: int, threshold: float, on_unicode_error: str
    ) -> list[tuple[float, str]]:
        """The model's `predict`, with the same arguments, as (probability, label) pairs.

        Only a text that ends in a line feed gets its `</s>`.
        """
        if text.endswith("\n"):
            labels, probabilities = self._owner.predict(text, k, threshold, on_unicode_error)
        else:
            (labels,), (probabilities,) = self.multilinePredict(
                [text], k, threshold, on_unicode_error
            )
        return list(zip(probabilities.tolist(), labels, strict=True))

    def multilinePredict(
        self, lines: list[str], k: int, threshold: float, on_unicode_error: str
    ) -> tuple[list[list[str]], list[Array]]:
        """`predict` for many `lines`, as a list of labels and an array of probabilities each."""
        owner = self._owner
        owner._predictor.check_request(k, threshold)
        names = [with_errors(name, on_unicode_error) for name in owner._label_names]
        labels, probabilities = [], []
        for block in text_blocks(lines):
            has_end = (block.lengths > 0) & (block.data[block.bounds[:, 1] - 1] == ord("\n"))
            changes = np.flatnonzero(np.diff(has_end)) + 1
            for first, last in pairwise([0, *changes, block.size]):
                ranked, found = owner._predictor.rank(
                    block.select(slice(first, last)), k, threshold, add_end=bool(has_end[first])
                )
                labels += ranked.cut([names[label] for label in ranked.items.tolist()])
                probabilities += ranked.cut(found)
        return labels, probabilities

    def getArgs(self) -> SimpleNamespace:
        """The model's arguments, as attributes."""
        return SimpleNamespace(
            **self._owner._arguments, model=self._owner._model.settings.objective
        )

    def isQuant(self) -> bool:
        """Whether the model is compressed."""
        return self._owner.is_quantized()


def load_model(path: FilePath, mmap: bool = False) -> _FastText:
    """Open the `.bin` or `.ftz` at `path`, which may be compressed, or `hf://org/repo/file`.

    With `mmap`, large matrices stay in the file, which then must not be overwritten.
    """
    return _FastText(path, mmap)
