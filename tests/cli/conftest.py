import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from knotwise.cli import app


@pytest.fixture(autouse=True)
def motor(tmp_path, monkeypatch):
    """Work in a folder that holds only a copy of the example log."""
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copy(Path(__file__).parents[2] / "examples" / "motor.csv", "motor.csv"))


@pytest.fixture
def run():
    def invoke(line, status=0):
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def rewrite(motor):
    """Write the example's rows under another header, each through `row(time, command, output)`."""

    def write(name, header, row=lambda *cells: cells):
        rows = (row(*map(float, line.split(","))) for line in motor.read_text().splitlines()[1:])
        lines = [header, *(",".join(map(str, cells)) for cells in rows)]
        Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")

    return write
