"""`compile`, which runs every kind of job once on a few made-up texts."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from fasttext_py.api.model import load_model
from fasttext_py.api.training import train_supervised, train_unsupervised
from fasttext_py.estimators.classifier import FastTextClassifier
from fasttext_py.estimators.embedder import FastTextEmbedder
from fasttext_py.prediction.folding import fold
from fasttext_py.prediction.predictor import Predictor


def compile_kernels(_: object) -> None:
    """Fill the kernel cache."""
    words = np.random.default_rng(0).integers(400, size=(200, 8))
    texts, labels = [" ".join(f"Word{word}" for word in row) for row in words], words[:, 0] % 3
    with tempfile.TemporaryDirectory() as folder:
        data, model_path = Path(folder, "data"), Path(folder, "model.ftz")
        data.write_text("".join(map("__label__{} {}\n".format, labels, texts)), "utf-8")
        for loss in ("softmax", "hs"):
            classifier = (
                FastTextClassifier(loss=loss, n_jobs=2)
                .fit(texts, labels)
                .partial_fit(texts, 1 + labels)
            )
            classifier.predict_proba(texts)
            classifier.explain(texts[0])
            classifier.save(model_path)
        # So many words are shared among threads, and no-break spaces are split apart.
        long_text = "\u00a0".join(map(str, range(30_000)))
        FastTextClassifier(n_jobs=2).fit([*texts, long_text], [*labels, 0])
        FastTextClassifier(max_size="20kB").fit(texts, [[label] for label in labels])
        load_model(model_path).predict(texts[0])
        model = train_supervised(data, loss="ns", maxn=3, verbose=0)
        fold(model._model, Predictor(model._model).layer, 1)
        model.test(data)
        model.get_input_vector(0)
        model.quantize(data, cutoff=300, retrain=True)
        train_unsupervised(data, "cbow", minCount=1, verbose=0).get_nearest_neighbors("Word")
        embedder = FastTextEmbedder(phrases=1, n_jobs=2).fit(["new york"] * 20 + texts)
        embedder.partial_fit(texts).most_similar(["Word", "new york"])
        embedder.save(model_path)
        embedder.save(exact_path := Path(folder, "model.bin"))
        load_model(exact_path)
    print("The kernels are compiled", file=sys.stderr)
