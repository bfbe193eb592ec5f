"""Keeping BLAS on one thread while a fit runs."""

import threading
from contextlib import ContextDecorator

import scipy.linalg  # noqa: F401  (its BLAS must be loaded for the controller to find it)
from threadpoolctl import LibController, ThreadpoolController


class _OneThread(ContextDecorator):
    """Our matrices are small, and waking threads for them costs up to ten times the work.

    The setting is the whole process's, so the last of several concurrent fits restores it.
    """

    def __init__(self) -> None:
        self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._lock, self._users = threading.Lock(), 0
        self._threaded: list[tuple[LibController, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            for library in self._libraries if self._users == 1 else ():
                if (threads := library.num_threads) != 1:
                    self._threaded.append((library, threads))
                    library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            while self._users == 0 and self._threaded:
                library, threads = self._threaded.pop()
                library.set_num_threads(threads)


one_thread = _OneThread()
