"""A call that is repeated on small images runs from a kept plan, and gives the same result."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pixlane as pxl
from support import assert_same

CALLS = [
    ("flip", ()),
    ("resize", ((20, 31), "bicubic")),
    ("pad", (1, 2, 3, 4, "reflect")),
    ("to_tensor", (0.5, 0.25)),
    ("adjust_contrast", (1.3,)),
    ("gaussian_blur", (1.5,)),
    ("sharpness", ()),
    ("integral", ()),
    ("rotate", (30,)),
]


def noise(seed, dtype=np.uint8, shape=(33, 40, 3)):
    values = np.random.default_rng(seed).random(shape)
    return (values * (1 if dtype == np.float32 else np.iinfo(dtype).max)).astype(dtype)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize(("name", "values"), CALLS)
def test_every_repeat_equals_a_call_that_is_planned_afresh(name, values, dtype):
    call = getattr(pxl, name)
    for seed in range(8):
        wide = noise(seed, dtype, (33, 50, 3))
        image = [wide[:, :40].copy(), wide[:, 3:43], wide[::-1, :40], wide[:, :40, ::-1]][seed % 4]
        expected, result = call(image, *values, device="cpu"), call(image, *values)
        assert type(result) is type(expected)
        assert_same(np.asarray(result), np.asarray(expected))


def test_values_that_are_equal_but_not_the_same_have_plans_of_their_own():
    image = noise(0, np.float32)
    for fill in (0.0, 0.0, 0.0, -0.0):
        assert np.signbit(pxl.pad(image, 1, 1, 1, 1, fill=fill)[0, 0, 0]) == np.signbit(fill)
    size = [5, 6]
    for width in (6, 6, 6, 7):
        size[1] = width
        assert pxl.resize(image, size).shape == (5, width, 3)


def test_a_file_that_a_parameter_names_is_read_again(tmp_path):
    path, image = tmp_path / "inks.hex", np.full((8, 8, 3), 200, np.uint8)
    for ink in (200, 200, 200, 201):
        path.write_text(f"000000\n{f'{ink:02x}' * 3}\n")
        assert pxl.halftone(image, palette=str(path)).max() == ink


def test_out_is_checked_on_every_repeat():
    image = noise(0)
    for out in [np.empty_like(image)] * 3 + [np.empty((33, 80, 3), np.uint8)[:, ::2]]:
        assert pxl.flip(image, out=out) is out
        assert_same(out, image[:, ::-1])
    with pytest.raises(pxl.InvalidArgument, match="overlaps"):
        pxl.flip(image, out=image)
    with pytest.raises(pxl.InvalidArgument, match="but the result is"):
        pxl.flip(image, out=np.empty((33, 41, 3), np.uint8))


def test_threads_share_and_replace_plans():
    image = noise(0, shape=(200, 300, 3))

    def pads_rightly(number):
        side = number // 4 % 40
        expected = np.pad(image, [(side, 0), (0, 0), (0, 0)])
        return np.array_equal(pxl.pad(image, side, 0, 0, 0), expected)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(pads_rightly, range(1500)))
