"""The controller that puts a trained policy on changed actuators."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, as_array, as_count
from .._core.errors import ArgumentError
from .._core.files import PathLike, Saved
from .._core.threads import one_thread
from ..actuators import Actuator, Prior
from ..adapt import AdaptiveCompensator
from .agent import Agent, Critic, Policy, as_effort_weight
from .calibration import calibrated, calibration_commands, drawn_robots
from .channels import Channels, as_models, at_period, period_of
from .context import Context, check_context, describe
from .lookahead import Lookahead, SetState, set_mujoco_state
from .refinement import Method, refine
from .residual import Residual
from .search import Search
from .simulation import MakeEnv, Robots, checked_env

_DRAWN_ROBOTS = 64
MAX_TRANSITIONS, MAX_LOOKAHEAD, MAX_CALIBRATE, MAX_SEED = 10**8, 100, 10**4, 2**53


@dataclass(frozen=True, eq=False)
class Transfer(Saved):
    """All of a transferred controller but its functions: what `save` writes and `load` returns."""

    kind: ClassVar[str] = "policy transfer"

    models: tuple[Actuator, ...]
    residual: Residual | Search | None = None
    prior: Prior | None = None
    context: Context | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "models", as_models(self.models))
        check_context(self.context, self.prior)
        if self.residual and self.residual.sizes()[1] != len(self.models):
            raise ArgumentError(
                f"This controller was refined for {self.residual.sizes()[1]} channels. "
                "Give one model for each."
            )

    def with_models(self, models: Sequence[Actuator]) -> Self:
        """Return the same refinement on another robot's actuators."""
        return replace(self, models=as_models(models))


class PolicyController:
    """Runs a policy through the inverse of its actuators. `transfer_policy` makes one."""

    def __init__(
        self,
        agent: Agent,
        transfer: Transfer,
        lookahead: Lookahead | None,
        calibrate: int,
        adaptive: bool,
        seed: int,
    ) -> None:
        self.agent, self.transfer, self.lookahead = agent, transfer, lookahead
        self.transitions = 0
        """How many simulated transitions refinement took, checkpoint selection included."""
        self._adaptive = adaptive
        self._probes = calibration_commands(
            list(transfer.models), calibrate, np.random.default_rng([seed, 2])
        )
        self._use(transfer.models)
        self.reset()

    def _use(self, models: Sequence[Actuator]) -> None:
        self.models = list(models)
        """The models in use: those given, or those that the first steps calibrated."""
        self._fresh = Channels.of([self.models])
        self.context = describe([self.models], self.transfer.prior, self.transfer.context)
        """The descriptors of `models` that the refinement sees, as one row."""
        self._inverse = self._fresh[[0]]
        self.adaptive = (
            AdaptiveCompensator(self.models, prior=self.transfer.prior) if self._adaptive else None
        )

    def reset(self) -> None:
        """Start a new episode. With `calibrate`, it begins with calibration again."""
        self._inverse = self._fresh[[0]]
        self._readings: list[Array] = []
        self.unmet = np.zeros(len(self.models), dtype=np.int64)
        """For each channel, the steps of this episode at which the action was out of reach."""
        for part in (self.adaptive, self.lookahead):
            if part is not None:
                part.reset()

    def step(self, observation: ArrayLike, measured: ArrayLike | None = None) -> Array:
        """Return the commands for `observation`. `measured` holds the forces; NaN is no reading."""
        seen, channels = as_array(observation, "observation"), len(self.models)
        forces = np.full(channels, math.nan) if measured is None else as_array(measured, "measured")
        if forces.shape != (channels,):
            raise ArgumentError(
                f"measured must hold one force for each of the {channels} models, "
                f"not {forces.shape}."
            )
        if len(self._readings) <= len(self._probes) and len(self._probes):
            if measured is None:
                raise ArgumentError("Calibration needs the measured forces. Pass them to step.")
            self._readings.append(forces.copy())
            if len(self._readings) <= len(self._probes):
                return np.array(self._probes[len(self._readings) - 1])
            columns = zip(
                self.transfer.models, self._probes.T, np.transpose(self._readings), strict=True
            )
            self._use([calibrated(*column, self.transfer.prior) for column in columns])

        agent, inverse, readings = self.agent, self._inverse, forces[None]
        actions = agent.actions(seen[None])
        request = inverse.feasible(actions, readings)
        self.unmet += request[0] != actions[0]
        if agent.residual:
            inputs = agent.inputs(seen.reshape(1, -1), readings, actions, self.context)
            if inputs.shape[1] != agent.residual.sizes()[0]:
                raise ArgumentError(
                    "The observation is not of the size that refinement saw. "
                    "Use the same environment and context, or refine again."
                )
            with one_thread:
                request = agent.requests(inverse, inputs, actions, readings)
        if self.adaptive:
            # The first models' reach no longer bounds what a changed actuator can give.
            return np.asarray(
                self.adaptive.step(
                    (actions + request - inverse.feasible(actions, readings))[0], forces
                )
            )
        if self.lookahead:
            with one_thread:
                self.lookahead.watch(
                    seen, np.where(np.isfinite(forces), forces, inverse[[0]].actuate()[0])
                )
                request = self.lookahead.improve(agent, inverse, seen, self.context, request)
        return np.asarray(inverse.compensate(request, readings)[0])

    def save(self, path: PathLike) -> None:
        """Write the refinement and the models, as calibrated or adapted so far.

        Pass what `load` returns to `transfer_policy`.
        """
        self.transfer.with_models(self.adaptive.model if self.adaptive else self.models).save(path)


def transfer_policy(
    policy: Policy,
    models: Sequence[Actuator] | Transfer,
    *,
    make_env: MakeEnv | None = None,
    critic: Critic | None = None,
    effort_weight: float = 0.0,
    transitions: int | None = None,
    method: Method = "gradient",
    lookahead: int = 0,
    set_state: SetState = set_mujoco_state,
    prior: Prior | None = None,
    context: Context | None = None,
    calibrate: int = 0,
    adaptive: bool = False,
    seed: int = 0,
) -> PolicyController:
    """Return a controller that gives `policy`, trained for ideal actuators, the forces it asks for.

    Parameters
    ----------
    policy, critic
        `policy(observations)` and `critic(observations, actions)`, for one row or a batch.
    models
        One model for each action, or a loaded `Transfer`.
    make_env
        Returns a new Gymnasium environment of the healthy robot, whose actions are forces. Given
        it, a correction to the policy is learned there, with the fitted actuators put in.
    effort_weight
        The cost of the sum of squared commands, which is taken from the environment's reward.
    transitions
        The most that refinement may simulate; 0 skips it. By default 200,000, or 0 for a
        `Transfer` that has been refined.
    method
        How to refine: by learning networks to search in, or by "sac", which is far slower and
        needs an extra.
    lookahead
        The steps to simulate ahead at run time, through `set_state(env, observation)`. It needs
        `critic`.
    prior, context
        Refine over actuators drawn from `prior`, so that the result suits the whole fleet, with
        a descriptor of each actuator as further input if `context` names one.
    calibrate
        Spend this many steps at the start of each episode on fitting the actuators afresh.
    adaptive
        Follow changes in mid-run with an `AdaptiveCompensator`.
    """
    loaded = isinstance(models, Transfer)
    transfer = (
        models
        if isinstance(models, Transfer)
        else Transfer(as_models(models), None, prior, context)
    )
    if loaded and (prior or context):
        transfer = replace(
            transfer, prior=prior or transfer.prior, context=transfer.context or context
        )
    if transitions is None:
        transitions = 200_000 if make_env and not transfer.residual else 0
    transitions = as_count(transitions, "transitions", MAX_TRANSITIONS, 0)
    lookahead = as_count(lookahead, "lookahead", MAX_LOOKAHEAD, 0)
    calibrate = as_count(calibrate, "calibrate", MAX_CALIBRATE, 0)
    seed = as_count(seed, "seed", MAX_SEED, 0)
    for name, given in {"policy": policy, "critic": critic, "make_env": make_env}.items():
        if not callable(given) and (given is not None or name == "policy"):
            raise ArgumentError(f"{name} must be a function, not a {type(given).__name__}.")
    if 0 < calibrate < 6:
        raise ArgumentError(f"calibrate must be 0 or at least 6, not {calibrate}.")
    if (transitions or lookahead) and make_env is None:
        raise ArgumentError("Refinement and look-ahead need make_env, the simulator.")
    if lookahead and adaptive:
        raise ArgumentError("Look-ahead plans with fixed models, so it cannot be adaptive too.")
    if method not in get_args(Method):
        raise ArgumentError(f"method must be one of {get_args(Method)}, not {method!r}.")
    if method == "sac" and make_env is None:
        raise ArgumentError('method="sac" needs make_env, the simulator.')
    if lookahead and critic is None:
        raise ArgumentError(
            "Look-ahead needs critic, the policy's value. On a few steps of reward alone it undoes "
            "any policy that gives up reward now for more later."
        )

    channels, used = len(transfer.models), 0
    agent = Agent(policy, critic, channels, as_effort_weight(effort_weight), transfer.residual)
    if make_env:
        with checked_env(make_env, channels) as env:
            dt = period_of(env)
        transfer = transfer.with_models(at_period(transfer.models, dt))
    if make_env and transitions:
        devices = fitted = [list(transfer.models)]
        if transfer.prior:
            devices, fitted = drawn_robots(
                transfer.prior, _DRAWN_ROBOTS, channels, np.random.default_rng([seed, 3])
            )
            devices, fitted = ([at_period(m, dt) for m in side] for side in (devices, fitted))
        robots = Robots(
            Channels.of(devices),
            Channels.of(fitted),
            describe(fitted, transfer.prior, transfer.context),
        )
        agent, used = refine(agent, robots, make_env, transitions, seed, method)
        transfer = replace(transfer, residual=agent.residual)
    planner = (
        Lookahead(make_env, set_state, channels, lookahead, seed)
        if make_env and lookahead
        else None
    )
    controller = PolicyController(agent, transfer, planner, calibrate, adaptive, seed)
    controller.transitions = used
    return controller
