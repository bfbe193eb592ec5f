"""Many units at once: a folder of logs to models, a prior, a table and a report."""

from .cluster import dask_executor
from .result import Fleet, Unit
from .run import fit_fleet

__all__ = ["Fleet", "Unit", "dask_executor", "fit_fleet"]
