"""Free-run test error of the default fit on real logs, against a curve with a lag and a delay."""

from dataclasses import dataclass
from statistics import geometric_mean

import numpy as np

import knotwise as kw
from baselines import CURVES, WARMUP, fit_curve_and_lag, free_run_rmse
from measuring import at_most, data_folder, print_table


@dataclass
class Split:
    """Logs to fit and to test on, and the best baseline error that the data's README lists."""

    train: list[kw.Log]
    test: list[kw.Log]
    listed: float
    held_out: np.ndarray | None = None
    """Where training and test interleave in one log, the rows that are scored."""


def main_splits(folder):
    def read(*names, **columns):
        return [kw.read_log(folder / f"{name}.csv", **columns) for name in names]

    tacho = read("tacho_motor/train", "tacho_motor/test", command="yr", output="y", dt=0.1)
    tank = read("valve_tank/training_set", "valve_tank/test_set", command="input", output="output")
    runs = [f"tclab/{kind}_50_run_{run}" for run in (1, 2) for kind in ("sin_2", "sin_5", "step")]
    heater = read(*runs, command="Q1", output="T1")
    buck = read("buck/buck_id", "buck/buck_valid", command="input", output="y")
    (rotor,) = read("crazyflie/cf21_stock2", command="pwm", output="rpm1")
    return {
        "tacho_motor": Split(tacho[:1], tacho[1:], 0.259),
        "valve_tank": Split(tank[:1], tank[1:], 0.139),
        "tclab": Split(heater[:3], heater[3:], 2.61),
        "buck": Split(buck[:1], buck[1:], 0.623),
        "crazyflie": Split([rotor[:1041]], [rotor[1041:]], 1462.0),
    }


def esc_splits(folder):
    path = folder / "esc_thrust_stand/Log_2019-11-09_181347.csv"
    thrust = kw.read_log(path, command="ESC signal", output="Thrust")
    speed = kw.read_log(path.with_name("f40_steps_5-2.csv"), command="Duty", output="RPM")
    # Both clocks read zero in the file's first row.
    return {"ESC thrust": by_seconds(thrust, 17.9), "ESC speed": by_seconds(speed, 89.0)}


def by_seconds(log, listed):
    """Hide the readings of odd seconds from the fit, and score those alone."""
    odd = np.floor(log.time) % 2 == 1
    train = kw.Log(log.command, np.where(odd, np.nan, log.output), time=log.time)
    return Split([train], [log], listed, odd)


def our_error(model, split):
    if split.held_out is None:
        return model.score(split.test)
    return held_out_rmse(model.predict(split.train[0]), split)


def baseline_error(curve, split):
    """Fit and score on the rows as they are, or on the even grid where that is better."""
    return min(_baseline_error(curve, split, view) for view in (lambda log: log, kw.Log.grid))


def _baseline_error(curve, split, view):
    train, test = ([view(log) for log in logs] for logs in (split.train, split.test))
    model = fit_curve_and_lag([(log.command, log.output) for log in train], curve)
    if split.held_out is None:
        return free_run_rmse(model, [(log.command, log.output) for log in test])
    prediction = model.simulate(train[0].command, train[0].output[:WARMUP])
    prediction[:WARMUP] = np.nan
    samples = getattr(train[0], "samples", None)
    return held_out_rmse(prediction if samples is None else prediction[samples], split)


def held_out_rmse(prediction, split):
    return float(np.sqrt(np.nanmean((prediction - split.test[0].output)[split.held_out] ** 2)))


def main():
    folder = data_folder(__doc__)
    judged, rows, errors, ratios = main_splits(folder), [], {}, {}
    for name, split in (judged | esc_splits(folder)).items():
        errors[name] = ours = our_error(kw.fit_actuator(split.train), split)
        best, curve = min((baseline_error(curve, split), curve) for curve in CURVES)
        ratios[name] = ours / best, ours / split.listed
        verdict = at_most(max(ratios[name]), 1.02) if name in judged else "none"
        rows.append([name, ours, best, curve, split.listed, *ratios[name], verdict])
    headings = ["log", "knotwise", "best baseline", "its curve", "listed"]
    print_table([*headings, "over baseline", "over listed", "target"], rows)
    mean, tacho = geometric_mean(max(ratios[name]) for name in judged), errors["tacho_motor"]
    print_table(
        ["figure", "value", "target"],
        [
            ["geometric mean of the larger ratio, first five logs", mean, at_most(mean, 0.70)],
            ["error on tacho_motor", tacho, at_most(tacho, 0.08)],
        ],
    )


if __name__ == "__main__":
    main()
