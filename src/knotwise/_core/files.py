"""Atomic writes, and the versioned JSON document that holds every saved object."""

import os
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import msgspec
import numpy as np

from .arrays import frozen
from .errors import FileError, KnotwiseError

PathLike = str | os.PathLike[str]

FORMAT, VERSION = "knotwise", 1
MAX_BYTES = 64 * 2**20


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Write the whole of `content` to `path`, or leave whatever was there untouched."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise FileError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
    draft = target.with_name(f".knotwise-{uuid.uuid4().hex}.tmp")
    try:
        try:
            with draft.open("xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(
            f"Cannot write {path}: {error.strerror}. Check that its folder exists and has room."
        ) from None


class Saved:
    """A dataclass whose fields are the body of a saved document."""

    kind: ClassVar[str]

    def save(self, path: PathLike) -> None:
        """Write this object to `path` as JSON. `knotwise.load` reads it back exactly."""
        body = msgspec.to_builtins(self, enc_hook=lambda array: array.tolist())
        document = {"format": FORMAT, "version": VERSION, "kind": self.kind, **body}
        text = msgspec.json.format(msgspec.json.encode(document), indent=2)
        write_atomically(path, text + b"\n")


def read_saved(path: PathLike, kinds: Mapping[str, type[Saved]]) -> Any:
    """Return the object in the document at `path`, which must be of one of `kinds`."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > MAX_BYTES:
        raise FileError(f"{path} is over {MAX_BYTES >> 20} MiB, so knotwise did not save it.")
    try:
        return _decode(msgspec.json.decode(content.decode("utf-8-sig"), type=dict), kinds, path)
    except FileError:
        raise
    except (msgspec.MsgspecError, KnotwiseError, UnicodeError, RecursionError) as error:
        raise FileError(
            f"{path} is damaged or is not a knotwise file: {str(error).rstrip('.')}. "
            "Restore it from a copy, or fit and save it again."
        ) from None


def _decode(body: dict[str, Any], kinds: Mapping[str, type[Saved]], path: PathLike) -> Any:
    name, version, kind = (body.pop(key, None) for key in ("format", "version", "kind"))
    if name != FORMAT or not isinstance(version, int) or version < 1:
        raise msgspec.ValidationError("its format and version are missing")
    if version > VERSION:
        raise FileError(
            f"{path} has format version {version}, which is newer than the {VERSION} that this "
            "knotwise reads. Upgrade knotwise."
        )
    if str(kind) not in kinds:
        raise FileError(
            f"{path} is of the kind {kind!r}, where {' or '.join(map(repr, kinds))} is needed. "
            "Check the path, or upgrade knotwise."
        )
    value: Any = msgspec.convert(body, kinds[kind], dec_hook=_decode_array)
    # A lost or misspelt field would otherwise take its default and change predictions unseen.
    if stray := _paths(body) ^ _paths(asdict(value)):
        raise msgspec.ValidationError(f"the field {min(stray)} is missing or unknown")
    return value


def _decode_array(_: Any, values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype.kind not in "if":
        raise TypeError("Expected an array of numbers")
    return frozen(array)


def _paths(node: Any, prefix: str = "") -> set[str]:
    """Return the dotted names of all the fields under `node`."""
    if isinstance(node, list | tuple) and node and isinstance(node[0], dict):
        node = dict(enumerate(node))
    if not isinstance(node, dict):
        return set()
    return {
        path
        for key, child in node.items()
        for path in {f"{prefix}{key}", *_paths(child, f"{prefix}{key}.")}
    }
