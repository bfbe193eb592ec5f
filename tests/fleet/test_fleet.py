import csv
import logging
import multiprocessing
import socket
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import knotwise as kw
from fleets import Fatal, die_on_three, write_fleet, write_unit
from knotwise.fleet import dask_executor, workers
from knotwise.fleet.outputs import open_outputs


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_fleet("logs")


def fit(source="logs", out="out", **options):
    return kw.fit_fleet(source, out, **{"dynamics": "lag"} | options)


def summary():
    with Path("out/summary.csv").open(encoding="utf-8-sig") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


class Inline(Executor):
    """Runs each call at once, and is interrupted after `calls` of them."""

    def __init__(self, calls):
        self.calls = calls

    def submit(self, call, item):
        if not self.calls:
            raise KeyboardInterrupt
        self.calls, future = self.calls - 1, Future()
        future.set_result(call(item))
        return future


def test_a_full_disk_ends_the_run_and_loses_no_earlier_file(monkeypatch):
    def results():
        return {path: path.read_bytes() for path in Path("out").rglob("*.*") if path.is_file()}

    def full_disk(_):
        raise OSError(28, "No space left on device")

    fit()
    before = results()
    write_unit("logs/unit0.csv", gain=1.1)
    Path("out/models/.knotwise-0.tmp").write_text("left by a run that was killed")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(kw.FileError, match="No space"):
        fit()
    assert results() == before


def test_too_many_logs_or_jobs_are_refused(monkeypatch):
    with pytest.raises(kw.ArgumentError, match="from 1 to 1024"):
        fit(jobs=1025)
    monkeypatch.setattr("knotwise.fleet.finding.MAX_LOGS", 7)
    with pytest.raises(kw.LogError, match="over 7 logs"):
        fit()
    assert not Path("out").exists()


def test_bad_and_odd_units_are_listed_and_spoil_nothing():
    write_unit("logs/=SUM(1)<b>.csv", gain=-1.0)
    Path("logs/broken.csv").write_text("no table here")
    with ThreadPoolExecutor(2) as executor:
        fleet = fit(executor=executor)
    assert [unit.name for unit in fleet.outliers] == ["=SUM(1)<b>"]
    prior = kw.load("out/prior.json")
    assert prior.names == tuple(f"unit{number}" for number in range(8))
    assert prior.typical.curve(0.5) == pytest.approx(0.609, abs=0.01)
    assert kw.load("out/models/unit7.json").curve(0.5) == pytest.approx(0.67, abs=0.01)
    rows = summary()
    assert (rows["'=SUM(1)<b>"]["status"], rows["broken"]["status"]) == ("outlier", "failed")
    assert float(rows["unit0"]["time_constant"]) == pytest.approx(0.28, rel=0.02)
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("Modes", "Fleet map", "broken.csv", "&lt;b&gt;"))
    assert str(Path.cwd()) not in page


def test_a_run_resumes_and_refits_only_what_changed(monkeypatch):
    monkeypatch.setattr(workers, "_IN_FLIGHT", 2)
    with pytest.raises(KeyboardInterrupt):
        fit(executor=Inline(calls=4))
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["models"]
    assert fit().reused == 3
    write_unit("logs/unit1.csv", gain=1.05)
    Path("logs/unit2.csv").touch()
    Path("logs/unit3.csv").write_text("ruined")
    Path("out/models/unit4.json").unlink()
    assert fit(executor=Inline(calls=3)).reused == 5
    assert kw.load("out/models/unit1.json").curve(0.5) == pytest.approx(0.64, abs=0.01)
    assert not Path("out/models/unit3.json").exists()
    with pytest.raises(kw.FitError, match="no column 'typo'"):
        fit(output="typo")
    assert fit().reused == 7
    assert fit(saturation=(-5, 5)).reused == 0


def test_names_do_not_collide_and_outputs_are_not_logs():
    for name in ("unit0.txt", "UNIT1.tsv", "more/unit2.csv"):
        write_unit(f"logs/{name}")
    fit(out="logs/out")
    fleet = fit(out="logs")
    assert (len(fleet.units), fleet.failures) == (11, {})
    assert {"unit0.csv", "unit0.txt", "UNIT1.tsv", "unit2", "more/unit2"} < set(fleet.prior.names)


def test_other_peoples_files_are_never_replaced():
    write_unit("logs/summary.csv")
    with pytest.raises(kw.FileError, match="not written by a fleet run"):
        fit(out="logs")
    assert len(kw.read_log("logs/summary.csv")) == 150
    Path("out/models").mkdir(parents=True)
    Path("out/models/unit0.json").write_text("mine")
    assert "Move it away" in "".join(fit().failures.values())
    assert Path("out/models/unit0.json").read_text() == "mine"


def test_a_log_without_a_clock_stays_out_of_the_prior_and_one_unit_makes_none(logs):
    lines = (logs / "unit0.csv").read_text().splitlines()
    (logs / "unit0.csv").write_text("\n".join(line.partition(",")[2] for line in lines))
    assert len(fit().prior.names) == 7
    assert "No prior" in fit(["logs/unit1.csv"]).notes[0]
    assert not Path("out/prior.json").exists()


def test_a_folder_takes_one_run_at_a_time():
    fit(["logs/unit1.csv"])
    with open_outputs("out"), pytest.raises(kw.FileError, match="other run"):
        fit()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"source": "lost"}, "does not exist"),
        ({"source": []}, "Found no logs"),
        ({"out": "logs/unit0.csv"}, "Cannot write in"),
        ({"comand": "pwm"}, "comand is no option"),
        ({"jobs": 0}, "jobs must"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(kw.KnotwiseError, match=words):
        fit(**options)


def test_only_the_item_that_kills_its_worker_is_lost():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        outcomes = dict(workers.run_all(die_on_three, "123456", executor, None))
    assert "died" in str(outcomes.pop("3"))
    assert outcomes == {"1": 1, "2": 4, "4": 16, "5": 25, "6": 36}


def test_a_dask_cluster_survives_a_worker_killed_midway(tmp_path, monkeypatch, caplog):
    distributed = pytest.importorskip("distributed")
    fuse, lit = tmp_path / "fuse", []

    def light(record):
        if record.msg.startswith("Done") and not lit:
            lit.append(fuse.touch())
        return True

    monkeypatch.setattr(workers, "_IN_FLIGHT", 3)
    monkeypatch.setattr(logging.getLogger("knotwise"), "filters", [light])
    caplog.set_level(logging.INFO, "knotwise")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        dask_executor(cluster.scheduler_address) as executor,
    ):
        before = set(cluster.scheduler.workers)
        fleet = fit(executor=executor, command=Fatal(fuse))
        assert len(before - set(cluster.scheduler.workers)) == 1
    assert (len(fleet.units), fleet.failures, len(fleet.prior.names)) == (8, {}, 8)


def test_a_missing_scheduler_or_extra_is_explained(monkeypatch):
    pytest.importorskip("distributed")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(kw.ArgumentError, match="Cannot reach"), dask_executor(address, 0.2):
            pass
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(kw.ArgumentError, match=r"\.\[dask\]"), dask_executor(address):
            pass
