"""Imports that are called as their stock code was, and transforms that are kept as Python steps."""

import pickle
import warnings

import numpy as np
import pytest
import stock_recipes
import torch
from PIL import Image, ImageOps
from scipy import stats
from torch.utils._pytree import tree_flatten
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2

import pixlane as pxl
from support import MEAN, STD, assert_same, encode, picture

IMAGE = picture(60, 80)
PIL = Image.fromarray(IMAGE)
TENSOR = torch.from_numpy(IMAGE).permute(2, 0, 1).contiguous()
MASK = tv_tensors.Mask(np.arange(12).reshape(3, 4).repeat(20, 0).repeat(20, 1).astype(np.uint8))
NEAREST = InterpolationMode.NEAREST


def target(format="XYXY"):
    corners = torch.tensor([[5.5, 5, 20, 25], [50, 30, 78, 58], [30, 10.25, 45, 50]])
    boxes = v2.functional.convert_bounding_box_format(corners, "XYXY", format)
    return {
        "boxes": tv_tensors.BoundingBoxes(boxes, format=format, canvas_size=(60, 80)),
        "labels": torch.tensor([7, 8, 9]),
        "masks": tv_tensors.Mask(torch.stack([MASK.eq(n) for n in (0, 11, 5)])),
        "semantic": "untouched",
        "points": tv_tensors.KeyPoints([[[0.0, 0.0], [41.5, 20.0]]], canvas_size=(60, 80)),
    }


def assert_alike(ours, theirs, pixels=0.0, reach=1e-3):
    """A share `pixels` of an image's or a mask's values may differ, and coordinates by `reach`."""
    (ours, structure), (theirs, expected) = tree_flatten(ours), tree_flatten(theirs)
    assert structure == expected
    for one, other in zip(ours, theirs, strict=True):
        assert type(one) is type(other)
        for name in ("dtype", "shape", "canvas_size", "format"):
            assert getattr(one, name, None) == getattr(other, name, None)
        one, other = np.asarray(one), np.asarray(other)
        if one.dtype == np.float32 and one.size < 99:
            np.testing.assert_allclose(one, other, atol=reach)
        else:
            assert (one != other).sum() <= pixels * one.size


@pytest.mark.parametrize("format", ["XYXY", "XYWH", "CXCYWH"])
@pytest.mark.parametrize(
    "transform",
    [
        v2.Resize((47, 101)),
        v2.Resize(45, NEAREST),
        v2.Resize(50, max_size=55),
        v2.CenterCrop((70, 31)),
        v2.Pad([1, 2, 3, 4], fill={tv_tensors.Mask: 1, "others": (4, 5, 6)}),
        v2.RandomHorizontalFlip(1),
        v2.RandomVerticalFlip(1),
        v2.RandomRotation((180, 180)),
        v2.RandomShortestSize(33),
        v2.ScaleJitter((90, 50), (1.1, 1.1)),
        v2.Compose([v2.CenterCrop(30), v2.SanitizeBoundingBoxes(), v2.ToImage()]),
        v2.Compose([v2.ConvertBoundingBoxFormat("CXCYWH"), v2.PILToTensor(), v2.ToPureTensor()]),
    ],
    ids=lambda t: type(t).__name__,
)
def test_targets_agree_with_torchvision(transform, format):
    pipe = pxl.Pipeline.from_torchvision(transform)
    for image in (PIL, tv_tensors.Image(TENSOR)):
        if image is PIL or not isinstance(transform, v2.RandomRotation):
            assert_alike(pipe(image, target(format)), transform(image, target(format)))


@pytest.mark.parametrize(
    ("transform", "reach"),
    [
        (v2.RandomRotation((25, 25)), 1e-3),
        (v2.RandomRotation((-40, -40), center=(10, 20)), 1e-3),
        (v2.RandomRotation((25, 25), expand=True), 1),
        (v2.RandomAffine((10, 10), scale=(1.2, 1.2), shear=(5, 5, 12, 12)), 1e-3),
    ],
)
def test_warped_targets_agree_but_for_ties(transform, reach):
    ours = pxl.Pipeline.from_torchvision(transform)(PIL, target())
    theirs = transform(PIL, target())
    for each in (ours, theirs):  # torchvision's canvas for these may be a pixel off its image's.
        each[1]["boxes"].canvas_size = each[1]["points"].canvas_size = None
    assert_alike(ours, theirs, 0.002, reach)


def test_targets_by_name_agree_with_a_drawn_perspective():
    given = target()
    pipe = pxl.Pipeline([pxl.RandomPerspective(p=1)], seed=0)
    batch = pipe.batch([IMAGE], masks=[MASK], boxes=[target("XYWH")["boxes"]])
    corners = [[0, 0], [79, 0], [79, 59], [0, 59]]
    moved = np.c_[corners, np.ones(4)] @ batch.transforms[0].T
    ends = (moved[:, :2] / moved[:, 2:]).round().tolist()
    np.testing.assert_allclose(
        batch.boxes[0], v2.functional.perspective(given["boxes"], corners, ends), atol=1e-2
    )
    assert (batch.masks[0] != v2.functional.perspective(MASK, corners, ends).numpy()).mean() < 0.002


def assert_same_distribution(stock, inputs, summary):
    pipe = pxl.Pipeline.from_torchvision(stock, seed=0)
    torch.manual_seed(0)
    ours, theirs = ([run(*inputs) for _ in range(600)] for run in (pipe, stock))
    for one, other in zip(tree_flatten(ours[0])[0], tree_flatten(theirs[0])[0], strict=True):
        assert (type(one), getattr(one, "dtype", 0)) == (type(other), getattr(other, "dtype", 0))
    ours, theirs = (np.round([summary(*each) for each in side], 2) for side in (ours, theirs))
    with warnings.catch_warnings(action="ignore"):  # A measure may be constant.
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-4


def test_the_segmentation_reference_imports_unchanged():
    def summary(image, mask):
        return [image.mean(), image[0, 0, 0], (mask == 255).sum(), mask[0, 0], mask[30, 30]]

    assert_same_distribution(stock_recipes.segmentation(52, 48), (PIL, MASK), summary)


@pytest.mark.parametrize(
    "augmentations",
    [
        [v2.RandomShortestSize(range(48, 81, 4), 100)],
        [v2.ScaleJitter((64, 64))],
        [
            v2.RandomPhotometricDistort(),
            v2.RandomZoomOut((123.0, 117.0, 104.0)),
            v2.RandomIoUCrop(),
        ],
        [v2.RandomIoUCrop()],
    ],
    ids=["multiscale", "lsj", "ssd", "ssdlite"],
)
def test_the_detection_references_import_unchanged(augmentations):
    def summary(image, found):
        assert len(found["boxes"]) == len(found["labels"])
        return [*image.shape[1:], image.mean(), found["labels"].sum(), *found["boxes"].sum(0)]

    given = {"boxes": target("XYWH")["boxes"], "labels": target()["labels"]}
    assert_same_distribution(stock_recipes.detection(*augmentations), (PIL, given), summary)


def test_a_class_that_only_has_a_references_name_is_refused():
    class PadIfSmaller(stock_recipes.PadIfSmaller):
        def transform(self, inpt, params):
            return v2.functional.center_crop(inpt, self.size)

    with pytest.raises(pxl.InvalidArgument, match="does not pad as the class of this name"):
        pxl.Pipeline.from_torchvision(PadIfSmaller(9))


def test_a_sample_may_be_a_dictionary_or_start_with_a_file():
    stock = stock_recipes.detection(v2.CenterCrop(30))
    stock.transforms[1].p = 1
    pipe = pickle.loads(pickle.dumps(pxl.Pipeline.from_torchvision(stock)))
    assert_alike(pipe(encode(IMAGE, "PNG"), target()), stock(PIL, target()))
    assert_alike(pipe({"image": PIL, **target()}), stock({"image": PIL, **target()}))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((PIL, PIL.convert("L")), "wrap a mask in tv_tensors.Mask"),
        ((PIL.resize((9, 9)), target()), r"canvas_size of the boxes is \(60, 80\)"),
        ((PIL.resize((9, 9)), MASK), "the mask is 60x80, but its image is 9x9"),
    ],
)
def test_samples_that_do_not_fit_are_refused(inputs, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.Pipeline.from_torchvision(v2.RandomHorizontalFlip())(*inputs)


@pytest.mark.parametrize("input", ["pil", "tensor"])
def test_an_import_takes_channels_first_tensors_with_their_own_arithmetic(input):
    stock = v2.Compose([v2.Resize(37), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    pipe = pxl.Pipeline.from_torchvision(stock, input)
    assert_same(pipe(TENSOR), stock(TENSOR))
    assert_same(pipe.batch(TENSOR[None]).images[0], stock(TENSOR))
    assert_same(pipe.batch([TENSOR[:1]]).images[0], stock(TENSOR[:1]))
    assert_same(pipe(torch.from_numpy(IMAGE)), pipe(IMAGE))
    with pytest.raises(pxl.InvalidArgument, match=r"input='float'.*floats are resized"):
        pipe(TENSOR / 255)


def test_an_import_takes_floats_where_the_stock_code_did():
    stock = v2.Compose([v2.CenterCrop(9), v2.Normalize(MEAN, STD)])
    pipe = pxl.Pipeline.from_torchvision(stock, "float")
    assert_same(pipe(TENSOR / 255), stock(TENSOR / 255))
    with pytest.raises(pxl.InvalidArgument, match="it needs floats"):
        pipe(TENSOR)


@pytest.mark.parametrize(
    "transforms",
    [
        [v1.Resize(30), ImageOps.mirror, v1.CenterCrop(9), v1.ToTensor(), lambda x: x[:2] * 2],
        [v1.RandomApply([v1.Lambda(ImageOps.grayscale)], 1), v1.ToTensor()],
        [v1.PILToTensor(), lambda x: x.flip(0) / 255, v1.Normalize(MEAN, STD)],
        [v1.PILToTensor(), lambda x: x.float()],
        [v2.ToImage(), lambda x: tv_tensors.wrap(x.roll(3, 2), like=x), v2.CenterCrop(9)],
    ],
)
def test_an_unknown_transform_is_kept_only_if_asked(transforms, tmp_path):
    stock = v1.Compose(transforms)
    with pytest.raises(pxl.InvalidArgument, match="pass keep_unknown=True"):
        pxl.Pipeline.from_torchvision(stock)
    pipe = pxl.Pipeline.from_torchvision(stock, keep_unknown=True)
    assert_same(pipe(encode(IMAGE, "PNG")), stock(PIL))
    with pytest.raises(pxl.InvalidArgument, match="a recipe cannot hold"):
        pipe.save(tmp_path / "recipe.json")


def test_a_python_step_must_return_what_it_was_given():
    pipe = pxl.Pipeline.from_torchvision([v1.FiveCrop(9)], keep_unknown=True)
    with pytest.raises(pxl.InvalidArgument, match="returned a tuple"):
        pipe(IMAGE)


def test_a_list_of_transforms_imports_as_views():
    stocks = [v2.Compose([v2.Resize(side), v2.ToImage()]) for side in (30, 12)]
    for result, stock in zip(
        pxl.Pipeline.from_torchvision(stocks, views=True)(IMAGE), stocks, strict=True
    ):
        assert_same(result, stock(PIL))


GRAY_TO_THREE = v1.Normalize([0.1, 0.2, 0.3], [1, 1, 1])


@pytest.mark.parametrize(
    "transforms",
    [
        [v1.Grayscale(), v1.ToTensor(), lambda x: x.repeat(3, 1, 1), GRAY_TO_THREE],
        [v1.Grayscale(), v1.ToTensor(), lambda x: x.sum(0).expand(3, -1, -1), GRAY_TO_THREE],
        [lambda x: x.convert("HSV"), lambda x: x.split()[0], v1.ToTensor()],
        [np.array, lambda x: x[::2].copy(), Image.fromarray, v1.ToTensor()],
    ],
)
def test_a_python_step_gets_what_the_stock_code_gave_it(transforms):
    pipe = pxl.Pipeline.from_torchvision(transforms, keep_unknown=True)
    assert_same(pipe(IMAGE), v1.Compose(transforms)(PIL))


@pytest.mark.parametrize(
    ("transforms", "cause"),
    [
        ([lambda x: x.convert("YCbCr"), v1.ToTensor()], "mode YCbCr"),
        ([lambda x: np.array(x, np.uint16), v1.ToTensor()], "an array of uint16"),
        ([v1.ToTensor(), lambda x: x.byte(), v1.ConvertImageDtype(torch.float32)], "torch.uint8"),
        ([v2.PILToTensor(), lambda x: x / 255, v2.Pad(2, fill=0.5)], "torch.float32"),
        ([v1.PILToTensor(), lambda x: x, v1.Normalize(MEAN, STD)], "torch.uint8"),
    ],
)
def test_a_python_step_may_not_change_what_later_steps_were_imported_for(transforms, cause):
    pipe = pxl.Pipeline.from_torchvision(transforms, keep_unknown=True)
    with pytest.raises(pxl.InvalidArgument, match=f"returned .*{cause}.*; it must return"):
        pipe(IMAGE)


@pytest.mark.parametrize("wrap", [lambda x: x, tv_tensors.Image], ids=["plain", "wrapped"])
@pytest.mark.parametrize("input", ["pil", "tensor"])
def test_a_dictionary_goes_by_the_class_of_the_tensor(wrap, input):
    for stock in (
        v2.Pad(2, fill={tv_tensors.Image: (124, 116, 104), "others": 3}),
        v2.Pad(2, fill={torch.Tensor: 9, "others": 3}),
        v2.ToDtype({tv_tensors.Image: torch.float32, "others": None}),
    ):
        assert_same(pxl.Pipeline.from_torchvision(stock, input)(wrap(TENSOR)), stock(wrap(TENSOR)))


def test_a_mask_is_not_taken_for_an_image():
    pipe = pxl.Pipeline.from_torchvision(v2.Resize(50))
    for call in (lambda: pipe(MASK), lambda: pipe.batch([MASK])):
        with pytest.raises(pxl.InvalidArgument, match="the image is a Mask"):
            call()


@pytest.mark.parametrize("shape", [(30, 96, 128), (13, 32, 32), (3, 8, 2)])
def test_a_tensor_of_many_channels_has_them_first(shape):
    image, stock = torch.rand(shape), v2.RandomHorizontalFlip(1)
    pipe = pxl.Pipeline.from_torchvision(stock, "float")
    for result in (pipe(image), pipe.batch([image]).images[0], pipe.batch(image[None]).images[0]):
        assert_same(result, stock(image))


def test_a_preset_is_imported_only_if_it_does_nothing_more():
    class ClassificationPresetEval:
        transforms = v1.Compose([v1.Resize(20), v1.ToTensor()])

        def __call__(self, image):
            return self.transforms(image)

    preset = ClassificationPresetEval()
    assert_same(pxl.Pipeline.from_torchvision(preset)(IMAGE), preset(PIL))
    ClassificationPresetEval.__call__ = lambda self, image: 1 - self.transforms(image)
    with pytest.raises(pxl.InvalidArgument, match="has no counterpart"):
        pxl.Pipeline.from_torchvision(preset)


def test_a_class_is_no_target_for_a_python_step():
    stock = v2.Compose([ImageOps.mirror, v2.ToImage()])
    image, label = pxl.Pipeline.from_torchvision(stock, keep_unknown=True)(PIL, 3)
    assert label == 3
    assert_same(image, TENSOR.flip(2))


def test_boxes_keep_their_clamping_mode():
    boxes = tv_tensors.BoundingBoxes(
        [[1.0, 2, 30, 40]], format="XYXY", canvas_size=(60, 80), clamping_mode="hard"
    )
    assert pxl.Pipeline.from_torchvision(v2.Resize(30))(PIL, boxes)[1].clamping_mode == "hard"
