"""How much of a running policy's return each method restores after its actuators change."""

import argparse
import json
import tempfile
import time
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

import knotwise as kw
import policy_baselines as baselines
from knotwise._core.threads import one_thread
from knotwise.transfer import Transfer
from knotwise.transfer.agent import Agent
from knotwise.transfer.channels import Channels
from knotwise.transfer.context import describe
from knotwise.transfer.refinement import refine
from knotwise.transfer.simulation import Robots
from measuring import at_least, print_setting, print_table
from worlds import actuators, runner

FAMILIES = ("asymmetric", "compound", "healthy")
TRANSITIONS, SPEED_TARGET = 200_000, 20


@cache
def fleet_prior():
    """Learn from 36 actuators of robots that are never judged."""
    laws = [law for n in range(6) for law in runner.random_laws(1000 + n, FAMILIES[n % 2])]
    rng = np.random.default_rng(1000)
    logs = [kw.Log(*actuators.record(law, rng, 128, actuators.LOW_NOISE)) for law in laws]
    return kw.learn_prior(logs, dynamics="lag", saturation=(-1, 1))


@dataclass
class Case:
    """One robot, its logs, and the controllers that can be made from them."""

    family: str
    number: int
    options: argparse.Namespace

    def __post_init__(self):
        self.actor_path = self.options.data / "cheetah_policy" / "actor.npz"
        self.actor = runner.load_actor(self.actor_path)
        self.critic = runner.load_critic(self.actor_path.with_name("critic.npz"))
        healthy = self.family == "healthy"
        self.laws = runner.HEALTHY if healthy else runner.random_laws(self.number, self.family)
        self.logs = runner.record(self.laws, np.random.default_rng(self.number))

    @cached_property
    def models(self):
        logs = [kw.Log(*log) for log in self.logs]
        return [kw.fit_actuator(log, dynamics="lag", saturation=(-1, 1)) for log in logs]

    @cached_property
    def prior_models(self):
        return [kw.fit_actuator(kw.Log(*log), prior=fleet_prior()) for log in self.logs]

    def subspace(self, **how):
        return [baselines.subspace_fit(log, fleet_prior(), **how) for log in self.logs]

    def ours(self, models=None, **how):
        simulator = {"make_env": runner.make_env, "critic": self.critic, "transitions": 0}
        how = {**simulator, "effort_weight": runner.EFFORT_WEIGHT, **how}
        return kw.transfer_policy(self.actor, models or self.models, **how)

    def kept(self, name, train):
        """Return the `Transfer` that `train` makes, once for each `name`."""
        path = self.options.keep / f"{name}.json"
        if not path.exists():
            start = time.process_time()
            train().save(path)
            print(f"Trained {name} in {time.process_time() - start:.1f} s of CPU.", flush=True)
        return kw.load(path)

    def refined(self, name="refined", transitions=TRANSITIONS, **how):
        name = f"{name}-{transitions}-{self.family}-{self.number}"
        return self.kept(name, lambda: self.ours(transitions=transitions, **how))

    def world(self, devices):
        """Return the agent, and the fitted inverse in front of `devices`."""
        agent = Agent(self.actor, self.critic, len(self.laws), runner.EFFORT_WEIGHT)
        return agent, Robots(devices, Channels.of([self.models]), np.zeros((1, 0)))

    def corrected(self, agent):
        return self.ours(Transfer(tuple(self.models), agent.residual))

    def refined_in(self, devices):
        """Refine through the fitted inverse, in a world with other `devices`."""
        return self.corrected(refine(*self.world(devices), runner.make_env, TRANSITIONS, 0)[0])

    def reused(self, context, inverse=None, described=None):
        """Put the controller that was trained over the prior on this robot."""
        how = {"prior": fleet_prior(), "context": context, "transitions": TRANSITIONS}
        trained = self.kept(f"context-{context}", lambda: self.ours(self.prior_models, **how))
        controller = self.ours(trained.with_models(inverse or self.prior_models))
        controller.context = describe([described or self.prior_models], fleet_prior(), context)
        return controller

    def wrong(self, share):
        return baselines.wrong_simulator(share, self.number)


def held(controller, inputs):
    """Hold some of the search's inputs at their training mean. The inverse still sees forces."""
    if search := controller.agent.residual:
        end = len(search.value.scale)
        start = end - controller.context.shape[1]
        columns = (
            slice(start, end)
            if inputs == "context"
            else slice(start - len(controller.models), start)
        )

        def blind(network):
            scale = network.scale.copy()
            scale[columns] = 0.0
            return replace(network, scale=scale)

        search = search._replace(dynamics=blind(search.dynamics), value=blind(search.value))
        controller.agent = replace(controller.agent, residual=search)
    return controller


def _exact(case):
    return Channels.of([[baselines.tabulated(w.curve(baselines.GRID), w.pole) for w in case.laws]])


# Each row gives one of our controllers, or a function that makes a new baseline controller.
ROWS = {
    "uncorrected": lambda c: lambda: runner.uncorrected(c.actor),
    "frozen RLS": lambda c: lambda: baselines.least_squares_inverse(c.actor, c.logs),
    "online RLS": lambda c: lambda: baselines.least_squares_inverse(c.actor, c.logs, 0.99),
    "polynomial prior": lambda c: c.ours(c.subspace(polynomial=True)),
    "true inverse": lambda c: lambda: runner.true_inverse(c.actor, c.laws),
    "fitted inverse": lambda c: c.ours(),
    "fitted with a prior": lambda c: c.ours(c.prior_models),
    "calibrated at the start": lambda c: c.ours(calibrate=16),
    "adaptive": lambda c: c.ours(adaptive=True),
    "refined": lambda c: c.ours(c.refined()),
    "refined, forces clamped": lambda c: held(c.ours(c.refined()), "forces"),
    "refined in the exact world": lambda c: c.refined_in(_exact(c)),
    "refined in an MLP world": lambda c: c.refined_in(
        baselines.NetworkDevices.of(c.logs, np.random.default_rng(c.number))
    ),
    "refined, 25% wrong": lambda c: c.ours(c.refined("wrong", make_env=c.wrong(0.25))),
    "SAC": lambda c: c.ours(c.refined("sac", c.options.sac_transitions, method="sac")),
    "look-ahead": lambda c: c.ours(lookahead=3),
    "refined, look-ahead": lambda c: c.ours(c.refined(), lookahead=3),
    "look-ahead, 10% wrong": lambda c: c.ours(lookahead=3, make_env=c.wrong(0.1)),
    "look-ahead, 25% wrong": lambda c: c.ours(lookahead=3, make_env=c.wrong(0.25)),
    "fitted inverse, noise 0.002": lambda c: c.ours(),
    "look-ahead, noise 0.002": lambda c: c.ours(lookahead=3),
    "fitted inverse, noise 0.02": lambda c: c.ours(),
    "look-ahead, noise 0.02": lambda c: c.ours(lookahead=3),
    "zero context": lambda c: c.reused(None),
    "response context": lambda c: c.reused("response"),
    "polynomial context": lambda c: c.reused("polynomial"),
    "shared context": lambda c: c.reused("shared"),
    "shared, centroid": lambda c: held(c.reused("shared"), "context"),
    "shared, unclipped inverse": lambda c: c.reused("shared", c.subspace(clipped=False)),
    "shared, unclipped descriptor": lambda c: c.reused("shared", None, c.subspace(clipped=False)),
    "shared, both unclipped": lambda c: c.reused("shared", *[c.subspace(clipped=False)] * 2),
}


def reference(row):
    """Return the row that `row` is paired with."""
    if row.startswith("look-ahead, noise"):
        return row.replace("look-ahead", "fitted inverse")
    if row.startswith("shared,"):
        return "shared context"
    if row.startswith("refined in") or row == "refined, forces clamped":
        return "refined"
    return "true inverse" if row == "fitted inverse" else "fitted inverse"


def episode(case, row, made, reset):
    """Return the restoration of one reset."""
    if callable(made):
        control = made()
    else:
        made.reset()
        control = made.step
    rng, noise = np.random.default_rng([reset, 8]), float(row.partition(", noise ")[2] or 0)

    def noisy(observation, measured):
        return control(observation + rng.normal(0, noise, len(observation)), measured)

    controller = noisy if noise else control
    return runner.restoration(case.laws, lambda: controller, [reset], actor=case.actor_path)


def cells(results, row, family):
    """Return the count, median, worst law, and median paired gain with its 95% interval."""
    laws = results.get(row, {}).get(family)
    if not laws:
        return ["", "", ""]
    resets = min(map(len, laws.values()))
    means = {law: np.mean(ratios[:resets]) for law, ratios in laws.items()}
    others = results.get(reference(row), {}).get(family, {})
    paired = [law for law in laws if len(others.get(law, [])) >= resets]
    gains = np.array([means[law] - np.mean(others[law][:resets]) for law in paired])
    gain = f"{np.median(gains):+.3f}" if len(gains) == len(laws) else ""
    if gain and len(gains) >= 4:
        draws = np.median(np.random.default_rng(0).choice(gains, (10_000, len(gains))), axis=1)
        gain += " ({:+.3f}, {:+.3f})".format(*np.quantile(draws, [0.025, 0.975]))
    values = list(means.values())
    return [f"{len(laws)} x {resets}", f"{np.median(values):.3f} / {min(values):.3f}", gain]


@one_thread
def race(case):
    """Run SAC until it earns what refinement does, or has used SPEED_TARGET times its CPU time.

    SAC pays nothing for selection: the judge scores each of its checkpoints, off the clock.
    """
    from knotwise.transfer import sac

    def score(controller):
        return np.mean([episode(case, "", controller, n) for n in range(case.options.resets)])

    agent, robots = case.world(Channels.of([case.models]))
    start = time.process_time()
    refined = case.ours(transitions=TRANSITIONS)
    ours, goal = time.process_time() - start, score(refined)
    budget, rng = case.options.sac_transitions, np.random.default_rng(0)
    theirs, best, start = 0.0, -np.inf, time.process_time()
    for checkpoint, used in sac.train(agent, robots, [runner.make_env()], budget, rng):
        theirs += time.process_time() - start
        best = max(best, score(case.corrected(checkpoint)))
        print(f"{case.family}: SAC's best is {best:.3f} at {used:,}, {theirs:.0f} s.", flush=True)
        if best >= goal or theirs >= SPEED_TARGET * ours:
            break
        start = time.process_time()
    ratio = theirs / ours
    return case.family, goal, ours, best, used, theirs, ratio, at_least(ratio, SPEED_TARGET)


def races(options):
    print_setting("gymnasium", "mujoco", "stable-baselines3")
    headings = ["refined", "CPU s", "SAC's best", "transitions", "CPU s", "ratio", "verdict"]
    rows = [race(Case(family, 0, options)) for family in options.families if family != "healthy"]
    print_table(["family", *headings], rows)


def main(options):
    options.keep.mkdir(parents=True, exist_ok=True)
    path = options.keep / "episodes.json"
    results = json.loads(path.read_text()) if path.exists() else {}
    for number in range(options.laws):
        for family in options.families:
            case = Case(family, number, options)
            for row in options.rows:
                ratios = results.setdefault(row, {}).setdefault(family, {})
                ratios = ratios.setdefault(str(number), [])
                if missing := range(len(ratios), options.resets):
                    made = ROWS[row](case)
                    ratios += [episode(case, row, made, reset) for reset in missing]
                    path.write_text(json.dumps(results))
    print_setting("gymnasium", "mujoco")
    for family in FAMILIES:
        rows = [(row, *cells(results, row, family)) for row in ROWS]
        headings = [family, "laws x resets", "median / worst", "paired gain (95%)"]
        print_table(headings, [row for row in rows if row[1]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--laws", type=int, default=8)
    parser.add_argument("--resets", type=int, default=12)
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=list(ROWS), metavar="ROW")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    parser.add_argument("--sac-transitions", type=int, default=TRANSITIONS)
    parser.add_argument("--keep", type=Path, help="a folder in which runs add up and resume")
    parser.add_argument("--race", action="store_true", help="time SAC against refinement instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.keep = arguments.keep or Path(scratch)
        (races if arguments.race else main)(arguments)
