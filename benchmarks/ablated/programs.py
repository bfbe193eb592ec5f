"""One-row-ahead laws, and the paper's ways of fitting and repairing them.

Rows are arrays with the columns: reading before, command, reading after.
"""

from dataclasses import dataclass, replace

import numpy as np

from knotwise._core.solvers import solve_quadratic
from knotwise.adapt.repair import BlockMemory, Correction, guarded_share
from knotwise.splines import Basis, Spline

CUBIC, AFFINE, HATS = Basis(-1, 1, 16), Basis(-1, 1, 1, 1), Basis(-1, 1, 64, 1)
KNOTS = HATS.knots
ON_KNOTS = {basis: basis.design(KNOTS) for basis in (CUBIC, AFFINE)}
LEAST_SLOPE, MOST_POLE = 0.02, 0.85


@dataclass(frozen=True, eq=False)
class Program:
    """A pole, a rising curve at `KNOTS`, and the memories of the blocks it was fitted to."""

    pole: float
    curve: np.ndarray
    memories: tuple = ()

    def command(self, target, measured):
        return float(
            np.interp((target - self.pole * measured) / (1 - self.pole), self.curve, KNOTS)
        )

    def errors(self, rows):
        before, command, after = np.asarray(rows).T
        return self.pole * before + (1 - self.pole) * np.interp(command, KNOTS, self.curve) - after

    def rms(self, rows):
        return np.sqrt(np.mean(self.errors(rows) ** 2))

    def remembering(self, rows):
        memories = [
            BlockMemory.of(KNOTS, block[:, 1], self.errors(block), 1 - self.pole)
            for block in np.array_split(rows, 2)
        ]
        return replace(self, memories=tuple(memories))


def moments(basis, rows, weights=1.0):
    """Return normal equations for after = pole before + LEAST_SLOPE command + spline(command)."""
    design = np.column_stack([rows[:, 0], basis.design(rows[:, 1])])
    weighted = design.T * weights
    return weighted @ design, weighted @ (rows[:, 2] - LEAST_SLOPE * rows[:, 1])


def identity_prior(basis):
    """Return the exact normal equations that pull the settled output towards the command."""
    embed = np.column_stack([basis.centres, np.eye(basis.size)])
    pulled = embed.T @ basis.gram()
    return pulled @ embed, pulled @ ((1 - LEAST_SLOPE) * basis.centres)


def solve(basis, gram, moment):
    """Return the program of least cost with a bounded pole and a rising curve."""
    steps = np.column_stack([np.zeros(basis.size - 1), basis.monotone_rows()])
    upper = np.append(MOST_POLE, np.full(len(steps), np.inf))
    solution = solve_quadratic(
        gram + 1e-10 * np.eye(len(gram)), moment, steps, np.zeros(len(upper)), upper
    )[0]
    drive = LEAST_SLOPE * KNOTS + ON_KNOTS[basis] @ solution[1:]
    return Program(float(solution[0]), drive / (1 - solution[0]))


def fleet_prior(logs):
    """Return the normal equations of a Gaussian over the fits of earlier units."""
    fits = []
    for commands, outputs in logs:
        rows = np.column_stack([outputs[:-1], commands[:-1], outputs[1:]])
        fits.append(np.linalg.solve(*moments(CUBIC, rows)))
    precision = np.linalg.inv(np.cov(np.transpose(fits)) + 1e-5 * np.eye(1 + CUBIC.size))
    return precision, precision @ np.mean(fits, axis=0)


def repaired(program, rows):
    """Return `program` with guarded hats inside the two cubic cells round the last command."""
    middle = 4 * int(np.clip(np.round((rows[-1, 1] + 1) / CUBIC.spacing), 1, CUBIC.cells - 1))
    floor = LEAST_SLOPE * KNOTS
    correction = Correction(Spline(HATS, program.curve - floor), np.arange(middle - 3, middle + 4))
    design = (1 - program.pole) * HATS.design(rows[:, 1])[:, correction.free]
    errors = program.errors(rows)
    amounts = correction.solve(
        design.T @ design + 0.01 * correction.penalty(0.125), -design.T @ errors
    )
    blocks = zip(np.array_split(errors, 2), np.array_split(design @ amounts, 2), strict=True)
    curve = correction.spline(guarded_share(blocks) * amounts).coefficients + floor
    return replace(program, curve=curve)
