"""How a command ends when it cannot finish."""

from collections.abc import Callable
from functools import wraps
from typing import NoReturn, ParamSpec

import typer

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
            _stop(f"Error: {error}", MISTAKE)
        except MemoryError:
            _stop("Error: This needs more memory than is free. Use fewer or shorter logs.", MISTAKE)
        except KeyboardInterrupt:
            _stop("Interrupted.", INTERRUPTED)

    return run


def _stop(message: str, status: int) -> NoReturn:
    say(message, "bold red")
    raise typer.Exit(status)
