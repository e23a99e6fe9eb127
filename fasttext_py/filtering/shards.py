"""Where each input file's results lie, and whether they are finished."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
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
        earlier = self._read_receipt(self.output).get("source", self.source)
        is_taken = self.output.exists() and os.path.exists(earlier)
        if is_taken and not os.path.samefile(earlier, self.source):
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
    for shard in shards.values():
        if os.path.realpath(shard.output) in sources:
            raise ValueError(f"{shard.output} is an input of this command; name another folder")
        shard.check_output_is_free()
    return [shards[name] for name in sorted(shards)]


def _is_earlier_output(path: str, name: Path, folder: Path) -> bool:
    """Whether an input folder has reached into the output folder, which lies within it."""
    file, folder = Path(path).parent.resolve() / Path(path).name, folder.resolve()
    if not file.is_relative_to(folder):
        return False
    within = file.relative_to(folder)
    return len(name.parts) > len(within.parts) and (folder / _STATE_FOLDER / within).is_dir()
