"""Learning a curve and its lag from the motion that they cause, with no force sensor.

For a given pole the sensors are linear in the curve's coefficients, and in each run's initial
force and state. So basis rows go through the lag and the mechanics, and the rest is least squares.
The mechanics run as a Kalman predictor: at a low gain that is their free run, and at a higher one
it forgets pushes from outside and keeps unstable mechanics bounded.
"""

from .fit import fit_through_mechanics

__all__ = ["fit_through_mechanics"]
