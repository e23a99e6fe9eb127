"""What the estimators share: a fitted model, threads, randomness and pickling."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fasttext_py.compute.memory import Array
from fasttext_py.compute.threads import available_cores, parallel_map
from fasttext_py.estimators.texts import as_texts, is_table, select_columns
from fasttext_py.formats.reader import model_from_bytes
from fasttext_py.formats.writer import model_to_bytes
from fasttext_py.model.model import Model
from fasttext_py.model.settings import MAX_THREADS, check_integer
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.tables.stored_columns import Columns
from fasttext_py.text.spans import Spans, text_blocks
from fasttext_py.training.run import Run

Result = TypeVar("Result")


class TextEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """An estimator whose fitted state is one model."""

    _BUILT: tuple[str, ...] = ("_predictor",)
    n_jobs: int | None
    random_state: Any
    verbose: bool

    def transform(self, X: Any) -> Array:
        """The vector of each text in `X`, as fastText's `get_sentence_vector` gives it."""
        parts = self._map_blocks(
            lambda block: self._predictor.vectorizer.encode(block)[0].matrix, X
        )
        return np.concatenate([np.empty((0, self._n_features_out), np.float32), *parts])

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        """`fit` on `X`, `y` and any `fit_params`, and return the vectors of the same texts."""
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X, y, **fit_params).transform(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def __getstate__(self) -> dict[str, Any]:
        """The public attributes and the model's bytes, from which `_adopt` builds the rest."""
        state = {
            name: value for name, value in super().__getstate__().items() if name not in self._BUILT
        }
        return state | (
            {"_model_bytes": model_to_bytes(self._model)} if self.__sklearn_is_fitted__() else {}
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_model_bytes" in state:
            self._adopt(model_from_bytes(state["_model_bytes"]))
        super().__setstate__(
            {name: value for name, value in state.items() if name != "_model_bytes"}
        )

    def _adopt(self, model: Model) -> None:
        self._predictor = Predictor(model)

    @property
    def _model(self) -> Model:
        check_is_fitted(self)
        return self._predictor.model

    @property
    def _n_features_out(self) -> int:
        return self._model.settings.dim

    @property
    def _n_threads(self) -> int:
        if self.n_jobs is None:
            return int(effective_n_jobs(None))
        if check_integer("n_jobs", self.n_jobs, -MAX_THREADS, MAX_THREADS) == 0:
            raise ValueError("n_jobs=0 has no meaning; use 1, or -1 for every core")
        # joblib would count processes, of which a daemon may start none.
        return int(self.n_jobs if self.n_jobs > 0 else max(1, available_cores() + 1 + self.n_jobs))

    def _new_run(self) -> Run:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return Run.of(seed, self._n_threads, show_progress=bool(self.verbose))

    @staticmethod
    def _columns_of(X: Any) -> dict[str, Any]:
        """scikit-learn's record of a table's columns, checked before any work is done."""
        record = BaseEstimator()
        if is_table(X):
            validate_data(record, X, skip_check_array=True)
        return vars(record)

    def _note_columns(self, columns: dict[str, Any]) -> None:
        """Remember them, so that later tables are read alike."""
        for name in ("feature_names_in_", "n_features_in_"):
            self.__dict__.pop(name, None)
        self.__dict__.update(columns)

    def _check_columns(self, X: Any) -> None:
        if is_table(X) and hasattr(self, "n_features_in_"):
            validate_data(self, X, skip_check_array=True, reset=False)

    def _with_own_columns(self, X: Any) -> Any:
        """Of a table, the columns that the model was trained on."""
        columns = Columns.of_notes(self._model.notes).text
        if columns := columns or tuple(getattr(self, "feature_names_in_", ())):
            return select_columns(X, columns)
        self._check_columns(X)
        return X

    def _map_blocks(self, work: Callable[[Spans], Result], X: Any) -> list[Result]:
        blocks = text_blocks(as_texts(self._with_own_columns(X)))
        return parallel_map(lambda _, block: work(block), blocks, self._n_threads)
