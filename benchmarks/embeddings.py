"""Training word vectors beside the C++ fastText and gensim, and using them."""

from pathlib import Path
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
from benchmarks.word_tests import misspellings, share_corrected, word_test_mean, write_halves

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


def train(library: Any, corpus: str, settings: dict[str, Any], folder: str) -> dict[str, float]:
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
    misspelt = [vector_of(wrong) for wrong in misspellings(folder) if settings["maxn"]]
    with open(VECTORS, "wb") as stream:
        vectors = [vector_of(word) for word in words]
        np.savez(stream, text="\n".join(words), vectors=vectors, misspelt=misspelt)
    return {"seconds": seconds, "megabytes": megabytes}


def score_vectors(library: Any, folder: str) -> dict[str, float]:
    """Score everyone's vectors with the same code."""
    from fasttext_py.compute.rows import Rows
    from fasttext_py.formats.vector_reader import model_of_vectors

    saved, embedder = np.load(VECTORS), library.FastTextEmbedder()
    names = str(saved["text"]).encode().split(b"\n")
    embedder._adopt(model_of_vectors(names, Rows.of(saved["vectors"])))
    corrected = (
        share_corrected(embedder, folder, saved["misspelt"]) if len(saved["misspelt"]) else 0
    )
    return {"score": word_test_mean(embedder, folder), "corrected": corrected}


def train_defaults(library: Any, corpus: str, folder: str) -> dict[str, Any]:
    """The estimator's own defaults, and the `.ftz` of the loaded model."""
    embedder = library.FastTextEmbedder(n_jobs=2).fit(SAMPLE)
    seconds, _ = timed(embedder.fit, corpus)
    embedder.save(MODEL)
    library.FastTextEmbedder.load(MODEL).save(small := SCRATCH / "defaults.ftz")
    misspelt = embedder.word_vectors(list(misspellings(folder)))[0]
    return {
        "seconds": seconds,
        "score": word_test_mean(embedder, folder),
        "halves": [word_test_mean(embedder, half) for half in write_halves(folder)],
        "corrected": share_corrected(embedder, folder, misspelt),
        "small": word_test_mean(library.FastTextEmbedder.load(small), folder),
        "size": small.stat().st_size / 1e6,
    }


def join_phrases(library: Any, corpus: str) -> dict[str, float]:
    """Time finding phrases from the file, and then joining them throughout."""
    if library.__name__ == "gensim.models":
        sentences = library.word2vec.LineSentence(corpus)
        finding, phrases = timed(lambda: library.Phrases(sentences).freeze())
        joining, _ = timed(lambda: sum(map(len, phrases[sentences])))
        return {"finding": finding, "joining": joining}
    from fasttext_py.text.corpus import read_corpus
    from fasttext_py.text.files import passage_blocks
    from fasttext_py.training.embedder import collocations

    def find() -> tuple[Any, Any]:
        words = read_corpus(passage_blocks(corpus), b"__label__", 1, mix=False)
        return words, collocations.find_phrases(words, collocations.usual_threshold(words))

    library.FastTextEmbedder(phrases=0.1, epoch=1).fit(SAMPLE)
    finding, found = timed(find)
    return {"finding": finding, "joining": timed(collocations.with_phrases, *found)[0]}


def query_in_bulk(library: Any, corpus: str) -> dict[str, float]:
    """Time 1,000 queries against the vocabulary, and against the vectors of 100,000 texts."""
    from fasttext_py import FastTextEmbedder

    embedder = FastTextEmbedder.load(MODEL)
    words = embedder.words_[1000:2000]
    tokens = Path(corpus).read_bytes()[:12_000_000].split()
    texts = embedder.transform(b" ".join(tokens[at : at + 20]) for at in range(0, 2_020_000, 20))
    queries, documents = texts[:1000], texts[1000:]
    if library.__name__ == OURS:
        embedder.most_similar(words[:2])
        return {
            "words": timed(embedder.most_similar, words)[0],
            "texts": timed(embedder.most_similar, queries, among=documents)[0],
        }
    vectors = library.fasttext.load_facebook_vectors(MODEL)
    index = library.KeyedVectors(documents.shape[1])
    index.add_vectors(list(range(len(documents))), documents)
    for table in (vectors, index):
        table.fill_norms()
    return {
        "words": timed(lambda: [vectors.most_similar(word) for word in words])[0],
        "texts": timed(lambda: [index.similar_by_vector(query) for query in queries])[0],
    }


def use_vectors(library: Any) -> dict[str, float]:
    """Time 100,000 words, half of them unseen, and a neighbour query."""
    if library.__name__ == "gensim.models":
        vectors = library.fasttext.load_facebook_vectors(MODEL)
        known, look_up, neighbours = vectors.index_to_key, None, vectors.most_similar
    elif library.__name__ == OURS:
        embedder = library.FastTextEmbedder.load(MODEL)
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
        "Misspellings, theirs / ours",
        "Peak MB, theirs / ours",
    )
    for changes, peers, share in CASES:
        if only not in (
            case := (describe(changes) or "skip-gram")
            + (f", {share:.0%} of the corpus" if share < 1 else "")
        ):
            continue
        path = corpus if share == 1 else _first_lines(corpus, share)
        results = {}
        for library in (OURS, *peers):
            trained = measure(train, library, path, USUAL | changes, tests)
            results[library] = measure(score_vectors, OURS, tests) | trained
        ours, narrow = results.pop(OURS), measure(train, OURS_ON_AVX2, path, USUAL | changes, tests)
        for peer, theirs in results.items():
            print_row(
                [
                    case,
                    peer.removesuffix(".models"),
                    f"{theirs['seconds']:.1f}",
                    f"{ours['seconds']:.1f}",
                    *(f"{theirs['seconds'] / found['seconds']:.1f}x" for found in (ours, narrow)),
                    f"{theirs['score']:.1f} / {ours['score']:.1f}",
                    f"{theirs['corrected']:.0f}% / {ours['corrected']:.0f}%"
                    * bool(ours["corrected"]),
                    f"{theirs['megabytes']} / {ours['megabytes']}",
                ]
            )
    if only in "defaults":
        _print_defaults(corpus, tests)
        _print_uses(corpus)


def _print_defaults(corpus: Path, tests: Path) -> None:
    found = measure(train_defaults, OURS, corpus, tests)
    chosen_on, other = found["halves"]
    print(
        f"\nDefaults: {found['score']:.1f} in {found['seconds']:.1f} s; "
        f"{chosen_on:.1f} on the half that they were chosen on, and {other:.1f} on the other. "
        f"Misspellings: {found['corrected']:.0f}%. "
        f"As a .ftz: {found['small']:.1f} in {found['size']:.1f} MB."
    )


def _print_uses(corpus: Path) -> None:
    def compare(name: str, ours: float, theirs: float, peer: str = "gensim") -> None:
        print(f"{name}: {ours:.3g} s, {theirs / ours:.1f}x {peer}.", flush=True)

    ours, fasttext, gensim = (
        measure(use_vectors, library) for library in (OURS, "fasttext", "gensim.models")
    )
    compare("100,000 word vectors", ours["lookup"], fasttext["lookup"], "fastText")
    compare("A neighbour query", ours["query"], gensim["query"])
    ours, gensim = (measure(query_in_bulk, library, corpus) for library in (OURS, "gensim.models"))
    compare("1,000 queries against the vocabulary", ours["words"], gensim["words"])
    compare("1,000 queries against 100,000 texts", ours["texts"], gensim["texts"])
    ours, gensim = (measure(join_phrases, library, corpus) for library in (OURS, "gensim.models"))
    compare("Finding phrases", ours["finding"], gensim["finding"])
    compare("Joining them", ours["joining"], gensim["joining"])


def _first_lines(corpus: Path, share: float) -> Path:
    lines = corpus.read_bytes().splitlines(keepends=True)
    (part := SCRATCH / "part.txt").write_bytes(b"".join(lines[: int(share * len(lines))]))
    return part
