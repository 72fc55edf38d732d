"""Sharpness, integral images and prefix sums, and results that are not images."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

import pixlane as pxl
from support import assert_same, command, images, noise, picture, shared

METHODS = ["laplacian_energy", "abs_diff", "squared_diff", "laplacian_variance", "robust"]
DTYPES = [np.uint8, np.uint16, np.float32]
VECTORS = [np.int32, np.int64, np.float32]


def as_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def blurred(image, sigma):
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)


def plain_score(gray, method, rows=slice(None), columns=slice(None)):
    """The definition, over the pixels of a tile that have all their neighbours."""
    margin = 2 if method == "robust" else 1
    inside, chosen = np.zeros((2, *gray.shape), bool)
    inside[margin:-margin, margin:-margin] = chosen[rows, columns] = True
    chosen &= inside
    least = 0 if gray.dtype.kind == "f" else 1 / 6
    gray = gray.astype(np.float64)
    steps = [(gray - np.roll(gray, by, axis))[chosen] for by in (1, -1) for axis in (0, 1)]
    if method != "robust":
        return {
            "laplacian_energy": np.mean(sum(steps) ** 2),
            "abs_diff": np.mean(sum(np.abs(steps))),
            "squared_diff": np.mean(sum(np.square(steps))),
            "laplacian_variance": np.var(sum(steps)),
        }[method]

    def energy(filtered):
        return np.mean(filtered[chosen] ** 2)

    bends = energy(ndimage.laplace(ndimage.correlate(gray, np.outer([1, 2, 1], [1, 2, 1]))))
    slopes = energy(ndimage.sobel(gray, 0)) + energy(ndimage.sobel(gray, 1))
    variance = energy(ndimage.correlate(gray, np.outer([1, -2, 1], [1, -2, 1]))) / 36
    variance = max(variance, least)
    doubt = 1 + 8 / chosen.any(1).sum() + 8 / chosen.any(0).sum()
    return max(bends - 104 * variance * doubt, 0) / (
        4 * max(slopes - 24 * variance, 0) + 3 * variance
    )


def test_the_published_sums():
    camera = data.camera()
    assert pxl.sharpness(camera) == 294292097 / 510**2
    assert pxl.sharpness(camera, "abs_diff") == 6885365 / 510**2
    assert pxl.sharpness(camera, "squared_diff") == 206702891 / 510**2
    assert type(pxl.sharpness(camera)) is float


@pytest.mark.parametrize("dtype", DTYPES)
def test_laplacian_variance_is_opencvs_without_the_border(dtype):
    gray = (data.camera() * (257.0 if dtype == np.uint16 else 1)).astype(dtype)
    theirs = cv2.Laplacian(gray.astype(np.float64), cv2.CV_64F)[1:-1, 1:-1].var()
    assert pxl.sharpness(gray, "laplacian_variance") == pytest.approx(theirs, rel=1e-12)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", METHODS)
def test_scores_and_maps_follow_the_definitions(method, dtype):
    colour = (picture(101, 130) * {np.uint8: 1, np.uint16: 257.0}.get(dtype, 1 / 255)).astype(dtype)
    gray = pxl.grayscale(colour)
    assert pxl.sharpness(colour, method) == pytest.approx(plain_score(gray, method), rel=1e-11)
    expected = [
        [
            plain_score(
                gray,
                method,
                slice(101 * y // 2, 101 * (y + 1) // 2),
                slice(130 * x // 3, 130 * (x + 1) // 3),
            )
            for x in range(3)
        ]
        for y in range(2)
    ]
    assert np.all(np.array(expected) > 0)
    np.testing.assert_allclose(pxl.sharpness(colour, method, (2, 3)), expected, 1e-11, strict=True)
    assert_same(pxl.sharpness(gray, method, 1), [[pxl.sharpness(gray, method)]])


def test_sums_past_64_bits_and_sides_past_32767():
    board = np.tile(np.array([[0, 65535], [65535, 0]], np.uint16), (2100, 17000))
    assert (4 * 65535) ** 2 * (board.shape[0] - 2) * (board.shape[1] - 2) > 2**63
    assert pxl.sharpness(board) == pytest.approx((4 * 65535) ** 2, rel=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_scores_fall_as_blur_grows(method):
    for gray in (data.camera(), data.astronaut()):
        softer = [as_bytes(blurred(gray, sigma)) for sigma in (0.6, 1, 2, 3)]
        assert np.all(np.diff([pxl.sharpness(each, method) for each in (gray, *softer)]) < 0)
    assert pxl.sharpness(np.full((9, 9), 7, np.uint8), method) == 0


def test_a_map_finds_the_blurred_half():
    gray = data.camera()
    gray[:, 256:] = as_bytes(blurred(gray, 3))[:, 256:]
    before, after = (pxl.sharpness(each, "robust", (2, 2)) for each in (data.camera(), gray))
    assert np.all(after[:, 1] < before[:, 1] / 2)
    np.testing.assert_allclose(after[:, 0], before[:, 0], rtol=0.05)


def assert_robust(gray):
    score = pxl.sharpness(gray, "robust")
    grain = np.random.default_rng(0).standard_normal(gray.shape, np.float32) * 8
    soft = blurred(gray, 3)
    for faint in (gray // 2 + 64, as_bytes(gray / 2 + 64), pxl.adjust_contrast(gray, 0.5)):
        assert pxl.sharpness(faint, "robust") == pytest.approx(score, rel=0.1)
    assert pxl.sharpness(as_bytes(soft), "robust") < score / 2
    assert pxl.sharpness(as_bytes(soft + grain), "robust") < score / 2
    assert score / 2 < pxl.sharpness(as_bytes(gray + grain), "robust") < score * 1.1


def test_robust_withstands_contrast_and_noise():
    assert_robust(data.camera())
    grain = as_bytes(np.random.default_rng(0).normal(128, 8, (256, 256)))
    assert pxl.sharpness(grain, "robust") < 0.05


def test_robust_takes_no_steps_of_rounding_for_edges():
    for top in (20, 60, 130, 255):
        assert pxl.sharpness(as_bytes(np.tile(np.linspace(0, top, 512), (99, 1))), "robust") < 0.01
    dim = data.camera() // 4
    scores = [pxl.sharpness(as_bytes(blurred(dim, sigma)), "robust") for sigma in (1, 2, 4, 20)]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("folder", ["photos", "imagenet"])
def test_robust_on_photographs(folder):
    paths = [path for path in shared(folder).iterdir() if path.suffix != ".tsv"]
    assert paths
    for path in paths:
        assert_robust(pxl.read(path, "gray"))


@pytest.mark.parametrize("dtype", DTYPES)
@settings(max_examples=30)
@given(draws=st.data())
def test_integrals_equal_numpys(dtype, draws):
    image = draws.draw(images(dtype))
    wide = np.float64 if dtype == np.float32 else np.int64
    expected = image.cumsum(0, wide).cumsum(1)
    assert_same(pxl.integral(image), np.pad(expected, [(1, 0), (1, 0), (0, 0)][: image.ndim]))


@pytest.mark.parametrize("shape", [(37, 53), (37, 53, 3), (1300, 2101), (1100, 1701, 3)])
def test_integrals_equal_opencvs(shape):
    """The large ones are stored past the caches."""
    image = noise(shape)
    assert_same(pxl.integral(image, dtype="int32"), cv2.integral(image))
    assert_same(pxl.integral(image, dtype=np.float64), cv2.integral(image, sdepth=cv2.CV_64F))
    assert_same(pxl.integral(image), cv2.integral(image).astype(np.int64))


def test_an_integral_never_wraps():
    for dtype, most in (("int32", 32768), ("uint32", 65537)):
        white = np.full((1, most + 1), 65535, np.uint16)
        assert pxl.integral(white[:, 1:], dtype=dtype)[-1, -1] == most * 65535
        with pytest.raises(pxl.InvalidArgument, match=f"{dtype}, which could wrap.* {most} pixels"):
            pxl.integral(white, dtype=dtype)
    assert pxl.integral(white)[-1, -1] == 65538 * 65535


def integers(count, dtype, seed=0):
    """Integers take all their bits. Floats are whole and small, so any order gives their sums."""
    limit = 9 if dtype == np.float32 else np.iinfo(dtype).max
    return np.random.default_rng(seed).integers(-limit, limit, count).astype(dtype)


def plain_scan(values, heads=None, exclusive=False):
    parts = np.split(values, [] if heads is None else np.flatnonzero(heads))
    sums = np.concatenate([part.cumsum(dtype=values.dtype) for part in parts])
    return sums - values if exclusive else sums


@pytest.mark.parametrize("dtype", VECTORS)
@pytest.mark.parametrize("count", [0, 1, 17, 16385, 50001])
def test_scans_equal_numpys(dtype, count, device_or_cpu):
    values = integers(count, dtype)
    some = np.random.default_rng(1).random(count) < 1 / min(count / 4 + 1, 9000)
    for heads in (None, some):
        for exclusive in (False, True):
            sums = pxl.scan(values, heads, exclusive, device=device_or_cpu)
            assert_same(sums, plain_scan(values, heads, exclusive))


@pytest.mark.parametrize("dtype", VECTORS)
def test_long_scans(dtype):
    """They are stored past the caches, if `out` is aligned."""
    values = integers(5_500_001, dtype)
    heads = np.random.default_rng(1).random(len(values)) < 1e-5
    assert_same(pxl.scan(values), plain_scan(values))
    assert_same(pxl.scan(values, heads, True), plain_scan(values, heads, True))
    assert_same(pxl.scan(values[1:], out=values.copy()[1:]), plain_scan(values[1:]))


def test_floats_are_added_in_the_documented_order():
    values = np.random.default_rng(0).random(3 * 16384, np.float32)
    own = values.reshape(3, 1024, 16).copy()
    for half in (1, 2, 4, 8):
        spans = own.reshape(3, 1024, -1, 2, half)
        spans[..., 1, :] += spans[..., 0, -1:]
    within = np.pad(own[..., -1].cumsum(1), [(0, 0), (1, 0)])
    before = np.pad(within[:, -1].cumsum(), (1, 0))
    sums = pxl.scan(values)
    assert_same(sums, (before[:-1, None, None] + (within[:, :-1, None] + own)).ravel())
    assert_same(pxl.scan(values, exclusive=True)[1:], sums[:-1])
    assert np.all(np.diff(sums) >= 0)


def test_scans_take_any_strides_and_kinds_of_heads():
    values = integers(3000, np.int64)
    heads = np.arange(1000) % 7 == 3
    expected = plain_scan(values[::-3], heads)
    for flags in (heads, heads.tolist(), heads * 256, heads.repeat(2)[::2], heads.view(np.uint8)):
        assert_same(pxl.scan(values.astype(">i8")[::-3], flags), expected)
    out = np.zeros(2000, np.int64)
    pxl.scan(values[::-3], heads, out=out[::2])
    assert_same(out, np.stack([expected, expected * 0], 1).ravel())
    assert_same(pxl.scan(np.broadcast_to(np.int32(2), 5)), np.arange(2, 12, 2, np.int32))


def test_scans_of_arrays_on_a_device(device):
    values, heads = integers(20000, np.int32), np.arange(20000) % 999 == 5
    there, flags = pxl.to_device(values, device), pxl.to_device(heads, device)
    sums = pxl.scan(there, flags)
    assert (sums.device, sums.shape, flags.dtype) == (device, values.shape, np.bool_)
    assert_same(pxl.to_numpy(sums), plain_scan(values, heads))
    pxl.scan(there[3:], heads[3:], out=sums[1:-2])
    assert_same(pxl.to_numpy(sums)[1:-2], plain_scan(values[3:], heads[3:]))
    assert_same(pxl.to_numpy(pxl.scan(there, device="cpu")), plain_scan(values))
    assert_same(np.from_dlpack(pxl.scan(there), device="cpu"), plain_scan(values))
    assert (pxl.scan(there[:0]).shape, pxl.scan(there[:0]).device) == ((0,), device)


class Tensor:
    """An array that offers only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("dtype", VECTORS)
def test_scans_of_dlpack_tensors(dtype):
    values, heads, out = integers(50, dtype), np.arange(25) % 7 == 3, np.zeros(25, dtype)
    pxl.scan(Tensor(values[::2]), Tensor(heads), out=Tensor(out))
    assert_same(out, plain_scan(values[::2], heads))


def test_an_image_is_scanned_in_reading_order():
    image = picture()[3:, 5:]
    assert_same(pxl.scan(image), image.cumsum(dtype=np.int64))
    floats = image.astype(np.float32) / 255
    assert_same(pxl.Pipeline([pxl.Scan(True)])(floats), pxl.scan(floats.ravel(), exclusive=True))


STEPS = [
    pxl.Sharpness("robust"),
    pxl.Sharpness(grid=(2, 3)),
    pxl.Integral(dtype="int32"),
    pxl.Scan(),
]


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_measures_in_pipelines(step, photos, tmp_path, device_or_cpu):
    folder, files = photos
    pxl.Pipeline([pxl.CenterCrop(40), step]).save(tmp_path / "recipe.json")
    pipe = pxl.Pipeline.load(tmp_path / "recipe.json", device=device_or_cpu)
    assert pipe.steps[-1] == step
    each = np.stack([pxl.Pipeline([step])(pxl.center_crop(pxl.read(file), 40)) for file in files])
    assert_same(pxl.to_numpy(pipe(files[0])), each[0])
    assert_same(pxl.to_numpy(pipe.batch(files).images), each)
    assert_same(pxl.to_numpy(next(iter(pxl.Loader(files, pipe, batch_size=5))).images), each)
    out = np.zeros_like(each)
    pipe.batch(files, out=out)
    assert_same(out, each)
    assert_same(pipe(files[1], out=out[0, ...]), each[1])
    marked = pipe.batch([b"", files[1]], on_error="mark").images
    assert_same(pxl.to_numpy(marked), [each[1] * 0, each[1]])

    arguments = ["run", tmp_path / "recipe.json", folder, "--device", device_or_cpu]
    summary = json.loads(command(*arguments, "-o", tmp_path / "all.npy", "--json").stdout)
    assert summary["shape"] == list(each.shape)
    assert_same(np.load(tmp_path / "all.npy"), each)
    command(*arguments, "-o", tmp_path / "each")
    assert_same(np.load(tmp_path / "each/a.npy"), each[0])


def test_a_score_on_a_device(device):
    there = pxl.to_device(picture(), device)
    assert pxl.sharpness(there) == pxl.sharpness(picture())
    score = pxl.Pipeline([pxl.Sharpness()], device=device)(there)
    assert (score.shape, float(score)) == ((), pxl.sharpness(picture()))
    with pytest.raises(TypeError, match="no axes"):
        len(score)
    with pytest.raises(pxl.InvalidArgument, match="the image is int64"):
        pxl.invert(pxl.integral(there))


def test_the_commands(tmp_path):
    pxl.write(tmp_path / "a.png", picture())
    command("integral", "a.png", "-o", "a.npy", "--dtype", "uint32", cwd=tmp_path)
    assert_same(np.load(tmp_path / "a.npy"), [pxl.integral(picture(), dtype="uint32")])
    command(
        "sharpness", "a.png", "-o", "s.npy", "--method", "abs-diff", "--grid", "2x3", cwd=tmp_path
    )
    assert_same(np.load(tmp_path / "s.npy"), [pxl.sharpness(picture(), "abs_diff", (2, 3))])
    refusal = command("integral", "a.png", "-o", "b.png", cwd=tmp_path, status=2)
    assert "write a .npy file" in refusal.stderr


GRAY = np.zeros((8, 8), np.uint8)
VALUES = np.zeros(8, np.int32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pxl.Pipeline([pxl.Integral(), pxl.Flip()]), "integral must be the last.*flip"),
        (lambda: pxl.sharpness(GRAY, "robsut"), "did you mean 'robust'"),
        (lambda: pxl.sharpness(GRAY[:2]), "at least 3 rows and columns"),
        (lambda: pxl.sharpness(GRAY[:, :4], "robust"), "at least 5 rows and columns"),
        (lambda: pxl.sharpness(GRAY, grid=(5, 1)), r"grid is \(5, 1\), but the finest.*\(4, 4\)"),
        (lambda: pxl.Sharpness(grid=(1, 0)), "columns in grid is 0"),
        (lambda: pxl.sharpness(GRAY, out=np.zeros(1)), r"out is \(1,\) float64.* is \(\) float64"),
        (lambda: pxl.integral(GRAY, dtype="uint16"), "dtype is 'uint16'; it must be int32"),
        (lambda: pxl.integral(GRAY.astype("f4"), dtype="int64"), "it must be float64"),
        (lambda: pxl.scan(np.zeros(8)), r"\(8,\) float64; .* int32, int64 or float32"),
        (lambda: pxl.scan(np.zeros((8, 8), bool)), "values is bool"),
        (lambda: pxl.scan(VALUES.reshape(2, 4)), "one axis"),
        (lambda: pxl.scan(VALUES, [True]), r"heads is \(1,\) uint8; it must be \(8,\)"),
        (lambda: pxl.scan(VALUES, np.zeros(8)), "bool or uint8"),
        (lambda: pxl.scan(VALUES, out=VALUES), "overlaps"),
        (lambda: pxl.scan(VALUES, out=np.zeros((1, 8), np.int32)), r"result is \(8,\) int32"),
        (lambda: pxl.scan(VALUES, exclusive="yes"), "true or false"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        call()
