import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import knotwise as kw
from knotwise.automata import Region
from knotwise.planning import Occupancy
from strategies import seeds
from worlds import missions as world

SQUARE = ((0, 1), (0, 1))
ENDS = {"start": (0.1, 0.5), "goal": (0.9, 0.5)}


@pytest.fixture(scope="module")
def tasks():
    return [kw.learn_task(teacher) for teacher in world.pool(1)]


def solve(tasks, mission, **options):
    ends = {"start": mission.start, "goal": mission.goal}
    return kw.plan(
        [tasks[i] for i in mission.teachers], obstacles=mission.obstacles, **ends, **options
    )


def test_learned_tasks_compose_into_short_paths_that_the_judge_accepts(tasks):
    for mission in world.missions(1)[::4]:
        route = solve(tasks, mission)
        assert world.judge(mission, route.path)
        assert route.length < 1.03 * world.reference_length(mission)


def test_saved_tasks_plan_identically(tasks, tmp_path):
    for index, task in enumerate(tasks):
        task.save(tmp_path / f"{index}.json")
    copies, mission = [kw.load(tmp_path / f"{i}.json") for i in range(4)], world.missions(1)[-1]
    assert_array_equal(solve(copies, mission).path, solve(tasks, mission).path)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 8500


def test_a_vehicle_never_turns_tighter_than_its_radius(tasks):
    mission = world.missions(1)[-1]
    path = solve(tasks, mission, turning_radius=0.03).path @ (1, 1j)
    moves = np.diff(path)
    curvatures = 2 * np.abs(np.sin(np.angle(moves[1:] / moves[:-1]))) / np.abs(path[2:] - path[:-2])
    assert 0 < curvatures.max() <= 1 / 0.03
    assert np.abs(moves).sum() < 1.05 * solve(tasks, mission).length
    assert world.judge(mission, np.column_stack([path.real, path.imag]))


def test_the_path_round_a_disc_is_nearly_the_taut_string():
    route = kw.plan([], bounds=SQUARE, obstacles=[(0.5, 0.5, 0.15)], clearance=0.05, **ENDS)
    taut = 2 * np.sqrt(0.4**2 - 0.2**2) + 0.2 * np.pi / 3
    assert taut < route.length < 1.02 * taut


def test_a_narrow_door_in_an_occupancy_map_is_found():
    blocked = np.zeros((100, 100), bool)
    blocked[45:55], blocked[45:55, 90] = True, False
    route = kw.plan([], bounds=SQUARE, obstacles=Occupancy(blocked, SQUARE), **ENDS)
    assert 0.9 < np.interp(0.5, *route.path.T) < 0.91


def test_a_place_named_twice_in_an_order_is_visited_twice():
    top, bottom = (0.5, 0.9, 0.05), (0.5, 0.1, 0.05)
    path = kw.plan(kw.Task.in_order(top, bottom, top, bounds=SQUARE), **ENDS).path
    assert np.sign(path[np.abs(path[:, 1] - 0.5) > 0.34, 1] - 0.5).tolist() == [1, -1, 1]


@given(seeds)
def test_the_audit_agrees_with_dense_sampling_away_from_the_outline(seed):
    corners = np.random.default_rng(seed).random((3, 2))
    dense = np.vstack([np.linspace(*corners[k : k + 2], 3000) for k in (0, 1)])
    nearest = np.hypot(*(dense - 0.5).T).min()
    visit, avoid = (kw.audit(task, corners) for task in VISIT_AND_AVOID)
    assert (nearest < 0.194) <= visit <= (nearest < 0.2)
    assert (nearest > 0.206) <= avoid <= (nearest > 0.2)


VISIT_AND_AVOID = [make((0.5, 0.5, 0.2), bounds=SQUARE) for make in (kw.Task.visit, kw.Task.avoid)]


def test_a_conflict_names_just_the_tasks_in_it():
    other = kw.Task.visit((0.2, 0.2, 0.05), bounds=SQUARE)
    with pytest.raises(kw.NoPlanError, match=r"task 0 \(visit\) and task 2 \(avoid\)") as failure:
        kw.plan([VISIT_AND_AVOID[0], other, VISIT_AND_AVOID[1]], **ENDS)
    assert failure.value.conflict == (0, 2)


@pytest.mark.parametrize("x", np.linspace(0.5, 0.502, 5))
def test_a_strip_thinner_than_a_cell_is_still_avoided(x):
    cable = kw.Task.avoid(Region.box((x, x + 1e-5), (0.0, 0.8)), bounds=SQUARE)
    assert np.interp(x, *kw.plan(cable, **ENDS).path.T) > 0.8


@pytest.mark.parametrize("disc", [(0.5, 0.8, 0.001), (3.0, 3.0, 0.2)])
def test_a_region_that_cannot_be_entered_is_named(disc):
    with pytest.raises(kw.NoPlanError, match=r"task 0 is off the map or under 0\.013 across"):
        kw.plan(kw.Task.visit(disc, bounds=SQUARE), **ENDS)


def test_the_longest_order_is_planned():
    stops = [(x, 0.5 + 0.1 * (-1) ** i, 0.02) for i, x in enumerate(np.linspace(0.1, 0.9, 29))]
    assert len(kw.plan(kw.Task.in_order(*stops, bounds=SQUARE), **ENDS).path) >= 31


def test_a_mission_too_large_for_the_shortest_path_still_gets_one(monkeypatch):
    monkeypatch.setattr("knotwise.planning.search.MAX_NODES", 500_000)
    sites = np.random.default_rng(0).uniform(0.1, 0.9, (20, 2))
    visits = [kw.Task.visit((*site, 0.02), bounds=SQUARE) for site in sites]
    assert kw.audit(visits, kw.plan(visits, **ENDS).path)


@given(seeds)
def test_distances_on_a_grid_are_those_of_its_points(seed):
    rng = np.random.default_rng(seed)
    region, (xs, ys) = Region(rng.random((7, 2))), np.sort(rng.uniform(-0.2, 1.2, (2, 30)))
    exact = region.distances(np.stack(np.meshgrid(xs, ys, indexing="ij"), -1).reshape(-1, 2))
    assert_allclose(region.distances_on(xs, ys, 0.1).clip(-0.1, 0.1).ravel(), exact.clip(-0.1, 0.1))


def test_mistakes_are_named():
    with pytest.raises(kw.ArgumentError, match=r"start .* inside an obstacle"):
        kw.plan(VISIT_AND_AVOID[0], obstacles=[(0.1, 0.5, 0.05)], **ENDS)
    with pytest.raises(kw.ArgumentError, match="one set of bounds"):
        kw.plan([VISIT_AND_AVOID[0], kw.Task.visit((1, 1, 1), bounds=((0, 2), (0, 2)))], **ENDS)
