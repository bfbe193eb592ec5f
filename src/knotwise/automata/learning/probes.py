"""The words that would expose a missing state or region in the learner's guess."""

import math
from collections.abc import Iterator

import numpy as np

from ..._core.arrays import Array
from ..machine import Machine
from ..regions import Region
from .atlas import BAND, Atlas
from .contexts import contexts_of, every_context

_DEPTH = 1.2 * BAND


class Probes:
    """Draws test words over a map of the sides `extent`, dense enough for discs of `radius`."""

    def __init__(
        self, atlas: Atlas, extent: Array, radius: float, rng: np.random.Generator
    ) -> None:
        self.atlas, self.table = atlas, atlas.table
        self.extent, self.radius, self.rng = extent, radius, rng
        self.passed: set[tuple[Machine, Region | None]] = set()

    def words(self, machine: Machine) -> Iterator[Array]:
        """Yield the tests of `machine` and the atlas, cheap ones first. Stop at one that fails."""
        # A mend elsewhere is no reason to test the same rule or the same region again.
        for letter, region in [(0, None), *self.atlas.regions]:
            if (machine, region) not in self.passed:
                yield from (
                    self._within(machine, letter, region) if region else self._spelled(machine)
                )
                self.passed.add((machine, region))
        states = len(machine.table)
        for context in every_context(machine):
            background = self._background()
            # A long word cannot show that letter 0's own point is the odd one out.
            yield self.table.around(context, background[:1])
            yield self.table.around(context, background)
        # An unseen order needs several passes. A hazard spoils long words, so short ones follow.
        for prefix in machine.access.values():
            for passes in (2, 4, 8, 8) if states == 1 else (2,):
                yield np.vstack(
                    [self.table.spell(prefix), *(self._background() for _ in range(passes))]
                )
        if not self.atlas.regions:
            yield from (self.cover()[:length] for length in (2, 4, 8, 16, 32, 64) * 100)
            yield from self.cover()[:, None]

    def cover(self) -> Array:
        """Return a shuffled hexagonal grid that meets every disc of the smallest radius."""
        gaps, margin = self.radius * np.array([math.sqrt(3.0), 1.5]), self.radius / 2.0
        x, y = np.meshgrid(*(np.arange(-1, count + 1) for count in self.extent / gaps))
        points = gaps * (np.column_stack([(x + y % 2 / 2).ravel(), y.ravel()]) + self.rng.random(2))
        near = ((points > -margin) & (points < self.extent + margin)).all(axis=1)
        return self.rng.permutation(np.clip(points[near], 0.0, self.extent))

    def _spelled(self, machine: Machine) -> Iterator[Array]:
        """Yield random words of the letters' own points, which test the rule apart from the map."""
        states, letters = len(machine.table), machine.letters
        for _ in range(3 * states * letters if letters > 1 else 0):
            prefix = machine.access[int(self.rng.integers(states))]
            rest = self.rng.integers(letters, size=self.rng.integers(2, 2 * states + 3))
            yield self.table.spell((*prefix, *rest.tolist()))

    def _within(self, machine: Machine, letter: int, region: Region) -> Iterator[Array]:
        # A plan touches a region just inside its outline, so each side is checked there.
        deep = self.cover()
        deep = deep[region.distances(deep) < -BAND]
        inner = self._surely(letter, [_beside(region, 0.5, -_DEPTH), deep[: 2 + len(deep) // 8]])
        for context in contexts_of(machine, letter):
            yield from (self.table.around(context, point) for point in inner)
        # Part of the region may do more than its letter, as where two regions overlap.
        for context in every_context(machine):
            yield self.table.around(context, self.rng.permutation(inner))

    def _background(self) -> Array:
        """Return a cover of what is thought to be letter 0, with a ring around each region."""
        parts = [self.cover()]
        for _, region in self.atlas.regions:
            shares = self.rng.random((2, len(region.corners), 1))
            parts += [*(_beside(region, along, _DEPTH) for along in shares), _fans(region)]
        return self.rng.permutation(self._surely(0, parts))

    def _surely(self, letter: int, parts: list[Array]) -> Array:
        """Return the points that are thought to be `letter`, and are clear of all outlines."""
        points = np.clip(np.vstack(parts), 0.0, self.extent)
        letters, clearances = self.atlas.read(points)
        return np.asarray(points[(letters == letter) & (clearances > BAND)])


def _beside(region: Region, along: Array | float, distance: float) -> Array:
    """Return a point `along` each side of `region`, and `distance` outside it."""
    sides = np.roll(region.corners, -1, axis=0) - region.corners
    normals = sides[:, ::-1] * (1.0, -1.0) / (np.linalg.norm(sides, axis=1)[:, None] + 1e-300)
    return np.asarray(region.corners + along * sides + distance * normals)


def _fans(region: Region) -> Array:
    """Return close points around each sharp corner, through which a cut-off tip would pass."""
    corners = region.corners @ (1, 1j)
    sides = np.roll(corners, -1) - corners
    sharp = corners[np.angle(sides / (np.roll(sides, 1) + 1e-300)) > 0.6]
    fans = (sharp[:, None] + _DEPTH * np.exp(1j * np.linspace(0.0, math.tau, 40))).ravel()
    return np.column_stack([fans.real, fans.imag])
