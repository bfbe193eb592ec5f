"""Controllers, and following a device that changes."""

from functools import partial

import numpy as np
from scipy.linalg import solve_discrete_are
from scipy.signal import cont2discrete, dlsim
from scipy.stats import ttest_rel

import knotwise as kw

from .actuators import scripted
from .case import case
from .plants import DT, float_on_spring, pump_log, pump_model

RLS = "padasip's RLS filter"


def stepped(step, *columns):
    """Return a call that passes each row of `columns` to `step`."""
    rows = list(zip(*(c.tolist() if c.ndim == 1 else c for c in columns), strict=True))
    return lambda: [step(*row) for row in rows]


def looped(step, steps):
    """Return a call that closes a loop around `step`, on a plain pump."""
    noises = np.random.default_rng(5).normal(0.0, 0.15, steps).tolist()
    targets = (20.0 + 10.0 * np.sin(np.arange(steps) / 40)).tolist()

    def run():
        flow = 20.0
        for target, noise in zip(targets, noises, strict=True):
            opening = max(step(target, flow + noise) - 1120.0, 0.0) / 880.0
            flow += 0.12 * (40.0 * opening**1.6 - flow)

    return run


def table_inverse(model):
    widths = np.linspace(*model.command_range, 33)
    flows, pole = model.curve(widths), model.pole
    return lambda target, flow: np.interp((target - pole * flow) / (1 - pole), flows, widths)


def regressed(log):
    """Return a call that runs recursive least squares over `log`."""
    from padasip.filters import FilterRLS

    rows = np.column_stack([log.output[:-1], log.command[:-1] / 1000, np.ones(len(log) - 1)])
    return lambda: FilterRLS(3, mu=0.999).run(log.output[1:], rows)


@case("`Actuator.compensator`, `step`", 100, "steps", peer="`numpy.interp`, with no feedback")
def compensate(steps):
    model = pump_model()
    return [looped(step, steps) for step in (model.compensator().step, table_inverse(model))]


@case("`Actuator.compensator`, set-up", 1, "calls", yardstick="one SciPy fit of 200 rows")
def make_compensator(calls):
    model, log = pump_model(), pump_log(200)
    return (
        lambda: [model.compensator() for _ in range(calls)],
        lambda: [scripted(log) for _ in range(calls)],
    )


@case("`AdaptiveCompensator`, with set-up", 1000, "steps", peer=RLS)
def adapt(steps):
    model = pump_model()
    return lambda: looped(kw.AdaptiveCompensator(model).step, steps)(), regressed(pump_log(steps))


def worn_log(rows):
    halves = pump_log(rows // 2, 6), pump_log(rows // 2, 7, gain=0.8)
    return kw.Log(*(np.hstack([getattr(h, s) for h in halves]) for s in ("command", "output")), DT)


@case("`monitor`", 1000, "rows", peer=RLS)
def monitor(rows):
    log = worn_log(rows)
    return partial(kw.monitor, pump_model(), log), regressed(log)


@case("`patch`", 300, "rows", peer="a SciPy refit of the whole curve")
def patch(rows):
    log = pump_log(rows, 8, gain=0.93, low=1400, high=1600)
    return partial(kw.patch, pump_model(), log), partial(scripted, log)


def paired_test(log):
    """Return a call that runs two scripted models and tests their squared errors."""
    models = [scripted(pump_log(2000, gain=gain)) for gain in (1.0, 0.93)]
    return lambda: ttest_rel(
        *((model.simulate(log.command, log.output[:20]) - log.output) ** 2 for model in models)
    )


@case("`compare`", 1000, "rows", peer="two SciPy runs and one t-test")
def compare(rows):
    log = pump_log(rows, 9, gain=0.93)
    return partial(kw.compare, pump_model(), pump_model(0.93), log), paired_test(log)


@case("`verify_patch`", 1000, "rows", peer="the same, and a SciPy refit")
def verify_patch(rows):
    old, log = pump_model(), pump_log(rows, 9, gain=0.93, low=1400, high=1600)
    new, test = kw.patch(old, pump_log(300, 8, gain=0.93, low=1400, high=1600)), paired_test(log)
    return partial(kw.verify_patch, old, new, log), lambda: (test(), scripted(log))


@case("`Referee`", 1000, "rows", yardstick=RLS)
def referee(rows):
    log = pump_log(rows, 9)

    def ours():
        judge = kw.Referee(pump_model(), patience=rows, earliest=rows)
        judge.propose(pump_model(0.93))
        stepped(judge.step, log.command, log.output)()

    return ours, regressed(log)


@case("`Mechanics`, `simulate`", 1000, "rows", peer="`cont2discrete` and `dlsim`")
def mechanics(rows):
    matrices, flows = float_on_spring(), pump_log(rows).output
    return (
        lambda: kw.Mechanics.from_continuous(*matrices, dt=DT).simulate(flows),
        lambda: dlsim(cont2discrete((*matrices, np.zeros((1, 1))), DT), flows),
    )


@case("`PredictiveController`, with set-up", 1000, "steps", peer="NumPy LQG, with no limits")
def predictive(steps):
    model, plant = pump_model(), kw.Mechanics.from_continuous(*float_on_spring(), dt=DT)
    a, b, c = plant.a, plant.b, plant.c[0]

    def run(step):
        state, flow = np.zeros(2), 0.0
        for row in range(steps):
            opening = max(step(0.3 + 0.4 * (row // 250 % 2), state[:1]) - 1120.0, 0.0) / 880.0
            state, flow = a @ state + b * flow, 0.88 * flow + 4.8 * opening**1.6

    def ours():
        limits = [([0, 1], -2.0, 2.0)]
        run(kw.PredictiveController(model, plant, track=c, effort_weight=1e-4, limits=limits).step)

    def peer():
        cost = solve_discrete_are(a, b[:, None], np.outer(c, c), [[1e-4]])
        spread = solve_discrete_are(a.T, c[:, None], np.outer(b, b), [[1e-6]])
        feedback, gain = b @ cost @ a / (1e-4 + b @ cost @ b), spread @ c / (c @ spread @ c + 1e-6)
        estimate, inverse = np.zeros(2), table_inverse(model)

        def step(target, sensors):
            estimate[:] += gain * (sensors[0] - c @ estimate)
            flow = 30.0 * target + feedback[0] * target - feedback @ estimate
            estimate[:] = a @ estimate + b * flow
            return inverse(flow, flow)

        run(step)

    return ours, peer


def _swimmer():
    import gymnasium

    return gymnasium.make("Swimmer-v5", max_episode_steps=100)


def _thrusters():
    log = pump_log(2000)
    return [kw.fit_actuator(kw.Log(log.command / 500 - 3, log.output / 20 - 1))] * 2


def _stroke(observations):
    return np.tanh(np.asarray(observations)[..., [4, 6]] + 0.3)


def _swim(env, steps, act=_stroke):
    for step in range(steps):
        if step % 100 == 0:
            observation, _ = env.reset(seed=step)
        observation = env.step(act(observation))[0]


@case("`transfer_policy`, `step`", 100, "steps", peer="`numpy.interp` for each channel")
def transfer(steps):
    models, rng = _thrusters(), np.random.default_rng(10)
    inverses = [table_inverse(model) for model in models]
    columns = rng.normal(size=(steps, 8)), rng.uniform(-1, 1, (steps, 2))

    def peer(observation, forces):
        rows = zip(inverses, _stroke(observation), forces, strict=True)
        return np.array([inverse(wanted, force) for inverse, wanted, force in rows])

    return [stepped(step, *columns) for step in (kw.transfer_policy(_stroke, models).step, peer)]


@case(
    "`transfer_policy`, refining", 4000, "transitions", yardstick="the simulator and policy alone"
)
def refine(transitions):
    how = {"make_env": _swimmer, "transitions": transitions}
    return partial(kw.transfer_policy, _stroke, _thrusters(), **how), partial(
        _swim, _swimmer(), transitions
    )


@case("`with_actuators`", 100, "steps", yardstick="the simulator and policy alone")
def wrapped(steps):
    return [
        partial(_swim, e, steps) for e in (kw.with_actuators(_swimmer(), _thrusters()), _swimmer())
    ]
