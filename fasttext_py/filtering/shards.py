"""Where each input file's results lie, and whether they are finished."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fasttext_py.formats.atomic import atomic_write
from fasttext_py.tables.sources import find_files

# Spark, pyarrow and this package pass over such names when they read the output folder.
BROKEN_FOLDER = "_broken"
_STATE_FOLDER = ".filter"


@dataclass(frozen=True)
class Shard:
    """An input file. A receipt says that one of its results was finished, and from what."""

    source: str
    name: Path
    folder: Path
    size: int
    modified: int

    @property
    def output(self) -> Path:
        """The rows that are kept."""
        return self.folder / self.name

    @property
    def broken_records(self) -> Path:
        """The records that could not be read."""
        return self.folder / BROKEN_FOLDER / f"{self.name}.jsonl"

    @property
    def answers(self) -> Path:
        """Every row's answer, if a rule needs the whole corpus's."""
        return self._state / "answers"

    @property
    def earlier_source(self) -> str | None:
        """The file that the output's receipt names, if it has one."""
        return self._read_receipt(self.output).get("source")

    @property
    def _state(self) -> Path:
        return self.folder / _STATE_FOLDER / self.name

    def new_drafts_folder(self) -> Path:
        """An empty folder for unfinished files, without what a killed run left there."""
        drafts = self._state / "drafts"
        shutil.rmtree(drafts, ignore_errors=True)
        drafts.mkdir(parents=True)
        return drafts

    def finished(self, result: Path, options: str) -> dict[str, Any] | None:
        """The figures noted with `result`, if it is whole and was made with these options."""
        receipt = self._read_receipt(result)
        if result.is_file() and receipt.get("made from") == self._origin(result, options):
            return dict(receipt["figures"])
        return None

    def finish(self, draft: Path, result: Path, options: str, figures: dict[str, Any]) -> None:
        """Move `draft` into place, and write its receipt."""
        status = os.stat(self.source)
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise ValueError(f"{self.source} changed while it was read")
        self._receipt(result).unlink(missing_ok=True)
        result.parent.mkdir(parents=True, exist_ok=True)
        os.replace(draft, result)
        receipt = {
            "source": os.path.abspath(self.source),
            "made from": self._origin(result, options),
            "figures": figures,
        }
        with atomic_write(self._receipt(result)) as stream:
            stream.write(json.dumps(receipt).encode())

    def check_output_is_free(self) -> None:
        """Raise if the output is that of another input, from an earlier run."""
        earlier = self.earlier_source
        if earlier is None or not self.output.exists():
            return
        if os.path.exists(earlier):
            is_same = os.path.samefile(earlier, self.source)
        else:  # it was moved here, or deleted once it had been filtered
            _, earlier_size, *_ = self._read_receipt(self.output)["made from"]
            is_same = earlier_size == self.size
        if not is_same:
            raise ValueError(
                f"{self.output} was made from {earlier}, and {self.source} would replace it; "
                "choose another output folder, or delete it"
            )

    def _origin(self, result: Path, options: str) -> list[Any]:
        return [options, self.size, self.modified, result.stat().st_size]

    def _receipt(self, result: Path) -> Path:
        return self._state / ("answers.receipt" if result == self.answers else "output.receipt")

    def _read_receipt(self, result: Path) -> dict[str, Any]:
        try:
            return dict(json.loads(self._receipt(result).read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}


def find_shards(inputs: Sequence[str], folder: Path) -> list[Shard]:
    """The files that `inputs` name, in the order of their names, if their outputs harm nothing."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, but the output must be a folder")
    shards: dict[Path, Shard] = {}
    for file in find_files(inputs):
        path, name = os.fspath(file.path), Path(file.name)
        if not os.path.isfile(path):
            raise ValueError(f"{path} is not a file, so no output can be named after it")
        if _is_earlier_output(path, name, folder):
            continue
        status = os.stat(path)
        shard = Shard(path, name, folder, status.st_size, status.st_mtime_ns)
        other = shards.setdefault(name, shard)
        if not os.path.samefile(other.source, path):
            raise ValueError(
                f"{other.source} and {path} would both be written to {shard.output}; "
                "give a folder above both, or a glob in quotes"
            )
    sources = {os.path.realpath(shard.source) for shard in shards.values()}
    shards = {name: s for name, s in shards.items() if not _is_made_from(sources, s)}
    for shard in shards.values():
        if os.path.realpath(shard.output) in sources:
            raise ValueError(f"{shard.output} is an input of this command; name another folder")
        shard.check_output_is_free()
    return [shards[name] for name in sorted(shards)]


def passed_over(inputs: Sequence[str]) -> list[str]:
    """The files in folders and globs whose names say that they are no part of the data."""
    taken = {file.path for file in find_files(inputs)}
    return [
        file.path
        for file in find_files(inputs, everything=True)
        if file.path not in taken and BROKEN_FOLDER not in Path(file.name).parts
    ]


def _is_made_from(sources: set[str], shard: Shard) -> bool:
    """Whether the file is another run's output of one of `sources`, and so repeats its rows."""
    path = Path(shard.source)
    for folder in path.parents[: len(shard.name.parts) - 1]:
        origin = replace(shard, folder=folder, name=path.relative_to(folder)).earlier_source
        if origin is not None and os.path.realpath(origin) in sources:
            return True
    return False


def _is_earlier_output(path: str, name: Path, folder: Path) -> bool:
    """Whether an input folder has reached into the output folder, which lies within it."""
    file, folder = Path(path).parent.resolve() / Path(path).name, folder.resolve()
    if not file.is_relative_to(folder):
        return False
    within = file.relative_to(folder)
    return len(name.parts) > len(within.parts) and (folder / _STATE_FOLDER / within).is_dir()
