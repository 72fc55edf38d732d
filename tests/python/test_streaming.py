"""`--memory`: the same files as without it, within the budget."""

import json
import os
import re
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms
from profiles import LINEAR_GRAY

import pixlane as pxl
from samples import SAMPLES, tiff
from support import COMMAND, assert_same, command, encode, noise, picture, shared

RGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
STEPS = [
    pxl.Crop(3, 5, 1990, 2190),
    pxl.AdjustContrast(1.3),
    pxl.Flip(),
    pxl.Pad(9, 20, 3, 4, border="reflect"),
    pxl.Resize((700, 900), filter="bicubic"),
    pxl.AdjustContrast(0.9),
]


def recipe(folder, *steps):
    pxl.Pipeline(steps).save(folder / "recipe.json")
    return folder / "recipe.json"


def capped(megabytes, limit=resource.RLIMIT_AS):
    return lambda: resource.setrlimit(limit, (megabytes << 20,) * 2)


def least_budget(*arguments):
    refusal = command(*arguments, "--memory", "1M", status=1).stderr
    return int(re.search(r"needs --memory (\d+)M, and has 1M", refusal)[1])


def assert_streams(*arguments, output, extra=0):
    """Run with the least budget as a hard cap, and without one. Return that budget."""
    whole = output.with_stem("whole")
    command(*arguments, "-o", whole, "--overwrite")
    budget = least_budget(*arguments, "-o", output, "--overwrite") + extra
    options = ["-o", output, "--overwrite", "--memory", f"{budget}M"]
    command(*arguments, *options, preexec_fn=capped(budget))
    assert output.read_bytes() == whole.read_bytes()
    return budget


@pytest.fixture(scope="module")
def idle_budget(tmp_path_factory):
    """What the command needs for one pixel."""
    folder = tmp_path_factory.mktemp("idle")
    pxl.write(folder / "in.tif", np.zeros((1, 1), np.uint8))
    return least_budget("flip", folder / "in.tif", "-o", folder / "out.tif", "--threads", 3)


def scan(height=2000, width=2200):
    return np.tile(picture(height // 4, width // 4), (4, 4, 1))


def deep(height=2000, width=2200):
    return scan(height, width)[..., 0] * np.uint16(251)


def one_strip(image, compression, **options):
    return encode(image, "TIFF", compression=compression, strip_size=1 << 30, **options)


LAYOUTS = {
    "strips": lambda: tiff(deep(), rowsperstrip=7, byteorder=">"),
    "tiles": lambda: tiff(deep(), tile=(128, 256), compression="zlib", bigtiff=True),
    "one plain strip": lambda: tiff(deep().astype(np.float32) / 65535),
    "plain planes": lambda: tiff(np.moveaxis(scan(), 2, 0), photometric="rgb"),
    "deflated planes": lambda: tiff(
        np.stack([deep(), deep()[::-1], deep() // 2]),
        photometric="rgb",
        rowsperstrip=1100,
        compression="zlib",
        compressionargs={"level": 1},
        predictor=True,
        byteorder=">",
    ),
    "one lzw strip": lambda: one_strip(scan(), "tiff_lzw", tiffinfo={317: 2}),
    "one packbits strip": lambda: one_strip(scan() // 64 * 64, "packbits"),
    "one jpeg strip": lambda: one_strip(Image.fromarray(scan()).convert("YCbCr"), "jpeg"),
    "jpeg strips": lambda: encode(scan(), "TIFF", compression="jpeg"),
    "jpeg": lambda: encode(scan()),
    "png": lambda: encode(scan(), "PNG", compress_level=1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_stream_in_less_than_their_size(tmp_path, layout, idle_budget):
    (tmp_path / "in").write_bytes(LAYOUTS[layout]())
    arguments = "run", recipe(tmp_path, *STEPS), tmp_path / "in", "--threads", 3
    budget = assert_streams(*arguments, output=tmp_path / "out.tif")
    held = (tmp_path / "in").stat().st_size if layout in ("one jpeg strip", "jpeg", "png") else 0
    assert (budget - idle_budget) * 2**20 < 5e6 + held
    assert_streams(*arguments, output=tmp_path / "out.tif", extra=30)
    expected = pxl.Pipeline([pxl.Decode("native"), *STEPS], seed=0)(tmp_path / "in")
    assert_same(tifffile.imread(tmp_path / "out.tif"), expected)


@pytest.mark.parametrize(
    "step",
    [
        pxl.Filter2D(np.arange(35).reshape(7, 5) % 3 / 34),
        pxl.GaussianBlur(4),
        pxl.BoxBlur((301, 5)),
        pxl.Median(5),
        pxl.Median(31),
        pxl.Lbp(16, 2, compat="skimage"),
        pxl.Equalize(),
        pxl.Clahe(),
        pxl.LocalEnhance(15, mean_range=(0, 1)),
    ],
    ids=lambda step: type(step).__name__,
)
@pytest.mark.parametrize("image", [deep, scan])
def test_filters_and_enhancement_stream(tmp_path, step, image, idle_budget):
    pixels = image(8000, 1000)
    tifffile.imwrite(tmp_path / "in.tif", pixels, rowsperstrip=16)
    arguments = "run", recipe(tmp_path, step), tmp_path / "in.tif", "--threads", 3
    budget = assert_streams(*arguments, output=tmp_path / "out.tif")
    assert (budget - idle_budget) * 2**20 < pixels.nbytes / 2
    assert_same(tifffile.imread(tmp_path / "out.tif"), pxl.Pipeline([step])(pixels))


@pytest.mark.parametrize(
    "measure",
    [
        ["histogram"],
        ["lbp-histogram", "--scales=8:1,4:60", "--grid=3"],
        ["sharpness", "--grid=40", "--method=robust"],
    ],
)
def test_measures_stream(tmp_path, measure, idle_budget):
    tifffile.imwrite(tmp_path / "in.tif", deep(8000, 1000), rowsperstrip=16)
    arguments = *measure, tmp_path / "in.tif", "--threads", 3
    assert assert_streams(*arguments, output=tmp_path / "out.npy") - idle_budget < 8


def test_small_files_of_any_kind_take_any_steps(tmp_path):
    (tmp_path / "in").mkdir()
    for name, data in SAMPLES.items():
        (tmp_path / "in" / f"{name}.tif").write_bytes(data)
    steps = recipe(tmp_path, pxl.Rotate(20), pxl.RandomCrop(30), pxl.Transpose())
    command("run", steps, tmp_path / "in", "-o", tmp_path / "whole")
    command("run", steps, tmp_path / "in", "-o", tmp_path / "out", "--memory", "64MB")
    for name in SAMPLES:
        whole, out = (tmp_path / folder / f"{name}.tif" for folder in ("whole", "out"))
        assert out.read_bytes() == whole.read_bytes(), name


def test_the_public_files_give_the_same_results_and_errors(tmp_path):
    (tmp_path / "in").mkdir()
    for number, file in enumerate(shared("formats").glob("*/*.*")):
        (tmp_path / "in" / f"{number}-{file.name}.tif").symlink_to(file.resolve())

    def outcome(name, *options):
        folder = tmp_path / name
        arguments = "flip", tmp_path / "in", "-o", folder, "--on-error=skip"
        errors = json.loads(command(*arguments, "--json", *options, status=1).stdout)["errors"]
        return errors, {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*.tif")}

    errors, files = outcome("whole")
    assert len(files) > 300
    assert outcome("out", "--memory=1G") == (errors, files)


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "npy"])
def test_other_results_are_held(tmp_path, extension):
    tifffile.imwrite(tmp_path / "in.tif", noise((2000, 2200, 3)))
    arguments = "resize", tmp_path / "in.tif", "--size", 1000, "--filter", "nearest"
    assert_streams(*arguments, output=tmp_path / f"out.{extension}")


def test_a_cap_that_the_image_does_not_fit(tmp_path):
    image = np.tile(deep(400, 800), (20, 10))
    tifffile.imwrite(tmp_path / "in.tif", image)
    arguments = ["adjust-contrast", tmp_path / "in.tif", "--factor", 1.2, "-o", tmp_path / "o.tif"]
    assert "cannot allocate" in command(*arguments, status=1, preexec_fn=capped(64)).stderr
    command(*arguments, "--memory", "64M", "--max-pixels", 100_000, preexec_fn=capped(64))
    assert_same(tifffile.imread(tmp_path / "o.tif"), pxl.adjust_contrast(image, 1.2))


@pytest.mark.parametrize(
    ("steps", "orientation", "message"),
    [
        ([pxl.Grayscale(), pxl.Rotate(3), pxl.Flip()], 1, "rotate cannot be streamed"),
        ([pxl.Flip("vertical"), pxl.Flip(), pxl.AdjustContrast(2)], 1, "flip cannot be streamed"),
        ([pxl.Transpose(), pxl.Resize(900)], 1, "transpose cannot be streamed"),
        ([pxl.Flip()], 6, "its orientation cannot be streamed (--no-orient"),
    ],
)
def test_a_step_that_cannot_stream_is_named_before_any_work(tmp_path, steps, orientation, message):
    (tmp_path / "in").mkdir()
    for name, image in {"a.tif": deep(40, 40), "b.tif": deep(4000, 4000)}.items():
        tifffile.imwrite(tmp_path / "in" / name, image, extratags=[(274, "H", 1, orientation)])
    arguments = "run", recipe(tmp_path, *steps), tmp_path / "in", "-o", tmp_path / "out"
    refusal = command(*arguments, "--memory", "48M", status=1).stderr
    assert f"b.tif: {message}" in refusal
    assert not (tmp_path / "out").exists()
    budget = int(re.search(r"needs --memory (\d+)M", refusal)[1])
    refusal = command(*arguments, "--memory", "1G", "--max-pixels", 10**6, status=1).stderr
    assert message in refusal
    assert "more than max_pixels" in refusal
    command(*arguments, "--memory", "48M", "--on-error", "skip", status=1)
    assert os.listdir(tmp_path / "out") == ["a.tif"]
    command(*arguments, "--memory", f"{budget}M", "--overwrite", preexec_fn=capped(budget))


def tags_of(path):
    with tifffile.TiffFile(path) as file:
        tags = file.pages[0].tags
        return [tags.valueof(code) for code in (282, 283, 296, 34675)]


@pytest.mark.parametrize("options", [[], ["--memory", "0.25 GiB"]])
def test_resolution_and_profile_are_kept(tmp_path, options):
    def tags_after(source, *arguments):
        command(*arguments, source, "-o", tmp_path / "out.tif", "--overwrite", *options)
        return tags_of(tmp_path / "out.tif")

    rgb, gray, across, down = tmp_path / "rgb.tif", tmp_path / "gray.tif", (11811, 100), (60, 1)
    kept = {"resolution": (across, down), "resolutionunit": 3}
    tifffile.imwrite(rgb, picture(), iccprofile=RGB_PROFILE, **kept)
    tifffile.imwrite(gray, deep(40, 40), iccprofile=LINEAR_GRAY, **kept)
    assert tags_after(rgb, "resize", "--size=48") == [(11811, 200), (30, 1), 3, RGB_PROFILE]
    assert tags_after(gray, "transpose") == [down, across, 3, LINEAR_GRAY]
    square = tmp_path / "square.tif"
    tifffile.imwrite(square, picture(), iccprofile=RGB_PROFILE, **kept | {"resolution": (60, 60)})
    assert tags_after(square, "grayscale", "--dpi=72.5") == [(145, 2), (145, 2), 2, None]
    assert tags_after(gray, "flip", "--mode=rgb") == [across, down, 3, None]
    for name, unit, resolution in [("a.jpg", 2, (300, 1)), ("a.png", 3, (11811, 100))]:
        profile = RGB_PROFILE + bytes(100_000)
        Image.fromarray(picture()).save(tmp_path / name, dpi=(300, 300), icc_profile=profile)
        assert tags_after(tmp_path / name, "flip") == [resolution, resolution, unit, profile]


@pytest.mark.parametrize("options", [[], ["--memory", "64M"], ["--device", "opencl"]])
def test_a_recipe_without_a_mode_keeps_the_depth(tmp_path, options):
    if "opencl" in options and not any("opencl" in device.name for device in pxl.devices()):
        pytest.skip("there is no OpenCL device")
    image = deep(40, 40)
    (tmp_path / "in").mkdir()
    for name in ("a.tif", "b.png", "c.tif"):
        pxl.write(tmp_path / "in" / name, image)
    Image.new("CMYK", (4, 4), (0, 255, 255, 0)).save(tmp_path / "in/inks.tif")

    def read_after(steps, *extra):
        arguments = tmp_path / "in", "-o", tmp_path / "out", "--overwrite", *extra, *options
        command("run", recipe(tmp_path, *steps), *arguments)
        return [pxl.read(tmp_path / "out" / name, mode="native") for name in ("c.tif", "b.png")]

    rgb = pxl.read(tmp_path / "in/a.tif")
    for actual, expected in zip(read_after([]), (image, image), strict=True):
        assert_same(actual, expected)
    assert pxl.read(tmp_path / "out/inks.tif")[0, 0].tolist() == [255, 0, 0]
    assert_same(read_after([pxl.Decode("rgb")])[0], rgb)
    assert_same(read_after([], "--mode", "rgb")[0], rgb)


def test_twelve_bits_stay_twelve_from_a_file_or_a_pipe(tmp_path):
    data = b"P5 2 1 4095 " + np.array([4095, 1], ">u2").tobytes()
    (tmp_path / "in.pgm").write_bytes(data)
    assert_streams("flip", tmp_path / "in.pgm", output=tmp_path / "out.tif")
    assert pxl.read(tmp_path / "out.tif", mode="native").tolist() == [[1, 4095]]
    assert pxl.info(tmp_path / "out.tif").depth == 12
    arguments = [COMMAND, "flip", "/dev/stdin", "-o", tmp_path / "piped.tif", "--memory", "48M"]
    subprocess.run(arguments, input=data, check=True)
    assert (tmp_path / "piped.tif").read_bytes() == (tmp_path / "out.tif").read_bytes()
    large = tiff(np.zeros((5000, 5000), np.uint8))
    refusal = subprocess.run([*arguments, "--overwrite"], input=large, capture_output=True)
    assert b"a pipe is held whole" in refusal.stderr


@pytest.mark.parametrize("compression", ["tiff_adobe_deflate", "tiff_lzw"])
def test_damage_in_a_long_strip(tmp_path, compression):
    image = deep()
    data = bytearray(one_strip(image, compression))
    data[len(data) // 2 : len(data) // 2 + 99] = b"\xff" * 99
    (tmp_path / "in.tif").write_bytes(data)
    arguments = "flip", tmp_path / "in.tif", "-o", tmp_path / "out.tif", "--memory", "64M"
    assert "in.tif: the TIFF is damaged" in command(*arguments, status=1).stderr
    assert os.listdir(tmp_path) == ["in.tif"]
    command(*arguments, "--partial")
    assert_same(tifffile.imread(tmp_path / "out.tif")[:900], image[:900, ::-1])


def test_a_full_disk_ends_the_run_and_leaves_the_old_file(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", noise((2000, 2000), np.uint16))
    (tmp_path / "out.tif").write_text("old")
    arguments = "flip", tmp_path / "in.tif", "-o", tmp_path / "out.tif", "--overwrite", "--json"
    full = capped(1, resource.RLIMIT_FSIZE)
    result = command(*arguments, "--memory=48M", "--on-error=skip", status=1, preexec_fn=full)
    assert "out.tif: cannot write" in json.loads(result.stdout)["error"]
    assert sorted(os.listdir(tmp_path)) == ["in.tif", "out.tif"]
    assert (tmp_path / "out.tif").read_text() == "old"


def test_ctrl_c_leaves_nothing(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", deep(40, 40))
    arguments = "resize", "in.tif", "-o", "out.tif", "--size", "200000", "--memory", "200M"
    with subprocess.Popen(
        [COMMAND, *arguments], cwd=tmp_path, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None and not list(tmp_path.glob("*.partial")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert os.listdir(tmp_path) == ["in.tif"]


def test_a_size_needs_its_unit():
    assert (
        "such as 512M" in command("flip", "a.tif", "-o", "b.tif", "--memory=512", status=2).stderr
    )


def test_a_budget_is_for_the_cpu(device):
    options = ["--memory=1G", "--device", device]
    assert "on the CPU" in command("flip", "a.tif", "-o", "b.tif", *options, status=2).stderr


def test_a_progressive_jpeg_streams_unless_it_is_damaged(tmp_path):
    # Its coefficients alone would take 144 MB.
    pixels = np.tile(picture(500, 600), (8, 10, 1))
    data = encode(pixels, progressive=True, subsampling="4:4:4", quality=30)
    file, output = tmp_path / "in.jpg", tmp_path / "out.tif"
    file.write_bytes(data)
    assert assert_streams("flip", file, output=output) < 48

    file.write_bytes(data[:-1000] + data[-2:])
    before = output.read_bytes()
    arguments = ["flip", file, "--partial", "-o", output, "--overwrite", "--memory"]
    refusal = command(*arguments, "48M", status=1).stderr
    budget = int(re.search(r"damaged or unusual.* needs --memory (\d+)M", refusal)[1])
    assert output.read_bytes() == before
    command(*arguments, f"{budget}M", preexec_fn=capped(budget))
    assert_same(pxl.read(output), pxl.read(file, partial=True)[:, ::-1])


@pytest.mark.parametrize(
    ("name", "head"), [("in.pgm", b"P5 16000 16000 255\n"), ("in.npy", None)], ids=["pnm", "npy"]
)
def test_uncompressed_formats_stream_too(tmp_path, name, head):
    if head is None:
        np.lib.format.open_memmap(tmp_path / name, "w+", "u1", (16000, 16000))
    else:
        (tmp_path / name).write_bytes(head)
        os.truncate(tmp_path / name, len(head) + 16000**2)
    arguments = "resize", tmp_path / name, "-o", tmp_path / "out.tif", "--size=50"
    command(*arguments, "--memory=48M", preexec_fn=capped(48))
    assert pxl.info(tmp_path / "out.tif").width == 50
