"""Learning tasks and planning with them, on `worlds.missions` and on other shapes and rules."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy.interpolate import NdBSpline

import knotwise as kw
from measuring import at_least, at_most, best_times, print_table
from task_worlds import varied
from worlds import missions as world


def usual(seed):
    return [teacher.task for teacher in world.pool(seed)], world.missions(seed)


def learned(truths, bounds, wrong=0.0):
    """Return a pool's tasks, with None for any not learned, and its queries and points."""
    rng, teachers, tasks = np.random.default_rng(0), [world.Teacher(truth) for truth in truths], []
    for teacher in teachers:
        try:
            tasks.append(kw.learn_task(lambda w, t=teacher: t(w) ^ (rng.random() < wrong), bounds))
        except kw.LearningError:
            tasks.append(None)
    return tasks, sum(t.queries for t in teachers), sum(t.points for t in teachers)


def path_for(tasks, mission, **options):
    chosen, ends = (
        [tasks[i] for i in mission.teachers],
        {"start": mission.start, "goal": mission.goal},
    )
    try:
        return (
            kw.plan(chosen, obstacles=mission.obstacles, **ends, **options).path
            if all(chosen)
            else None
        )
    except kw.NoPlanError:
        return None


def agreement(task, truth):
    rng, (low, high) = np.random.default_rng(0), np.transpose(task.bounds)
    walks = rng.random((200, 1, 2)) + rng.normal(0, 0.05, (200, 100, 2)).cumsum(axis=1)
    walks = low + (high - low) * np.abs((walks + 1) % 2 - 1)
    return np.mean([task.accepts(walk) == truth.accepts(walk) for walk in walks])


def panel(pools, name, make, wrong, target):
    solved, rejected, costs, agreements = 0, 0, [], []
    for seed in pools:
        truths, missions = make(seed)
        tasks, *cost = learned(truths, missions[0].bounds, wrong)
        costs.append(cost)
        agreements += [
            agreement(t, truth) if t else 0.0 for t, truth in zip(tasks, truths, strict=True)
        ]
        for mission in missions[8:]:
            if (path := path_for(tasks, mission)) is not None:
                accepted = world.judge(mission, path)
                solved, rejected = solved + accepted, rejected + (not accepted)
    queries, points = np.mean(costs, axis=0)
    return (
        name,
        solved,
        at_least(solved, target),
        rejected,
        queries,
        max(costs)[0],
        points,
        np.median(agreements),
        min(agreements),
    )


def curvature(path):
    points = path @ (1, 1j)
    moves = np.diff(points)
    return (
        2 * np.abs(np.sin(np.angle(moves[1:] / moves[:-1]))) / np.abs(points[2:] - points[:-2])
    ).max()


def planning(pools):
    lengths, detours, speeds, sizes, driven = [], [], [], [], 0
    for seed in pools[:6]:
        truths, missions = usual(seed)
        tasks = learned(truths, world.BOUNDS)[0]
        with tempfile.TemporaryDirectory() as folder:
            for index, task in enumerate(tasks):
                task.save(Path(folder, f"{index}.json"))
            sizes.append(sum(path.stat().st_size for path in Path(folder).iterdir()))
        lengths += [
            world.length(path_for(tasks, m)) / world.reference_length(m) for m in missions[8:]
        ]
        for mission in missions[8::3]:
            path = path_for(tasks, mission, turning_radius=0.03)
            driven += world.judge(mission, path) and curvature(path) <= 1 / 0.03
            detours.append(world.length(path) / world.length(path_for(tasks, mission)))
        for mission in missions[8::8]:
            calls = {
                "ours": lambda t=tasks, m=mission: path_for(t, m),
                "peer": lambda m=mission: world.reference_path(m),
            }
            speeds.append(list(best_times(calls, 2, 0).values()))
    speed = np.sum(speeds, axis=0)[1] / np.sum(speeds, axis=0)[0]
    return [
        (
            "path length over `reference_length`",
            f"{np.mean(lengths):.3f}",
            at_most(np.mean(lengths), 1.02),
        ),
        ("missions with a turning radius, of 36", driven, at_least(driven, 36)),
        ("their length over that with corners", f"{np.mean(detours):.3f}", ""),
        ("planning speed over `reference_path`", speed, at_least(speed, 5)),
        ("a pool's saved modules, bytes, largest", max(sizes), at_most(max(sizes), 8500)),
    ]


def scaling():
    discs = world.scatter(
        np.random.default_rng(0), world.BOUNDS, np.full(10, 0.06), np.empty((0, 3))
    )
    make = kw.Task.visit, kw.Task.avoid, kw.Task.in_order, kw.Task.visit
    parts = np.split(discs, [1, 2, 4, 5, 6, 7, 9])
    tasks = [kind(*part, bounds=world.BOUNDS) for kind, part in zip(2 * make, parts, strict=True)]
    calls = {
        n: lambda n=n: kw.plan(tasks[:n], start=(0.01, 0.01), goal=(0.99, 0.99)) for n in (4, 8)
    }
    times = best_times(calls, 3, 0)

    task, points = tasks[2], np.random.default_rng(0).random((100_000, 2))
    knots = tuple(
        a.low + a.spacing * np.arange(-3, a.cells + 4) for a in task.field.cells.basis.axes
    )
    spline = NdBSpline(knots, task.coefficients().astype(float), 3)
    fields = best_times(
        {"compiled": lambda: task.field(points), "plain": lambda: spline(points)}, 3, 0
    )
    growth, gain = times[8] / times[4], fields["plain"] / fields["compiled"]
    return [
        ("time for eight tasks over four", growth, at_most(growth, 20)),
        ("compiled field over SciPy's `NdBSpline`", gain, at_least(gain, 5)),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first of 30 pools")
    pools = range(first := parser.parse_args().first, first + 30)
    print_table(["figure", "value", "target"], [*planning(pools), *scaling()])
    panels = [
        ("usual", usual, 0.0, 480),
        ("other shapes", varied, 0.0, 475),
        ("1% wrong", usual, 0.01, 460),
    ]
    headings = [
        "pools",
        "solved",
        "target",
        "rejected",
        "queries",
        "most",
        "points",
        "agreement",
        "worst",
    ]
    print_table(headings, [panel(pools, *row) for row in panels])
