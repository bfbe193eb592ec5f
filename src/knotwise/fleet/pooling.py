"""What takes the whole fleet: the map and the prior. Both come from samples of bounded size."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core.errors import FitError
from ..actuators import Prior, learn_prior
from ..actuators.geometry import FleetMap
from ..actuators.geometry.fleet_map import STRAY
from ..actuators.priors.prior import MAX_UNITS
from ..logs import Log
from .outputs import load_model
from .recipe import Recipe
from .result import Unit

_MAP_UNITS, _HELD = 128, 200


def sample(units: Sequence[Unit], most: int) -> list[Unit]:
    """Return up to `most` of `units`. A stride could lock on to a pattern in their names."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(units))[:most])
    return [units[index] for index in chosen]


def placed(units: Sequence[Unit]) -> list[Unit]:
    """Return `units` with their places on the fleet's map."""
    chart = FleetMap.of([load_model(unit.model) for unit in sample(units, _MAP_UNITS)])
    groups = (units[start : start + _HELD] for start in range(0, len(units), _HELD))
    places = (p for group in groups for p in chart.place([load_model(u.model) for u in group]))
    return [replace(unit, place=place) for unit, place in zip(units, places, strict=True)]


def pooled(units: Sequence[Unit], recipe: Recipe) -> tuple[Prior, list[str]]:
    """Return the prior of the units that are of one type, and sentences on those left out."""
    strays = [unit for unit in units if unit.place.deviation > STRAY]
    chosen = sample([unit for unit in units if unit.place.deviation <= STRAY], MAX_UNITS)
    logs = {unit: recipe.read(unit.log) for unit in chosen}
    forms = Counter(_form(log, recipe) for log in logs.values())
    usual = max(forms, key=forms.__getitem__, default=None)
    kept = {unit: log for unit, log in logs.items() if _form(log, recipe) == usual}
    if len(kept) < 2:
        raise FitError("It takes two or more units of one type.")
    prior = learn_prior(
        list(kept.values()),
        dynamics=recipe.dynamics,
        saturation=recipe.saturation,
        models=[load_model(unit.model) for unit in kept],
    )
    reasons = {
        "far from the rest": strays,
        "logged in other units, or with another kind of clock": [u for u in logs if u not in kept],
    }
    notes = [
        f"Left out of the prior as {why}: {_listed(out)}." for why, out in reasons.items() if out
    ]
    return replace(prior, names=tuple(unit.name for unit in kept)), notes


def _form(log: Log, recipe: Recipe) -> tuple[object, ...]:
    """Return what logs must have in common to be pooled."""
    timed = recipe.dynamics == "static" or log.dt is not None
    return log.labels.command.unit, log.labels.output.unit, timed


def _listed(units: Sequence[Unit]) -> str:
    more = f" and {len(units) - 10} more" if len(units) > 10 else ""
    return ", ".join(unit.name for unit in units[:10]) + more
