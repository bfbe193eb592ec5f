"""Occupancy maps as ROS's map_server reads them: a YAML file beside an image."""

import itertools
import math
import warnings
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from PIL import Image
from scipy import ndimage

from .._core.arrays import Array, Mask
from .._core.errors import ArgumentError, FileError
from .._core.files import PathLike
from .documents import Number, read_yaml
from .obstacles import Occupancy

MAX_PIXELS = 25_000_000
_UNKNOWN = 205
"""The grey in which ROS saves unknown space. A `free_thresh` of 0.25 would take it for free."""
_KEYS = "A ROS map has image, resolution, origin [x, y, yaw], negate, occupied_thresh, free_thresh."

Share = Annotated[float, msgspec.Meta(ge=0.0, le=1.0)]


class _Header(msgspec.Struct):
    image: str
    resolution: Annotated[float, msgspec.Meta(gt=0.0, le=1e6)]
    origin: tuple[Number, Number, Number]
    negate: bool
    occupied_thresh: Share
    free_thresh: Share
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    def __post_init__(self) -> None:
        if self.free_thresh > self.occupied_thresh:
            raise ValueError("free_thresh must not be above occupied_thresh")
        if self.negate and self.mode == "raw":
            raise ValueError("negate must be 0 in raw mode, where ROS 1 and 2 disagree about it")


def read_map(yaml_path: PathLike) -> Occupancy:
    """Return the ROS map at `yaml_path`. All that is not known to be free is blocked."""
    return map_and_image(Path(yaml_path))[0]


def map_and_image(path: Path) -> tuple[Occupancy, Path]:
    """Return the map at `path`, and the path of its image."""
    header = read_yaml(path, _Header, _KEYS)
    image = path.parent / header.image
    grey, opaque = _pixels(image, path)
    if header.mode == "raw":
        free = (grey == 0) | (grey / 100.0 < header.free_thresh)
    else:
        free = (grey if header.negate else 255.0 - grey) / 255.0 < header.free_thresh
    if header.mode == "trinary" and not header.negate:
        free &= grey != _UNKNOWN
    # An image's rows run from the top.
    blocked, low = _turned(~(free & opaque)[::-1].T, header.origin[2])
    ends = header.origin[:2] + header.resolution * np.array([low, low + blocked.shape])
    try:
        return Occupancy(blocked, ends.T.tolist()), image
    except ArgumentError as error:
        raise FileError(f"{path}: {error} Check its resolution, or pad its image.") from None


def _pixels(path: Path, header: Path) -> tuple[Array, Mask]:
    """Return each pixel's mean colour from 0 to 255, and whether it is opaque."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path, formats=("PPM", "PNG", "BMP"))
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.mode.startswith("I"):
                deep = np.asarray(image)
                return deep / 257.0, deep != image.info.get("transparency", -1)
            colours = np.asarray(image.convert("RGBA"))
            return colours[..., :3].mean(axis=2), colours[..., 3] == 255
    except Image.DecompressionBombError:
        problem = f"it has over {MAX_PIXELS:,} pixels. Crop it, or lower its resolution"
    except (OSError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole PGM, PNG or BMP file"
        problem = f"{cause}. Check the path, or save the map again"
    raise FileError(f"Cannot read {path}, the image of {header}: {problem}.")


def _turned(blocked: Mask, yaw: float) -> tuple[Mask, Array]:
    """Return an upright grid over `blocked` turned about its corner, and its low corner in pixels.

    A new pixel is blocked if the box around it, in the old grid, meets a blocked one or the edge.
    """
    if yaw == 0.0:
        return blocked, np.zeros(2)
    cos, sin = math.cos(yaw), math.sin(yaw)
    back = np.array([[cos, sin], [-sin, cos]])
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * blocked.shape @ back
    low, high = np.floor(corners.min(axis=0) + 1e-3), np.ceil(corners.max(axis=0) - 1e-3)
    if np.prod(high - low) > 3 * MAX_PIXELS:
        raise FileError("This map is too large once turned by its yaw. Crop its image.")
    turned = np.zeros((high - low).astype(int), dtype=bool)
    reach = 0.5 * (abs(cos) + abs(sin)) - 1e-3
    for shift in itertools.product((-reach, 0.0, reach), repeat=2):
        offset = back @ (low + 0.5) - 0.5 + shift
        turned |= ndimage.affine_transform(
            blocked, back, offset, turned.shape, order=0, mode="grid-constant", cval=1.0
        )
    return turned, low
