import numpy as np
import pytest

import knotwise as kw
from knotwise._core.errors import ArgumentError, LogError
from knotwise.automata.fitting import search
from knotwise.automata.fitting.reading import as_examples
from worlds import missions as world

FIRST, SECOND = world.disc(0.3, 0.35, 0.11), world.disc(0.7, 0.6, 0.11)
VISIT = world.Task("visit", [FIRST], world.VISIT, [1])
AVOID = world.Task("avoid", [SECOND], world.AVOID, [0])
ORDER = world.Task("inspect", [FIRST, SECOND], world.INSPECT, [2])


def walks(task, count, seed=0):
    ticks, corners = np.linspace(0, 4, 33), np.random.default_rng(seed).random((count, 2, 5))
    paths = [np.column_stack([np.interp(ticks, range(5), a) for a in c]) for c in corners]
    return paths, np.array([task.accepts(path) for path in paths])


def agreement(task, truth):
    paths, labels = walks(truth, 500, seed=1)
    return np.mean([task.accepts(path) for path in paths] == labels)


@pytest.mark.parametrize(("truth", "states"), [(VISIT, 2), (AVOID, 2), (ORDER, 3)])
def test_a_fitted_task_agrees_on_new_walks_and_plans_a_true_path(truth, states, tmp_path):
    task = kw.fit_task(*walks(truth, 600), bounds=world.BOUNDS)
    assert (len(task.machine.table), task.held_out.count) == (states, 120)
    assert min(task.held_out.accuracy, agreement(task, truth)) > 0.96
    task.save(tmp_path / "task.json")
    start, goal = np.array([0.9, 0.8]), np.array([0.5, 0.4])
    path = kw.plan(kw.load(tmp_path / "task.json"), start=start, goal=goal).path
    assert world.judge(world.Mission(start, goal, [], (0,), world.BOUNDS, [truth]), path)


def test_wrong_labels_lower_the_score_but_add_no_regions():
    paths, labels = walks(VISIT, 500)
    labels[::10] ^= True
    task = kw.fit_task(paths, labels, bounds=world.BOUNDS)
    assert len(task.outlines) == 1
    assert 0.8 < task.held_out.accuracy < 0.95 < agreement(task, VISIT)


def test_labels_that_follow_no_rule_are_refused():
    paths, labels = walks(VISIT, 300)
    with pytest.raises(kw.LearningError, match="chance"):
        kw.fit_task(paths, np.random.default_rng(0).permutation(labels))
    with pytest.raises(kw.LearningError, match="300 of the 300"):
        kw.fit_task(paths, np.ones(300))


def test_a_real_but_weak_rule_is_refused_with_its_score():
    paths, labels = walks(VISIT, 900)
    labels[::3] ^= True
    with pytest.raises(kw.LearningError, match="right on 180 held-out"):
        kw.fit_task(paths, labels)


def test_a_file_gives_the_same_task_as_its_arrays(tmp_path):
    paths, labels = walks(AVOID, 200)
    paths = [np.round(80.0 * path - 30.0, 2) for path in paths]
    rows = [
        f"run-{i},{path[step, 0]},{path[step, 1]},{'yes' if labels[i] else 'no'}"
        for step in range(33)
        for i, path in enumerate(paths)
    ]
    (tmp_path / "walks.csv").write_text("\n".join(["Trajectory,x (m),y (m),Accepted", *rows, ""]))
    task = kw.fit_task(tmp_path / "walks.csv")
    assert task.outlines == kw.fit_task(paths, labels).outlines
    assert [task.accepts([point]) for point in [(26.0, 18.0), (0.0, 0.0)]] == [False, True]


def test_numbered_trajectories_keep_the_order_of_the_file(tmp_path):
    (tmp_path / "a.csv").write_text("accepted;id;y;x\nTrue;7;0,5;1\nFalse;2;3;4\nTrue;7;2;6\n")
    paths, labels = as_examples(tmp_path / "a.csv", None)
    assert [path.tolist() for path in paths] == [[[1, 0.5], [6, 2]], [[4, 3]]]
    assert labels.tolist() == [True, False]


def test_rows_follow_a_time_column_and_one_row_may_carry_the_label(tmp_path):
    rows = "a,2,5,6,accepted", "b,0,9,9,", "a,1,3,4,", "a,0,1,2,", "b,1,8,8,rejected"
    (tmp_path / "a.csv").write_text("\n".join(["id,Time (s),x,y,label", *rows, ""]))
    paths, labels = as_examples(tmp_path / "a.csv", None)
    assert [path.tolist() for path in paths] == [[[1, 2], [3, 4], [5, 6]], [[9, 9], [8, 8]]]
    assert labels.tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x,y,ok\n1,0,0,1\n", "no column 'accepted'"),
        ("id,x,y,accepted\n1,0,0,1\n1,1,1,0\n", "line 3: accepted changes"),
        ("id,x,y,accepted\n1,0,0,1\n1,,1,1\n", "line 3: the id, x or y is missing"),
        ("id,x,y,accepted\n1,0,0,2\n", "line 2: accepted must be"),
    ],
)
def test_a_bad_table_is_named_by_its_line(text, message, tmp_path):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(LogError, match=message):
        kw.fit_task(tmp_path / "bad.csv")


def test_bad_arguments_are_named():
    paths, labels = walks(VISIT, 100)
    with pytest.raises(ArgumentError, match="each of the 100"):
        kw.fit_task(paths, labels[1:])
    with pytest.raises(ArgumentError, match="Trajectory 1 must be finite"):
        kw.fit_task([paths[0], np.ones((4, 3))], [0, 1])
    with pytest.raises(ArgumentError, match="outside the bounds"):
        kw.fit_task(paths, labels, bounds=((0, 0.5), (0, 1)))


def test_a_rule_found_on_a_sample_is_finished_on_every_path(monkeypatch):
    monkeypatch.setattr(search, "_SAMPLE", 200)
    task = kw.fit_task(*walks(ORDER, 600), bounds=world.BOUNDS)
    assert len(task.machine.table) == 3
    assert agreement(task, ORDER) > 0.96
