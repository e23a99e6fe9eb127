"""Reads an Arrow array of strings from its buffers, with no Python object per text."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def is_arrow(texts: object) -> bool:
    """Whether `texts` is a pyarrow array, whole or in chunks."""
    return type(texts).__module__.startswith("pyarrow") and hasattr(texts, "null_count")


def arrow_chunks(texts: Any) -> Iterator[tuple[memoryview, np.ndarray]]:
    """Each chunk's bytes, and where in them its texts start and the last one ends."""
    import pyarrow  # whoever has such an array has the library

    if not any(kind in str(texts.type) for kind in ("string", "binary")) and len(texts):
        raise TypeError(f"expected an Arrow array of strings, not of {texts.type}")
    if texts.null_count:
        raise TypeError(
            f"the text at position {texts.is_null().index(True).as_py()} is null, not a string"
        )
    for chunk in getattr(texts, "chunks", [texts]):
        if len(chunk):
            chunk = chunk.cast(pyarrow.large_binary())
            _, offsets, data = chunk.buffers()
            yield (
                memoryview(data or b""),
                np.frombuffer(offsets, np.int64)[chunk.offset :][: len(chunk) + 1],
            )
