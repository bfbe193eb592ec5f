"""Keeping BLAS on one thread while a fit runs."""

import threading
from contextlib import ContextDecorator, ExitStack

import scipy.linalg  # noqa: F401  (its BLAS must be loaded for the controller to find it)
from threadpoolctl import ThreadpoolController


class _OneThread(ContextDecorator):
    """Our matrices are small, and waking threads for them costs up to ten times the work.

    The setting is the whole process's, so the last of several concurrent fits restores it.
    """

    def __init__(self) -> None:
        self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._lock, self._users, self._restore = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            for library in self._libraries if self._users == 1 else ():
                self._restore.callback(library.set_num_threads, library.num_threads)
                library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._restore.close()


one_thread = _OneThread()
