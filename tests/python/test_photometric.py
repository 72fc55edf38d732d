"""The operators of Pillow's ImageOps, its sharpness and its blur."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageEnhance, ImageFilter, ImageOps
from scipy import ndimage

import pixlane as pxl
from support import assert_same, images, noise, picture, to_pillow

IMAGE = picture(75, 110)


@given(images(channels=(0, 3)), st.integers(1, 8), st.floats(0, 300))
def test_tables_give_pillows_bytes(image, bits, threshold):
    pil = to_pillow(image)
    assert_same(pxl.invert(image), ImageOps.invert(pil))
    assert_same(pxl.posterize(image, bits), ImageOps.posterize(pil, bits))
    assert_same(pxl.solarize(image, threshold), ImageOps.solarize(pil, threshold))


@given(images(channels=(0, 3)), st.integers(0, 255), st.floats(0, 1))
def test_equalize_and_autocontrast_give_pillows_bytes(image, low, share):
    image = (low + image * ((255 - low) / 255 * share)).astype(np.uint8)
    assert_same(pxl.equalize(image, compat="pillow"), ImageOps.equalize(to_pillow(image)))
    assert_same(pxl.autocontrast(image), ImageOps.autocontrast(to_pillow(image)))


def test_autocontrast_rounds_as_pillow_does_for_every_range():
    for low in range(0, 255, 3):
        for high in range(low + 1, 256):
            ramp = np.resize(np.arange(low, high + 1, dtype=np.uint8), (1, 256))
            assert (
                pxl.autocontrast(ramp).tobytes() == ImageOps.autocontrast(to_pillow(ramp)).tobytes()
            )


@given(images(channels=(0, 3, 4)), st.one_of(st.floats(0, 2), st.sampled_from([0, 1, 40, 1e9])))
def test_sharpness_gives_pillows_bytes(image, factor):
    expected = ImageEnhance.Sharpness(to_pillow(image)).enhance(factor)
    assert_same(pxl.adjust_sharpness(image, factor), expected)


sigmas = st.one_of(st.floats(0, 2.5), st.floats(0, 128), st.sampled_from([0, 0.1, 1, 2, 128]))


@given(images(channels=(0, 2, 3, 4)), sigmas, sigmas)
def test_the_blur_gives_pillows_bytes(image, down, across):
    expected = to_pillow(image).filter(ImageFilter.GaussianBlur((across, down)))
    assert_same(pxl.gaussian_blur(image, (down, across), compat="pillow"), expected)


@pytest.mark.parametrize("width", [700, 701, 702, 703])
def test_large_images_give_pillows_bytes(width):
    image = noise((1200, width, 3)) // np.array([1, 2, 3], np.uint8)
    assert_same(pxl.equalize(image, compat="pillow"), ImageOps.equalize(to_pillow(image)))
    assert pxl.histogram(image).ravel().tolist() == to_pillow(image).histogram()
    sigma = 4 * 2 ** (width - 700)
    expected = to_pillow(image).filter(ImageFilter.GaussianBlur(sigma))
    assert_same(pxl.gaussian_blur(image, sigma, compat="pillow"), expected)


def test_pillows_box_has_its_weights_for_any_sigma():
    image = noise((9, 40), seed=3)
    for sigma in np.random.default_rng(0).uniform(0, 6, 2000):
        expected = to_pillow(image).filter(ImageFilter.GaussianBlur(float(sigma)))
        assert pxl.gaussian_blur(image, sigma, compat="pillow").tobytes() == expected.tobytes()


@pytest.mark.parametrize("sigma", [0.1, 0.7, 2, 5])
def test_torchvisions_blur_is_within_a_level_of_the_true_gaussian(sigma):
    exact = ndimage.gaussian_filter(IMAGE / 1, sigma, mode="mirror", radius=11, axes=(0, 1))
    result = pxl.gaussian_blur(IMAGE, sigma, 23, compat="torchvision_tensor")
    assert np.abs(result - exact).max() < 0.6


def test_deeper_images_follow_the_same_formulas():
    deep, floats = IMAGE.astype(np.uint16) * 257, IMAGE.astype(np.float32) / 255
    assert_same(pxl.invert(deep), 65535 - deep)
    assert_same(pxl.posterize(deep, 3), deep & 0xE000)
    assert_same(pxl.solarize(deep, 30000), np.where(deep < 30000, deep, 65535 - deep))
    assert_same(pxl.solarize(floats, 0.5), np.where(floats < 0.5, floats, 1 - floats))
    assert_same(pxl.posterize(floats, 3), np.minimum(np.floor(floats * 8), 7) / 8)
    assert np.abs(pxl.autocontrast(deep) / 257 - pxl.autocontrast(IMAGE)).max() <= 1
    for image, white in ((deep, 65535), (floats, 1)):
        result = pxl.adjust_sharpness(image, 2) / white * 255
        assert np.abs(result - pxl.adjust_sharpness(IMAGE, 2)).max() < 1.6


STEPS = [
    pxl.Invert(),
    pxl.Posterize(3),
    pxl.Solarize(90),
    pxl.Autocontrast(),
    pxl.Equalize(compat="pillow"),
    pxl.AdjustBrightness(1.3),
    pxl.AdjustGamma(0.6),
    pxl.AdjustSharpness(1.8),
]


@pytest.mark.parametrize("step", STEPS, ids=repr)
def test_alpha_is_kept(step):
    image = noise((20, 50, 4))
    result = pxl.Pipeline([step])(image)
    assert_same(result[..., 3], image[..., 3])
    assert_same(result[..., :3], pxl.Pipeline([step])(image[..., :3]))


@given(images(), st.lists(st.sampled_from(STEPS), min_size=2, max_size=5))
def test_fused_tables_give_the_bytes_of_each_step_in_turn(image, steps):
    expected = image
    for step in steps:
        expected = pxl.Pipeline([step])(expected)
    assert_same(pxl.Pipeline(steps)(image), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pxl.posterize(IMAGE, 9), "bits is 9, but the image's values have only 8"),
        (lambda: pxl.adjust_sharpness(IMAGE, -1), "factor is -1"),
        (lambda: pxl.autocontrast(IMAGE.astype(np.float32)), "no levels to count"),
        (lambda: pxl.equalize(IMAGE.astype(np.uint16), compat="pillow"), "needs a uint8 image"),
        (lambda: pxl.gaussian_blur(IMAGE, 1, 5, compat="pillow"), "takes no size"),
        (lambda: pxl.gaussian_blur(IMAGE, 200, compat="pillow"), "the limit is 128"),
    ],
)
def test_bad_parameters_are_named(call, message):
    with pytest.raises(pxl.Error, match=message):
        call()
