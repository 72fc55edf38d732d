"""Halftones against Pillow, scikit-image and the methods' definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from skimage import data
from skimage.metrics import structural_similarity

import pixlane as pxl
from support import assert_same, encode, images, noise, picture, shared

DIFFUSIONS = {
    "floyd_steinberg": (16, [[0, 0, 0, 7, 0], [0, 3, 5, 1, 0]]),
    "jarvis": (48, [[0, 0, 0, 7, 5], [3, 5, 7, 5, 3], [1, 3, 5, 3, 1]]),
    "stucki": (42, [[0, 0, 0, 8, 4], [2, 4, 8, 4, 2], [1, 2, 4, 2, 1]]),
    "atkinson": (8, [[0, 0, 0, 1, 1], [0, 1, 1, 1, 0], [0, 0, 1, 0, 0]]),
    "sierra": (32, [[0, 0, 0, 5, 3], [2, 4, 5, 4, 2], [0, 2, 3, 2, 0]]),
}
METHODS = [*DIFFUSIONS, "bayer", "blue_noise", "clustered", "structure_aware"]
# Atkinson's drops a quarter of each error.
FAITHFUL = [method for method in METHODS if method != "atkinson"]
PANEL = [(25, 30, 33), (232, 232, 232), (33, 87, 186), (18, 95, 32), (178, 19, 24), (239, 222, 68)]


def flat(value, side=256, dtype=np.uint8):
    return np.full((side, side, *np.shape(value)), value, dtype)


def light(encoded):
    unit = np.asarray(encoded) / 255
    return np.where(unit <= 0.04045, unit / 12.92, ((unit + 0.055) / 1.055) ** 2.4)


@given(images(channels=(0,)))
def test_floyd_steinberg_is_pillows(image):
    assert_same(pxl.halftone(image), Image.fromarray(image).convert("1").convert("L"))


@pytest.mark.parametrize("name", ["kodim05.png", "jolla.jpg"])
def test_floyd_steinberg_of_a_photo_is_pillows_of_its_gray(name):
    photo = Image.open(shared(f"photos/{name}"))
    assert_same(pxl.halftone(photo), photo.convert("L").convert("1").convert("L"))


@pytest.mark.parametrize("serpentine", [False, True])
@pytest.mark.parametrize("method", DIFFUSIONS)
def test_diffusion_follows_its_published_weights(method, serpentine):
    """Each pixel must be what exact arithmetic makes of the dots before it, but for near ties."""
    whole, weights = DIFFUSIONS[method]
    image = pxl.grayscale(picture(30, 41)).clip(1, 254).astype(np.uint16) * 257
    dots = pxl.halftone(image, method, serpentine=serpentine) / 255
    wanted = np.pad(image / 65535, 2)
    for y in range(30):
        backwards = serpentine and y % 2 == 1
        shares = np.array(weights)[:, :: -1 if backwards else 1] / whole
        for x in range(41)[:: -1 if backwards else 1]:
            error = wanted[y + 2, x + 2] - dots[y, x]
            assert abs(error) < 0.51
            wanted[y + 2 : y + 2 + len(weights), x : x + 5] += error * shares


@pytest.mark.parametrize("method", FAITHFUL)
def test_flat_grays_keep_their_tone(method):
    for gray in (8, 64, 128, 250):
        assert pxl.halftone(flat(gray), method).mean() == pytest.approx(gray, abs=0.8)
    linear = pxl.halftone(flat(128), method, tone="linear")
    assert linear.mean() / 255 == pytest.approx(0.216, abs=0.003)
    four = pxl.halftone(flat(128), method, levels=4)
    assert set(np.unique(four)) == {85, 170}
    assert four.mean() == pytest.approx(128, abs=0.4)
    four = pxl.halftone(flat(128), method, levels=4, tone="linear")
    assert light(four).mean() == pytest.approx(light(128), abs=0.002)
    uneven = pxl.halftone(flat(100), method, palette=[240, 20, 90, 150])
    assert set(np.unique(uneven)) == {90, 150}
    assert uneven.mean() == pytest.approx(100, abs=0.3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("tone", ["encoded", "linear", [(0, 0), (128, 20), (255, 100)]])
def test_white_and_black_stay_pure_among_grays(method, tone):
    image = noise((90, 130), seed=1)
    image[noise(image.shape, seed=2) < 90] = 0
    image[noise(image.shape, seed=4) < 90] = 255
    for options, darkest, lightest in (
        ({}, 0, 255),
        ({"levels": 7}, 0, 255),
        ({"palette": [200, 30, 99]}, 30, 200),
    ):
        dots = pxl.halftone(image, method, tone=tone, **options)
        assert set(dots[image == 0]) == {darkest}
        assert set(dots[image == 255]) == {lightest}


@given(images(channels=(0,)), st.sampled_from(METHODS), st.integers(2, 256))
def test_each_dot_is_a_level_next_to_its_pixel(image, method, levels):
    dots = pxl.halftone(image, method, levels)
    grays = np.floor(np.arange(levels) * 255 / (levels - 1) + 0.5)
    below = grays[np.searchsorted(grays, image, "right") - 1]
    assert ((dots == below) | (dots == grays[np.searchsorted(grays, image)])).all()


@pytest.mark.parametrize("method", METHODS)
def test_every_type_and_transparency(method):
    gray = pxl.grayscale(picture())
    for levels in (3, 4, 16, 52):
        expected = pxl.halftone(gray, method, levels)
        assert_same(pxl.halftone(gray.astype(np.uint16) * 257, method, levels), expected)
        assert_same(pxl.halftone(gray.astype(np.float32) / 255, method, levels), expected)
    rgba = np.dstack([picture(), noise((96, 128))])
    paper = Image.new("RGBA", (128, 96), "white")
    composite = Image.alpha_composite(paper, Image.fromarray(rgba)).convert("RGB")
    assert_same(pxl.halftone(rgba, method), pxl.halftone(composite, method))


def test_floats_that_overshoot_are_clamped_and_elevations_are_refused(device_or_cpu):
    image = np.array([[-1, np.nan, 2, np.inf]], np.float32)
    assert pxl.halftone(image, device=device_or_cpu).tolist() == [[0, 0, 255, 255]]
    with pytest.raises(pxl.InvalidArgument, match="halftone: the image holds the float 250"):
        pxl.halftone(np.array([[0, 250]], np.float32), device=device_or_cpu)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "L", "RGB"])
def test_a_pipeline_puts_a_transparent_file_on_white(mode):
    key = {"P": {"transparency": 0}, "L": {"transparency": 0}, "RGB": {"transparency": (0, 0, 0)}}
    file = encode(Image.new(mode, (9, 7)), "PNG", **key.get(mode, {}))
    assert pxl.Pipeline([pxl.Halftone()])(file).min() == 255
    assert pxl.Pipeline([pxl.Grayscale(), pxl.Halftone()])(file).min() == 255


def test_sixteen_bits_show_between_the_grays_of_eight():
    dots = pxl.halftone(flat(257 * 100 + 64, dtype=np.uint16), "blue_noise", 256)
    assert dots.mean() == pytest.approx(100.25, abs=0.01)


def test_a_measured_curve_undoes_dot_gain():
    def printed(dots):
        """Ink spreads to a quarter of each neighbour."""
        ink = dots == 0
        return 255 * (1 - np.minimum(ink + 0.25 * (np.roll(ink, 1, 0) | np.roll(ink, 1, 1)), 1))

    def measured(gray, **options):
        return printed(pxl.halftone(flat(gray, 128), "blue_noise", **options)).mean()

    curve = [(gray, measured(gray)) for gray in range(0, 256, 15)]
    densities = [(gray / 255, 2 - look / 128) for gray, look in reversed(curve)]
    assert measured(128) < 105
    for gray in (20, 77, 128, 200):
        assert measured(gray, tone=curve) == pytest.approx(gray, abs=1)
        assert measured(gray, tone=densities) == pytest.approx(gray, abs=1)


@pytest.mark.parametrize("serpentine", [False, True])
@pytest.mark.parametrize("method", ["floyd_steinberg", "jarvis", "stucki", "sierra"])
def test_a_colour_palette_mixes_the_colour(method, serpentine):
    colour = np.mean(PANEL, axis=0).round()
    dots = pxl.halftone(flat(colour), method, palette=PANEL, serpentine=serpentine)
    assert {tuple(dot) for dot in dots.reshape(-1, 3).tolist()} <= set(PANEL)
    np.testing.assert_allclose(dots.mean((0, 1)), colour, atol=1)
    dots = pxl.halftone(flat(colour), method, palette=PANEL, tone="linear")
    np.testing.assert_allclose(light(dots).mean((0, 1)), light(colour), atol=0.005)


def test_inks_white_and_black_stay_pure_in_a_colour_picture():
    image = noise((64, 80, 3))
    pure = [*PANEL, (0, 0, 0), (255, 255, 255)]
    image[::8, :8] = pure
    assert_same(pxl.halftone(image, palette=PANEL)[8, :8], np.uint8([*PANEL, *PANEL[:2]]))


@pytest.mark.parametrize("method", ["floyd_steinberg", "jarvis", "stucki", "sierra"])
def test_gray_stays_neutral_beside_red(method):
    dots = pxl.halftone(flat(110), method, palette="#000,#fff,#c81e1e")
    assert (dots[..., 0] == 200).mean() < 0.01


def test_a_colour_out_of_gamut_does_not_smear():
    image = flat((128, 128, 128), 128)
    image[:64] = (0, 255, 255)
    dots = pxl.halftone(image, palette=["#000", "#fff", "#f00"])
    np.testing.assert_allclose(dots[67:75].mean((0, 1)), 128, atol=6)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_serves_two_colours_and_tinted_grays(method):
    for palette in (
        [(250, 245, 230), (20, 30, 120)],
        [(30, 31, 38), (110, 112, 110), (200, 200, 190)],
    ):
        dots = pxl.halftone(flat(120, 64), method, palette=palette)
        assert {tuple(dot) for dot in dots.reshape(-1, 3).tolist()} <= set(palette)
        assert pxl.grayscale(dots).mean() == pytest.approx(120, abs=10)


def test_bayer_is_the_recursive_matrix():
    ranks = np.zeros((1, 1), int)
    for _ in range(4):
        ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    for gray in (1, 60, 128, 254):
        white = pxl.halftone(flat(gray, 16), "bayer") == 255
        assert_same(white, ranks < white.sum())


def spectrum(dots, side=64):
    """The mean power in squares of `side`, where white noise has 1."""
    squares = (dots / 255).reshape(-1, side, dots.shape[1] // side, side).swapaxes(1, 2)
    squares = squares - squares.mean((2, 3), keepdims=True)
    return (np.abs(np.fft.fft2(squares)) ** 2).mean((0, 1)) / side**2 / (dots / 255).var()


def frequencies(side):
    return np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side), indexing="ij")


@pytest.mark.parametrize("gray", [16, 64, 85, 128, 230])
def test_flat_patches_have_no_lattice_and_no_clumps(gray):
    slow = np.hypot(*frequencies(64)) < 0.1
    assert spectrum(pxl.halftone(flat(gray, 64), "blue_noise"))[slow].mean() < 0.15
    power = spectrum(pxl.halftone(flat(gray, 512), "structure_aware"))
    assert power[slow].mean() < 0.03
    assert power.max() < 8
    assert spectrum(pxl.halftone(flat(gray, 512))).max() > 2 * power.max()  # It has lattices.


def test_a_ramp_has_no_holes_and_an_edge_no_halo():
    ramp = np.tile(np.linspace(0, 255, 1024).round().astype(np.uint8), (128, 1))
    error = ndimage.gaussian_filter(1.0 * pxl.halftone(ramp, "structure_aware") - ramp, 4)
    assert np.abs(error[8:-8]).max() < 5
    edge = np.repeat(np.uint8([[60, 190]]), 64, 1).repeat(512, 0)
    columns = (1.0 * pxl.halftone(edge, "structure_aware") - edge).mean(0)
    assert np.abs(np.r_[columns[8:58], columns[70:-8]]).max() < 12


@pytest.mark.parametrize(("dpi", "lines", "angle"), [(600, 85, 45), (1200, 133, 15), (300, 40, 75)])
def test_a_clustered_screen_has_its_frequency_and_angle(dpi, lines, angle):
    dots = pxl.halftone(
        flat(170, 1024), "clustered", dpi=dpi, lines_per_inch=lines, angle_degrees=angle
    )
    peak = np.unravel_index(spectrum(dots, 1024).argmax(), dots.shape)
    down, across = (each[peak] for each in frequencies(1024))
    assert np.hypot(down, across) * dpi == pytest.approx(lines, rel=0.01)
    assert np.degrees(np.arctan2(-down, across)) % 90 == pytest.approx(angle, abs=0.6)
    assert ndimage.label(dots == 0)[1] == pytest.approx((1024 * lines / dpi) ** 2, rel=0.05)


@pytest.mark.parametrize(
    ("name", "least"), [("camera", 0.092), ("astronaut", 0.2), ("brick", 0.052), ("grass", 0.254)]
)
def test_structure_aware_meets_the_published_figures(name, least):
    image = pxl.grayscale(getattr(data, name)())
    mssim, tone_psnr = pxl.halftone_quality(image, pxl.halftone(image, "structure_aware"))
    assert mssim >= least
    assert tone_psnr >= pxl.halftone_quality(image, pxl.halftone(image))[1]


def assert_better_than_floyd_steinberg(image, levels=2):
    ours = pxl.halftone_quality(image, pxl.halftone(image, "structure_aware", levels))
    theirs = pxl.halftone_quality(image, pxl.halftone(image, levels=levels))
    assert ours[0] > theirs[0]
    assert ours[1] > theirs[1]


@pytest.mark.parametrize("levels", [2, 3, 4, 16])
@pytest.mark.parametrize("name", ["chelsea", "coffee", "coins", "gravel", "rocket"])
def test_structure_aware_beats_floyd_steinberg_on_other_pictures(name, levels):
    assert_better_than_floyd_steinberg(getattr(data, name)(), levels)


def test_structure_aware_beats_floyd_steinberg_on_the_shared_photos():
    for path in shared("photos").iterdir():
        assert_better_than_floyd_steinberg(pxl.read(path))


def test_the_weight_trades_tone_for_structure():
    image = data.camera()[100:356, 100:356]
    mssims, tones = zip(
        *(
            pxl.halftone_quality(image, pxl.halftone(image, "structure_aware", structure_weight=w))
            for w in (0, 0.002, 0.005, 0.02)
        ),
        strict=True,
    )
    assert list(mssims) == sorted(set(mssims))
    assert list(tones) == sorted(set(tones), reverse=True)


def test_without_a_weight_no_swap_improves_the_tone():
    image = pxl.grayscale(picture(20, 24)).clip(1, 254)
    dots = pxl.halftone(image, "structure_aware", structure_weight=0, sweeps=60)

    def error(dots):
        blurred = ndimage.gaussian_filter(
            np.pad(1.0 * dots - image, 5), 2, mode="constant", radius=5
        )
        return ((blurred / 255) ** 2).sum()

    least = error(dots) - 2e-4  # The gains are rounded.
    for y, x, (dy, dx) in (
        (y, x, d) for y, x in np.ndindex(19, 23) for d in ((0, 1), (1, 0), (1, 1))
    ):
        swapped = dots.copy()
        swapped[y, x], swapped[y + dy, x + dx] = dots[y + dy, x + dx], dots[y, x]
        assert error(swapped) > least


@pytest.mark.parametrize("method", ["blue_noise", "structure_aware"])
def test_the_seed_alone_changes_the_dots(method):
    image = picture(300, 2100)
    first = pxl.Pipeline([pxl.Halftone(method, seed=1)], threads=1)(image)
    assert_same(pxl.Pipeline([pxl.Halftone(method, seed=1)], threads=3, seed=9)(image), first)
    assert (pxl.halftone(image, method, seed=2) != first).mean() > 0.1


@given(st.tuples(st.integers(11, 120), st.integers(11, 120)), st.sampled_from(METHODS), st.data())
def test_quality_is_scikit_images_and_scipys(size, method, drawn):
    image = pxl.grayscale(picture(*size, seed=drawn.draw(st.integers(0, 99))))
    dots = pxl.halftone(image, method, drawn.draw(st.sampled_from([2, 2, 5])))
    mssim = structural_similarity(
        image / 255, dots / 255, gaussian_weights=True, use_sample_covariance=False, data_range=1
    )
    error = ndimage.gaussian_filter(dots / 255 - image / 255, 2, radius=5)[5:-5, 5:-5]
    expected = (mssim, -10 * np.log10((error**2).mean()))
    assert pxl.halftone_quality(image, dots) == pytest.approx(expected, rel=1e-5, abs=1e-10)


def test_quality_takes_what_other_libraries_make(device_or_cpu):
    image = picture()
    dots = pxl.halftone(image)
    expected = pxl.halftone_quality(image, dots)
    for same in (dots == 255, Image.fromarray(dots).convert("1"), dots / np.float32(255)):
        assert pxl.halftone_quality(image, same, device=device_or_cpu) == expected
    assert pxl.halftone_quality(pxl.to_device(image, device_or_cpu), dots) == expected
    assert pxl.halftone_quality(dots, dots) == (pytest.approx(1), np.inf)
    with pytest.raises(
        pxl.InvalidArgument, match=r"\(96, 128, 3\) but the halftone is \(95, 128\)"
    ):
        pxl.halftone_quality(image, dots[1:])
    with pytest.raises(pxl.InvalidArgument, match="at least 11x11"):
        pxl.halftone_quality(image[:10], dots[:10])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "floyd"}, "floyd_steinberg"),
        ({"levels": 1}, "from 2 to 256"),
        ({"levels": 257}, "from 2 to 256"),
        ({"levels": 3, "palette": [0, 255]}, "only one of them"),
        ({"palette": [7]}, "two different"),
        ({"palette": []}, "a list of grays"),
        ({"palette": [0, 0, 0, 200, 30, 30]}, "group each three"),
        ({"palette": [0, 1]}, "white is 255"),
        ({"palette": [0, 0.5]}, "whole numbers"),
        ({"palette": [0, 256]}, "entry 2 of palette has 256"),
        ({"palette": [(0, 0), (9, 9)]}, "2 numbers"),
        ({"palette": ["#00g", "#fff"]}, "#c81e1e"),
        ({"palette": PANEL, "method": "bayer"}, "serves grays or two colours"),
        ({"palette": PANEL, "method": "structure_aware"}, "choose floyd_steinberg"),
        ({"palette": PANEL, "tone": [(0, 0), (1, 1)]}, "measured colours"),
        ({"tone": "liner"}, "encoded, linear"),
        ({"tone": [(0, 0)]}, "two points"),
        ({"tone": [(10, 0), (255, 9)]}, "run from 10 to 255"),
        ({"tone": [(0, 3), (255, 3)]}, "same measurement"),
        ({"tone": [(0, 0), (90, 30), (128, 470), (255, 100)]}, "gray 128 has 470"),
        ({"tone": [(0, 0), (255, np.nan)]}, "pairs of a gray"),
        ({"method": "bayer", "serpentine": True}, "only for error diffusion"),
        ({"sweeps": 3}, "only for 'structure_aware'"),
        ({"lines_per_inch": 60}, "only for 'clustered'"),
        ({"method": "clustered", "dpi": 100, "lines_per_inch": 60}, "at 100 dpi"),
        ({"method": "clustered", "lines_per_inch": 0}, "lines_per_inch is 0"),
        ({"method": "structure_aware", "structure_weight": -1}, "from 0 to 1"),
        ({"method": "structure_aware", "sweeps": 1001}, "limit is 1000"),
        ({"dpi": 0}, "dpi is 0"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises((pxl.InvalidArgument, pxl.LimitError), match=message):
        pxl.Halftone(**options)
