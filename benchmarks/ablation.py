"""What each part of the recipe is worth, on rows that are cut from the training sets."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import calibration_error, labelled_sets
from benchmarks.harness import OURS, SCRATCH, measure, print_header, print_row
from benchmarks.shape_data import SHAPES, read_set
from benchmarks.shapes import as_lists, derive, score, with_recipe
from benchmarks.updates import score_updates

# Each part, the values that remove it, and the case that it is there for.
PARTS: dict[str, tuple[dict[str, Any], str]] = {
    "IDF": ({"idf_power": 0.0}, "300 labels, 10 texts each"),
    "KL divergence": ({"divergence_power": 0.0}, "30% wrong labels: ag_news_sub"),
    "Its floor": ({"divergence_floor": 0.0}, "sequences: motif"),
    "Crosstalk": ({"crosstalk_labels": 1e9}, "2,000 labels, 5 texts each"),
    "Burstiness": ({"burstiness_power": 0.0}, "200 rows: 20news"),
    "Discount of huge texts": ({"huge_text_ratio": 1e9}, "one huge text: banking77"),
    "Weights by kind": (
        {"subword_weight": 1.0, "word_ngram_weight": 1.0},
        "300 labels, 10 texts each",
    ),
    "Margin": ({"margin": 0.0, "rate_per_logit": 1.0}, "mixed lengths: long tail of 20news"),
    "Intercept": ({"intercept_rate": 0.0}, "rare: 10 of ag_news_sub"),
    "Its length power": ({"intercept_length_power": 0.0}, "all rows: goemotions"),
    "Lower multi-label rate": ({"multi_label_rate": 1.0}, "all rows: goemotions"),
    "Output learning": ({"output_rate": 0.0}, "2,000 labels, 5 texts each"),
    "Skipping learnt texts": ({"negligible_error": 0.0}, "rare: 10 of ag_news_sub"),
    "Validating during training": ({"early_epochs_share": 1.0}, "all rows: banking77"),
    "Calibration": ({"min_validation_texts": 0}, "30% wrong labels: banking77"),
    "Score growth": ({"score_growth": 0.0}, "all rows: th_wisesight"),
    "Allowance for few texts": ({"few_texts_power": 0.0}, "100 labels, 3 texts each"),
    "Filling up labels by replay": ({"max_replayed_per_text": 0.0}, "10 sorted batches"),
    "Replay in every batch": ({"min_replayed_per_text": 0.0, "min_replayed": 0.0}, "corrections"),
    "Centring the scores": ({"min_centred_texts": 1e9}, "20 new labels"),
    "Recognising corrections": ({"max_error_odds_ratio": 1e9}, "corrections"),
    "Novelty": ({"novelty_power": 0.0}, "corrections"),
    "Retraining after pruning": ({"retraining_rate": 0.0}, "100kB: banking77"),
}
GENERAL_SETS = ("ag_news_sub", "banking77", "clinc150", "sst2", "th_wisesight", "zh_thucnews_sub")


def cut_validation_sets(data: Path) -> Path:
    """A folder like `data`, whose test rows are the last quarter of each training set."""
    folder = SCRATCH / "validation"
    for source in labelled_sets(data, ""):
        target = folder / "classification" / source.name
        target.mkdir(parents=True, exist_ok=True)
        lines = (source / "train.txt").read_bytes().split(b"\n")[:-1]
        for name, part in (
            ("train", lines[: len(lines) * 3 // 4]),
            ("test", lines[len(lines) * 3 // 4 :]),
        ):
            (target / f"{name}.txt").write_bytes(b"\n".join([*part, b""]))
    if not (folder / "corpus").exists():
        (folder / "corpus").symlink_to(data / "corpus")
    return folder


def score_case(library: Any, data: str, case: str, changes: dict[str, Any]) -> dict[str, float]:
    """A shape, a whole set, a set under a size limit, or a way of updating."""
    kind, (prefix, _, name) = with_recipe(library, **changes), case.partition(": ")
    if prefix in ("all rows", "100kB"):
        train, *tests = read_set(Path(data), name, np.random.default_rng(0))
    elif case in SHAPES:
        train, *tests = derive(data, case, 0)
    else:
        return score_updates(kind, f"{data}/classification/banking77", case, "auto")
    model = kind(random_state=0, max_size=prefix if prefix == "100kB" else None).fit(*train)
    multi_label = isinstance(train.targets[0], list)
    error = calibration_error(model, tests[-1].texts, as_lists(tests[-1].targets), multi_label)
    return {"score": score(model, case, tests[0]), "ECE": error}


def score_part(
    library: Any, data: str, cases: list[str], changes: dict[str, Any]
) -> dict[str, Any]:
    """Several cases with one recipe."""
    return {case: score_case(library, data, case, changes) for case in cases}


def run(data: Path, only: str) -> None:
    """Print the table."""
    folder, general = cut_validation_sets(data), [f"all rows: {name}" for name in GENERAL_SETS]
    parts = {name: part for name, part in PARTS.items() if only in name}
    cases = list(dict.fromkeys([*general, *(case for _, case in parts.values())]))
    whole = measure(score_part, OURS, folder, cases, {})
    print_header("Without", "Six sets", "Its case", "Score, with / without", "ECE, with / without")
    for name, (changes, case) in parts.items():
        found = measure(score_part, OURS, folder, [*general, case], changes)
        change = np.mean([found[one]["score"] - whole[one]["score"] for one in general])
        scores = f"{whole[case]['score']:.1f} / {found[case]['score']:.1f}"
        errors = f"{whole[case]['ECE']:.3f} / {found[case]['ECE']:.3f}"
        print_row([name, f"{change:+.1f}", case, scores, errors])
