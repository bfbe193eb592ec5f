import json
import shutil

import pytest

from knotwise.cli import main


def test_every_file_of_a_pattern_after_test_is_held_out(motor, capsys):
    tests = [shutil.copy(motor, name) for name in ("a.csv", "b.csv")]
    with pytest.raises(SystemExit, match="0"):
        main(["fit", "motor.csv", "--test", *tests, "--json"])
    assert json.loads(capsys.readouterr().out)["rows"] == 1000
