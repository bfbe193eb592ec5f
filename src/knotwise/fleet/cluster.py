"""A Dask cluster as an executor."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from .._core.errors import ArgumentError
from .._core.extras import needed


@contextmanager
def dask_executor(address: str, timeout: float = 10.0) -> Iterator[Executor]:
    """Give an executor on the scheduler at `address`, whose workers must see the same files."""
    distributed = needed("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ArgumentError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Check that one is running, and "
            "give its address as tcp://HOST:PORT."
        ) from None
    with client:
        if not client.nthreads():
            logging.getLogger("knotwise").warning("%s has no workers yet. Waiting.", address)
        # A log may change under the same path, so Dask must not reuse a result.
        yield client.get_executor(pure=False)
