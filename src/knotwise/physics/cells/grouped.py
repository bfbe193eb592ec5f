"""Fitting a `ParticleCell`'s grouped parameters, and naming those that a log cannot settle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, logit

from ..._core.arrays import Array
from ..._core.errors import ArgumentError, FitError, LogError
from ..._core.threads import one_thread
from ..._model import as_logs, require_one_output
from ...logs import Log
from ..limits import require_rows
from .particle import ParticleCell
from .stepping import as_steps

_PRIOR_SPREAD, _WIDEST_SPREAD = 2.0, 0.1
"""In logarithms: how far a parameter may stray unprompted, and how well a log must fix it."""
_LEAST_NOISE = 1e-4
"""In volts. No cycler reads better, so a noiseless log does not count as settling everything."""
_ROUNDS = 3
_WORST_ERROR = 0.5
"""In volts. An error above this and above the whole swing of the log is no fit."""


@dataclass(frozen=True, eq=False)
class ParticleFit:
    """A fitted `cell`, its RMS error in volts, and each fitted parameter's relative `spreads`."""

    cell: ParticleCell
    rmse: float
    spreads: dict[str, float]

    @property
    def unidentified(self) -> tuple[str, ...]:
        """The parameters that the log does not fix to a tenth, given freedom in the others."""
        return tuple(name for name, spread in self.spreads.items() if spread > _WIDEST_SPREAD)


@one_thread
def fit_particle(
    cell: ParticleCell, log: Log, parameters: Sequence[str] | None = None
) -> ParticleFit:
    """Fit the named `parameters`, by default all, to a `log` in amperes and volts from rest.

    The search starts at `cell`, and parameters that the log says nothing about stay there.
    """
    require_one_output(as_logs([log])[0])
    require_rows(len(log), log.source)
    names = [parameters] if isinstance(parameters, str) else parameters
    names = list(dict.fromkeys(cell.parameters if names is None else names))
    if not names:
        raise ArgumentError(f"Name a parameter to fit, from {', '.join(cell.parameters)}.")
    cell.with_parameters(dict.fromkeys(names, 0.5))
    read, currents = ~np.isnan(log.output), log.command.copy()
    if log.dt is None or read.sum() <= len(names):
        raise LogError(f"{log.source} needs dt or time, and over {len(names)} readings. Add them.")
    steps = as_steps(len(log), log.dt, log.time)

    def errors(shifts: Array) -> Array:
        # The curves go on past full and empty, which leads a trial that ran out back inside.
        trial = _shifted(cell, names, shifts)
        return (trial.read_out(currents, *trial.surfaces(currents, steps)) - log.output)[read]

    def misfits(shifts: Array) -> Array:
        return np.append(errors(shifts), pull * shifts)

    shifts = np.zeros(len(names))
    for _ in range(_ROUNDS):
        pull = _noise(errors(shifts)) / _PRIOR_SPREAD
        found = least_squares(misfits, shifts, bounds=(-10.0, 10.0))
        shifts = found.x
    left, slopes = found.fun[: -len(names)], np.asarray(found.jac)[: -len(names)]
    rmse = float(np.sqrt(np.mean(left**2)))
    if rmse > max(float(np.ptp(log.output[read])), _WORST_ERROR):
        raise FitError(
            f"No such cell comes near {log.source}. Give amperes with charging positive, and volts."
        )
    precision = slopes.T @ slopes / _noise(left) ** 2 + np.eye(len(names)) / _PRIOR_SPREAD**2
    spreads = dict(zip(names, np.sqrt(np.linalg.inv(precision).diagonal()).tolist(), strict=True))
    return ParticleFit(_shifted(cell, names, shifts), rmse, spreads)


def _shifted(cell: ParticleCell, names: list[str], shifts: Array) -> ParticleCell:
    """Return `cell` with parameters moved on scales that keep them physical."""
    values = cell.parameters
    # A resistance of zero has no logarithm, so it starts at a tenth of one reaction's.
    values["resistance"] = (
        cell.resistance or cell.thermal_voltage / cell.positive.exchange_current / 10
    )
    return cell.with_parameters(
        {
            name: float(expit(logit(values[name]) + shift))
            if name.endswith("start")
            else values[name] * float(np.exp(shift))
            for name, shift in zip(names, shifts, strict=True)
        }
    )


def _noise(errors: Array) -> float:
    """Return the white noise that says as little as these correlated `errors`."""
    energy = float(errors @ errors) + 1e-300
    memory = np.clip(errors[1:] @ errors[:-1] / energy, 0.0, 1.0 - 2.0 / len(errors))
    return max(float(np.sqrt(energy / len(errors) * (1 + memory) / (1 - memory))), _LEAST_NOISE)
