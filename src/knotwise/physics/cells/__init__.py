"""Battery cells: learned from logs, or as single particles with exact diffusion."""

from .diffusion import Sphere
from .fit import fit_cell
from .model import Cell
from .responses import Response, fit_response, response_features

__all__ = ["Cell", "Response", "Sphere", "fit_cell", "fit_response", "response_features"]
