"""Pools with other shapes, rules and maps than those of `worlds.missions`."""

import numpy as np

from worlds import missions as world

MAPS = (((0.0, 1.0), (0.0, 1.0)), ((-30.0, 50.0), (100.0, 140.0)), ((0.0, 0.3), (-0.2, 0.3)))
TWICE = ((0, 1), (2, 1), (2, 3), (3, 3))
UNTIL = ((0, 1, -1), (1, 1, 2), (2, 2, 2))
"""Stay out of the second region until the first has been visited, and then visit it."""
THREE = ((0, 1, 0, 0), (1, 1, 2, 1), (2, 2, 2, 3), (3, 3, 3, 3))


def box(x, y, half_width, half_height, angle):
    def distance(points):
        turned = ((points[:, 0] - x) + 1j * (points[:, 1] - y)) * np.exp(-1j * angle)
        return np.maximum(np.abs(turned.real) - half_width, np.abs(turned.imag) - half_height)

    return distance


def shape(rng, x, y, radius):
    """Return a box, an ell, a crescent, a ring or two blobs, inside the given disc."""
    angle, disc = rng.uniform(0, 2 * np.pi), world.disc

    def at(reach):
        return x + reach * radius * np.cos(angle), y + reach * radius * np.sin(angle)

    square = box(x, y, 0.7 * radius, 0.7 * radius, angle + np.pi / 4)
    notch = box(*at(0.7), 0.5 * radius, 0.5 * radius, angle + np.pi / 4)
    return [
        box(x, y, 0.85 * radius, 0.5 * radius, angle),
        lambda p: np.maximum(square(p), -notch(p)),
        lambda p: np.maximum(disc(x, y, radius)(p), -disc(*at(0.7), 0.7 * radius)(p)),
        lambda p: np.maximum(disc(x, y, radius)(p), -disc(x, y, 0.3 * radius)(p)),
        lambda p: np.minimum(disc(*at(0.58), 0.42 * radius)(p), disc(*at(-0.58), 0.42 * radius)(p)),
    ][rng.integers(5)]


def overlapping(x, y, radius):
    """Return the task to visit two discs in order, as three regions of which one counts as both."""
    left, right = (world.disc(x + side * 0.35 * radius, y, 0.65 * radius) for side in (-1, 1))
    regions = [left, right, lambda p: np.maximum(left(p), right(p))]
    return world.Task("overlap", regions, ((0, 1, 0, 2), (1, 1, 2, 2), (2, 2, 2, 2)), [2])


def varied(seed):
    """Return the four hidden tasks of a pool, and its missions."""
    rng, bounds = np.random.default_rng([seed, 9]), MAPS[seed % 3]
    discs = world.layout(rng, bounds, rng.uniform(0.07, 0.09, 6))
    hazard, first, second, third, site, extra = (shape(rng, *row) for row in discs)
    order = [
        world.Task("inspect", [first, second], world.INSPECT, [2]),
        world.Task("until", [first, second], UNTIL, [2]),
        world.Task("three", [first, second, third], THREE, [3]),
    ][seed // 3 % 3]
    last = [
        world.Task("twice", [extra], TWICE, [3]),
        world.Task("avoid", [extra], world.AVOID, [0]),
        overlapping(*discs[5]),
        world.Task("visit", [extra], world.VISIT, [1]),
    ][seed % 4]
    tasks = [
        world.Task("visit", [site], world.VISIT, [1]),
        world.Task("avoid", [hazard], world.AVOID, [0]),
    ]
    return [*tasks, order, last], world.scenes(seed, bounds, [*tasks, order, last], discs)
