"""A disk cache for kernels that never serves stale code and never fails a run."""

import contextlib
import functools
import hashlib
import importlib.resources
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize
from numba.misc.appdirs import user_cache_dir

_PACKAGE = importlib.resources.files("fasttext_py")  # a folder, or a part of a zip file
_OWN_FOLDER = Path(__file__).parents[1] / "__pycache__"
_MODULE_NAME = re.compile(rb"\bfasttext_py(?:\.\w+)+")
# Windows limits a whole path to 260 characters, so names are short.
_DIGEST_CHARACTERS = 12


class KernelCache(caching.NullCache):
    """A file for each signature, named after every source that the kernel can draw code from.

    numba's own cache watches only the kernel's file, and processes that compile at the same time
    can mix up its shared index.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module = function.__module__
        self._name = _digest(f"{function.__module__}.{function.__qualname__}".encode())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """The compiled kernel, or None if it has to be compiled."""
        for folder in _folders():
            with contextlib.suppress(OSError):
                stored = (folder / self._file_name(sig, target_context.codegen())).read_bytes()
                checksum, content = stored[:_DIGEST_CHARACTERS], stored[_DIGEST_CHARACTERS:]
                if checksum == _digest(content).encode():
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(content))
        _say_once("compiling kernels for this processor (first use only)")
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Store a compiled kernel in the first folder that takes it, or say why none does."""
        assert not cres.library.has_dynamic_globals, "a kernel must not hold addresses"
        try:
            file_name = self._file_name(sig, cres.library.codegen)
        except OSError:
            _say_once("every start will compile again, since the package lacks its .py files")
            return
        content = serialize.dumps(cres._reduce())
        causes = []
        for folder in _folders():
            try:
                _write(folder / file_name, _digest(content).encode() + content)
            except OSError as error:
                causes.append(f"{folder}: {error.strerror}")
            else:
                self._drop_outdated()
                return
        _say_once(
            f"every start will compile again, since no folder takes the kernels "
            f"({'; '.join(causes)}). Set NUMBA_CACHE_DIR to one that does"
        )

    def _file_name(self, signature: Any, codegen: Any) -> str:
        versions = sys.version, numba.__version__, llvmlite.__version__
        target = _digest(repr((signature, codegen.magic_tuple(), versions)).encode())
        return f"{self._name}-{_source_digest(self._module)}-{target}.nbc"

    def _drop_outdated(self) -> None:
        """The other folders may serve other versions of the package too."""
        with contextlib.suppress(OSError):
            for path in _OWN_FOLDER.glob(f"{self._name}-*.nbc"):
                if _source_digest(self._module) not in path.name:
                    path.unlink()


def _folders() -> list[Path]:
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR)]
    return [_OWN_FOLDER, Path(user_cache_dir("fasttext_py", appauthor=False))]


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(content)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@functools.cache
def _source_digest(module: str) -> str:
    """A digest of a module and of everything in the package that it imports, at any depth."""
    reached = [module]
    for name in reached:
        reached += sorted(_imports(name).difference(reached))
    return _digest(b"".join(map(_source, reached)))


@functools.cache
def _imports(module: str) -> set[str]:
    """A folder that is imported from stands for all its modules."""
    modules: set[str] = set()
    for name in set(map(bytes.decode, _MODULE_NAME.findall(_source(module)))):
        folder = _PACKAGE / _relative_path(name)
        if folder.is_dir():
            files = [entry.name for entry in folder.iterdir() if entry.name.endswith(".py")]
            modules.update(f"{name}.{file.removesuffix('.py')}" for file in files)
        else:
            modules.add(name)
    return modules


@functools.cache
def _source(module: str) -> bytes:
    return (_PACKAGE / f"{_relative_path(module)}.py").read_bytes()


def _relative_path(module: str) -> str:
    return module.partition(".")[2].replace(".", "/")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_CHARACTERS]


@functools.cache
def _say_once(message: str) -> None:
    print(f"fasttext_py: {message}", file=sys.stderr)
