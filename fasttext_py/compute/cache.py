"""A disk cache for kernels that never serves stale code and never fails a run."""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import caching

_PACKAGE = Path(__file__).parents[1]
_MODULE_NAME = re.compile(rb"\bfasttext_py((?:\.\w+)+)")


class KernelCache(caching.NullCache):
    """numba's cache, keyed on every source file that a kernel can draw code or constants from.

    numba itself watches only the kernel's own file. Each signature also gets files of its own,
    so that processes which compile at the same time cannot mix up a shared index.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """The compiled kernel, or None if it has to be compiled."""
        compiled = None
        # numba raises RuntimeError when no folder can hold a cache.
        with contextlib.suppress(RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            # The public method first loads numba's whole compiler, which cached code does not need.
            compiled = self._entry(sig, target_context.codegen())._load_overload(
                sig, target_context
            )
        if compiled is None:
            _announce_compilation()
        return compiled

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Store a compiled kernel, if any folder takes it, and drop those of earlier sources."""
        with contextlib.suppress(RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            entry = self._entry(sig, cres.library.codegen)
            for path in Path(entry.cache_path).glob(f"{self._name()}-*.nb[ic]"):
                if self._source_digest() not in path.name:
                    path.unlink()
            entry.flush()  # the index may be damaged, and holds nothing else
            entry.save_overload(sig, cres)

    def _entry(self, signature: Any, codegen: Any) -> Any:
        target = _digest(repr((signature, codegen.magic_tuple(), sys.version)).encode())
        entry = caching.FunctionCache(self._function)
        file_name = f"{self._name()}-{self._source_digest()}-{target}"
        entry._cache_file = caching.IndexDataCacheFile(entry.cache_path, file_name, source_stamp=0)
        return entry

    def _name(self) -> str:
        return f"{self._function.__module__}.{self._function.__name__}"

    def _source_digest(self) -> str:
        return _source_digest(Path(self._function.__code__.co_filename))


@functools.cache
def _source_digest(module: Path) -> str:
    """A digest of a module and of everything in the package that it imports, at any depth."""
    reached = [module]
    for path in reached:
        reached += sorted(_imports(path).difference(reached))
    return _digest(b"".join(map(_source, reached)))


@functools.cache
def _imports(module: Path) -> set[Path]:
    files: set[Path] = set()
    for name in set(_MODULE_NAME.findall(_source(module))):
        path = _PACKAGE.joinpath(*name.decode().split("."))
        files.update(path.glob("*.py") if path.is_dir() else [path.with_suffix(".py")])
    return files


@functools.cache
def _source(module: Path) -> bytes:
    return module.read_bytes()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@functools.cache
def _announce_compilation() -> None:
    print("fasttext_py: compiling kernels for this processor (first use only)", file=sys.stderr)
