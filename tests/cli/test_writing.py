"""What is on disk, and what is said, when a write fails or is interrupted."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import knotwise as kw

MODEL = Path(__file__).parents[1] / "formats" / "version_1" / "actuator.json"
PROGRAM = [sys.executable, "-m", "knotwise.cli"]
SETS = {
    "fit": "fit motor.csv --dynamics lag --save a.json --report a.html",
    "c": "export model.json --self-test",
    "csv": "export model.json --to csv",
}
OTHERWISE = {"fit": "--dt 1", "c": "--double", "csv": "--rows 5"}
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files and signals")


@pytest.fixture(autouse=True)
def _model(motor):
    shutil.copy(MODEL, "model.json")


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize("job", SETS)
def test_a_disk_that_fills_at_the_second_file_changes_none(run, monkeypatch, job):
    room = [1]

    def fill(_):
        if not room:
            raise OSError(28, "No space left on device")
        room.pop()

    run(SETS[job])
    before = contents()
    monkeypatch.setattr("os.fsync", fill)
    assert "No space" in run(f"{SETS[job]} {OTHERWISE[job]}", status=2).stderr
    assert contents() == before


def test_ctrl_c_waits_until_a_set_of_files_matches(run, monkeypatch):
    run("export model.json")
    wanted, replace = contents(), os.replace
    run("export model.json --double")

    def interrupted(*paths):
        replace(*paths)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("os.replace", interrupted)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        run("export model.json", status=130)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert contents() == wanted


def test_an_export_removes_the_self_test_of_an_earlier_one_but_no_other(run):
    run("export model.json --self-test")
    run("export model.json --double")
    assert not Path("model_selftest.c").exists()
    Path("model_selftest.c").write_text("/* Mine. */")
    run("export model.json")
    assert Path("model_selftest.c").exists()


@posix
def test_a_save_follows_a_link_and_keeps_permissions():
    Path("private.json").touch(0o600)
    Path("link.json").symlink_to("private.json")
    kw.load(MODEL).save("link.json")
    assert Path("link.json").is_symlink()
    assert Path("private.json").stat().st_mode & 0o777 == 0o600
    assert kw.load("private.json").kind == "actuator"


@posix
@pytest.mark.parametrize(
    ("name", "words"),
    [("motor.csv", "holds a log"), ("loop", "loop of links"), (".", "folder"), ("x" * 300, "long")],
)
def test_a_save_refuses_a_harmful_path(name, words):
    Path("loop").symlink_to("loop")
    before = contents()
    with pytest.raises(kw.FileError, match=words):
        kw.load(MODEL).save(name)
    assert contents() == before


def test_a_save_refuses_a_read_only_file(monkeypatch):
    # The superuser may write anything, so a real mode would not show this.
    monkeypatch.setattr("os.access", lambda path, _: Path(path).is_dir())
    with pytest.raises(kw.FileError, match="it is read-only"):
        kw.load(MODEL).save("model.json")


@posix
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_gives_one_message(flags):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*PROGRAM, "export", "model.json", "--to", "csv", *flags]
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith("Error: Cannot print the result")
