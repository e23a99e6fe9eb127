"""The passes over one shard: scoring it for later, and writing the rows that are kept."""

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from fasttext_py.compute.memory import Array
from fasttext_py.compute.processes import Report
from fasttext_py.compute.threads import parallel_stream
from fasttext_py.filtering.cutoffs import Cutoff
from fasttext_py.filtering.scorer import NO_LABEL, Scorer
from fasttext_py.filtering.shards import Shard
from fasttext_py.filtering.tally import MAX_LISTED_BROKEN, Tally
from fasttext_py.formats.atomic import atomic_write, write_compressed
from fasttext_py.tables.data_files import DataFile, open_data
from fasttext_py.tables.table import BrokenRecord, Reading
from fasttext_py.text.spans import Spans, decode

_ANSWERS_PER_READ = 1 << 18


class Passes:
    """Each pass leaves a shard's result whole with a receipt for `options`, or as it was."""

    def __init__(self, scorer: Scorer, reading: Reading) -> None:
        self._scorer, self._reading = scorer, reading

    def check_output_is_replaceable(self, shard: Shard) -> None:
        """Raise if a file without a receipt is in the output's place, unless it looks like one."""
        if shard.earlier_source is not None or not shard.output.is_file():
            return
        with (
            contextlib.suppress(ValueError),
            open_data(str(shard.output), self._reading, on_broken=lambda _: None) as data,
        ):
            names = data.table.names if data.table is not None else []
            if data.is_empty or set(names).issuperset(self._scorer.column_types):
                return
        raise ValueError(
            f"{shard.output} is not an output of this command, and would be replaced; "
            "choose another output folder, or delete it"
        )

    def score(self, shard: Shard, options: str, n_threads: int, report: Report) -> Tally:
        """Store every row's answer."""
        with (
            _drafts_of(shard) as drafts,
            self._open(shard, on_broken=lambda _: None) as data,  # `write` sets them aside
        ):
            with atomic_write(draft := drafts / "answers") as stream:

                def deliver(answers: Array) -> None:
                    stream.write(answers.tobytes())
                    report(len(answers))

                texts = (texts for _, texts in data.batches())
                _stream(self._scorer.answers, texts, deliver, n_threads)
            shard.finish(draft, shard.answers, options, {})
        return Tally()

    def stored_logits(self, shard: Shard, rule: int) -> Iterator[Array]:
        """One `Top` rule's logits from `score`, for the rows that have a text."""
        with open(shard.answers, "rb") as stream:
            while len(answers := self._read_answers(stream, _ANSWERS_PER_READ)):
                yield answers["logits"][answers["labels"][:, 0] != NO_LABEL, rule]

    def write(
        self, shard: Shard, cutoffs: Sequence[Cutoff], options: str, n_threads: int, report: Report
    ) -> Tally:
        """Write the output. With `cutoffs`, the answers are those that `score` stored."""
        scorer, tally = self._scorer, Tally()

        def answer(item: tuple[Any, Spans, Array | None]) -> tuple[Any, ...]:
            batch, texts, answers = item
            answers = scorer.answers(texts) if answers is None else answers
            is_kept = answers["passes"]
            counts = Tally.of(answers, is_kept, scorer.label_names)
            return batch, scorer.columns(texts, answers, is_kept), is_kept.tolist(), counts

        def deliver(answered: tuple[Any, ...]) -> None:
            *rows, counts = answered
            write(*rows)
            tally.add(counts)
            report(counts.rows)

        with _drafts_of(shard) as drafts:
            draft, broken_draft = drafts / shard.name.name, drafts / ".broken"
            with (
                _setting_aside(broken_draft, broken := Tally()) as set_aside,
                self._open(shard, set_aside) as data,
                write_compressed(draft) as stream,
                data.table.writing(stream, scorer.column_types) as write,  # type: ignore[union-attr]
            ):
                batches = self._with_stored_answers(shard, data, list(cutoffs))
                _stream(answer, batches, deliver, n_threads)
                tally.remarks = list(data.remarks)
            tally.add(broken)
            if tally.broken:
                shard.broken_records.parent.mkdir(parents=True, exist_ok=True)
                os.replace(broken_draft, shard.broken_records)
            else:
                shard.broken_records.unlink(missing_ok=True)
            shard.finish(draft, shard.output, options, vars(tally))
        return tally

    @contextlib.contextmanager
    def _open(self, shard: Shard, on_broken: Callable[[BrokenRecord], None]) -> Iterator[DataFile]:
        with open_data(shard.source, self._reading, on_broken=on_broken) as data:
            if data.table is None:
                raise ValueError(
                    f"{shard.source} is not named like JSON Lines, Parquet or CSV; see --format"
                )
            for name in self._scorer.column_types:
                if name in data.table.names:
                    raise ValueError(
                        f"{shard.source} already has a column {name!r}; give the model another name"
                    )
            yield data

    def _with_stored_answers(
        self, shard: Shard, data: DataFile, cutoffs: list[Cutoff]
    ) -> Iterator[tuple[Any, Spans, Array | None]]:
        """The batches. Given cutoffs, they have answers that pass only if those are met too."""
        if not cutoffs:
            yield from ((batch, texts, None) for batch, texts in data.batches())
            return
        with open(shard.answers, "rb") as stream:
            for batch, texts in data.batches():
                answers = self._read_answers(stream, texts.size)
                if len(answers) != texts.size:
                    raise ValueError(f"{shard.source} changed while it was read")
                present = np.flatnonzero(answers["labels"][:, 0] != NO_LABEL)
                for rule, cutoff in enumerate(cutoffs):
                    is_best, cutoffs[rule] = cutoff.apply(answers["logits"][present, rule])
                    answers["passes"][present] &= is_best
                yield batch, texts, answers

    def _read_answers(self, stream: IO[bytes], count: int) -> Array:
        kind = self._scorer.answer_type
        return np.frombuffer(bytearray(stream.read(count * kind.itemsize)), kind)


@contextlib.contextmanager
def _drafts_of(shard: Shard) -> Iterator[Path]:
    drafts = shard.new_drafts_folder()
    try:
        yield drafts
    finally:
        for draft in drafts.iterdir():
            draft.unlink()
        drafts.rmdir()


@contextlib.contextmanager
def _setting_aside(path: Path, tally: Tally) -> Iterator[Callable[[BrokenRecord], None]]:
    """A function that counts a broken record and writes it to `path`."""
    with open(path, "w", encoding="ascii") as stream:

        def set_aside(record: BrokenRecord) -> None:
            fields = {
                "place": record.place,
                "problem": record.problem,
                "content": decode(record.content),
            }
            print(json.dumps(fields), file=stream)
            tally.broken += 1
            if tally.broken <= MAX_LISTED_BROKEN:
                tally.first_broken.append(str(record))

        yield set_aside


def _stream(
    work: Callable[[Any], Any], items: Iterable[Any], deliver: Callable[[Any], None], n_threads: int
) -> None:
    if n_threads > 1:
        parallel_stream(work, items, deliver, n_threads)
        return
    for item in items:
        deliver(work(item))
