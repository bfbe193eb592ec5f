"""MATLAB files of any version."""

import struct
import warnings
import zlib
from pathlib import Path

import h5py
import pymatreader

from .. import limits
from ..tables.table import Table
from .variables import open_variables

_HEADER_BYTES = 128
_COMPRESSED = 15


def open_mat(path: Path) -> Table:
    """Return the table of all the vectors in a mat file."""
    size = _hdf5_size(path) if h5py.is_hdf5(path) else _classic_size(path)
    limits.check_size(path, size, limits.MAX_ARRAY_BYTES, "bytes once unpacked")
    # It warns of each MATLAB object that it skips, though the signals asked for may be elsewhere.
    with warnings.catch_warnings(action="ignore"):
        variables = pymatreader.read_mat(path)
    signals = {name: value for name, value in variables.items() if not name.startswith("__")}
    return open_variables(str(path), signals, first_row=1)


def _hdf5_size(path: Path) -> int:
    sizes = []
    with h5py.File(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    return int(sum(sizes))


def _classic_size(path: Path) -> int:
    """Add up the sizes in the variables' tags; whosmat does not see inside a struct."""
    with path.open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(_HEADER_BYTES)[-2:])
        if order is None:  # Version 4 has no tags and no compression.
            return path.stat().st_size
        total = 0
        while len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{order}II", tag)
            end = file.tell() + size
            if kind == _COMPRESSED:
                inner = zlib.decompressobj().decompress(file.read(1024), 8)
                _, size = struct.unpack(f"{order}II", inner)
            total += size
            file.seek(end)
    return total
