"""The adaptive compensator on `worlds.actuators`: tracking, false models, speed and size."""

import pickle
import time
from dataclasses import dataclass, replace

import numpy as np

import knotwise as kw
from measuring import at_most, duration, print_table
from worlds import actuators as world

SEEDS = range(24)
NOISES = (world.LOW_NOISE, world.HIGH_NOISE)


@dataclass(frozen=True)
class OtherShape(world.Law):
    """Curves that no `Law` has: an S, a power, ripples and a root."""

    shape: int = 0

    def curve(self, command):
        u, gain = np.clip(command, -1.0, 1.0), self.gain[0]
        if self.shape == 0:
            drive = np.tanh(2.0 * gain * u)
        elif self.shape == 1:
            drive = gain * u + 0.1 * np.sin(5.0 * u + 9.0 * self.bend)
        else:
            drive = gain * np.sign(u) * np.abs(u) ** (0.7 if self.shape == 2 else 1.4 + self.bend)
        return np.clip(drive + self.bias, -1.0, 1.0)


def other_shapes(seed, noise):
    rng = np.random.default_rng([seed, 5])
    laws = [
        OtherShape(**vars(world.random_law(rng, "compound")), shape=k)
        for k in rng.permutation(4)[:3]
    ]
    return world.lifetime(seed, noise, [world.Law(pole=0.3), *laws])


def spiky(seed, noise):
    life, rng = world.lifetime(seed, noise), np.random.default_rng([seed, 6])
    spikes = rng.choice([-0.5, 0.0, 0.5], len(life.noise), p=[0.001, 0.998, 0.001])
    return replace(life, noise=life.noise + spikes)


def first_model(life, seed, noise):
    """Fit the first law of `life` from 128 transitions."""
    log = kw.Log(*world.record(life.laws[0], np.random.default_rng([seed, 7]), 128, noise))
    return kw.fit_actuator(log, dynamics="lag", saturation=(-1, 1))


def runs(make_life, noise):
    for seed in SEEDS:
        life = make_life(seed, noise)
        controller = kw.AdaptiveCompensator(model := first_model(life, seed, noise))
        yield life, model, controller, world.track(life, controller.step)


def tracking(noise):
    def over_baseline(make_life):
        return [
            ours.whole / world.best_baseline(life).whole
            for life, _, _, ours in runs(make_life, noise)
        ]

    whole = over_baseline(world.lifetime)
    back = [
        o.after_return / world.late_oracle(life).after_return
        for life, _, _, o in runs(world.lifetime, noise)
    ]
    steady = list(runs(world.steady, noise))
    fixed = [
        ours.whole / world.track(life, model.compensator().step).whole
        for life, model, _, ours in steady
    ]
    false = sum(max(controller.bank) for _, _, controller, _ in steady)
    low = noise == world.LOW_NOISE
    return {
        "`whole` over `best_baseline`": (np.median(whole), 0.2 if low else 0.25),
        "the same, worst seed": (max(whole), 0.6),
        "`after_return` over `late_oracle`": (np.median(back), 1.15 if low else 1.6),
        "`steady`, over the fixed compensator": (np.median(fixed), 1.05),
        "other shapes, over `best_baseline`": (np.median(over_baseline(other_shapes)), 0.5),
        "spikes, over `best_baseline`": (np.median(over_baseline(spiky)), 0.5),
        "`drifting`, over `best_baseline`": (np.median(over_baseline(world.drifting)), 1.0),
        "false models in 100,000 steady steps": (
            1e5 * false / sum(len(run[0].noise) for run in steady),
            1.0,
        ),
    }


def speed_and_size():
    from padasip.filters import FilterRLS

    life, ours, theirs = world.lifetime(0, world.LOW_NOISE), [], []
    controller, peer = kw.AdaptiveCompensator(first_model(life, 0, world.LOW_NOISE)), FilterRLS(3)

    def timed(target, measured):
        start = time.perf_counter()
        command = controller.step(target, measured)
        ours.append(time.perf_counter() - start)
        row, start = np.array([measured, command, 1.0]), time.perf_counter()
        peer.adapt(target, row)
        theirs.append(time.perf_counter() - start)
        return command

    world.track(life, timed)
    update, rows = np.median(theirs), []
    for name, seconds, most in (
        ("median", np.median(ours), 0.5),
        ("99.9%", np.quantile(ours, 0.999), 20),
    ):
        rows.append(
            (
                name,
                duration(seconds),
                duration(update),
                seconds / update,
                at_most(seconds / update, most),
            )
        )
    print_table(["step", "knotwise", "padasip RLS", "ratio", "target"], rows)

    # Straight laws keep ten million steps quick; each lasts 2,000 steps and the bank overflows.
    rng, output = np.random.default_rng(0), 0.0
    targets = (0.4 * np.sin(np.arange(2000) * np.pi / 50)).tolist()
    for gain, bias, pole in rng.uniform([0.7, -0.1, 0.2], [1.4, 0.1, 0.7], (5000, 3)).tolist():
        for target, noise in zip(targets, rng.normal(0, 0.002, 2000).tolist(), strict=True):
            output += (1 - pole) * (gain * controller.step(target, output + noise) + bias - output)
    print(
        f"After ten million steps the pickled controller takes {len(pickle.dumps(controller))} B."
    )


if __name__ == "__main__":
    speed_and_size()
    low, high = map(tracking, NOISES)
    table = [
        (name, low[name][0], at_most(*low[name]), high[name][0], at_most(*high[name]))
        for name in low
    ]
    print_table(["figure", "low noise", "target", "high noise", "target"], table)
