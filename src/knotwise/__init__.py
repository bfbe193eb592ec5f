"""Small spline models of machines, learned from little data."""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use, so that
# `knotwise --help` does not wait for NumPy and numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
