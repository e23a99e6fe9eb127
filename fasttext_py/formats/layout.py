"""The fixed parts of fastText's file. Everything is little-endian, with no padding."""

import struct

import numpy as np

MAGIC = 793712314
VERSION = 12
# A model with a tokenizer starts differently, so that fastText refuses it instead of misreading it.
TOKENIZED_MAGIC = int.from_bytes(b"ftpy", "little")

HEADER = struct.Struct("<ii")
SETTINGS = struct.Struct("<12id")
SETTING_NAMES = (
    *("dim", "ws", "epoch", "min_count", "neg", "word_ngrams", "loss", "objective"),
    *("bucket", "minn", "maxn", "lr_update_rate", "t"),
)
# Word vectors have no use for `word_ngrams`. This value there says that they have phrases.
PHRASES = -2
DICTIONARY = struct.Struct("<iiiqq")  # entries, words, labels, tokens, indexed buckets or -1
ENTRY_TAIL = np.dtype([("nul", "u1"), ("count", "<i8"), ("is_label", "u1")])
FLAG = struct.Struct("<?")
SHAPE = struct.Struct("<qq")
CODE_COUNT = struct.Struct("<i")
QUANTIZER = struct.Struct("<4i")  # dim, runs, the width of a run, the width of the last run


def quantizer_fields(dim: int, dsub: int) -> tuple[int, int, int, int]:
    """The fields of `QUANTIZER`."""
    n_runs = -(-dim // dsub)
    return dim, n_runs, dsub, dim - (n_runs - 1) * dsub
