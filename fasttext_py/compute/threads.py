"""Short-lived Python threads over kernels that release the GIL. No pool is left to break a fork."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np

from fasttext_py.compute.memory import Array

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_cores() -> int:
    """The cores that this process may use, within any affinity mask or container quota."""
    from joblib import cpu_count  # slow to import, and most predictions never ask

    return int(cpu_count())


def parallel_map(
    work: Callable[[int, Item], Result], items: Iterable[Item], n_threads: int
) -> list[Result]:
    """`work(thread, item)` for each item, in order. `thread` counts from 0, the caller's.

    Items are drawn one at a time as threads fall idle. The first error, or Ctrl-C, stops all
    threads after their current item and is raised here. A result of None is not kept.
    """
    if n_threads == 1:
        return [result for item in items if (result := work(0, item)) is not None]
    numbered = enumerate(items)
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    drawing = threading.Lock()
    others: list[threading.Thread] = []

    # It is given itself: a cycle would keep the results in memory until a garbage collection.
    def serve(thread: int, again: Callable[..., None]) -> None:
        try:
            while not errors:
                with drawing:
                    drawn = next(numbered, None)
                    # One more thread per item drawn, so that a small job starts few.
                    if drawn is not None and len(others) + 1 < n_threads:
                        other = threading.Thread(
                            target=again, args=(len(others) + 1, again), daemon=True
                        )
                        other.start()
                        others.append(other)
                if drawn is None:
                    return
                if (result := work(thread, drawn[1])) is not None:
                    results[drawn[0]] = result
        except BaseException as error:
            errors.append(error)

    serve(0, serve)
    for other in others:
        other.join()
    if errors:
        raise errors[0]
    return [results[number] for number in sorted(results)]


def parallel_stream(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    deliver: Callable[[Result], None],
    n_threads: int,
) -> None:
    """Deliver each item's result in order, without waiting for the next item. Few are held."""
    room = threading.Semaphore(2 * n_threads)
    failures: list[BaseException] = []

    def finish(result: Future[Result]) -> None:
        try:
            if not failures:
                deliver(result.result())
        except BaseException as error:
            failures.append(error)
        room.release()

    # The caller does the reading, so that Ctrl-C can interrupt a wait for input.
    with ThreadPoolExecutor(n_threads) as workers, ThreadPoolExecutor(1) as courier:
        for item in items:
            room.acquire()
            if failures:
                break
            courier.submit(finish, workers.submit(work, item))
    if failures:
        raise failures[0]


def spans_of(size: int, step: int) -> list[tuple[int, int]]:
    """`range(size)` cut into (start, end) pairs of at most `step`."""
    return [(start, min(size, start + step)) for start in range(0, size, step)]


def even_spans(offsets: Array, size: int) -> list[tuple[int, int]]:
    """Runs of lists that hold about `size` items each; a longer list ends its run."""
    cuts = np.searchsorted(offsets[:-1], np.arange(0, offsets[-1] + 1, size))
    cuts = np.unique(np.append(cuts, len(offsets) - 1)).tolist()
    return list(pairwise(cuts))
