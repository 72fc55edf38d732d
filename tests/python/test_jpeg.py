"""The JPEG decoder against Pillow. The C++ tests cover every instruction set, and damage."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFile

import pixlane as pxl
from support import assert_same, encode, noise, picture, shared

sides = st.one_of(st.integers(1, 20), st.integers(1, 300))


@pytest.fixture(autouse=True, scope="module")
def room_for_noise():
    """Pillow writes optimised tables only if the whole file fits its buffer."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ImageFile, "MAXBLOCK", 1 << 24)
        yield


def by_pillow(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


@st.composite
def files(draw):
    height, width, seed = draw(sides), draw(sides), draw(st.integers(0, 999))
    kinds = {
        "noise": lambda: noise((height, width, 3), seed=seed),
        "smooth": lambda: picture(height, width, seed),
        "flat": lambda: np.tile(noise((1, 1, 3), seed=seed), (height, width, 1)),
    }
    pixels = kinds[draw(st.sampled_from(list(kinds)))]()
    colours = draw(st.sampled_from(["gray", "rgb", "4:4:4", "4:2:2", "4:2:0"]))
    options = {"gray": {}, "rgb": {"keep_rgb": True}}.get(colours, {"subsampling": colours})
    return encode(
        pixels[..., 0] if colours == "gray" else pixels,
        quality=draw(st.integers(1, 100)),
        optimize=draw(st.booleans()),
        progressive=draw(st.booleans()),
        restart_marker_blocks=draw(st.sampled_from([0, 0, 1, 2, 7, 100])),
        **options,
    )


@given(files(), st.data())
def test_any_encoding_and_any_crop_equal_pillow(file, data):
    expected = by_pillow(file)
    assert_same(pxl.read(file), expected)
    top, left = (data.draw(st.integers(0, side - 1)) for side in expected.shape[:2])
    height = data.draw(st.integers(1, expected.shape[0] - top))
    width = data.draw(st.integers(1, expected.shape[1] - left))
    cropped = pxl.Pipeline([pxl.Crop(top, left, height, width)])(file)
    assert_same(cropped, expected[top : top + height, left : left + width])


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_regions_at_the_edges_of_mcus_equal_pillow(subsampling, progressive):
    data = encode(picture(75, 101), subsampling=subsampling, progressive=progressive)
    expected = by_pillow(data)
    for top, left in [(0, 0), (15, 15), (16, 16), (33, 47), (66, 92)]:
        region = pxl.Pipeline([pxl.Crop(top, left, 9, 9)])(data)
        assert_same(region, expected[top : top + 9, left : left + 9])


@pytest.mark.parametrize("folder", ["imagenet", "photos", "cameras"])
def test_photographs_equal_pillow_on_any_number_of_threads(folder):
    photographs = [path.read_bytes() for path in shared(folder).iterdir()]
    photographs = [data for data in photographs if data.startswith(b"\xff\xd8")]
    assert photographs
    for data in photographs:
        expected = by_pillow(data)
        for threads in (1, 2, 5):
            assert_same(pxl.Pipeline([pxl.Decode(orient=False)], threads=threads)(data), expected)
