import json
from pathlib import Path

import pytest

import knotwise as kw


@pytest.fixture(autouse=True)
def loaded(run, rewrite, motor):
    """Save the example's model, and its log with a payload from row 400 to row 700."""
    run("fit motor.csv --dynamics lag --save m.json")
    model, lost = kw.load("m.json"), [0.0]
    for row, command in enumerate(kw.read_log(motor).command):
        drag = 0.3 * model.curve(command) * (400 <= row < 700)
        lost.append(lost[-1] + (1 - model.pole) * (drag - lost[-1]))
    rewrite("run.csv", "t,duty,speed", lambda t, u, y: (t, u, y - lost.pop(0)))


def test_monitor_says_when_and_how(run):
    found = json.loads(run("monitor m.json run.csv --dt 0.02 --json").stdout)
    _, change, back = found["spells"]
    assert (found["changes"], change["law"], back["law"], back["known"]) == (2, 1, 0, True)
    assert (change["start"], back["start"]) == pytest.approx((400, 700), abs=30)
    assert change["time"] == pytest.approx(0.02 * change["start"])
    assert change["change"]["gain"] == pytest.approx(0.7, abs=0.04)
    text = run("monitor m.json run.csv --dt 0.02").stdout
    assert f"(row {change['start']})" in text
    assert "Returned to the first model: gain up" in text
    assert f"model error {found['events'][0]['model_error']:.3g}" in text


def test_steady_log_has_no_change(run):
    assert run("monitor m.json motor.csv").stdout.startswith("motor.csv: no change\n")


def test_only_an_earlier_plot_is_replaced(run, motor):
    run("monitor m.json run.csv --plot run.png --report run.html")
    assert "Changed to law 1" in Path("run.html").read_text(encoding="utf-8")
    run("monitor m.json run.csv --plot run.png")
    photo = Path("run.png").read_bytes().replace(b"knotwise", b"a camera")
    assert photo.startswith(b"\x89PNG")
    Path("photo.png").write_bytes(photo)
    assert "would be lost" in run("monitor m.json run.csv --plot photo.png", 2).stderr
    assert Path("photo.png").read_bytes() == photo


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run.csv m.json", "not a knotwise file"),
        ("m.json run.csv --prior m.json", "'prior' is needed"),
        ("m.json run.csv --report run.csv", "one of the inputs"),
        ("m.json run.csv --plot run.svg", "End its name with .png"),
    ],
)
def test_mistakes_are_explained(run, line, message):
    assert message in run(f"monitor {line}", 2).stderr
