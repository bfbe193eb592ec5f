import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from knotwise import LogError
from knotwise.logs import Label, limits, read_log
from knotwise.logs.formats import pieces, text

PLAIN = "time,pwm,rpm\n0,10,1.5\n0.5,20,2.25\n1,30,1234.5\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "motor.csv"

    def read(content, saved_as="utf-8", **options):
        path.write_bytes(content.encode(saved_as))
        return read_log(path, **{"command": "pwm", "output": "rpm", **options})

    return read


SAME_AS_PLAIN = {
    "plain": PLAIN,
    "no line end": PLAIN.rstrip(),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n").upper(),
    "typeset minus": PLAIN.replace("\n0,10", "\n\u22120,10"),
    "old mac": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(",", "\t"),
    "padded": PLAIN.replace(",", " , "),
    "trailing commas": PLAIN.replace("\n", ",\n") + ",,,\n",
    "german": "sep=;\nZeit;PWM;rpm\n0;10;1,5\n0,5;20;2,25\n1;30;1.234,5\n",
    "quoted commas": '"time","pwm","rpm"\n0,10,"1,5"\n"0,5",20,"2,25"\n1,30,"1 234,5"\n',
    "grouped": PLAIN.replace("1234.5", '"1,234.5"'),
    "titles": "Motor test\nRate,100\nOperator,Ada,Lab\n\n" + PLAIN + "End of log\nTotal,60,1238\n",
    "comments": "# a, b, c\n" + PLAIN.replace("0.5,", "// stop\n\n#9,9,9\n0.5,"),
    "commented header": "# Motor test\n# " + PLAIN.replace(",", " "),
    "repeated header": PLAIN.replace("0.5,", "time,pwm,rpm\n0.5,"),
    "units below": "time,pwm,rpm\nms,-,[1/min]\n0,10,1.5\n500,20,2.25\n1000,30,1234.5\n",
    "unit in name": "elapsedTime_us,pwm,rpm\n0,10,1.5\n500000,20,2.25\n1000000,30,1234.5\n",
    "broken heading": PLAIN.replace("time", '"time\n(s)"'),
    "ragged": "time,pwm,rpm,note\n0,10,1.5\n0.5,20,2.25,a,b\n1,30,1234.5,c\n",
    "aligned": " Time (s)   pwm   rpm [1/min]\n  0.0   10      1.5\n  0.5   20     2.25\n"
    "  1.0   30   1234.5\n",
    "aligned with tabs": "time\tpwm\trpm\n0\t\t10\t1.5\n0.5\t20\t2.25\n1\t\t30\t1234.5\n",
    "left over from an earlier run": "0,1234.5\n" + PLAIN,
    "zero fill": PLAIN + "\0" * 99,
}


@pytest.mark.parametrize("form", SAME_AS_PLAIN)
def test_tables_as_people_save_them(read, form):
    log = read(SAME_AS_PLAIN[form])
    assert_array_equal([log.command, log.output], [[10, 20, 30], [1.5, 2.25, 1234.5]])
    assert log.dt == 0.5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    log = read(PLAIN.replace("rpm", "rpm (°/µs)"), encoding)
    assert log.labels.output == Label("rpm", "°/µs")


def test_columns_without_a_header_go_by_number(read):
    log = read("1 5\n2 6\n3 7\n", command="column 2", output="1")
    assert_array_equal([log.command, log.output], [[5, 6, 7], [1, 2, 3]])


def test_sensors_at_different_rates(read):
    log = read("pwm,a,b,v\n,1,,\n5,2,n/a,12\n,,8,\n6,4\n", output=["a", "b"], conditions="V")
    assert_array_equal(log.output, [[2, np.nan], [np.nan, 8], [4, np.nan]])
    assert_array_equal([log.command, log.conditions["v"]], [[5, 5, 6], [12, 12, 12]])
    assert "before the first command (line 2)" in log.notes[0]
    again = read("pwm,b,a\n1,2,3\n4,5,6\n", output=str(log.labels.output))
    assert_array_equal(again.output, [[3, 2], [6, 5]])


def test_an_aligned_gap_stays_in_its_column(read):
    log = read("pwm   rpm   amps\n 10   1.5    0.1\n 20          0.2\n 30   3.5    0.3\n")
    assert_array_equal(log.output, [1.5, np.nan, 3.5])


@pytest.mark.parametrize("cut", ["9", "9,", "9,1", "9,19,", "9,19,-", "9,19,2", "9,19,29.2"])
def test_a_cut_last_line_is_dropped_and_reported(read, cut):
    log = read("time,pwm,rpm\n" + "".join(f"{k},1{k},2{k}.25\n" for k in range(9)) + cut)
    assert len(log) == 9
    assert log.notes == ("Dropped the last line, which was cut short (line 11).",)


@pytest.mark.parametrize(
    "stamps",
    [
        ["2024-02-29T23:59:59.5Z", "2024-03-01T01:00:00+01:00", "2024-02-29T19:00:00.5-05:00"],
        ["2019-11-05 17:14:08:505", "2019-11-05 17:14:09:5", "2019-11-05 17:14:09:505"],
        ["01.02.2024 23:59:59,5", "02.02.2024 00:00:00,0", "02.02.2024 00:00:00,5"],
        ["1/2/24 11:59:59.5 PM", "1/3/24 12:00:00 AM", "1/3/24 12:00:00.5 AM"],
        ["31-Mar-2024 23:59:59.5", "1 April 2024 00:00:00", "Apr 1, 2024 0:00:00.5"],
        ["23:59:59.5", "00:00:00.0", "00:00:00.5"],
        ["14:59.5", "15:00.0", "15:00.5"],
        ["1700000000000", "1700000000500", "1700000001000"],
        ["17800", "18300", "18800"],
    ],
)
def test_time_stamps(read, stamps):
    log = read("Timestamp;pwm;rpm\n" + "".join(f"{stamp};1;2\n" for stamp in stamps))
    assert_allclose(np.diff(log.time), 0.5)


def test_a_guessed_time_unit_is_reported_and_can_be_overridden(read):
    content = "time,pwm,rpm\n0,1,2\n600,2,3\n1200,3,4\n"
    assert "taken as milliseconds" in read(content).notes[0]
    assert (read(content, time_unit="s").dt, read(content, time_unit="s").notes) == (600, ())
    assert (read(content, dt=2).dt, read(content, dt=2).time) == (2, None)


def test_a_temperature_is_not_taken_for_time(read):
    assert read("T,pwm,rpm\n20.1,1,2\n20.2,2,3\n20.4,3,4\n").dt is None
    assert read("T,U,Y\n0,1,2\n0.5,2,3\n", command=None, output=None).dt == 0.5


def test_spreadsheet_serial_dates(read):
    rows = "".join(f"{45000.5 + k / 86400:.10f},1,2\n" for k in range(20))
    assert read("time,pwm,rpm\n" + rows).dt == 1


@pytest.mark.parametrize(
    ("header", "command", "output"),
    [("time,rpm,pwm", "pwm", "rpm"), ("input,other,output", "input", "output")],
)
def test_clear_headings_need_no_flags(read, header, command, output):
    labels = read(f"{header}\n0,1,2\n1,3,4\n", command=None, output=None).labels
    assert (labels.command.name, labels.output.name) == (command, output)


@pytest.mark.parametrize("header", ["time,a,b", "pwm,rpm,amps", "setpoint,input,output"])
def test_unclear_headings_are_listed(read, header):
    with pytest.raises(LogError, match=f"{header.replace(',', ', ')}.*--command and --output"):
        read(f"{header}\n0,1,2\n1,3,4\n", command=None, output=None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("time,pwm,rpm\n", "no rows of numbers"),
        (PLAIN.replace("rpm", "rpms"), "no column 'rpm'. Did you mean rpms"),
        (PLAIN.replace("2.25", "oops"), "line 3, column rpm: 'oops' is not a number"),
        (PLAIN.replace("1.5", "oops"), "line 2, column rpm: 'oops' is not a number"),
        (PLAIN.replace("0.5,", "#DIV/0!,"), "line 3, column time: '#DIV/0!'"),
        (PLAIN.replace("2.25", "inf"), "infinite at line 3"),
        (PLAIN.replace("time", "time (ticks)"), "time_unit="),
        ("pwm\trpm\n1\t1,250\n2\t2,500\n", "line 2, column rpm: '1,250' could be 1.250 or 1250"),
        ("pwm,rpm\n1,1,5\n2,2,5\n", "line 2: 3 cells stand under 2 names"),
        ("pwm,rpm (a),rpm (b)\n1,2,3\n4,5,6\n", "2 columns that 'rpm' could mean"),
        ("time,pwm,rpm\n14:08,1,2\n14:09,2,3\n", "line 2, column time: '14:08'"),
        ("time,pwm,rpm\n2024-02-28,1,2\n2024-02-30,2,3\n", "line 3, column time: '2024-02-30'"),
        ("time,pwm,rpm\n0,1,\n1,2,\n", "rpm has no values"),
    ],
)
def test_bad_input_names_file_place_and_remedy(read, content, message):
    with pytest.raises(LogError, match=f"motor.csv.*{message}"):
        read(content)


def test_the_decimal_mark_can_be_given(read):
    content = "pwm\trpm\n1\t1,250\n2\t2,500\n"
    assert_array_equal(read(content, decimal=",").output, [1.25, 2.5])
    assert_array_equal(read(content, decimal=".").output, [1250, 2500])


@pytest.mark.parametrize("separator", [",", ";", "   "])
@pytest.mark.parametrize("ending", ["\n", "\r\r\n", ",\n"])
def test_the_fast_path_matches_reading_line_by_line(read, monkeypatch, separator, ending):
    lines = [f"00:{k // 60:02}:{k % 60:02},{k},{'nan' if k % 7 else k / 4}" for k in range(3000)]
    for at, odd in enumerate(["#0:0:0,1,2", "", ",,", "time,pwm,rpm", "Stalled", "0:0:0,7,7"], 1):
        lines.insert(400 * at, odd)
    content = ending.join(["time,pwm,rpm", *lines, "00:50:0"]).replace(",", separator)
    content = content.replace(".", ",") if separator == ";" else content
    monkeypatch.setattr(text, "_SHORT", 10**9)
    slow = read(content)
    monkeypatch.setattr(text, "_SHORT", 0)
    monkeypatch.setattr(pieces, "_LENGTH", 2000)
    fast = read(content)
    assert_array_equal([fast.time, fast.command], [np.arange(3000)] * 2)
    assert_array_equal(fast.output, slow.output)
    assert fast.notes == slow.notes
    line = content.replace("\r\n", "\n").replace("\r", "\n").partition("2222")[0].count("\n") + 1
    with pytest.raises(LogError, match=f"line {line}, column pwm: 'x'"):
        read(content.replace("2222", "x"))


@pytest.mark.parametrize("tail", ["", "Total,1,2\n", "\n" * 400, "59999,7", "\0" * 512])
def test_a_long_file_is_read_whole_and_in_order(read, tail):
    # The first rows are the widest, so the file holds more rows than its top suggests.
    rows = [f"{k},{k % 9},{-k}{'.' + '0' * 200 if k < 1500 else ''}\n" for k in range(200_000)]
    log = read("".join(["time,pwm,rpm\n", *rows, tail]))
    assert_array_equal([log.time, -log.output], [np.arange(200_000)] * 2)
    assert log.dt == 1
    assert any("line 200002" in note for note in log.notes) == bool(tail.strip("\n\0"))


def test_size_limits(read, monkeypatch):
    with pytest.raises(LogError, match="characters in a line"):
        read("1," * 2**20)
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with pytest.raises(LogError, match="the limit is 2 rows"):
        read(PLAIN)


def test_a_small_file_needs_no_heavy_import(tmp_path):
    (tmp_path / "a.csv").write_text(PLAIN)
    program = "import sys, knotwise; knotwise.read_log('a.csv'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert {"pandas", "scipy", "numba", "pyarrow"}.isdisjoint(modules.split())


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=9),
    st.sampled_from([",", ";", "\t", " ", "|"]),
)
def test_numbers_come_back_exactly(read, values, separator):
    rows = "".join(f"{k}{separator}{value!r}\n" for k, value in enumerate(values))
    assert_array_equal(read(f"pwm{separator}rpm\n{rows}").output, values)


@given(st.text('0123456789,;.:-\t \n"#e', max_size=80))
def test_any_text_reads_or_gets_an_explanation(read, junk):
    try:
        assert len(read(PLAIN + junk)) > 0
    except LogError as error:
        unexpected = error.__cause__
    else:
        unexpected = None
    assert unexpected is None
