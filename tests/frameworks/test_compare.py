"""`pxl.compare` finds the step at fault."""

from dataclasses import replace

import numpy as np
import pytest
from every_processor import stock_processor
from torchvision import transforms

import pixlane as pxl
from pixlane.huggingface import ImageProcessor
from support import MEAN, STD, picture

pytestmark = pytest.mark.filterwarnings("ignore")
STOCK = transforms.Compose(
    [
        transforms.Resize(64),
        transforms.CenterCrop(50),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, STD),
    ]
)
STEPS = [pxl.Resize(64), pxl.CenterCrop(50), pxl.ToTensor(MEAN, STD)]


@pytest.fixture
def folder(tmp_path):
    for number in range(3):
        pxl.write(tmp_path / f"{number}.jpg", picture(100, 151 + number, number))
    return tmp_path


def test_equal_results(folder):
    (folder / "broken.jpg").write_bytes(b"no picture")
    report = pxl.compare(pxl.Pipeline(STEPS), STOCK, folder)
    assert (report.equal, report.refused) == (True, [str(folder / "broken.jpg")])
    assert str(report) == "3 of 3 results are equal. Both sides refuse 1 more."
    assert not pxl.compare(pxl.Pipeline(STEPS), STOCK, folder / "broken.jpg").equal


@pytest.mark.parametrize(
    ("place", "wrong", "reason"),
    [
        (0, pxl.Resize(64, compat="opencv"), "of its values differ, by up to"),
        (1, pxl.CenterCrop(48), "its shape is (48, 48, 3)"),
        (2, pxl.ToTensor(MEAN, STD, compat="huggingface"), "e-07"),
    ],
)
def test_the_first_step_that_differs(place, wrong, reason, folder):
    report = pxl.compare(pxl.Pipeline([*STEPS[:place], wrong, *STEPS[place + 1 :]]), STOCK, folder)
    assert not report.equal
    assert [each.step for each in report.differences] == [wrong] * 3
    assert f"0.jpg: {wrong!r} is the first step that differs" in str(report)
    assert reason in report.differences[0].reason


@pytest.mark.parametrize("backend", ["torchvision", "pil"])
@pytest.mark.parametrize(
    ("name", "kind", "change"),
    [
        ("Qwen2VL", pxl.ResizeByRule, {"filter": "bilinear"}),
        ("Qwen2VL", pxl.Patches, {"order": "rows"}),
        ("Qwen2VL", pxl.ToTensor, {"mean": 0.5}),
        ("LlavaNext", pxl.Tiles, {"filter": "bilinear"}),
        ("LlavaNext", pxl.ToTensor, {"mean": 0.5}),
        ("Sam", pxl.Outputs, {"pad_size": 1030}),
    ],
)
def test_a_step_of_a_processor(name, kind, change, backend, folder):
    stock = stock_processor(name, backend)
    fast = ImageProcessor(stock)
    assert pxl.compare(fast, stock, folder / "0.jpg").equal
    steps = [replace(s, **change) if isinstance(s, kind) else s for s in fast.pipeline.steps]
    (difference,) = pxl.compare(pxl.Pipeline(steps), stock, folder / "0.jpg").differences
    assert isinstance(difference.step, kind)


def test_a_function_and_one_side_failing(folder):
    flip = pxl.Pipeline([pxl.Flip()])
    assert pxl.compare(flip, np.fliplr, folder, read=pxl.read).equal
    (first, *_) = pxl.compare(flip, np.flipud, folder).differences
    assert (first.step, first.largest > 0) == (None, True)
    assert "only the stock code fails" in str(pxl.compare(flip, int, folder))
    with pytest.raises(pxl.InvalidArgument, match="random steps"):
        pxl.compare(pxl.Pipeline.preset("imagenet-train"), STOCK, folder)
