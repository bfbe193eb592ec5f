import json
import subprocess
import sys
from pathlib import Path

import pytest

import knotwise as kw


def test_example_is_what_its_script_simulates(motor):
    script = Path(__file__).parents[2] / "examples" / "simulate_motor.py"
    assert subprocess.check_output([sys.executable, script], text=True) == motor.read_text()


def test_fit_recovers_the_example_and_writes_both_files(run):
    result = run("fit motor.csv --save motor.json --report motor.html --json")
    figures = json.loads(result.stdout)
    assert figures["rmse"] == pytest.approx(2.5, rel=0.1)
    assert figures["time_constant"] == pytest.approx(0.12, rel=0.03)
    assert "test_rmse" not in figures
    assert figures["rmse"] == kw.load("motor.json").score(kw.read_log("motor.csv"))
    assert "Free run on held-out data" in Path("motor.html").read_text(encoding="utf-8")
    assert "motor.csv: Took duty (%) as the command" in result.stderr


def test_test_logs_are_pooled_and_score_agrees(run, rewrite):
    rewrite("high.csv", "t,duty,speed", lambda t, u, y: (t, u, y + 10))
    rewrite("low.csv", "t,duty,speed", lambda t, u, y: (t, u, y - 20))
    fitted = run("fit motor.csv --test high.csv --test low.csv --save m.json --json")
    scored = json.loads(run("score m.json high.csv low.csv --json").stdout)
    assert json.loads(fitted.stdout)["test_rmse"] == scored["rmse"]
    assert [log["rmse"] for log in scored["logs"]] == pytest.approx([10.3, 20.2], rel=0.05)
    assert "all logs" in run("score m.json high.csv low.csv").stdout


def test_options_reach_the_fit(run, rewrite):
    rewrite("a.csv", "a,b,c,d", lambda t, u, y: (u, y, 12 + t % 1, t % 2))
    columns = "fit a.csv --command a --output b --save m.json"
    run(f"{columns} --dt 0.5 --dynamics lag --saturation -280 inf --condition c --condition d")
    model = kw.load("m.json")
    assert (model.dt, model.saturation) == (0.5, (-280.0, None))
    assert [label.name for label in model.labels.conditions] == ["c", "d"]
    rewrite("a.csv", "a,b", lambda t, u, y: (u, u**3))
    run(f"{columns} --static")
    assert kw.load("m.json").is_static


def test_score_reads_the_models_columns_unless_told_otherwise(run, rewrite):
    rewrite("odd.csv", "tick,a,b", lambda t, u, y: (1000 * t, u, y))
    fitted = run(
        "fit odd.csv --command a --output b --time tick --time-unit ms --save m.json --json"
    )
    rewrite("bare.csv", "b,a", lambda t, u, y: (y, u))
    for log in (
        "odd.csv --time-unit ms",
        "bare.csv",
        "motor.csv --command duty --output speed",
    ):
        scored = run(f"score m.json {log} --json")
        assert json.loads(scored.stdout)["rmse"] == pytest.approx(json.loads(fitted.stdout)["rmse"])
        assert ("took the model's 0.02 s" in scored.stderr) == (log == "bare.csv")
    assert "Resampled the model from 0.02 s" in run("score m.json bare.csv --dt 0.04").stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit motor.csv --output torque", "motor.csv has no column 'torque'"),
        ("fit motor.csv --test lost.csv", "Cannot read lost.csv"),
        ("fit motor.csv --time time --dt 1", "not both"),
        ("fit motor.csv --dt nan", "dt must be"),
        ("fit motor.csv --static --dynamics lag", "not both"),
        ("fit motor.csv --saturation 5 1", "low below high"),
        ("fit flat.csv --save m.json --report m.html", "is constant"),
        ("score motor.csv motor.csv", "is not a knotwise file"),
    ],
)
def test_mistakes_get_one_message_and_write_nothing(run, rewrite, line, words):
    rewrite("flat.csv", "command,output", lambda t, u, y: (1, y))
    result = run(f"{line} --json", status=2)
    assert result.stdout == ""
    assert result.stderr.count("Error: ") == 1
    assert words in result.stderr.splitlines()[-1]
    assert {path.name for path in Path().iterdir()} == {"flat.csv", "motor.csv"}


@pytest.mark.parametrize(
    "line", ["motion motor.csv --dt 1e300", "motion motor.csv --inertia 1e300"]
)
def test_an_absurd_number_is_refused_by_its_flag(run, line):
    assert line.split()[2] in run(line, status=2).stderr


def test_history_names_its_own_flag_for_a_missing_input(run):
    message = run("history motor.csv --input duty --input load --output speed", status=2).stderr
    assert message.endswith("Choose one with --input.\n")
