"""The forms in which the embedder takes a corpus: texts, or the paths of files that hold them."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from fasttext_py.estimators.texts import as_texts
from fasttext_py.tables.dataset import open_dataset
from fasttext_py.tables.table import Reading
from fasttext_py.text.labels import texts_of
from fasttext_py.text.spans import Spans, text_blocks

TextColumn = str | int | Sequence[str | int] | None


def corpus_blocks(X: Any, text_column: TextColumn, cut_long_lines: bool = True) -> Iterator[Spans]:
    """The texts of `X`, or of the files, folders and globs that it names."""
    paths, X = paths_or_texts(X)
    if not paths:
        if text_column is not None:
            raise ValueError("text_column is for the path of a table; select the column of X")
        yield from text_blocks(as_texts(X))
        return
    columns = [text_column] if isinstance(text_column, str | int) else text_column or []
    with open_dataset(paths, Reading(text_columns=list(map(str, columns)))) as dataset:
        yield from map(texts_of, dataset.blocks(cut_long_lines))


def paths_or_texts(X: Any) -> tuple[list[Any], Any]:
    """The paths that `X` is or lists, if any; and `X` again, since a look uses up an iterator."""
    if isinstance(X, str | os.PathLike):
        return [X], X
    is_listing = isinstance(X, list | tuple | Iterator) or getattr(X, "ndim", 0) == 1
    if not is_listing:
        return [], X
    items = iter(X)
    seen = list(islice(items, 1))
    if seen and isinstance(seen[0], os.PathLike):
        paths = [*seen, *items]
        return paths, paths
    while seen and isinstance(seen[-1], str) and os.path.exists(seen[-1]):
        if not (more := list(islice(items, 1))):
            raise ValueError(
                f"every text is the name of a file or folder, such as {seen[0]!r}. To learn "
                "from the files, pass Path objects: fit([Path(name) for name in names]). To learn "
                "the names themselves, pass lists of tokens"
            )
        seen += more
    return [], chain(seen, items) if isinstance(X, Iterator) else X
