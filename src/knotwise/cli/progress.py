"""Showing the library's stages during long work, and stopping it at once on Ctrl-C."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from ..reports.text import printable
from .errors import INTERRUPTED
from .messages import say, terminal

PATIENCE = 3.0
"""Seconds between stages printed to a pipe or a file, so that quick work stays quiet there."""

logger = logging.getLogger("knotwise")


@contextmanager
def working(abrupt: bool = True) -> Iterator[None]:
    """Show what the "knotwise" logger reports. If `abrupt`, Ctrl-C skips all clean-up."""
    display, level = _Display(), logger.level
    logger.addHandler(display)
    logger.setLevel(logging.INFO)
    try:
        with _exit_on_interrupt(display.close) if abrupt else nullcontext():
            yield
    finally:
        logger.setLevel(level)
        logger.removeHandler(display)
        display.close()


class _Display(logging.Handler):
    """A spinner on a terminal, and occasional lines elsewhere."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self.printed = time.monotonic()
        self.spinner = None
        if sys.stderr.isatty():
            from rich.live import Live

            console = terminal(sys.stderr)
            self.spinner = Live(
                console=console, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self.spinner.start()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        # The notice that kernels are compiling explains a long wait, so it always stays on view.
        lasting = record.levelno > logging.INFO or record.module == "kernels"
        if self.spinner and not lasting:
            from rich.spinner import Spinner
            from rich.text import Text

            self.spinner.update(Spinner("line", Text(printable(message))), refresh=True)
        elif lasting or time.monotonic() - self.printed >= PATIENCE:
            self.printed = time.monotonic()
            say(message)

    def close(self) -> None:
        if self.spinner:
            self.spinner.stop()
        super().close()


@contextmanager
def _exit_on_interrupt(restore_terminal: Callable[[], None]) -> Iterator[None]:
    """Exit from the signal handler: numba's compiler can swallow or rewrap a KeyboardInterrupt."""

    def leave(*_: object) -> None:
        try:
            restore_terminal()
            say("Interrupted.", "bold red")
        finally:
            os._exit(INTERRUPTED)

    usual = signal.default_int_handler
    in_charge = threading.current_thread() is threading.main_thread()
    if not in_charge or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return
    signal.signal(signal.SIGINT, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
