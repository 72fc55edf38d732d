"""Contact sheets, and a pipeline's picture in notebooks."""

import numpy as np
import pytest

import pixlane as pxl
from support import MEAN, STD, assert_same, encode, picture

IMAGE = picture(64, 64)


def cell(sheet, row, column):
    return np.asarray(sheet[4 + 68 * row :, 4 + 68 * column :][:64, :64])


@pytest.mark.parametrize("layout", ["chw", "hwc"])
def test_a_sheet_has_each_source_and_its_draws_without_the_normalising(layout, device_or_cpu):
    steps = [pxl.RandomResizedCrop(64)]
    pipe = pxl.Pipeline([*steps, pxl.ToTensor(MEAN, STD, layout)], seed=0, device=device_or_cpu)
    sheet = pipe.preview([IMAGE, encode(IMAGE[::-1], "PNG")], draws=3, size=64)
    assert (sheet.shape, sheet.dtype) == ((140, 276, 3), np.uint8)
    assert_same(cell(sheet, 1, 0), IMAGE[::-1])
    assert_same(cell(sheet, 1, 3), pxl.Pipeline(steps, seed=0)(IMAGE[::-1], index=1, epoch=2))
    assert_same(pxl.to_numpy(pipe(IMAGE)), pxl.to_numpy(pipe(IMAGE, index=0)))


def test_targets_are_drawn_where_they_went():
    black = np.zeros_like(IMAGE)
    mask = np.zeros((64, 64), np.int64)
    mask[40:, :10] = 3
    targets = {"masks": mask, "boxes": [[2, 2, 20, 20]], "keypoints": [[10, 30]]}
    sheet = pxl.Pipeline([pxl.Flip()]).preview(black, 1, size=64, **targets)
    before, after = (cell(sheet, 0, column).any(axis=2) for column in (0, 1))
    assert before[[2, 50, 30, 10], [10, 5, 10, 10]].tolist() == [True, True, True, False]
    assert after[[2, 50, 30], [53, 58, 53]].all()
    assert not after[:, :32].any()


def test_views_and_mixing_are_shown():
    assert pxl.Pipeline([pxl.Views([[], []])]).preview(IMAGE, 2, size=64).shape == (72, 344, 3)
    sheet = pxl.Pipeline([pxl.MixUp(99, 9)], seed=0).preview([IMAGE * 0, IMAGE * 0 + 200], size=64)
    assert 70 < cell(sheet, 0, 1).mean() < 130


def test_notebooks_get_a_picture_unless_there_is_none():
    pipe = pxl.Pipeline([pxl.RandAugment(), pxl.ToTensor(dtype="bfloat16")])
    assert pxl.read(pipe._repr_png_()).shape == (128, 624, 3)
    sheet = pipe.preview(IMAGE)
    assert_same(pxl.read(sheet._repr_png_()), sheet)
    for step in (pxl.Histogram(), pxl.Lambda(np.flipud), pxl.RandomIoUCrop()):
        assert pxl.Pipeline([step])._repr_png_() is None
