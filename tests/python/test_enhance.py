"""Histograms, equalisation, CLAHE and local enhancement."""

import math
from fractions import Fraction

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

import pixlane as pxl
from support import assert_same, command, images, noise, picture, to_pillow, with_alpha

integer_images = st.one_of(images(np.uint8), images(np.uint16))
grids = st.tuples(st.integers(1, 12), st.integers(1, 12))
clip_limits = st.sampled_from([0, 0.1, 1, 2, 3.5, 40, 1e30])


@st.composite
def uneven_grays(draw):
    """Noise that leaves some levels empty and crowds others."""
    image = draw(images(channels=[0]))
    return (image / 255) ** draw(st.sampled_from([0, 0.3, 1, 5])) * draw(st.sampled_from([9, 255]))


gray_images = uneven_grays().map(lambda image: image.astype(np.uint8))


@given(integer_images)
def test_histogram(image):
    bins = np.iinfo(image.dtype).max + 1
    planes = np.atleast_3d(image).transpose(2, 0, 1)
    counts = np.array([np.bincount(plane.ravel(), minlength=bins) for plane in planes])
    assert_same(pxl.histogram(image), counts if image.ndim == 3 else counts[0])


def test_histogram_counts_past_32_bits():
    rows = np.broadcast_to(np.full(2**16, 7, np.uint8), (2**16 + 1, 2**16))
    assert pxl.histogram(rows)[7] == 2**32 + 2**16


@given(gray_images)
def test_equalize_equals_opencv(image):
    assert_same(pxl.equalize(image), cv2.equalizeHist(image))


@pytest.mark.parametrize("shape", [(4099, 4099), (5000, 7001)])
def test_equalize_equals_opencv_where_counts_outgrow_a_float(shape):
    image = np.resize(noise(99_991) // 3, shape)
    assert_same(pxl.equalize(image), cv2.equalizeHist(image))


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_equalize_takes_each_colour_alone_and_keeps_alpha(channels):
    image = noise((50, 60, channels)) // np.arange(2, 2 + channels, dtype=np.uint8)
    expected = image.copy()
    for c in range(1 if channels == 2 else 3):
        expected[..., c] = cv2.equalizeHist(image[..., c])
    assert_same(pxl.equalize(to_pillow(image)), expected)


def test_equalize_of_uint16():
    image = noise((80, 90), np.uint16) // 50 + 300
    so_far = np.bincount(image.ravel()).cumsum()
    lowest = so_far[image.min()]
    expected = (so_far[image] - lowest) / (image.size - lowest) * 65535
    np.testing.assert_allclose(pxl.equalize(image), expected, rtol=0, atol=0.5)


@given(gray_images, clip_limits, grids)
def test_clahe_equals_opencv(image, clip_limit, grid):
    expected = cv2.createCLAHE(min(clip_limit, 1000), grid[::-1]).apply(image)
    assert_same(pxl.clahe(image, clip_limit, grid), expected)


@pytest.mark.parametrize("shape", [(96, 100), (96, 96), (512, 512)])
def test_clahe_defaults_on_a_photograph(shape):
    image = data.camera()[: shape[0], : shape[1]]
    assert_same(pxl.clahe(image), cv2.createCLAHE(2, (8, 8)).apply(image))


@pytest.mark.parametrize("clip_limit", [0, 2, 40])
def test_clahe_of_uint16_agrees_with_uint8(clip_limit):
    image = data.camera()[:500]
    deep = pxl.clahe(image.astype(np.uint16) * 257, clip_limit)
    np.testing.assert_allclose(deep / 257, pxl.clahe(image, clip_limit), rtol=0, atol=1)


@pytest.mark.parametrize("clip_limit", [0, 2])
def test_clahe_of_uint16_keeps_every_gradation(clip_limit):
    ramp = np.arange(20_000, 24_000, dtype=np.uint16).reshape(40, 100)
    steps = np.diff(pxl.clahe(ramp, clip_limit, 1).ravel().astype(int))
    assert steps.min() >= 1
    # The first and last of the 256 bins are only partly covered, and so are steeper.
    assert steps[257:-257].max() <= (18 if clip_limit == 0 else 4)


def by_the_rule(image, window, gain, mean_range, std_range, mode):
    """The rule of Xiao et al. in Python's own integers and fractions."""
    values = image.astype(object)
    padded = np.pad(image, window // 2, mode).astype(object)

    def window_sums(terms):
        table = np.pad(terms.cumsum(0).cumsum(1), (1, 0)).astype(object)
        table[0], table[:, 0] = 0, 0
        n = window
        return table[n:, n:] - table[:-n, n:] - table[n:, :-n] + table[:-n, :-n]

    area = window * window
    means = window_sums(padded) * Fraction(1, area)
    variances = window_sums(padded**2) * Fraction(1, area) - means**2
    mean = Fraction(values.sum(), image.size)
    variance = Fraction((values**2).sum(), image.size) - mean**2
    k0, k1, k2, k3, gain = (Fraction(str(k)) for k in (*mean_range, *std_range, gain))
    chosen = (k0 * mean <= means) & (means <= k1 * mean)
    chosen &= (k2**2 * variance <= variances) & (variances <= k3**2 * variance)
    white = np.iinfo(image.dtype).max
    gained = np.vectorize(lambda v: min(white, math.floor(gain * v + Fraction(1, 2))))(values)
    return np.where(chosen, gained, image).astype(image.dtype)


@given(
    st.tuples(st.integers(1, 12), st.integers(1, 40)),
    st.sampled_from([np.uint8, np.uint16]),
    st.integers(0, 99),
    st.sampled_from([1, 3, 5, 23]),
    st.sampled_from([0, 0.5, 1.3, 4]),
    st.sampled_from([(0, 1), (0.9, 1.1), (1, 1), (0.4, 1e6)]),
    st.sampled_from([(0, 1), (0.8, 1.05), (1, 1), (0, 0), (0.02, 1e6)]),
    st.sampled_from(
        [
            ("replicate", "edge"),
            ("reflect", "symmetric"),
            ("reflect101", "reflect"),
            ("constant", "constant"),
        ]
    ),
)
def test_local_enhance_is_exact(shape, dtype, seed, window, gain, means, deviations, border):
    image = noise(shape, dtype, seed)
    assert_same(
        pxl.local_enhance(image, window, gain, means, deviations, border[0]),
        by_the_rule(image, window, gain, means, deviations, border[1]),
    )


@pytest.mark.parametrize(("window", "total"), [(3, 36335532), (15, 37533344)])
def test_local_enhance_gives_the_published_sums(window, total):
    assert pxl.local_enhance(data.camera(), window).sum() == total


@pytest.mark.parametrize("enhance", [pxl.clahe, pxl.local_enhance])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_colours_take_the_new_luminance_and_keep_their_hue(enhance, dtype):
    unit = np.iinfo(dtype).max // 255
    colour = data.astronaut().astype(dtype) * unit
    alpha = noise((512, 512, 1), dtype)
    step = pxl.Clahe() if enhance is pxl.clahe else pxl.LocalEnhance()
    result = with_alpha(step, np.dstack([colour, alpha]))
    assert_same(result[..., 3:], alpha)
    assert_same(result[..., :3], enhance(colour))
    gray = enhance(pxl.grayscale(colour))
    # The half level that the luminance was rounded by is scaled with it.
    error = np.abs(pxl.grayscale(result) - gray.astype(int))
    assert (error <= 1 + gray / np.maximum(pxl.grayscale(colour), 1) / 2).all()
    assert_same(
        with_alpha(step, np.dstack([pxl.grayscale(colour), alpha])), np.dstack([gray, alpha])
    )

    before, after = (
        cv2.cvtColor((rgb[..., :3] / unit / 255).astype(np.float32), cv2.COLOR_RGB2HSV)[..., 0]
        for rgb in (colour, result)
    )
    has_hue = np.minimum(np.ptp(colour, axis=2), np.ptp(result[..., :3], axis=2)) > 20 * unit
    assert (has_hue & (result[..., :3] != colour).any(2)).sum() > 1000
    assert np.abs((after - before + 180) % 360 - 180)[has_hue].max() < 4

    unchanged = gray == pxl.grayscale(colour)
    assert_same(result[unchanged][:, :3], colour[unchanged])


def test_the_command(tmp_path):
    image = picture() // 2
    pxl.write(tmp_path / "in.png", image)
    command("clahe", "in.png", "-o", "a.png", "--grid", "2x3", "--clip-limit", 4, cwd=tmp_path)
    assert_same(pxl.read(tmp_path / "a.png"), pxl.clahe(image, 4, (2, 3)))
    command("local-enhance", "in.png", "-o", "b.png", "--mean-range", 0, 1, cwd=tmp_path)
    assert_same(pxl.read(tmp_path / "b.png"), pxl.local_enhance(image, mean_range=(0, 1)))
    command("histogram", "in.png", "-o", "c.npy", cwd=tmp_path)
    assert_same(np.load(tmp_path / "c.npy")[0], pxl.histogram(image))


@pytest.mark.parametrize("memory", [[], ["--memory", "64M"]])
@pytest.mark.parametrize("name", ["equalize", "clahe"])
def test_a_12_bit_file_is_enhanced_as_a_16_bit_one(name, memory, tmp_path):
    image = data.camera().astype(np.uint16) * 16
    (tmp_path / "in.pgm").write_bytes(b"P5 512 512 4095\n" + image.astype(">u2").tobytes())
    command(name, "in.pgm", "-o", "out.tif", *memory, cwd=tmp_path)
    expected = getattr(pxl, name)(np.rint(image * (65535 / 4095)).astype(np.uint16))
    assert_same(tifffile.imread(tmp_path / "out.tif"), expected)
    pipe = pxl.Pipeline([pxl.Decode("native"), getattr(pxl, name.title())()])
    loader = pxl.Loader([tmp_path / "in.pgm"], pipe, batch_size=1, cache_bytes=1 << 20)
    for _ in range(2):
        assert_same(next(iter(loader)).images[0], expected)


@pytest.mark.parametrize("function", [pxl.histogram, pxl.equalize, pxl.clahe, pxl.local_enhance])
def test_floats_are_refused(function):
    with pytest.raises(pxl.InvalidArgument, match=f"{function.__name__}: the image is float32"):
        function(noise((9, 9), np.float32))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: pxl.clahe(x, -1), pxl.InvalidArgument, "clip_limit is -1"),
        (lambda x: pxl.clahe(x, grid=(8, 0)), pxl.InvalidArgument, "columns in grid is 0"),
        (lambda x: pxl.clahe(x, grid=10**6), pxl.LimitError, "262144"),
        (lambda x: pxl.local_enhance(x, 4), pxl.InvalidArgument, "window is 4; it must be odd"),
        (lambda x: pxl.local_enhance(x, 257), pxl.LimitError, "255"),
        (lambda x: pxl.local_enhance(x, gain=-1), pxl.InvalidArgument, "gain is -1"),
        (lambda x: pxl.local_enhance(x, std_range=(1, 0)), pxl.InvalidArgument, "smaller first"),
    ],
)
def test_bad_parameters_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(picture())
