"""Any number of channels, and which of them is alpha."""

import json

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from test_streaming import assert_streams

import pixlane as pxl
from support import assert_same, command, encode, noise, picture

TYPES = [np.uint8, np.uint16, np.float32]
# Each makes a step from a value for each channel.
GEOMETRY_AND_FILTERS = [
    lambda fill: pxl.Resize((19, 50), "bicubic"),
    lambda fill: pxl.Resize((70, 11), "lanczos", compat="torchvision_tensor"),
    lambda fill: pxl.Resize((20, 31), "area", compat="opencv"),
    lambda fill: pxl.Resize((13, 70), "nearest"),
    lambda fill: pxl.CenterCrop((20, 70)),
    lambda fill: pxl.Flip(),
    lambda fill: pxl.Rot90(),
    lambda fill: pxl.Pad(1, 2, 3, 4, fill=fill),
    lambda fill: pxl.Pad(5, 2, 3, 4, "reflect"),
    lambda fill: pxl.Letterbox(32, fill=fill),
    lambda fill: pxl.Erase(3, 4, 9, 9, fill),
    lambda fill: pxl.Rotate(20, "bilinear", True, fill),
    lambda fill: pxl.Affine((1, 0.2, 0, 0.1, 1, -4), fill=fill),
    lambda fill: pxl.Perspective((1, 0.1, 0, 0, 1, 3, 0.004, 0), None, "bicubic", fill),
    lambda fill: pxl.RandomResizedCrop(16),
    lambda fill: pxl.RandomCrop(40, 4, fill=fill),
    lambda fill: pxl.RandomRotation(30, "bilinear", fill=fill),
    lambda fill: pxl.RandomAffine(30, shear=9, fill=fill),
    lambda fill: pxl.RandomPerspective(p=1, fill=fill),
    lambda fill: pxl.RandomErasing(1, value=fill),
    lambda fill: pxl.Filter2D([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]),
    lambda fill: pxl.SeparableFilter([0.2] * 5, [0.5, 0.5], "constant"),
    lambda fill: pxl.GaussianBlur(2),
    lambda fill: pxl.BoxBlur((11, 12)),
    lambda fill: pxl.Median(5),
    lambda fill: pxl.ToTensor(fill, [value + 1 for value in fill], "hwc"),
    lambda fill: pxl.Integral(),
]


def run(step, image, device="cpu"):
    return pxl.Pipeline([step], seed=1, device=device)(image, index=0)


def alone(make, image):
    """Return the result of running each channel by itself, with its number as the fill."""
    planes = [run(make([c]), image[..., c : c + 1]) for c in range(image.shape[2])]
    return np.concatenate(planes, axis=2)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("channels", [2, 5, 13, 224])
def test_each_channel_is_as_it_would_be_alone(dtype, channels):
    image = noise((37, 45, channels), dtype)
    for make in GEOMETRY_AND_FILTERS:
        assert_same(run(make(list(range(channels))), image), alone(make, image))


def test_a_device_gives_the_same(device):
    image = noise((37, 45, 13), np.uint16)
    there = pxl.to_device(image, device)
    for make in GEOMETRY_AND_FILTERS[::3]:
        step = make(list(range(13)))
        assert_same(pxl.to_device(run(step, there, device), "cpu"), run(step, image))


def test_a_tensor_of_bands_from_any_strides():
    image = noise((30, 41, 13), np.uint16)
    mean, std = np.linspace(0.1, 0.7, 13, dtype="f4"), np.linspace(0.2, 0.5, 13, dtype="f4")
    expected = ((image / np.float32(65535) - mean) / std).transpose(2, 0, 1)
    planes = np.ascontiguousarray(image.transpose(2, 0, 1))
    for source in (image, image.astype(">u2"), np.moveaxis(planes, 0, -1)):
        assert_same(pxl.to_tensor(source, mean, std), expected)
    stack = pxl.Pipeline([pxl.ToTensor(mean, std)]).batch(np.stack([image, image])).images
    assert_same(stack, np.stack([expected, expected]))
    with pytest.raises(pxl.InvalidArgument, match="mean has 3 values but the image has 13"):
        pxl.to_tensor(image, mean[:3])


def test_the_limit_on_channels():
    image = noise((6, 5, 4096))
    assert_same(pxl.pad(image, 1, 1, 0, 0, "replicate"), image[[0, *range(6), 5]])
    with pytest.raises(pxl.InvalidArgument, match="1 to 4096 channels"):
        pxl.flip(noise((6, 5, 4097)))


@pytest.mark.parametrize("shape", [(3, 8, 8), (1, 28, 28), (13, 64, 80), (100, 28, 28)])
def test_channels_first_and_batches_are_refused(shape):
    image = noise(shape)
    for source in (image, np.moveaxis(np.moveaxis(image, 0, -1).copy(), -1, 0)):
        with pytest.raises(pxl.InvalidArgument, match=r"looks like \(channels, height, width\)"):
            pxl.flip(source)
    assert_same(pxl.flip(np.asfortranarray(image)), image[:, ::-1])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("channels", [2, 4])
def test_a_last_channel_of_zeros_is_data(dtype, channels):
    image = np.full((20, 20, channels), 5, dtype)
    image[..., -1] = 0
    is_alpha = dtype == np.uint8 and channels == 4
    for step, arguments in (
        (pxl.resize, (10,)),
        (pxl.affine, ((0.5, 0, 2, 0, 0.5, 2), 10, "bilinear")),
        (pxl.box_blur, (4,)),
    ):
        for alpha, weighs in ((None, is_alpha), (True, True), (False, False)):
            result = step(image, *arguments, alpha=alpha)
            np.testing.assert_allclose(result[4, 4], 0 if weighs else image[0, 0], atol=1e-5)


@pytest.mark.parametrize("mode", ["LA", "RGBA"])
def test_a_pil_image_and_a_file_say_that_they_have_alpha(mode):
    image = Image.fromarray(noise((30, 40, len(mode))))
    expected = image.resize((25, 20), Image.Resampling.BILINEAR)
    assert_same(pxl.resize(image, (20, 25)), expected)
    assert_same(pxl.resize(np.asarray(image), (20, 25), alpha=True), expected)
    steps = [pxl.Decode("native"), pxl.Resize((20, 25))]
    assert_same(pxl.Pipeline(steps)(encode(image, "PNG")), expected)


def test_later_steps_follow_the_word_on_alpha():
    image = noise((20, 20, 2), np.uint16)
    steps = [pxl.Resize(20, alpha=True), pxl.AdjustGamma(2)]
    assert_same(pxl.Pipeline(steps)(image)[..., 1], image[..., 1])
    assert_same(pxl.adjust_gamma(image, 2)[..., 1], pxl.adjust_gamma(image[..., 1], 2))
    with pytest.raises(pxl.InvalidArgument, match="resize: alpha is true, but the image has one"):
        pxl.resize(image[..., 0], 10, alpha=True)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("channels", [2, 3, 4, 6])
def test_blurs_weigh_by_alpha(dtype, channels):
    image = noise((40, 50, channels), dtype)
    image[10:30, 10:30, -1] = image[10:30, 10:30, -1] / 100
    alpha = np.float64(image[..., -1:])
    for result, blur in (
        (
            pxl.gaussian_blur(image, 2, 13, alpha=True),
            lambda x: ndimage.gaussian_filter(x, (2, 2, 0), mode="mirror", radius=(6, 6, 0)),
        ),
        (
            pxl.box_blur(image, 11, alpha=True),
            lambda x: ndimage.uniform_filter(x, (11, 11, 1), mode="mirror"),
        ),
    ):
        expected = np.dstack([blur(image[..., :-1] * alpha) / blur(alpha), blur(alpha)])
        np.testing.assert_allclose(result, expected, atol=1e-5 if dtype == np.float32 else 0.55)


def test_white_on_transparency_has_no_fringe():
    image = np.zeros((40, 40, 4), np.uint8)
    image[15:25, 15:25] = 255
    for result in (pxl.gaussian_blur(image, 3), pxl.box_blur(image, 9)):
        assert (result[result[..., 3] > 0, :3] == 255).all()
    assert_same(pxl.gaussian_blur(image, 3, alpha=False), cv2.GaussianBlur(image, (0, 0), 3))


def test_recipes_name_alpha_only_if_it_is_set(tmp_path):
    pipeline = pxl.Pipeline([pxl.Resize(9), pxl.BoxBlur(3, alpha=False)])
    pipeline.save(tmp_path / "r.json")
    unset, given = json.loads((tmp_path / "r.json").read_text())["steps"]
    assert "alpha" not in unset
    assert given["alpha"] is False
    assert pxl.Pipeline.load(tmp_path / "r.json").steps == pipeline.steps
    with pytest.raises(pxl.InvalidArgument, match="alpha is 1; it must be true, false or none"):
        pxl.Resize(9, alpha=1)


def test_the_command_takes_the_word_on_alpha(tmp_path):
    image = noise((30, 40, 4))
    pxl.write(tmp_path / "in.png", image)
    for flags, alpha in (([], True), (["--alpha"], True), (["--no-alpha"], False)):
        out = tmp_path / "out.png"
        command("box-blur", tmp_path / "in.png", "-o", out, "--size", 3, "--overwrite", *flags)
        assert_same(pxl.read(out, "native"), pxl.box_blur(image, 3, alpha=alpha))


@pytest.mark.parametrize("channels", [2, 4, 5])
def test_tones_are_changed_band_by_band(channels):
    image = noise((40, 50, channels), np.uint16) >> np.arange(0, 2 * channels, 2, dtype=np.uint16)
    for step in (
        pxl.AdjustBrightness(1.5),
        pxl.AdjustContrast(0.5),
        pxl.Equalize(),
        pxl.Clahe(grid=2),
        pxl.LocalEnhance(3, 2, (0, 1), (0, 1)),
    ):
        expected = alone(lambda _, step=step: step, image)
        if channels == 4:
            expected[..., :3] = run(step, image[..., :3])
        assert_same(run(step, image), expected)
    counts = [np.bincount(image[..., c].ravel(), minlength=65536) for c in range(channels)]
    assert_same(pxl.histogram(image), counts)


@pytest.mark.parametrize("channels", [2, 5])
def test_bands_are_not_colours(channels):
    for step in (
        pxl.Grayscale(),
        pxl.AdjustHue(0.1),
        pxl.AdjustSaturation(2),
        pxl.ColorJitter(hue=0.1),
        pxl.RandomGrayscale(0),
        pxl.Sharpness(),
        pxl.Lbp(),
        pxl.LbpHistogram(),
        pxl.Halftone(),
    ):
        with pytest.raises(pxl.InvalidArgument, match=f"{step._name}: .* {channels} .* bands"):
            run(step, noise((20, 20, channels)))


def test_a_mode_does_not_drop_an_arrays_bands():
    with pytest.raises(pxl.InvalidArgument, match="5 channels that are bands"):
        run(pxl.Decode("rgb"), noise((20, 20, 5)))


def test_a_halftone_does_not_guess_at_a_fourth_channel():
    with pytest.raises(pxl.InvalidArgument, match="4 channels that are not alpha"):
        pxl.halftone(noise((20, 20, 4), np.uint16))


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("channels", [1, 3])
def test_clahe_uses_the_range_that_the_data_has(bits, channels, device_or_cpu):
    white = 2**bits - 1
    shares = pxl.resize(np.float32(picture()[..., :channels] / 255), 200)
    image = np.uint16(np.rint(shares * white))
    full = np.uint16(np.rint(image / white * 65535))
    result = pxl.clahe(image, device=device_or_cpu)
    assert_same(result, pxl.clahe(full))
    assert np.abs(result / 257 - pxl.clahe(np.uint8(np.rint(shares * 255)))).mean() < 3


def test_steps_respect_a_declared_white(tmp_path):
    image = noise((30, 40), np.uint16) >> 4
    tifffile.imwrite(tmp_path / "12.tif", image, bitspersample=12)

    def result_of(step):
        return pxl.Pipeline([pxl.Decode("native"), step])(tmp_path / "12.tif")

    assert_same(result_of(pxl.AdjustBrightness(2)), np.minimum(2 * image, 4095))
    np.testing.assert_allclose(result_of(pxl.AdjustGamma(2)), image**2.0 / 4095, atol=0.51)
    for step in (
        pxl.Resize(70, "lanczos"),
        pxl.Filter2D([1, 1]),
        pxl.LocalEnhance(3, 9, (0, 9), (0, 9)),
    ):
        assert run(step, image).max() > 4095
        assert_same(result_of(step), np.minimum(run(step, image), 4095))
    with pytest.raises(pxl.InvalidArgument, match=r"fill is 4096; .* from 0 to 4095"):
        result_of(pxl.Pad(1, 1, 1, 1, fill=4096))


def test_the_loaders_cache_remembers_which_files_have_alpha(tmp_path):
    pixels = noise((20, 30, 2))
    files = [tmp_path / "alpha.png", tmp_path / "bands.tif"]
    pxl.write(files[0], Image.fromarray(pixels))
    tifffile.imwrite(
        files[1], pixels, photometric="minisblack", planarconfig="contig", extrasamples=[0]
    )
    pipeline = pxl.Pipeline([pxl.Decode("native"), pxl.Resize(9)])
    loader = pxl.Loader(files, pipeline, batch_size=2, cache_bytes=1 << 20)
    expected = np.stack([pxl.resize(pixels, 9, alpha=alpha) for alpha in (True, False)])
    for _ in range(2):
        assert_same(next(iter(loader)).images, expected)


def test_bands_stream_within_a_budget(tmp_path):
    image = noise((900, 1000, 13), np.uint16)
    tifffile.imwrite(
        tmp_path / "in.tif", image, photometric="minisblack", planarconfig="contig", rowsperstrip=8
    )
    pipeline = pxl.Pipeline([pxl.GaussianBlur(1), pxl.Resize(500), pxl.AdjustContrast(1.2)])
    pipeline.save(tmp_path / "r.json")
    output = tmp_path / "out.tif"
    assert_streams("run", tmp_path / "r.json", tmp_path / "in.tif", output=output)
    assert_same(tifffile.imread(output), pipeline(image))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("compat", ["opencv", "torchvision_tensor"])
def test_a_resize_that_skips_pixels_treats_each_band_alone(dtype, compat, device_or_cpu):
    random = np.random.default_rng(5)
    for _ in range(20):
        shape = (*random.integers(40, 400, 2), random.choice([5, 7, 8, 13]))
        image = random.uniform(0, 255, shape).astype(dtype)
        size = tuple(int(2 ** random.uniform(1, 6.5)) for _ in range(2))
        name = str(random.choice(["bilinear", "bicubic"]))
        resize = pxl.Resize(size, name, compat=compat, antialias=compat == "opencv")
        steps = [resize, pxl.Crop(1, 1, size[0] - 1, size[1] - 1), pxl.Flip()]
        steps = steps[: random.integers(1, 4)]
        bands = [pxl.Pipeline(steps)(band) for band in np.moveaxis(image, 2, 0)]
        assert_same(pxl.Pipeline(steps, device=device_or_cpu)(image), np.dstack(bands))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(5, 3, 1), (7, 2, 513), (13, 3, 1100)])
def test_planes_of_many_bands_are_interleaved(dtype, shape):
    image = np.moveaxis(np.random.default_rng(1).uniform(0, 255, shape).astype(dtype), 0, -1)
    assert_same(pxl.flip(image, "vertical"), image[::-1])
