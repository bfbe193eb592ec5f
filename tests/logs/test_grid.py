import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from knotwise import LogError
from knotwise.logs import Log

ROWS = np.arange(1000.0)
JITTER = np.random.default_rng(0).uniform(-1, 1, 1000)


def timed(time):
    return Log(np.arange(len(time)), np.arange(len(time)), time=time)


@pytest.mark.parametrize(
    ("time", "dt"),
    [
        (ROWS * 0.01, 0.01),
        (1.7e9 + ROWS * 0.01, 0.01),
        (ROWS / 1024, 1 / 1024),
        ((ROWS + 0.35 * JITTER) * 0.01, 0.01),
        (np.floor((ROWS + 3) / 10), 0.1),
        (np.floor(ROWS * 1.5) * 0.01, 0.015),
        (np.r_[ROWS, ROWS + 5e4] * 0.02, 0.02),
        (np.r_[ROWS, ROWS] * 0.02, 0.02),
    ],
    ids=["clean", "unix", "binary", "jitter", "coarse", "rounded", "pause", "restart"],
)
def test_a_steady_clock_gives_its_exact_period_and_no_copy(time, dt):
    log = timed(time)
    grid = log.grid()
    assert log.dt == dt
    assert grid.samples is None
    assert np.shares_memory(grid.output, log.output)
    assert_array_equal(grid.edges, np.arange(0, len(time) + 1, 1000))


def test_bursts_give_the_mean_period():
    log = timed(ROWS // 20 * 0.2 + ROWS % 20 * 1e-4 + 4e-5 * JITTER)
    assert log.dt == 0.01
    assert len(log.grid().edges) == 2


def test_lost_samples_are_gaps_with_the_command_held():
    kept = np.delete(np.arange(1000), [5, 300, 301, 302])
    log = Log(kept, kept, time=(kept + 0.05 * JITTER[kept]) * 0.01)
    grid = log.grid()
    assert log.dt == 0.01
    assert_array_equal(grid.samples, kept)
    assert_array_equal(grid.command[299:304], [299, 299, 299, 299, 303])
    assert_array_equal(grid.output, np.where(np.isin(ROWS, kept), ROWS, np.nan))


@pytest.mark.parametrize("row", [0, 1, 50, 98, 99])
@pytest.mark.parametrize("stamp", [-1e3, 1e9, np.nan])
def test_a_stray_stamp_is_dropped_and_reported(row, stamp):
    time = ROWS[:100].copy()
    time[row] = stamp
    log = timed(time)
    assert_array_equal(log.command, np.delete(ROWS[:100], row))
    assert log.dt == 1
    assert f"(row {row})" in log.notes[0]


def test_a_short_run_of_strays_is_dropped():
    log = timed(np.where(np.isin(ROWS, [40, 41]), 0, ROWS))
    assert_array_equal(log.command, np.delete(ROWS, [40, 41]))


def test_newest_first_is_reversed():
    assert_array_equal(timed([3, 2, 1, 0]).command, [3, 2, 1, 0])


def test_irregular_rows_keep_their_timing():
    time = np.cumsum(1 + 0.8 * JITTER)
    time -= time[0]
    grid = Log(np.arange(1000) // 5, time, time=time).grid(1.0)
    read = np.flatnonzero(~np.isnan(grid.output[:-1]))
    assert_allclose(grid.output[read], read, atol=1e-9)
    lateness = np.flatnonzero(np.diff(grid.command)) + 1 - time[5::5]
    assert np.abs(lateness).max() <= 0.5
    assert abs(lateness.mean()) < 0.05


def test_a_change_of_rate_is_not_taken_for_jitter():
    time = np.cumsum(np.where(ROWS < 500, 0.9, 1.1)) - 0.9
    grid = Log(time, time, time=time).grid(1.0)
    assert_allclose(grid.output[:-1], np.arange(len(grid.output) - 1), atol=1e-9)


def test_a_slow_sensor_gains_no_readings():
    slow = np.where(ROWS % 20 == 0, 1.0, np.nan)
    grid = Log(ROWS, np.c_[ROWS, slow], time=np.cumsum(1 + 0.8 * JITTER)).grid()
    assert np.isfinite(grid.output[:, 1]).sum() == 50


def test_another_period():
    log = Log([0, 1, 2, 3, 4], [5, 6, 7, 8, 9], 0.1)
    assert_array_equal(log.grid(0.05).command[:4], [0, 0, 1, 1])
    assert_array_equal(log.grid(0.05).output[:4], [5, np.nan, 6, np.nan])
    assert_array_equal(log.grid(0.2).command, [0, 2, 4])
    assert_allclose(log.grid(0.2).output, [5, 7, 9])
    with pytest.raises(LogError, match="too few for a period"):
        log.grid(1e-9)


@given(
    st.lists(st.sampled_from([0, 0.3, 1, 1, 1, 1, 1.01, 2, 7, 1e6, -50]), min_size=1, max_size=60),
    st.sampled_from([0.5, 1, 3.3]),
)
def test_any_clock_gives_a_consistent_grid(steps, factor):
    log = timed(np.cumsum([0, *steps]))
    if log.dt is None:
        return
    grid = log.grid(log.dt * factor)
    assert grid.edges[0] == 0
    assert grid.edges[-1] == len(grid.command) == len(grid.output) <= 60 * len(log)
    assert (np.diff(grid.edges) > 0).all()
    assert np.isin(grid.command, log.command).all()
    assert np.isfinite(grid.output[slice(None) if grid.samples is None else grid.samples]).all()
