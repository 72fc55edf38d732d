"""Local binary patterns, against scikit-image and against exact fractions."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.feature import local_binary_pattern

import pixlane as pxl
from support import assert_same, command, noise, picture

pytestmark = pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")

METHODS = ["default", "ror", "uniform", "nri_uniform", "var"]
COMPATS = ["exact", "skimage"]
TYPES = [np.uint8, np.uint16, np.float32]
# scikit-image's weights overflow at 32 points.
POINTS = st.sampled_from([4, 8, 16, 24]) | st.integers(4, 31)
RADII = st.sampled_from([1, 1.5, 2, 3]) | st.floats(0.01, 9) | st.floats(9, 90)


def as_type(levels, dtype):
    if dtype == np.float32:
        return levels.astype(np.float32) / 255
    return levels.astype(dtype) * dtype(257 if dtype == np.uint16 else 1)


@st.composite
def grays(draw, longest=70):
    """Slopes and flats, where ties abound, with anything from no grain to nothing else."""
    height, width = draw(st.integers(1, longest)), draw(st.integers(1, longest))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    y, x = np.mgrid[:height, :width]
    slope = random.integers(256) + y * random.integers(3) + x * random.integers(3)
    grain = random.integers(0, draw(st.sampled_from([1, 2, 4, 256])), (height, width))
    return as_type((slope + grain) % 256, draw(st.sampled_from([np.uint8, *TYPES])))


def exact_samples(image, points, radius):
    """Yield each pixel's place, value and samples, as fractions."""
    angles = 2 * np.pi * np.arange(points) / points
    offsets = [
        [Fraction(round(value * 1e5), 10**5) for value in pair]
        for pair in zip(-radius * np.sin(angles), radius * np.cos(angles), strict=True)
    ]
    height, width = image.shape

    def pixel(y, x):
        return Fraction(float(image[min(max(y, 0), height - 1), min(max(x, 0), width - 1)]))

    def sample(y, x):
        top, left = math.floor(y), math.floor(x)
        rows = [
            pixel(row, left) + (x - left) * (pixel(row, left + 1) - pixel(row, left))
            for row in (top, top + 1)
        ]
        return rows[0] + (y - top) * (rows[1] - rows[0])

    for y, x in np.ndindex(image.shape):
        yield (y, x), pixel(y, x), [sample(y + dy, x + dx) for dy, dx in offsets]


def exact_patterns(image, points, radius):
    patterns = np.zeros(image.shape, np.int64)
    for place, centre, samples in exact_samples(image, points, radius):
        patterns[place] = sum((value >= centre) << i for i, value in enumerate(samples))
    return patterns


@given(grays(), POINTS, RADII, st.sampled_from(METHODS))
def test_equals_scikit_image(image, points, radius, method):
    np.testing.assert_array_equal(
        pxl.lbp(image, points, radius, method, compat="skimage"),
        local_binary_pattern(image, points, radius, method),
    )


@pytest.mark.parametrize("scale", [(8, 1), (16, 2), (24, 3), (12, 1.5)])
def test_equals_scikit_image_on_a_photograph_of_many_tiles(scale):
    rgb = np.tile(picture(140, 400), (1, 3, 1))
    gray = np.asarray(Image.fromarray(rgb).convert("L"))
    np.testing.assert_array_equal(
        pxl.lbp(rgb, *scale, compat="skimage"), local_binary_pattern(gray, *scale)
    )


@pytest.mark.parametrize("shape", [(3, 70_000), (70_000, 3)])
def test_far_positions_round_as_in_scikit_image(shape):
    image = (np.indices(shape).sum(0) % 251).astype(np.uint8)
    for scale in [(8, 1), (12, 1)]:
        expected = local_binary_pattern(image, *scale)
        np.testing.assert_array_equal(pxl.lbp(image, *scale, compat="skimage"), expected)


@given(grays(7), POINTS | st.just(32), RADII)
def test_exact_equals_fractions(image, points, radius):
    np.testing.assert_array_equal(
        pxl.lbp(image, points, radius), exact_patterns(image, points, radius)
    )


@pytest.mark.parametrize("seed", range(4))
def test_exact_floats_of_any_size(seed):
    values = np.float32([0, 1e-45, 3e-45, 1e-38, 1e-20, 1, 1 + 2**-23, 1e20, 3e38])
    random = np.random.default_rng(seed)
    image = random.choice(np.concatenate([values, -values])[seed::2], (9, 12))
    np.testing.assert_array_equal(pxl.lbp(image, 8, 1.5), exact_patterns(image, 8, 1.5))


def test_what_is_not_finite_clears_its_bits():
    image = np.zeros((3, 3), np.float32)
    for value in (np.nan, np.inf, -np.inf):
        image[1, 2] = value
        codes = pxl.lbp(image)
        assert (codes[1, 1], codes[1, 2], codes[1, 0]) == (0b01111100, 0, 255)


def test_the_shortcut_for_eight_points_holds_for_every_difference():
    corner, sides = np.mgrid[-255:256, -510:511].reshape(2, -1)
    first = sides // 2
    centre = -np.minimum(np.minimum(corner, first), 0)
    patches = np.stack([[centre + first, centre + corner], [centre, centre + sides - first]])
    possible = patches.max((0, 1)) <= 255
    image = patches[..., possible].transpose(0, 2, 1).reshape(2, -1).astype(np.uint8)
    expected = (70711 * corner + 29289 * sides >= 0)[possible]
    np.testing.assert_array_equal(pxl.lbp(image)[1, ::2] >> 1 & 1, expected)


@given(grays(6), POINTS, RADII)
def test_exact_variance(image, points, radius):
    expected = np.zeros(image.shape)
    for place, _, samples in exact_samples(image, points, radius):
        mean = sum(samples) / points
        expected[place] = sum((value - mean) ** 2 for value in samples) / points
    found = pxl.lbp(image, points, radius, "var")
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-24)


def test_exact_codes_depend_neither_on_place_nor_on_brightness():
    gray = pxl.grayscale(picture(90, 120)) // 2
    codes = pxl.lbp(gray, 16, 2)
    assert_same(pxl.lbp(gray + 100, 16, 2), codes)
    assert_same(pxl.lbp(gray.astype(np.uint16) + 60_000, 16, 2), codes)
    assert_same(pxl.lbp(gray.astype(np.float32) - 7.5, 16, 2), codes)
    assert_same(pxl.lbp(gray[31:, 17:], 16, 2)[2:, 2:], codes[33:, 19:])


def test_ties():
    assert (pxl.lbp(np.full((9, 9), 23 / 255, np.float32)) == 255).all()
    patch = (212 + np.indices((9, 9)).sum(0)).astype(np.uint8)
    for offset in (0, 1, 1000):
        assert pxl.lbp(np.pad(patch, (offset, 0)), 16, 2)[offset + 4, offset + 4] == 64519
    flat = np.full((5, 5), 9, np.uint8)
    assert (pxl.lbp(flat, method="var") == 0).all()
    assert np.isnan(pxl.lbp(flat, method="var", compat="skimage")[2, 2])


@pytest.mark.parametrize(
    ("method", "types"),
    [
        ("default", "uint8 uint16 uint16 uint32 uint32"),
        ("ror", "uint8 uint16 uint16 uint32 uint32"),
        ("uniform", "uint8 uint8 uint8 uint8 uint8"),
        ("nri_uniform", "uint8 uint8 uint8 uint16 uint16"),
        ("var", "float64 float64 float64 float64 float64"),
    ],
)
def test_codes_have_the_smallest_type(method, types):
    image = noise((6, 7, 3))
    for points, dtype in zip((8, 9, 16, 17, 32), types.split(), strict=True):
        codes = pxl.lbp(image, points, 2, method)
        assert (codes.shape, codes.dtype) == ((6, 7), dtype)
        assert_same(pxl.lbp(image, points, 2, method, out=np.empty_like(codes)), codes)


def all_codes(points, method):
    if method == "ror":
        patterns = np.arange(2**points)
        turns = [(patterns << i | patterns >> (points - i)) % 2**points for i in range(points)]
        return np.unique(np.min(turns, 0))
    sizes = {"default": 2**points, "uniform": points + 2, "nri_uniform": points * (points - 1) + 3}
    return np.arange(sizes[method])


@given(
    grays(),
    st.lists(st.tuples(POINTS, RADII), min_size=1, max_size=3),
    st.sampled_from(METHODS[:4]),
    st.tuples(st.integers(1, 4), st.integers(1, 4)),
    st.sampled_from(COMPATS),
)
def test_histograms_count_the_codes(image, scales, method, grid, compat):
    if "uniform" not in method:
        scales = [(min(points, 16), radius) for points, radius in scales]
    rows, columns = (
        np.arange(n + 1) * side // n for n, side in zip(grid, image.shape, strict=True)
    )
    parts = []
    for points, radius in scales:
        known = all_codes(points, method)
        bins = np.searchsorted(known, pxl.lbp(image, points, radius, method, compat=compat))
        for y, x in np.ndindex(grid):
            cell = bins[rows[y] : rows[y + 1], columns[x] : columns[x + 1]]
            parts.append(np.bincount(cell.ravel(), minlength=len(known)))
    shares = np.concatenate([part / max(part.sum(), 1) for part in parts])
    for norm, expected in [
        ("none", np.concatenate(parts)),
        ("l1", shares),
        ("hellinger", np.sqrt(shares)),
    ]:
        found = pxl.lbp_histogram(image, scales, method, grid, norm, compat=compat)
        assert_same(found, expected.astype(np.float32))


def test_the_length_depends_on_the_parameters_alone():
    for image in (np.zeros((1, 1), np.uint8), picture(40, 50)):
        lengths = [len(pxl.lbp_histogram(image, method=method)) for method in METHODS[:4]]
        assert lengths == [256, 36, 10, 59]
        assert pxl.lbp_histogram(image, [(8, 1), (16, 2)], grid=(2, 3)).shape == (6 * 28,)


def test_threads_share_a_large_image():
    image = noise((1500, 2100))
    step = pxl.LbpHistogram([(8, 1), (16, 2)], grid=(3, 2), norm="none")
    alone = pxl.Pipeline([step], threads=1)(image)
    assert alone.sum() == 2 * image.size
    assert_same(pxl.Pipeline([step], threads=3)(image), alone)


def test_steps_may_follow_codes_that_are_an_image():
    image = picture(50, 60)
    codes = pxl.lbp(image, 16, 2, compat="skimage")
    pipe = pxl.Pipeline([pxl.Lbp(16, 2, compat="skimage"), pxl.Crop(9, 20, 30, 31)])
    assert_same(pipe(image), codes[9:39, 20:51])
    for last in (pxl.Lbp(24), pxl.Lbp(method="var"), pxl.LbpHistogram()):
        with pytest.raises(pxl.InvalidArgument, match="must be the last step"):
            pxl.Pipeline([last, pxl.Flip()])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: pxl.lbp(x, 3), pxl.InvalidArgument, "points is 3; it must be from 4 to 32"),
        (lambda x: pxl.lbp(x, 33), pxl.InvalidArgument, "points is 33"),
        (lambda x: pxl.lbp(x, 8, 0), pxl.InvalidArgument, "radius is 0"),
        (lambda x: pxl.lbp(x, 8, np.nan), pxl.InvalidArgument, "radius is nan"),
        (lambda x: pxl.lbp(x, 8, 1e7), pxl.LimitError, "radius is"),
        (lambda x: pxl.lbp(x, compat="pillow"), pxl.InvalidArgument, "exact.* or .*skimage"),
        (lambda x: pxl.resize(x, 3, compat="exact"), pxl.InvalidArgument, "compat is 'exact'"),
        (lambda x: pxl.lbp_histogram(x, method="var"), pxl.InvalidArgument, "method is 'var'"),
        (lambda x: pxl.lbp_histogram(x, [(17, 2)], "ror"), pxl.InvalidArgument, "past 16"),
        (lambda x: pxl.lbp_histogram(x, [(24, 3)], "default"), pxl.InvalidArgument, "past 16"),
        (lambda x: pxl.lbp_histogram(x, [8, 16]), pxl.InvalidArgument, "must be pairs"),
        (lambda x: pxl.lbp_histogram(x, []), pxl.InvalidArgument, "scales is"),
        (lambda x: pxl.lbp_histogram(x, [(1, 8)]), pxl.InvalidArgument, "points is 1 in scales"),
        (lambda x: pxl.lbp_histogram(x, [(8.5, 1)]), pxl.InvalidArgument, "scales is"),
        (lambda x: pxl.lbp_histogram(x, [(8, 1)] * 65), pxl.LimitError, "65 scales"),
        (lambda x: pxl.lbp_histogram(x, grid=(0, 1)), pxl.InvalidArgument, "rows in grid"),
        (lambda x: pxl.lbp_histogram(x, grid=2000), pxl.LimitError, "too long a vector"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call(noise((5, 5)))


def test_the_longest_radius():
    image = noise((3, 4))
    np.testing.assert_array_equal(pxl.lbp(image, 8, 1e6), exact_patterns(image, 8, 1e6))


@pytest.mark.parametrize(
    "scales", [["8:1,16:2.5"], ["8,1;16,2.5"], ["((8, 1), (16, 2.5))"], ["8:1", "16:2.5"]]
)
def test_the_command_keeps_rows_and_keys_together(tmp_path, scales):
    images = {"a.png": picture(30, 40), "c.png": noise((21, 9), np.uint16)}
    photos = tmp_path / "photos"
    photos.mkdir()
    for name, image in images.items():
        pxl.write(photos / name, image)
    (photos / "b.png").write_text("<html>")
    out = tmp_path / "features.npy"
    command("lbp-histogram", photos, "-o", out, "--on-error=skip", "--scales", *scales, status=1)
    index = [json.loads(line) for line in out.with_suffix(".jsonl").read_text().splitlines()]
    assert [(entry["row"], entry["error"] is None) for entry in index] == [
        (0, True),
        (None, False),
        (1, True),
    ]
    expected = [pxl.lbp_histogram(image, [(8, 1), (16, 2.5)]) for image in images.values()]
    assert_same(np.load(out), np.stack(expected))


def test_the_command_does_not_guess_pairs():
    result = command("lbp-histogram", "a.png", "-o", "a.npy", "--scales", "8,16,24,32", status=2)
    assert "8:1,16:2" in result.stderr
    assert "Default: 8:1" in " ".join(command("lbp-histogram", "--help").stdout.split())


def test_the_command_keeps_codes_exact(tmp_path):
    (tmp_path / "in").mkdir()
    pxl.write(tmp_path / "in/a.jpg", picture(30, 40))
    command("lbp", "in", "-o", "codes/", cwd=tmp_path)
    assert_same(
        pxl.read(tmp_path / "codes/a.png", "native"), pxl.lbp(pxl.read(tmp_path / "in/a.jpg"))
    )
    for output in ("a.jpg", "out --format=jpeg", "a.webp --quality=90"):
        assert "lossy" in command("lbp", "in", "-o", *output.split(), cwd=tmp_path, status=2).stderr


def test_the_command_reads_textures_at_their_own_depth(tmp_path):
    (tmp_path / "in").mkdir()
    image = np.random.default_rng(0).integers(0, 200, (9, 9), np.uint16)
    pxl.write(tmp_path / "in/a.png", image)
    command("lbp", "in", "-o", "t.npy", cwd=tmp_path)
    assert_same(np.load(tmp_path / "t.npy")[0], pxl.lbp(image))
    for name in ("lbp", "lbp-histogram"):
        assert "rgb for a folder" not in command(name, "--help").stdout
    refusal = command("lbp-histogram", "in", "-o", "f.csv", cwd=tmp_path, status=2).stderr
    assert "must end in .npy, or" in refusal


def test_the_command_writes_codes(tmp_path):
    image = picture(30, 40)
    pxl.write(tmp_path / "in.png", image)
    command("lbp", tmp_path / "in.png", "-o", tmp_path / "16.png", "--points=16", "--radius=2")
    assert_same(pxl.read(tmp_path / "16.png", "native"), pxl.lbp(image, 16, 2))
    command("lbp", tmp_path / "in.png", "-o", tmp_path / "wide", "--points=24")
    assert_same(np.load(tmp_path / "wide/in.npy"), pxl.lbp(image, 24))
