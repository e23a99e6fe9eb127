"""Saves a model in the form that the file's name asks for."""

from dataclasses import replace

from fasttext_py.compression.budget import compress
from fasttext_py.compute.rows import Rows
from fasttext_py.formats.atomic import check_writable
from fasttext_py.formats.writer import is_named, refuse_pruned_bin, write_model
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model
from fasttext_py.text.files import FilePath


def check_destination(path: FilePath, max_bytes: int | None) -> None:
    """Raise now whatever about `path` would make `save_as_named` fail."""
    if max_bytes is not None and not is_named(path, ".ftz"):
        raise ValueError(
            f"max_size prunes the model, and a pruned model must be a .ftz, not {path}"
        )
    check_writable(path)


def save_as_named(model: Model, path: FilePath, max_bytes: int | None, n_threads: int) -> Model:
    """A `.ftz` is pruned and quantized, and any other file is exact. Returns what was saved."""
    check_destination(path, max_bytes)
    if is_named(path, ".ftz"):
        model = compress(model, max_bytes, n_threads)
    elif model.dictionary.is_pruned:
        refuse_pruned_bin(path)
    elif model.is_quantized:
        model = replace(
            model, input=Rows.of(take_rows(model.input)), output=Rows.of(take_rows(model.output))
        )
    write_model(model, path)
    return model
