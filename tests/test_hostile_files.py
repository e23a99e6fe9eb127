import subprocess
import sys
from pathlib import Path

import pytest
from conftest import topic_texts, write_labelled

import fasttext_py


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_an_altered_model_is_refused_or_works(tmp_path):
    texts, labels = topic_texts(12, length=3)
    data = write_labelled(tmp_path / "data", texts, labels)
    small = {"dim": 3, "bucket": 40, "minn": 2, "maxn": 3}
    model = fasttext_py.train_supervised(data, loss="hs", wordNgrams=2, verbose=0, **small)
    model.save_model(tmp_path / "dense.bin")
    model.quantize(cutoff=40, qnorm=True, qout=True)
    model.save_model(tmp_path / "pruned.ftz")
    fasttext_py.FastTextClassifier(**small).fit(texts, labels).save(tmp_path / "trailer.bin")
    fasttext_py.FastTextEmbedder(**small).fit(texts).save(tmp_path / "vectors.bin")

    paths = [path for path in tmp_path.iterdir() if path.suffix]
    command = [sys.executable, Path(__file__).with_name("fuzzing.py"), *paths]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr[-2000:]
    assert min(map(int, result.stdout.split())) > 500
