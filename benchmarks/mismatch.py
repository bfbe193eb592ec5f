"""The compensator on plants whose gain is 10% off and whose time constant is 30% off."""

from itertools import product

import numpy as np

import knotwise as kw
from measuring import at_most, print_table
from simulated import CURVES, POLE, record

TARGETS = (0.4, -0.3, 0.05, 0.6)
HOLD = 500


def responses(compensator, curve, gain, pole):
    """Return the noise-free outputs, in one row for each target."""
    output, outputs = 0.0, []
    for target in np.repeat(TARGETS, HOLD):
        output = pole * output + (1.0 - pole) * gain * curve(compensator.step(target, output))
        outputs.append(output)
    return np.reshape(outputs, (len(TARGETS), HOLD))


def main():
    rows, steps = [], np.diff(TARGETS, prepend=0.0)[:, None]
    for plant, curve in CURVES.items():
        model = kw.fit_actuator(kw.Log(*record(curve, 1_000, seed=0)))
        for gain, lag in product((0.9, 1.1), (0.7, 1.3)):
            outputs = responses(model.compensator(), curve, gain, POLE ** (1.0 / lag))
            errors = (outputs - np.array(TARGETS)[:, None]) / steps
            settling = int(np.nonzero(np.abs(errors) > 0.02)[1].max(initial=-1)) + 2
            # An oscillation would show here as well as an offset.
            steady = float(np.abs(errors[:, -100:]).max())
            figures = f"{max(errors.max(), 0.0):.0%}", settling, f"{steady:.0e}"
            rows.append([plant, f"{gain}", f"{lag}", *figures, at_most(steady, 1e-6)])
    headings = ["plant", "gain", "time constant", "overshoot", "samples to 2%", "steady error"]
    print_table([*headings, "target"], rows)


if __name__ == "__main__":
    main()
