"""Threshold and morphology, against OpenCV and scikit-image."""

import itertools
import json

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import filters
from test_streaming import assert_streams, recipe

import pixlane as pxl
from support import assert_same, command, noise, picture

SHAPES = {"rectangle": cv2.MORPH_RECT, "ellipse": cv2.MORPH_ELLIPSE, "cross": cv2.MORPH_CROSS}
OPERATIONS = {
    pxl.erode: cv2.MORPH_ERODE,
    pxl.dilate: cv2.MORPH_DILATE,
    pxl.opening: cv2.MORPH_OPEN,
    pxl.closing: cv2.MORPH_CLOSE,
}


def by_opencv(operation, image, size, shape="rectangle"):
    height, width = np.broadcast_to(size, 2).tolist()
    element = cv2.getStructuringElement(SHAPES[shape], (width, height))
    return cv2.morphologyEx(image, OPERATIONS[operation], element)


def page(height=120, width=160, dtype=np.uint8):
    """Dark strokes on unevenly lit paper."""
    light = np.linspace(0.5, 0.9, width) + noise((height, width), np.float32) / 10
    ink = cv2.blur(noise((height, width), np.float32, seed=1), (5, 3)) < 0.42
    return (np.where(ink, light / 3, light) * np.iinfo(dtype).max).astype(dtype)


def white_where(mask):
    return mask.astype(np.uint8) * 255


def assert_above(result, image, thresholds):
    """The rival's rounding decides where a value is within it of its threshold."""
    clear = np.abs(image - thresholds) > 1e-6
    assert clear.mean() > 0.95
    assert_same(result[clear], white_where(image > thresholds)[clear])


@pytest.fixture
def plain_opencv():
    """Intel's library, which some builds call, rounds its way between equally good levels."""
    before = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    yield
    cv2.ipp.setUseIPP(before)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_morphology_equals_opencv(dtype, shape):
    random = np.random.default_rng(0)
    for seed, operation in enumerate(list(OPERATIONS) * 15):
        sides = random.integers(1, random.choice([6, 60, 150]), 2).tolist()
        size = random.integers(1, random.choice([5, 12, 70]), 2).tolist()
        image = noise((*sides, *[(), (3,), (4,)][seed % 3]), dtype, 4 * seed)
        assert_same(operation(image, size, shape), by_opencv(operation, image, size, shape))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_point_grows_into_opencvs_element(shape):
    sizes = [*itertools.product(range(1, 34), repeat=2), (101, 51), (254, 255), (1023, 1023)]
    for height, width in sizes:
        point = np.zeros((height, width), np.uint8)
        point[(height - 1) // 2, (width - 1) // 2] = 1
        element = cv2.getStructuringElement(SHAPES[shape], (width, height))
        assert_same(pxl.dilate(point, (height, width), shape), element[::-1, ::-1])


def test_morphology_takes_each_of_many_channels_alone():
    image = noise((30, 50, 13), np.uint16)
    expected = [by_opencv(pxl.closing, image[..., c], (4, 7), "ellipse") for c in range(13)]
    assert_same(pxl.closing(image, (4, 7), "ellipse"), np.dstack(expected))


@pytest.mark.parametrize("nan", [np.nan, -np.nan])
@pytest.mark.parametrize("operation", [pxl.erode, pxl.dilate])
def test_a_nan_spreads(operation, nan):
    image = noise((9, 40), np.float32)
    image[4, 20] = nan
    spread = np.zeros(image.shape, bool)
    spread[3:6, 19:22] = True
    assert_same(np.isnan(operation(image, 3)), spread)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_otsu_equals_opencv(dtype):
    for image in (page(dtype=dtype), page(500, 701, dtype), noise((40, 33), dtype)):
        assert_same(
            pxl.threshold(image), cv2.threshold(image, 0, 255, cv2.THRESH_OTSU)[1].astype("u1")
        )


@pytest.mark.usefixtures("plain_opencv")
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_otsu_settles_ties_and_blank_pages_as_opencv_does(dtype):
    random = np.random.default_rng(0)
    for _ in range(200):
        counts = random.integers(1, 20, random.choice([1, 3, 5]))
        levels = random.integers(0, 3) + np.arange(len(counts)) * random.integers(1, 60)
        image = np.repeat(levels, counts + counts[::-1]).astype(dtype)[None]
        assert_same(
            pxl.threshold(image), cv2.threshold(image, 0, 255, cv2.THRESH_OTSU)[1].astype("u1")
        )


@pytest.mark.parametrize("window", [None, 3, 51, (5, 31), 301])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_sauvola_agrees_with_scikit_image(dtype, window):
    for image in (page(dtype=dtype), noise((7, 45), dtype)):
        thresholds = filters.threshold_sauvola(image, window or 15)
        assert_above(pxl.threshold(image, "sauvola", window), image, thresholds)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_means_agree_with_scikit_image(dtype):
    image = page(dtype=dtype)
    assert_same(pxl.threshold(image, "mean"), white_where(image > filters.threshold_mean(image)))
    for window in (7, (3, 41), 301):
        thresholds = filters.threshold_local(image, window, "mean")
        assert_above(pxl.threshold(image, "mean", window), image, thresholds)


@pytest.mark.parametrize("level", [-0.5, 0, 0.3, 127.5, 128, 255, 40_000, 1e30])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_number_is_in_the_images_own_values(dtype, level):
    image = noise((30, 70), dtype)
    image[0, :3] = 0, 0.3, 128
    assert_same(pxl.threshold(image, level), white_where(image > np.float32(level)))


@pytest.mark.parametrize("method", ["otsu", "sauvola", 100])
def test_colour_is_made_gray_on_white(method):
    rgb = picture()
    gray = np.asarray(Image.fromarray(rgb).convert("L"))
    assert_same(pxl.threshold(rgb, method), pxl.threshold(gray, method))
    opaque = np.arange(128) < np.full((96, 1), 70)
    rgba = np.dstack([rgb, white_where(opaque)])
    assert_same(pxl.threshold(rgba, method), pxl.threshold(np.where(opaque, gray, 255), method))


def test_a_twelve_bit_file_keeps_its_levels_and_its_white(tmp_path):
    image = page(dtype=np.uint16) >> 4
    tifffile.imwrite(tmp_path / "gray.tif", image, bitspersample=12)
    tifffile.imwrite(
        tmp_path / "alpha.tif",
        np.dstack([image, np.full_like(image, 4095)]),
        bitspersample=12,
        photometric="minisblack",
        extrasamples=["unassalpha"],
    )
    level = int(image[5, 80])
    for name in ("gray.tif", "alpha.tif"):
        result = pxl.Pipeline([pxl.Threshold(level)])(tmp_path / name)
        assert_same(result, white_where(image > level))
    result = pxl.Pipeline([pxl.Threshold("sauvola", 21)])(tmp_path / "gray.tif")
    assert_above(result, image, filters.threshold_sauvola(image, 21, r=4095 / 2))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: pxl.threshold(x, "otso"), pxl.InvalidArgument, "finite number .did you mean"),
        (lambda x: pxl.threshold(x, np.nan), pxl.InvalidArgument, "or a finite number"),
        (lambda x: pxl.threshold(x, window=5), pxl.InvalidArgument, "window is only for"),
        (lambda x: pxl.threshold(x, 9, 5), pxl.InvalidArgument, "window is only for"),
        (lambda x: pxl.threshold(x, "sauvola", 50), pxl.InvalidArgument, "must be odd"),
        (lambda x: pxl.threshold(x, "mean", 1025), pxl.LimitError, "the limit is 1023"),
        (lambda x: pxl.threshold(np.float32(x)), pxl.InvalidArgument, "float32.*give a number"),
        (lambda x: pxl.erode(x, (3, 0)), pxl.InvalidArgument, "at least 1"),
        (lambda x: pxl.closing(x, 1024), pxl.LimitError, "the limit is 1023"),
        (lambda x: pxl.dilate(x, 3, "disk"), pxl.InvalidArgument, "ellipse"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(page(8, 8))


@pytest.mark.parametrize(
    ("options", "step"),
    [
        ([], pxl.Threshold()),
        (["--method", "99.5"], pxl.Threshold(99.5)),
        (["--method", "Sauvola", "--window", "21"], pxl.Threshold("sauvola", 21)),
    ],
)
def test_the_command_writes_group_4(tmp_path, options, step):
    pxl.write(tmp_path / "in.png", picture())
    command("threshold", tmp_path / "in.png", "-o", tmp_path / "out.tif", *options)
    with Image.open(tmp_path / "out.tif") as result:
        assert (result.mode, result.info["compression"]) == ("1", "group4")
        assert_same(np.asarray(result.convert("L")), pxl.Pipeline([step])(picture()))


def test_a_cleaned_scan_stays_bilevel_and_lossless(tmp_path):
    (tmp_path / "in").mkdir()
    pxl.write(tmp_path / "in/a.jpg", page())
    steps = [{"op": "threshold", "method": 120}, {"op": "closing", "size": 2}]
    (tmp_path / "clean.json").write_text(json.dumps({"pixlane": 1, "steps": steps}))
    command("run", tmp_path / "clean.json", tmp_path / "in", "-o", tmp_path / "out")
    expected = pxl.closing(pxl.threshold(pxl.read(tmp_path / "in/a.jpg"), 120), 2)
    # A file that is bilevel already stays so too.
    command("erode", tmp_path / "out/a.png", "-o", tmp_path / "bold.tif", "--size", "3x1")
    for name, pixels in (("out/a.png", expected), ("bold.tif", pxl.erode(expected, (3, 1)))):
        with Image.open(tmp_path / name) as result:
            assert result.mode == "1"
            assert_same(np.asarray(result.convert("L")), pixels)


def test_morphology_works_on_a_palettes_colours_unless_indices_are_asked_for(tmp_path):
    indexed = Image.fromarray(picture()).quantize(16)
    indexed.save(tmp_path / "in.png")
    command("dilate", tmp_path / "in.png", "-o", tmp_path / "out.png", "--size", 3)
    colours = np.asarray(indexed.convert("RGB"))
    assert_same(pxl.read(tmp_path / "out.png"), by_opencv(pxl.dilate, colours, 3))
    labels = pxl.Pipeline([pxl.Decode("index"), pxl.Dilate(3)])(tmp_path / "in.png")
    assert_same(labels, by_opencv(pxl.dilate, np.asarray(indexed), 3))


def test_morphology_may_mix_a_halftones_colours(tmp_path):
    pxl.write(tmp_path / "in.png", picture())
    steps = [pxl.Halftone(palette=[(255, 0, 0), (0, 255, 0), (0, 0, 255)]), pxl.Dilate(2)]
    pxl.run(pxl.Pipeline(steps), tmp_path / "in.png", tmp_path / "out.png")
    assert_same(pxl.read(tmp_path / "out.png"), pxl.Pipeline(steps)(picture()))


@pytest.mark.parametrize("arguments", [["threshold"], ["erode", "--size", 3]])
def test_no_data_is_not_taken_for_data(tmp_path, arguments):
    tifffile.imwrite(tmp_path / "in.tif", page(), extratags=[(42113, "s", 0, "0")])
    refusal = command(*arguments, tmp_path / "in.tif", "-o", tmp_path / "out.tif", status=1)
    assert "no data" in refusal.stderr


@pytest.mark.parametrize(
    "steps",
    [
        [pxl.Threshold()],
        [pxl.Threshold("sauvola", 51), pxl.Closing(3)],
        [pxl.Opening(61), pxl.Erode(9, "ellipse"), pxl.Threshold("mean")],
    ],
    ids=["otsu", "sauvola", "morphology"],
)
def test_a_scan_streams(tmp_path, steps):
    image = np.tile(page(500, 500), (6, 5))
    tifffile.imwrite(tmp_path / "in.tif", image, rowsperstrip=16)
    arguments = "run", recipe(tmp_path, *steps), tmp_path / "in.tif", "--threads", 2
    assert_streams(*arguments, output=tmp_path / "out.tif")
    assert_same(pxl.read(tmp_path / "out.tif", mode="native"), pxl.Pipeline(steps)(image))
