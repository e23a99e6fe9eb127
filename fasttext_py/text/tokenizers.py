"""Optional tokenizers, which split each of fastText's tokens further."""

import functools
import io
import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fasttext_py.text.corpus import Corpus
from fasttext_py.text.orthography import is_dense, split_punctuation
from fasttext_py.text.scanner import END_OF_TEXT
from fasttext_py.text.shard import Shard, list_pieces
from fasttext_py.text.spans import Spans

WHITESPACE, UNICODE, SENTENCEPIECE = "whitespace", "unicode", "sentencepiece"

_REMEMBERED_TOKENS, _LONGEST_REMEMBERED = 1 << 17, 64
_WORD_START = "\u2581"
_MAX_SAMPLED_BYTES = 4_000_000
_LONGEST_SAMPLE = 500
_BYTES_PER_PIECE, _PIECE_LIMITS = 100, (1000, 32_000)
_LONGEST_DENSE_PIECE = 4


class Tokenizer:
    """Normalises a token, then cuts it into pieces, or folds case and splits off punctuation."""

    def __init__(self, pieces_model: bytes = b"") -> None:
        self.pieces_model = pieces_model
        self.name = SENTENCEPIECE if pieces_model else UNICODE
        self._processor = _load_processor(pieces_model) if pieces_model else None
        self._split_short = functools.lru_cache(_REMEMBERED_TOKENS)(self._split)

    def split_text(self, text: bytes, label_prefix: bytes) -> bytes:
        """The text with spaces between its new tokens, and without labels."""
        tokens = text.replace(b"\0", b" ").split()
        if label_prefix in text:
            tokens = [token for token in tokens if not token.startswith(label_prefix)]
        split, split_short = self._split, self._split_short
        return b" ".join(
            [
                (split if len(token) > _LONGEST_REMEMBERED else split_short)(token)
                for token in tokens
            ]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self.pieces_model,)

    def split_corpus(self, corpus: Corpus) -> Corpus:
        """The corpus in new tokens."""
        return Corpus.of(corpus.shards.map(self.split_shard))

    def split_shard(self, shard: Shard) -> Shard:
        """The shard in new tokens. Each distinct token is split once."""
        return split_words(shard, Spans.of(list(map(self._split, shard.words.tokens.to_list()))))

    def _split(self, token: bytes) -> bytes:
        if token == END_OF_TEXT:
            return b""
        text = _normalized(token)
        if self._processor is None:
            return split_punctuation(text.casefold()).encode()
        return (
            " ".join(self._processor.encode(text, out_type=str)).replace(_WORD_START, " ").encode()
        )


@dataclass(frozen=True)
class TokenizerChoice:
    """A checked `tokenizer` setting."""

    name: str
    pieces_model: bytes = b""

    @classmethod
    def of(cls, value: object) -> "TokenizerChoice":
        """From a name, or from the path of a SentencePiece model."""
        if isinstance(value, str) and value in ("auto", WHITESPACE, UNICODE, SENTENCEPIECE):
            return cls(value)
        if isinstance(value, str | os.PathLike) and (
            Path(value).suffix == ".model" or Path(value).is_file()
        ):
            pieces_model = Path(value).read_bytes()
            _load_processor(pieces_model)
            return cls(SENTENCEPIECE, pieces_model)
        raise ValueError(
            "tokenizer must be 'auto', 'whitespace', 'unicode', 'sentencepiece' "
            f"or the path of a SentencePiece .model file, not {value!r}"
        )

    def apply(self, corpus: Corpus, auto: str = WHITESPACE) -> tuple[Tokenizer | None, Corpus]:
        """The tokenizer, trained on `corpus` if need be, and the corpus in its tokens."""
        name = auto if self.name == "auto" else self.name
        if name == WHITESPACE:
            return None, corpus
        tokenizer = Tokenizer(
            self.pieces_model
            or (corpus.shards.on_first(_train_pieces) if name == SENTENCEPIECE else b"")
        )
        return tokenizer, tokenizer.split_corpus(corpus)


def split_words(shard: Shard, split: Spans) -> Shard:
    """The shard with each word replaced by the tokens of its string in `split`."""
    words, pieces = list_pieces(split, shard.end_of_text)
    return Shard.of(words, shard.texts.expanded(pieces), shard.labels, shard.weights)


def _normalized(token: bytes) -> str:
    return unicodedata.normalize("NFKC", token.decode("utf-8", "replace"))


def _load_processor(pieces_model: bytes) -> Any:
    import sentencepiece  # most models need none, and their start should not wait for it

    try:
        processor = sentencepiece.SentencePieceProcessor()
        processor.LoadFromSerializedProto(pieces_model)
    except (OSError, RuntimeError, ValueError):
        raise ValueError("the tokenizer is not a SentencePiece model") from None
    return processor


def _train_pieces(shard: Shard) -> bytes:
    import sentencepiece

    tokens = shard.words.tokens
    sampled = np.flatnonzero(np.cumsum(tokens.lengths) - tokens.lengths < _MAX_SAMPLED_BYTES)
    sampled = sampled[sampled != shard.end_of_text]
    samples = [
        f"{text[start : start + _LONGEST_SAMPLE]}\t{count}"
        for token, count in zip(
            tokens.select(sampled).to_list(), shard.counts[sampled].tolist(), strict=True
        )
        for text in _normalized(token[:_MAX_SAMPLED_BYTES]).split()
        for start in range(0, len(text), _LONGEST_SAMPLE)
    ]
    n_pieces = int(np.clip(shard.counts @ tokens.lengths // _BYTES_PER_PIECE, *_PIECE_LIMITS))
    stream = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(samples),
            input_format="tsv",
            model_writer=stream,
            vocab_size=n_pieces + len(set("".join(samples))),
            hard_vocab_limit=False,
            max_sentencepiece_length=_LONGEST_DENSE_PIECE if is_dense(tokens, shard.counts) else 16,
            normalization_rule_name="identity",  # done already, without its 240 kB table
            num_threads=1,  # the pieces depend on the number of threads
            minloglevel=2,
        )
    except RuntimeError as error:
        raise ValueError(f"SentencePiece cannot learn from this text: {error}") from None
    return stream.getvalue()
