"""Records in units of their own spread, cut into folds, and the way back to a model."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from ..._core.arrays import Array, Indices, Mask
from .arm import MEMORY, arm_terms
from .features import Modes, filtered
from .model import History
from .normals import Normals, Solution
from .record import Record

_FOLDS = 4
_CHUNK = 2048
_SMOOTHEST = 24
"""The modes that a remainder keeps, over all its inputs."""
FREE = 1e-9


class Problem:
    """The training rows of all `records`, end to end."""

    precision: type = np.float64
    """Of the maps' columns. A remainder is heavily penalised, so single precision serves it."""

    def __init__(self, records: Sequence[Record], links: int) -> None:
        self.records, self.links = records, links
        self.inputs = np.vstack([record.inputs for record in records])
        self.modes = Modes.of(self.inputs)
        outputs = np.vstack([record.outputs for record in records])
        self.spread = _or_one(np.nanstd(outputs, axis=0))
        self.mean = np.nanmean(outputs, axis=0)
        self.outputs = (outputs - self.mean) / self.spread
        terms = np.vstack([_all_terms(record, links) for record in records])
        # The offsets take each term's mean, which could otherwise drown its variation.
        self.term_means = terms[0] + np.mean(terms - terms[0], axis=0)
        self.terms, self.term_sizes = _normalised((terms - self.term_means) / self.spread[:, None])
        mixing = np.vstack([record.mixing for record in records])
        self.mixing, self.channel_sizes = _normalised(mixing / self.spread[:, None])
        self.mixed = bool(mixing.size)
        lengths = [len(record) for record in records]
        self.ages = np.concatenate([np.arange(length) for length in lengths])
        self.ages -= MEMORY * bool(links)
        self.read = ~np.isnan(outputs).any(axis=1)
        self.owners = np.repeat(np.arange(len(records)), lengths)

    def remainder(self, errors: Array) -> "Problem":
        """Return the smaller problem of predicting `errors` from the smoothest few modes."""
        problem, kept = copy(self), max(2, _SMOOTHEST // len(self.modes.bases))
        problem.modes = replace(self.modes, shapes=self.modes.shapes[:, :, :kept])
        problem.outputs, problem.precision = errors, np.float32
        return problem

    def usable(self, window: int) -> Mask:
        """Tell which rows have all their readings and a whole window behind them."""
        return self.read & (self.ages >= window - 1)

    def folds(self, rows: Mask) -> Indices:
        """Return every row's fold, so that the folds share out the chosen `rows`.

        Neighbouring rows are nearly copies, so whole records are held out where they can be.
        """
        sizes = np.bincount(self.owners[rows], minlength=self.owners[-1] + 1)
        if sizes.max() > 0.7 * sizes.sum():
            return np.asarray(np.maximum(np.cumsum(rows) - 1, 0) * _FOLDS // int(rows.sum()))
        loads, folds = np.zeros(min(_FOLDS, int(np.count_nonzero(sizes)))), np.zeros_like(sizes)
        for record in np.argsort(-sizes, kind="stable"):
            folds[record] = loads.argmin()
            loads[folds[record]] += sizes[record]
        return folds[self.owners]

    def normals(self, filters: Array, rows: Mask) -> Normals:
        """Return the sums over the chosen `rows`, of which there must be some."""
        return reduce(add, self._chunks(filters, np.flatnonzero(rows)))

    def _chunks(self, filters: Array, rows: Indices) -> Iterator[Normals]:
        for chunk in np.split(rows, np.flatnonzero(np.diff(rows // _CHUNK)) + 1):
            span = slice(chunk[0] - filters.shape[1] + 1, chunk[-1] + 1)
            kept = slice(None) if chunk[-1] - chunk[0] < len(chunk) else chunk - chunk[0]
            design: Array = self.modes.design(self.inputs[span]).astype(self.precision, copy=False)
            lagged = filtered(design, filters)[kept]
            maps = np.ones((1 + lagged[0].size, len(chunk)), self.precision).T
            maps[:, :-1].reshape(lagged.shape)[:] = lagged
            terms = filtered(self.terms[span], filters)[kept].swapaxes(1, 2)
            targets = self.outputs[chunk]
            physical = np.dstack([terms.reshape(*targets.shape, -1), targets])
            if self.mixed:
                maps = (self.mixing[chunk, :, :, None] * maps[:, None, None]).reshape(
                    targets.size, -1
                )
                maps = np.hstack([maps, np.tile(np.eye(len(self.mean)), (len(chunk), 1))])
                physical = physical.reshape(targets.size, 1, -1)
            yield Normals.of(maps, physical)

    def penalties(self, filters: Array, lines: float, bends: float) -> Array:
        """Return the ridge on each map column, for one row. Constants are all but free."""
        inputs, _, modes = self.modes.shapes.shape
        channel = np.append(np.tile([lines] + [bends] * (modes - 1), len(filters) * inputs), FREE)
        if not self.mixed:
            return channel
        return np.append(np.tile(channel, len(self.channel_sizes)), [FREE] * len(self.mean))

    def model(self, filters: Array, solution: Solution, validation: Array) -> History:
        """Return `solution` in the user's units."""
        outputs, (inputs, _, modes) = len(self.mean), self.modes.shapes.shape
        if self.mixed:
            channels = solution.maps[:-outputs].reshape(len(self.channel_sizes), -1)
            channels = channels / self.channel_sizes[:, None]
            offsets, constants = solution.maps[-outputs:, 0] * self.spread, channels[:, -1]
        else:
            channels = solution.maps.T * self.spread[:, None]
            offsets, constants = channels[:, -1], np.zeros(outputs)
        amounts = channels[:, :-1].reshape(-1, len(filters), inputs, modes)
        maps = np.einsum("crjm,jfm->jrcf", amounts, self.modes.shapes)
        # A basis and a filter both sum to one, so any map can carry its channel's constant.
        maps[0, 0] += constants[:, None]
        smoother = solution.blend @ filters * bool(len(solution.weights))
        weights = solution.weights / self.term_sizes
        return History(
            self.modes.bases,
            maps,
            filters,
            weights,
            smoother,
            offsets + self.mean - smoother.sum() * self.term_means @ weights,
            self.links,
            self.mixed,
            self.records[0].dt,
            self.records[0].labels,
            validation,
        )


def _all_terms(record: Record, links: int) -> Array:
    return np.dstack([arm_terms(record.inputs[:, :links]), record.terms]) if links else record.terms


def _normalised(matrices: Array) -> tuple[Array, Array]:
    sizes = _or_one(np.sqrt(np.mean(matrices**2, axis=(0, 1))))
    return matrices / sizes, sizes


def _or_one(sizes: Array) -> Array:
    return np.where(sizes > 0.0, sizes, 1.0)
