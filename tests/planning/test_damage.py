"""Damaged and oversized input gives a KnotwiseError, or something that works."""

import contextlib
import io
import re

import numpy as np
import pytest
from hypothesis import given
from PIL import Image

import knotwise as kw
from knotwise.automata import Machine
from knotwise.automata.fitting.reading import as_examples
from knotwise.planning import read_mission
from strategies import seeds

SQUARE = ((0, 1), (0, 1))
DISC = 0.5, 0.5, 0.1
MISSION = b"""bounds: [[0, 1], [0, 1]]
start: [0.1, 0.1]
goal: [0.9, 0.1]
map: map.yaml
clearance: 0.01
obstacles: [{disc: [0.5, 0.1, 0.05]}, {polygon: [[0.2, 0.8], [0.3, 0.8], [0.3, 0.9]]}]
tasks:
- {module: task.json, name: dock}
- in_order: [{box: [[0.7, 0.8], [0.7, 0.8]]}, {disc: [0.8, 0.3, 0.05]}]
"""
MAP = b"""image: image
resolution: 0.05
origin: [0, 0, 0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.2
"""
WALKS = b"id,t,x,y,accepted\na,0,0.5,1,yes\na,1,2,3.5,yes\nb,0,4,5,no\nb,1,6,7,no\n"
WORDS = (
    b'0 -1 2 0.3 255 1e-320 1e-9 1e9 1e15 1e300 nan null true [] {} "" *a &a : , - \xff \0'.split()
)


def damaged(content, rng):
    """Replace a number or a word, or change, drop or cut off some bytes."""
    start = rng.integers(len(content))
    if (kind := rng.integers(6)) < 4:
        words = list(re.finditer(rb"[\d.]+" if kind else rb"\w+", content))
        start, end = words[rng.integers(len(words))].span()
        return content[:start] + WORDS[rng.integers(len(WORDS))] + content[end:]
    rest = content[start + rng.integers(1, 4) :] if kind == 4 else b""
    return content[:start] + rng.bytes(rng.integers(3)) + rest


def picture(form):
    Image.new("L", (20, 20), 254).save(file := io.BytesIO(), form)
    return file.getvalue()


@pytest.mark.parametrize("name", ["mission.yaml", "map.yaml", "image", "task.json"])
@given(seeds)
def test_a_damaged_mission_is_refused_or_planned(tmp_path_factory, name, seed):
    folder, rng = tmp_path_factory.mktemp("mission"), np.random.default_rng(seed)
    kw.Task.visit([(0.4, 0.4), (0.6, 0.4), (0.5, 0.6)], bounds=SQUARE).save(folder / "task.json")
    image = picture(rng.choice(["PPM", "PNG", "BMP"]))
    for file, content in {"mission.yaml": MISSION, "map.yaml": MAP, "image": image}.items():
        (folder / file).write_bytes(content)
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(damaged(content + b" 0" * (name == "image"), rng))
    with contextlib.suppress(kw.KnotwiseError):
        mission = read_mission(folder / "mission.yaml")
        path = mission.plan().path
        assert kw.audit(mission.tasks, path, obstacles=mission.obstacles, bounds=mission.bounds)
        assert all(0.0 <= task.score(path) <= 1.001 for task in mission.tasks)


@given(seeds)
def test_damaged_trajectories_are_refused_or_whole(tmp_path_factory, seed):
    path = tmp_path_factory.mktemp("walks") / "walks.csv"
    path.write_bytes(damaged(WALKS, np.random.default_rng(seed)))
    with contextlib.suppress(kw.KnotwiseError):
        paths, labels = as_examples(path, None)
        assert len(paths) == len(labels)
        assert all(len(points) and np.isfinite(points).all() for points in paths)


def planned(tasks=(), **options):
    return kw.plan(tasks, start=(0, 0), goal=(1, 1), **({"bounds": SQUARE} | options))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: planned(obstacles=np.ones((100_001, 3))), "over 100,000 obstacles"),
        (lambda: planned(obstacles=[np.ones((5001, 2))]), "3 to 5000 corners"),
        (lambda: planned(obstacles=[[(0, 0), (1,)]]), "numbers only"),
        (lambda: planned(obstacles=5), "corners must be finite rows"),
        (lambda: planned(clearance="wide"), "clearance must be"),
        (lambda: planned(bounds=((0, 1), (0,))), "numbers only"),
        (lambda: planned(bounds=((1e12, 1e12 + 1), (0, 1))), "too narrow for floating point"),
        (lambda: planned([kw.Task.visit(DISC, bounds=SQUARE)] * 33), "at most 32 tasks"),
        (lambda: kw.Task.in_order(*[DISC] * 10**5, bounds=SQUARE), "29 kinds of region"),
        (lambda: kw.Task.avoid(*[DISC] * 10**5, bounds=SQUARE), "200 regions"),
        (lambda: kw.audit([], np.zeros((5_000_001, 2)), bounds=SQUARE), "5,000,000 points"),
        (lambda: kw.fit_task(np.zeros((100_001, 1, 2)), []), "100,000 trajectories"),
        (lambda: Machine([[0.5]], [True]), "whole numbers"),
    ],
)
def test_input_past_a_limit_is_refused(call, words):
    with pytest.raises(kw.ArgumentError, match=words):
        call()


def test_a_machine_of_lists_and_numbers_is_saved_and_loaded(tmp_path):
    task = kw.Task.stated(Machine(np.array([[0, 1], [1, 1]]), [0, 1]), [[DISC]], SQUARE)
    task.save(tmp_path / "task.json")
    assert kw.load(tmp_path / "task.json").machine == task.machine
