import itertools
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import knotwise as kw
from knotwise.automata import Machine

BOUNDS, A, B = ((0, 1), (0, 1)), (0.2, 0.2, 0.1), (0.7, 0.7, 0.1)
NAME = 'a "b" \\N &lt; <i> */ é\n\\'
SHOWN = NAME.replace("\n", "\\n")
UNTIL = Machine(((0, 1, 2), (1, 1, 1), (2, 2, 2)), (False, True, False))
TASKS = {
    "F a": kw.Task.visit(A, bounds=BOUNDS, name=NAME),
    "G !a": kw.Task.avoid(A, bounds=BOUNDS),
    "F(a & !b & F b)": kw.Task.in_order(A, B, bounds=BOUNDS),
    "!b U (a & !b)": kw.Task.stated(UNTIL, [[A], [B]], BOUNDS, "until"),
}


def text(export):
    (content,) = export.files.values()
    return content


def read(content, program, *flags):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    done = subprocess.run([program, *flags], input=content, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_graphviz_reads_the_same_automaton():
    graph = json.loads(read(text(kw.export.to_dot(TASKS["!b U (a & !b)"])), "dot", "-Tjson0"))
    nodes = graph["objects"]
    assert [node["name"] for node in nodes if node["shape"] == "doublecircle"] == ["1"]
    edges = {
        nodes[e["tail"]]["name"] + nodes[e["head"]]["name"]: e["label"] for e in graph["edges"]
    }
    every = "-, a, b"
    assert edges == {"start0": "", "00": "-", "01": "a", "02": "b", "11": every, "22": every}


def test_graphviz_shows_a_name_as_it_is():
    drawing = ElementTree.fromstring(read(text(kw.export.to_dot(TASKS["F a"])), "dot", "-Tsvg"))
    assert SHOWN in [node.text for node in drawing.findall(".//{*}text")]


@pytest.mark.parametrize("formula", TASKS)
def test_spot_finds_the_automaton_equivalent_to_its_formula(formula, tmp_path):
    (tmp_path / "f.hoa").write_text(read("", "ltl2tgba", formula))
    flags = "--trust-hoa=no", "--is-deterministic", "--is-complete", "--stats=%M"
    hoa = text(kw.export.to_hoa(TASKS[formula]))
    name = read(hoa, "autfilt", f"--equivalent-to={tmp_path / 'f.hoa'}", *flags)
    assert name == TASKS[formula].name.replace(NAME, SHOWN) + "\n"


def test_hoa_marks_the_accepting_state():
    assert text(kw.export.to_hoa(TASKS["G !a"])).endswith(
        "--BODY--\nState: 0 {0}\n[!0] 0\n[0] 1\nState: 1\n[t] 1\n--END--\n"
    )


def holds(formula, label):
    def literal(name):
        return name == "True" or (name[-1] in label) != name.startswith("!")

    return any(all(map(literal, term.split("&"))) for term in formula.split("|"))


@pytest.mark.parametrize("task", TASKS.values())
def test_rewards_sum_to_the_change_of_verdict(task):
    first, second, *lines = text(kw.export.to_reward_machine(task)).splitlines()
    start, terminal = (json.loads(line.split("#")[0]) for line in (first, second))
    pattern = r"\((\d+),(\d+),'([\w!&|]+)',ConstantRewardFunction\((-?\d)\)\)"
    rules = [re.fullmatch(pattern, line).groups() for line in lines]
    assert len(terminal) == 1
    for word in itertools.product(range(task.machine.letters), repeat=4):
        state, total = start, 0
        for label in (("", "a", "b")[letter] for letter in word):
            if state not in terminal:
                (rule,) = (r for r in rules if int(r[0]) == state and holds(r[2], label))
                state, total = int(rule[1]), total + int(rule[3])
        assert total == task.machine.accepts(word) - task.machine.accepts(())


def test_only_a_task_under_a_plain_name_is_exported():
    with pytest.raises(kw.ArgumentError, match="Only a task"):
        kw.export.to_hoa(UNTIL)
    with pytest.raises(kw.ArgumentError, match="must be a letter"):
        kw.export.to_dot(TASKS["F a"], "two words")
