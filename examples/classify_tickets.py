"""Train on the sample tickets, score the model, and save it as a file that fastText reads."""

from pathlib import Path

from fasttext_py import FastTextClassifier

DATA = Path(__file__).parents[1] / "data"


def read(name):
    lines = (DATA / name).read_text("utf-8").splitlines()
    pairs = [line.removeprefix("__label__").split(" ", 1) for line in lines]
    return [text for _, text in pairs], [label for label, _ in pairs]


if __name__ == "__main__":
    classifier = FastTextClassifier(random_state=0).fit(*read("tickets.train.txt"))
    print(f"accuracy on new tickets: {classifier.score(*read('tickets.test.txt')):.0%}")

    classifier.save("tickets.ftz")
    print(FastTextClassifier.load("tickets.ftz").predict(["my parcel never arrived"]))
