"""Torque of a real double pendulum from its motion, and the time of one streaming step."""

import math
import time

import numpy as np
from scipy.signal import lfilter, savgol_coeffs, savgol_filter

import knotwise as kw
from measuring import at_least, at_most, data_folder, duration, print_setting, print_table

MOTION = ["pos_meas1", "pos_meas2", "vel_meas1", "vel_meas2"]


def read(folder, name):
    """Return one trajectory as a record of angles and speeds against measured torques."""
    table = np.genfromtxt(folder / f"trajectory_{name}.csv", delimiter=",", names=True)
    motion = np.column_stack([table[column] for column in MOTION])
    return kw.Record(motion, np.column_stack([table["tau_meas1"], table["tau_meas2"]]), 0.002)


def smoothed(record, order, ahead):
    """Return the speeds or their derivatives, from cubics over 101 rows, centred if `ahead`."""
    speeds = record.inputs[:, 2:]
    if ahead:
        return savgol_filter(speeds, 101, 3, order, record.dt, axis=0).T
    taps = savgol_coeffs(101, 3, order, record.dt, pos=100)
    return lfilter(taps, 1.0, speeds, axis=0).T


def rigid_body_columns(record, ahead):
    """Return the textbook terms with sign friction, with shape (rows, joints, terms)."""
    q1, q2 = record.inputs[:, :2].T
    (v1, v2), (a1, a2) = smoothed(record, 0, ahead), smoothed(record, 1, ahead)
    zero, one, sine, cosine = 0 * q1, 0 * q1 + 1, np.sin(q2), np.cos(q2)
    coupling = cosine * (2 * a1 + a2) - sine * (2 * v1 * v2 + v2**2), cosine * a1 + sine * v1**2
    pairs = [(a1, zero), (a1 + a2, a1 + a2), (zero, a2), coupling]
    pairs += [(np.sin(q1), zero), (np.sin(q1 + q2), np.sin(q1 + q2))]
    pairs += [(term, zero) for term in (v1, np.sign(v1), one)]
    pairs += [(zero, term) for term in (v2, np.sign(v2), one)]
    return np.array(pairs).T


def ridge(train, ahead):
    """Return a rigid-body predictor whose weights both joints share."""
    columns = np.vstack([rigid_body_columns(record, ahead) for record in train])
    columns = columns.reshape(-1, columns.shape[2])
    torques = np.vstack([record.outputs for record in train]).ravel()
    gram = columns.T @ columns
    weights = np.linalg.solve(gram + 1e-6 * np.diag(gram.diagonal()), columns.T @ torques)
    return lambda record: rigid_body_columns(record, ahead) @ weights


def perceptron(inputs, outputs):
    """Return a NumPy network of two 64-wide ReLU layers. Its weights do not affect its time."""
    rng = np.random.default_rng(0)
    first, second, last = (rng.normal(size=s) for s in ((64, inputs), (64, 64), (outputs, 64)))
    one, two, three = rng.normal(size=64), rng.normal(size=64), rng.normal(size=outputs)
    return lambda row: (
        last.dot(np.maximum(second.dot(np.maximum(first.dot(row) + one, 0.0)) + two, 0.0)) + three
    )


def step_times(steps, rows, rounds=40):
    """Return the least processor time for one row of each of the `steps`, which take turns."""
    best = dict.fromkeys(steps, math.inf)
    for _ in range(rounds):
        for name, step in steps.items():
            start = time.process_time()
            for row in rows:
                step(row)
            best[name] = min(best[name], (time.process_time() - start) / len(rows))
    return best


def main():
    folder = data_folder(__doc__) / "dfki_double_pendulum"
    print_setting("numpy", "numba")
    train, tests = ([read(folder, name) for name in pair] for pair in (("00", "02"), ("03", "04")))
    arm, plain = kw.fit_history(train, links=2), kw.fit_history(train)
    predictors = {
        "fit_history, links=2": lambda record: arm.simulate(record.inputs),
        "fit_history, no physics": lambda record: plain.simulate(record.inputs),
        "rigid-body ridge, past rows only": ridge(train, ahead=False),
        "rigid-body ridge, 50 rows ahead": ridge(train, ahead=True),
    }
    errors = {
        name: [float(np.sqrt(np.mean((predict(test) - test.outputs) ** 2))) for test in tests]
        for name, predict in predictors.items()
    }
    print_table(["RMS error (N·m)", "03", "04"], [[name, *pair] for name, pair in errors.items()])
    print(at_most(errors["fit_history, links=2"][0], 0.22), arm.summary(), "\n")
    models = {
        "the arm": arm,
        "splines, 8 rows": _splines(train, 8),
        "splines, 256 rows": _splines(train, 256),
    }
    steps = {name: model.stream().step for name, model in models.items()}
    times = step_times(steps | {"MLP": perceptron(4, 2)}, list(tests[0].inputs.copy()))
    ratios = {name: times["MLP"] / seconds for name, seconds in times.items()}
    print_table(["step", "time", "MLP / step"], [[n, duration(times[n]), ratios[n]] for n in times])
    print(at_least(ratios["the arm"], 3))


def _splines(train, window):
    """Return a model with every map in use, fitted to a made-up law of the same motion."""
    laws = [kw.Record(r.inputs, np.tanh(r.inputs[:, :2]) + np.abs(r.inputs[:, 2:])) for r in train]
    return kw.fit_history(laws, window=window)


if __name__ == "__main__":
    main()
