"""What functions take as an image and as `out`."""

import gc
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import pixlane as pxl
from support import assert_same, noise

CALLS = {
    "resize": lambda image, **more: pxl.resize(image, (21, 50), "bicubic", **more),
    "crop": lambda image, **more: pxl.crop(image, 1, 2, 10, 11, **more),
    "center_crop": lambda image, **more: pxl.center_crop(image, 45, **more),
    "flip": pxl.flip,
    "pad": lambda image, **more: pxl.pad(image, 1, 2, 3, 4, "reflect", **more),
    "grayscale": pxl.grayscale,
    "to_tensor": pxl.to_tensor,
}


def unusual_views(base):
    frozen = base.copy()
    frozen.flags.writeable = False
    misaligned = np.frombuffer(b"\0" + base.tobytes(), base.dtype, offset=1).reshape(base.shape)
    return [
        base[::-1, ::-1],
        base[..., ::-1],
        base[3:40:2, 5:61:3],
        base[..., 1],
        base.transpose(1, 0, 2),
        np.asfortranarray(base),
        base.transpose(2, 0, 1).copy().transpose(1, 2, 0),
        np.broadcast_to(base[:1, :, :1], base.shape),
        base.astype(base.dtype.newbyteorder(">")),
        frozen,
        misaligned,
    ]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("name", CALLS)
def test_unusual_views_act_as_plain_copies(name, dtype):
    for view in unusual_views(noise((44, 67, 3), dtype)):
        result = CALLS[name](view)
        assert_same(result, CALLS[name](np.array(view, dtype, order="C")))
        assert result.flags.c_contiguous
        assert result.flags.writeable


@pytest.mark.parametrize("name", CALLS)
def test_out_is_filled_and_returned_whatever_its_strides(name):
    image = noise((44, 67, 3), np.uint16)
    expected = CALLS[name](image)
    canvas = np.zeros([2 * side for side in expected.shape], expected.dtype)
    for out in (
        np.empty_like(expected),
        np.empty_like(expected, order="F"),
        np.empty_like(expected, expected.dtype.newbyteorder(">")),
        canvas[(slice(None, None, -2),) * expected.ndim],
    ):
        assert CALLS[name](image, out=out) is out
        np.testing.assert_array_equal(out, expected)
    assert np.count_nonzero(canvas) == np.count_nonzero(expected)


def test_an_out_that_cannot_serve_is_refused_untouched():
    image = noise((8, 8, 3))
    before = image.copy()
    frozen = np.zeros_like(image)
    frozen.flags.writeable = False
    for out, message in [
        (image, "overlaps"),
        (image[::-1], "overlaps"),
        (
            np.zeros((8, 9, 3), np.uint8),
            r"out is \(8, 9, 3\) uint8, but the result is \(8, 8, 3\) uint8",
        ),
        (np.zeros((8, 8, 3), np.float32), "float32, but the result"),
        (np.zeros((8, 8, 3)), "out is float64"),
        (frozen, "read-only"),
        (np.lib.stride_tricks.as_strided(before.copy(), strides=(0, 3, 1)), "share memory"),
        ([], "writable array"),
    ]:
        with pytest.raises(pxl.InvalidArgument, match=message):
            pxl.flip(image, out=out)
    assert_same(image, before)


def test_one_half_of_a_canvas_can_fill_the_other():
    canvas = noise((9, 40, 3))
    pxl.flip(canvas[:, :20], out=canvas[:, 20:])
    assert_same(canvas, canvas[:, ::-1])


def test_input_is_not_copied():
    image = noise((1000, 1000, 3))
    tracemalloc.start()
    pxl.resize(image[::-1, ::2], 8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image.nbytes / 100
    # No machine could copy this one.
    assert pxl.crop(np.broadcast_to(np.uint8(7), (10**8, 10**8)), 5, 5, 1, 1).item() == 7


def test_results_stay_valid_while_the_pool_is_reused():
    image = noise((300, 300, 3))
    kept = pxl.flip(image)[10:]
    gc.collect()
    for _ in range(5):
        pxl.flip(image, "vertical")
    assert_same(kept, image[10:, ::-1])


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 40, 3), (3, 40, 1), (3, 40)])
def test_layout_is_never_guessed(shape):
    assert pxl.resize(noise(shape), (2, 5)).shape == (2, 5, *shape[2:])
    assert pxl.grayscale(noise(shape)).shape == shape[:2]


@pytest.mark.parametrize(
    ("mode", "read_as"),
    [
        ("L", "L"),
        ("LA", "LA"),
        ("RGBA", "RGBA"),
        ("F", "F"),
        ("1", "L"),
        ("P", "RGB"),
        ("CMYK", "RGB"),
        ("YCbCr", "RGB"),
    ],
)
def test_pillow_images(mode, read_as):
    image = Image.fromarray(noise((9, 11, 3))).convert(mode)
    assert_same(pxl.flip(image), np.asarray(image.convert(read_as))[:, ::-1])


def test_deep_pillow_images():
    deep = noise((9, 11), np.uint16)
    for array in (deep, deep.astype(">u2"), deep.astype(np.int32)):
        assert_same(pxl.flip(Image.fromarray(array)), deep[:, ::-1])


def test_dlpack_in_and_out():
    class Tensor:
        def __init__(self, array):
            self.array = array

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

        def __dlpack_device__(self):
            return self.array.__dlpack_device__()

    image, out = noise((9, 11, 3)), np.zeros((9, 11, 3), np.uint8)
    pxl.flip(Tensor(image[::-1]), out=Tensor(out))
    assert_same(out, image[::-1, ::-1])


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((4, 4)), "is float64; it must be uint8, uint16 or float32"),
        (np.zeros((4, 4), np.float16), "is float16"),
        (np.zeros((4, 4), np.complex64), "is complex64"),
        (np.zeros((3, 32, 32), np.uint8), "has 32 channels"),
        (np.zeros((0, 4, 3), np.uint8), "no pixels"),
        (np.zeros((2, 4, 4, 3), np.uint8), r"has shape \(2, 4, 4, 3\)"),
        (np.zeros(4, np.uint8), r"has shape \(4,\)"),
        ("cat.jpg", "pixlane.read"),
        (None, "NoneType"),
        ([[1, 2]], "list"),
    ],
)
def test_bad_images(image, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.flip(image)
