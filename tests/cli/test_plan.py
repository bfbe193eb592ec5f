import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import knotwise as kw
from knotwise.planning import read_mission

BOUNDS = (0, 10), (0, 10)
BASE = "bounds: [[0, 10], [0, 10]]\nstart: [1, 1]\ngoal: [9, 1]\n"


def waypoints():
    return np.loadtxt("w.csv", delimiter=",", skiprows=1)


def test_the_example_is_planned_and_drawn(run, pytestconfig):
    shutil.copy(pytestconfig.rootpath / "examples/mission.yaml", "m.yaml")
    found = json.loads(run("plan m.yaml --out w.csv --plot m.png --json").stdout)
    path, mission = waypoints()[:, :2], read_mission("m.yaml")
    assert path.tolist() == found["waypoints"]
    assert found["length"] == pytest.approx(26.3, rel=0.02) == waypoints()[-1, 2]
    assert found["tasks"][1] == "charge at either dock"
    assert kw.audit(mission.tasks, path, obstacles=mission.obstacles, clearance=0.2)
    assert Image.open("m.png").width == 1700


def test_json_mixes_saved_and_stated_tasks_on_the_module_s_bounds(run):
    Path("site").mkdir()
    kw.Task.visit((5, 5, 1), bounds=BOUNDS).save("site/dock.json")
    tasks = [{"module": "dock.json", "name": "dock \U0001f50b"}, {"avoid": {"disc": [9, 9, 5e-1]}}]
    mission = {"start": [1, 1], "goal": [9, 1], "clearance": 1e-9, "tasks": tasks}
    Path("site/m.json").write_text(json.dumps(mission, indent="\t"))
    assert "dock \U0001f50b, avoid" in run("plan site/m.json --out w.csv").stdout
    assert waypoints()[-1, 2] == pytest.approx(10.0, rel=0.01)
    assert "one of the inputs" in run("plan site/m.json --out site/dock.json", 2).stderr
    run("plan site/m.json --out w.csv")


def test_a_map_sets_the_bounds_and_is_never_overwritten(run):
    pixels = np.full((100, 100), 205, np.uint8)
    pixels[40:80, 20:80] = 254
    pixels[50:80, 50] = 0
    Image.fromarray(pixels).save("floor.png")
    Path("floor.yaml").write_text(
        "{image: floor.png, resolution: 0.1, origin: [-5, -2, 0], negate: 0, "
        "occupied_thresh: 0.65, free_thresh: 0.25}"
    )
    Path("m.yaml").write_text("map: floor.yaml\nstart: [-2, 1]\ngoal: [2.1, 1]")
    assert_allclose(read_mission("m.yaml").bounds, [(-3.1, 3.1), (-0.1, 4.1)])
    run("plan m.yaml --out w.csv")
    assert waypoints()[-1, 2] == pytest.approx(2 * 8**0.5 + 0.1, rel=0.01)
    for flags in ("--out floor.yaml", "--out m.yaml", "--out w.csv --plot floor.png"):
        assert "one of the inputs" in run(f"plan m.yaml {flags}", 2).stderr
    assert "would be lost" in run("plan m.yaml --out motor.csv", 2).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mission_is_read_as_people_type_and_save_it(tmp_path, encoding):
    (tmp_path / "site").mkdir()
    kw.Task.visit((5, 5, 1), bounds=BOUNDS).save(tmp_path / "site/dock.json")
    text = (
        "start: &home [010, .5]\r\ngoal: *home\r\nclearance: 1e-3\r\nobstacles:\r\ntasks:\r\n"
        "- {name: no, module: site\\dock.json}\r\n- {name: 007, visit: {disc: [+1, 2., 1]}}\r\n"
        "- {name: K\xfcche, avoid: {disc: [9, 9, 1]}}\r\n---\r\n"
    )
    (tmp_path / "m.yaml").write_bytes(text.encode(encoding))
    mission = read_mission(tmp_path / "m.yaml")
    assert (mission.start, mission.goal, mission.clearance) == ((10, 0.5), (10, 0.5), 0.001)
    assert [task.name for task in mission.tasks] == ["no", "007", "K\xfcche"]


def test_a_conflict_is_named_and_nothing_is_written(run):
    tasks = "[{name: in, visit: {disc: [5, 5, 1]}}, {name: out, avoid: {disc: [5, 5, 2]}}]"
    Path("m.yaml").write_text(f"{BASE}tasks: {tasks}")
    message = run("plan m.yaml --out w.csv", 2).stderr
    assert "Error: No path satisfies task 0 (in) and task 1 (out) together." in message
    assert not Path("w.csv").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BASE + "clearence: 1", "unknown field `clearence`"),
        (BASE + "tasks: [{visit: {circle: [1, 1, 1]}}]", "`circle` - at `tasks[0].visit`"),
        (BASE + "tasks: [{name: x}]", "exactly one of module"),
        (BASE + "tasks: [{visit: []}]", "tasks[0]: A task needs at least one region"),
        (BASE + "tasks: [{module: lost.json}]", "tasks[0]: Cannot read lost.json"),
        (BASE + "tasks: [{module: motor.csv}]", "is not a knotwise file"),
        (BASE + "tasks: [{module: small.json}]", "The module has the bounds"),
        (BASE + "obstacles: [{disc: [5, 5, -1]}]", "obstacles[0]: A disc's radius"),
        (BASE + "obstacles: [{polygon: []}]", "obstacles[0]: A polygon needs"),
        (BASE + "obstacles: [{disc: [1, 1, 1]}]", "m.yaml: start [1.0, 1.0] is inside an obstacle"),
        (BASE + "turning_radius: 0", "turning_radius must be a number above zero"),
        (BASE + "clearance: .nan", "at `clearance`"),
        (BASE + "goal: [2, 2]", "line 4: goal comes twice"),
        (BASE + "clearance: 0,2", "got '0,2' (write a decimal point) - at `clearance`"),
        (BASE + "clearance: 1:30", "Expected a number, got '1:30'"),
        (
            BASE + "tasks:\n\t- name: x",
            "line 5: found character that cannot start any token. Use sp",
        ),
        (BASE + "---\n" + BASE, "line 5: a second document"),
        (BASE + "obstacles: &a [*a]", "*a has no finished anchor"),
        pytest.param("[" * 50 + "]" * 50, "over 20 deep", id="deep"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(99)),
            "over 500,000 values",
            id="aliases",
        ),
        (BASE + "map: lost.yaml", "Cannot read lost.yaml"),
        ("start: [1, 1]\ngoal: [2, 2]", "Give bounds or a map"),
        ("start: [1, 1", "line 1"),
        ("", "Expected `object`"),
        pytest.param("#" * 2**23, "over 4 MiB", id="large"),
    ],
)
def test_a_bad_mission_is_explained(run, text, words):
    kw.Task.visit((0.5, 0.5, 0.1), bounds=((0, 1), (0, 1))).save("small.json")
    Path("m.yaml").write_text(text)
    assert words in run("plan m.yaml --out w.csv", 2).stderr


def test_a_saved_task_is_exported(run):
    kw.Task.visit((5, 5, 1), bounds=BOUNDS).save("dock.json")
    for form, file in (("dot", "dock.dot"), ("hoa", "dock.hoa"), ("reward-machine", "dock.txt")):
        for _ in range(2):
            found = json.loads(run(f"export dock.json --to {form} --json").stdout)
            assert found == {"files": [file], "states": 2, "propositions": 1}
    assert "--to dot" in run("export dock.json --to dot --rows 3", 2).stderr
    assert "Give --to dot or hoa or reward-machine" in run("export dock.json", 2).stderr
