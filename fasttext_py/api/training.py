"""fastText's training functions, with its argument names and defaults."""

import functools
from collections.abc import Callable
from typing import ParamSpec

from fasttext_py.api.arguments import run_of
from fasttext_py.api.model import _FastText
from fasttext_py.model.settings import Loss, Settings
from fasttext_py.text.corpus import read_labelled_file
from fasttext_py.text.files import FilePath
from fasttext_py.training.supervised import train_like_fasttext

_Arguments = ParamSpec("_Arguments")

_ALIASES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
}


def _with_aliases(train: Callable[_Arguments, _FastText]) -> Callable[_Arguments, _FastText]:
    @functools.wraps(train)
    def renaming(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _FastText:
        for alias in _ALIASES.keys() & kwargs.keys():
            if _ALIASES[alias] in kwargs:
                raise TypeError(f"{alias} and {_ALIASES[alias]} are the same argument; give one")
            kwargs[_ALIASES[alias]] = kwargs.pop(alias)
        return train(*args, **kwargs)

    return renaming


@_with_aliases
def train_supervised(
    input: FilePath,
    lr: float = 0.1,
    dim: int = 100,
    ws: int = 5,
    epoch: int = 5,
    minCount: int = 1,
    minCountLabel: int = 0,
    minn: int = 0,
    maxn: int = 0,
    neg: int = 5,
    wordNgrams: int = 1,
    loss: str = "softmax",
    bucket: int = 2_000_000,
    thread: int | None = None,
    lrUpdateRate: int = 100,
    t: float = 1e-4,
    label: str = "__label__",
    verbose: int = 2,
    *,
    seed: int = 0,
) -> _FastText:
    """Train a classifier on a file with one text a line.

    Args:
        input: The file, which may be compressed. Words that start with `label` are labels.
        lr: The first learning rate. It falls to zero over the run.
        dim: The length of the hidden vector.
        ws, t, lrUpdateRate: Stored in the model, and not used.
        epoch: Passes over the file, each in a new order.
        minCount, minCountLabel: How often a word, or a label, must occur to be kept.
        minn, maxn: The lengths of character n-grams; none for `maxn=0`.
        neg: Negative samples per text under `loss="ns"`.
        wordNgrams: The longest word n-gram.
        loss: "softmax", "hs" (a label tree), "ova" (one-vs-all, for several labels) or "ns".
        bucket: How many buckets the n-grams are hashed into.
        thread: The number of threads; by default all cores but one.
        label: The prefix of labels.
        verbose: 2 shows a progress bar.
        seed: With one thread, the same seed gives the same model.
    """
    settings = Settings(
        loss=Loss.named(loss),
        dim=dim,
        epoch=epoch,
        lr=lr,
        word_ngrams=wordNgrams,
        minn=minn,
        maxn=maxn,
        bucket=bucket,
        min_count=minCount,
        min_count_label=minCountLabel,
        neg=neg,
        ws=ws,
        t=t,
        lr_update_rate=lrUpdateRate,
        label=label,
    ).checked()
    run = run_of(seed, thread, verbose)
    corpus = read_labelled_file(input, label, run.n_threads)
    return _FastText.of(train_like_fasttext(corpus, settings, run))
