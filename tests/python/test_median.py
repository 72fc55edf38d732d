"""The median, against OpenCV, SciPy and NumPy's order of floats."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import pixlane as pxl
from support import assert_same, command, images, noise, picture

TYPES = [np.uint8, np.uint16, np.float32]


def odd(longest):
    return st.integers(0, longest // 2).map(lambda half: 2 * half + 1)


def by_scipy(image, size):
    return ndimage.median_filter(image, size, mode="nearest", axes=(0, 1))


@given(images(channels=(0, 3, 4)), st.one_of(odd(9), odd(41)))
def test_bytes_equal_opencv(image, size):
    assert_same(pxl.median(image, size), cv2.medianBlur(image, size))


@given(st.sampled_from(TYPES).flatmap(images), st.tuples(odd(17), odd(17)) | odd(7))
def test_every_type_and_window_equals_scipy(image, size):
    image = image[:60, :150]
    assert_same(pxl.median(image, size), by_scipy(image, size))


@pytest.mark.parametrize("size", [15, 33, 101, 255])
def test_large_windows_on_a_picture_of_many_tiles(size):
    image = picture(300, 560)[..., 0].copy()
    expected = cv2.medianBlur(image, size)
    assert_same(pxl.median(image, size), expected)
    # The median commutes with any increasing function.
    for table in (
        np.sort(np.random.default_rng(size).choice(65536, 256, replace=False)).astype(np.uint16),
        np.sinh(np.linspace(-80, 80, 256)).astype(np.float32),
    ):
        assert_same(pxl.median(table[image], size), table[expected])


@pytest.mark.parametrize("dtype", TYPES)
def test_the_largest_window_counts_every_value(dtype):
    image = noise((270, 280), dtype)
    result = pxl.median(image, 255)
    padded = np.pad(image, 127, "edge")
    for y, x in np.random.default_rng(0).integers(0, 270, (20, 2)):
        assert result[y, x] == np.median(padded[y : y + 255, x : x + 255])
    flat = np.full_like(image, 200)
    assert_same(pxl.median(flat, 255), flat)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_one_dead_pixel_goes(dtype, channels):
    clean = np.full((9, 9, channels), 200 if dtype == np.uint8 else 40000, dtype)
    image = clean.copy()
    image[4, 4] = 0
    assert_same(pxl.median(image, 7), clean)


@pytest.mark.parametrize("size", [3, 5, 7, 9, 21])
def test_nan_is_above_every_number_whatever_its_sign(size):
    kinds = np.array([-np.inf, -1, -1e-45, 1e-45, 1, np.inf, np.nan, -np.nan], np.float32)
    lean = np.linspace(-6, 7, 130)
    drawn = np.random.default_rng(size).integers(0, 8, (30, 130)) + lean
    image = kinds[drawn.clip(0, 7).astype(int)]
    windows = sliding_window_view(np.pad(image, size // 2, "edge"), (size, size))
    expected = np.sort(windows.reshape(30, 130, -1))[..., size * size // 2]
    assert len(np.unique(expected)) == 7
    assert_same(pxl.median(image, size), expected)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_few_negative_floats_among_positive_ones(channels):
    image = np.abs(noise((12, 150, channels), np.float32)) + 1
    for x in range(image.shape[1] - 1):
        dented = image.copy()
        dented[x % 9 : x % 9 + 3, x : x + 2] *= -1
        assert_same(pxl.median(dented, 3), by_scipy(dented, 3))


def test_the_median_keeps_its_bits():
    def median_of(*bits):
        row = np.array([bits], np.uint32).view(np.float32)
        return pxl.median(row, (1, 3)).view(np.uint32)[0, 1]

    assert median_of(0x80000000, 0, 0x80000000) == 0x80000000
    assert median_of(0, 0x80000000, 0) == 0
    assert median_of(0x7F800001, 0, 0x7F800001) == 0x7F800001


def test_devices_take_a_batch_of_mixed_sizes(device):
    batch = [noise((20 + 30 * i, 90 - 25 * i, 3), seed=i) for i in range(3)]
    for size in (5, (9, 3)):
        results = pxl.Pipeline([pxl.Median(size)], device=device).batch(batch).images
        for image, result in zip(batch, results, strict=True):
            assert_same(pxl.to_device(result, "cpu"), by_scipy(image, size))


def test_recipes_and_the_command(tmp_path):
    image = noise((40, 50), np.uint16)
    pxl.write(tmp_path / "in.tif", image)
    command("median", "in.tif", "-o", "a.tif", "--size", 15, cwd=tmp_path)
    assert_same(pxl.read(tmp_path / "a.tif", "native").squeeze(), by_scipy(image, 15))
    pxl.Pipeline([pxl.Median((3, 9))]).save(tmp_path / "recipe.json")
    assert_same(pxl.Pipeline.load(tmp_path / "recipe.json")(image), by_scipy(image, (3, 9)))
    result = command("median", "in.tif", "-o", "b.tif", "--size", 4, cwd=tmp_path, status=2)
    assert "size is 4; it must be odd" in result.stderr


@pytest.mark.parametrize(
    ("size", "error", "message"),
    [
        (4, pxl.InvalidArgument, "median: size is 4; it must be odd and at least 1"),
        (-3, pxl.InvalidArgument, "size is -3"),
        ((2, 3), pxl.InvalidArgument, "the height in size is 2"),
        ((3, 0), pxl.InvalidArgument, "the width in size is 0"),
        (1025, pxl.LimitError, "size is 1025; the limit is 1023"),
    ],
)
def test_sizes_that_are_refused(size, error, message):
    with pytest.raises(error, match=message):
        pxl.median(noise((8, 8)), size)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_windows_past_255(dtype):
    image = noise((300, 600), dtype)
    result = pxl.median(image, (259, 1023))
    padded = np.pad(image, [(129, 129), (511, 511)], "edge")
    for y, x in [(0, 0), (299, 599), (255, 511), (256, 512), (131, 77), (17, 300)]:
        assert result[y, x] == np.median(padded[y : y + 259, x : x + 1023])
