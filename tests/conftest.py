import os
from pathlib import Path

from hypothesis import settings

# numba ignores the bounds check for kernels that it has cached without it.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parents[1] / ".numba_cache")
os.environ["MPLBACKEND"] = "agg"

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True)
settings.load_profile("quick")
