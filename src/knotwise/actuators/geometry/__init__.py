"""Comparing actuators: exact products of their curves and responses, and what follows from them."""

from .curves import clipped_gram
from .descriptors import ResponseEncoder, polynomial_descriptor, shared_descriptor
from .distances import Nearest, distance, nearest
from .fleet_map import FleetMap
from .response import Frame, response_kernel

__all__ = [
    "FleetMap",
    "Frame",
    "Nearest",
    "ResponseEncoder",
    "clipped_gram",
    "distance",
    "nearest",
    "polynomial_descriptor",
    "response_kernel",
    "shared_descriptor",
]
