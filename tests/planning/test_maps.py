import math

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import knotwise as kw
from knotwise.planning import read_map

HEADER = {
    "image": "map.pgm",
    "resolution": 0.5,
    "origin": [-1.0, 2.0, 0.0],
    "negate": 0,
    "occupied_thresh": 0.65,
    "free_thresh": 0.196,
}
SHADES = np.array([[0, 19, 20, 49, 50, 200, 205, 206, 255]], dtype=np.uint8)


@pytest.fixture
def saved(tmp_path):
    def save(pixels, **changes):
        header = HEADER | changes
        content = pixels if isinstance(pixels, bytes) else None
        if content is not None:
            (tmp_path / "map.pgm").write_bytes(content)
        else:
            Image.fromarray(pixels).save(tmp_path / header["image"])
        (tmp_path / "map.yaml").write_text(yaml.safe_dump(header))
        return tmp_path / "map.yaml"

    return save


@pytest.mark.parametrize(
    "content",
    [
        b"P5\n# CREATOR: map_saver.cpp 0.500 m/pix\n3 2\n255\n\x00\xfe\xfe\xfe\xfe\xcd",
        b"P2 3 2 15 0 15 15 15 15 8",
        b"P2 3 2 65535 0 65535 65535 65535 65535 30000",
    ],
)
def test_rows_run_from_the_top_and_the_origin_is_the_low_corner(saved, content):
    occupancy = read_map(saved(content))
    assert occupancy.bounds == ((-1.0, 0.5), (2.0, 3.0))
    assert occupancy.blocked.tolist() == [[False, True], [False, False], [True, False]]


@pytest.mark.parametrize(
    ("changes", "free"),
    [
        ({}, [206, 255]),
        ({"image": "map.png", "negate": True}, [0, 19, 20, 49]),
        ({"image": "map.bmp", "free_thresh": 0.25}, [200, 206, 255]),
        ({"mode": "scale", "free_thresh": "25e-2"}, [200, 205, 206, 255]),
        ({"mode": "RAW", "origin": [0, 0, "-nan"]}, [0, 19]),
    ],
)
def test_only_what_is_known_to_be_free_is_free(saved, changes, free):
    assert SHADES[0, ~read_map(saved(SHADES, **changes)).blocked[:, 0]].tolist() == free


def test_colours_are_averaged_and_transparent_pixels_are_unknown(saved):
    pixels = np.array([[(255, 120, 255, 255), (255, 255, 0, 255), (255, 255, 255, 254)]], np.uint8)
    assert read_map(saved(pixels, image="map.png")).blocked[:, 0].tolist() == [False, True, True]


def test_a_quarter_turn_is_exact(saved):
    pixels = np.where(np.random.default_rng(0).random((4, 7)) < 0.4, 0, 254).astype(np.uint8)
    turned = read_map(saved(pixels, origin=[-1, 2, math.pi / 2]))
    assert_allclose(turned.bounds, [(-3, -1), (2, 5.5)])
    assert_array_equal(turned.blocked, np.rot90(pixels)[::-1].T == 0)


@pytest.mark.parametrize("yaw", [0.3, -2.4])
def test_no_turn_frees_a_blocked_point(saved, yaw):
    random = np.random.default_rng(0)
    pixels = np.where(random.random((30, 40)) < 0.02, 0, 254).astype(np.uint8)
    turned = read_map(saved(pixels, origin=[-1, 2, yaw]))
    u, v = random.uniform(0, (40, 30), (50_000, 2)).T
    world = -1 + 2j + 0.5 * (u + 1j * v) * np.exp(1j * yaw)
    (left, _), (bottom, _) = turned.bounds
    found = turned.blocked[
        ((world.real - left) / 0.5).astype(int), ((world.imag - bottom) / 0.5).astype(int)
    ]
    assert found[pixels[29 - v.astype(int), u.astype(int)] == 0].all()
    assert found.mean() < 0.25


@pytest.mark.parametrize(
    ("content", "changes", "words"),
    [
        (b"P5 3 2 255 \0", {}, "not a whole PGM"),
        (b"text", {}, "not a whole PGM"),
        (b"P5 6000 6000 255 \0", {}, "over 25,000,000 pixels"),
        (b"P5 10000 10000 255 \0", {}, "over 25,000,000 pixels"),
        (b"P5 90000 90000 255 \0", {}, "over 25,000,000 pixels"),
        (b"", {"image": "lost.pgm"}, "lost.pgm, the image of .*No such file"),
        (b"", {"resolution": 0}, "resolution"),
        (b"", {"origin": [0, 0, math.nan]}, r"origin\[2\]"),
        (b"", {"free_thresh": 0.9}, "must not be above"),
        (b"", {"mode": "binary"}, "'binary'"),
        (b"", {"mode": "raw", "negate": 1}, "negate must be 0"),
        (np.zeros((1, 200), np.uint8), {}, "pad its image"),
    ],
)
def test_a_bad_map_is_explained(saved, content, changes, words):
    with pytest.raises(kw.FileError, match=words):
        read_map(saved(content, **changes))
