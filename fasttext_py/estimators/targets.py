"""The forms in which the classifier takes labels, and gives them back."""

from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from fasttext_py.compute.memory import Array
from fasttext_py.model.model import Model
from fasttext_py.tables.cells import as_cell, is_missing
from fasttext_py.tables.label_cells import LabelColumn
from fasttext_py.text.arrow import is_arrow
from fasttext_py.text.labels import Labels, label_name
from fasttext_py.text.lists import Lists
from fasttext_py.text.scanner import LABEL_PREFIX
from fasttext_py.text.spans import decode

SINGLE, LISTS, INDICATOR, SPARSE_INDICATOR = "single", "lists", "indicator", "sparse indicator"

_MATRICES = INDICATOR, SPARSE_INDICATOR
_COLLECTIONS = (list, tuple, Set, np.ndarray)


@dataclass(frozen=True)
class Classes:
    """The classes, their names in the model, and the form in which they were given.

    They are sorted, or in the order of a matrix's columns.
    """

    values: Array
    names: list[bytes]
    form: str
    prefix: bytes = LABEL_PREFIX
    is_recorded: bool = True  # if not, the classes are a file's names, and so strings

    @classmethod
    def of_values(cls, values: Array, form: str) -> "Classes":
        """Classes named after their values."""
        names = [label_name(value, LABEL_PREFIX) for value in values]
        if len(set(names)) < len(names):
            raise ValueError("two different labels are spelled alike; rename one")
        return cls(values, names, form)

    @classmethod
    def of_model(cls, model: Model) -> "Classes":
        """The classes that `record` describes, or else the model's labels without their prefix."""
        labels, record = model.dictionary.labels, model.notes.get("classes")
        prefix, names = model.shared_prefix, sorted(labels, key=decode)
        bare = [decode(name.removeprefix(prefix)) for name in names]
        if record is None:
            return cls(
                np.array(bare),
                names,
                LISTS if model.is_multi_label else SINGLE,
                prefix,
                is_recorded=False,
            )
        try:
            values = model.arrays.get("classes")
            if values is None:
                values = np.array(
                    record.get("values", bare), {"U": str, "O": object}[record["dtype"]]
                )
            classes = cls.of_values(values, record["form"])
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError("the model's record of its classes is malformed") from error
        if sorted(classes.names) != sorted(labels):
            raise ValueError("the model's record of its classes does not match its labels")
        return classes

    def record(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Notes and arrays that keep the classes' type, which their names alone would lose."""
        if not self.is_recorded:
            return {}, {}
        if self.values.dtype.kind in "OU" and self._are_named_as_they_are():
            return {"classes": {"form": self.form, "dtype": self.values.dtype.kind}}, {}
        if self.values.dtype.kind in "OU":
            return {
                "classes": {
                    "form": self.form,
                    "dtype": self.values.dtype.kind,
                    "values": self.values.tolist(),
                }
            }, {}
        return {"classes": {"form": self.form}}, {"classes": self.values}

    def _are_named_as_they_are(self) -> bool:
        """Whether the model's sorted labels spell the classes."""
        names = sorted(self.names, key=decode)
        return [decode(name.removeprefix(LABEL_PREFIX)) for name in names] == self.values.tolist()

    def announcing(self, values: Any) -> "Classes":
        """These classes, and more that no text has yet."""
        values = np.unique(_storable(np.asarray(values)))
        if self.form in _MATRICES and values.tolist() == list(range(len(self.values))):
            return self  # the columns' positions
        return self._with(values, self.form)

    def including(self, new: "Classes", labels: Labels) -> tuple["Classes", Labels]:
        """These classes and the `new` ones, and `labels` renumbered from those to the result."""
        form = self.form if self.is_recorded or self.form != SINGLE else new.form
        if (form == SINGLE, form in _MATRICES) != (new.form == SINGLE, new.form in _MATRICES) or (
            form in _MATRICES and not self.is_recorded
        ):
            raise ValueError(
                f"the labels' form was '{self.form}', and cannot change to '{new.form}'"
            )
        values = new.values
        if form in _MATRICES and (self._are_positions or new._are_positions):
            # Where either matrix has no column names, columns go by their position.
            if self._are_positions:
                values = np.arange(len(values))
            elif len(values) <= len(self.values):
                values = self.values[: len(values)]
        both = self._with(values, form)
        place_of = {value: place for place, value in enumerate(both.values.tolist())}
        places = np.array([place_of[value] for value in both._comparable(values).tolist()])
        return both, Labels(both.names, labels.of_texts.renumbered(places))

    @property
    def _are_positions(self) -> bool:
        return self.values.tolist() == list(range(len(self.values)))

    def _with(self, values: Array, form: str) -> "Classes":
        values = self._comparable(values)
        if form in _MATRICES:
            values = np.append(self.values, values[~np.isin(values, self.values)])
        else:
            values = np.union1d(self.values, values)
        known = dict(zip(self.values.tolist(), self.names, strict=True))
        names = [
            known.get(plain) or label_name(value, self.prefix)
            for plain, value in zip(values.tolist(), values, strict=True)
        ]
        return replace(self, values=values, names=names, form=form)

    def _comparable(self, values: Array) -> Array:
        if not self.is_recorded:
            return values.astype(str)
        if (values.dtype.kind in "OU") != (self.values.dtype.kind in "OU"):
            raise ValueError(
                f"the labels were like {self.values[:2].tolist()}, and cannot change their type "
                f"to that of {values[:2].tolist()}"
            )
        # The names of numbers go with their type: 1.0 would rename 1.
        if values.dtype.kind in "OU" or values.dtype.kind == self.values.dtype.kind:
            return values
        if (values.astype(self.values.dtype) != values).any():
            raise ValueError(
                f"the labels were {self.values.dtype}, and cannot change to {values.dtype}"
            )
        return values.astype(self.values.dtype)

    def named(self, value: Any) -> Any:
        """The class that `value` means, which for a matrix may be a column's position."""
        is_position = isinstance(value, Integral) and 0 <= int(value) < len(self.values)
        if self.form in _MATRICES and self.values.dtype == object and is_position:
            return self.values[value]
        return value

    def aligned(self, y: Any) -> Array:
        """The cells of a dense indicator matrix, with any named columns in the classes' order."""
        cells = _indicator_cells(y)
        names = _column_names(y).tolist() if hasattr(y, "columns") else []
        if set(names) == set(self.values.tolist()):
            return cells[:, [names.index(name) for name in self.values.tolist()]]
        return cells

    def label_id(self, model: Model, value: object) -> int:
        """The model's id of one of the classes."""
        value = self.named(value)
        if value not in (values := self.values.tolist()):
            raise ValueError(f"{value!r} is not among the classes, such as {values[:3]}")
        return int(model.dictionary.label_ids([self.names[values.index(value)]])[0])

    def answers(self, indicator: Any) -> Any:
        """A sparse indicator matrix in the form in which the labels were given."""
        if self.form == LISTS:
            values, offsets = self.values[indicator.indices].tolist(), indicator.indptr.tolist()
            return [values[start:end] for start, end in pairwise(offsets)]
        return indicator if self.form == SPARSE_INDICATOR else indicator.toarray()


def parsed_labels(y: Any) -> Any:
    """`y`, with lists in place of dicts of 0 and 1, and of lists that a CSV file holds printed."""
    y = y.to_pylist() if is_arrow(y) else y  # its items are not Python's own values
    column_shape = tuple(getattr(y, "shape", ())[1:])
    if not isinstance(y, Collection) or sparse.issparse(y) or column_shape not in ((), (1,)):
        return y
    samples = np.asarray(y)[:, 0] if column_shape else y
    first = next(iter(samples), None)
    may_be_printed = isinstance(first, str) and first.startswith(("[", "{", "(", "set()"))
    if not isinstance(first, Mapping) and not may_be_printed:
        return y
    cells = [as_cell(sample) for sample in samples]
    column = LabelColumn(cells, None, "")
    if any(cell and isinstance(column.parsed(cell), str) for cell in cells):
        return y
    lists = []
    for position, cell in enumerate(cells):
        try:
            labels = column.labels(cell)
        except ValueError as error:
            raise ValueError(f"at position {position}, {error}") from None
        if labels is None:
            raise ValueError(f"the label at position {position} is missing")
        lists.append(labels)
    return lists


def read_targets(y: Any, earlier: Classes | None = None) -> tuple[Classes, Labels]:
    """The classes in `y`, and each text's labels. After `earlier` ones, no text needs a label."""
    if y is None:
        raise ValueError("the classifier requires y to be passed, but the target y is None")
    if isinstance(y, str | bytes):
        raise TypeError("expected a list of labels, but got a single string")
    y = parsed_labels(y)
    is_matrix = len(getattr(y, "shape", ())) == 2
    if is_matrix and y.shape[1] > 1:
        return _read_indicator(y)
    if is_matrix:
        y = column_or_1d(y, warn=True)
    samples = y if hasattr(y, "__array__") and np.asarray(y).dtype != object else list(y)
    if len(samples) == 0:
        raise ValueError("there are no labels to train on")
    if not isinstance(samples, list) or not any(
        issubclass(kind, _COLLECTIONS) for kind in set(map(type, samples))
    ):
        as_objects = hasattr(y, "__array__") and isinstance(samples, list)
        return _read_values(samples, np.ones(len(samples), np.int64), SINGLE, as_objects)
    if earlier is not None and all(
        isinstance(own, _COLLECTIONS) and not len(own) for own in samples
    ):
        no_labels = Lists.of(np.empty(0), np.zeros(len(samples), np.int64))
        return replace(earlier, form=LISTS), Labels(earlier.names, no_labels)
    return _read_collections(samples)


def _read_collections(samples: list[Any]) -> tuple[Classes, Labels]:
    is_collection = {kind: issubclass(kind, _COLLECTIONS) for kind in set(map(type, samples))}
    if not all(is_collection.values()):
        position = [is_collection[type(sample)] for sample in samples].index(False)
        raise ValueError(
            f"the labels at position {position} are {samples[position]!r:.40}, "
            "not a list like the others"
        )
    sizes = np.fromiter(map(len, samples), np.int64, len(samples))
    values = list(chain.from_iterable(samples))
    if not values:
        raise ValueError("no text has a label")
    # As in scikit-learn, equally long rows of zeros and ones are an indicator matrix.
    is_ordered = not isinstance(samples[0], Set)
    if is_ordered and sizes.min() == sizes.max() > 1 and set(values) <= {0, 1}:
        return _read_indicator(np.array(samples))
    return _read_values(values, sizes, LISTS, as_objects=False)


def _read_values(values: Any, sizes: Array, form: str, as_objects: bool) -> tuple[Classes, Labels]:
    if isinstance(values, list):
        _check_present_and_alike(values, sizes)
        classes, ids = _unique_of_list(values)
    else:
        array = _storable(np.asarray(values))
        if array.dtype.kind in "fO":
            _check_present_and_alike(list(values), sizes)
        classes, ids = np.unique(array, return_inverse=True)
    if classes.dtype.kind == "f" and len(fractions := classes[classes != np.round(classes)]):
        raise ValueError(
            f"Unknown label type: continuous. Labels such as {fractions[0]:g} call for regression; "
            "if they name classes, give them as strings"
        )
    check_classification_targets(np.tile(classes, 2))  # repeated, or many classes draw a warning
    if as_objects and classes.dtype.kind == "U":
        classes = classes.astype(object)
    found = Classes.of_values(classes, form)
    return found, Labels(found.names, Lists.of(ids, sizes).distinct())


def _unique_of_list(values: list[Any]) -> tuple[Array, Array]:
    """`np.unique` with its inverse. Only the distinct values are sorted, which is much faster."""
    distinct = list(dict.fromkeys(values))
    classes, ids = np.unique(_storable(np.asarray(distinct)), return_inverse=True)
    id_of = dict(zip(distinct, ids.tolist(), strict=True))
    return classes, np.fromiter(map(id_of.__getitem__, values), np.int64, len(values))


def _storable(values: Array) -> Array:
    """NumPy's strings of variable width as Python's, which a file can hold."""
    return values.astype(object) if values.dtype.kind == "T" else values


def _check_present_and_alike(values: list[Any], sizes: Array) -> None:
    """numpy would quietly turn a NaN or a number among strings into a string."""
    distinct = set(values)
    if any(map(is_missing, distinct)):
        index = list(map(is_missing, values)).index(True)
        position = np.searchsorted(np.cumsum(sizes), index, side="right")
        raise ValueError(f"the label at position {position} is missing ({values[index]})")
    if len({isinstance(value, str) for value in distinct}) > 1:
        raise ValueError("the labels mix strings with other types; make them all one type")


def _indicator_cells(y: Any) -> Array:
    """A dense matrix of labels as an array, of numbers even if its columns have nullable types."""
    cells = np.asarray(y)
    if cells.dtype == object and all(isinstance(cell, Real | np.bool_) for cell in cells.flat):
        return cells.astype(np.float64)
    return cells


def _column_names(y: Any) -> Array:
    """A table's column names, or else the columns' positions."""
    names = list(getattr(y, "column_names", getattr(y, "columns", range(y.shape[1]))))
    if all(isinstance(name, Integral) for name in names):
        return np.array(names)
    return np.array(list(map(str, names)), object)


def _read_indicator(y: Any) -> tuple[Classes, Labels]:
    cells = y.tocsr().data if sparse.issparse(y) else _indicator_cells(y)
    if cells.dtype.kind not in "biuf" or not np.isin(cells, (0, 1)).all():
        raise ValueError(
            "a 2-D y must be an indicator matrix of zeros and ones, with no missing cell; "
            "or give a list of labels per text"
        )
    matrix = sparse.csr_matrix(y if sparse.issparse(y) else cells != 0, copy=True)
    matrix.eliminate_zeros()
    classes = Classes.of_values(
        _column_names(y), SPARSE_INDICATOR if sparse.issparse(y) else INDICATOR
    )
    return classes, Labels(classes.names, Lists.of(matrix.indices, np.diff(matrix.indptr)))
