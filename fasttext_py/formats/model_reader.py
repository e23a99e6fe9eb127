"""Reads `.bin` and `.ftz` files, checking every size and index before a kernel can use it."""

import math
from dataclasses import replace

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.compute.rows import Rows
from fasttext_py.formats import layout, matrices
from fasttext_py.formats.cursor import Cursor, require
from fasttext_py.formats.trailer import read_trailer
from fasttext_py.formats.training_state import take_state
from fasttext_py.model.buckets import BucketIndex
from fasttext_py.model.calibration import Calibration
from fasttext_py.model.combination import Combination
from fasttext_py.model.dictionary import Dictionary
from fasttext_py.model.matrix import Matrix, count_rows, take_rows
from fasttext_py.model.model import Model
from fasttext_py.model.settings import MAX_DIM, MAX_NGRAM_LENGTH, Loss, Objective, Settings
from fasttext_py.text.spans import PADDING, Spans
from fasttext_py.text.tokenizers import Tokenizer
from fasttext_py.text.tokens import TokenTable

_LOADED_LR = 0.05  # a file holds no rate; this is fastText's for retraining
_MAX_OUTPUT_BYTES, _MAX_OUTPUT_DSUB = 256 << 20, 16
_TAIL_BYTES = layout.ENTRY_TAIL.itemsize
_USUAL_ENTRY_BYTES = 24
_INPUT, _OUTPUT = "input matrix", "output matrix"


def has_magic_number(head: bytes) -> bool:
    """Whether a file that starts so is in fastText's format."""
    return int.from_bytes(head[:4], "little") in (layout.MAGIC, layout.TOKENIZED_MAGIC)


def read_fasttext_model(cursor: Cursor, may_map: bool, is_compact: bool) -> Model:
    """The model in a file with the magic number. `is_compact` accepts `write_compact`'s form."""
    magic, version = cursor.fields(layout.HEADER, "header")
    settings = _read_settings(cursor, version)
    dictionary, n_bucket_rows = _read_dictionary(cursor, settings)
    is_supervised = settings.objective == Objective.supervised
    require(dictionary.labels or not is_supervised, "it is a classifier without labels")

    (is_quantized,) = cursor.fields(layout.FLAG, _INPUT)
    is_indexed = dictionary.is_pruned
    require(is_quantized or is_compact or not is_indexed, "it is pruned but not quantized")
    dictionary = replace(dictionary, is_pruned=is_indexed and is_quantized)
    n_words = dictionary.words.size
    shape = n_words + n_bucket_rows, settings.dim
    used_buckets = None
    input_rows: Matrix
    if is_quantized:
        input_rows = matrices.read_codes(cursor, shape, _INPUT)
    else:
        matrices.read_shape(cursor, shape, _INPUT)
        if may_map and matrices.is_mappable(cursor, shape, needs_slack=True):
            input_rows = matrices.map_rows(cursor, shape, _INPUT)
        elif is_indexed:
            input_rows = matrices.read_rows(cursor, shape, _INPUT)
        else:
            input_rows, used_buckets = matrices.read_used_rows(
                cursor, n_words, n_bucket_rows, settings.dim, _INPUT
            )

    n_outputs = len(dictionary.labels) if is_supervised else n_words
    output, combination = _read_output(
        cursor, (n_outputs, settings.dim), is_quantized, is_supervised, may_map
    )
    model = Model(settings, dictionary, input_rows, output, combination=combination)
    if settings.word_ngrams == layout.PHRASES and not is_supervised:
        model = replace(model, settings=replace(settings, word_ngrams=1), has_phrases=True)
    model = _with_trailer(model, cursor, shape[0], is_tokenized=magic == layout.TOKENIZED_MAGIC)
    return model if used_buckets is None else _with_used_buckets(model, used_buckets)


def _read_output(
    cursor: Cursor, shape: tuple[int, int], may_be_coded: bool, is_supervised: bool, may_map: bool
) -> tuple[Matrix, Combination | None]:
    (is_coded,) = cursor.fields(layout.FLAG, _OUTPUT)
    if is_coded and may_be_coded:
        codes = matrices.read_codes(cursor, shape, _OUTPUT)
        is_modest = 4 * math.prod(shape) <= _MAX_OUTPUT_BYTES or codes.dsub <= _MAX_OUTPUT_DSUB
        require(
            is_modest or not is_supervised,
            "its output matrix would decode to far more than the file's size",
        )
        return codes, None
    dim = shape[1]
    extra_counts = () if is_supervised else Combination.possible_row_counts(dim)
    n_extra = matrices.read_shape(cursor, shape, _OUTPUT, extra_counts)
    is_mapped = may_map and matrices.is_mappable(cursor, shape, needs_slack=False)
    rows = (matrices.map_rows if is_mapped else matrices.read_rows)(cursor, shape, _OUTPUT)
    require(not is_supervised or np.isfinite(rows.matrix).all(), "its output matrix is not finite")
    if not n_extra:
        return rows, None
    return rows, Combination.of_rows(matrices.read_rows(cursor, (n_extra, dim), _OUTPUT).matrix)


def _with_used_buckets(model: Model, buckets: Array) -> Model:
    """Index the bucket rows that were kept, and cut the training state down to them."""
    n_words, n_buckets = model.dictionary.words.size, model.settings.bucket
    rows, state = model.input, model.training_state
    if state is not None:
        # A feature that training saw keeps its statistics, even if its row stayed zero.
        is_seen = state.features.n_texts[n_words:] > 0
        is_seen[buckets] = False
        if n_seen := int(is_seen.sum()):
            rows = Rows.zeros(count_rows(rows) + n_seen, model.settings.dim, pad=False)
            rows.matrix[:-n_seen] = take_rows(model.input)
            buckets = np.append(buckets, np.flatnonzero(is_seen))
        kept = np.append(np.arange(n_words), n_words + buckets.astype(np.int64))
        state = state.with_rows(lambda values: values[kept])
    index = BucketIndex.of(n_words, n_buckets, buckets, np.arange(len(buckets), dtype=np.uint32))
    dictionary = replace(model.dictionary, buckets=index)
    return replace(model, dictionary=dictionary, input=rows, training_state=state)


def _with_trailer(model: Model, cursor: Cursor, n_rows: int, is_tokenized: bool) -> Model:
    notes, arrays = read_trailer(cursor)
    prefix = notes.pop("label_prefix", model.settings.label)
    require(isinstance(prefix, str) and prefix, "its label prefix is malformed")
    calibration = (
        Calibration.from_note(notes.pop("calibration")) if "calibration" in notes else None
    )
    state = take_state(model, n_rows, notes, arrays)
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


def _read_settings(cursor: Cursor, version: int) -> Settings:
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


def _read_dictionary(cursor: Cursor, settings: Settings) -> tuple[Dictionary, int]:
    size, n_words, n_labels, n_tokens, n_indexed = cursor.fields(layout.DICTIONARY, "dictionary")
    require(
        min(n_words, n_labels) >= 0 and size == n_words + n_labels,
        "its dictionary's sizes disagree",
    )
    cursor.expect(size * _TAIL_BYTES, "dictionary")
    entries, tails = _read_entries(cursor, size)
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


def _read_entries(cursor: Cursor, size: int) -> tuple[Spans, Array]:
    """The file does not say how long they are, so look further ahead until they fit."""
    n_wanted = size * _USUAL_ENTRY_BYTES
    while True:
        ahead = cursor.peek(n_wanted)
        require(size * _TAIL_BYTES <= len(ahead), "it ends inside its dictionary")
        data = np.frombuffer(b"".join((ahead, PADDING)), np.uint8)
        bounds = np.empty((size, 2), np.int64)
        tails = np.empty(size, layout.ENTRY_TAIL)
        end = _find_entries(Spans(data[: len(ahead)], bounds), tails.view(np.uint8))
        if end <= len(ahead):
            cursor.take(end)
            return Spans(data, bounds), tails
        require(len(ahead) == n_wanted, "it ends inside its dictionary")
        n_wanted *= 2


@kernel
def _find_entries(entries: Spans, tails: Array) -> int:
    """Bound each entry and copy its tail. Returns the end, which is past cut data."""
    data = entries.data
    position = 0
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
