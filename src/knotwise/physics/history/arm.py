r"""The rigid-body terms of an arm of revolute joints that moves in one plane.

With the links' angles :math:`\phi_i = q_1 + \dots + q_i` from hanging, joint k bears

.. math:: \tau_k = J_k \ddot q_k + b_k \dot q_k + c_k \operatorname{sign} \dot q_k
    + \sum_{i \ge k} g_i \sin\phi_i + \sum_{i \ge k} \sum_j M_{ij}
    (\cos(\phi_i - \phi_j) \ddot\phi_j + \sin(\phi_i - \phi_j) \dot\phi_j^2)

for a symmetric :math:`M`. Derivatives are bare differences, in rows, about the previous row. The
learned filter smooths their weighted sum, which keeps the large terms that cancel in step.
"""

import math

import numpy as np

from ..._core.arrays import Array
from ..._core.kernels import kernel

OLDER, OLD, ANGLE, SPEED, ACCELERATION = range(5)
MEMORY = 2
"""The earlier rows that the differences need."""


def term_names(links: int) -> list[str]:
    """Name the terms in their order. The first rotor cannot be told from its link."""
    names = []
    for link in range(1, links + 1):
        names += [f"{law} {link}" for law in ("inertia", "gravity", "viscous", "Coulomb")]
        names += [f"rotor {link}"] * (link > 1) + [f"coupling {k}-{link}" for k in range(1, link)]
    return names


def arm_terms(angles: Array) -> Array:
    """Return the terms at each row of `angles`, with shape (rows, links, terms)."""
    rows, links = angles.shape
    terms, pose = np.zeros((rows, links, len(term_names(links)))), np.zeros((5, links))
    if links:
        _fill_rows(np.array(angles, order="C"), pose, terms)
    return terms


@kernel
def _fill_rows(angles: Array, pose: Array, terms: Array) -> None:
    for row in range(len(angles)):
        fill_terms(angles[row], row == 0, pose, terms[row])


@kernel
def _turn(change: float) -> float:
    """Return the shorter way round, so that wrapped angles serve."""
    return change - math.tau * math.floor(change / math.tau + 0.5)


@kernel
def fill_terms(angles: Array, first: bool, pose: Array, terms: Array) -> None:
    """Write the leading columns of `terms`, whose zeros are never touched, and update `pose`."""
    column, angle, speed, acceleration = 0, 0.0, 0.0, 0.0
    for link in range(pose.shape[1]):
        if first:
            pose[OLDER, link] = pose[OLD, link] = angles[link]
        before = _turn(pose[OLD, link] - pose[OLDER, link])
        after = _turn(angles[link] - pose[OLD, link])
        angle += pose[OLD, link]
        speed += 0.5 * (after + before)
        acceleration += after - before
        pose[OLDER, link], pose[OLD, link] = pose[OLD, link], angles[link]
        pose[ANGLE, link], pose[SPEED, link], pose[ACCELERATION, link] = angle, speed, acceleration
        gravity = math.sin(angle)
        for joint in range(link + 1):
            terms[joint, column], terms[joint, column + 1] = acceleration, gravity
        terms[link, column + 2] = 0.5 * (after + before)
        terms[link, column + 3] = np.sign(after + before)
        column += 4
        if link:
            terms[link, column] = after - before
            column += 1
        for inner in range(link):
            sine, cosine = (
                math.sin(angle - pose[ANGLE, inner]),
                math.cos(angle - pose[ANGLE, inner]),
            )
            on_outer = cosine * pose[ACCELERATION, inner] + sine * pose[SPEED, inner] ** 2
            on_inner = cosine * acceleration - sine * speed**2
            for joint in range(link + 1):
                terms[joint, column] = on_outer + (on_inner if joint <= inner else 0.0)
            column += 1
