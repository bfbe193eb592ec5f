"""The work of one step that is not the quadratic program."""

import math

from .._core.arrays import Array
from .._core.kernels import kernel, summing_kernel
from ..actuators import control
from ..actuators.step import FALL, MOMENTUM, RISE, clip, saturate, share


@summing_kernel
def prepare(
    memory: Array,
    estimate: Array,
    filter_: Array,
    table: Array,
    bounds: Array,
    sensors: Array,
    target: float,
) -> float:
    """Correct `estimate` with `sensors`, and fill `bounds` on the program's rows.

    `filter_[0]` holds the sensors' rows and `filter_[1]` their gains. `table` has a column for each
    row of the program: its slopes in the state, then in the target, then its low and high limits.
    Returns the most that a row is outside its limits under the regulator alone.
    """
    size = estimate.size - 1
    for sensor in range(sensors.size):
        error = sensors[sensor]
        for i in range(size):
            error -= filter_[0, sensor, i] * estimate[i]
        bounds[0, sensor] = error if math.isfinite(error) else 0.0
    for sensor in range(sensors.size):
        for i in range(size + 1):
            estimate[i] += filter_[1, sensor, i] * bounds[0, sensor]
    gain, offset = memory[control.GAIN], memory[control.OFFSET]
    least = saturate(memory, gain * memory[control.LEAST] + offset)
    most = saturate(memory, gain * memory[control.MOST] + offset)
    estimate[size] = clip(estimate[size], 2.0 * (least - most), 2.0 * (most - least))

    for row in range(table.shape[1]):
        bounds[2, row] = table[size, row] * target
    for i in range(size):
        for row in range(table.shape[1]):
            bounds[2, row] += table[i, row] * estimate[i]
    excess = -math.inf
    for row in range(table.shape[1]):
        low, high = table[size + 1, row], table[size + 2, row]
        if low == high:  # Only the drive's rows: its range moves with the offset.
            low, high = least + estimate[size], most + estimate[size]
        bounds[0, row], bounds[1, row] = low - bounds[2, row], high - bounds[2, row]
        excess = max(excess, bounds[0, row], -bounds[1, row])
    return excess


@kernel
def finish(
    memory: Array, estimate: Array, dynamics: Array, work: Array, level: float, drive: float
) -> float:
    """Return the command for `drive`, and advance `estimate` by what that command really does.

    `dynamics` is the system's a with b as its last column, and `level` an index into `estimate`.
    """
    size, index, table = estimate.size - 1, int(level), control.table_in(memory)
    usual, offset = math.sqrt(memory[RISE] * memory[FALL]), estimate[size]
    own, velocity = estimate[index] - offset, estimate[index + 1]
    push = usual * (drive - estimate[index])
    wanted = own + push / share(memory, push) if math.isfinite(push) else own
    command = control.command_for(memory, table, wanted)
    memory[control.LEVEL], memory[control.VELOCITY] = own, velocity
    control.apply(memory, table, command)
    drive = estimate[index] + (memory[control.VELOCITY] - memory[MOMENTUM] * velocity) / usual
    for i in range(size):
        work[i] = dynamics[i, size] * drive
        for j in range(size):
            work[i] += dynamics[i, j] * estimate[j]
    for i in range(size):
        estimate[i] = work[i]
    return command
