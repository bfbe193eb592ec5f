"""Bases, their exact Grams, and splines compiled to tables of cubics."""

from .basis import Basis
from .spline import Spline
from .tensor import TensorBasis

__all__ = ["Basis", "Spline", "TensorBasis"]
