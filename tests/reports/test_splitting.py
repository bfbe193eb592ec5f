import numpy as np

import knotwise as kw
from knotwise.reports.splitting import split


def test_held_stretch_moves_and_is_covered_by_the_rest():
    wave = np.sin(np.arange(100.0))
    commands = np.concatenate([wave, 0.9 * wave, np.zeros(100), 5.0 + 2.0 * wave])
    parts = split([kw.Log(commands, np.arange(400.0))], static=False)
    assert parts.held[0].output.tolist() == list(range(100))
    assert sum(map(len, parts.kept)) == 300


def test_one_of_many_logs_is_held_out_whole():
    logs = [kw.Log(np.arange(10.0), np.ones(10), source=f"runs/{n}.csv") for n in range(4)]
    parts = split(logs, static=False)
    assert (parts.kept, parts.held, parts.phrase) == (logs[:3], logs[3:], "3.csv")


def test_static_split_holds_out_inner_levels_with_all_their_repeats():
    commands = np.tile(np.arange(11.0), 3)
    parts = split([kw.Log(commands, commands)], static=True)
    assert parts.held[0].command.tolist() == [2, 6] * 3
    assert split([kw.Log(commands[:11], commands[:11])], static=True) is None
