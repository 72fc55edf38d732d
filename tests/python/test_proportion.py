"""Small inputs cannot take time or memory out of proportion to their size."""

import time

import pytest

import pixlane as pxl
from support import noise, python

THIN = noise((10_000, 1, 3))


def megabytes_taken(image, call):
    """Return how far a call on `image` raises the peak memory of a new process."""
    code = f"""
import re, numpy as np, pixlane as pxl
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
image = {image}
before = peak()
{call}
print((peak() - before) >> 10)
"""
    result = python(code, PIXLANE_THREADS="1")
    assert result.returncode == 0, result.stderr
    return int(result.stdout)


@pytest.mark.parametrize("step", ["Equalize()", "AdjustContrast(1.1)", "Rotate(1)"])
def test_a_long_pipeline_holds_two_images_at_a_time(step):
    call = f"pxl.Pipeline([pxl.{step}] * 40)(image)"
    assert megabytes_taken("np.ones((1000, 1000, 4), np.uint8)", call) < 30


@pytest.mark.parametrize("shape", [(16, 20_000, 3), (5_000, 16, 3)])
def test_a_float_box_that_is_larger_than_the_image(shape):
    assert megabytes_taken(f"np.ones({shape}, np.float32)", "pxl.box_blur(image, 4095)") < 45


@pytest.mark.parametrize(
    ("image", "steps", "message"),
    [
        (THIN, [pxl.Resize(256), pxl.ColorJitter(0.4, 0.4, 0.4)], "color_jitter would hold"),
        (THIN, [pxl.Resize(256), pxl.RandomRotation(10)], "random_rotation would hold"),
        (THIN[:8], [pxl.Resize((2**17, 2**17)), pxl.Resize(8)], "the limit is 4294967296"),
        (
            THIN[:8],
            [pxl.Resize((2**24, 2**24)), pxl.Resize(8, "lanczos")],
            "the limit is 4294967296",
        ),
    ],
)
def test_a_huge_image_between_steps_is_refused_quickly(image, steps, message):
    start = time.process_time()
    with pytest.raises(pxl.LimitError, match=message):
        pxl.Pipeline([*steps, pxl.CenterCrop(224)])(image)
    assert time.process_time() - start < 1


def test_a_huge_image_between_the_passes_of_a_resize_is_refused():
    column = noise((100_000, 1))
    with pytest.raises(pxl.LimitError, match="resize would go through an image of 10000000000"):
        pxl.resize(column, (1, 100_000), compat="torchvision_tensor")
    for compat in ("pillow", "opencv"):
        assert pxl.resize(column, (1, 100_000), compat=compat).shape == (1, 100_000)


def test_only_the_pixels_that_are_made_count():
    steps = [pxl.Resize(256), pxl.AdjustBrightness(1.2), pxl.CenterCrop(224), pxl.Equalize()]
    assert pxl.Pipeline(steps)(THIN).shape == (224, 224, 3)
