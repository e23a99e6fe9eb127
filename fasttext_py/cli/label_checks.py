"""Refuses labels that cannot make a classifier, and points out those that look wrong."""

import argparse
import re
import unicodedata
from collections import Counter

from fasttext_py.cli.common import say
from fasttext_py.tables.dataset import Dataset
from fasttext_py.tables.names import shown

LabelCounts = Counter[str]

_NUMBER = re.compile(r"[-+]?(\d+|\d*([.,])\d+)([eE][-+]?\d+)?")
_MAX_LABELS_PER_USE = 2 / 3
_MIN_JUDGED_USES = 10  # with fewer, any sample has nearly a label a row


def check_line_labels(counts: LabelCounts, source: str, prefix: str) -> None:
    """Raise if the labels of lines in fastText's format do not end where the user meant."""
    if 2 * counts[""] >= counts.total():
        raise ValueError(
            f"{source} has a space after {prefix}, so its labels are empty; "
            f"write '{prefix}billing some text'"
        )
    joined = [label for label in counts if re.search("[,;].", label)]
    heads = {re.split("[,;]", label)[0] for label in counts}
    if 2 * sum(counts[label] for label in joined) > counts.total() and len(heads) < len(counts):
        raise ValueError(
            f"the labels of {source} run into what follows, as in {shown(prefix + joined[0])}: "
            "a label ends at a space, not at a comma or semicolon. Put a space there, or read the "
            "file as a table with --label-column 1 --text-column 2"
        )


def check_classes(counts: LabelCounts, source: str, data: Dataset, may_be_fractions: bool) -> None:
    """Raise if there is one label, a number to predict, or nearly a label a row."""
    commonest = counts.most_common(1)[0][0]
    is_table = bool(data.columns.labels)
    if len(counts) == 1 and not data.counts.n_without_labels:
        raise ValueError(
            f"every labelled row of {source} has the label {shown(commonest)}, and a classifier "
            f"needs two or more. {_why_one_label(data)}"
        )
    if not may_be_fractions and (fraction := _measurement_among(counts)):
        raise ValueError(
            f"the labels of {source} are numbers such as {fraction}, which call for regression, "
            "not classification. Round them into a few classes, or give --numeric-labels if "
            "they name classes"
        )
    n_uses = counts.total()
    if n_uses >= _MIN_JUDGED_USES and len(counts) > _MAX_LABELS_PER_USE * n_uses:
        cause = (
            "The column may hold ids or texts (--label-column), or several labels in a cell "
            "(--label-separator)"
            if is_table
            else "A label ends at a space, so an id or a word of the text may be joined to it"
        )
        raise ValueError(
            f"{source} has nearly a label a row ({len(counts):,} in {n_uses:,}, such as "
            f"{shown(commonest)}), and a classifier needs several rows a label. {cause}"
        )


def _why_one_label(data: Dataset) -> str:
    if others := data.first.likely_label_columns():
        return f"The labels may be in {' or '.join(map(shown, others[:3]))} (--label-column)"
    if data.counts.n_missing_labels:
        return "If the rows without a label are the other class, give them one"
    return "This may be one part of data that is sorted by label"


def _measurement_among(counts: LabelCounts) -> str | None:
    """A label with a fraction, if all labels are numbers."""
    matches = {label: match for label in counts if (match := _NUMBER.fullmatch(label))}
    if len(matches) < len(counts):
        return None
    fractions = [label for label in counts if float(label.replace(",", ".")) % 1]
    # "4,27" may also be two labels, but then most rows have one.
    has_points = any(matches[label][2] == "." for label in fractions)
    are_most = 2 * sum(counts[label] for label in fractions) > counts.total()
    return fractions[0] if has_points or are_most else None


def point_out_lookalikes(options: argparse.Namespace, counts: LabelCounts) -> None:
    """Name the first two labels that differ only in case, width or a full stop."""
    first_spellings: dict[str, str] = {}
    for label in sorted(counts):
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if (first := first_spellings.setdefault(plain, label)) != label:
            say(options, "Note", f"{first!r} and {label!r} look alike, but are two labels")
            return


def suggest_separator(options: argparse.Namespace, counts: LabelCounts) -> None:
    """Name the first label that is made of other labels."""
    for separator in ",;|":
        for label in sorted(counts):
            if separator in label and all(
                part.strip() in counts for part in label.split(separator)
            ):
                advice = f"--label-separator '{separator}' splits it"
                say(options, "Note", f"{label!r} is taken as one label; {advice}")
                return
