"""The paper's way to learn a task, its other regressors, and AALpy's L* on a grid.

The paper leaves out the number of examples, the spline's grid and fit, the trees' depth and the
network's training. Those are our choices, and the examples bring a pool near its 60,000 queries.
The spline's 24 cells (against 12, 16 and 32) and extra trees (against a random forest) solved the
most missions of pools 100 to 105.
"""

import random
import warnings
from collections.abc import Callable
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline, RegularGridInterpolator
from scipy.sparse import csr_array

ANCHORS, EXAMPLES, GRID = 64, 2048, 24


class Module(NamedTuple):
    """`field(points)` gives a row-stochastic matrix at each point. Words start in state 0."""

    field: Callable
    accepting: np.ndarray


def acquire(teacher, rng):
    """Return points, their one-hot transition matrices, and which states accept."""
    anchors, points, answers = rng.random((ANCHORS, 2)), rng.random((EXAMPLES, 2)), {}

    def row(prefix, suffixes):
        words = [np.vstack([prefix, suffix]) for suffix in suffixes]
        answers.update({w.tobytes(): teacher(w) for w in words if w.tobytes() not in answers})
        return tuple(answers[word.tobytes()] for word in words)

    while True:
        prefixes, suffixes = [anchors[:0]], [anchors[:0], *anchors[:, None]]
        rows = [row(prefixes[0], suffixes)]
        for prefix in prefixes:
            for anchor in anchors:
                if (found := row(longer := np.vstack([prefix, anchor]), suffixes)) not in rows:
                    rows.append(found)
                    prefixes.append(longer)
        rows = np.array(rows)
        columns = sorted({int(np.argmax(a != b)) for a, b in combinations(rows, 2)} | {0})
        telling = [suffixes[column] for column in columns]
        seen = np.array([[row(np.vstack([p, at]), telling) for p in prefixes] for at in points])
        matches = (seen[:, :, None] == rows[:, columns]).all(axis=3)
        if matches.any(axis=2).all():
            return points, matches.astype(float), rows[:, 0]
        # Only orders collapse in the paper, so an example that fits no state becomes an anchor.
        anchors = np.vstack([anchors, points[matches.any(axis=2).all(axis=1).argmin()]])


def cardinal(points, targets, _seed, cells=24):
    """Fit a cubic tensor spline with row-stochastic coefficients, by maximum likelihood (EM)."""
    knots, size, states = np.arange(-3, cells + 4) / cells, cells + 3, targets.shape[1]

    def design(at):
        x, y = (BSpline.design_matrix(axis, knots, 3) for axis in at.T)
        values = x.data.reshape(-1, 4, 1) * y.data.reshape(-1, 1, 4)
        columns = size * x.indices.reshape(-1, 4, 1) + y.indices.reshape(-1, 1, 4)
        rows = 16 * np.arange(len(at) + 1)
        return csr_array((values.ravel(), columns.ravel(), rows), shape=(len(at), size**2))

    basis, seen = design(points), targets.reshape(len(points), -1)
    weights = np.full((size**2, states**2), 1.0 / states)
    for _ in range(100):
        counts = weights * (basis.T @ (seen / (basis @ weights + 1e-12)))
        # A coefficient that no example reaches leaves the state as it is.
        weights = _stochastic(counts + 1e-9 * np.eye(states).ravel()).reshape(size**2, -1)
    return lambda at: _stochastic(design(at) @ weights)


def tree(points, targets, seed):
    from sklearn.tree import DecisionTreeRegressor

    return _regressed(DecisionTreeRegressor(max_depth=12, random_state=seed), points, targets)


def ensemble(points, targets, seed):
    from sklearn.ensemble import ExtraTreesRegressor

    return _regressed(ExtraTreesRegressor(64, random_state=seed), points, targets)


def mlp(points, targets, seed):
    """Fit a 2-64-64-states² ReLU network by cross-entropy, and normalise its rows."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    def scaled(at):
        return (8.0 * at - 4.0).astype(np.float32)

    settings = {"learning_rate_init": 0.01, "max_iter": 150, "n_iter_no_change": 30}
    network = MLPClassifier((64, 64), batch_size=256, random_state=seed, **settings)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(scaled(points), targets.reshape(len(points), -1))
    return lambda at: _stochastic(network.predict_proba(scaled(at)))


def fitted(regressor, examples, seed):
    """Return the module that `regressor` makes of what `acquire` found."""
    points, targets, accepting = examples
    if len(accepting) == 1:
        return Module(lambda at: np.ones((len(at), 1, 1)), accepting)
    return Module(regressor(points, targets, seed), accepting)


def supplied(task):
    """Return the hidden truth, with a last state for failure."""
    table = np.array([*task.table, [-1] * len(task.table[0])])
    matrices = np.eye(len(table))[table.T]
    accepting = np.isin(range(len(table)), task.accepting)
    return Module(lambda at: matrices[task.letters(at)], accepting)


def lstar(teacher, seed):
    """Return AALpy's module, and its number of queries if a word's prefixes came free with it."""
    from aalpy import SUL, RandomWordEqOracle, run_Lstar

    centres = (np.arange(GRID) + 0.5) / GRID
    points, answers = np.array(list(product(centres, centres))), {}

    class Stepped(SUL):
        def pre(self):
            self.word = ()

        def post(self):
            pass

        def step(self, letter):
            self.word += () if letter is None else (letter,)
            if self.word not in answers:
                answers[self.word] = teacher(points[list(self.word)])
            return answers[self.word]

    random.seed(seed)
    alphabet, system = list(range(GRID**2)), Stepped()
    oracle = RandomWordEqOracle(alphabet, system)
    dfa, counts = run_Lstar(alphabet, system, oracle, "dfa", return_data=True, print_level=0)
    states = sorted(dfa.states, key=lambda state: state is not dfa.initial_state)
    table = [[states.index(state.transitions[letter]) for state in states] for letter in alphabet]
    matrices = np.eye(len(states))[table].reshape(GRID, GRID, len(states), -1)
    # Blending neighbours gives support sets a margin, which the nearest letter alone would lack.
    blend = RegularGridInterpolator((centres, centres), matrices)
    accepting = np.array([state.is_accepting for state in states])
    module = Module(lambda at: blend(np.clip(at, centres[0], centres[-1])), accepting)
    return module, counts["queries_learning"] + counts["queries_eq_oracle"]


def _regressed(model, points, targets):
    # On one-hot targets, squared error is the Gini impurity, and leaves hold class shares.
    model.fit(points, targets.reshape(len(points), -1))
    return lambda at: _stochastic(model.predict(at))


def _stochastic(entries):
    states = round(entries.shape[1] ** 0.5)
    matrices = entries.reshape(-1, states, states) + 1e-30
    return matrices / matrices.sum(axis=2, keepdims=True)
