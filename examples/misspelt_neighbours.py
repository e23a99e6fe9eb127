"""Find the neighbours of misspelt words, and plot word vectors. Needs matplotlib.

Give the path of a text file to learn from. The sample tickets are enough for spelling; meaning
takes millions of words.
"""

import re
import sys
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from fasttext_py import FastTextEmbedder

path = (
    Path(sys.argv[1])
    if len(sys.argv) > 1
    else Path(__file__).parents[1] / "data" / "tickets.train.txt"
)
with path.open(encoding="utf-8") as lines:
    embedder = FastTextEmbedder(random_state=0).fit(
        re.findall(r"\w+", line.lower()) for line in lines
    )

misspelt = ["delivry", "pasword", "invoyce", "refnd", "acount"]
shown = list(misspelt)
for word, neighbours in zip(misspelt, embedder.most_similar(misspelt, k=3), strict=True):
    print(word, "->", ", ".join(f"{other} ({cosine:.2f})" for other, cosine in neighbours))
    shown += [other for other, _ in neighbours if other not in shown]

figure = Figure(figsize=(8, 6))
axes = figure.subplots()
for word, point in zip(shown, PCA(2).fit_transform(embedder[shown]), strict=True):
    axes.plot(*point, "o", color="tab:red" if word in misspelt else "tab:blue")
    axes.annotate(word, point, xytext=(4, 4), textcoords="offset points")
axes.set_title("Misspelt words (red) and their neighbours")
figure.savefig("word_vectors.png")
print("wrote word_vectors.png")
