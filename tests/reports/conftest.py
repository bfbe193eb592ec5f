from pathlib import Path

import pytest

import knotwise as kw


@pytest.fixture(scope="session")
def log():
    return kw.read_log(Path(__file__).parents[2] / "examples" / "motor.csv")


@pytest.fixture(scope="session")
def model(log):
    return kw.fit_actuator(log)
