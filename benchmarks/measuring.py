"""Timing, verdicts and Markdown tables, shared by every benchmark."""

import argparse
import math
import os
import platform
import subprocess
import sys
import time
from importlib.metadata import version
from itertools import chain
from pathlib import Path

_MOST_OTHER_LOAD = 0.15
"""In cores. A round in which other processes use more than this is run again."""
_PATIENCE = 120.0


def data_folder(description):
    """Return the folder of real logs that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    folder = parser.parse_args().data
    if not folder.is_dir():
        parser.error(f"{folder} is not a folder.")
    return folder


def best_times(calls, rounds=5, at_least=0.2):
    """Return the shortest time in seconds of each of the named `calls`.

    The calls take turns, so that a slow spell hits all sides of a ratio. In each round a call
    repeats for `at_least` seconds. On Linux, a round that other processes disturb does not count.
    """
    best, lost = dict.fromkeys(calls, math.inf), 0.0
    while rounds:
        start, others = time.perf_counter(), _cpu_time_of_others()
        for name, call in calls.items():
            best[name] = min(best[name], _shortest(call, at_least))
        elapsed = time.perf_counter() - start
        if _cpu_time_of_others() - others <= _MOST_OTHER_LOAD * elapsed + 0.03:
            rounds -= 1
        elif (lost := lost + elapsed) > _PATIENCE:
            print("Other processes disturbed these timings.", file=sys.stderr)
            rounds -= 1
    return best


def run(*command, **variables):
    """Return what `command` prints, with bytecode caching on and these environment variables."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return done.stdout


def peak_memory():
    """Return the most bytes that this process has held, on Linux."""
    # getrusage would include what the parent process held.
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def at_most(value, limit):
    """Return the verdict on a figure that must not pass `limit`."""
    return f"at most {limit:g}: {'met' if value <= limit else '**missed**'}"


def at_least(value, limit):
    """Return the verdict on a figure that must reach `limit`."""
    return f"at least {limit:g}: {'met' if value >= limit else '**missed**'}"


def duration(seconds):
    """Return a time in the unit that suits it."""
    units = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
    unit, size = next((pair for pair in units if seconds >= pair[1]), units[-1])
    return f"{_cell(seconds / size)} {unit}"


def print_table(headings, rows):
    """Print a Markdown table, with floats to three digits."""
    for row in chain([headings, ["---"] * len(headings)], rows):
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
    print(flush=True)


def print_setting(*packages):
    """Print the machine, and the versions of `packages`."""
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}, {versions}\n", flush=True)


def _cell(value):
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def _shortest(call, at_least):
    shortest, deadline = math.inf, time.perf_counter() + at_least
    while True:
        start = time.perf_counter()
        call()
        end = time.perf_counter()
        shortest = min(shortest, end - start)
        if end >= deadline:
            return shortest


def _cpu_time_of_others():
    """Return the user time of the whole machine, less that of this process and its children."""
    if sys.platform != "linux":
        return 0.0
    user, nice = Path("/proc/stat").read_text().split()[1:3]
    own = os.times()
    return (int(user) + int(nice)) / os.sysconf("SC_CLK_TCK") - own.user - own.children_user
