import numpy as np
import pytest

import task_controls
import task_controls_learners as learners
from task_controls_planners import Graph
from worlds import missions as world


def test_the_papers_recipe_finds_an_order_only_if_its_anchors_meet_both_regions(monkeypatch):
    monkeypatch.setattr(learners, "EXAMPLES", 300)
    for radius, accepting in ((0.002, [False]), (0.2, [False, False, True])):
        regions = [world.disc(0.25, 0.25, 0.2), world.disc(0.75, 0.75, radius)]
        task = world.Task("inspect", regions, world.INSPECT, [2])
        examples = learners.acquire(world.Teacher(task), np.random.default_rng(0))
        assert examples[2].tolist() == accepting
    matrices = learners.cardinal(*examples[:2], 0, cells=8)(np.array([[0.25] * 2, [0.75] * 2]))
    assert matrices.argmax(axis=2).tolist() == [[1, 1, 2], [0, 2, 2]]
    assert matrices.sum(axis=2) == pytest.approx(1.0)


def test_the_supplied_model_plans_near_the_reference_and_taking_turns_is_no_shorter():
    mission = world.missions(0)[16]
    graph, modules = Graph([mission]), map(learners.supplied, mission.truth)
    memories = [graph.memory(m.field(graph.points), m.accepting, True) for m in modules]
    joint, turns = graph.jointly(mission, memories), graph.in_turn(mission, memories)
    verdicts = [world.judge(mission, p) for p in (joint, turns, graph.jointly(mission, []))]
    assert verdicts == [True, True, False]
    assert world.length(joint) <= min(world.length(turns), 1.1 * world.reference_length(mission))


def test_intervals_resample_pools():
    assert task_controls.interval(np.tile([0.0, 1.0], 15)) == "50.0 (33.3 to 66.7)"
