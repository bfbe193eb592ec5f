"""The balance of forces against test functions, which is linear in every parameter."""

import numpy as np

from ..._core.arrays import Array
from ..._core.kernels import summing_kernel
from .filters import filters
from .model import Motion
from .record import FOLDS, Record
from .stepping import DELAY, INERTIA, LEVELS, VISCOUS, Law, add_terms

_MOST_TESTS = 2**14
"""The test functions whose rows are held at once."""


def weak_balance(record: Record, blank: Motion) -> Array:
    r"""Return each fold's Gram of whitened rows: terms on the knots of `blank`, and force.

    .. math:: J \langle q, \phi'' \rangle + \langle F + R, \phi \rangle = \langle u, \phi \rangle
    """
    law, size = blank.law, LEVELS + blank.friction.levels.size + blank.restoring.basis.size
    bank, gram = filters(record.width), np.zeros((FOLDS, size + 1, size + 1))
    changes = np.diff(record.forces) / record.period
    most = _MOST_TESTS * bank.width
    pieces = [(k, min(k + most, end)) for at, end in record.stretches for k in range(at, end, most)]
    for start, stop in pieces:
        if stop - start < len(bank.level):
            continue
        positions, velocities = record.positions[start:stop], record.velocities[start:stop]
        rows = _tested_terms(law, positions, velocities, bank.level, bank.width, size + 1)
        rows[:, INERTIA] = bank.apply(bank.bend, positions - positions[0]) / record.period**2
        rows[:, VISCOUS] = bank.apply(bank.slope, positions - positions[0]) / record.period
        rows[:, DELAY] = bank.apply(bank.held, changes[start:stop])
        rows[:, size] = bank.apply(bank.held, record.forces[start + 1 : stop + 1])
        # At rest, friction is whatever holds the axis, so the balance says nothing.
        resting = bank.apply(bank.level, (velocities == 0.0).astype(np.float64))
        rows = bank.whiten(rows * (resting < max(0.25, np.median(resting) / 2))[:, None])
        folds = record.folds(start + bank.width * (2 + np.arange(len(rows))))
        for fold, part in enumerate(np.split(rows, np.searchsorted(folds, range(1, FOLDS)))):
            gram[fold] += part.T @ part
    return gram


@summing_kernel
def _tested_terms(
    law: Law, positions: Array, velocities: Array, taps: Array, width: int, columns: int
) -> Array:
    rows = np.zeros(((positions.size - taps.size) // width + 1, columns))
    terms = np.zeros(columns)
    for row in range(positions.size):
        terms[:] = 0.0
        add_terms(terms, law, positions[row], velocities[row], np.sign(velocities[row]), 1.0)
        last = row // width
        for test in range(max(last - 4, 0), min(last + 1, len(rows))):
            if row - test * width < taps.size:
                weight = taps[row - test * width]
                for column in range(columns):
                    rows[test, column] += weight * terms[column]
    return rows
