"""The learner's guess of which letter lies where, on a map that starts at 0 and has size 1."""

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

    def add(self, letter: int, seed: Array, new: Region | None) -> None:
        """Enter the outline that was traced from `seed`, if there is one."""
        if new is not None:
            # An earlier outline that the new one covers was a part of it.
            self.regions = [
                (own, old)
                for own, old in self.regions
                if own != letter or new.distances(old.corners).max() > BAND
            ]
            self.regions.append((letter, new))
            self.regions.sort(key=lambda pair: -pair[1].area)
        if self.shown(seed) != letter and not self.reshape(letter, seed):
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
            # A sliver is never grown, since tracing is the cheaper way to find what it is part of.
            if abs(distance) < 3.0 * BAND and (grows or shrinks) and region.area > 4.0 * BAND**2:
                corners = region.corners
                gaps = np.linalg.norm(corners - point, axis=1)
                sides = np.roll(corners, -1, axis=0) - corners
                side = int((gaps + np.roll(gaps, -1) - np.linalg.norm(sides, axis=1)).argmin())
                away = point - corners[side] - sides[side] / 2.0
                beyond = point + 0.5 * BAND * away / (np.linalg.norm(away) + 1e-300)
                self.regions[index] = own, Region(np.insert(corners, side + 1, beyond, axis=0))
                return self.shown(point) == letter
        return False

    def shown(self, point: Array) -> int:
        """Return the letter that the outlines give `point`."""
        # Moved by a hair, since a letter's own point is read as that letter wherever it lies.
        return int(self.read(point[None] + 1e-12)[0][0])
