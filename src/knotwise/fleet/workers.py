"""Running one call for each of many items, through the death of workers."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

from .._core.errors import ArgumentError, FitError

MAX_JOBS = 1024

_IN_FLIGHT = 256
"""Calls handed at once to an executor of unknown size."""

Outcomes = Iterator[tuple[str, Any]]


def run_all(
    call: Callable[[str], Any], items: Iterable[str], executor: Executor | None, jobs: int | None
) -> Outcomes:
    """Yield each item with the result of its `call`, or its exception, in any order."""
    waiting = deque(items)
    if executor is None and jobs is None:
        yield from ((item, _attempt(call, item)) for item in waiting)
        return
    suspects: deque[str] = deque()
    if executor is not None:
        yield from _until_broken(call, waiting, suspects, executor, _IN_FLIGHT)
        if waiting or suspects:
            logging.getLogger("knotwise").warning("The executor broke. Going on in a new process.")
    while waiting or suspects:
        pool = _start_pool(jobs or 1)
        try:
            # One death fails every call in a pool, so those calls run alone to find the cause.
            dead: deque[str] = deque()
            yield from _until_broken(call, suspects, dead, pool, 1)
            yield from ((item, BrokenExecutor("its worker died twice")) for item in dead)
            if not dead:
                yield from _until_broken(call, waiting, suspects, pool, 8 * (jobs or 1))
        finally:
            pool.shutdown(cancel_futures=True)


def _attempt(call: Callable[[str], Any], item: str) -> Any:
    try:
        return call(item)
    except Exception as error:
        return error


def _until_broken(
    call: Callable[[str], Any], waiting: deque[str], lost: deque[str], executor: Executor, most: int
) -> Outcomes:
    """Work through `waiting`, `most` at a time. Calls that break with the executor go to `lost`."""
    running: dict[Future[Any], str] = {}
    done: SimpleQueue[Future[Any]] = SimpleQueue()
    working = True
    try:
        while running or (waiting and working):
            if waiting and working and len(running) < most:
                if future := _submit(executor, call, waiting[0]):
                    running[future] = waiting.popleft()
                    future.add_done_callback(done.put)
                working = future is not None
                continue
            future = done.get()
            item = running.pop(future)
            if future.cancelled() or isinstance(future.exception(), BrokenExecutor):
                working = False
                lost.append(item)
            else:
                yield item, future.exception() or future.result()
    finally:
        for future in running:
            future.cancel()


def _submit(executor: Executor, call: Callable[[str], Any], item: str) -> Future[Any] | None:
    try:
        return executor.submit(call, item)
    except BrokenExecutor:
        return None
    # Executors share no error for having been shut down or cut off.
    except Exception as error:
        raise ArgumentError(
            f"The executor takes no more work ({error}). Run again with a live one to resume."
        ) from error


def _start_pool(jobs: int) -> Executor:
    # A fork would copy the locks of Arrow's and BLAS's threads in whatever state they are in.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _prepare_worker)
    # Without this trial, a pool that cannot start would be blamed on each log in turn.
    with _interrupts_blocked():
        trials = [pool.submit(int) for _ in range(jobs)]
    if any(trial.exception() for trial in trials):
        pool.shutdown()
        raise FitError(
            "The worker processes did not start. In a script, call fit_fleet under "
            '`if __name__ == "__main__":`, or leave out jobs.'
        )
    return pool


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """Make new workers hold Ctrl-C until they are prepared. Before that, it prints a traceback."""
    if sys.platform == "win32":
        yield
        return
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def _prepare_worker() -> None:
    """Keep a worker quiet, and end it on Ctrl-C or with its parent."""
    logging.getLogger("knotwise").addHandler(logging.NullHandler())
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
