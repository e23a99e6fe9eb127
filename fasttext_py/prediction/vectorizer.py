"""Runs an encoder over texts or words, from any number of threads at once."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fasttext_py.compute.jit import specialized
from fasttext_py.compute.memory import Array, read_only
from fasttext_py.compute.packed import Packed
from fasttext_py.compute.rows import Rows
from fasttext_py.prediction.encoder import Encoder, WordCache, encode_texts, encode_words
from fasttext_py.text.phrases import join_in_texts
from fasttext_py.text.spaces import all_with_plain_spaces, with_plain_spaces
from fasttext_py.text.spans import PADDING, Spans
from fasttext_py.text.tokenizers import Tokenizer
from fasttext_py.text.tokens import TokenTable

# A longer text gets scratch of its own, which is freed after it.
LONGEST_USUAL_TEXT = 1 << 20


class Workspace:
    """One thread's cache, and buffers for one text: making them takes longer than a short text."""

    def __init__(self, encoder: Encoder, longest_text: int, is_large: bool) -> None:
        cache = WordCache.of(encoder, longest_text, is_large)
        self.is_outgrown = (False,) if is_large else cache.is_outgrown.data
        self.longest_text = longest_text
        self.hidden, self.counts = Rows.zeros(1, cache.vectors.dim), np.zeros((1, 2), np.int64)
        self.vector = self.hidden.matrix[0]
        data = np.zeros(longest_text + len(PADDING), np.uint8)
        text = Spans(read_only(data), np.zeros((1, 2), np.int64))
        self.data, self.bounds = data.data, text.bounds[0].data
        self.state = Packed(encoder, cache)
        self.one_text = Packed(text, encoder.is_supervised, self.hidden, self.counts)
        kernel = encode_words if encoder.is_for_words else encode_texts
        self.encode = specialized(kernel, self.state, self.one_text)
        self.ranker: Any = None  # a predictor's buffers, if one uses this workspace


class Vectorizer:
    """Vectors of blocks of texts, or of one."""

    def __init__(
        self,
        encoder: Encoder,
        tokenizer: Tokenizer | None = None,
        unicode_spaces: bool = False,
        phrases: TokenTable | None = None,
    ) -> None:
        self.encoder = encoder
        self._phrases = phrases
        prefix = encoder.label_prefix.tobytes()
        self.split: Callable[[bytes], bytes] | None = with_plain_spaces if unicode_spaces else None
        if tokenizer is not None:
            self.split = functools.partial(tokenizer.split_text, label_prefix=prefix)
        # Scratch grows with the lengths of n-grams, of which few models have more than six.
        self._longest_usual = LONGEST_USUAL_TEXT // (1 + encoder.ngrams.n_subword_lengths // 7)
        self._idle: list[Workspace] = []

    def borrow(self, longest_text: int) -> Workspace:
        """A workspace that no other thread uses until `give_back`."""
        if longest_text > self._longest_usual:
            return Workspace(self.encoder, longest_text, is_large=True)
        try:
            workspace = self._idle.pop()
        except IndexError:
            return Workspace(self.encoder, self._longest_usual, is_large=False)
        return (
            Workspace(self.encoder, self._longest_usual, is_large=True)
            if workspace.is_outgrown[0]
            else workspace
        )

    def give_back(self, workspace: Workspace) -> None:
        """Keep a workspace, and the words in its cache, for a later call."""
        if workspace.longest_text == self._longest_usual:
            self._idle.append(workspace)

    def encode(self, texts: Spans, add_end: bool = True) -> tuple[Rows, Array]:
        """The vector of each text, and its counts."""
        if self.split is with_plain_spaces:
            texts = all_with_plain_spaces(texts)
        elif self.split:
            texts = Spans.of(list(map(self.split, texts.to_list())))
        if self._phrases is not None:
            texts = join_in_texts(self._phrases, texts)
        hidden = Rows.zeros(texts.size, self.encoder.rows.dense.dim)
        counts = np.empty((texts.size, 2), np.int64)
        workspace = self.borrow(int(texts.lengths.max(initial=0)))
        job = Packed(texts, add_end and self.encoder.is_supervised, hidden, counts)
        workspace.encode(workspace.state, job)
        self.give_back(workspace)
        return hidden, counts

    def borrow_with(self, text: bytes) -> Workspace:
        """`borrow` a workspace whose `hidden` and `counts` are those of `text`."""
        if self.split:
            text = self.split(text)
        if self._phrases is not None:
            (text,) = join_in_texts(self._phrases, Spans.of([text])).to_list()
        workspace = self.borrow(size := len(text))
        workspace.bounds[1], workspace.data[:size] = size, text
        workspace.encode(workspace.state, workspace.one_text)
        return workspace

    def encode_one(self, text: bytes) -> Array:
        """The vector of one text."""
        workspace = self.borrow_with(text)
        vector = workspace.vector.copy()
        self.give_back(workspace)
        return vector
