"""Our task learner and planner beside the paper's recipe, its controls, and AALpy's L*."""

import argparse
import sys
import time
from collections import defaultdict

import numpy as np

import knotwise as kw
import task_controls_learners as learners
from knotwise.planning import NoPlanError
from measuring import print_setting, print_table
from task_controls_planners import Graph
from worlds import missions as world

RESAMPLES = 10_000
REGRESSORS = {
    "cardinal": learners.cardinal,
    "tree": learners.tree,
    "ensemble": learners.ensemble,
    "MLP": learners.mlp,
}


def our_path(tasks, mission):
    ends = {"start": mission.start, "goal": mission.goal}
    try:
        return kw.plan(
            [tasks[i] for i in mission.teachers], obstacles=mission.obstacles, **ends
        ).path
    except NoPlanError:
        return None


def control_paths(modules, missions):
    """Yield the name of each control, a mission, and the path for it or None."""
    graph = Graph(missions)
    for name, pool in modules.items():
        fields = [(module.field(graph.points), module.accepting) for module in pool]
        support, likeliest = ([graph.memory(*f, sets) for f in fields] for sets in (True, False))
        maps = [graph.cost_map(*field) for field in fields] if name == "cardinal" else None
        for mission in missions:
            sets, single = ([kind[i] for i in mission.teachers] for kind in (support, likeliest))
            yield f"{name}, support", mission, graph.jointly(mission, sets)
            yield f"{name}, most likely", mission, graph.jointly(mission, single)
            if name in REGRESSORS:
                yield f"{name}, sequential", mission, graph.in_turn(mission, sets)
            if maps:
                costs = np.maximum(1.0 + sum(maps[i] for i in mission.teachers), 0.01)
                yield "cardinal, additive costs", mission, graph.jointly(mission, [], costs)
                alone = [graph.jointly(mission, [memory]) for memory in sets]
                best = max(alone, key=lambda p: (world.judge(mission, p), p is not None))
                yield "cardinal, best single donor in hindsight", mission, best
    for mission in missions:
        yield "no transfer", mission, graph.jointly(mission, [])


def timed(learn, teacher):
    """Return what `learn` finds, its CPU time, and its time again with the answers replayed."""
    answers = []

    def recorded(word):
        answers.append(teacher(word))
        return answers[-1]

    start = time.process_time()
    found = learn(recorded)
    middle, replay = time.process_time(), iter(answers)
    learn(lambda _: next(replay))
    return found, np.array([middle - start, time.process_time() - middle])


def run_pool(seed):
    """Return each method's lengths, each learner's costs, and the count of collapsed modules.

    A length is NaN where the judge rejects the path, and infinite where none is returned.
    """
    missions, costs = world.missions(seed)[8:], defaultdict(lambda: np.zeros(5))
    tasks, modules, rng = [], defaultdict(list), np.random.default_rng([seed, 6])
    for ours, theirs, papers in zip(*(world.pool(seed) for _ in range(3)), strict=True):
        task, times = timed(kw.learn_task, ours)
        tasks.append(task)
        costs["knotwise"] += [ours.queries, ours.queries, ours.points, *times]
        (module, words), times = timed(lambda teacher: learners.lstar(teacher, seed), theirs)
        costs["AALpy L*"] += [theirs.queries, words, theirs.points, *times]
        examples = learners.acquire(papers, rng)
        costs["the paper's recipe"] += [papers.queries, np.nan, papers.points, np.nan, np.nan]
        for name, regressor in REGRESSORS.items():
            modules[name].append(learners.fitted(regressor, examples, seed))
        modules["AALpy L*"].append(module)
        modules["supplied model"].append(learners.supplied(papers.task))
    lengths, own = defaultdict(list), [("knotwise", m, our_path(tasks, m)) for m in missions]
    for name, mission, path in [*own, *control_paths(modules, missions)]:
        failure = np.inf if path is None else np.nan
        lengths[name].append(world.length(path) if world.judge(mission, path) else failure)
    return lengths, costs, sum(len(module.accepting) == 1 for module in modules["cardinal"])


def interval(shares):
    """Return the mean of the pools' `shares` in percent, with its 95% bootstrap interval."""
    draws = np.random.default_rng(0).integers(len(shares), size=(RESAMPLES, len(shares)))
    low, high = np.percentile(100.0 * shares[draws].mean(axis=1), [2.5, 97.5])
    return f"{100.0 * shares.mean():.1f} ({low:.1f} to {high:.1f})"


def report(lengths, costs, collapsed):
    ours, rows = np.array([pool["knotwise"] for pool in lengths]), []
    print(f"{len(ours)} pools, {ours.size} composed missions.", end=" ")
    print(f"The paper's discovery collapsed {sum(collapsed)} of {4 * len(ours)} modules.\n")
    for name in lengths[0]:
        found = np.array([pool[name] for pool in lengths])
        solved, both = np.isfinite(found), np.isfinite(found + ours)
        shares, ratio = solved.mean(axis=1), (found[both] / ours[both]).mean() if both.any() else ""
        lead = interval(np.isfinite(ours).mean(axis=1) - shares)
        rows.append([name, solved.sum(), interval(shares), lead, np.isnan(found).sum(), ratio])
    headings = ["method", "solved", "% (95% interval)", "our lead, points", "paths rejected"]
    print_table([*headings, "length over ours"], rows)
    means = {name: np.mean([pool[name] for pool in costs], axis=0) for name in costs[0]}
    headings = ["mean of a pool", "queries", "with prefixes free", "points", "CPU s"]
    rows = [[name, *("" if np.isnan(v) else v for v in row)] for name, row in means.items()]
    print_table([*headings, "CPU s, answers replayed"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pools", type=int, default=30)
    parser.add_argument(
        "--minutes", type=float, default=np.inf, help="start no pool after this CPU time"
    )
    options, results = parser.parse_args(), []
    if options.pools < 1:
        parser.error("--pools must be 1 or more.")
    print_setting("numpy", "scikit-learn", "aalpy")
    # Neither side's time should include imports or compilation.
    kw.learn_task(world.pool(0)[0])
    learners.lstar(world.pool(0)[0], 0)
    for seed in range(options.pools):
        results.append(run_pool(seed))
        print(f"Pool {seed} done at {time.process_time():.0f} CPU s.", file=sys.stderr)
        if time.process_time() > 60.0 * options.minutes:
            break
    report(*zip(*results, strict=True))


if __name__ == "__main__":
    main()
