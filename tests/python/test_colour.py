"""The colour adjustments, against Pillow and their formulas."""

import colorsys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

import pixlane as pxl
from support import assert_same, images, noise, picture, to_pillow, with_alpha

factors = st.one_of(st.sampled_from([0, 0.6, 1, 1.1, 300, 1e6]), st.floats(0, 4))
ENHANCERS = [
    (pxl.adjust_brightness, ImageEnhance.Brightness),
    (pxl.adjust_contrast, ImageEnhance.Contrast),
    (pxl.adjust_saturation, ImageEnhance.Color),
]
WITH_AMOUNTS = [(function, 1.4) for function, _ in ENHANCERS] + [
    (pxl.adjust_hue, 0.2),
    (pxl.adjust_gamma, 0.7),
]


@pytest.mark.parametrize(("function", "enhancer"), ENHANCERS)
@given(images(channels=(0, 2, 3, 4)), factors)
def test_blends_equal_pillows(function, enhancer, image, factor):
    assert_same(function(to_pillow(image), factor), enhancer(to_pillow(image)).enhance(factor))


def test_the_hue_of_every_colour(device_or_cpu):
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3].copy()
    hsv = np.array(Image.fromarray(colours).convert("HSV"))
    hsv[..., 0] += 25
    expected = Image.frombytes("HSV", (4096, 4096), hsv).convert("RGB")
    assert np.array_equal(pxl.adjust_hue(colours, 0.1, device=device_or_cpu), expected)


def test_hue_wraps():
    assert pxl.adjust_hue(np.array([[[255, 0, 0]]], np.uint8), -1 / 3).tolist() == [[[6, 0, 255]]]


@given(st.floats(-0.5, 0.5))
def test_the_hue_of_floats(factor):
    image = noise((6, 7, 3), np.float32)
    expected = [
        colorsys.hsv_to_rgb((hue + factor) % 1, saturation, value)
        for hue, saturation, value in (
            colorsys.rgb_to_hsv(*rgb) for rgb in image.reshape(-1, 3).tolist()
        )
    ]
    np.testing.assert_allclose(pxl.adjust_hue(image, factor).reshape(-1, 3), expected, atol=2e-6)


@pytest.mark.parametrize(
    ("dtype", "white", "tolerance"), [(np.uint16, 65535, 0.55), (np.float32, 1, 1e-6)]
)
@given(st.floats(0, 4), st.integers(0, 99))
def test_deeper_images_follow_the_formulas(dtype, white, tolerance, amount, seed):
    image = noise((9, 31, 3), dtype, seed)
    exact = image.astype(float)
    gray = (exact @ [0.299, 0.587, 0.114])[..., None]
    for function, expected in (
        (pxl.adjust_brightness, amount * exact),
        (pxl.adjust_contrast, gray.mean() + amount * (exact - gray.mean())),
        (pxl.adjust_saturation, gray + amount * (exact - gray)),
        (pxl.adjust_gamma, white * (exact / white) ** float(np.float32(amount))),
    ):
        result = function(image, amount)
        assert result.dtype == dtype
        np.testing.assert_allclose(result, expected.clip(0, white), rtol=0, atol=tolerance)


@pytest.mark.parametrize(("function", "amount"), WITH_AMOUNTS)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_alpha_is_kept_and_changes_nothing(function, amount, dtype):
    for channels in (2, 4):
        image = noise((20, 40, channels), dtype)
        expected = np.dstack([function(image[..., :-1], amount), image[..., -1]])
        step = getattr(pxl, function.__name__.title().replace("_", ""))(amount)
        assert_same(with_alpha(step, image), expected)


def elevations(*channels):
    return noise((40, 50, *channels), np.float32) * np.float32(3000) - np.float32(100)


@pytest.mark.parametrize(("function", "amount"), WITH_AMOUNTS)
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_floats_of_another_range_survive(function, amount, channels, device_or_cpu):
    image = elevations(*channels)
    image[0, :4].T[:] = 0.5, 1.2, np.nan, -3.4e38
    neutral = 0 if function is pxl.adjust_hue else 1
    assert function(image, neutral, device=device_or_cpu).tobytes() == image.tobytes()
    assert (
        function(image, amount, device=device_or_cpu).tobytes() == function(image, amount).tobytes()
    )


def test_floats_of_another_range_follow_the_formulas_unclamped():
    image = elevations(3)
    image[0, 0] = 0.5
    exact = image.astype(float)
    gray = (exact @ [0.299, 0.587, 0.114])[..., None]
    for result, expected in (
        (pxl.adjust_brightness(image, 2.5), 2.5 * exact),
        (pxl.adjust_contrast(image, 0.4), gray.mean() + 0.4 * (exact - gray.mean())),
        (pxl.adjust_saturation(image, 2.5), gray + 2.5 * (exact - gray)),
        (pxl.adjust_gamma(image, 2), exact * abs(exact)),
        (pxl.adjust_hue(image, 1 / 3), np.roll(exact, 1, axis=2)),
    ):
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-2)


def test_missing_data_is_left_out_of_the_mean():
    result = pxl.adjust_contrast(np.float32([[100, 300, np.nan, -3.4e38]]), 0)
    np.testing.assert_array_equal(result, np.float32([[200, 200, np.nan, -3.4e38]]))


@pytest.mark.parametrize("width", [4, 70])
def test_nan_is_kept_among_values_from_0_to_1(width, device_or_cpu):
    image = np.full((3, width), 0.25, np.float32)
    image[1, -1] = np.nan
    for result, value in (
        (pxl.adjust_brightness(image, 2, device=device_or_cpu), 0.5),
        (pxl.adjust_contrast(image, 0, device=device_or_cpu), 0.25),
        (pxl.adjust_gamma(image, 2, device=device_or_cpu), 0.0625),
    ):
        np.testing.assert_array_equal(result, np.where(np.isnan(image), np.nan, value))


def test_a_picture_that_overshoots_is_still_clamped():
    assert pxl.adjust_brightness(np.float32([[-0.2, 0.25, 1.2]]), 2).tolist() == [[0, 0.5, 1]]


def test_contrast_takes_its_mean_before_a_later_crop():
    image = picture()
    pipe = pxl.Pipeline([pxl.AdjustContrast(0.3), pxl.Rot90(), pxl.Crop(1, 2, 5, 6)])
    assert_same(pipe(image), np.rot90(pxl.adjust_contrast(image, 0.3))[1:6, 2:8])


def test_the_mean_of_a_large_image_does_not_wrap():
    white = np.broadcast_to(np.uint8(255), (4200, 4200))
    assert pxl.Pipeline([pxl.AdjustContrast(0), pxl.Crop(0, 0, 1, 1)])(white) == 255


def test_gray_in_three_channels_and_unscaled_tensors():
    image = picture()
    assert_same(pxl.grayscale(image, channels=3), np.dstack([pxl.grayscale(image)] * 3))
    expected = (image - np.float32(127.5)) / np.float32(58.4)
    assert_same(pxl.to_tensor(image, 127.5, 58.4, "hwc", scale=False), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pxl.AdjustBrightness(-1), "factor is -1; it must be 0 or more"),
        (lambda: pxl.AdjustHue(0.6), "factor is 0.6; it must be from -0.5 to 0.5"),
        (lambda: pxl.AdjustGamma(np.nan), "gamma is nan"),
        (lambda: pxl.Grayscale(channels=2), "channels is 2; it must be 1 or 3"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        call()
