"""Battery cells: learned from logs, or as single particles with exact diffusion."""

from .diffusion import Sphere
from .fit import fit_cell
from .grouped import ParticleFit, fit_particle
from .model import Cell
from .parameter_sets import from_pybamm
from .particle import Electrode, ParticleCell
from .responses import Response, fit_response, response_features

__all__ = [
    "Cell",
    "Electrode",
    "ParticleCell",
    "ParticleFit",
    "Response",
    "Sphere",
    "fit_cell",
    "fit_particle",
    "fit_response",
    "from_pybamm",
    "response_features",
]
