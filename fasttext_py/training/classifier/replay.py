"""Makes up texts from what a model knows, so that it keeps the labels that a batch lacks."""

from dataclasses import replace

import numpy as np

from fasttext_py.model.model import Model
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.corpus import Corpus
from fasttext_py.text.labels import Labels
from fasttext_py.text.lists import Lists
from fasttext_py.text.shard import Shard

_MOST_WORDS = 20_000
_MOST_WORDS_PER_TEXT = 200
# Made-up texts of the missing labels, for each real text of a batch that has none of them.
_TEXTS_PER_TEXT = 4
# A label needs none if the batch has this share of its usual part.
_ENOUGH = 1 / 3
_TELLING_SHARE = 0.5  # of a made-up text's words; the others are drawn by their counts alone


def replayed(corpus: Corpus, model: Model, generator: np.random.Generator) -> Corpus:
    """`corpus`, with made-up texts for those of the model's labels that it lacks."""
    return Corpus.of(corpus.shards.map(lambda shard: _with_made_up_texts(shard, model, generator)))


def _with_made_up_texts(shard: Shard, model: Model, generator: np.random.Generator) -> Shard:
    dictionary, counts = model.dictionary, np.maximum(1, model.true_label_counts)
    present = shard.labels.of_texts.renumbered(dictionary.label_ids(shard.labels.names)).counts(
        len(counts)
    )
    lack = np.maximum(0, shard.texts.size * counts / counts.sum() - present / _ENOUGH)
    labels = np.repeat(
        np.arange(len(counts)), generator.poisson(np.minimum(counts, _TEXTS_PER_TEXT * lack))
    )
    words = np.argsort(-dictionary.word_counts, kind="stable")[:_MOST_WORDS]
    words = words[~np.isin(words, dictionary.end_of_text)]
    if not (len(labels) and len(words) and len(dictionary.end_of_text)):
        return shard

    predictor = Predictor(replace(model, tokenizer=None))
    favoured = predictor.rank(
        dictionary.words.select(words), 1, add_end=False, guess_empty=True
    ).labels.items
    order = np.argsort(favoured, kind="stable")
    bounds = np.append(
        0, np.cumsum(np.maximum(1, dictionary.word_counts[words[order]]), dtype=np.float64)
    )
    label_bounds = bounds[np.searchsorted(favoured[order], np.arange(len(counts) + 1))]
    sizes = np.minimum(generator.choice(shard.texts.sizes, len(labels)), _MOST_WORDS_PER_TEXT)
    owners = np.repeat(labels, sizes)
    is_telling = (generator.random(len(owners)) < _TELLING_SHARE) & (
        np.diff(label_bounds)[owners] > 0
    )
    places = generator.uniform(
        np.where(is_telling, label_bounds[owners], 0),
        np.where(is_telling, label_bounds[owners + 1], bounds[-1]),
    )
    texts = Lists.of(
        words[order][np.minimum(np.searchsorted(bounds, places, "right"), len(words)) - 1], sizes
    )
    texts.items[texts.offsets[1:] - 1] = dictionary.end_of_text[0]
    weights = np.ones(len(labels) if len(shard.weights) else 0, np.float32)
    made_up = Shard.of(
        dictionary.words,
        texts,
        Labels(dictionary.labels, Lists.of(labels, np.ones(len(labels), int))),
        weights,
    )
    return Shard.gather((part, np.arange(part.texts.size)) for part in (shard, made_up))
