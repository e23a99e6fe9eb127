"""Lays the figures out as one HTML page that needs nothing else and runs nothing."""

import math
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import Any
from xml.etree.ElementTree import Element, tostring

_MAX_PAIRS = 25
_MAX_MATRIX_LABELS = 20
_LONGEST_WORD = 300
_SHOWN_THRESHOLDS = (0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_PLOT_LEFT, _PLOT_TOP, _PLOT_WIDTH, _PLOT_HEIGHT = 62, 12, 400, 220

Figures = dict[str, Any]
Content = Element | str


def render_page(figures: Figures, model: str, data: str) -> bytes:
    """The report on `model` for the file `data`."""
    style = resources.files("fasttext_py.report").joinpath("page.css").read_text("utf-8")
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", f"{model} on {data}"),
        _tag("style", style),
    )
    body = _tag(
        "body",
        _tag("h1", _name(model), " on ", _name(data)),
        _headline(figures),
        _coverage(figures["coverage"]),
        _confusions(figures),
        _labels(figures),
        _mistakes(figures["mistakes"]),
    )
    page = tostring(_tag("html", head, body, lang="en"), "unicode", method="html")
    return f"<!DOCTYPE html>\n{page}\n".encode(errors="replace")


def _tag(tag: str, /, *contents: Content, kind: str = "", **attributes: object) -> Element:
    """An element. Whatever is a string stays text, since the serializer escapes it."""
    element = Element(
        tag,
        {name: str(value) for name, value in attributes.items()}
        | ({"class": kind} if kind else {}),
    )
    for content in contents:
        if isinstance(content, Element):
            element.append(content)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + content
        else:
            element.text = (element.text or "") + content
    return element


def _name(text: str) -> Element:
    return _tag("bdi", text)


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _table(headings: Sequence[Content], rows: Iterable[Sequence[Any]], kind: str = "") -> Element:
    """Strings are figures, set to the right. Elements are names."""
    body = [
        _tag("tr", *(_tag("td", cell, kind="figure" * isinstance(cell, str)) for cell in row))
        for row in rows
    ]
    kinds = [cell.get("class", "") for cell in body[0]]
    head = _tag(
        "tr", *(_tag("th", text, kind=kind) for text, kind in zip(headings, kinds, strict=True))
    )
    return _tag(
        "div", _tag("table", _tag("thead", head), _tag("tbody", *body)), kind=f"scroll {kind}"
    )


def _section(title: str, note: str, *contents: Content) -> Element:
    return _tag("section", _tag("h2", title), _tag("p", note, kind="note"), *contents)


def _headline(figures: Figures) -> Element:
    at = f" at {figures['k']}" * (figures["k"] > 0) + f" above {figures['threshold']:g}" * (
        figures["threshold"] > 0
    )
    scores = {
        "First label right": _percent(figures["accuracy"]),
        f"Precision{at}": _percent(figures["precision"]),
        f"Recall{at}": _percent(figures["recall"]),
        "Mean F1 of the labels": _percent(figures["macro_f1"]),
        "Texts": f"{figures['examples']:,}",
    }
    return _tag(
        "dl", *(_tag("div", _tag("dt", name), _tag("dd", value)) for name, value in scores.items())
    )


def _coverage(points: list[Figures]) -> Element:
    shown = [point for point in points if point["threshold"] in _SHOWN_THRESHOLDS]
    rows = (
        [f"{point['threshold']:g}", _percent(point["coverage"]), _percent(point["accuracy"])]
        for point in shown
    )
    return _section(
        "Accuracy against coverage",
        "Answer only where the probability reaches a threshold, and pass the rest to a person.",
        _tag(
            "div",
            _plot(points, shown),
            _table(["Threshold", "Texts answered", "Of those, right"], rows),
            kind="beside",
        ),
    )


def _plot(points: list[Figures], marked: list[Figures]) -> Element:
    floor = min(0.8, math.floor(5 * min(point["accuracy"] for point in points)) / 5)

    def x_of(coverage: float) -> str:
        return f"{_PLOT_LEFT + _PLOT_WIDTH * coverage:.1f}"

    def y_of(accuracy: float) -> str:
        return f"{_PLOT_TOP + _PLOT_HEIGHT * (1 - accuracy) / (1 - floor):.1f}"

    bottom, parts = _PLOT_TOP + _PLOT_HEIGHT, []
    for share in (0, 0.25, 0.5, 0.75, 1):
        accuracy = floor + share * (1 - floor)
        parts += [
            _tag("line", x1=x_of(0), x2=x_of(1), y1=y_of(accuracy), y2=y_of(accuracy)),
            _tag("text", f"{accuracy:.0%}", x=_PLOT_LEFT - 24, y=y_of(accuracy)),
            _tag("text", f"{share:.0%}", x=x_of(share), y=bottom + 16),
        ]
    parts += [
        _tag("text", "Texts answered", x=x_of(0.5), y=bottom + 36),
        _tag("text", "Of those, right", transform=f"translate(8 {bottom / 2}) rotate(-90)"),
        _tag(
            "polyline",
            points=" ".join(
                f"{x_of(point['coverage'])},{y_of(point['accuracy'])}" for point in points
            ),
        ),
        *(
            _tag(
                "circle",
                _tag("title", f"Threshold {point['threshold']:g}"),
                cx=x_of(point["coverage"]),
                cy=y_of(point["accuracy"]),
                r=4,
            )
            for point in marked
        ),
    ]
    return _tag(
        "svg",
        *parts,
        viewBox=f"0 0 {_PLOT_LEFT + _PLOT_WIDTH + 24} {bottom + 48}",
        role="img",
        **{"aria-label": "Accuracy against coverage"},
    )


def _confusions(figures: Figures) -> Element:
    pairs, examples = (
        figures["confusions"],
        {label["label"]: label["examples"] for label in figures["labels"]},
    )
    if not pairs:
        return _section("Confusions", "None.")
    rows = (
        [
            _name(pair["true"]),
            _name(pair["predicted"]),
            f"{pair['count']:,}",
            _percent(pair["count"] / examples[pair["true"]]),
        ]
        for pair in pairs[:_MAX_PAIRS]
    )
    contents = [_table(["True label", "Taken for", "Texts", "Share of the true label"], rows)]
    if 2 < len(examples) <= _MAX_MATRIX_LABELS:
        contents.insert(0, _matrix(pairs, list(examples)))
    return _section(
        "Confusions",
        f"The commonest {min(len(pairs), _MAX_PAIRS)} of {len(pairs):,} pairs.",
        *contents,
    )


def _matrix(pairs: list[Figures], names: list[str]) -> Element:
    counts = {(pair["true"], pair["predicted"]): pair["count"] for pair in pairs}

    def cell(true: str, predicted: str) -> str | Element:
        count = counts.get((true, predicted), 0)
        return (
            _tag(
                "span",
                f"{count:,}",
                title=f"{true} taken for {predicted}",
                style=f"--strength:{count / pairs[0]['count']:.2f}",
            )
            if count
            else _tag("i", "·")
        )

    rows = (
        [_tag("span", f"{number}. ", _name(true)), *(cell(true, predicted) for predicted in names)]
        for number, true in enumerate(names, 1)
    )
    return _table(
        ["True label, and the number taken for", *map(str, range(1, len(names) + 1))],
        rows,
        "matrix",
    )


def _labels(figures: Figures) -> Element:
    rivals = {pair["true"]: pair["predicted"] for pair in reversed(figures["confusions"])}
    rows = (
        [
            _name(label["label"]),
            f"{label['examples']:,}",
            *(_percent(label[score]) for score in ("precision", "recall", "f1")),
            _name(rivals.get(label["label"], "")),
        ]
        for label in sorted(figures["labels"], key=lambda label: label["f1"])
    )
    return _section(
        "Labels",
        "The weakest first.",
        _table(
            ["Label", "Texts", "Precision", "Recall", "F1", "Most often taken for"], rows, "tall"
        ),
    )


def _mistakes(mistakes: list[Figures]) -> Element:
    note = (
        "Orange words speak for the prediction, and blue ones for the true label. "
        "Some may be mistakes in the data."
    )
    return _section(
        "The most confident mistakes", note if mistakes else "None.", *map(_mistake, mistakes)
    )


def _mistake(mistake: Figures) -> Element:
    strongest = max((abs(part) for _, part in mistake["words"]), default=0) or 1
    words: list[Content] = []
    for word, part in mistake["words"]:
        shown = word if len(word) <= _LONGEST_WORD else f"{word[:_LONGEST_WORD]}…"
        words += [
            _tag(
                "mark",
                shown,
                kind="for" if part > 0 else "against",
                title=f"{part:+.2f}",
                style=f"--strength:{abs(part) / strongest:.2f}",
            ),
            " ",
        ]
    if mistake["more_words"]:
        words.append(f"… and {mistake['more_words']:,} more words")
    verdict = _tag(
        "p",
        "Predicted ",
        _tag("b", _name(mistake["predicted"])),
        f" ({_percent(mistake['probability'])}), but labelled ",
        _tag("b", _name(", ".join(mistake["true"]))),
        kind="note",
    )
    return _tag("article", verdict, _tag("p", *words, dir="auto"))
