"""Writes models in fastText's format."""

import io
from typing import Any, BinaryIO

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.compute.threads import spans_of
from fasttext_py.formats import layout
from fasttext_py.formats.atomic import write_compressed
from fasttext_py.formats.trailer import write_trailer
from fasttext_py.formats.training_state import store_state
from fasttext_py.model.matrix import Matrix, spread_rows, take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import INT32_MAX, Settings
from fasttext_py.text.files import FilePath, plain_extension
from fasttext_py.text.spans import Spans

_FLOATS_PER_WRITE = 1 << 17


def write_model(model: Model, path: FilePath) -> None:
    """Save `model` as it is, dense or quantized."""
    with write_compressed(path) as stream:
        _write(stream, model, is_indexed=model.dictionary.is_pruned)


def is_named(path: FilePath, extension: str) -> bool:
    """Whether `path` ends in `extension`, in any case, or in that and a compression's."""
    return f".{plain_extension(path)}" == extension


def refuse_pruned_bin(path: FilePath) -> None:
    """Raise if a pruned model is about to be saved under the name of an exact one."""
    if is_named(path, ".bin"):
        raise ValueError(
            "a pruned model cannot be a .bin, which needs a row for every bucket; "
            f"save it as .ftz instead of {path}"
        )


def write_compact(model: Model, stream: BinaryIO) -> None:
    """Write a form that only this package reads, where even dense rows leave out unseen buckets."""
    _write(stream, model, is_indexed=not model.dictionary.buckets.is_complete)


def model_to_bytes(model: Model) -> bytes:
    """The compact form, for a pickle."""
    stream = io.BytesIO()
    write_compact(model, stream)
    return stream.getvalue()


def _write(stream: BinaryIO, model: Model, is_indexed: bool) -> None:
    settings, dictionary = model.settings, model.dictionary
    n_words, n_labels = dictionary.words.size, len(dictionary.labels)
    index = np.column_stack(dictionary.buckets.pairs(settings.bucket)) if is_indexed else None
    n_indexed = -1 if index is None else len(index)

    stream.write(
        layout.HEADER.pack(
            layout.MAGIC if model.tokenizer is None else layout.TOKENIZED_MAGIC, layout.VERSION
        )
    )
    fields = {name: getattr(settings, name) for name in layout.SETTING_NAMES}
    if model.has_phrases:
        fields["word_ngrams"] = layout.PHRASES
    stream.write(layout.SETTINGS.pack(*fields.values()))
    stream.write(
        layout.DICTIONARY.pack(
            n_words + n_labels, n_words, n_labels, dictionary.n_tokens, n_indexed
        )
    )
    stream.write(_entries(dictionary.words.tokens, dictionary.word_counts, is_label=False))
    stream.write(_entries(Spans.of(dictionary.labels), dictionary.label_counts, is_label=True))
    if index is not None:
        stream.write(index.tobytes())

    if model.has_implied_rows and not is_indexed:
        _write_with_implied_rows(stream, model)
    else:
        _write_matrix(stream, model.input)
    if model.combination is None or model.is_quantized:
        _write_matrix(stream, model.output)
    else:
        _write_rows(stream, take_rows(model.output), model.combination.rows)
    notes, arrays = trailer_of(model)
    if (state := model.training_state) is not None:
        if model.has_implied_rows and not is_indexed:
            state = state.with_rows(lambda values: _spread(values, model))
        store_state(state, notes, arrays)
    write_trailer(stream, notes, arrays)


def _spread(values: Array, model: Model) -> Array:
    """A number for each row of the file, from one for each row in memory."""
    places, stored = model.stored_rows
    spread = np.zeros(model.n_input_rows, np.float32)
    spread[places] = values[stored]
    return spread


def trailer_of(model: Model) -> tuple[dict[str, Any], dict[str, Array]]:
    """The notes and arrays that follow the matrices, but for the training state."""
    notes, arrays = dict(model.notes), dict(model.arrays)
    if model.settings.label != Settings.label:
        notes["label_prefix"] = model.settings.label
    if model.calibration is not None:
        notes["calibration"] = model.calibration._asdict()
    if model.seen_label_counts is not None:
        arrays["label_counts"] = model.seen_label_counts
    if model.tokenizer is not None:
        arrays["tokenizer"] = np.frombuffer(model.tokenizer.pieces_model, np.uint8)
    return notes, arrays


def _entries(tokens: Spans, counts: Array, is_label: bool) -> bytes:
    tails = np.zeros(tokens.size, layout.ENTRY_TAIL)
    tails["count"], tails["is_label"] = counts, is_label
    return tokens.followed_by(tails.view(np.uint8).reshape(-1, tails.itemsize))


def _write_with_implied_rows(stream: BinaryIO, model: Model) -> None:
    (places, stored), dim = model.stored_rows, model.settings.dim
    stream.write(layout.FLAG.pack(False) + layout.SHAPE.pack(model.n_input_rows, dim))
    for start, end in spans_of(model.n_input_rows, _FLOATS_PER_WRITE // dim):
        some = slice(*np.searchsorted(places, (start, end)))
        stream.write(spread_rows(model.input, stored[some], places[some] - start, end - start).data)


def _write_rows(stream: BinaryIO, *parts: Array) -> None:
    dim = parts[0].shape[1]
    stream.write(layout.FLAG.pack(False) + layout.SHAPE.pack(sum(map(len, parts)), dim))
    for part in parts:
        for start, end in spans_of(len(part), _FLOATS_PER_WRITE // dim):
            stream.write(np.ascontiguousarray(part[start:end]).data)


def _write_matrix(stream: BinaryIO, matrix: Matrix) -> None:
    if isinstance(matrix, Rows):
        _write_rows(stream, matrix.matrix)
        return
    if matrix.codes.size > INT32_MAX:
        raise ValueError("the format holds at most 2^31 codes; set a cutoff or a larger dsub")
    stream.write(layout.FLAG.pack(True) + layout.FLAG.pack(len(matrix.norms) > 0))
    stream.write(layout.SHAPE.pack(len(matrix.codes), matrix.dim))
    stream.write(layout.CODE_COUNT.pack(matrix.codes.size) + matrix.codes.tobytes())
    stream.write(layout.QUANTIZER.pack(*layout.quantizer_fields(matrix.dim, matrix.dsub)))
    stream.write(matrix.centroids.tobytes())
    if len(matrix.norms):
        stream.write(matrix.norm_codes.tobytes() + layout.QUANTIZER.pack(1, 1, 1, 1))
        stream.write(matrix.norms.tobytes())
