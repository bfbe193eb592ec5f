"""Learning tasks, and planning with them."""

from functools import partial

import numpy as np

import knotwise as kw
from task_controls_learners import lstar
from worlds import missions as world

from .case import case
from .plants import BOUNDS, posts

DOCK, VALVE = (3.0, 10.5, 0.8), (17.0, 10.5, 0.8)
START, GOAL = np.array([19.0, 1.0]), np.array([1.0, 1.0])
TRUTH = world.Task("inspect", [world.disc(*DOCK), world.disc(*VALVE)], world.INSPECT, [2])


@case("`learn_task`", 50, "regions' worth of map", peer="AALpy's L* on a 24 by 24 grid")
def learn_task(density):
    radius = (np.pi * density) ** -0.5
    truth = world.Task("visit", [world.disc(0.61, 0.27, radius)], world.VISIT, [1])
    ours = partial(kw.learn_task, truth.accepts, world.BOUNDS, smallest=0.8 * radius)
    # Past the first size the region slips between the grid's points.
    return [ours, partial(lstar, truth.accepts, 0)][: 1 + (density < 576 / np.pi)]


@case("`fit_task`", 200, "paths", yardstick="extra trees on visit times, with no automaton")
def fit_task(count):
    from sklearn.ensemble import ExtraTreesClassifier

    ticks, corners = np.linspace(0, 4, 33), np.random.default_rng(11).random((count, 2, 5))
    paths = [np.column_stack([np.interp(ticks, range(5), axis) for axis in c]) for c in corners]
    labels = [bool((world.disc(0.4, 0.62, 0.13)(path) < 0).any()) for path in paths]

    def peer():
        visits = np.zeros((count, 16, 16))
        for row, path in zip(visits, paths, strict=True):
            row[tuple((16 * path).astype(int).T)] = 1 + ticks
        return ExtraTreesClassifier().fit(visits.reshape(count, -1), labels)

    return partial(kw.fit_task, paths, labels, bounds=world.BOUNDS), peer


def inspection():
    return kw.Task.in_order(DOCK, VALVE, bounds=BOUNDS)


def mission(obstacles):
    return world.Mission(START, GOAL, posts(obstacles), (0,), BOUNDS, [TRUTH])


@case("`plan`", 4, "obstacles", peer="`reference_path`, SciPy's Dijkstra")
def plan(obstacles):
    ours = partial(kw.plan, inspection(), start=START, goal=GOAL, obstacles=posts(obstacles))
    return ours, partial(world.reference_path, mission(obstacles))


def tour(points):
    corners = np.array([START, (19.0, 10.5), DOCK[:2], VALVE[:2], (1.0, 10.5), GOAL])
    ticks = np.union1d(np.linspace(0, 5, points), range(6))
    return np.column_stack([np.interp(ticks, range(6), axis) for axis in corners.T])


@case("`audit`", 100, "corners", peer="the judge, which samples")
def audit(points):
    path = tour(points)
    ours = partial(kw.audit, inspection(), path, obstacles=posts(4))
    return ours, partial(world.judge, mission(4), path)


@case("`Task.accepts`", 100, "points", peer="the true rule, in NumPy and Python")
def accepts(points):
    return [partial(task.accepts, tour(points)) for task in (inspection(), TRUTH)]


@case(
    "`export.to_dot`, `export.to_hoa`, `export.to_reward_machine`", 1, "tasks", yardstick="`save`"
)
def export_task(count):
    task, writers = inspection(), (kw.export.to_dot, kw.export.to_hoa, kw.export.to_reward_machine)
    return (
        lambda: [write(task, f"t{i}").write(".") for i in range(count) for write in writers],
        lambda: [task.save(f"t{i}.json") for i in range(count)],
    )
