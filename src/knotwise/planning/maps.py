"""Occupancy maps as ROS's map_server reads them: a YAML file beside an image."""

import itertools
import math
import warnings
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from .._core.arrays import Array, Mask
from .._core.errors import ArgumentError, FileError
from .._core.files import PathLike
from .documents import Number, named_in, read_yaml
from .obstacles import Occupancy

MAX_PIXELS = 25_000_000
_UNKNOWN = 205
"""The grey in which ROS saves unknown space. A `free_thresh` of 0.25 would take it for free."""
_KEYS = "A ROS map has image, resolution, origin [x, y, yaw], negate, occupied_thresh, free_thresh."

_FLAGS = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}
_WHITE = 3 * 255


class _Yaw(Number):
    @classmethod
    def parse(cls, text: Any) -> Number:
        # map_saver writes this for a map that was published with no orientation.
        return super().parse("0" if text in ("nan", "-nan") else text)


class _Header(msgspec.Struct):
    image: str
    resolution: Number
    origin: tuple[Number, Number, _Yaw]
    negate: str
    occupied_thresh: Number
    free_thresh: Number
    mode: str = "trinary"

    def __post_init__(self) -> None:
        if self.mode.lower() not in ("trinary", "scale", "raw"):
            raise ValueError(f"mode must be trinary, scale or raw, not {self.mode!r:.40}")
        if self.negate.lower() not in _FLAGS:
            raise ValueError(f"negate must be 0 or 1, not {self.negate!r:.40}")
        if self.resolution <= 0.0:
            raise ValueError("resolution must be above zero")
        if not 0.0 <= self.free_thresh <= self.occupied_thresh <= 1.0:
            raise ValueError("free_thresh must not be above occupied_thresh, and both are 0 to 1")
        if _FLAGS[self.negate.lower()] and self.mode.lower() == "raw":
            raise ValueError("negate must be 0 in raw mode, where ROS 1 and 2 disagree about it")

    def free_shades(self) -> Mask:
        """Tell, for each sum of red, green and blue, whether it is free."""
        grey, mode = np.arange(_WHITE + 1) / 3.0, self.mode.lower()
        if mode == "raw":
            return np.asarray((grey == 0) | (grey / 100.0 < self.free_thresh))
        if _FLAGS[self.negate.lower()]:
            return grey / 255.0 < self.free_thresh
        free = (255.0 - grey) / 255.0 < self.free_thresh
        return np.asarray(free & ((grey != _UNKNOWN) | (mode == "scale")))


def read_map(yaml_path: PathLike) -> Occupancy:
    """Return the ROS map at `yaml_path`. All that is not known to be free is blocked."""
    return map_and_image(Path(yaml_path))[0]


def map_and_image(path: Path) -> tuple[Occupancy, Path]:
    """Return the map at `path`, and the path of its image."""
    if path.suffix.lower() in (".pgm", ".png", ".bmp"):
        raise FileError(f"{path} is a map's image. Give the YAML file that was saved with it.")
    header = read_yaml(path, _Header, _KEYS)
    image = named_in(path, header.image)
    shades, opaque = _pixels(image, path)
    free = header.free_shades()[shades]
    # An image's rows run from the top.
    blocked, low = _turned(~(free & opaque)[::-1].T, header.origin[2])
    ends = header.origin[:2] + header.resolution * np.array([low, low + blocked.shape])
    try:
        return Occupancy(blocked, ends.T.tolist()), image
    except ArgumentError as error:
        raise FileError(f"{path}: {error} Check its resolution, or pad its image.") from None


def _pixels(path: Path, header: Path) -> tuple[NDArray[np.uint16], Mask]:
    """Return each pixel's sum of red, green and blue, and whether it is opaque."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path, formats=("PPM", "PNG", "BMP"))
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.mode.startswith("I"):
                deep = np.asarray(image)
                shades = 3 * (deep >> 8).astype(np.uint16)
                return shades, deep != image.info.get("transparency", -1)
            red, green, blue, alpha = map(np.asarray, image.convert("RGBA").split())
            return red.astype(np.uint16) + green + blue, alpha == 255
    except FileNotFoundError:
        problem = "No such file. Set image to its path from the folder of the YAML file"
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
