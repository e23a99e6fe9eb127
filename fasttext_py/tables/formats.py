"""Tells a data file's format from its name and its first bytes."""

import json
import re

from fasttext_py.tables.dialect import DELIMITERS
from fasttext_py.tables.names import plain_name
from fasttext_py.tables.table import Reading
from fasttext_py.text.files import plain_extension

LINES = "fasttext"
JSON = "jsonl"
PARQUET = "parquet"
WORKBOOK = "excel"
FOLDERS = "folders"

_EXTENSIONS = {
    "csv": ("csv",),
    "tsv": ("tsv", "tab"),
    JSON: ("jsonl", "ndjson", "json"),
    PARQUET: ("parquet", "pq"),
    WORKBOOK: ("xlsx", "xlsm", "xlsb", "xls", "ods"),
}
_PARQUET_MAGIC = b"PAR1\x15"
_WORKBOOK_MAGIC = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_UNREADABLE_EXTENSIONS = {
    "zip",
    "7z",
    "rar",
    "tar",
    "tgz",
    "lz4",
    "lzma",
    "br",
    "snappy",
    "deflate",
}
_UNREADABLE = {
    rb"(?s).{257}ustar(\0|  \0)": "a tar archive; unpack it first",
    rb"7z\xbc\xaf|Rar!\x1a": "an archive; unpack it first",
    rb"\x04\x22\x4d\x18|\xff\x06\0\0sNaPpY": "compressed with LZ4 or Snappy; unpack it first",
    rb"ARROW1\0|\xff\xff\xff\xff|Obj\x01": "Arrow or Avro; save it as Parquet",
    rb"SQLite format 3\0": "an SQLite database; save the table as CSV",
    rb"\x80[\2-\5]": "a pickle; save the table as CSV or Parquet",
    rb"%PDF-\d": "a PDF document; save its text first",
    rb"\xba\x16\x4f\x2f": "a fastText model, and not data; see the order of the arguments",
}


def format_named(path: str) -> str | None:
    """The kind of table that a file's name says."""
    extension = plain_extension(path)
    return next((name for name, own in _EXTENSIONS.items() if extension in own), None)


def guess_format(path: str, start: bytes, reading: Reading, label_prefix: str | None) -> str:
    """The format of a file that begins with `start`. With `label_prefix`, it has labels."""
    named = format_named(path)
    if start.startswith(_PARQUET_MAGIC):
        return PARQUET
    if plain_extension(path) in _UNREADABLE_EXTENSIONS:
        raise ValueError(
            f"{path} is an archive, or compressed otherwise than with gzip, bzip2, xz or zstd; "
            "unpack it first"
        )
    if start.startswith(_WORKBOOK_MAGIC):
        return WORKBOOK
    for magic, kind in _UNREADABLE.items():
        if re.match(magic, start):
            raise ValueError(f"{path} is {kind}")
    if named in (JSON, PARQUET):
        return named

    head = start.decode(reading.encoding or "utf-8", "replace").lstrip("\ufeff \r\n")
    first_line = re.split(r"[\r\n]", head, maxsplit=1)[0]
    has_options = bool(reading.text_columns or reading.label_columns) or any(
        option is not None
        for option in (reading.delimiter, reading.quotes, reading.quoting, reading.header)
    )
    if not has_options and _has_labels_as_words(first_line, label_prefix or "__label__", named):
        return LINES
    if _starts_like_json(head, first_line):
        return JSON
    if named is not None:  # many a .xls is delimited text
        return "csv" if named == WORKBOOK else named
    if has_options or _names_expected_columns(first_line, reading):
        return "csv"
    lacks_labels = label_prefix is not None and label_prefix not in head
    return "csv" if lacks_labels and set(first_line) & set(DELIMITERS) else LINES


def _has_labels_as_words(line: str, prefix: str, named: str | None) -> bool:
    """Files in fastText's format are often named .csv or .tsv."""
    words = line.split() if named == "tsv" else line.split()[:1]
    return any(word.startswith(prefix) and not set(word) & set(DELIMITERS) for word in words)


def _starts_like_json(head: str, first_line: str) -> bool:
    if re.match(r'\[\s*\{\s*"|\{\s*\n\s*"', head):
        return True
    if not re.match(r'\{\s*"', head):
        return False
    try:
        json.loads(first_line, strict=False)
    except (ValueError, RecursionError):
        return first_line == head  # the line may go on past what was seen
    return True


def _names_expected_columns(line: str, reading: Reading) -> bool:
    # In a sentence, a space follows the comma.
    cells = re.split(f"[{re.escape(DELIMITERS)}](?! )", line)
    expected = {plain_name(name) for name in reading.expected.text if isinstance(name, str)}
    return len(cells) > 1 and bool(expected) and expected <= set(map(plain_name, cells))
