"""Arrays shaped for kernels."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

CACHE_LINE = 64

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def aligned_zeros(size: int, dtype: DTypeLike = np.float32) -> Array:
    """Zeros that start a cache line and are followed by two spare ones.

    The spare lines are the slack that SIMD needs, and keep threads' scratch arrays apart.
    """
    n_bytes = size * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + 3 * CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + n_bytes].view(dtype)


def read_only(array: Array) -> Array:
    """A view that cannot be written, which numba types like an array mapped from a file."""
    view = array.view()
    view.flags.writeable = False
    return view


def offsets_of(sizes: Array) -> Array:
    """Where each of these consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def positions_in_runs(starts: Array, sizes: Array) -> Array:
    """Every index within the runs that have these starts and sizes, run after run."""
    offsets = offsets_of(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


def require_memory(n_bytes: int, purpose: str) -> None:
    """Refuse a need that exceeds the memory there is, before the system kills the process."""
    installed = psutil.virtual_memory().total
    limit = min([installed, *_container_limits()])
    if n_bytes > limit:
        owner = "this machine has" if limit == installed else "this container is limited to"
        raise MemoryError(
            f"{purpose} would take {n_bytes / 1e9:,.1f} GB, "
            f"but {owner} {limit / 1e9:,.1f} GB of memory"
        )


def _container_limits() -> Iterator[int]:
    """The memory limits of this process's Linux control group, and of the groups above it."""
    for membership in _text_of(_OWN_GROUPS).splitlines():
        _, controllers, group = membership.split(":", 2)
        if controllers == "":  # version 2
            root, file_name = _GROUPS, "memory.max"
        elif "memory" in controllers.split(","):
            root, file_name = _GROUPS / "memory", "memory.limit_in_bytes"
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            if (limit := _text_of(root / folder / file_name).strip()).isdigit():
                yield int(limit)


def _text_of(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
