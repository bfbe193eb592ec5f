import shutil
from pathlib import Path

import pytest

import knotwise as kw


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--save motor.csv", "one of the inputs"),
        ("--report soft.html", "one of the inputs"),
        ("--save hard.json", "one of the inputs"),
        ("--test other.csv --report ./other.csv", "one of the inputs"),
        ("--save out --report folder/../out", "also the path of --save"),
        ("--save other.csv", "holds a log"),
        ("--save misnamed.json", "holds a log"),
        ("--report lost/motor.html", "lost does not exist"),
        ("--save folder", "is a folder"),
        ("--save loop", "loop"),
    ],
)
def test_harmful_paths_are_refused_before_any_work(run, motor, options, words):
    for name in ("other.csv", "misnamed.json"):
        shutil.copy(motor, name)
    Path("soft.html").symlink_to(motor)
    Path("hard.json").hardlink_to(motor)
    Path("loop").symlink_to("loop")
    Path("folder").mkdir()
    before = contents()
    (message,) = run(f"fit motor.csv {options}", status=2).stderr.splitlines()
    assert words in message
    assert contents() == before


def test_earlier_outputs_are_replaced_whatever_their_names(run):
    run("fit motor.csv --dynamics lag --save model --report page")
    run("fit motor.csv --dynamics lag --dt 1 --save model --report page")
    assert kw.load("model").dt == 1.0


def test_nothing_is_written_if_the_report_fails(run, monkeypatch):
    def fail(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("knotwise.cli.learning.make_report", fail)
    Path("motor.json").write_text("old")
    before = contents()
    result = run("fit motor.csv --save motor.json --report motor.html", status=130)
    assert result.stderr.endswith("Interrupted.\n")
    assert contents() == before
