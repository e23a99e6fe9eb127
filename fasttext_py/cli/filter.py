"""`filter`, and its summary."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from fasttext_py.cli.common import counted, note, reading_of, say
from fasttext_py.compute.threads import available_cores
from fasttext_py.filtering.job import Outcome, filter_corpus
from fasttext_py.filtering.rules import Keep, Top
from fasttext_py.filtering.scorer import Scorer
from fasttext_py.filtering.shards import BROKEN_FOLDER, find_shards, passed_over
from fasttext_py.filtering.tally import Tally
from fasttext_py.formats.atomic import removing_drafts_on_termination
from fasttext_py.formats.reader import read_model
from fasttext_py.model.model import Model
from fasttext_py.model.settings import check_threads
from fasttext_py.tables.stored_columns import Columns
from fasttext_py.tables.table import Reading

_MAX_LISTED_LABELS = 20
_MAX_LISTED_REMARKS = 5


def filter_files(options: argparse.Namespace) -> None:
    """Write each input file again, with the models' columns and the rows that meet the rules."""
    n_cores = available_cores() if options.threads is None else check_threads(options.threads)
    for name, count in Counter(name for name, _ in options.models).items():
        if count > 1:
            raise ValueError(f"several models are named {name!r}")
    shards = find_shards(options.inputs, Path(options.output))
    if others := passed_over(options.inputs):
        note(f"passed over {counted(len(others), 'file')} by name, such as {others[0]}")
    models = {name: read_model(path) for name, path in options.models}
    keeps = [Keep.parse(rule, models) for rule in options.keep]
    tops = [Top.parse(rule, models) for rule in options.top]
    scorer = Scorer(models, keeps, tops, options.lines, n_cores)
    reading = _reading_for(options, models)
    Path(options.output).mkdir(parents=True, exist_ok=True)
    with removing_drafts_on_termination():
        outcome = filter_corpus(shards, scorer, reading, n_cores, not options.quiet)

    _summarize(options, outcome)
    if options.json:
        print(json.dumps(_figures(outcome)))
    for failure in sorted(outcome.failures):
        print(f"Error {failure}", file=sys.stderr)
    if outcome.failures:
        effect = ", so --top could not rank the corpus" if outcome.is_unranked else ""
        raise ValueError(
            f"{counted(len(outcome.failures), 'file')} of {len(shards):,} failed{effect}"
        )


def _reading_for(options: argparse.Namespace, models: dict[str, Model]) -> Reading:
    """All models get the same text, from the columns that any of them remembers."""
    by_columns = {Columns.of_notes(model.notes).text: model for model in models.values()}
    by_columns.pop((), None)
    if len(by_columns) > 1 and not options.text_columns:
        listed = "; ".join(", ".join(map(repr, columns)) for columns in by_columns)
        raise ValueError(
            f"the models were trained on different columns ({listed}); choose with --text-column"
        )
    return reading_of(options, next(iter(by_columns.values()), None))


def _summarize(options: argparse.Namespace, outcome: Outcome) -> None:
    tally = outcome.tally
    for remark in tally.remarks[:_MAX_LISTED_REMARKS]:
        say(options, "Table", remark)
    if tally.rows:
        for name in tally.label_rows:
            say(options, "Model", _table_of_labels(name, tally))
        without_text = f"; {tally.blank:,} had no text" if tally.blank else ""
        share = tally.kept / tally.rows
        say(
            options,
            "Kept",
            f"{tally.kept:,} of {counted(tally.rows, 'row')} ({share:.1%}){without_text}",
        )
    skipped = f", and skipped {outcome.n_skipped:,} finished before" if outcome.n_skipped else ""
    say(options, "Wrote", f"{counted(outcome.n_written, 'file')} in {options.output}{skipped}")
    if tally.broken:  # even in a quiet run
        folder = Path(options.output, BROKEN_FOLDER)
        lines = [f"set aside {counted(tally.broken, 'broken record')} in {folder}:"]
        lines += sorted(tally.first_broken)
        if n_unlisted := tally.broken - len(tally.first_broken):
            lines.append(f"and {n_unlisted:,} more")
        note("\n      ".join(lines))


def _table_of_labels(model: str, tally: Tally) -> str:
    ranked = list(_by_label(model, tally).items())
    listed, others = ranked[:_MAX_LISTED_LABELS], ranked[_MAX_LISTED_LABELS:]
    if others:
        sums = {key: sum(counts[key] for _, counts in others) for key in ("rows", "kept")}
        listed.append((f"({len(others):,} more)", sums))
    rows = [(model, "rows", "kept")]
    for label, counts in listed:
        printable = label if label.isprintable() else repr(label)
        rows.append((printable, f"{counts['rows']:,}", f"{counts['kept']:,}"))
    width = max(len(label) for label, _, _ in rows)
    return "\n      ".join(f"{label:<{width}} {seen:>13} {kept:>13}" for label, seen, kept in rows)


def _by_label(model: str, tally: Tally) -> dict[str, dict[str, int]]:
    """The commonest first."""
    ranked = sorted(tally.label_rows[model].items(), key=lambda pair: (-pair[1], pair[0]))
    kept = tally.label_kept[model]
    return {label: {"rows": n_rows, "kept": kept.get(label, 0)} for label, n_rows in ranked}


def _figures(outcome: Outcome) -> dict[str, object]:
    tally = outcome.tally
    return {
        "written": outcome.n_written,
        "skipped": outcome.n_skipped,
        "failed": len(outcome.failures),
        "rows": tally.rows,
        "kept": tally.kept,
        "blank": tally.blank,
        "broken": tally.broken,
        "labels": {model: _by_label(model, tally) for model in tally.label_rows},
    }
