"""Finding a fleet's logs, and giving each a name of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from .._core.errors import LogError
from .._core.files import PathLike
from ..logs.labels import fold
from ..reports.text import printable
from .summary import is_summary

_TEXT = (".csv", ".tsv", ".txt", ".dat", ".log")
SUFFIXES = (*_TEXT, ".xlsx", ".xlsm", ".xls", ".mat", ".npz", ".parquet", ".pq")
MAX_LOGS = 100_000


def find_logs(sources: PathLike | Iterable[PathLike]) -> dict[str, str]:
    """Return absolute paths by name: the path below the common folder, less the suffix."""
    given = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if not all(isinstance(source, str | os.PathLike) for source in given):
        raise LogError("A fleet is a folder or a list of paths. For Logs, use learn_prior.")
    places = [Path(os.path.abspath(source)) for source in given]  # noqa: PTH100  (keeps links)
    if len(places) == 1 and not places[0].exists():
        raise LogError(f"{given[0]} does not exist. Give a folder of logs.")
    found = (str(path) for place in dict.fromkeys(places) for path in _logs_at(place))
    paths = list(islice(found, MAX_LOGS + 1))
    if len(paths) > MAX_LOGS:
        raise LogError(
            f"Found over {MAX_LOGS:,} logs, the most that one fleet may hold. "
            "Fit them a folder at a time."
        )
    paths = sorted(set(paths))
    if not paths:
        raise LogError(
            f"Found no logs in {', '.join(map(str, given)) or 'an empty list'}. A folder is "
            f"searched for {', '.join(SUFFIXES)}. Name other files one by one."
        )
    root = os.path.commonpath([place if place.is_dir() else place.parent for place in places])
    files = [printable(Path(path).relative_to(root).as_posix()) for path in paths]
    return dict(zip(_names(files), paths, strict=True))


def _logs_at(place: Path) -> Iterator[Path]:
    if not place.is_dir():
        yield from [] if is_summary(place) else [place]
        return
    unreadable: list[OSError] = []
    for folder, folders, files in os.walk(place, onerror=unreadable.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        # Excel keeps a "~$" lock file beside an open workbook.
        paths = (Path(folder, name) for name in files if not name.startswith((".", "~$")))
        yield from (p for p in paths if p.suffix.lower() in SUFFIXES and not is_summary(p))
    # These go on to be listed as bad files, so that their logs are not lost in silence.
    yield from (Path(error.filename) for error in unreadable)


def _names(files: list[str]) -> Iterator[str]:
    """Yield names that differ even on a disk that ignores case."""
    stems = [file.removesuffix(PurePosixPath(file).suffix) for file in files]
    counts, taken = Counter(map(fold, stems)), set()
    for file, stem in zip(files, stems, strict=True):
        name = stem if counts[fold(stem)] == 1 else file
        while fold(name) in taken:
            name += "_"
        taken.add(fold(name))
        yield name
