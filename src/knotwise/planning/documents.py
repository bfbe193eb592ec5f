"""YAML files, read as plain data of a stated shape."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import yaml

from .._core.errors import FileError

Shape = TypeVar("Shape")
Number = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]
MAX_BYTES = 2**20


class _Loader(yaml.SafeLoader):
    """Refuses aliases, with which a small file can stand for a vast one, and repeated keys."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        node = super().compose_node(parent, index)
        if node is not None and self.anchors:
            raise yaml.MarkedYAMLError(None, None, "anchors are not read", node.start_mark)
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} comes twice", key.start_mark)
            seen.add(key.value)
        return mapping


def read_yaml(path: Path, shape: type[Shape], remedy: str) -> Shape:
    """Return the YAML or JSON at `path` as a `shape`. `remedy` ends the error if it is not one."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise FileError(f"Cannot read {path}: {cause}. Check the path.") from None
    if len(content) > MAX_BYTES:
        raise FileError(f"{path} is over {MAX_BYTES >> 20} MiB. {remedy}")
    try:
        text = content.decode("utf-8-sig")
        # JSON may be indented by tabs, which YAML refuses.
        text = text.replace("\t", " ") if text.lstrip().startswith("{") else text
        # Not strict, because PyYAML takes 1e-3 for text.
        return msgspec.convert(yaml.load(text, _Loader), shape, strict=False)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FileError(f"{path}{line}: {error.problem}. Mend the YAML there.") from None
    except msgspec.ValidationError as error:
        raise FileError(f"{path}: {str(error).replace('`$.', '`')}. {remedy}") from None
    # PyYAML's constructors raise built-in errors of many kinds on a value that belies its tag.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError):
        raise FileError(f"{path} is not plain YAML in UTF-8. {remedy}") from None
