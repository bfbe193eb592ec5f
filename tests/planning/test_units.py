"""The same tasks and paths in any units, after pickling, and from several threads."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import knotwise as kw
from knotwise.automata import Region
from knotwise.planning import Occupancy

UNITS = [(1e-6, 0.0), (1e6, 0.0), (1.0, 1e6)]


@cache
def mission(scale=1.0, offset=0.0):
    """Return a learned, a fitted and two stated tasks, and the rest of `plan`'s arguments."""

    def at(*numbers):
        return offset + scale * np.array(numbers)

    def teacher(path):
        return bool((np.abs((path - offset) / scale - (0.3, 0.6)).sum(axis=1) < 0.12).any())

    bounds = at((0.0, 1.2), (0.0, 0.8))
    ends = np.random.default_rng(0).uniform(0, (1.2, 0.8), (2, 150, 2))
    walks = at(*np.linspace(*ends, 20, axis=1))
    tasks = [
        kw.learn_task(teacher, bounds),
        kw.fit_task(walks, [teacher(walk) for walk in walks], bounds=bounds),
        kw.Task.visit((*at(0.9, 0.2), 0.05 * scale), bounds=bounds),
        kw.Task.avoid(Region.box(at(0.5, 0.6), at(0.2, 0.8)), bounds=bounds),
    ]
    walls = np.zeros((24, 16), bool)
    walls[15, :8] = True
    obstacles = [(*at(0.2, 0.3), 0.1 * scale), Occupancy(walls, bounds)]
    options = {"obstacles": obstacles, "clearance": 0.01 * scale}
    return tasks, {"start": at(0.1, 0.1), "goal": at(1.1, 0.1)}, options


def solved(tasks, ends, options, radius=None):
    route = kw.plan(tasks, turning_radius=radius, **ends, **options)
    assert kw.audit(tasks, route.path, **options)
    return route


@pytest.mark.parametrize(("scale", "offset"), UNITS)
def test_tasks_and_paths_do_not_depend_on_units(scale, offset, tmp_path):
    tasks, *rest = mission(scale, offset)
    assert [(t.machine, t.outlines) for t in tasks] == [
        (t.machine, t.outlines) for t in mission()[0]
    ]
    for index, task in enumerate(tasks):
        task.save(tmp_path / f"{index}.json")
    loaded = [kw.load(tmp_path / f"{index}.json") for index in range(len(tasks))]
    for radius in (None, 0.05):
        path = solved(loaded, *rest, radius and radius * scale).path
        assert_allclose((path - offset) / scale, solved(*mission(), radius).path, atol=1e-6)


def test_tasks_routes_and_errors_pickle_and_tasks_serve_many_threads():
    route = solved(*mission())
    copy = pickle.loads(pickle.dumps(route))
    assert copy.tasks[1].held_out == route.tasks[1].held_out
    with ThreadPoolExecutor(4) as pool:
        for other in pool.map(lambda _: solved(copy.tasks, *mission()[1:]), range(8)):
            assert_array_equal(other.path, copy.path)
    with pytest.raises(kw.LearningError) as stopped:
        kw.learn_task(lambda _: False, budget=5)
    assert pickle.loads(pickle.dumps(stopped.value)).answers.queries == 5
