r"""The actuator's one step function, and the simulator over it.

A command :math:`u` moves the state (play :math:`p`, level :math:`x`, velocity :math:`v`):

.. math::

    p &\leftarrow \operatorname{clip}(p, u - w, u + w) \\
    d &= \operatorname{clip}(a \phi(p) + b, d_{low}, d_{high}) \\
    v &\leftarrow \operatorname{clip}(m v + g (d - x), -s_{fall}, s_{rise}) \\
    x &\leftarrow x + v

The drive :math:`d` is the curve :math:`\phi` under the gain :math:`a` and offset :math:`b` of the
conditions. The share :math:`g` is `RISE` when the drive is above the level and `FALL` otherwise.
A sensor reads the level `LATENCY` rows later, interpolating between rows and clipping to its
range. Kernels get all these numbers in one array, the form, laid out below.
"""

import math

from .._core.arrays import Array
from .._core.kernels import kernel
from ..splines.table import value_at

LATENCY, RISE, FALL, MOMENTUM, MAX_RISE, MAX_FALL, PLAY = range(7)
DRIVE_LOW, DRIVE_HIGH, SENSOR_LOW, SENSOR_HIGH, FORM_SIZE = range(7, 12)

# From trusting the model over a noisy warm-up to trusting its last readings outright.
_TRUSTS = (1e12, 1e2, 1.0, 1e-1, 1e-2, 1e-3, 1e-4, 0.0)


@kernel
def clip(value: float, low: float, high: float) -> float:
    """Return `value` kept between `low` and `high`."""
    return min(max(value, low), high)


@kernel
def take_up(form: Array, play: float, command: float) -> float:
    """Return where the far side of the backlash is after `command`."""
    return clip(play, command - form[PLAY], command + form[PLAY])


@kernel
def saturate(form: Array, drive: float) -> float:
    """Return as much of `drive` as the actuator can give."""
    return clip(drive, form[DRIVE_LOW], form[DRIVE_HIGH])


@kernel
def share(form: Array, gap: float) -> float:
    """Return the part of the `gap` between drive and level that one step adds to the velocity."""
    return float(form[RISE] if gap > 0.0 else form[FALL])


@kernel
def accelerate(form: Array, velocity: float, gap: float) -> float:
    """Return the next velocity."""
    return clip(form[MOMENTUM] * velocity + share(form, gap) * gap, -form[MAX_FALL], form[MAX_RISE])


@kernel
def is_limited(form: Array, velocity: float) -> bool:
    """Tell whether a `velocity` from `accelerate` sits on a rate limit."""
    return bool(velocity == form[MAX_RISE] or velocity == -form[MAX_FALL])


@kernel
def sense(form: Array, level: float, velocity: float) -> float:
    """Return what the sensor will read once the whole rows of the latency have passed."""
    fraction = form[LATENCY] - int(form[LATENCY])
    return clip(level - fraction * velocity, form[SENSOR_LOW], form[SENSOR_HIGH])


@kernel
def step(
    form: Array,
    table: Array,
    play: float,
    level: float,
    velocity: float,
    command: float,
    gain: float,
    offset: float,
) -> tuple[float, float, float]:
    """Return (play, level, velocity) after `command`."""
    play = take_up(form, play, command)
    drive = saturate(form, gain * value_at(table, play) + offset)
    velocity = accelerate(form, velocity, drive - level)
    return play, level + velocity, velocity


@kernel
def run(
    form: Array,
    table: Array,
    commands: Array,
    gains: Array,
    offsets: Array,
    warmup: Array,
    trust: float,
    side: float,
    outputs: Array,
) -> float:
    """Fill `outputs`, correcting the state by a Kalman filter while `warmup` has readings.

    `gains` and `offsets` hold one entry, or one for each command. `trust` is the variance of the
    drive's error over that of the sensor's. `side`, from -1 to 1, is where in the backlash the run
    starts. Returns how badly those two explain `warmup`: minus twice
    the log likelihood, with the sensor's variance at its best value.
    """
    rows, fraction = int(form[LATENCY]), form[LATENCY] - int(form[LATENCY])
    stride = 1 if gains.size > 1 else 0
    play, velocity = commands[0] + side * form[PLAY], 0.0
    level = saturate(form, gains[0] * value_at(table, play) + offsets[0])
    # The covariance of (level, velocity), in units of the sensor's variance.
    xx = xv = vv = squares = spreads = 0.0
    readings = 0
    for row in range(commands.size):
        acting = row - rows
        before = level
        if acting >= 0:
            gain, offset = gains[acting * stride], offsets[acting * stride]
            play, level, velocity = step(
                form, table, play, level, velocity, commands[acting], gain, offset
            )
        if row < warmup.size:
            g = share(form, level - before)
            pull, keep = (0.0, 0.0) if is_limited(form, velocity) else (g, form[MOMENTUM])
            if acting < 0:
                pull = keep = 0.0
            cross = keep * xv - pull * xx
            vv = keep * keep * vv - 2.0 * keep * pull * xv + pull * pull * xx + trust
            xx, xv = xx + 2.0 * cross + vv, cross + vv
            if math.isfinite(warmup[row]):
                if readings == 0:
                    level, velocity, xx, xv = warmup[row], 0.0, 1.0, 0.0
                    vv = 1.0 + trust / (1.0 - form[MOMENTUM] ** 2)
                else:
                    error = warmup[row] - sense(form, level, velocity)
                    on_level, on_velocity = xx - fraction * xv, xv - fraction * vv
                    spread = 1.0 + on_level - fraction * on_velocity
                    level += on_level / spread * error
                    velocity += on_velocity / spread * error
                    xx -= on_level * on_level / spread
                    xv -= on_level * on_velocity / spread
                    vv -= on_velocity * on_velocity / spread
                    squares += error * error / spread
                    spreads += math.log(spread)
                readings += 1
        outputs[row] = sense(form, level, velocity)
    return spreads + max(readings - 1, 0) * math.log(squares + 1e-300)


@kernel
def simulate(
    form: Array,
    table: Array,
    commands: Array,
    gains: Array,
    offsets: Array,
    warmup: Array,
    outputs: Array,
) -> None:
    """Fill `outputs` by `run`, at the likeliest trust and the expected side of the backlash."""
    trust, side = _TRUSTS[0], 0.0
    if warmup.size > 3:
        first, reach = commands[: warmup.size], 2 if form[PLAY] else 0
        least, chances, moment = math.inf, 0.0, 0.0
        for trial in _TRUSTS:
            for place in range(-reach, reach + 1):
                cost = run(form, table, first, gains, offsets, warmup, trial, place / 2, outputs)
                if cost < least:
                    fading = math.exp((cost - least) / 2.0)
                    trust, least, chances, moment = trial, cost, chances * fading, moment * fading
                chances += math.exp((least - cost) / 2.0)
                moment += math.exp((least - cost) / 2.0) * place / 2
        side = moment / chances if chances > 0.0 else 0.0
    run(form, table, commands, gains, offsets, warmup, trust, side, outputs)
    for row in range(warmup.size):
        if not math.isnan(warmup[row]):
            outputs[row] = warmup[row]
