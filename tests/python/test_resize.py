"""resize against Pillow and OpenCV. torchvision is in ../frameworks."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixlane as pxl
from support import assert_same, images, noise, pillow12, python, shared, sizes, to_pillow

PILLOW = {
    name: Image.Resampling[name.upper()]
    for name in ("nearest", "box", "bilinear", "hamming", "bicubic", "lanczos")
}
OPENCV = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "area": cv2.INTER_AREA,
    "lanczos": cv2.INTER_LANCZOS4,
    "bicubic": cv2.INTER_CUBIC,
}
EXACT_IN_OPENCV = ["nearest", "bilinear", "area", "lanczos"]


def pillow(image, size, filter):
    result = np.asarray(to_pillow(image).resize(size[::-1], PILLOW[filter]))
    return result.reshape(size + image.shape[2:])


def opencv(image, size, filter):
    return cv2.resize(image, size[::-1], interpolation=OPENCV[filter]).reshape(
        size + image.shape[2:]
    )


def distance(a, b):
    assert (a.shape, a.dtype) == (b.shape, b.dtype)
    return np.abs(a.astype(np.float64) - b)


@pytest.mark.parametrize("filter", PILLOW)
@given(images(), sizes)
def test_equals_pillow(filter, image, size):
    alpha = True if image.shape[2:] == (2,) else None
    assert_same(pxl.resize(image, size, filter, alpha=alpha), pillow(image, size, filter))


@pytest.mark.parametrize("width", [21, 22, 23, 41])
def test_equals_pillow_on_each_side_of_its_rule_for_the_order_of_passes(width):
    image = noise((40, 40, 3))
    for height in (3, 4, 5, 39, 41):
        assert_same(pxl.resize(image, (height, width)), pillow(image, (height, width), "bilinear"))


def test_pillow12_equals_that_release():
    """It runs in a process of its own, since two releases cannot share one."""
    code = """
import numpy as np, PIL.Image, pixlane
assert PIL.__version__.startswith("12.")
random = np.random.default_rng(0)
shapes = [(2001, 20), (2000, 20), (900, 3)] * 12 + random.integers(1, 200, (300, 2)).tolist()
for number, shape in enumerate(shapes):
    image = PIL.Image.fromarray(random.integers(0, 256, (*shape, random.integers(2, 5)), np.uint8))
    filter = PIL.Image.Resampling(number // 3 % 6)
    height, width = random.integers(1, 300, 2).tolist()
    ours = pixlane.resize(image, (height, width), filter.name.lower(), compat="pillow12")
    print(np.array_equal(ours, image.resize((width, height), filter)))
"""
    result = python(code, **pillow12())
    assert result.stdout.split() == ["True"] * 336, result.stderr


@pytest.mark.parametrize("filter", EXACT_IN_OPENCV)
@given(images(), sizes)
def test_equals_opencv(filter, image, size):
    assert_same(pxl.resize(image, size, filter, compat="opencv"), opencv(image, size, filter))


@pytest.mark.parametrize("filter", ["bilinear", "area"])
@given(st.integers(1, 4), st.integers(1, 5), st.integers(1, 5))
def test_equals_opencv_at_whole_factors(filter, channels, down, across):
    image = noise((13 * down, 37 * across, channels))
    assert_same(
        pxl.resize(image, (13, 37), filter, compat="opencv"), opencv(image, (13, 37), filter)
    )


@given(images(), sizes)
def test_bicubic_is_within_a_level_of_opencv(image, size):
    """OpenCV's own builds differ by this much."""
    result = pxl.resize(image, size, "bicubic", compat="opencv")
    assert distance(result, opencv(image, size, "bicubic")).max() <= 1


def test_bicubic_almost_always_equals_opencv_without_ipp():
    image = noise((375, 500, 3))
    was_on = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    try:
        expected = opencv(image, (256, 341), "bicubic")
    finally:
        cv2.ipp.setUseIPP(was_on)
    assert (pxl.resize(image, (256, 341), "bicubic", compat="opencv") != expected).mean() < 1e-4


@pytest.mark.parametrize("name", ["kodim03.png", "kodim19.png", "jolla.jpg"])
def test_photographs_equal_both(name):
    image = pxl.read(shared("photos") / name)
    for size in [(224, 224), (341, 256), (1000, 900)]:
        for filter in PILLOW:
            assert_same(pxl.resize(image, size, filter), pillow(image, size, filter))
        for filter in EXACT_IN_OPENCV:
            assert_same(
                pxl.resize(image, size, filter, compat="opencv"), opencv(image, size, filter)
            )


# Pillow has no deep colour modes, so its results are made a channel at a time. It sums in float64.
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.uint16, 2), (np.float32, 2e-6)])
@pytest.mark.parametrize("filter", list(PILLOW)[1:])
@given(data=st.data(), size=sizes)
def test_deep_images_are_close_to_pillow(dtype, tolerance, filter, data, size):
    image = data.draw(images(dtype, channels=(1, 3)))
    planes = [pillow(image[..., c].copy(), size, filter) for c in range(image.shape[2])]
    assert distance(pxl.resize(image, size, filter), np.stack(planes, -1)).max() <= tolerance


# OpenCV's builds differ in whether positions are float32, as ours are for this mode, or float64.
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.uint16, 4), (np.float32, 6e-5)])
@pytest.mark.parametrize("filter", OPENCV)
@given(data=st.data(), size=sizes)
def test_deep_images_are_close_to_opencv(dtype, tolerance, filter, data, size):
    image = data.draw(images(dtype))
    result = pxl.resize(image, size, filter, compat="opencv")
    assert distance(result, opencv(image, size, filter)).max() <= tolerance


@pytest.mark.parametrize(
    ("row", "width", "options", "expected"),
    [
        ([255, 0, 0, 0, 255, 0, 0, 0], 2, {}, [73, 46]),
        ([255, 0, 0, 0, 255, 0, 0, 0], 2, {"compat": "opencv"}, [0, 0]),
        ([255, 0, 0, 0, 255, 0, 0, 0], 2, {"compat": "opencv", "filter": "area"}, [64, 64]),
        ([50, 50, 200, 200], 8, {"filter": "bicubic"}, [50, 47, 40, 80, 170, 210, 203, 200]),
        (range(6), 3, {"filter": "nearest"}, [1, 3, 5]),
        (range(6), 3, {"filter": "nearest", "compat": "opencv"}, [0, 2, 4]),
    ],
)
def test_known_rows(row, width, options, expected):
    assert pxl.resize(np.array([row], np.uint8), (1, width), **options).tolist() == [expected]


@pytest.mark.parametrize("compat", ["pillow", "torchvision_tensor", "opencv"])
def test_uint16_does_not_wrap(compat):
    assert pxl.resize(np.array([[60000, 40000]], np.uint16), (1, 1), compat=compat).item() == 50000


@pytest.mark.parametrize(
    ("dtype", "full", "half"), [("u1", 255, 128), ("u2", 65535, 32768), ("f4", 1, 0.5)]
)
def test_transparent_colour_does_not_bleed(dtype, full, half):
    image = np.array([[[0, full, 0, 0], [full, 0, 0, full]]], dtype)
    assert pxl.resize(image, (1, 1), alpha=True).ravel().tolist() == [full, 0, 0, half]
    for compat in ("opencv", "torchvision_tensor"):
        assert pxl.resize(image, (1, 1), compat=compat).ravel().tolist() == [half, half, 0, half]


def test_one_number_is_the_short_side():
    assert pxl.resize(noise((375, 500, 3)), 256).shape == (256, 341, 3)
    assert pxl.resize(noise((500, 333)), 256).shape == (384, 256)


@pytest.mark.parametrize("shape", [(2, 70_000, 3), (70_000, 2, 3)])
def test_sides_past_32767(shape):
    image = noise(shape)
    for length in (40_000, 90_000, 5):
        size = (3, length) if shape[0] == 2 else (length, 3)
        assert_same(pxl.resize(image, size, "bicubic"), pillow(image, size, "bicubic"))
        assert_same(pxl.resize(image, size, compat="opencv"), opencv(image, size, "bilinear"))


def test_an_area_whose_sum_passes_32_bits():
    white = np.broadcast_to(np.uint8(255), (4200, 4200))
    assert pxl.resize(white, (1, 1), "area", compat="opencv").item() == 255


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "resize: size is 0; it must be at least 1"),
        ({"size": (4, -1)}, "the width in size is -1"),
        ({"size": (1, 2, 3)}, r"size is \(1, 2, 3\); it must be a whole number, or two"),
        ({"size": 2.5}, "size is 2.5"),
        ({"size": True}, "size is true"),
        ({"size": 4, "filter": "bilnear"}, "did you mean 'bilinear'"),
        ({"size": 4, "filter": "area"}, "needs compat 'opencv'"),
        ({"size": 4, "filter": "box", "compat": "opencv"}, "needs compat 'pillow'"),
        (
            {"size": 4, "compat": "huggingface"},
            "must be pillow, pillow12, torchvision_tensor or opencv",
        ),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.resize(noise((8, 8)), **options)


@pytest.mark.parametrize("size", [(10**7, 10**7), (1, 2**24 + 1), 2**62])
def test_huge_results_are_refused(size):
    with pytest.raises(pxl.LimitError):
        pxl.resize(noise((8, 8)), size)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_halving_gives_the_mean_of_each_square(dtype, channels):
    for width in (*range(1, 20), 131):
        image = noise((6, 2 * width, channels), dtype, width)
        halves = image.astype(np.float32) / 2
        across = (halves[:, ::2] + halves[:, 1::2]) / 2
        mean = across[::2] + across[1::2]
        expected = mean if dtype == np.float32 else np.rint(mean).astype(dtype)
        steps = [pxl.Resize((3, width), "area", compat="opencv")]
        assert_same(pxl.resize(image, (3, width), "area", compat="opencv"), expected)
        part = pxl.Pipeline([*steps, pxl.Crop(1, width // 3, 2, width - width // 3)])(image)
        assert_same(part, expected[1:, width // 3 :])
