"""What the tree, size limits, batches, tokenizers and pretrained vectors do to precision."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import few_examples, judge, labelled_sets, load, print_table
from benchmarks.embeddings import MODEL as VECTORS
from benchmarks.harness import OURS, SCRATCH, measure, timed

TOKENIZED_SETS = ("banking77", "ag_news_sub", "zh_thucnews_sub", "zh_waimai", "th_wisesight")
ENGLISH_SETS = ("banking77", "ag_news_sub", "clinc150", "sst2", "20news")


def score_options(library: Any, folder: str) -> dict[str, float]:
    """The options that apply to this set."""
    texts, targets, test_texts, test_labels = load(folder)
    name, few, result = Path(folder).name, few_examples(texts, targets), {}

    def add(column: str, data: Any = (texts, targets), **options: Any) -> None:
        result[f"{column} s"], model = timed(
            library.FastTextClassifier(random_state=0, **options).fit, *data
        )
        scores = judge(model, test_texts, test_labels)
        result[column] = scores.pop("P@1")
        result.update({f"{column} {name}": score for name, score in scores.items()})

    add("10 a label", few)
    for size in ("1MB", "100kB", *["2MB"] * (name == "cooking")):
        add(size, max_size=size)
    if not isinstance(targets[0], list) and len(set(targets)) >= 20:
        add("hs", loss="hs")
    for tokenizer in ("whitespace", "unicode", "sentencepiece") * (name in TOKENIZED_SETS):
        add(tokenizer, tokenizer=tokenizer)
    batches = library.FastTextClassifier(random_state=0)
    for rows in np.array_split(np.random.default_rng(0).permutation(len(texts)), 10):
        batches.partial_fit([texts[row] for row in rows], [targets[row] for row in rows])
    result["10 batches"] = judge(batches, test_texts, test_labels)["P@1"]
    if name in ENGLISH_SETS and VECTORS.exists():
        add("with vectors", few, pretrained=VECTORS)
    else:
        del result["10 a label"]
    return result


def time_many_labels(library: Any, loss: str, n_labels: int = 30_000) -> dict[str, float]:
    """Each generated label has five words of its own, and shares ten with thirty others."""
    generator = np.random.default_rng(0)
    labels = np.append(np.arange(3 * n_labels) % n_labels, generator.integers(n_labels, size=2000))
    own, shared = (
        generator.integers(5, size=(len(labels), 3)),
        generator.integers(10, size=(len(labels), 5)),
    )
    words = np.hstack(
        [5 * labels[:, None] + own, 5 * n_labels + 10 * (labels[:, None] // 30) + shared]
    )
    texts = [" ".join(f"w{word}" for word in row) for row in words.tolist()]
    model = library.FastTextClassifier(loss=loss, maxn=0, word_ngrams=1, dim=64, epoch=5).fit(
        texts[:50], labels[:50]
    )
    seconds, _ = timed(model.fit, texts[:-2000], labels[:-2000])
    model.save(path := SCRATCH / "many.bin")
    model.predict(["warm"])
    predicting, _ = timed(model.predict, texts[-2000:])
    found, _ = library.load_model(path).predict(texts[-2000:], k=5)
    recall = np.mean(
        [f"__label__{label}" in best for label, best in zip(labels[-2000:], found, strict=True)]
    )
    return {"training": seconds, "predicting": predicting, "recall": 100 * recall}


def run(data: Path, only: str) -> None:
    """Print the tables. The one on vectors needs the `embeddings` suite to have run."""
    rows = {
        folder.name: measure(score_options, OURS, folder) for folder in labelled_sets(data, only)
    }
    print_table(["hs", "2MB", "1MB", "100kB", "10 batches", "10 a label", "with vectors"], rows)
    print_table([f"{size} {name}" for name in ("ECE", "F1") for size in ("1MB", "100kB")], rows)
    columns = [
        column
        for name in ("whitespace", "unicode", "sentencepiece")
        for column in (name, f"{name} s")
    ]
    print_table(columns, {name: row for name, row in rows.items() if "unicode" in row})
    if only in "labels":
        flat, tree = (measure(time_many_labels, OURS, loss) for loss in ("softmax", "hs"))
        print(
            f"30,000 labels: the tree trains {flat['training'] / tree['training']:.0f}x "
            "and predicts "
            f"{flat['predicting'] / tree['predicting']:.0f}x as fast as softmax. "
            f"Recall at 5 is {tree['recall']:.1f}, against {flat['recall']:.1f}."
        )
