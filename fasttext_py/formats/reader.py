"""Reads `.bin` and `.ftz` files, checking every size and index before a kernel can use it."""

import math
import mmap
import os
from dataclasses import replace

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import CACHE_LINE, Array
from fasttext_py.compute.rows import Rows
from fasttext_py.formats import layout
from fasttext_py.formats.cursor import Cursor, require
from fasttext_py.formats.trailer import read_trailer
from fasttext_py.formats.training_state import take_state
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.calibration import Calibration
from fasttext_py.model.dictionary import Dictionary
from fasttext_py.model.matrix import Matrix
from fasttext_py.model.model import Model
from fasttext_py.model.quantized import N_CENTROIDS, QuantizedRows
from fasttext_py.model.settings import MAX_DIM, MAX_NGRAM_LENGTH, Loss, Objective, Settings
from fasttext_py.text.files import FilePath
from fasttext_py.text.spans import Spans
from fasttext_py.text.tokenizers import Tokenizer
from fasttext_py.text.tokens import TokenTable

# A smaller matrix is copied, which costs little and frees the model from its file.
_SMALLEST_MAPPED_BYTES = 8 << 20
_LOADED_LR = 0.05  # a file holds no rate; this is fastText's for retraining
_MAX_OUTPUT_BYTES, _MAX_OUTPUT_DSUB = 256 << 20, 16
_TAIL_BYTES = layout.ENTRY_TAIL.itemsize


def read_model(path: FilePath, map_rows: bool = True, is_compact: bool = False) -> Model:
    """The model in a file. Large dense matrices stay mapped unless `map_rows` is off.

    `is_compact` also accepts what `write_compact` writes.
    """
    with open(path, "rb") as stream:
        is_mappable = os.fstat(stream.fileno()).st_size > 0  # a pipe or an empty file is not
        content = (
            mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) if is_mappable else stream.read()
        )
    try:
        return _read(Cursor(np.frombuffer(content, np.uint8)), map_rows, is_compact)
    except ValueError as error:
        raise ValueError(f"{path} is not a usable fastText model: {error}") from None


def model_from_bytes(content: bytes) -> Model:
    """The reverse of `model_to_bytes`."""
    return _read(Cursor(np.frombuffer(content, np.uint8)), map_rows=True, is_compact=True)


def _read(cursor: Cursor, map_rows: bool, is_compact: bool) -> Model:
    settings = _read_settings(cursor)
    dictionary, n_bucket_rows = _read_dictionary(cursor, settings)
    n_words = dictionary.words.size
    is_supervised = settings.objective == Objective.supervised
    require(dictionary.labels or not is_supervised, "it is a classifier without labels")

    (is_quantized,) = cursor.fields(layout.FLAG, "input matrix")
    is_indexed = dictionary.is_pruned
    require(is_quantized or is_compact or not is_indexed, "it is pruned but not quantized")
    dictionary = replace(dictionary, is_pruned=is_indexed and is_quantized)
    shape = n_words + n_bucket_rows, settings.dim
    input_rows = _read_matrix(cursor, is_quantized, shape, map_rows, "input matrix")

    (has_quantized_output,) = cursor.fields(layout.FLAG, "output matrix")
    shape = len(dictionary.labels) if is_supervised else n_words, settings.dim
    is_quantized = is_quantized and has_quantized_output
    output_rows = _read_matrix(cursor, is_quantized, shape, map_rows, "output matrix", summed=False)
    if is_supervised and isinstance(output_rows, Rows):
        require(np.isfinite(output_rows.matrix).all(), "its output matrix is not finite")

    if is_supervised and isinstance(output_rows, QuantizedRows):
        is_modest = (
            4 * math.prod(shape) <= _MAX_OUTPUT_BYTES or output_rows.dsub <= _MAX_OUTPUT_DSUB
        )
        require(is_modest, "its output matrix would decode to far more than the file's size")
    return _with_trailer(Model(settings, dictionary, input_rows, output_rows), cursor)


def _with_trailer(model: Model, cursor: Cursor) -> Model:
    notes, arrays = read_trailer(cursor)
    prefix = notes.pop("label_prefix", model.settings.label)
    require(isinstance(prefix, str) and prefix, "its label prefix is malformed")
    calibration = (
        Calibration.from_note(notes.pop("calibration")) if "calibration" in notes else None
    )
    state = take_state(model, notes, arrays)
    counts = arrays.pop("label_counts", None)
    require(
        counts is None
        or (counts.dtype.kind == "i" and len(counts) == len(model.dictionary.labels)),
        "its label counts are malformed",
    )
    threshold = notes.get("threshold", 0)
    require(
        isinstance(threshold, int | float) and 0 <= threshold <= 1, "its threshold is malformed"
    )
    is_tokenized = layout.HEADER.unpack_from(cursor.data.data)[0] == layout.TOKENIZED_MAGIC
    require(is_tokenized == ("tokenizer" in arrays), "its tokenizer is missing or out of place")
    tokenizer = Tokenizer(arrays.pop("tokenizer").tobytes()) if is_tokenized else None
    settings = replace(model.settings, label=prefix)
    return replace(
        model,
        settings=settings,
        tokenizer=tokenizer,
        calibration=calibration,
        training_state=state,
        seen_label_counts=counts,
        notes=notes,
        arrays=arrays,
    )


def _read_settings(cursor: Cursor) -> Settings:
    require(cursor.remaining, "it is empty")
    magic, version = cursor.fields(layout.HEADER, "header")
    is_model = magic in (layout.MAGIC, layout.TOKENIZED_MAGIC)
    require(
        is_model or not _has_oldest_layout(cursor.data),
        "it has the layout from before May 2017, with no magic number, which fastText refuses too",
    )
    require(is_model, "it does not start with fastText's magic number")
    require(
        version <= layout.VERSION, f"its version is {version}, and {layout.VERSION} is the newest"
    )
    fields = dict(
        zip(layout.SETTING_NAMES, cursor.fields(layout.SETTINGS, "settings"), strict=True)
    )
    require(fields["loss"] in list(Loss), f"its loss ({fields['loss']}) is unknown")
    require(fields["objective"] in list(Objective), f"its kind ({fields['objective']}) is unknown")
    fields.update(loss=Loss(fields["loss"]), objective=Objective(fields["objective"]))
    settings = Settings(**fields, lr=_LOADED_LR)
    if settings.objective == Objective.supervised and version == 11:
        settings = replace(settings, maxn=0)  # classifiers then stored a maxn that they never used
    require(0 < settings.dim <= MAX_DIM, f"its dim ({settings.dim}) is not from 1 to {MAX_DIM:,}")
    require(settings.bucket >= 0, "its bucket count is negative")
    longest = max(settings.maxn, settings.word_ngrams)
    require(longest <= MAX_NGRAM_LENGTH, f"its n-grams are longer than {MAX_NGRAM_LENGTH}")
    return settings


def _has_oldest_layout(data: Array) -> bool:
    if len(data) < layout.SETTINGS.size:
        return False
    fields = dict(zip(layout.SETTING_NAMES, layout.SETTINGS.unpack_from(data.data), strict=True))
    return fields["loss"] in list(Loss) and fields["objective"] in list(Objective)


def _read_dictionary(cursor: Cursor, settings: Settings) -> tuple[Dictionary, int]:
    size, n_words, n_labels, n_tokens, n_indexed = cursor.fields(layout.DICTIONARY, "dictionary")
    require(
        min(n_words, n_labels) >= 0 and size == n_words + n_labels,
        "its dictionary's sizes disagree",
    )
    require(size * _TAIL_BYTES <= cursor.remaining, "it ends inside its dictionary")
    entries = Spans(cursor.data, np.empty((size, 2), np.int64))
    tails = np.empty(size, layout.ENTRY_TAIL)
    end = _find_entries(entries, cursor.position, tails.view(np.uint8))
    cursor.array(np.uint8, end - cursor.position, "dictionary")
    require(
        (tails["is_label"] == (np.arange(size) >= n_words)).all(), "its words and labels are mixed"
    )
    words = TokenTable.of(entries.select(slice(n_words)))
    labels = entries.select(slice(n_words, None)).to_list()
    require(words.size + len(set(labels)) == size, "its dictionary repeats an entry")

    buckets, n_bucket_rows = BucketIndex.complete(n_words), settings.bucket
    if n_indexed >= 0:
        listed, slots = cursor.array("<u4", 2 * n_indexed, "prune index").reshape(-1, 2).T
        in_range = (listed < settings.bucket).all() and (slots < n_indexed).all()
        require(in_range, "its prune index is out of range")
        buckets, n_bucket_rows = BucketIndex.of(n_words, settings.bucket, listed, slots), n_indexed
        require(len(buckets.slots) == n_indexed, "its prune index repeats a bucket")
    word_counts, label_counts = np.split(tails["count"].astype(np.int64), [n_words])
    return Dictionary(
        words, word_counts, labels, label_counts, n_tokens, buckets, n_indexed >= 0
    ), n_bucket_rows


@kernel
def _find_entries(entries: Spans, position: int, tails: Array) -> int:
    """Bound each entry and copy its tail. Returns the end, which is past cut data."""
    data = entries.data
    for entry in range(len(entries.bounds)):
        entries.bounds[entry, 0] = position
        while position < len(data) and data[np.uint64(position)] != 0:
            position += 1
        entries.bounds[entry, 1] = position
        if position + _TAIL_BYTES > len(data):
            return position + _TAIL_BYTES
        for byte in range(_TAIL_BYTES):
            tails[np.uint64(entry * _TAIL_BYTES + byte)] = data[np.uint64(position + byte)]
        position += _TAIL_BYTES
    return position


def _read_matrix(
    cursor: Cursor,
    is_quantized: bool,
    shape: tuple[int, int],
    map_rows: bool,
    part: str,
    summed: bool = True,
) -> Matrix:
    has_norms = is_quantized and cursor.fields(layout.FLAG, part)[0]
    found = cursor.fields(layout.SHAPE, part)
    require(found == shape, f"its {part} has the shape {found} instead of {shape}")
    n_rows, dim = shape
    if is_quantized:
        return _read_codes(cursor, n_rows, dim, has_norms, part)
    rows = Rows(cursor.array(np.float32, n_rows * dim, part), dim, dim)
    has_slack = cursor.remaining >= CACHE_LINE or not summed
    if map_rows and has_slack and rows.values.nbytes >= _SMALLEST_MAPPED_BYTES:
        return rows
    return Rows.of(rows.matrix, pad=False)


def _read_codes(cursor: Cursor, n_rows: int, dim: int, has_norms: bool, part: str) -> QuantizedRows:
    (n_codes,) = cursor.fields(layout.CODE_COUNT, part)
    codes = cursor.array(np.uint8, n_codes, part)
    dsub, n_runs, centroids = _read_quantizer(cursor, dim, part)
    require(n_codes == n_rows * n_runs, f"its {part} has the wrong number of codes")
    rows = QuantizedRows.none()._replace(
        dim=dim, dsub=dsub, codes=codes.reshape(n_rows, n_runs).copy(), centroids=centroids
    )
    if not has_norms:
        return rows
    norm_codes = cursor.array(np.uint8, n_rows, part).copy()
    return rows._replace(norm_codes=norm_codes, norms=_read_quantizer(cursor, 1, part)[2])


def _read_quantizer(cursor: Cursor, dim: int, part: str) -> tuple[int, int, Array]:
    fields = _, n_runs, dsub, _ = cursor.fields(layout.QUANTIZER, part)
    is_sound = dsub > 0 and fields == layout.quantizer_fields(dim, dsub)
    require(is_sound, f"the quantizer of its {part} is malformed")
    centroids = cursor.array(np.float32, N_CENTROIDS * dim, part).copy()
    require(np.isfinite(centroids).all(), f"its {part} is not finite")
    return dsub, n_runs, centroids
