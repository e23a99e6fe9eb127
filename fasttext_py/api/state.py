"""What the methods of a fastText model object share."""

from typing import Any

import numpy as np

from fasttext_py.api.arguments import arguments_of
from fasttext_py.formats.reader import model_from_bytes
from fasttext_py.formats.writer import model_to_bytes
from fasttext_py.model.model import Model
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.spans import decode, encode
from fasttext_py.vectors.lookup import WordVectors
from fasttext_py.vectors.neighbours import NeighbourSearch


class ModelState:
    """A model with the tables built on it. Its arguments, `lr` to `label`, are attributes."""

    def _adopt(self, model: Model, **arguments: Any) -> None:
        self._model, self._predictor = model, Predictor(model)
        self._vectors = WordVectors(model, self._predictor.vectorizer.encoder)
        self._search = NeighbourSearch(self._vectors)
        self._label_names = [decode(label) for label in model.dictionary.labels]
        self._label_table = np.array(self._label_names, object)
        self._lost_rows = model.dictionary.is_pruned
        self._arguments = arguments_of(model.settings) | arguments
        self.__dict__.update(self._arguments)

    def __getstate__(self) -> dict[str, Any]:
        return {"model": model_to_bytes(self._model), "arguments": self._arguments}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._adopt(model_from_bytes(state["model"]), **state["arguments"])


def with_errors(text: str, on_unicode_error: str) -> str:
    """Bytes that are no UTF-8 stay as surrogates under "strict", so they can be passed back."""
    return text if on_unicode_error == "strict" else encode(text).decode("utf-8", on_unicode_error)
