import shutil

import pytest

import knotwise as kw
from firmware import Compiled


@pytest.fixture(scope="session")
def motor(pytestconfig):
    log = kw.read_log(pytestconfig.rootpath / "examples/motor.csv", command="duty", output="speed")
    return kw.fit_actuator(log, dynamics="lag")


@pytest.fixture
def compilers():
    if not (shutil.which("gcc") and shutil.which("g++")):
        pytest.skip("needs gcc and g++")


@pytest.fixture
def compiled(compilers):
    return Compiled
