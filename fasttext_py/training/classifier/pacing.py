"""Sets the rates of the weighted recipe, so that every text moves the scores equally far."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.shards import Shards
from fasttext_py.model.model import Model
from fasttext_py.model.settings import Loss
from fasttext_py.training.classifier.descent import Weighting
from fasttext_py.training.classifier.examples import Examples
from fasttext_py.training.classifier.relevance import squared_lengths

# The true label must win by this many logits, as in a support vector machine.
_MARGIN = 3.0
# A text with next to no weight would otherwise be stretched without bound.
_SHORTEST_TEXT = 0.001
# With several labels a text, common ones get this share of their log-odds for free in training,
# so that the features of rare ones must grow stronger.
_HEAD_START = 0.5
# The output rows learn slowly, and faster the more labels must share a dimension.
_OUTPUT_RATE = 0.0004
# Beyond these, a row that every text moves, such as a tree's root, would diverge.
_MOST_SOFTMAX_RATE, _MOST_SIGMOID_RATE = 0.05, 0.005


@dataclass(frozen=True)
class Pacing:
    """The rates that all shards share."""

    weighting: Weighting
    multi_label: bool
    typical_rows: float
    mean_scale: float  # makes fastText's plain mean score a typical text as training did

    @classmethod
    def of(
        cls,
        examples: Shards[Examples],
        weights: Array,
        model: Model,
        multi_label: bool,
        typical_rows: float | None = None,
    ) -> tuple[Shards[Examples], "Pacing"]:
        """The examples with their divisors and rates, for features of these `weights`."""
        settings, counts = model.settings, model.dictionary.label_counts
        # Until the scale of all is known, a text's divisor is its squared length.
        examples = examples.derive(
            functools.partial(squared_lengths, squared_weights=weights**2),
            lambda some, squared: replace(some, text_divisors=squared),
        )
        least, per_row, median_rows = examples.on_first(_measure)
        typical = typical_rows or median_rows
        pace = functools.partial(
            _pace, least=least, per_row=per_row, tree_rows=typical * (settings.loss == Loss.hs)
        )
        examples = examples.derive(
            pace, lambda some, paced: replace(some, text_divisors=paced[0], text_rates=paced[1])
        )

        is_softmax = settings.loss == Loss.softmax
        head_starts = _HEAD_START * multi_label * np.log(counts / counts.max())
        weighting = Weighting(
            row_rates=(weights**2 / per_row).astype(np.float32),
            output_rate=min(
                _OUTPUT_RATE * max(0, len(counts) / settings.dim - 1),
                _MOST_SOFTMAX_RATE if is_softmax else _MOST_SIGMOID_RATE,
            ),
            margin=_MARGIN * is_softmax,
            head_starts=head_starts[: len(counts) * is_softmax].astype(np.float32),
        )
        mean_scale = examples.on_first(
            lambda some: float(np.median(some.n_rows / some.text_divisors))
        )
        return examples, cls(weighting, multi_label, typical, mean_scale)


def _measure(examples: Examples) -> tuple[float, float, float]:
    """The least squared length to allow, the usual one per row, and a typical text's rows."""
    least = _SHORTEST_TEXT * float(examples.text_divisors.mean()) + 1e-12
    per_row = np.maximum(examples.text_divisors, least).sum() / examples.n_rows.sum()
    return least, float(per_row), float(np.median(examples.n_rows))


def _pace(
    examples: Examples, least: float, per_row: float, tree_rows: float
) -> tuple[Array, Array]:
    divisors = lengths = np.sqrt(np.maximum(examples.text_divisors, least) / per_row)
    rates = 1 / np.sqrt(np.maximum(1, examples.labels.sizes))
    if tree_rows:
        # Scaling a text's vector can change the tree's answer, so it trains on fastText's mean.
        divisors = examples.n_rows / np.sqrt(tree_rows)
        rates = np.minimum((divisors / lengths) ** 2, 4)
    if len(examples.text_rates):
        rates *= examples.text_rates
    return divisors.astype(np.float32), rates.astype(np.float32)
