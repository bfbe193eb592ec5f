"""Whole processes, each beside a script that only imports its tools and reads the logs."""

import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from measuring import run

from .actuators import write_fleet
from .case import case
from .plants import BOUNDS, battery, mixer, posts, pump_model, pump_table, slide

KNOTWISE = sys.executable, "-m", "knotwise.cli"
SCRIPT = "a script that imports pandas and `scipy.signal`, and reads the logs"


def script():
    reading = "[pandas.read_csv(path) for path in glob.glob('log*/*') + glob.glob('log*.csv')]"
    return run(sys.executable, "-c", f"import glob, pandas, scipy.signal; {reading}")


def command(line, write, size=1000, unit="rows", title=None):
    """Register `knotwise line`, whose files `write` makes. SIZE stands for the size."""

    def prepare(size):
        write(size)
        return partial(run, *KNOTWISE, *line.replace("SIZE", str(size)).split()), script

    case(title or f"`knotwise {line.split()[0]}`", size, unit, yardstick="the bare script")(prepare)


def pump_files(rows, **how):
    pump_table(rows, 12, **how).to_csv("log.csv", index=False)
    pump_model().save("old.json")
    pump_model(0.93).save("new.json")


def table_of(plant, *names):
    def write(rows):
        pd.DataFrame(np.column_stack(plant(rows)), columns=names).to_csv("log.csv", index=False)

    return write


def mission_file(obstacles):
    stops = [{"disc": [3, 10.5, 0.8]}, {"disc": [17, 10.5, 0.8]}]
    mission = {"bounds": BOUNDS, "start": [19, 1], "goal": [1, 1], "tasks": [{"in_order": stops}]}
    mission["obstacles"] = [{"disc": disc} for disc in posts(obstacles).tolist()]
    Path("mission.json").write_text(json.dumps(mission))


@case("`import knotwise`, then `kw.Log`", 1, "processes", yardstick="the bare script")
def importing(processes):
    code = "import knotwise; knotwise.Log"
    return lambda: run(sys.executable, "-c", code), script


@case("`knotwise fit`, first run", 1000, "rows", yardstick="the bare script")
def first_run(rows):
    pump_files(rows)
    return lambda: run(
        *KNOTWISE, "fit", "log.csv", NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=".")
    ), script


@case("`knotwise fleet`", 4, "logs", yardstick="the bare script")
def fleet(units):
    write_fleet(units)

    def ours():
        shutil.rmtree("fleet", ignore_errors=True)
        run(*KNOTWISE, "fleet", "logs", "--out", "fleet")

    return ours, script


worn = partial(pump_files, gain=0.93, low=1400, high=1600)
command("fit log.csv --save m.json", pump_files)
command("fit log.csv --report m.html", pump_files, title="`knotwise fit --report`")
command("score old.json log.csv", pump_files)
command("monitor old.json log.csv", worn)
command("patch old.json log.csv --save m.json", worn)
command("compare old.json new.json log.csv", worn)
command("excite --low 1000 --high 2000 --rows SIZE --out play.csv", lambda _: None)
command("export old.json --to csv --rows SIZE", lambda _: pump_model().save("old.json"), 100)
command("motion log.csv --command force --output x --dt 0.01", table_of(slide, "force", "x"))
command("cell log.csv --command i --output v --dt 1", table_of(battery, "i", "v"))
command(
    "history log.csv --input a --input b --input c --output p --output q --dt 1",
    table_of(mixer, *"abcpq"),
)
command("plan mission.json --out path.csv", mission_file, 4, "obstacles")
