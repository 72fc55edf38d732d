"""Thumbnails, from every front end."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from profiles import DISPLAY_P3, PRESS, in_srgb, mean_delta_e, opened

import pixlane as pxl
from support import assert_same, command, encode, noise, picture


@pytest.mark.parametrize(
    ("box", "size"), [(64, (48, 64)), ((30, 500), (30, 40)), (500, (96, 128)), (1, (1, 1))]
)
def test_it_is_a_lanczos_shrink_into_the_box(box, size):
    file = encode(picture())
    expected = opened(file).resize(size[::-1], Image.Resampling.LANCZOS)
    assert_same(pxl.thumbnail(file, box), expected)
    assert_same(pxl.thumbnail(pxl.read(file), box), expected)
    assert_same(pxl.Pipeline([pxl.Thumbnail(box)])(file), expected)


def test_it_is_upright_and_in_srgb(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    source = tmp_path / "phone.jpg"
    source.write_bytes(encode(picture(), exif=exif, icc_profile=DISPLAY_P3))
    small = ImageOps.exif_transpose(opened(source)).resize((48, 64), Image.Resampling.LANCZOS)
    expected = in_srgb(encode(small, "PNG", icc_profile=DISPLAY_P3))
    assert mean_delta_e(pxl.thumbnail(source, 64), expected) < 0.1
    assert_same(pxl.thumbnail(source, 64, colour="ignore"), small)
    command("thumbnail", source, "-o", tmp_path / "small.png", "--size", 64)
    assert_same(in_srgb(tmp_path / "small.png"), pxl.thumbnail(source, 64))
    command("thumbnail", source, "-o", tmp_path / "p3.png", "--size", 64, "--colour", "ignore")
    assert opened(tmp_path / "p3.png").info["icc_profile"] == DISPLAY_P3


def test_inks_go_through_their_profile():
    file = encode(Image.fromarray(noise((9, 9, 4)), "CMYK"), icc_profile=PRESS)
    assert mean_delta_e(pxl.thumbnail(file, 9), in_srgb(file)) < 0.1


def test_it_has_8_bits_and_keeps_gray_and_transparency():
    deep = noise((20, 20), np.uint16)
    assert_same(pxl.thumbnail(encode(deep, "PNG"), 20), (deep >> 8).astype(np.uint8))
    clear = encode(np.zeros((20, 20, 4), np.uint8), "PNG")
    assert pxl.thumbnail(clear, 10).shape == (10, 10, 4)
    assert (pxl.Pipeline([pxl.Thumbnail(10), pxl.ToTensor()])(clear) == 1).all()


def test_it_is_made_from_a_level_of_a_pyramid(tmp_path):
    # Each level has a gray of its own, which shows which was read.
    with tifffile.TiffWriter(tmp_path / "slide.tif") as writer:
        for level in range(5):
            pixels = np.full((1001 >> level, 1503 >> level), 10 * level, np.uint8)
            writer.write(pixels, tile=(64, 64), **{"subfiletype": 1} if level else {"subifds": 4})
    for box, shape, gray in ((80, (53, 80), 30), (300, (200, 300), 10), (900, (599, 900), 0)):
        assert_same(pxl.thumbnail(tmp_path / "slide.tif", box), np.full(shape, gray, np.uint8))
    limited = pxl.Pipeline([pxl.Decode("auto", max_pixels=50_000), pxl.Thumbnail(80)])
    batch = limited.batch([tmp_path / "slide.tif"])
    np.testing.assert_allclose(batch.transforms[0], np.diag([80 / 1503, 53 / 1001, 1]))


def test_as_webp_it_is_lossy(photos, tmp_path):
    command("thumbnail", photos[0], "-o", tmp_path / "small", "--size", 128, "--format", "webp")
    command("convert", photos[1][0], "-o", tmp_path / "whole.webp")
    assert (tmp_path / "small/a.webp").read_bytes()[12:16] == b"VP8 "
    assert (tmp_path / "whole.webp").read_bytes()[12:16] == b"VP8L"
