"""Kernels that the CPU takes through the Fourier transform still give the direct sum's bytes."""

import cv2
import numpy as np
import pytest
from scipy import signal

import pixlane as pxl
from support import assert_same, noise

BORDERS = {
    "constant": "constant",
    "replicate": "edge",
    "reflect": "symmetric",
    "reflect101": "reflect",
}


def exact_sums(image, kernel, border):
    """The sums are of whole numbers, and small enough for SciPy's to round to them."""
    rows, columns = kernel.shape
    reach = [(rows // 2, (rows - 1) // 2), (columns // 2, (columns - 1) // 2), (0, 0)]
    padded = np.pad(image.astype(np.float64), reach, BORDERS[border])
    return np.rint(signal.correlate(padded, kernel[..., None], "valid", "fft"))


@pytest.mark.parametrize("seed", range(24))
def test_weights_that_make_many_ties(seed):
    draw = np.random.default_rng(seed)
    dtype, border = (np.uint8, np.uint16)[seed % 2], list(BORDERS)[seed // 2 % 4]
    image = noise((*draw.integers(150, 400, 2), 1 + seed % 3), dtype, seed)
    kernel = draw.integers(-1, 3, 2 * draw.integers(20, 45, 2) + 1).astype(np.float64)
    unit = 2.0 ** np.ceil(np.log2(kernel.sum()))
    expected = np.rint(exact_sums(image, kernel, border) / unit).astype(dtype)
    assert_same(pxl.filter2d(image, kernel / unit, border), expected)
    steps = [pxl.Filter2D(kernel / unit, border), pxl.Crop(5, 9, 130, 120), pxl.Flip()]
    assert_same(pxl.Pipeline(steps)(image)[..., :1], expected[5:135, 128:8:-1, :1])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_sums_that_are_all_but_a_half(dtype):
    # Opposite weights cancel on a flat image, which leaves half of its odd level.
    fine = np.random.default_rng(0).uniform(-1e-3, 1e-3, (61, 61))
    kernel = fine - fine[::-1, ::-1]
    kernel[30, 30] = 0.5
    image = noise((300, 300), dtype)
    image[100:190, 20:110], image[100:190, 180:270] = 101, 103
    result = pxl.filter2d(image, kernel)
    # One row is too few for the transform, so it is summed directly.
    for y in (0, 140, 150):
        row = pxl.Pipeline([pxl.Filter2D(kernel), pxl.Crop(y, 0, 1, 300)])(image)
        assert_same(row[0], result[y])
    assert np.abs(result - cv2.filter2D(image, cv2.CV_64F, kernel).clip(0)).max() < 1
