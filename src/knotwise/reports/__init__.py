"""Plots and HTML pages. Models give the data, and this folder draws it."""

from .dispatch import plot, report

__all__ = ["plot", "report"]
