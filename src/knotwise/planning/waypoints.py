"""A path as a table for a vehicle to follow."""

import numpy as np

from .._core.arrays import Array


def distances(path: Array) -> Array:
    """Return the distance along `path` of each of its corners."""
    return np.concatenate([[0.0], np.hypot(*np.diff(path, axis=0).T).cumsum()])


def waypoint_rows(path: Array) -> str:
    """Return CSV rows of x, y and distance. They keep every digit, since the audit is of those."""
    rows = np.column_stack([path, distances(path)]).tolist()
    return "".join(f"{x!r},{y!r},{along!r}\n" for x, y, along in rows)
