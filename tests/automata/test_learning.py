import itertools

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import knotwise as kw
import task_worlds
from knotwise.automata import Answers, Machine
from strategies import seeds
from worlds import missions as world

SQUARE = ((0, 1), (0, 1))
OVERLAPPING = kw.Task.in_order(
    (0.3, 0.3, 0.1), [(0.35, 0.3), (0.6, 0.2), (0.5, 0.5)], bounds=SQUARE
)


def true_machine(task):
    sink, letters = len(task.table), len(task.table[0])
    table = [tuple(sink if to < 0 else to for to in row) for row in task.table]
    verdicts = tuple(state in task.accepting for state in range(sink + 1))
    return Machine((*table, (sink,) * letters), verdicts).minimised()


def agreement(task, truth, bounds):
    """The share of words on which both agree, of points that favour the regions."""
    rng, (low, high) = np.random.default_rng(0), np.transpose(bounds)
    points = rng.uniform(low, high, (4000, 2))
    chances = 1 / np.bincount(letters := truth.letters(points))[letters]
    words = points[rng.choice(4000, (300, 5), p=chances / chances.sum())]
    return np.mean([task.accepts(word) == truth.accepts(word) for word in words])


@pytest.mark.parametrize("seed", [0, 3, 6, 10, 222])
def test_rules_and_shapes_of_every_kind_are_learned(seed):
    truths, missions = task_worlds.varied(seed)
    teachers = [world.Teacher(truth) for truth in truths]
    for truth, teacher in zip(truths, teachers, strict=True):
        task = kw.learn_task(teacher, missions[0].bounds)
        assert len(task.machine.table) == len(true_machine(truth).table)
        assert agreement(task, truth, missions[0].bounds) > 0.92
    assert sum(teacher.queries for teacher in teachers) < 2500


def test_a_region_along_the_edge_is_learned_up_to_the_edge():
    task = kw.learn_task(lambda word: bool((word[:, 0] < 0.7).all()))
    assert [task.accepts([point]) for point in ((1, 1), (0.72, 0), (0.68, 1))] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(("rate", "stated"), [(0.01, 0.0), (0.08, 0.08)])
def test_wrong_answers_are_outvoted(rate, stated):
    rng, teacher = np.random.default_rng(0), world.pool(0)[2]
    task = kw.learn_task(lambda word: teacher(word) ^ (rng.random() < rate), error_rate=stated)
    assert agreement(task, teacher.task, SQUARE) > 0.95


def test_learning_resumes_from_the_answers_of_a_run_that_ended():
    whole, parts = world.pool(0)[2], world.pool(0)[2]
    expected = kw.learn_task(whole)
    with pytest.raises(kw.LearningError, match=r"budget of 100 .* tracing a region") as stopped:
        kw.learn_task(parts, budget=100)
    assert kw.learn_task(parts, answers=stopped.value.answers).outlines == expected.outlines
    assert parts.queries == whole.queries


def test_answers_about_another_map_are_not_taken_for_this_one():
    def teacher(path):
        return bool((world.disc(0.7, 0.7, 0.2)(path) < 0).any())

    kw.learn_task(teacher, SQUARE, answers=(answers := Answers()))
    wider = kw.learn_task(teacher, ((0, 2), (0, 2)), answers=answers)
    assert (wider.accepts([(0.7, 0.7)]), wider.accepts([(1.4, 1.4)])) == (True, False)


@pytest.mark.parametrize(
    ("teacher", "words"),
    [
        (lambda _: False, "rejected every path"),
        (lambda _: 1 / 0, "ZeroDivision"),
        (lambda _: "no", "True or False"),
    ],
)
def test_a_teacher_that_teaches_nothing_gives_no_task(teacher, words):
    with pytest.raises(kw.LearningError, match=words):
        kw.learn_task(teacher, answers=Answers())


@given(seeds)
def test_minimising_keeps_the_language_and_leaves_no_two_states_alike(seed):
    rng = np.random.default_rng(seed)
    machine = Machine(
        tuple(map(tuple, rng.integers(5, size=(5, 2)).tolist())),
        tuple((rng.random(5) < 0.5).tolist()),
    )
    small = machine.minimised()
    words = [word for length in range(7) for word in itertools.product((0, 1), repeat=length)]
    assert [small.accepts(word) for word in words] == [machine.accepts(word) for word in words]
    assert all(
        small.separator(*pair) is not None
        for pair in itertools.combinations(range(len(small.table)), 2)
    )


@given(seeds)
def test_the_cautious_machine_accepts_just_when_every_reading_does(seed):
    rng = np.random.default_rng(seed)
    machine = Machine(rng.integers(6, size=(6, 3)), rng.random(6) < 0.7)
    cautious = machine.on_supports(range(1, 8))
    for word in rng.choice(7, (30, 4), p=[0.3, 0.3, 0.03, 0.3, 0.03, 0.03, 0.01]).tolist():
        states = {0}
        for number in word:
            letters, reached = [c for c in range(3) if (number + 1) >> c & 1], set()
            for _ in range(6):
                reached = {machine.table[s][c] for s in states | reached for c in letters}
            states = reached
        assert cautious.accepts(word) == all(machine.accepting[s] for s in states)


def test_the_compiled_field_is_the_cardinal_spline_and_its_supports_bound_it():
    task, rng = OVERLAPPING, np.random.default_rng(0)
    points = np.vstack([region.corners for _, region in task.regions]) + rng.normal(
        0, 0.001, (83, 2)
    )
    x, y = (
        axis.design(column)
        for axis, column in zip(task.field.cells.basis.axes, points.T, strict=True)
    )
    weights = np.einsum("pi,pj,ijl->pl", x, y, task.coefficients(), optimize=True)
    assert_allclose(task.field(points), weights, atol=1e-6)
    assert_allclose(task.transitions(points).sum(axis=2), 1, atol=1e-6)
    masks, sets = task.field.supports
    possible = (
        masks[sets[tuple(task.field.cells.positions(points).astype(int).T)]][:, None]
        >> np.arange(3)
        & 1
    )
    assert possible[weights > 0.02].all()


@given(seeds)
def test_both_decisions_match_a_walk_through_the_weights(seed):
    rng = np.random.default_rng(seed)
    table, field = rng.integers(6, size=(6, 3)), OVERLAPPING.field
    corners = np.vstack([region.corners for _, region in OVERLAPPING.regions])
    points = rng.choice(corners, 6) + rng.normal(0.0, 0.003, (6, 2))
    points = np.repeat(points, rng.integers(1, 4, 6), axis=0)
    likeliest, possible = 0, {0}
    for weights in field(points):
        likeliest = table[likeliest, weights.argmax()]
        possible = {to for state in possible for to in table[state, weights > 0.02]}
    assert field.states_after(table, points, cautious=False).tolist() == [likeliest]
    assert sorted(field.states_after(table, points, cautious=True)) == sorted(possible)


def test_on_an_outline_the_score_is_even_and_the_support_decision_refuses():
    box = [(0.25, 0.25), (0.75, 0.25), (0.75, 0.75), (0.25, 0.75)]
    for task in (kw.Task.visit(box, bounds=SQUARE), kw.Task.avoid(box, bounds=SQUARE)):
        assert task.score([(0.25, 0.5)]) == pytest.approx(0.5)
        assert not task.accepts([(0.25, 0.5)], "support")
        assert task.accepts([(0.5, 0.5)], "support") == (task.name == "visit")


def test_a_damaged_outline_is_refused(tmp_path):
    path = tmp_path / "task.json"
    kw.Task.visit([(0, 0), (1, 0), (0, 1)], bounds=SQUARE).save(path)
    path.write_text(path.read_text().replace("100000,0", "100000;0"))
    with pytest.raises(kw.FileError, match="damaged"):
        kw.load(path)


def test_a_key_that_opens_a_door_is_found():
    def teacher(path):
        keys = np.flatnonzero(world.disc(0.15, 0.85, 0.05)(path) < 0)
        return not (np.abs(path[: keys[0] if len(keys) else None, 0] - 0.5) < 0.05).any()

    task = kw.learn_task(teacher)
    assert (task.accepts([(0.15, 0.85), (0.5, 0.5)]), task.accepts([(0.5, 0.5)])) == (True, False)


@pytest.mark.parametrize("seed", range(3))
def test_a_corridor_to_stay_in_is_outlined(seed):
    task = kw.learn_task(lambda path: bool((np.abs(path[:, 1] - 0.5) < 0.1).all()), seed=seed)
    assert (task.accepts([(0.25, 0.5), (0.9, 0.45)]), task.accepts([(0.25, 0.7)])) == (True, False)


@pytest.mark.parametrize("seed", range(3))
def test_a_plan_keeps_clear_of_a_thin_tip(seed):
    def teacher(path):
        return not (
            (np.abs(path[:, 1] - 0.5) < 0.15 * (0.9 - path[:, 0])) & (path[:, 0] > 0.1)
        ).any()

    corners = kw.plan(kw.learn_task(teacher, seed=seed), start=(0.68, 0.65), goal=(0.69, 0.39)).path
    assert teacher(np.vstack([np.linspace(*pair, 3000) for pair in itertools.pairwise(corners)]))


@pytest.mark.parametrize("seed", range(3))
def test_a_small_goal_beside_a_large_hazard_is_found(seed):
    def teacher(path):
        return (world.disc(0.9, 0.9, 0.05)(path) < 0).any() and (np.abs(path - 0.5) > 0.3).any(
            axis=1
        ).all()

    assert kw.learn_task(teacher, seed=seed).accepts([(0.1, 0.1), (0.9, 0.9)])
