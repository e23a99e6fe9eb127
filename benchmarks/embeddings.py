"""Training word vectors beside the C++ fastText and gensim, and using them."""

from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from benchmarks.harness import (
    OURS,
    OURS_ON_AVX2,
    SCRATCH,
    describe,
    measure,
    peak_megabytes,
    print_header,
    print_row,
    timed,
)
from benchmarks.supervised import SAMPLE

SIMILARITY_FILES = ("wordsim353.tsv", "simlex999.txt", "rw.tsv", "men3000.tsv")
USUAL = {"model": "skipgram", "loss": "ns", "dim": 100, "maxn": 6, "epoch": 3, "thread": 2}
# What differs from the usual, the peers, and the share of the corpus's lines.
CASES = [
    ({}, ("fasttext", "gensim.models"), 1),
    ({"model": "cbow"}, ("fasttext",), 1),
    ({"maxn": 0}, ("gensim.models",), 1),
    ({"loss": "hs", "epoch": 1}, ("fasttext",), 1),
    ({"dim": 300, "epoch": 1}, ("fasttext",), 0.25),
    ({"thread": 1, "epoch": 1}, ("fasttext",), 0.25),
]
VECTORS, MODEL = SCRATCH / "vectors.npz", SCRATCH / "defaults.bin"


def train(library: Any, corpus: str, settings: dict[str, Any]) -> dict[str, float]:
    """Time training from the file, and leave the word vectors for `score_vectors`."""
    if library.__name__ == "gensim.models":
        # fastText's settings, under gensim's names.
        kind = library.FastText if settings["maxn"] else library.Word2Vec
        same = {
            "sg": 1,
            "sample": 1e-4,
            "alpha": 0.05,
            "ns_exponent": 0.5,
            "vector_size": settings["dim"],
        }
        seconds, model = timed(
            kind, corpus_file=corpus, epochs=settings["epoch"], workers=settings["thread"], **same
        )
        megabytes, words, vector_of = peak_megabytes(), model.wv.index_to_key, model.wv.get_vector
    else:
        if library.__name__ == OURS:
            library.train_unsupervised(SAMPLE, verbose=0, **settings)
        seconds, model = timed(library.train_unsupervised, corpus, verbose=0, **settings)
        megabytes, words, vector_of = peak_megabytes(), model.words, model.get_word_vector
    with open(VECTORS, "wb") as stream:
        np.savez(stream, text="\n".join(words), vectors=[vector_of(word) for word in words])
    return {"seconds": seconds, "megabytes": megabytes}


def word_test_mean(embedder: Any, folder: str) -> float:
    """The mean of four similarity tests and of the semantic and syntactic analogies, in points."""
    scores = [
        embedder.score_similarities(f"{folder}/{name}", known_only=True).score
        for name in SIMILARITY_FILES
    ]
    sections = embedder.score_analogies(f"{folder}/questions-words.txt")
    for is_syntactic in (False, True):
        chosen = [
            found
            for name, found in sections.items()
            if name != "all" and found.n_scored and name.startswith("gram") == is_syntactic
        ]
        scores.append(
            np.average(
                [found.score for found in chosen], weights=[found.n_scored for found in chosen]
            )
        )
    return 100 * mean(scores)


def score_vectors(library: Any, folder: str) -> dict[str, float]:
    """Score everyone's vectors with the same code."""
    from fasttext_py.compute.rows import Rows
    from fasttext_py.formats.vector_reader import model_of_vectors

    saved, embedder = np.load(VECTORS), library.FastTextEmbedder()
    embedder._adopt(
        model_of_vectors(str(saved["text"]).encode().split(b"\n"), Rows.of(saved["vectors"]))
    )
    return {"score": word_test_mean(embedder, folder)}


def train_defaults(library: Any, corpus: str, folder: str) -> dict[str, float]:
    """The estimator's own defaults, and the `.ftz` of the loaded model."""
    embedder = library.FastTextEmbedder(n_jobs=2).fit(SAMPLE)
    seconds, _ = timed(embedder.fit, corpus)
    embedder.save(MODEL)
    library.FastTextEmbedder.load(MODEL).save(small := SCRATCH / "defaults.ftz")
    small_score = word_test_mean(library.FastTextEmbedder.load(small), folder)
    return {
        "seconds": seconds,
        "score": word_test_mean(embedder, folder),
        "small": small_score,
        "size": small.stat().st_size / 1e6,
    }


def use_vectors(library: Any) -> dict[str, float]:
    """Time 100,000 words, half of them unseen, and a neighbour query."""
    if library.__name__ == "gensim.models":
        vectors = library.fasttext.load_facebook_vectors(MODEL)
        known, look_up, neighbours = vectors.index_to_key, None, vectors.most_similar
    elif library.__name__ == OURS:
        embedder = library.FastTextEmbedder.load(MODEL, mmap=False)
        known, look_up, neighbours = embedder.words_, embedder.word_vectors, embedder.most_similar
    else:
        model = library.load_model(str(MODEL))
        known, neighbours = model.words, model.get_nearest_neighbors
        look_up = lambda words: np.array([model.get_word_vector(word) for word in words])  # noqa: E731
    seen = np.random.default_rng(0).choice(known, 50_000, replace=len(known) < 50_000).tolist()
    words = seen + [f"{word[:2]}q{word[2:]}" for word in seen]
    result = {}
    if look_up:
        look_up(["warm"])
        result["lookup"] = timed(look_up, words)[0]
    neighbours(seen[0])
    return result | {"query": timed(lambda: [neighbours(word) for word in seen[:200]])[0] / 200}


def run(data: Path, only: str) -> None:
    """Print the tables."""
    corpus, tests = next((data / "corpus").glob("*.txt")), data / "word-tests"
    print_header(
        "Case",
        "Peer",
        "Peer s",
        "Ours s",
        "Ratio",
        "AVX2",
        "Word tests, theirs / ours",
        "Peak MB, theirs / ours",
    )
    for changes, peers, share in CASES:
        if only not in (
            case := (describe(changes) or "skip-gram")
            + (f", {share:.0%} of the corpus" if share < 1 else "")
        ):
            continue
        path = corpus if share == 1 else _first_lines(corpus, share)
        results = {
            library: measure(train, library, path, USUAL | changes)
            | {"score": measure(score_vectors, OURS, tests)["score"]}
            for library in (OURS, *peers)
        }
        ours, narrow = results.pop(OURS), measure(train, OURS_ON_AVX2, path, USUAL | changes)
        for peer, theirs in results.items():
            print_row(
                [
                    case,
                    peer.removesuffix(".models"),
                    f"{theirs['seconds']:.1f}",
                    f"{ours['seconds']:.1f}",
                    *(f"{theirs['seconds'] / found['seconds']:.1f}x" for found in (ours, narrow)),
                    f"{theirs['score']:.1f} / {ours['score']:.1f}",
                    f"{theirs['megabytes']} / {ours['megabytes']}",
                ]
            )
    if only in "defaults":
        found = measure(train_defaults, OURS, corpus, tests)
        print(
            f"\nDefaults: {found['score']:.1f} in {found['seconds']:.1f} s. "
            f"As a .ftz: {found['small']:.1f} in {found['size']:.1f} MB."
        )
        ours, fasttext, gensim = (
            measure(use_vectors, library) for library in (OURS, "fasttext", "gensim.models")
        )
        print(
            f"100,000 word vectors: {ours['lookup']:.3f} s, "
            f"{fasttext['lookup'] / ours['lookup']:.1f}x fastText."
        )
        print(
            f"A neighbour query: {1000 * ours['query']:.2f} ms, "
            f"{gensim['query'] / ours['query']:.1f}x gensim."
        )


def _first_lines(corpus: Path, share: float) -> Path:
    lines = corpus.read_bytes().splitlines(keepends=True)
    (part := SCRATCH / "part.txt").write_bytes(b"".join(lines[: int(share * len(lines))]))
    return part
