"""Imports from paddle.vision.transforms, on both of its back ends."""

import warnings

import numpy as np
import pytest
from PIL import Image

import pixlane as pxl
from support import MEAN, STD, assert_same, picture

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import paddle
    from paddle.vision import transforms as t

IMAGE = picture(75, 110)
FED = {"pil": Image.fromarray(IMAGE), "array": IMAGE}
BYTE_MEAN, BYTE_STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
ON_BOTH = [
    t.Resize(50),
    t.Resize((30, 200), "nearest"),
    t.Resize(120, "lanczos"),
    t.CenterCrop((40, 51)),
    t.Pad(3),
    t.Pad((1, 2), 200),
    t.Pad((1, 2, 3, 4), (7, 8, 9)),
    *(t.Pad(5, padding_mode=mode) for mode in ("edge", "reflect", "symmetric")),
    t.RandomCrop((81, 114), (1, 2, 3, 4), fill=9),
    t.RandomResizedCrop(33, (2, 2), (1, 1)),
    t.RandomHorizontalFlip(1),
    t.RandomVerticalFlip(1),
    t.Grayscale(3),
    t.RandomErasing(0),
]
ON_PIL = [
    t.Resize(40, "bicubic"),
    t.CenterCrop((78, 111)),
    t.BrightnessTransform((1.3, 1.3)),
    t.SaturationTransform((0.2, 0.2)),
    t.HueTransform((-0.3, -0.3)),
    t.ColorJitter(hue=(0.1, 0.1)),
    t.ContrastTransform(0),
    t.RandomRotation((33, 33), expand=True, fill=9),
    t.RandomAffine((20, 20), None, (0.75, 0.75), (5, 5, -8, -8), fill=50),
]
ENDINGS = [
    [],
    [t.ToTensor()],
    [t.ToTensor(), t.Normalize(MEAN, STD)],
    [t.ToTensor("HWC"), t.Normalize(MEAN, STD, "HWC")],
    [t.Transpose(), t.Normalize(BYTE_MEAN, BYTE_STD)],
    [t.Normalize(127.5, 127.5, "HWC"), t.Transpose()],
    [t.Normalize(BYTE_MEAN, BYTE_STD, "HWC"), t.ToTensor()],
    [t.ToTensor(), t.RandomHorizontalFlip(1), t.CenterCrop(9)],
    [t.Transpose()],
    [t.Grayscale(), t.Transpose(), t.Normalize(127.5, 127.5)],
]


def check(transforms, input):
    stock = t.Compose(transforms)
    assert_same(pxl.Pipeline.from_paddle(stock, input)(IMAGE), np.asarray(stock(FED[input])))


@pytest.mark.parametrize(
    ("transform", "input"),
    [(each, input) for each in [*ON_BOTH, t.Grayscale()] for input in FED]
    + [(each, "pil") for each in ON_PIL]
    + [(t.Resize(20, "area"), "array")],
)
def test_each_transform(transform, input):
    check([transform], input)
    check([transform, t.ToTensor()], input)


@pytest.mark.parametrize("input", FED)
@pytest.mark.parametrize("ending", ENDINGS)
def test_each_way_to_a_tensor(ending, input):
    check([t.Resize(64), *ending], input)


def test_the_usual_transform_for_digits():
    stock, digit = t.Normalize([127.5], [127.5], "CHW"), FED["pil"].convert("L")
    assert_same(pxl.Pipeline.from_paddle(stock)(digit), stock(digit))


def test_random_transforms_keep_their_parameters():
    stock = [
        t.ColorJitter(0.1, 0.2, 0.3, 0.4),
        t.ContrastTransform(0.25),
        t.RandomAffine(5, (0.1, 0.2), (0.5, 2), 7, "bilinear", center=(1, 2)),
        t.RandomPerspective(0.3, 0.6),
        t.ToTensor(),
        t.RandomErasing(0.9, (0.1, 0.2), (1, 2), "random"),
    ]
    assert pxl.Pipeline.from_paddle(t.Compose(stock)).steps[1:] == (
        pxl.ColorJitter(0.1, 0.2, 0.3, 0.4),
        pxl.ColorJitter(contrast=(0.75, 1.25)),
        pxl.RandomAffine((-5, 5), (0.1, 0.2), (0.5, 2), (-7, 7), "bilinear", center=(1, 2)),
        pxl.RandomPerspective(0.6, 0.3, "nearest"),
        pxl.ToTensor(),
        pxl.RandomErasing(0.9, (0.1, 0.2), (1, 2), "random"),
    )


@pytest.mark.parametrize(
    ("stock", "message"),
    [
        ([t.Resize(9), np.flipud], "transform 2, flipud: it has no counterpart"),
        ([t.Resize(9), np.flipud], "all later ones on each `result`"),
        ([t.ToTensor(), np.flipud], r"all later ones on each `paddle\.from_dlpack\(result\)`"),
        ([t.Resize(9, keys=("image", "image"))], "Resize: keys is"),
        ([t.Normalize(0, 1, "HWC", to_rgb=True)], "Normalize: to_rgb"),
        ([t.Normalize(0, 1)], "data_format is 'CHW', but here the image is HWC"),
        ([t.Transpose(), t.Resize(9)], "Resize: it follows Transpose"),
        ([t.Transpose((2, 1, 0))], "Transpose: order is"),
        ([t.ContrastTransform(0.5)], "ContrastTransform: .*other contrast.*approximate=True"),
        ([t.RandomAffine(9)], "RandomAffine: .*another affine warp"),
        ([t.Resize(9, "bicubic")], "Resize: .*differ by a level"),
    ],
)
def test_the_rest_is_refused_by_name(stock, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.Pipeline.from_paddle(t.Compose(stock), "array")


def test_paddle_takes_a_batch_without_a_copy(photos):
    (batch,) = pxl.Loader([(file, 3) for file in photos[1]], pxl.Pipeline.preset("imagenet-eval"))
    for array in (batch.images, batch.labels):
        tensor = paddle.from_dlpack(array)
        assert tensor.data_ptr() == array.ctypes.data
        assert_same(tensor.numpy(), array)
