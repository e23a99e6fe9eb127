"""Workers for long jobs that need Python for every row, so that threads would queue for the GIL."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent import futures
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Report = Callable[[int], None]

_TICK_SECONDS = 0.2
_forked_work: Callable[[int], Any]


def results_of_workers(
    work: Callable[[Item, Report], Result],
    items: Sequence[Item],
    n_workers: int,
    show_progress: Callable[[int], None],
) -> Generator[tuple[Item, Result], None, None]:
    """Each item with `work(item, report)`, as they finish. Close the iterator to stop the workers.

    `work` often calls `report` with how much more it has done, and `show_progress` gets the sum.
    On Linux the workers are forked, and share the caller's memory. Elsewhere forking is unsafe,
    and they are threads.
    """
    n_done = multiprocessing.Value("q", 0)
    is_stopped = multiprocessing.RawValue("b", False)

    def report(amount: int) -> None:
        if is_stopped.value:
            raise futures.CancelledError
        with n_done.get_lock():
            n_done.value += amount

    def work_on(index: int) -> Result:
        return work(items[index], report)

    n_workers = max(1, min(n_workers, len(items)))
    pool: futures.Executor
    task: Callable[[int], Result]
    if sys.platform == "linux" and n_workers > 1:
        context = multiprocessing.get_context("fork")
        pool = futures.ProcessPoolExecutor(n_workers, context, _start_worker, (work_on,))
        task = _work_in_child
    else:
        pool = futures.ThreadPoolExecutor(n_workers)
        task = work_on
    finished: SimpleQueue[futures.Future[Result]] = SimpleQueue()
    try:
        pending = {pool.submit(task, index): item for index, item in enumerate(items)}
        for future in pending:
            future.add_done_callback(finished.put)
        while pending:
            try:
                future = finished.get(timeout=_TICK_SECONDS)
            except Empty:
                continue
            finally:
                show_progress(n_done.get_obj().value)  # a killed worker may hold the lock
            yield pending.pop(future), future.result()
    except futures.BrokenExecutor:
        raise ChildProcessError("a worker was killed, perhaps for want of memory") from None
    finally:
        is_stopped.value = True
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[int], Any]) -> None:
    global _forked_work
    _forked_work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and stops the work
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _work_in_child(index: int) -> Any:
    return _forked_work(index)
