"""A fastText program: only the import differs."""

from pathlib import Path

import fasttext_py as fasttext

DATA = Path(__file__).parents[1] / "data"

model = fasttext.train_supervised(DATA / "tickets.train.txt", lr=1.0, epoch=100, minn=3, maxn=5)
print(model.test(DATA / "tickets.test.txt"))

model.quantize(cutoff=5000, qnorm=True)
model.save_model("tickets.ftz")
print(fasttext.load_model("tickets.ftz").predict("I cannot log in", k=2))
