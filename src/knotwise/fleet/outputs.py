"""The output folder, and the ledger of what was fitted and written there."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from .._core.errors import FileError
from .._core.files import PathLike, document, read_saved
from .._core.writing import DRAFTS, writable, write_together
from ..actuators import Actuator

PRIOR, SUMMARY, REPORT = "prior.json", "summary.csv", "report.html"

# The exclusive lock keeps out a second run, and lets the log work without shared memory.
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS written (digest TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS fits (name TEXT PRIMARY KEY, key TEXT, digest TEXT, rows, rmse, notes);
"""

Figures = tuple[int, float, str]
"""A fit's rows, RMS error and notes."""


class Outputs:
    """Writes files whole, and replaces only those whose every byte an earlier run wrote."""

    def __init__(self, folder: Path, ledger: sqlite3.Connection) -> None:
        self.folder, self._ledger = folder, ledger

    def model_path(self, name: str) -> Path:
        """Return where the model of the unit `name` goes."""
        return self.folder / "models" / f"{name}.json"

    def recall(self, name: str, key: str) -> Figures | None:
        """Return the figures of an earlier fit under the same `key`, if its model is intact."""
        query = "SELECT rows, rmse, notes FROM fits WHERE name = ? AND key = ? AND digest = ?"
        found = self._ledger.execute(query, (name, key, digest(self.model_path(name))))
        figures: Figures | None = found.fetchone()
        return figures

    def keep(self, name: str, key: str, model: Actuator, figures: Figures) -> None:
        """Write a unit's model, and record the fit."""
        path = self.model_path(name)
        self.publish({path: document(model)})
        row = name, key, digest(path), *figures
        self._ledger.execute("INSERT OR REPLACE INTO fits VALUES (?, ?, ?, ?, ?, ?)", row)

    def publish(self, contents: Mapping[Path, bytes | None]) -> None:
        """Write all of `contents` or none. None removes an earlier output that no longer holds."""
        changes = {p: c for p, c in contents.items() if c is not None or self._owns(p)}
        for path, content in changes.items():
            self.check(path)
            if content is not None:
                # Recorded first, so that a run that is killed here still owns the file.
                written = hashlib.sha256(content).hexdigest()
                self._ledger.execute("INSERT OR IGNORE INTO written VALUES (?)", (written,))
        write_together(changes)

    def check(self, path: Path) -> None:
        """Make the folder of `path`, and refuse one that is unwritable or someone else's file."""
        if os.path.lexists(path) and not self._owns(path):
            raise FileError(
                f"Cannot write {path}: it was not written by a fleet run in this folder, or has "
                "been edited since. Move it away, or choose another output folder."
            )
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(f"Cannot write {path}: {error.strerror}. Check its folder.") from None
        writable(path)

    def _owns(self, path: Path) -> bool:
        found = self._ledger.execute("SELECT 1 FROM written WHERE digest = ?", (digest(path),))
        return found.fetchone() is not None


@contextmanager
def open_outputs(out: PathLike) -> Iterator[Outputs]:
    """Give the folder `out`, created if need be and locked against other runs."""
    folder = Path(out).absolute()
    state = folder / ".knotwise"
    try:
        state.mkdir(parents=True, exist_ok=True)
        (folder / "models").mkdir(exist_ok=True)
    except OSError as error:
        raise FileError(f"Cannot write in {out}: {error.strerror}. Choose another.") from None
    try:
        with closing(sqlite3.connect(state / "ledger", timeout=0, isolation_level=None)) as ledger:
            ledger.executescript(_SCHEMA)
            outputs = Outputs(folder, ledger)
            for name in (PRIOR, SUMMARY, REPORT):
                outputs.check(folder / name)
            # Only a run that was killed outright leaves these.
            for draft in [*folder.glob(DRAFTS), *(folder / "models").rglob(DRAFTS)]:
                draft.unlink()
            yield outputs
    except sqlite3.Error as error:
        raise FileError(
            f"Cannot use the ledger in {state}: {error}. Make room on its disk, let any other "
            "run in this folder finish, or choose another output folder."
        ) from None


def load_model(path: PathLike) -> Actuator:
    """Return a unit's model."""
    model: Actuator = read_saved(path, {Actuator.kind: Actuator})
    return model


def digest(path: PathLike) -> str:
    """Return a hash of the file's bytes, or nothing where it cannot be read."""
    try:
        if not Path(path).is_file():
            return ""
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
