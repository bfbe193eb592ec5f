"""A task's automaton as Graphviz DOT, as HOA, and as a reward machine."""

from string import ascii_letters

from .._core.errors import ArgumentError
from ..automata import Machine, Task
from ..reports.text import shortened
from .bundle import MARK, Export
from .names import check_name, comment

LETTERS = "-" + ascii_letters
"""The name of each letter. One character each, since reward machines spell a label as a string."""


def moves(machine: Machine) -> dict[tuple[int, int], list[int]]:
    """Return the letters that lead from one state to another, for each pair that has any."""
    found: dict[tuple[int, int], list[int]] = {}
    for state, row in enumerate(machine.table):
        for letter, to in enumerate(row):
            found.setdefault((state, to), []).append(letter)
    return found


def to_dot(task: Task, name: str = "task") -> Export:
    """Return `name`.dot, a Graphviz drawing in which accepting states have two rings."""
    machine = _machine(task, name)
    # Graphviz reads entities even in a quoted label.
    title = _quoted(task.name or name).replace("&", "&amp;")
    lines = [f"// {MARK}", f'digraph "{name}" {{', f"  label={title}; labelloc=t; rankdir=LR;"]
    lines += ["  start [shape=point];", "  start -> 0;"]
    for state, accepting in enumerate(machine.accepting):
        lines.append(f"  {state} [shape={'doublecircle' if accepting else 'circle'}];")
    for (state, to), letters in moves(machine).items():
        lines.append(f'  {state} -> {to} [label="{", ".join(LETTERS[c] for c in letters)}"];')
    return _export(f"{name}.dot", [*lines, "}"], machine)


def to_hoa(task: Task, name: str = "task") -> Export:
    """Return `name`.hoa, in which a path is accepted if it ends in a marked state.

    HOA describes endless words. Read so, the marks are Büchi acceptance.
    """
    machine = _machine(task, name)
    count = machine.letters - 1
    lines = [
        f"HOA: v1 /* {MARK} */",
        f"name: {_quoted(task.name or name)}",
        f"States: {len(machine.table)}",
        "Start: 0",
        " ".join([f"AP: {count}", *(f'"{letter}"' for letter in LETTERS[1 : count + 1])]),
        "acc-name: Buchi",
        "Acceptance: 1 Inf(0)",
        "properties: trans-labels explicit-labels state-acc deterministic complete",
        "--BODY--",
    ]
    numbers, edges = [str(number) for number in range(count)], moves(machine)
    for state, accepting in enumerate(machine.accepting):
        lines.append(f"State: {state}{' {0}' * accepting}")
        for to in dict.fromkeys(machine.table[state]):
            lines.append(f"[{_guard(edges[state, to], numbers) or 't'}] {to}")
    return _export(f"{name}.hoa", [*lines, "--END--"], machine)


def to_reward_machine(task: Task, name: str = "task") -> Export:
    """Return `name`.txt for the reward_machines project.

    The reward is 1 on becoming accepted and -1 on ceasing to be, so rewards sum to the verdict on
    the path less that on the empty path.
    """
    machine = _machine(task, name)
    sinks = [state for state, row in enumerate(machine.table) if state and set(row) == {state}]
    # The reader merges terminal states, so only one is named: success, where there is a choice.
    terminal = sorted(sinks, key=lambda state: not machine.accepting[state])[:1]
    # The reader evaluates each line as Python, so a user's text goes only into a comment.
    lines = [f"0 # initial state. {MARK}", f"{terminal} # terminal states of {comment(task.name)}"]
    for (state, to), letters in moves(machine).items():
        if state not in terminal:
            guard = _guard(letters, list(LETTERS[1 : machine.letters])) or "True"
            reward = machine.accepting[to] - machine.accepting[state]
            lines.append(f"({state},{to},'{guard}',ConstantRewardFunction({reward}))")
    return _export(f"{name}.txt", lines, machine)


def _guard(letters: list[int], propositions: list[str]) -> str:
    """Return when one of `letters` is read, or "" for always. The last true proposition counts."""
    if len(letters) > len(propositions):
        return ""
    return "|".join(
        "&".join([*propositions[:letter][-1:], *(f"!{later}" for later in propositions[letter:])])
        for letter in letters
    )


def _machine(task: Task, name: str) -> Machine:
    if not isinstance(task, Task):
        raise ArgumentError(
            f"Only a task has an automaton to export, and this is of type {type(task).__name__}. "
            "Give one from learn_task or Task, or choose another format."
        )
    check_name(name)
    return task.machine


def _quoted(text: str) -> str:
    return '"' + shortened(text, 200).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _export(file: str, lines: list[str], machine: Machine) -> Export:
    facts = {"states": float(len(machine.table)), "propositions": float(machine.letters - 1)}
    return Export({file: "\n".join(lines) + "\n"}, facts)
