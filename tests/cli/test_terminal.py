import io
import json
import math
import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from knotwise.cli import messages, progress

PROGRAM = [sys.executable, "-m", "knotwise.cli"]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_version():
    printed = subprocess.check_output([*PROGRAM, "--version"], text=True)
    assert printed == f"knotwise {version('knotwise')}\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "--saturation LOW HIGH" in result.stdout
    assert not imported & {"numpy", "numba", "rich.console", "matplotlib", "jinja2"}


@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_names_are_neither_markup_nor_escapes(monkeypatch, stream):
    monkeypatch.setattr(sys, "stdout", stream())
    monkeypatch.setattr(sys, "stderr", sys.stdout)
    name = "[/red]:smile:\x1b]0;title\x07"
    messages.show(name, {name: name})
    messages.say(name)
    assert sys.stdout.getvalue().count("[/red]:smile:\\x1b]0;title\\x07") == 4


def test_json_has_no_nan(capsys):
    messages.show_json({"a": [math.nan, {"b": math.inf}, 1.5]})
    assert json.loads(capsys.readouterr().out) == {"a": [None, {"b": None}, 1.5]}


def test_stages_reach_a_pipe_only_when_work_is_long(capsys, monkeypatch):
    for patience in (math.inf, 0.0):
        monkeypatch.setattr(progress, "PATIENCE", patience)
        with progress.working():
            progress.logger.info("After %s s.", patience)
    assert capsys.readouterr().err == "After 0.0 s.\n"
    assert not progress.logger.handlers


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_compiling_is_announced_and_can_be_interrupted(tmp_path):
    with subprocess.Popen(
        [*PROGRAM, "fit", "motor.csv", "--save", "motor.json"],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cold")},
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would pass on an ignored signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(line.startswith("Compiling kernels") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == "Interrupted.\n"
    assert process.returncode == 130
    assert not Path("motor.json").exists()
