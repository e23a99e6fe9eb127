"""What follows the last matrix. fastText stops reading before it."""

import io
import json
import struct
import zlib
from typing import Any, BinaryIO

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.formats.cursor import Cursor, require

MARK = b"fasttext_py\0"
VERSION = 2
LISTING_BYTES = 100  # the most that an array's entry in the JSON takes

_HEADER = struct.Struct("<IQI")  # version, the bytes of JSON, their CRC-32
_PLAIN_KINDS = "biufSUMm"


def write_trailer(stream: BinaryIO, notes: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Write JSON and then flat arrays, unless there is nothing to say."""
    if not notes and not arrays:
        return
    for name, array in arrays.items():
        if array.dtype.kind not in _PLAIN_KINDS:
            raise ValueError(f"the model's {name} have the type {array.dtype}, which no file holds")
    contents = [array.tobytes() for array in arrays.values()]
    listing = [
        [name, array.dtype.str, array.size, zlib.crc32(content)]
        for (name, array), content in zip(arrays.items(), contents, strict=True)
    ]
    document = json.dumps({"notes": notes, "arrays": listing}, separators=(",", ":")).encode()
    header = _HEADER.pack(VERSION, len(document), zlib.crc32(document))
    stream.writelines([MARK, header, document, *contents])


def trailer_bytes(notes: dict[str, Any], arrays: dict[str, Array]) -> int:
    """How much `write_trailer` writes."""
    stream = io.BytesIO()
    write_trailer(stream, notes, arrays)
    return stream.tell()


def read_trailer(cursor: Cursor) -> tuple[dict[str, Any], dict[str, Array]]:
    """The notes and arrays. Bytes that another program appended are ignored, as in fastText."""
    start = bytes(cursor.peek(len(MARK)))
    if not start or not MARK.startswith(start):
        return {}, {}
    cursor.array(np.uint8, len(MARK), "trailer")
    version, size, checksum = cursor.fields(_HEADER, "trailer")
    require(version <= VERSION, f"its trailer has version {version}; upgrade fasttext_py")
    document = _checked(cursor.array(np.uint8, size, "trailer"), checksum)
    try:
        content = json.loads(document.tobytes())
        arrays = {}
        for name, type_name, length, array_checksum in content["arrays"]:
            dtype = np.dtype(str(type_name))
            require(dtype.kind in _PLAIN_KINDS and dtype.itemsize, "its trailer has a bad array")
            arrays[name] = _checked(cursor.array(dtype, length, "trailer"), array_checksum)
        return dict(content["notes"]), arrays
    except (KeyError, TypeError, RecursionError, SyntaxError):
        raise ValueError("its trailer is malformed") from None


def _checked(array: Array, checksum: int) -> Array:
    require(zlib.crc32(array.view(np.uint8).data) == checksum, "its trailer fails its checksum")
    return array.copy()
