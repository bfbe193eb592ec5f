"""What policy transfer is compared with: affine RLS, other fits, and other simulated worlds."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

import knotwise as kw
from knotwise.actuators import Dynamics
from knotwise.splines import Basis, Spline
from worlds import runner
from worlds.actuators import LOW_NOISE

GRID = np.linspace(-1.0, 1.0, 201)


def tabulated(values, pole):
    """Return the model with these `values` on GRID, made monotone, and one lag."""
    spline = Spline(Basis(-1.0, 1.0, len(GRID) - 1, 1), np.maximum.accumulate(values))
    lag = Dynamics(1.0 - pole, 1.0 - pole, latency=1.0)
    return kw.Actuator(spline, lag, saturation=(-1.0, 1.0))


def least_squares_inverse(actor, logs, forgetting=None):
    """Invert an affine lag fitted to each log. With `forgetting`, RLS goes on refitting it."""
    rows = np.array([np.column_stack([y[:-1], u[:-1], np.ones(len(u) - 1)]) for u, y in logs])
    covariance = np.linalg.inv(rows.mT @ rows)
    theta = np.einsum("cij,ckj,ck->ci", covariance, rows, [y[1:] for _, y in logs])
    row = np.zeros_like(theta)

    def control(observation, measured):
        nonlocal theta, covariance, row
        if forgetting:
            spread = np.einsum("cij,cj->ci", covariance, row)
            gain = spread / (forgetting + (row * spread).sum(axis=1, keepdims=True))
            theta = theta + gain * (measured - (row * theta).sum(axis=1))[:, None]
            covariance = (covariance - gain[:, :, None] * spread[:, None]) / forgetting
            covariance = (covariance + covariance.mT) / 2
        drives = actor(observation) - theta[:, 0] * measured - theta[:, 2]
        commands = np.clip(drives / np.maximum(theta[:, 1], 0.1), -1.0, 1.0)
        row = np.column_stack([measured, commands, np.ones(len(commands))])
        return commands

    return control


def subspace_fit(log, prior, polynomial=False, clipped=True):
    """Fit the fleet's mean curve plus its variations, or their projection on six polynomials."""
    curves = np.array([unit.spline(GRID) for unit in prior.units.values()])
    mean = curves.mean(axis=0)
    directions = whole = (curves - mean) / np.sqrt(len(curves) - 1)
    if polynomial:
        span = np.linalg.qr(np.polynomial.legendre.legvander(GRID, 5))[0]
        directions = whole @ span @ span.T
    # What the directions cannot express is noise to this fit.
    noise = np.hypot(2 * LOW_NOISE, np.linalg.norm(whole - directions) / np.sqrt(len(GRID)))
    (commands, outputs), end = log, 1.0 if clipped else np.inf

    def errors(x):
        drives = np.clip(np.interp(commands[:-1], GRID, mean + x[1:] @ directions), -end, end)
        misses = x[0] * outputs[:-1] + (1.0 - x[0]) * drives - outputs[1:]
        return np.append(misses / noise, x[1:])

    x = least_squares(errors, np.append(prior.poles.mean(), np.zeros(len(curves)))).x
    return tabulated(mean + x[1:] @ directions, float(np.clip(x[0], 0.0, 0.85)))


def _network(weights, forces, commands):
    force, command, bias, out = np.moveaxis(weights[..., :-1].reshape(-1, 4, 16), 1, 0)
    hidden = np.tanh(force * forces[..., None] + command * commands[..., None] + bias)
    return (out * hidden).sum(axis=-1) + weights[..., -1]


@dataclass
class NetworkDevices:
    """Stands in for `Channels` as devices: 16 tanh units from force and command to next force."""

    weights: np.ndarray
    forces: np.ndarray

    @classmethod
    def of(cls, logs, rng):
        def fit(commands, outputs):
            def errors(weights):
                misses = _network(weights, outputs[:-1], commands[:-1]) - outputs[1:]
                return np.append(misses, 0.01 * weights)

            return least_squares(errors, rng.normal(0.0, 0.5, 65), max_nfev=100).x

        return cls(np.array([fit(*log) for log in logs]), np.zeros((1, len(logs))))

    def __getitem__(self, robots):
        return replace(self, forces=self.forces[robots].copy())

    def __setitem__(self, robots, source):
        self.forces[robots] = source.forces

    def effort(self, commands):
        return (commands**2).sum(axis=1)

    def actuate(self, commands=None):
        if commands is not None:
            self.forces = np.clip(_network(self.weights, self.forces, commands), -1.0, 1.0)
        return self.forces.copy()


def wrong_simulator(share, seed):
    """Return a `make_env` whose masses, springs, dampers and friction are each off by `share`."""

    def make_env():
        env, rng = runner.make_env(), np.random.default_rng([seed, 7])
        model = env.unwrapped.model
        for name in ("body_mass", "jnt_stiffness", "dof_damping", "geom_friction"):
            values = getattr(model, name)
            values.T[:] *= 1.0 + share * rng.choice([-1.0, 1.0], len(values))
        return env

    return make_env
