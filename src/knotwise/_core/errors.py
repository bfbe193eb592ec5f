"""Every error that a user can cause. A message names the cause, the place and the remedy."""


class KnotwiseError(Exception):
    """Base of all errors that come from a user's data, files or arguments."""


class ArgumentError(KnotwiseError, ValueError):
    """An argument has a value that cannot work."""


class LogError(KnotwiseError, ValueError):
    """A log cannot be read, or its rows do not make sense."""


class FitError(KnotwiseError, ValueError):
    """The logs do not hold enough evidence for a model."""


class FileError(KnotwiseError):
    """A saved file is missing, damaged or too new, or a file cannot be written."""
