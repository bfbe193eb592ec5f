"""`knotwise plan`."""

from pathlib import Path
from typing import Annotated

import typer

from ..reports.text import counted, quantity
from . import options
from .destinations import PLOT, Destination, check_destinations
from .messages import show, show_json
from .progress import logger, working
from .writing import write_all

MissionFile = Annotated[Path, typer.Argument(metavar="MISSION", help="A YAML or JSON file.")]
Out = Annotated[Path, typer.Option(metavar="CSV", help="Write the waypoints.")]

_HEADER = "x,y,path_distance\n"
# No suffix is usual, so that no other table is ever replaced.
_WAYPOINTS = Destination("--out", (), _HEADER.encode())


def plan(
    mission_file: MissionFile, out: Out, plot: options.Plot = None, json: options.Json = False
) -> None:
    """Find a short, audited path that satisfies all of a mission's tasks."""
    with working():
        from ..planning import read_mission
        from ..planning.waypoints import waypoint_rows
        from ..reports.dispatch import png

        mission = read_mission(mission_file)
        check_destinations({_WAYPOINTS: out, PLOT: plot}, mission.files)
        logger.info("Planning.")
        route = mission.plan()
        image = png(route) if plot else b""
    write_all((out, _HEADER + waypoint_rows(route.path), "waypoints"), (plot, image, "plot"))
    names = [task.name for task in route.tasks]
    if json:
        show_json({"length": route.length, "tasks": names, "waypoints": route.path.tolist()})
        return
    path = f"{quantity(route.length)} long, in {counted(len(route.path), 'waypoint')}"
    show(f"Planned {mission_file}", {"path": path, "satisfies": ", ".join(names) or "no tasks"})
