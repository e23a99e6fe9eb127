"""The labels of texts, and texts that come with labels from elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fasttext_py.compute.jit import kernel
from fasttext_py.compute.memory import Array
from fasttext_py.text.lists import Lists
from fasttext_py.text.scanner import CHUNK_TOKENS, has_prefix, new_token_bounds, split_tokens
from fasttext_py.text.spans import Spans, encode
from fasttext_py.text.tokens import MISSING, TokenTable, look_up

# A name in the file ends at NUL, and a prediction is one line.
_ESCAPES = str.maketrans({"\0": "\\0", "\n": "\\n", "\r": "\\r"})

NO_WEIGHTS = np.empty(0, np.float32)


class Labels(NamedTuple):
    """The labels of each text, as indices into `names`, which carry their prefix."""

    names: list[bytes]
    of_texts: Lists

    @classmethod
    def named(cls, of_texts: Sequence[Sequence[str]], prefix: bytes) -> "Labels":
        """From each text's bare labels."""
        ids: dict[str, int] = {}
        items = [ids.setdefault(label, len(ids)) for labels in of_texts for label in labels]
        lists = Lists.of(np.array(items), np.fromiter(map(len, of_texts), np.int64, len(of_texts)))
        return cls([label_name(label, prefix) for label in ids], lists)

    @classmethod
    def concatenate(cls, parts: Sequence["Labels"]) -> "Labels":
        """The labels of the texts of all `parts`, of which there is at least one."""
        if all(part.names is parts[0].names for part in parts):
            return cls(parts[0].names, Lists.concatenate([part.of_texts for part in parts]))
        ids: dict[bytes, int] = {}
        lists = [part.of_texts.renumbered(number_names(part.names, ids)) for part in parts]
        return cls(list(ids), Lists.concatenate(lists))

    def take(self, which: Array) -> "Labels":
        """The labels of some of the texts, with all the names."""
        return self._replace(of_texts=self.of_texts.take(which))


class Labelled(NamedTuple):
    """A block of texts whose labels do not stand in them."""

    texts: Spans
    labels: Labels
    weights: Array = NO_WEIGHTS


Block = Spans | Labelled


def texts_of(block: Block) -> Spans:
    """A block's texts."""
    return block.texts if isinstance(block, Labelled) else block


def label_name(value: object, prefix: bytes) -> bytes:
    """What a label is called in a model."""
    return prefix + encode(str(value).translate(_ESCAPES))


def number_names(names: list[bytes], ids: dict[bytes, int]) -> Array:
    """The id of each name, adding the new ones to `ids`."""
    return np.array([ids.setdefault(name, len(ids)) for name in names], np.int64)


def find_labels(texts: Spans, prefix: bytes, bare: TokenTable) -> tuple[Labels, Array]:
    """The tokens that have `prefix` or are among the `bare` labels, and which texts have others."""
    most = int(texts.lengths.sum()) // 2 + texts.size
    found, offsets = np.empty((most + 1, 2), np.int64), np.zeros(texts.size + 1, np.int64)
    has_words, ids = np.zeros(texts.size, np.bool_), np.full(CHUNK_TOKENS, MISSING)
    _find_labels(
        texts,
        np.frombuffer(prefix, np.uint8),
        bare,
        new_token_bounds(),
        ids,
        found,
        offsets,
        has_words,
    )
    names, items = TokenTable.numbering(Spans(texts.data, found[: offsets[-1]]))
    return Labels(names.tokens.to_list(), Lists(items, offsets)), has_words


@kernel
def _find_labels(
    texts: Spans,
    prefix: Array,
    bare: TokenTable,
    bounds: Array,
    ids: Array,
    found: Array,
    offsets: Array,
    has_words: Array,
) -> None:
    n_found = 0
    for text in range(len(texts.bounds)):
        position, end = texts.bounds[text, 0], texts.bounds[text, 1]
        while position < end:
            n_tokens, position = split_tokens(texts.data, position, end, bounds)
            if bare.filled[0]:
                look_up(bare, texts.data, bounds, ids[:n_tokens], np.bool_(False))
            for token in range(n_tokens):
                start, stop = bounds[token, 0], bounds[token, 1]
                if ids[token] != MISSING or has_prefix(texts.data, start, stop, prefix):
                    found[n_found, 0], found[n_found, 1] = start, stop
                    n_found += 1
                else:
                    has_words[text] = True
        offsets[text + 1] = n_found
