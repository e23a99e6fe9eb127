"""Loads altered copies of models under a cap on memory. Run by test_hostile_files.py."""

import itertools
import resource
import sys
from pathlib import Path

import numpy as np
import psutil

import fasttext_py

TEXTS = ["kalomi téру some words __label__topic1", "x" * 300, ""]
EXTREMES = [0, 1, -1, 2, 255, 2**15, 2**31 - 1, -(2**31), 2**40, 2**63 - 1]


def use(path):
    model = fasttext_py.load_model(path)
    results = [model[TEXTS[0]], model.get_sentence_vector(TEXTS[1])]
    assert all(len(vector) == model.get_dimension() for vector in results)
    model.get_subwords("kalomi")
    model.get_nearest_neighbors("kalomi")
    if model.f.getArgs().model.name == "supervised":
        assert all(0 <= p <= 1.0001 for values in model.predict(TEXTS, k=-1)[1] for p in values)
        assert np.isfinite(fasttext_py.FastTextClassifier.load(path).predict_proba(TEXTS)).all()


def alterations(content, generator):
    """Extreme numbers over every header, and random bytes anywhere."""
    last_label = max(content.rfind(b"__label__"), content.find(b"</s>"))
    shapes = [
        at
        for at in range(90, len(content) - 8)
        if content[at + 2 : at + 8] == bytes(6) and content[at]
    ]
    places = [*range(4, 92, 4), *range(last_label, last_label + 60), *shapes[-8:]]
    places += [at + step for at in shapes[-4:] for step in (-10, -9, -8, 8, 12)]
    for at, number in itertools.product(places, EXTREMES):
        patch = number.to_bytes(4 if abs(number) <= 2**31 else 8, "little", signed=True)
        yield content[:at] + patch + content[at + len(patch) :]
    for _ in range(300):
        altered = np.frombuffer(content, np.uint8).copy()
        altered[generator.integers(len(content), size=3)] = generator.integers(256, size=3)
        yield altered.tobytes()


def main(paths):
    for path in paths:
        use(path)
    limit = psutil.Process().memory_info().vms + (1 << 30)
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    n_refused = n_used = 0
    for path in paths:
        altered_path = Path(f"{path}.altered")
        for altered in alterations(Path(path).read_bytes(), np.random.default_rng(0)):
            altered_path.unlink(missing_ok=True)
            altered_path.write_bytes(altered)
            try:
                use(altered_path)
                n_used += 1
            except ValueError:
                n_refused += 1
    print(n_used, n_refused)


if __name__ == "__main__":
    main(sys.argv[1:])
