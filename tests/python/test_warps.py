"""Transposes, letterboxing, erasing and warps, against NumPy and Pillow."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import pixlane as pxl
from support import assert_same, command, images, noise, picture, sizes, to_pillow

any_images = st.sampled_from([np.uint8, np.uint16, np.float32]).flatmap(images)
pillow_images = st.one_of(
    images(channels=(0, 2, 3, 4)), images(np.uint16, (0,)), images(np.float32, (0,))
)
angles = st.one_of(st.sampled_from([0, 30, 45, 90, 180, 270, -90, 360, 450]), st.floats(-720, 720))


def numbers(most):
    """Round ones put positions exactly on the edges of pixels."""
    tenths = st.integers(-10, 10).map(lambda n: n * most / 10)
    return st.one_of(st.just(0), tenths, st.floats(-most, most))


affine_matrices = st.tuples(*map(numbers, (2, 1, 50, 1, 2, 50)))
perspective_matrices = st.tuples(*map(numbers, (2, 1, 50, 1, 2, 50, 0.02, 0.02)))
warps = st.one_of(
    st.tuples(st.just("affine"), affine_matrices),
    st.tuples(st.just("perspective"), perspective_matrices),
)


def fill_for(image):
    return (9, 200, 31, 255)[: image.shape[2]] if image.ndim == 3 else 9


def by_pillow(image, name, matrix, size, filter):
    method, resample = Image.Transform[name.upper()], Image.Resampling[filter.upper()]
    return to_pillow(image).transform(
        size[::-1], method, matrix, resample, fillcolor=fill_for(image)
    )


@given(any_images, st.integers(-5, 5))
def test_transpose_and_rot90(image, turns):
    assert_same(pxl.transpose(image), image.swapaxes(0, 1))
    assert_same(pxl.rot90(image, turns), np.rot90(image, turns))


@given(images(channels=(0, 3)), sizes)
def test_letterbox(image, size):
    scale = min(size[0] / image.shape[0], size[1] / image.shape[1])
    result = pxl.letterbox(image, size, "bicubic", 114)
    assert result.shape == size + image.shape[2:]
    if any(side * scale < 1 or round(side * scale % 1, 6) == 0.5 for side in image.shape[:2]):
        return  # Pillow makes no image, or its floats decide a tie.
    fitted = np.asarray(ImageOps.contain(to_pillow(image), size[::-1], Image.Resampling.BICUBIC))
    expected = np.full_like(result, 114)
    top, left = ((size[i] - fitted.shape[i]) // 2 for i in (0, 1))
    expected[top : top + fitted.shape[0], left : left + fitted.shape[1]] = fitted
    assert_same(result, expected)


@given(any_images, st.data())
def test_erase(image, data):
    top, left = (data.draw(st.integers(0, side - 1)) for side in image.shape[:2])
    height, width = (data.draw(st.integers(0, side)) for side in image.shape[:2])
    expected = image.copy()
    expected[top : top + height, left : left + width] = fill_for(image)
    assert_same(pxl.erase(image, top, left, height, width, fill_for(image)), expected)


@given(pillow_images, angles, st.booleans())
def test_nearest_rotation_equals_pillows(image, angle, expand):
    expected = to_pillow(image).rotate(angle, expand=expand, fillcolor=fill_for(image))
    assert_same(pxl.rotate(image, angle, expand=expand, fill=fill_for(image)), expected)


@given(pillow_images, warps, sizes)
def test_nearest_warps_equal_pillows(image, warp, size):
    name, matrix = warp
    result = getattr(pxl, name)(image, matrix, size, fill=fill_for(image))
    assert_same(result, by_pillow(image, name, matrix, size, "nearest"))


@pytest.mark.parametrize("filter", ["bilinear", "bicubic"])
@given(st.one_of(images(channels=(0, 3)), images(np.float32, (0,))), warps, sizes)
def test_filtered_warps_are_within_a_level_of_pillows(filter, image, warp, size):
    name, matrix = warp
    result = getattr(pxl, name)(image, matrix, size, filter, fill_for(image))
    expected = np.asarray(by_pillow(image, name, matrix, size, filter))
    # A position on the very edge of the image may fall to either side.
    y, x = np.indices(size) + 0.5
    across, down, depth = np.tensordot(
        np.append(matrix, (0, 0, 1)[len(matrix) - 6 :]).reshape(3, 3), [x, y, x**0], 1
    )
    with np.errstate(all="ignore"):
        edges = [across / depth - side for side in (0, image.shape[1])] + [
            down / depth - side for side in (0, image.shape[0])
        ]
    clear = np.abs(edges).min(axis=0) > 1e-3
    tolerance = 1 if image.dtype == np.uint8 else 2e-6
    np.testing.assert_allclose(result[clear].astype(float), expected[clear], rtol=0, atol=tolerance)


@pytest.mark.parametrize("filter", ["bilinear", "bicubic"])
def test_few_values_of_a_photograph_differ_from_pillows(filter):
    image = picture(300, 400)
    expected = to_pillow(image).rotate(17, Image.Resampling[filter.upper()])
    assert np.mean(pxl.rotate(image, 17, filter) != expected) < 0.005


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("filter", ["nearest", "bilinear", "bicubic"])
def test_whole_moves_and_flat_areas_are_exact(dtype, filter):
    image = noise((20, 30, 3), dtype)
    assert_same(pxl.affine(image, [1, 0, 3, 0, 1, 2], (18, 27), filter), image[2:, 3:])
    flat = np.full((40, 50), 199, dtype)
    assert_same(pxl.rotate(flat, 33, filter, fill=199), flat)


def test_uint16_keeps_its_depth():
    image = noise((40, 50), np.uint16)
    expected = to_pillow(image.astype(np.float32)).rotate(25, Image.Resampling.BILINEAR)
    np.testing.assert_allclose(pxl.rotate(image, 25, "bilinear"), expected, rtol=0, atol=0.51)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_transparent_colour_does_not_bleed(dtype):
    full = np.iinfo(dtype).max
    image = np.array([[[0, full, 0, 0], [full, 0, 0, full]]], dtype)
    result = pxl.affine(
        image, [1, 0, 0.5, 0, 1, 0], (1, 3), "bilinear", (0, 0, 9, full), alpha=True
    )
    np.testing.assert_allclose(result[0, ::2], [[full, 0, 0, full / 2], [0, 0, 9, full]], atol=0.5)


def test_sides_past_32767():
    image = noise((5, 40_000))
    assert_same(pxl.rotate(image, 0.003), to_pillow(image).rotate(0.003))
    moved = pxl.affine(noise((2, 140_000)), [1, 0, 139_000, 0, 1, 0], (2, 1000), "bilinear")
    assert_same(moved, noise((2, 140_000))[:, 139_000:])


def test_a_matrix_may_be_flat_or_in_rows(tmp_path):
    image = picture()
    rows = np.array([[1, 0.2, -3], [-0.1, 0.9, 2], [0, 0, 1]])
    expected = pxl.affine(image, rows[:2].ravel().tolist())
    for matrix in (rows, rows[:2], rows.tolist(), rows.ravel()):
        assert_same(pxl.affine(image, matrix), expected)
    assert_same(pxl.perspective(image, 4 * rows), pxl.perspective(image, rows.ravel()[:8]))
    pxl.write(tmp_path / "a.png", image)
    command(
        "affine", "a.png", "-o", "b.png", "--matrix", "[[1, 0.2, -3], [-0.1, 0.9, 2]]", cwd=tmp_path
    )
    assert_same(pxl.read(tmp_path / "b.png"), expected)
    command("rotate", "a.png", "-o", "c.png", "--angle-degrees", "-30", "--expand", cwd=tmp_path)
    assert_same(pxl.read(tmp_path / "c.png"), pxl.rotate(image, -30, expand=True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: pxl.affine(x, [1, 0, 0, 1]), r"matrix is \(1, 0, 0, 1\); it must be 6 or 9"),
        (lambda x: pxl.affine(x, np.ones((3, 2))), "it must be 6 or 9"),
        (lambda x: pxl.affine(x, np.ones((3, 3))), "or else use perspective"),
        (lambda x: pxl.perspective(x, [np.nan] * 8), "8 or 9 finite numbers"),
        (lambda x: pxl.affine(x, np.eye(3), 0), "size is 0"),
        (lambda x: pxl.rotate(x, np.inf), "angle_degrees is inf"),
        (lambda x: pxl.rotate(x, 5, "lanczos"), "nearest, bilinear or bicubic"),
        (lambda x: pxl.rotate(x, 180, fill=256), "fill is 256"),
        (lambda x: pxl.erase(x, 96, 0, 1, 1), "top is 96; it must be less than the image's height"),
        (lambda x: pxl.letterbox(x, 8, fill=(1, 2)), "fill has 2 values"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        call(picture())
