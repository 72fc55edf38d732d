"""Geometry and colour operators, against NumPy, Pillow and OpenCV."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixlane as pxl
from support import MEAN, STD, assert_same, images, noise

any_images = st.sampled_from([np.uint8, np.uint16, np.float32]).flatmap(images)
margins = st.tuples(*[st.integers(0, 20)] * 4)


@given(any_images)
def test_flip(image):
    assert_same(pxl.flip(image), image[:, ::-1])
    assert_same(pxl.flip(image, "vertical"), image[::-1])


@given(any_images, st.data())
def test_crop(image, data):
    top, left = (data.draw(st.integers(0, side - 1)) for side in image.shape[:2])
    height = data.draw(st.integers(1, image.shape[0] - top))
    width = data.draw(st.integers(1, image.shape[1] - left))
    result = pxl.crop(image, top, left, height, width)
    assert_same(result, image[top : top + height, left : left + width])
    assert result.flags.c_contiguous
    assert not np.shares_memory(result, image)


def test_a_crop_must_lie_inside():
    with pytest.raises(
        pxl.InvalidArgument, match="left 3 plus width 6 is more than the image's width, 8"
    ):
        pxl.crop(noise((8, 8)), 0, 3, 2, 6)
    with pytest.raises(pxl.InvalidArgument, match="top is -1"):
        pxl.crop(noise((8, 8)), -1, 0, 2, 2)


@pytest.mark.parametrize(
    ("rounding", "offsets"), [("even", [0, 2, 2, 60]), ("floor", [0, 1, 2, 59])]
)
def test_centre_crop_rounding(rounding, offsets):
    for width, offset in zip([225, 227, 229, 343], offsets, strict=True):
        row = np.arange(width, dtype=np.uint16)[None]
        assert pxl.center_crop(row, (1, 224), rounding)[0, 0] == offset
        assert pxl.center_crop(row.T, (224, 1), rounding)[0, 0] == offset


def test_centre_crop_pads_a_small_image():
    image = noise((3, 3)) | 1
    assert_same(pxl.center_crop(image, 6), np.pad(image, (1, 2)))
    assert_same(pxl.center_crop(image, 6, "floor"), np.pad(image, (2, 1)))
    assert_same(pxl.center_crop(image, (1, 5)), np.pad(image[1:2], ((0, 0), (1, 1))))


@pytest.mark.parametrize(
    ("border", "kind"),
    [
        ("constant", cv2.BORDER_CONSTANT),
        ("replicate", cv2.BORDER_REPLICATE),
        ("reflect", cv2.BORDER_REFLECT),
        ("reflect101", cv2.BORDER_REFLECT_101),
    ],
)
@given(any_images, margins)
def test_pad_equals_opencv(border, kind, image, margin):
    fill = (9, 80, 255, 1)[: image.shape[2] if image.ndim == 3 else 1]
    expected = cv2.copyMakeBorder(image, *margin, kind, value=fill)
    assert_same(
        pxl.pad(image, *margin, border, fill),
        expected.reshape(expected.shape[:2] + image.shape[2:]),
    )


@pytest.mark.parametrize(
    ("fill", "message"),
    [(256, "from 0 to 255"), (0.5, "whole number"), ((1, 2), "2 values"), (float("nan"), "finite")],
)
def test_a_fill_must_suit_the_image(fill, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.pad(noise((4, 4, 3)), 1, 1, 1, 1, fill=fill)


def test_grayscale_of_every_colour():
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3].copy()
    assert_same(pxl.grayscale(colours), Image.fromarray(colours).convert("L"))
    assert_same(pxl.grayscale(colours, compat="opencv"), cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY))


@given(images(channels=(0, 2, 3, 4)))
def test_grayscale_of_any_channels(image):
    assert_same(pxl.grayscale(Image.fromarray(image)), Image.fromarray(image).convert("L"))


def test_grayscale_of_deep_images():
    deep, real = noise((40, 50, 3), np.uint16), noise((40, 50, 3), np.float32)
    assert_same(pxl.grayscale(deep, compat="opencv"), cv2.cvtColor(deep, cv2.COLOR_RGB2GRAY))
    np.testing.assert_allclose(
        pxl.grayscale(real), cv2.cvtColor(real, cv2.COLOR_RGB2GRAY), atol=2e-7
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_to_tensor_on_every_level(dtype):
    top = np.iinfo(dtype).max
    image = np.repeat(np.arange(top + 1, dtype=dtype).reshape(-1, 64, 1), 3, axis=2)
    p, top, mean, std = (np.asarray(x, np.float32) for x in (image, top, MEAN, STD))
    forms = {
        "pillow": (p / top - mean) / std,
        "torchvision_tensor": (p * np.float32(1 / float(top)) - mean) / std,
        "huggingface": (p - mean * top) / (std * top),
    }
    for compat, expected in forms.items():
        assert_same(pxl.to_tensor(image, MEAN, STD, "hwc", compat=compat), expected)
        assert_same(pxl.to_tensor(image, MEAN, STD, compat=compat), expected.transpose(2, 0, 1))
        half = pxl.to_tensor(image, MEAN, STD, "hwc", "float16", compat=compat)
        assert_same(half, expected.astype(np.float16))


def test_to_tensor_does_not_scale_floats_and_always_has_channels():
    image = noise((5, 7), np.float32)
    assert_same(pxl.to_tensor(image, 0.5, 2), ((image - np.float32(0.5)) / 2)[None])
    assert_same(pxl.to_tensor(image, layout="hwc"), image[..., None])


@given(images(channels=(1, 2, 3, 4)))
def test_to_tensor_of_uint8_only_moves_axes(image):
    assert_same(pxl.to_tensor(image, dtype="uint8"), image.transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"std": 0}, "must not be zero"),
        ({"mean": (1, 2)}, "mean has 2 values but the image has 3 channels"),
        ({"mean": 0.5, "dtype": "uint8"}, "unscaled"),
        ({"dtype": "float64"}, "must be uint8, float32, float16 or bfloat16"),
        ({"layout": "hw"}, "must be hwc or chw"),
    ],
)
def test_bad_tensor_parameters(options, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.to_tensor(noise((4, 4, 3)), **options)
