"""Search documents by their text vectors.

Give the path of a text file with a document a line, and then any queries. The sample tickets are
enough to match words and their misspellings; meaning takes millions of words.
"""

import csv
import sys
from pathlib import Path

from fasttext_py import FastTextEmbedder

if len(sys.argv) > 1:
    documents = Path(sys.argv[1]).read_text("utf-8").splitlines()
else:
    with open(Path(__file__).parents[1] / "data" / "tickets.csv", encoding="utf-8") as rows:
        documents = [row["Text"] for row in csv.DictReader(rows)]
queries = sys.argv[2:] or ["forgot my pasword", "parcel not delivered", "charged twice"]

embedder = FastTextEmbedder(tokenizer="unicode", phrases=True, random_state=0)
vectors = embedder.fit_transform(documents)

for query, found in zip(queries, embedder.most_similar(queries, k=3, among=vectors), strict=True):
    print(query)
    for row, cosine in found:
        print(f"  {cosine:.2f}  {documents[row][:100]}")
