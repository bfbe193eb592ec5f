"""The layout of one channel's state. Outputs are scaled so that the first curve spans -1 to 1."""

import numpy as np

CELLS = 28
SIZE = CELLS + 3
"""A law is the logarithm of a factor on the lag's speed, then this many coefficients."""

LEVEL, VELOCITY, OFFSET, SPEED, CURVE = range(5)
STATES = CURVE + SIZE
"""The learner's filter covers the device's state, a passing offset of the drive, and the law."""

WINDOW = 24
"""How many rows can be replayed once a change has been recognised."""
MODES = 10
EVENTS = 16

ALARM, RECALL, NEW_MODEL, REPAIR, REJECTION = range(5)

EVENT = np.dtype(
    [("step", "i8"), ("kind", "i8"), ("model", "i8"), ("since", "i8"), ("split", "f8", 3)]
)

LAW = np.dtype([("mean", "f8", 1 + SIZE), ("spread", "f4", 1 + SIZE)])

RIVAL = np.dtype(
    [
        ("law", LAW),
        ("number", "i8"),  # Of the stored model, or -1 in an empty slot.
        ("used", "i8"),  # The last step at which it was in control.
        ("visits", "i8"),
        ("mean", "f8", 3),
        ("covariance", "f8", (3, 3)),
        ("odds", "f8"),  # The logarithm of its probability over the learner's.
        ("age", "i8"),  # The rows since the change that it supposes.
        ("split", "f8", 3),
    ]
)
"""The supposition that the device has lately switched to a stored law, or to an unknown one."""

ROW = np.dtype(
    [(name, "f4") for name in ("level", "velocity")]
    + [(name, "f8") for name in ("position", "gain", "offset", "reading")]
)

CHANNEL = np.dtype(
    [
        ("mean", "f8", STATES),
        ("covariance", "f8", (STATES, STATES)),
        ("work", "f8", STATES),
        ("recent", LAW),  # Two earlier copies of the learner's law. Only the older is ever stored,
        ("older", LAW),  # since the newest rows may come from after a change.
        ("previous", LAW),  # The law that last lost control.
        ("origin", "f8", SIZE),  # The mean of an unknown curve,
        ("modes", "f4", (MODES, SIZE)),  # and the factors of its covariance.
        ("events", EVENT, EVENTS),
        *[
            (name, "f8")
            for name in (
                *("centre", "half", "rise", "fall", "probe"),
                *("origin_speed", "speed_spread", "roughness"),
                *(
                    "noise",
                    "noise_rows",
                    "spike_chance",
                    "drift",
                    "trend",
                    "anchor",
                    "misfit",
                    "last_reading",
                ),
            )
        ],
        *[
            (name, "i8")
            for name in (
                *("step", "event_count", "model_count"),
                "slot",  # Where the law in control is stored, or -1 while it is on trial.
                "resting",  # Whether the next reading is the first since a start.
                "still",  # The rows for which the command has stayed near `anchor`.
                "dwell",  # The informative rows since it took control.
                *("strays", "repeats", "short_repeats"),
            )
        ],
    ]
)
