"""How a command ends when it cannot finish."""

from collections.abc import Callable
from functools import wraps
from typing import NoReturn, ParamSpec

from .._core.errors import KnotwiseError
from .messages import say

Arguments = ParamSpec("Arguments")

MISTAKE, INTERRUPTED = 2, 130


def explained(command: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Make `command` end a user's mistake with one message. A bug keeps its traceback."""

    @wraps(command)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except KnotwiseError as error:
            stop(f"Error: {error}", MISTAKE)
        except MemoryError:
            stop("Error: This needs more memory than is free. Use fewer or shorter logs.", MISTAKE)
        except KeyboardInterrupt:
            stop("Interrupted.", INTERRUPTED)

    return run


def stop(message: str, status: int) -> NoReturn:
    """Say `message`, and exit with `status`."""
    say(message, "bold red")
    raise SystemExit(status)
