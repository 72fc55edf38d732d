"""Convolutions, against OpenCV and exact sums."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import pixlane as pxl
from support import assert_same, command, images, noise, picture

OPENCV_BORDERS = {
    "reflect101": cv2.BORDER_REFLECT_101,
    "reflect": cv2.BORDER_REFLECT,
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
}
NUMPY_BORDERS = {
    "reflect101": "reflect",
    "reflect": "symmetric",
    "replicate": "edge",
    "constant": "constant",
}
borders = st.sampled_from(list(OPENCV_BORDERS))
odd = st.integers(0, 16).map(lambda n: 2 * n + 1)
any_image = st.one_of(images(np.uint8), images(np.uint16), images(np.float32))


def exact(image, kernel, border):
    kernel = np.atleast_2d(np.asarray(kernel, np.float64))
    reach = [(n // 2, (n - 1) // 2) for n in kernel.shape] + [(0, 0)] * (image.ndim - 2)
    padded = np.pad(image.astype(np.float64), reach, NUMPY_BORDERS[border])
    height, width = image.shape[:2]
    sums = sum(w * padded[y : y + height, x : x + width] for (y, x), w in np.ndenumerate(kernel))
    return sums if image.dtype == np.float32 else sums.clip(0, np.iinfo(image.dtype).max)


def assert_near(result, image, kernel, border):
    tolerance = 1e-5 * np.abs(kernel).sum() if image.dtype == np.float32 else 0.99
    assert (result.dtype, result.shape) == (image.dtype, image.shape)
    np.testing.assert_allclose(result, exact(image, kernel, border), rtol=0, atol=tolerance)


sides = st.integers(1, 9)


@st.composite
def weights(draw, rows=sides, columns=sides):
    values = np.random.default_rng(draw(st.integers(0, 999))).normal(
        size=(draw(rows), draw(columns))
    )
    # Large weights that cancel are the hardest to get within a level.
    values = (values - values.mean()) * draw(st.sampled_from([0.02, 1, 30]))
    return values + 1 / values.size


@given(any_image, weights(), borders)
def test_filter2d_is_within_one_level(image, kernel, border):
    assert_near(pxl.filter2d(image, kernel, border), image, kernel, border)


@given(any_image, weights(st.just(1), st.integers(1, 20)), weights(st.just(1)), borders)
def test_separable_filter_is_within_one_level(image, along, down, border):
    along, down = along[0] / 8, down[0]
    for horizontal, vertical in ((along, down), (along, None), (None, down)):
        kernel = np.outer(*([1] if taps is None else taps for taps in (vertical, horizontal)))
        result = pxl.separable_filter(image, horizontal, vertical, border)
        assert_near(result, image, kernel, border)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("flaw", [0, 1e-6, 0.01])
def test_a_kernel_is_separated_only_if_that_changes_nothing(dtype, flaw):
    image = noise((50, 60), dtype, 3)
    kernel = np.outer(np.hanning(13), np.hamming(11))
    kernel /= kernel.sum()
    kernel[2, 3] += flaw
    assert_near(pxl.filter2d(image, kernel), image, kernel, "reflect101")


def test_it_correlates():
    row = np.array([[10, 20, 40]], np.uint8)
    assert pxl.filter2d(row, [[1, 2, 3]])[0, 1] == 170
    assert pxl.separable_filter(row.T, vertical=[1, 2, 3])[1, 0] == 170


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    "kernel",
    [
        [[0, -1, 0], [-1, 5, -1], [0, -1, 0]],
        np.outer([1, 2, 1], [1, 2, 1]) / 16,
        [[0.5, 0.5]],
        [[0.25], [0.75]],
    ],
)
def test_ties_go_to_even_as_in_opencv(dtype, kernel):
    image = noise((40, 70, 3), dtype)
    assert_same(pxl.filter2d(image, kernel), cv2.filter2D(image, -1, np.array(kernel, np.float32)))


@given(images(), st.sampled_from([0, 0.2, 0.8, 1.0, 1.7, 3.3, 12]), st.tuples(odd, odd), borders)
def test_gaussian_blur_equals_opencv(image, sigma, size, border):
    expected = cv2.GaussianBlur(image, size[::-1], sigma, borderType=OPENCV_BORDERS[border])
    result = pxl.gaussian_blur(image, sigma, size, border=border, alpha=False)
    assert_same(result, expected.reshape(image.shape))


@pytest.mark.parametrize("sigma", [0.1, 0.5, 1, 1.25, 2.5, 7, 40, (1, 3)])
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.uint8, 0), (np.uint16, 2), (np.float32, 1e-6)]
)
def test_gaussian_blur_takes_its_size_from_sigma(sigma, dtype, tolerance):
    image = noise((70, 90, 3), dtype)
    down, along = np.broadcast_to(sigma, 2).astype(float)
    expected = cv2.GaussianBlur(image, (0, 0), sigmaX=along, sigmaY=down).astype(float)
    np.testing.assert_allclose(pxl.gaussian_blur(image, sigma), expected, rtol=0, atol=tolerance)


def test_gaussian_blur_of_uint16_is_within_one_level_of_scipy():
    image = noise((70, 90), np.uint16)
    expected = ndimage.gaussian_filter(image.astype(float), 2, mode="mirror")
    np.testing.assert_allclose(pxl.gaussian_blur(image, 2), expected, rtol=0, atol=0.51)


@given(images(), st.tuples(st.integers(1, 33), st.integers(1, 33)), borders)
def test_box_blur_equals_opencv(image, size, border):
    area = size[0] * size[1]
    if area == 2:
        image = image // 2  # OpenCV wraps white to 0 at the end of a row.
    expected = cv2.blur(image, size[::-1], borderType=OPENCV_BORDERS[border]).reshape(image.shape)
    result = pxl.box_blur(image, size, border=border, alpha=False)
    if area > 256 and area % 2 == 0:  # OpenCV rounds the last few values of a row another way.
        np.testing.assert_allclose(result, expected.astype(int), atol=1)
        result, expected = (each.reshape(len(each), -1)[:, :-32] for each in (result, expected))
    assert_same(result, expected)


def test_box_blur_of_every_small_area_and_sum_equals_opencv():
    for area in range(3, 257):
        sums = np.arange(255 * area + 1)
        columns = ((sums + np.arange(area)[:, None]) // area).astype(np.uint8)
        middle = area // 2
        assert_same(pxl.box_blur(columns, (area, 1))[middle], cv2.blur(columns, (1, area))[middle])


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
@pytest.mark.parametrize("size", [(2, 2), (5, 9), (200, 200)])
def test_box_blur_of_deeper_types(dtype, size):
    image = noise((210, 220, 2), dtype)
    expected = ndimage.uniform_filter(image.astype(float), (*size, 1), mode="mirror")
    tolerance = 1e-5 if dtype == np.float32 else 0.51
    np.testing.assert_allclose(pxl.box_blur(image, size), expected, rtol=0, atol=tolerance)


def test_white_stays_white():
    white = np.full((5, 70), 255, np.uint8)
    assert_same(pxl.box_blur(white, (1, 2)), white)


def test_nan_spreads_over_its_window_alone():
    image = np.ones((9, 40), np.float32)
    image[4, 20] = np.nan
    expected = np.zeros(image.shape, bool)
    expected[3:6, 18:23] = True
    for result in (pxl.box_blur(image, (3, 5)), pxl.filter2d(image, np.ones((3, 5)))):
        assert_same(np.isnan(result), expected)
    expected[:, 10:31] = expected[:, 20:21]
    assert_same(np.isnan(pxl.box_blur(image, (3, 21))), expected)


def test_a_huge_float_leaves_no_trace_outside_its_windows():
    image = np.ones((60, 80), np.float32)
    image[5, 5] = 1e30
    result = pxl.box_blur(image, 16)
    assert (result[14:] == 1).all()
    assert (result[:, 14:] == 1).all()


@pytest.mark.parametrize(
    "typed",
    ["1,2,3;4,5,6", "1 2 3; 4 5 6;", "[[1, 2, 3], [4, 5, 6]]", "1\t2\t3\r\n4\t5\t12/2\r\n"],
)
def test_a_kernel_as_people_type_it(typed, tmp_path):
    image = picture() // 21
    pxl.write(tmp_path / "in.png", image)
    command("filter2d", "in.png", "-o", "out.png", "--kernel", typed, cwd=tmp_path)
    assert_same(pxl.read(tmp_path / "out.png"), pxl.filter2d(image, [[1, 2, 3], [4, 5, 6]]))


def test_the_command_takes_a_column_and_negative_weights(tmp_path):
    pxl.write(tmp_path / "in.png", picture())
    command("filter2d", "in.png", "-o", "a.png", "--kernel", "-1;3;-1", cwd=tmp_path)
    command("separable-filter", "in.png", "-o", "b.png", "--vertical", -1, 3, -1, cwd=tmp_path)
    for name in ("a.png", "b.png"):
        assert_same(pxl.read(tmp_path / name), pxl.filter2d(picture(), [[-1], [3], [-1]]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: pxl.filter2d(x, [[1, 2], [3]]), pxl.InvalidArgument, "rows of equal length"),
        (lambda x: pxl.filter2d(x, [[1], [np.nan]]), pxl.InvalidArgument, r"l\[1]\[0] is nan"),
        (lambda x: pxl.filter2d(x, []), pxl.InvalidArgument, "kernel"),
        (lambda x: pxl.filter2d(x, None), pxl.InvalidArgument, "kernel is empty"),
        (lambda x: pxl.filter2d(x, np.ones((3, 3, 3))), pxl.InvalidArgument, "kernel"),
        (lambda x: pxl.filter2d(x, np.ones((257, 257))), pxl.LimitError, "65536"),
        (lambda x: pxl.filter2d(x, [[1e12], [0.3]]), pxl.InvalidArgument, "use a float32"),
        (lambda x: pxl.separable_filter(x), pxl.InvalidArgument, "horizontal, vertical or both"),
        (lambda x: pxl.separable_filter(x, np.ones((2, 2))), pxl.InvalidArgument, "use filter2d"),
        (lambda x: pxl.gaussian_blur(x, -1), pxl.InvalidArgument, "sigma is -1"),
        (lambda x: pxl.gaussian_blur(x, 1, 4), pxl.InvalidArgument, "must be odd"),
        (lambda x: pxl.gaussian_blur(x, 1e9), pxl.LimitError, "511"),
        (lambda x: pxl.box_blur(x, 0), pxl.InvalidArgument, "size is 0"),
        (lambda x: pxl.box_blur(x, (3, 4096)), pxl.LimitError, "4095"),
    ],
)
def test_bad_parameters_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(picture())


def test_every_sigma_up_to_the_limit_suits_uint16():
    flat = np.full((2, 2), 65535, np.uint16)
    for sigma in range(470, 512):
        assert_same(pxl.gaussian_blur(flat, sigma), flat)
