"""Draws the README's chart from the tables in docs/benchmarks.md: `python -m benchmarks.chart`."""

import re

from benchmarks.harness import ROOT

# What a bar shows, and the section and row whose first ratio it takes.
BARS = [
    ("The default classifier, against fastText", "The default classifier", r"\*\*Mean"),
    ("Skip-gram, against fastText", "Word vectors", "skip-gram"),
    ("Skip-gram, against gensim", "Word vectors", r"skip-gram \| gensim"),
    ("CBOW, against fastText", "Word vectors", "model=cbow"),
    ("fastText's classifier, against fastText", "Classifier training", r"\*\*Mean"),
    ("Batch prediction, against the fastest peer", "Prediction", r"\*\*Geometric"),
]
LEFT, WIDTH, STEP = 300, 340, 30


def draw() -> str:
    """The chart as SVG."""
    page = (ROOT / "docs" / "benchmarks.md").read_text("utf-8")
    ratios = [
        float(re.search(rf"(?s)## {section}\n.*?\| {row}[^\n]*?([\d.]+)x", page)[1])
        for _, section, row in BARS
    ]
    unit, height = WIDTH / max(ratios), STEP * (len(BARS) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 {height}" '
        'width="700" font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{LEFT}" y="24" font-weight="bold">'
        "Times as fast, at equal settings and threads</text>",
    ]
    for number, ((name, _, _), ratio) in enumerate(zip(BARS, ratios, strict=True)):
        top = 38 + STEP * number
        parts += [
            f'<text x="{LEFT - 10}" y="{top + 15}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{unit * ratio:.0f}" height="20" fill="#2366c4"/>',
            f'<text x="{LEFT + unit * ratio + 6:.0f}" y="{top + 15}">{ratio}x</text>',
        ]
    at = f"{LEFT + unit:.0f}"
    parts += [
        f'<path d="M{at} 34V{height - 26}" stroke="#eb7814" stroke-width="2"/>',
        f'<text x="{at}" y="{height - 10}" text-anchor="middle">the peer</text>',
    ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    (ROOT / "docs" / "speed.svg").write_text(draw(), "utf-8")
