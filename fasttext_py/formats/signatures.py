"""Names the files that are often taken for a model, by their first bytes."""

import re

from fasttext_py.formats import layout
from fasttext_py.model.settings import Loss, Objective

HEAD_BYTES = 1 << 12

_UNPACK = "; unpack it, and load the file inside"
_FROM_GENSIM = "open it with gensim, and write it with save_facebook_model or save_word2vec_format"
_SIGNATURES = [
    (rb"\Z", "it is empty"),
    (
        rb"version https://git-lfs",
        "it is a Git LFS pointer, which stands in for the real file; fetch that with git lfs pull",
    ),
    (
        rb"\x80[\x02-\x05].{0,40}gensim\.",
        f"it is a pickle from gensim's save, which is never run here; {_FROM_GENSIM}",
    ),
    (
        rb"\x80[\x02-\x05][\x95c(}\]]",
        "it is a Python pickle, which is never run here; if you trust it, use pickle or joblib",
    ),
    (rb"PK\x03\x04.{26}[^/]*/data\.pkl", "it is a PyTorch checkpoint"),
    (rb"PK\x03\x04", "it is a zip archive" + _UNPACK),
    (rb"7z\xbc\xaf", "it is a 7z archive" + _UNPACK),
    (rb"Rar!\x1a", "it is a RAR archive" + _UNPACK),
    (rb".{257}ustar(\x0000|  \x00)", "it is a tar archive" + _UNPACK),
    (rb"\x04\x22\x4d\x18", "it is compressed with LZ4; decompress it first"),
    (rb"\x1f\x8b\x08|\x28\xb5\x2f\xfd", "it is compressed twice; decompress it once"),
    (rb"\x93NUMPY", "it is a NumPy array, which has no words"),
    (rb"SQLite format 3", "it is an SQLite database, such as Magnitude's"),
    (rb"\x89HDF", "it is an HDF5 file"),
    (rb"PAR1\x15", "it is a Parquet table"),
    (rb"GGUF.\x00", "it is a GGUF file"),
    (rb".{4}\x00{4}\{\"", "it is a safetensors file"),
    (rb"(?i:\s*<(!doctype html|html[ >]))", "it is a web page, perhaps from a failed download"),
    (rb"\xff\xfe.\x00|\xfe\xff\x00", "it is UTF-16 text; save it as UTF-8"),
]


def foreign_kind(head: bytes) -> str | None:
    """What a file without fastText's magic number is, if its start tells."""
    for signature, description in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            return description
    if _has_oldest_layout(head):
        return (
            "it has the layout from before May 2017, with no magic number, "
            "which fastText refuses too"
        )
    return None


def _has_oldest_layout(head: bytes) -> bool:
    if len(head) < layout.SETTINGS.size:
        return False
    fields = dict(zip(layout.SETTING_NAMES, layout.SETTINGS.unpack_from(head), strict=True))
    return fields["loss"] in list(Loss) and fields["objective"] in list(Objective)
