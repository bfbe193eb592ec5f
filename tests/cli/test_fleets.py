import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import knotwise as kw
import plants
from fleets import write_fleet, write_unit


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = write_fleet(tmp_path_factory.mktemp("fleet"))
    return kw.learn_prior([kw.read_log(path) for path in sorted(folder.iterdir())], dynamics="lag")


@pytest.fixture
def prior(learned):
    learned.save("prior.json")
    return learned


def played(path, **reading):
    """Add an output column to a file of commands, as a user would."""
    header, *lines = Path(path).read_text().splitlines()
    outputs = plants.run(np.array([float(line.split(",")[-1]) for line in lines]), pole=0.7)
    rows = [f"{line},{output}" for line, output in zip(lines, outputs, strict=True)]
    Path(path).write_text("\n".join([f"{header},speed", *rows, ""]))
    return kw.read_log(path, **reading)


def test_fleet_runs_in_processes_and_resumes(run):
    (write_fleet("logs", 3) / "bad.csv").write_text("nothing")
    first = run("fleet logs --out out --dynamics lag --output speed --jobs 2 --json")
    figures = json.loads(first.stdout)
    assert (figures["units"], figures["reused"], figures["prior"]["units"]) == (3, 0, 3)
    assert [Path(failure["path"]).name for failure in figures["failures"]] == ["bad.csv"]
    Path("logs/bad.csv").unlink()
    assert (
        "3 were already fitted" in run("fleet logs --out out --dynamics lag --output speed").stdout
    )


def test_fit_with_a_prior_names_the_nearest_unit(run, prior):
    write_unit("new.csv", gain=1.1, seed=20, rows=24)
    Path("new.csv").write_text(Path("new.csv").read_text().replace("pwm", "duty"))
    result = run("fit new.csv --prior prior.json --report new.html --json")
    figures = json.loads(result.stdout)
    assert (figures["unlike_fleet"], figures["nearest"]["name"]) == (False, "unit7")
    assert "unlike" not in result.stderr + Path("new.html").read_text(encoding="utf-8")


def test_fit_says_when_a_unit_is_unlike_the_fleet(run, prior):
    write_unit("new.csv", gain=-1.0, rows=60)
    result = run("fit new.csv --prior prior.json --report new.html")
    assert "nearest unit" in result.stdout
    assert "unlike the fleet" in result.stderr
    assert "unlike the fleet" in Path("new.html").read_text(encoding="utf-8")


def test_excite_writes_a_log_that_lacks_only_its_output(run):
    line = "excite --low -1 --high 1 --out play.csv"
    run(f"{line} --rows 50")
    run(f"{line} --duration 30 --dt 0.1 --settling-time 1 --slew 0.5 --start 0.25")
    log = played("play.csv")
    expected = kw.excitation((-1, 1), 300, settling_rows=10, slew=0.5, start=0.25)
    assert log.command.tolist() == expected.tolist()
    assert kw.fit_actuator(log, dynamics="lag").time_constant == pytest.approx(0.28, rel=0.01)
    assert "holds a log" in run(f"{line} --rows 50", status=2).stderr


def test_excite_plans_from_a_prior_and_the_rows_so_far(run, prior):
    write_unit("new.csv", rows=10)
    run("excite --prior prior.json --log new.csv --rows 4 --high 0.5 --out play.csv")
    expected = kw.next_commands(prior, kw.read_log("new.csv"), 4, command_limits=(None, 0.5))
    log = played("play.csv")
    assert (log.command.tolist(), log.dt) == (expected.tolist(), pytest.approx(0.1))


def test_a_prior_plots_and_reports(prior):
    write_unit("new.csv")
    figure = kw.plot(prior, kw.read_log("new.csv"))
    titles = [axes.get_title("left") for axes in figure.axes]
    assert titles == ["Steady-state curves", "Modes", "Fleet map"]
    assert figure.axes[1].lines[1].get_ydata().std() == pytest.approx(prior.spreads[0], rel=0.05)
    pyplot.close(figure)
    assert "8 units differ" in kw.report(prior)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit motor.csv --prior prior.json --save prior.json", "one of the inputs"),
        ("fit motor.csv --prior motor.csv", "not a knotwise file"),
        ("score prior.json motor.csv", "holds a prior"),
        ("fleet . --out out --jobs 2 --scheduler x", "not both"),
        ("excite --low 0 --high 1 --out a.csv", "--rows or --duration"),
        ("excite --low 0 --rows 9 --out a.csv", "--low and --high"),
        ("excite --low 0 --high 1 --duration 9 --out a.csv", "needs --dt"),
        ("excite --low 0 --high 1 --duration nan --dt 1 --out a.csv", "--duration must"),
        ("excite --prior prior.json --rows 4 --dt 1 --out a.csv", "period of 0.1 s"),
        ("excite --prior prior.json --rows 4 --start 0 --out a.csv", "Drop"),
        ("excite --low 0 --high 1 --rows 9 --out motor.csv", "holds a log"),
    ],
)
def test_mistakes_write_nothing(run, prior, line, words):
    assert words in run(line, status=2).stderr
    assert {path.name for path in Path().iterdir()} == {"motor.csv", "prior.json"}
