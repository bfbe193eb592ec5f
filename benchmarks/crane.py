"""Calibration from positions and predictive control, on `worlds.crane`."""

import time

import numpy as np
import osqp
from scipy import sparse

import knotwise as kw
from measuring import at_least, at_most, duration, print_table
from worlds import actuators, crane

MECHANICS = kw.Mechanics(crane.A, crane.B, crane.C, crane.DT)
SWING = [([0, 0, 1, 0], -0.15, 0.15)]


def calibrated(seed):
    rng = np.random.default_rng([seed, 8])
    law = actuators.random_law(rng, ("asymmetric", "compound")[seed % 2])
    log = kw.Log(*crane.record(law, rng, 48), dt=crane.DT)
    return law, kw.fit_actuator(log, mechanics=MECHANICS)


def controller(model, limits=()):
    return kw.PredictiveController(model, MECHANICS, track=crane.LOAD_POSITION, limits=limits)


def control():
    results = []
    for seed in range(20):
        law, model = calibrated(seed)
        steps = controller(model).step, controller(model, SWING).step, crane.lqg(law)
        free, limited, best = (crane.run(law, np.random.default_rng(seed), step) for step in steps)
        results.append((free.settled_rms, free.cost / best.cost, limited.peak_swing))
    settled, cost, swing = np.array(results).T
    figures = [
        ("`settled_rms`, median", np.median(settled), 0.004),
        ("`settled_rms`, worst", settled.max(), 0.008),
        ("`cost` over that of `lqg`, median", np.median(cost), 1.005),
        ("`peak_swing` under a limit of 0.15, worst", swing.max(), 0.16),
    ]
    print_table(
        ["figure", "value", "target"], [(n, f"{v:.4g}", at_most(v, t)) for n, v, t in figures]
    )


def step_times(limits):
    """Time our whole step, and OSQP's update and solve of the very same program."""
    law, model = calibrated(1)
    ours, times = controller(model, limits), []
    rows, peer = ours._program.rows, osqp.OSQP()
    bound = np.ones(len(rows))
    identity = sparse.identity(rows.shape[1], format="csc")
    peer.setup(
        identity, np.zeros(rows.shape[1]), sparse.csc_matrix(rows), -bound, bound, verbose=False
    )

    def timed(target, sensors):
        start = time.perf_counter()
        command = ours.step(target, sensors)
        middle = time.perf_counter()
        peer.update(l=ours._bounds[0], u=ours._bounds[1])
        peer.solve(raise_error=False)
        times.append((middle - start, time.perf_counter() - middle))
        return command

    for _ in range(5):
        ours.reset()
        crane.run(law, np.random.default_rng(0), timed)
    return np.reshape(times, (5, -1, 2)).min(axis=0)


def speed():
    rows = []
    for name, limits in (("command limits", ()), ("and swing", SWING)):
        times = step_times(limits)
        for figure, (ours, peer) in (
            ("median", np.median(times, axis=0)),
            ("mean", times.mean(axis=0)),
        ):
            rows.append(
                (
                    name,
                    figure,
                    duration(ours),
                    duration(peer),
                    peer / ours,
                    at_least(peer / ours, 5),
                )
            )
    print_table(["limits", "step", "knotwise", "OSQP", "speed-up", "target"], rows)


if __name__ == "__main__":
    control()
    speed()
