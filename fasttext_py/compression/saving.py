"""Saves a model in the form that the file's name asks for."""

from dataclasses import replace

from fasttext_py.compression.budget import compress
from fasttext_py.compression.embeddings import compress_vectors
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.formats.atomic import check_writable
from fasttext_py.formats.vec import BINARY_EXTENSION, is_vec, write_vec
from fasttext_py.formats.writer import is_named, model_to_bytes, refuse_pruned_bin, write_model
from fasttext_py.model.matrix import take_rows
from fasttext_py.model.model import Model
from fasttext_py.text.files import FilePath, plain_extension
from fasttext_py.vectors.lookup import WordVectors


def check_destination(path: FilePath, max_bytes: int | None, is_classifier: bool) -> None:
    """Raise now whatever about `path` would make `save_as_named` fail."""
    if is_classifier and is_vec(path):
        raise ValueError(f"{path} is a name for word vectors; a classifier is a .ftz or a .bin")
    if max_bytes is not None and not is_named(path, ".ftz"):
        raise ValueError(
            f"max_size prunes the model, and a pruned model must be a .ftz, not {path}"
        )
    check_writable(path)


def save_as_named(model: Model, path: FilePath, max_bytes: int | None, n_threads: int) -> Model:
    """A `.ftz` is pruned and quantized, a `.vec` or `.w2v` word2vec's, and any other file exact.

    Returns what was saved.
    """
    check_destination(path, max_bytes, model.is_supervised)
    if is_vec(path):
        save_word_vectors(model, path, plain_extension(path) == BINARY_EXTENSION, n_threads)
        return model
    model = as_saved(model, path, n_threads, max_bytes)
    write_model(model, path)
    return model


def save_word_vectors(model: Model, path: FilePath, is_binary: bool, n_threads: int) -> None:
    """Write the vocabulary's vectors in one of word2vec's formats."""
    lookup = WordVectors(model)
    words = lookup.vocabulary

    def vectors_of(some: slice) -> Array:
        return lookup.of(words.select(some), n_threads)

    write_vec(path, words, model.settings.dim, vectors_of, is_binary)


def as_saved(model: Model, path: FilePath, n_threads: int, max_bytes: int | None) -> Model:
    """The model that a file of this name would hold."""
    if is_named(path, ".ftz"):
        if model.is_quantized and (max_bytes is None or len(model_to_bytes(model)) <= max_bytes):
            return model
        return (compress if model.is_supervised else compress_vectors)(model, max_bytes, n_threads)
    if model.dictionary.is_pruned:
        refuse_pruned_bin(path)
    elif model.is_quantized:
        return replace(
            model, input=Rows.of(take_rows(model.input)), output=Rows.of(take_rows(model.output))
        )
    return model
