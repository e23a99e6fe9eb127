"""Runs the passes over all shards that are not finished yet."""

import contextlib
import functools
import hashlib
import io
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tqdm import tqdm

from fasttext_py.compute.processes import Report, results_of_workers
from fasttext_py.filtering.cutoffs import cutoffs_of
from fasttext_py.filtering.passes import Passes
from fasttext_py.filtering.scorer import Scorer
from fasttext_py.filtering.shards import Shard
from fasttext_py.filtering.tally import Tally
from fasttext_py.formats.writer import write_compact
from fasttext_py.model.model import Model
from fasttext_py.tables.data_files import open_data
from fasttext_py.tables.names import is_named_like_text
from fasttext_py.tables.table import Reading
from fasttext_py.text.spans import Spans

_MAX_INSPECTED_SHARDS = 32


@dataclass
class Outcome:
    """What a run did. The tally includes the shards that were finished before."""

    tally: Tally = field(default_factory=Tally)
    n_written: int = 0
    n_skipped: int = 0
    failures: list[str] = field(default_factory=list)
    is_unranked: bool = False  # a failure kept a `Top` rule from seeing the whole corpus


def filter_corpus(
    shards: Sequence[Shard], scorer: Scorer, reading: Reading, n_cores: int, show_progress: bool
) -> Outcome:
    """Write every shard's output. One that fails stops no other, unless a rule ranks them all."""
    reading = replace(reading, corpus_text=_text_columns_of(shards, reading))
    passes, outcome = Passes(scorer, reading), Outcome()
    for shard in shards:
        passes.check_output_is_replaceable(shard)
    scorer.answers(Spans.of([b"text"]))  # compiles the kernels once, and not in every worker
    run = functools.partial(_run_pass, outcome, n_cores, show_progress)
    models = [(name, _digest_of_model(model)) for name, model in scorer.models.items()]
    ranked_labels = [(top.model, top.label) for top in scorer.tops]
    scoring = _digest((models, sorted(scorer.keeps), ranked_labels, reading))

    if scorer.tops:
        unscored = [shard for shard in shards if shard.finished(shard.answers, scoring) is None]
        run("Scoring", unscored, lambda shard, *rest: passes.score(shard, scoring, *rest))
        if outcome.failures:
            outcome.is_unranked = True
            return outcome
    by_rule = [
        cutoffs_of([functools.partial(passes.stored_logits, s, rule) for s in shards], top.share)
        for rule, top in enumerate(scorer.tops)
    ]
    cutoffs = {shard: [found[place] for found in by_rule] for place, shard in enumerate(shards)}

    def options_of(shard: Shard) -> str:
        return _digest((scoring, cutoffs[shard], sorted(scorer.by_line)))

    def write(shard: Shard, n_threads: int, report: Report) -> Tally:
        return passes.write(shard, cutoffs[shard], options_of(shard), n_threads, report)

    unwritten = []
    for shard in shards:
        if (figures := shard.finished(shard.output, options_of(shard))) is None:
            unwritten.append(shard)
        else:
            outcome.tally.add(Tally(**figures))
            outcome.n_skipped += 1
    run("Filtering", unwritten, write)
    outcome.n_written = len(unwritten) - len(outcome.failures)
    return outcome


def _text_columns_of(shards: Sequence[Shard], reading: Reading) -> tuple[str, ...]:
    """The text columns of the largest shard that has them by name, if any."""
    is_asked = bool(reading.text_columns or reading.expected.text)
    for shard in sorted(shards, key=lambda shard: -shard.size)[:_MAX_INSPECTED_SHARDS]:
        with (
            contextlib.suppress(OSError, ValueError),  # its own pass reports that
            open_data(shard.source, reading, on_broken=lambda _: None) as data,
        ):
            names = tuple(column for column in data.columns.text if isinstance(column, str))
            if names and (is_asked or is_named_like_text(names[0])):
                return names
    return ()


def _run_pass(
    outcome: Outcome,
    n_cores: int,
    show_progress: bool,
    activity: str,
    shards: list[Shard],
    work: Callable[[Shard, int, Report], Tally],
) -> None:
    if not shards:
        return
    shards = sorted(shards, key=lambda shard: -shard.size)  # so that no large one comes last
    n_threads = dict(zip(shards, _threads_for([s.size for s in shards], n_cores), strict=True))

    def attempt(shard: Shard, report: Report) -> Tally | str:
        try:
            return work(shard, n_threads[shard], report)
        except (OSError, ValueError) as error:
            return str(error) if shard.source in str(error) else f"{shard.source}: {error}"

    tqdm.monitor_interval = 0  # its thread could hold a lock while the workers are forked
    bar = tqdm(
        desc=activity,
        total=sum(shard.size for shard in shards),
        unit="B",
        unit_scale=True,
        miniters=0,
        smoothing=0,
        mininterval=0.1 if sys.stderr.isatty() else 10,
        disable=not show_progress,
    )

    def show(n_rows: int) -> None:
        bar.set_postfix_str(f"{n_rows:,} rows", refresh=False)
        bar.update(0)

    with bar, contextlib.closing(results_of_workers(attempt, shards, n_cores, show)) as results:
        for shard, result in results:
            bar.update(shard.size)
            if isinstance(result, str):
                outcome.failures.append(result)
            else:
                outcome.tally.add(result)


def _threads_for(sizes: list[int], n_cores: int) -> list[int]:
    """Shards start `n_cores` at a time. Each gets cores by its share of the bytes that are left."""
    n_threads, n_bytes_left = [], sum(sizes)
    for first in range(0, len(sizes), n_cores):
        wave = sizes[first : first + n_cores]
        n_threads += [max(1, round(n_cores * size / max(1, n_bytes_left))) for size in wave]
        n_bytes_left -= sum(wave)
    return n_threads


class _Hasher(io.RawIOBase):
    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def write(self, content: Any) -> int:
        self.hash.update(content)
        return memoryview(content).nbytes


def _digest_of_model(model: Model) -> str:
    """A model is known by its content, so it may be copied or downloaded again between runs."""
    hasher: Any = _Hasher()
    write_compact(model, hasher)
    return str(hasher.hash.hexdigest())


def _digest(options: object) -> str:
    return hashlib.sha256(repr(options).encode()).hexdigest()
