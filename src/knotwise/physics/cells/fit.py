"""`fit_cell`: coarse curves find where each log starts, and finer ones follow."""

import logging
from dataclasses import replace
from itertools import compress

from ..._core.threads import one_thread
from ..._model import Logs, as_pooled_logs, sources
from .model import Cell
from .records import Record, as_records, require_swings, rough_starts
from .search import Search

_ROUNDS = ((8, 2), (24, 8), (48, 16), (48, 16))
"""The cells of the open-circuit curve and of each resistance."""


@one_thread
def fit_cell(logs: Logs) -> Cell:
    """Learn a battery cell's voltage from logs of its current, with charging positive.

    The logs may have different periods and start at different charges. A slow
    open-circuit log may be among them. The model has the shortest of their periods.

    Raises
    ------
    FitError
        If the logs are too short, pass no charge, or count discharge as positive.
    """
    listed = as_pooled_logs(logs)
    records = as_records(listed)
    search = _search(records, sources(listed))
    # Even at a low weight, such a record alone would shape the charges that no other reaches.
    if not (agree := search.agreeing()).all():
        logging.getLogger("knotwise").warning(
            "Left out %d readings of %s, which contradict the others. The cell's age or "
            "temperature may differ, or the sign or units. A score still counts them.",
            sum(len(record.rows) for record in compress(records, ~agree)),
            ", ".join(dict.fromkeys(r.source for r in compress(records, ~agree))),
        )
        search = _search(list(compress(records, agree)), sources(listed))
    period = min(record.dt for record in records) if listed[0].dt else None
    labels = replace(listed[0].labels, conditions=())
    return replace(search.cell(), dt=period, labels=labels)


def _search(records: list[Record], name: str) -> Search:
    starts = rough_starts(records, name)
    require_swings(records, starts, name)
    search = Search(records, starts)
    for cells in _ROUNDS:
        search.lay_out(*cells)
        moved = search.descend()
        search.review()
        # The finest round is repeated only to span the charges that it has moved to.
        if cells == _ROUNDS[-1] and not moved:
            break
    return search
