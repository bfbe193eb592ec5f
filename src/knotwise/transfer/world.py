"""Putting fitted actuators into an environment, without importing Gymnasium until then."""

from collections.abc import Sequence
from typing import Any

from .._core.extras import needed
from ..actuators import Actuator, Prior
from .context import Context


def with_actuators(
    env: Any,
    models: Sequence[Actuator] | None = None,
    *,
    prior: Prior | None = None,
    forces: bool = False,
    context: Context | None = None,
    effort_weight: float = 0.0,
) -> Any:
    """Return a Gymnasium wrapper whose actions are commands to actuators that drive `env`.

    Parameters
    ----------
    models, prior
        One model for each action. Without them, each reset draws new ones from `prior`.
    forces, context
        Append the present forces to the observation, then this descriptor of each actuator.
    effort_weight
        The cost of the sum of squared commands, which is taken from the reward.
    """
    needed("gymnasium", "gym")
    from .wrapper import Actuated

    return Actuated(env, models, prior, forces, context, effort_weight)
