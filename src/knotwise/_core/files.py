"""The versioned JSON document that holds every saved object."""

import json
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, ClassVar

import msgspec
import numpy as np

from .arrays import frozen
from .errors import FileError, KnotwiseError
from .writing import PathLike as PathLike
from .writing import writable, write_together

FORMAT, VERSION = "knotwise", 1
MAX_BYTES = 64 * 2**20


class Saved:
    """A dataclass whose fields are the body of a saved document."""

    kind: ClassVar[str]

    def save(self, path: PathLike) -> None:
        """Write this object to `path` as JSON. `knotwise.load` reads it back exactly."""
        if _holds_other_data(writable(path)):
            raise FileError(
                f"Cannot write {path}: it holds a log or other data, which would be lost. "
                "Choose a name that ends in .json."
            )
        write_together({Path(path): document(self)})


def _holds_other_data(target: Path) -> bool:
    if target.suffix.lower() == ".json" or not os.access(target, os.R_OK):
        return False
    with target.open("rb") as file:
        return bool(head := file.read(64)) and b'"format": "knotwise"' not in head


def document(saved: Saved) -> bytes:
    """Return the content of the file that holds `saved`."""
    body = msgspec.to_builtins(saved, enc_hook=lambda array: array.tolist())
    whole = {"format": FORMAT, "version": VERSION, "kind": saved.kind, **body}
    content = msgspec.json.format(msgspec.json.encode(whole), indent=2) + b"\n"
    if len(content) > MAX_BYTES:
        raise FileError(
            f"This {saved.kind} takes over {MAX_BYTES >> 20} MiB, the most that a saved file may "
            "hold. Make a smaller one."
        )
    return content


def read_saved(path: PathLike, kinds: Mapping[str, type[Saved]]) -> Any:
    """Return the object in the document at `path`, which must be of one of `kinds`."""
    content = _read(Path(path))
    try:
        text = content.decode(json.detect_encoding(content))
        if text.strip() and not text.lstrip().startswith("{"):
            raise FileError(
                f"{path} is not a knotwise file, since it holds no JSON object. "
                "Check the path, and the order of the arguments."
            )
        return _decode(msgspec.json.decode(text, type=dict), kinds, path)
    except FileError:
        raise
    except (msgspec.MsgspecError, KnotwiseError, UnicodeError, RecursionError) as error:
        raise FileError(
            f"{path} is damaged or is not a knotwise file: {str(error).rstrip('.')}. "
            "Restore it from a copy, or fit and save it again."
        ) from None


def _read(path: Path) -> bytes:
    try:
        status = path.stat()
        # Opening a pipe can wait for ever, and a device may never end.
        if not stat.S_ISREG(status.st_mode):
            raise FileError(f"Cannot read {path}: it is a folder, pipe or device. Give a file.")
        if status.st_size > MAX_BYTES:
            raise FileError(
                f"{path} is over {MAX_BYTES >> 20} MiB, so knotwise did not save it. "
                "Check the path."
            )
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _decode(body: dict[str, Any], kinds: Mapping[str, type[Saved]], path: PathLike) -> Any:
    name, version, kind = (body.pop(key, None) for key in ("format", "version", "kind"))
    if name != FORMAT or not isinstance(version, int) or version < 1:
        raise msgspec.ValidationError("its format and version are missing or altered")
    if version > VERSION:
        raise FileError(
            f"{path} has format version {version}, which is newer than the {VERSION} that this "
            "knotwise reads. Upgrade knotwise."
        )
    if str(kind) not in kinds:
        raise FileError(
            f"{path} is of the kind {kind!r}, where {' or '.join(map(repr, kinds))} is needed. "
            + ("Give one of that kind." if len(kinds) == 1 else "Upgrade knotwise.")
        )
    value: Any = msgspec.convert(body, kinds[kind], dec_hook=_decode_array)
    # A lost or misspelt field would otherwise take its default and change predictions unseen.
    if stray := next(_strays(body, value), None):
        raise msgspec.ValidationError(f"the field {stray} is missing or unknown")
    return value


def _decode_array(_: Any, values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype.kind not in "if":
        raise TypeError("Expected an array of numbers")
    return frozen(array)


def _strays(node: Any, value: Any, prefix: str = "") -> Iterator[str]:
    """Yield the dotted names of fields that only `node` has, or only the `value` made from it."""
    if is_dataclass(value) and isinstance(node, dict):
        names = {field.name for field in fields(value)}
        yield from (prefix + name for name in sorted(names ^ node.keys()))
        for name in sorted(names & node.keys()):
            yield from _strays(node[name], getattr(value, name), f"{prefix}{name}.")
    elif isinstance(value, list | tuple) and isinstance(node, list):
        for index, pair in enumerate(zip(node, value, strict=False)):
            yield from _strays(*pair, f"{prefix}{index}.")
