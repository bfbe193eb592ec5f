"""A log on an even time grid."""

from dataclasses import dataclass

from .._core.arrays import Array, Indices


@dataclass(frozen=True)
class Grid:
    """Evenly spaced samples, in stretches that pauses separate."""

    command: Array
    """Shape (samples,), finite."""
    output: Array
    """Shape (samples,) or (samples, sensors); NaN where there is no reading."""
    conditions: Array
    """Shape (samples, conditions), finite, in the order of `Labels.conditions`."""
    edges: Indices
    """Stretch i is samples edges[i] to edges[i + 1]; the first edge is 0, the last `samples`."""
    samples: Indices | None
    """The sample nearest to each row of the log, or None where row k is sample k."""
