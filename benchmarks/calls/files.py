"""Reading logs, saving, loading, drawing and exporting."""

import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat, savemat

import knotwise as kw
from knotwise.splines import Basis, Spline

from .case import case
from .plants import DT, pump, pump_log, pump_model, pump_prior, pump_table


@case("`read_log`, CSV", 1000, "rows", peer="`pandas.read_csv`")
def read_csv(rows):
    pump_table(rows).to_csv("log.csv", index=False)
    return partial(kw.read_log, "log.csv"), partial(pd.read_csv, "log.csv")


@case("`read_log`, decimal commas", 1000, "rows", peer="`pandas.read_csv`")
def read_commas(rows):
    pump_table(rows).to_csv("log.csv", index=False, sep=";", decimal=",", lineterminator="\r\n")
    return partial(kw.read_log, "log.csv"), partial(pd.read_csv, "log.csv", sep=";", decimal=",")


@case("`read_log`, date-times", 1000, "rows", peer="`pandas.read_csv`")
def read_stamps(rows):
    table = pump_table(rows)
    table["time"] = pd.date_range("2025-03-01", periods=rows, freq="4ms")
    table.to_csv("log.csv", index=False)
    return partial(kw.read_log, "log.csv"), partial(pd.read_csv, "log.csv", parse_dates=["time"])


@case("`read_log`, xlsx", 1000, "rows", peer="`pandas.read_excel`, calamine")
def read_sheet(rows):
    pump_table(rows).to_excel("log.xlsx", index=False)
    return partial(kw.read_log, "log.xlsx"), partial(pd.read_excel, "log.xlsx", engine="calamine")


@case("`read_log`, parquet", 1000, "rows", peer="`pandas.read_parquet`")
def read_parquet(rows):
    pump_table(rows).to_parquet("log.parquet")
    return partial(kw.read_log, "log.parquet"), partial(pd.read_parquet, "log.parquet")


@case("`read_log`, mat", 1000, "rows", peer="`scipy.io.loadmat`")
def read_mat(rows):
    savemat("log.mat", pump_table(rows).to_dict("list"), do_compression=True)
    return partial(kw.read_log, "log.mat"), partial(loadmat, "log.mat")


@case("`read_log`, npz", 1000, "rows", peer="`numpy.load`")
def read_npz(rows):
    np.savez_compressed("log.npz", **pump_table(rows))
    return partial(kw.read_log, "log.npz"), lambda: dict(np.load("log.npz"))


@case("`Log`", 1000, "rows", peer="`pandas.DataFrame`")
def make_log(rows):
    widths, flows = pump(rows)
    return partial(kw.Log, widths, flows, DT), partial(pd.DataFrame, {"u": widths, "y": flows})


@case("`Prior.save`", 2, "units", peer="`json.dump` and `fsync`")
def save(units):
    prior = pump_prior(units)
    prior.save("prior.json")
    content = json.loads(Path("prior.json").read_text())

    def dump():
        with Path("plain.json").open("w") as file:
            json.dump(content, file, indent=1)
            file.flush()
            os.fsync(file)

    return partial(prior.save, "prior.json"), dump


@case("`load`, a prior", 2, "units", yardstick="`json.loads`, with no model built")
def load(units):
    pump_prior(units).save("prior.json")
    return partial(kw.load, "prior.json"), lambda: json.loads(Path("prior.json").read_text())


def scripted_figure(model, log, panels):
    """Draw the readings over the curve, the free run and the residuals, and save the figure."""
    from matplotlib import pyplot

    run = model.simulate(log.command, log.output[:20])
    commands = np.linspace(*model.command_range, 200)
    figure, axes = pyplot.subplots(panels, figsize=(9, 2.5 * panels), layout="constrained")
    for panel, plot in enumerate(axes):
        if panel % 3 == 0:
            plot.plot(log.command, log.output, ".", commands, model.curve(commands))
        else:
            plot.plot(np.column_stack([log.output, run]) if panel % 3 == 1 else run - log.output)
        plot.set(xlabel="x", ylabel="y", title="panel")
    return saved(figure)


def saved(figure):
    from matplotlib import pyplot

    figure.savefig("figure.png")
    pyplot.close(figure)


@case("`plot`, saved as PNG", 1000, "rows", peer="Matplotlib, four panels")
def plot(rows):
    model, log = pump_model(), pump_log(rows)
    return lambda: saved(kw.plot(model, log)), partial(scripted_figure, model, log, 4)


@case("`report`", 1000, "rows", peer="Matplotlib, six panels")
def report(rows):
    model, log = pump_model(), pump_log(rows)
    return partial(kw.report, model, log, "page.html"), partial(scripted_figure, model, log, 6)


def _export(write):
    def prepare(cells):
        model = kw.Actuator(Spline(Basis(1000, 2000, cells), np.arange(cells + 3) ** 1.5), dt=DT)
        table = np.linspace(1000, 2000, 100 + cells)
        return lambda: write(model), lambda: np.savetxt("t.csv", np.c_[table, model.curve(table)])

    return prepare


for title, write in {
    "`export.to_c`": lambda model: kw.export.to_c(model, "pump", self_test=True).write("."),
    "`export.to_lookup`": lambda model: kw.export.to_lookup(model, "pump").write("."),
    "`export.to_csv`": lambda model: kw.export.to_csv(model, "pump").write("."),
    "`export.to_linear`": lambda model: kw.export.to_linear(model, "pump", at=1500).write("."),
    "`export.to_px4`": lambda model: kw.export.to_px4(model, "pump").write("."),
    "`export.to_ardupilot`": lambda model: kw.export.to_ardupilot(model, "pump").write("."),
    "`export.to_control`, `export.linearize`": lambda model: (
        kw.export.to_control(model),
        kw.export.linearize(model, 1500),
    ),
}.items():
    case(title, 4, "cells", yardstick="`numpy.savetxt` of the curve")(_export(write))
