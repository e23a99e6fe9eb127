"""Lets threads work through a sequence of phases inside one kernel.

Every phase has the same number of parts, and starts when all parts of the one before are done. A
thread claims only a part that can start. So a waiting thread holds nothing up, and any one thread
could finish the work alone.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from fasttext_py.compute.jit import helper
from fasttext_py.compute.llvm import I64, address
from fasttext_py.compute.memory import CACHE_LINE, Array, aligned_zeros
from fasttext_py.compute.threads import parallel_map

# What `claim_part` gives in place of a part.
FINISHED, TIRED_OF_WAITING = -1, -2

_SPACING = CACHE_LINE // 8  # counters that different threads write lie in different cache lines
_MAX_SPINS = 1 << 18


class Phases(NamedTuple):
    """The first counter has the parts that are done, and one for each part its next phase."""

    n_phases: int
    n_parts: int
    counters: Array

    @classmethod
    def of(cls, n_phases: int, n_parts: int) -> "Phases":
        """Phases of which none has begun."""
        return cls(n_phases, n_parts, aligned_zeros(_SPACING * (n_parts + 1), np.int64))

    def run(self, work: Callable[[int], bool]) -> None:
        """Call `work(thread)` on a thread for each part, until it says that all is done."""

        def serve(_: int, thread: int) -> None:
            while not work(thread):
                time.sleep(1e-5)  # the thread that is waited for may need this core

        parallel_map(serve, range(self.n_parts), self.n_parts)


@intrinsic
def _load(_: Any, counters: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counter = address(context, builder, signature, arguments, I64)
        return builder.load_atomic(counter, "acquire", align=8)

    return types.int64(counters, types.intp), emit


@intrinsic
def _increment(_: Any, counters: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        counter = address(context, builder, signature, arguments, I64)
        builder.atomic_rmw("add", counter, I64(1), "acq_rel")

    return types.void(counters, types.intp), emit


@intrinsic
def _increment_if_equal(_: Any, counters: Any, at: Any, expected: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counter = address(context, builder, signature, arguments, I64)
        raised = builder.add(arguments[2], I64(1))
        outcome = builder.cmpxchg(counter, arguments[2], raised, "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(counters, types.intp, types.int64), emit


@helper
def claim_part(phases: Phases, thread: int) -> tuple[Any, Any]:
    """A phase and one of its parts, at best the thread's own. Call `finish_part` after it."""
    tried_phase = phase = np.int64(-1)
    for _ in range(_MAX_SPINS):
        phase = _load(phases.counters, 0) // phases.n_parts
        if phase == phases.n_phases:
            return phase, np.int64(FINISHED)
        if phase != tried_phase:
            tried_phase = phase
            for step in range(phases.n_parts):
                part = (thread + step) % phases.n_parts
                if _increment_if_equal(phases.counters, _SPACING * (part + 1), phase):
                    return phase, part
    return phase, np.int64(TIRED_OF_WAITING)


@helper
def finish_part(phases: Phases) -> None:
    """Publish what the claimed part wrote."""
    _increment(phases.counters, 0)
