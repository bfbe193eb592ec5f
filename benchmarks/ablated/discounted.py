"""The paper's probe-free learner: discounted normal equations, solved every sixteen rows."""

import numpy as np

from . import programs

DISCOUNT, BLOCK = 0.995, 16
_AGES = DISCOUNT ** np.arange(BLOCK)[::-1]


class Discounted:
    """A controller for `worlds.actuators.track`. `weight` is that of the undiscounted prior."""

    def __init__(self, first, basis, weight):
        self.active, self.basis = first, basis
        self.prior = [weight * part for part in programs.identity_prior(basis)]
        self.sums, self.rows, self.last = [0.0, 0.0], [], None

    def __call__(self, target, measured):
        if self.last:
            self.rows.append((*self.last, measured))
        if len(self.rows) == BLOCK:
            fresh, self.rows = programs.moments(self.basis, np.array(self.rows), _AGES), []
            self.sums = [DISCOUNT**BLOCK * a + b for a, b in zip(self.sums, fresh, strict=True)]
            self.active = programs.solve(self.basis, *map(np.add, self.sums, self.prior))
        self.last = measured, self.active.command(target, measured)
        return self.last[1]
