"""The learner's guess of which letter lies where, on a map that starts at 0 and has size 1."""

import math

import numpy as np

from ..._core.arrays import Array, Indices
from ..regions import Region
from ..task import BLUR
from .discovery import Table

BAND = 1.5 * BLUR
"""Tests keep this far from outlines, where a plan would not rely on the letter either."""


class Atlas:
    """The `regions` traced so far with their letters, of which later ones lie over earlier ones."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.regions: list[tuple[int, Region]] = []

    def read(self, points: Array) -> tuple[Indices, Array]:
        """Return the letter guessed for each point, and its distance from the nearest outline."""
        letters, clearances = np.zeros(len(points), dtype=np.int64), np.full(len(points), np.inf)
        for letter, region in self.regions:
            distances = region.distances(points)
            letters[distances < 0.0], clearances = letter, np.minimum(clearances, np.abs(distances))
        # A letter's own point may lie on an outline.
        for letter, point in enumerate(self.table.points):
            letters[(points == point).all(axis=1)] = letter
        return letters, clearances

    def add(self, letter: int, seed: Array, corners: Array | None) -> None:
        """Enter the outline that was traced from `seed`, if there is one."""
        if corners is not None and len(corners) > 2:
            new = Region(corners)
            # An earlier outline that the new one covers was a part of it.
            self.regions = [
                (own, old)
                for own, old in self.regions
                if own != letter or new.distances(old.corners).max() > BAND
            ]
            self.regions.append((letter, new))
            self.regions.sort(key=lambda pair: -pair[1].area)
        if not self._shows(letter, seed):
            # A sliver too thin to follow. It is small enough to lie wholly in the band of doubt.
            self.regions.append((letter, Region(Region.disc(seed[0], seed[1], BAND).corners[::10])))

    def reshape(self, letter: int, point: Array) -> bool:
        """Take an outline round `point` if it only just misses it, as at a corner cut off."""
        for index, (own, region) in reversed(list(enumerate(self.regions))):
            distance = float(region.distances(point[None])[0])
            grows, shrinks = (
                distance > 0.0 and letter == own,
                distance <= 0.0 and letter == 0 != own,
            )
            if abs(distance) < 3.0 * BAND and (grows or shrinks):
                corners = region.corners
                gaps = np.linalg.norm(corners - point, axis=1)
                sides = np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1)
                side = int((gaps + np.roll(gaps, -1) - sides).argmin())
                beyond = point + math.copysign(0.5 * BAND, distance) * normals(region)[side]
                self.regions[index] = own, Region(np.insert(corners, side + 1, beyond, axis=0))
                return self._shows(letter, point)
        return False

    def _shows(self, letter: int, point: Array) -> bool:
        # Moved by a hair, since a letter's own point is read as that letter wherever it lies.
        return bool(self.read(point[None] + 1e-12)[0][0] == letter)


def normals(region: Region) -> Array:
    """Return the outward unit normal of each side of an anticlockwise `region`."""
    sides = np.roll(region.corners, -1, axis=0) - region.corners
    lengths = np.linalg.norm(sides, axis=1)[:, None] + 1e-300
    return np.asarray(sides[:, ::-1] * (1.0, -1.0) / lengths)
