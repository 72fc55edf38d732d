"""The default way of writing PNG, whose filters and deflate are our own."""

import zlib

import cv2
import numpy as np
import pytest

import pixlane as pxl
from support import assert_same, noise, picture


def drawn(seed):
    """Noise, flat areas, and repeats at distances on both sides of the window's end."""
    draw = np.random.default_rng(seed)
    height, width = ((1, 1), (3, 90_001), (700, 33), *draw.integers(1, 500, (5, 2)))[seed % 8]
    dtype = (np.uint8, np.uint16)[seed // 8 % 2]
    values = noise((height * width * (1 + seed % 3 + seed % 2),), dtype, seed)
    values >>= dtype(draw.integers(8))
    for start in draw.integers(len(values), size=30):
        distance = draw.choice([1, 7, 300, 16_384, 32_767, 32_768, 32_769, 65_536])
        part = values[start : start + draw.integers(1, 2 * distance + 3000)]
        part[:] = np.resize(part[:distance], len(part))
    return values.reshape(height, width, -1)


def stream_of(file):
    at, pieces = 8, []
    while at < len(file):
        end = at + 8 + int.from_bytes(file[at : at + 4], "big")
        assert zlib.crc32(file[at + 4 : end]).to_bytes(4, "big") == file[end : end + 4]
        pieces += [file[at + 8 : end]] * (file[at + 4 : at + 8] == b"IDAT")
        at = end + 4
    return zlib.decompress(b"".join(pieces))


@pytest.mark.parametrize("seed", range(48))
def test_zlib_and_libpng_read_it(seed, tmp_path):
    image, path = drawn(seed), tmp_path / "a.png"
    pxl.write(path, image)
    assert len(stream_of(path.read_bytes())) == image.nbytes + len(image)
    order = [[0], [0, 3], [2, 1, 0], [2, 1, 0, 3]][image.shape[2] - 1]
    assert_same(np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))[..., order], image)


def test_its_filters_are_libpngs_and_its_files_as_small(tmp_path):
    ramp = np.add.outer(np.arange(300), np.arange(400)) // 37
    for image in (picture(300, 400), ramp.astype(np.uint8)):
        pxl.write(tmp_path / "quick.png", image)
        pxl.write(tmp_path / "zlib.png", image, level=3)
        quick, usual = ((tmp_path / f"{name}.png").read_bytes() for name in ("quick", "zlib"))
        assert stream_of(quick) == stream_of(usual)
        assert len(quick) < 1.1 * len(usual)
