import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from knotwise import ArgumentError, LogError
from knotwise.logs import Label, Labels, Log

NAN = np.nan


def test_a_log_is_an_immutable_picklable_copy():
    command, volts = np.arange(3.0), np.full(3, 12.0)
    log = Log(command, command, 0.1, conditions={"volts": volts})
    command[0] = volts[0] = 9
    for same in (log, pickle.loads(pickle.dumps(log))):
        assert (same.command[0], same.output[0], same.conditions["volts"][0]) == (0, 0, 12)
        with pytest.raises(ValueError, match="read-only"):
            same.output[0] = 1
        with pytest.raises(AttributeError):
            same.dt = 1
    assert repr(log) == "<Log: command -> output, 3 rows, every 0.1 s, given volts>"


def test_series_are_taken_by_position_and_name_the_signals():
    command = pd.Series([1, None, 3], index=[9, 2, 5], name="pwm [%]", dtype="Int64")
    output = pd.Series([True, None, False], index=list("abc"), name="on", dtype="boolean")
    log = Log(command, output)
    assert_array_equal([log.command, log.output], [[1, 1, 3], [1, NAN, 0]])
    assert log.labels == Labels(Label("pwm", "%"), Label("on"))
    assert (log.dt, log.time) == (None, None)


def test_masked_values_are_no_reading():
    assert_array_equal(Log([1, 2], np.ma.array([5, 6], mask=[0, 1])).output, [5, NAN])


@pytest.mark.parametrize(
    "time",
    [
        pd.date_range("2024-03-31 01:59:59.5", periods=4, freq="250ms", tz="Europe/Berlin"),
        pd.Series(pd.to_timedelta([0, 250, 500, 750], unit="ms")),
        [datetime.datetime(2024, 1, 1, microsecond=250_000 * k) for k in range(4)],
        [datetime.timedelta(seconds=k / 4) for k in range(4)],
    ],
)
def test_time_may_be_date_times_or_durations(time):
    log = Log(range(4), range(4), time=time)
    assert_array_equal(log.time, [0, 0.25, 0.5, 0.75])
    assert log.dt == 0.25


def test_gaps_hold_and_rows_before_the_first_command_go():
    log = Log([NAN, 1, NAN, 2], [9, 5, NAN, 7], conditions={"v": [NAN, NAN, 3, NAN]})
    assert_array_equal([log.command, log.output], [[1, 1, 2], [5, NAN, 7]])
    assert_array_equal(log.conditions["v"], [3, 3, 3])
    assert log.notes[0] == "Dropped 1 row before the first command (row 0)."
    assert log.notes[1] == "Held the last value in 1 row where the command is empty (row 2)."


def test_conditions_follow_the_order_of_the_labels():
    labels = Labels(conditions=(Label("b", "V"), Label("a")))
    log = Log([0, 1], [0, 1], conditions={"A": [1, 2], "b": [3, 4]}, labels=labels)
    assert_array_equal(log.grid().conditions, [[3, 1], [4, 2]])


def test_a_slice_keeps_the_period_and_cuts_every_signal():
    rows = np.arange(10.0)
    part = Log(rows, np.c_[rows, -rows], time=rows / 2, conditions={"v": rows})[-3:-1]
    assert (len(part), part.dt) == (2, 0.5)
    assert_array_equal(part.output, [[7, -7], [8, -8]])
    assert_allclose([part.time, part.conditions["v"]], [[3.5, 4], [7, 8]])


def test_a_shuffled_table_keeps_its_rows_but_has_no_grid():
    time = np.random.default_rng(0).permutation(40)
    log = Log(time, time, time=time)
    assert_array_equal(log.command, time)
    with pytest.raises(LogError, match="not in order"):
        log.grid()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([1, 2], [1, 2, 3]), LogError, "2 rows but output has 3"),
        (([], []), LogError, "no rows"),
        (([NAN, NAN], [1, 2]), LogError, "command has no values"),
        (([1, 2], [1, np.inf]), LogError, "output is infinite at row 1"),
        ((["a", "b"], [1, 2]), ArgumentError, "numbers only"),
        (([[1, 2], [3, 4]], [1, 2]), ArgumentError, "shape"),
        ((1.0, 2.0), ArgumentError, "shape"),
        (([1, 2], [1, 2], 0), ArgumentError, "dt must be"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        Log(*arguments)


def test_labels_match_whatever_the_case_space_or_unit():
    label = Label.parse(" Signal[µs] ")
    assert label == Label("Signal", "µs")
    assert all(map(label.matches, ["signal", " SIGNAL ", "Signal (ms)", str(label)]))
    assert not label.matches("signal 2")


@pytest.mark.parametrize("copy", [True, False])
def test_arrays_are_shared_only_on_request(copy):
    values = np.arange(5.0)
    log = Log(values, values, time=values, conditions={"volts": values}, copy=copy)
    for signal in (log.command, log.output, log.time, log.conditions["volts"]):
        assert np.shares_memory(signal, values) != copy


@pytest.mark.parametrize("row", [2**15, 2**15 + 1, 99_990])
def test_one_pause_anywhere_in_a_long_log_leaves_its_period(row):
    time = np.arange(100_000) / 100
    time[row:] += 500
    assert Log(time, time, time=time).dt == 0.01
