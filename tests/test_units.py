"""Results in other units, in other threads and after pickling, for everything about actuators."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import knotwise as kw
from worlds import actuators as world
from worlds import crane

LAW = world.Law((0.8, 0.9), (0.0, 0.0), bend=0.4, pole=0.6)
WORN = world.Law((0.6, 0.7), (0.0, 0.0), bend=0.4, pole=0.6)
COMMANDS = np.linspace(-0.9, 0.9, 19)


class Units(NamedTuple):
    command_scale: float = 1.0
    command_offset: float = 0.0
    output_scale: float = 1.0
    output_offset: float = 0.0
    dt: float = 0.05

    def command(self, values):
        return self.command_scale * values + self.command_offset

    def output(self, values):
        return self.output_scale * values + self.output_offset

    def plain_command(self, values):
        return (values - self.command_offset) / self.command_scale

    def plain_output(self, values):
        return (values - self.output_offset) / self.output_scale

    def log(self, law=LAW, rows=300, seed=0):
        commands, outputs = world.record(law, np.random.default_rng(seed), rows, 0.01)
        return kw.Log(self.command(commands), self.output(outputs), dt=self.dt)

    def model(self, law=LAW):
        return kw.fit_actuator(self.log(law))

    def prior(self):
        rng = np.random.default_rng(1)
        laws = [
            world.Law(rng.uniform(0.7, 1, 2), bend=rng.uniform(0, 0.5), pole=0.6) for _ in "fleet"
        ]
        return kw.learn_prior([self.log(law, 100, seed) for seed, law in enumerate(laws)])

    def loop(self, step):
        output, outputs = 0.0, []
        for row, noise in enumerate(np.random.default_rng(2).normal(0, 0.01, 600)):
            command = step(self.output(0.4 * np.sin(row / 15)), self.output(output + noise))
            output = (LAW if row < 250 else WORN).step(output, self.plain_command(command))
            outputs.append(output)
        return outputs


def fit(units):
    model, commands = units.model(), units.command(COMMANDS)
    outputs = [model.curve(commands), model.simulate(commands), *model.band(commands)]
    inverse = model.inverse(units.output(COMMANDS / 2))
    return [*map(units.plain_output, outputs), units.plain_command(inverse)]


def fit_table(units):
    outputs = LAW.curve(COMMANDS) + np.random.default_rng(0).normal(0, 0.01, len(COMMANDS))
    model = kw.fit_actuator(
        kw.Log(units.command(COMMANDS), units.output(outputs)), dynamics="static"
    )
    return units.plain_output(model.curve(units.command(COMMANDS)))


def fit_with_condition(units):
    log, volts = units.log(), np.linspace(-1, 1, 301)
    outputs = units.output(units.plain_output(log.output) * (1 + 0.2 * volts))
    conditions = {"volts": units.command(volts)}
    model = kw.fit_actuator(kw.Log(log.command, outputs, units.dt, conditions=conditions))
    return units.plain_output(model.simulate(log.command, conditions=conditions))


def calibrate(units):
    prior, log = units.prior(), units.log(rows=16, seed=9)
    model = kw.fit_actuator(log, prior=prior)
    following = units.plain_command(kw.next_commands(prior, log, 2))
    distance = kw.nearest(model, prior).distance / units.output_scale
    return [*units.plain_output(model.curve(units.command(COMMANDS))), *following, distance]


def compensate(units):
    return units.loop(units.model().compensator().step)


def adapt(units):
    return units.loop(kw.AdaptiveCompensator(units.model()).step)


def monitor(units):
    logs = units.log(seed=3), units.log(WORN, seed=4)
    signals = (np.hstack([getattr(log, name) for log in logs]) for name in ("command", "output"))
    timeline = kw.monitor(units.model(), kw.Log(*signals, dt=units.dt))
    return [*units.plain_output(timeline.tracked[20:]), *(event.step for event in timeline.events)]


def patch_and_compare(units):
    old, later = units.model(), units.log(WORN, seed=6)
    new = kw.patch(old, units.log(WORN, 100, seed=5))
    comparison = kw.compare(old, new, later)
    curve = units.plain_output(new.curve(units.command(COMMANDS)))
    return [*curve, comparison.decided_at, kw.verify_patch(old, new, later).accepted]


def predictive(units):
    """Forces scale as commands do. They have a true zero, so the offset goes to the trolley."""
    force, scale = units.command_scale, units.output_scale
    states, origin = np.array([scale, 1.0, scale, force]), np.array([units.output_offset, 0.0])
    a, b = states[:, None] * crane.A / states, states * crane.B / force
    mechanics = kw.Mechanics(a, b, crane.C, crane.DT)
    commands, sensors = crane.record(LAW, np.random.default_rng(0), 96)
    log = kw.Log(units.command(commands), scale * sensors + origin, crane.DT)
    model = kw.fit_actuator(log, mechanics=mechanics)
    how = {"track": crane.LOAD_POSITION, "effort_weight": 0.01 * (scale / force) ** 2}
    swing = [([0, 0, 1, 0], -0.15 * scale, 0.15 * scale)]
    controller = kw.PredictiveController(model, mechanics, limits=swing, **how)

    def step(target, sensors):
        command = controller.step(scale * target + origin[0], scale * sensors + origin)
        return units.plain_command(command)

    score = crane.run(LAW, np.random.default_rng(1), step)
    return [*model.curve(units.command(COMMANDS)) / force, score.settled_rms, score.peak_swing]


JOBS = [fit, fit_table, fit_with_condition, calibrate, compensate, adapt, monitor]
JOBS += [patch_and_compare, predictive]
OTHER_UNITS = {
    "small commands": Units(command_scale=1e-6, output_scale=1e6, dt=5e-8),
    "small outputs": Units(command_scale=1e6, output_scale=1e-6, dt=5e4),
    "offset commands": Units(command_offset=1e6),
    "offset outputs": Units(output_offset=1e6),
}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("units", OTHER_UNITS)
def test_results_do_not_depend_on_units(job, units):
    assert_allclose(job(OTHER_UNITS[units]), job(Units()), rtol=0, atol=1e-4)


@pytest.mark.parametrize("job", JOBS)
def test_jobs_give_the_same_results_in_threads(job):
    with ThreadPoolExecutor(3) as threads:
        for result in threads.map(job, [Units()] * 3):
            assert_array_equal(result, job(Units()))


def test_threads_can_share_a_fresh_model_and_prior():
    log, short = Units().log(), Units().log(rows=16)

    def use(model, prior):
        steps = Units().loop(model.compensator().step)
        return [model.score(log), kw.fit_actuator(short, prior=prior).score(log), *steps]

    shared = Units().model(), Units().prior()
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: use(*shared), range(8)))
    assert_array_equal(results, [use(Units().model(), Units().prior())] * 8)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
def test_copies_go_on_as_their_originals_do(clone):
    units = Units()
    model, prior, log = units.model(), units.prior(), units.log(rows=40)
    assert clone(model).score(clone(log)) == model.score(log)
    assert len({kw.fit_actuator(log, prior=p).score(log) for p in (prior, clone(prior))}) == 1
    cart = kw.Mechanics([[1.0]], [0.1], [[1.0]], dt=units.dt)
    predictive = kw.PredictiveController(model, cart, track=[1], limits=[([1], -0.3, 0.3)])
    for controller in (model.compensator(), kw.AdaptiveCompensator(model), predictive):
        units.loop(controller.step)
        twin = clone(controller)
        assert units.loop(twin.step) == units.loop(controller.step)


def test_errors_cross_process_boundaries():
    for name in (name for name in kw.__all__ if name.endswith("Error")):
        assert issubclass(pickle.loads(pickle.dumps(getattr(kw, name))), kw.KnotwiseError)
    with pytest.raises(kw.FitError) as raised:
        kw.fit_actuator(kw.Log([1, 1, 1], [1, 2, 3]))
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
