"""Imports from torchvision, and the operators and random steps that they stand on."""

import multiprocessing
import re
import warnings

import numpy as np
import PIL
import pytest
import timm.data
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms import functional as F

import pixlane as pxl
from support import MEAN, STD, assert_same, encode, images, picture, shared, to_pillow

BICUBIC = InterpolationMode.BICUBIC
IMAGE = picture(75, 110)
needs_uint8_path = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"),
    reason="torchvision's uint8 resize needs AVX2",
)
both = pytest.mark.parametrize("t", [v1, v2], ids=["v1", "v2"])


def planes(image):
    return torch.from_numpy(image).permute(2, 0, 1)


def to_float(t):
    return [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)] if t is v2 else [v1.ToTensor()]


def moves(t):
    """Transforms with one outcome, which do the same to PIL images and to tensors."""
    return [
        t.CenterCrop((80, 51)),
        t.Pad(3),
        t.Pad((1, 2), 7),
        t.Pad([1, 2, 3, 4], padding_mode="edge"),
        t.Pad([5], padding_mode="reflect"),
        t.Pad(5, padding_mode="symmetric"),
        t.RandomCrop((81, 114), (1, 2, 3, 4), fill=9),
        t.RandomCrop((79, 112), (1, 2), True, padding_mode="reflect"),
        t.RandomHorizontalFlip(1),
        t.RandomVerticalFlip(1),
        t.RandomVerticalFlip(0),
        t.Resize(40, InterpolationMode.NEAREST),
    ]


def on_pil_images(t):
    return [
        t.Resize(50),
        t.Resize([60], Image.Resampling.LANCZOS),
        t.Resize((30, 200), InterpolationMode.NEAREST_EXACT),
        t.RandomResizedCrop(33, (2, 2), (1, 1), BICUBIC),
        t.Pad(2, (1, 2.9, 3)),
        t.Grayscale(),
        t.Grayscale(3),
        t.RandomGrayscale(1),
        t.ColorJitter(brightness=(1.25, 1.25)),
        t.ColorJitter(contrast=(0.5, 0.5)),
        t.ColorJitter(saturation=(2, 2)),
        t.ColorJitter(hue=(-0.25, -0.25)),
        t.RandomRotation((33, 33), expand=True, fill=(1, 2, 3)),
        t.RandomRotation((90, 90), center=(10, 20.5)),
        t.RandomAffine((20, 20), None, (0.75, 0.75), (5, 5, -8, -8), fill=50),
        t.RandomAffine(0, scale=(1.5, 1.5), center=(0, 9)),
        t.RandomPerspective(0, 1, InterpolationMode.NEAREST),
    ]


@given(images(channels=(0, 3)), st.floats(-0.5, 0.5), st.floats(0, 5))
def test_colour_operators(image, turn, amount):
    pil = to_pillow(image)
    assert_same(pxl.adjust_hue(image, turn), F.adjust_hue(pil, turn))
    for name in ("brightness", "contrast", "saturation", "gamma"):
        ours, theirs = (getattr(module, f"adjust_{name}") for module in (pxl, F))
        assert_same(ours(image, amount), theirs(pil, amount))


@both
def test_each_transform_on_pil_images(t):
    for transform in moves(t) + on_pil_images(t):
        for stock in (transform, t.Compose([transform, *to_float(t), t.Normalize([0.4], [0.3])])):
            result = pxl.Pipeline.from_torchvision(stock)(IMAGE)
            np.testing.assert_array_equal(
                result, np.asarray(stock(Image.fromarray(IMAGE))), repr(stock), strict=True
            )


@both
def test_each_move_on_tensors(t):
    convert = t.ConvertImageDtype(torch.float32)
    for transform in moves(t):
        for order in ([transform], [convert, transform, t.Normalize(MEAN, STD)]):
            stock = t.Compose(order)
            result = pxl.Pipeline.from_torchvision(stock, input="tensor")(IMAGE)
            np.testing.assert_array_equal(
                result, stock(planes(IMAGE)).numpy(), repr(stock), strict=True
            )


@needs_uint8_path
@pytest.mark.parametrize(
    "stock",
    [
        [v2.ToImage(), v2.Resize(40, BICUBIC), v2.ToDtype(torch.float32), v2.ToPureTensor()],
        [v2.Resize(40), v2.PILToTensor(), v2.Resize(30), v2.ToPILImage(), v2.Resize(20)],
        [
            *to_float(v2),
            v2.Normalize(MEAN, STD),
            v2.Normalize(STD, MEAN),
            v2.ToDtype(torch.float16),
        ],
        [v1.PILToTensor(), torch.nn.Sequential(v1.Grayscale(3), v1.CenterCrop(9)), v2.Identity()],
    ],
)
def test_the_arithmetic_follows_what_the_stock_code_holds(stock):
    stock = v2.Compose(stock)
    assert_same(
        pxl.Pipeline.from_torchvision(stock)(IMAGE), np.asarray(stock(Image.fromarray(IMAGE)))
    )


def test_files_become_rgb_but_images_in_memory_keep_their_channels():
    gray = Image.fromarray(IMAGE).convert("L")
    exif = Image.Exif()
    exif[0x0112] = 6
    pipe = pxl.Pipeline.from_torchvision(v1.ToTensor())
    assert_same(pipe(gray), F.to_tensor(gray).numpy())
    assert_same(pipe(encode(gray, "PNG", exif=exif)), F.to_tensor(gray.convert("RGB")).numpy())
    assert pxl.Pipeline.from_torchvision([v2.RGB()])(gray).shape == IMAGE.shape


def test_every_classifiers_preset():
    names = torchvision.models.list_models(torchvision.models)
    presets = (
        each.transforms() for name in names for each in torchvision.models.get_model_weights(name)
    )
    distinct = {repr(preset): preset for preset in presets}
    assert len(distinct) > 20
    for preset in distinct.values():
        assert_same(
            pxl.Pipeline.from_torchvision(preset)(IMAGE), preset(Image.fromarray(IMAGE)).numpy()
        )


def test_timms_transform_on_photographs():
    stock = timm.data.create_transform(224, interpolation="bicubic", crop_pct=0.95)
    files = sorted(shared("imagenet").glob("*.JPEG"))
    expected = [stock(Image.open(file).convert("RGB")).numpy() for file in files]
    assert_same(pxl.Pipeline.from_torchvision(stock).batch(files).images, expected)


def test_timms_training_transform():
    stock = timm.data.create_transform(224, is_training=True, interpolation="bicubic")
    assert pxl.Pipeline.from_torchvision(stock).steps[1] == pxl.RandomResizedCrop(
        (224, 224), filter="bicubic"
    )


class Doubled(v1.Resize):
    def forward(self, image):
        return super().forward(image).reduce(2)


@pytest.mark.parametrize(
    ("stock", "message"),
    [
        ([v1.Resize(9), v1.AugMix()], "transform 2, AugMix: it has no counterpart"),
        ([v2.RandomApply([v2.ToImage()])], "RandomApply: a transform that it holds converts"),
        ([v1.Lambda(abs)], "Lambda"),
        ([lambda image: image], "<lambda>"),
        ([Doubled(9)], "Doubled"),
        ([v1.ToTensor(), v1.RandAugment()], "RandAugment: it has a counterpart only for uint8"),
        ([v1.Pad(-1)], "Pad: pad: top is -1"),
        ([v1.Normalize(MEAN, STD)], "Normalize: it needs floats"),
        ([v2.ToImage(), v2.ToDtype(torch.float64)], "ToDtype: dtype is torch.float64"),
        ([v1.ToTensor(), v2.ToDtype(torch.float16), v2.ToDtype(torch.float32)], "must come last"),
        ([v1.ToTensor(), v1.ToPILImage()], "ToPILImage"),
        (
            [torchvision.models.detection.SSD300_VGG16_Weights.DEFAULT.transforms()],
            "ObjectDetection",
        ),
    ],
)
def test_the_rest_is_refused_by_name(stock, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        pxl.Pipeline.from_torchvision(stock, approximate=True)


@pytest.mark.parametrize("place", range(4))
@both
def test_the_advice_in_a_refusal_gives_the_stock_tensors(t, place):
    stock = [t.Resize(40), v1.ToTensor(), t.Normalize(MEAN, STD)]
    stock.insert(place, t.Lambda(t.GaussianBlur(5, 2)))
    with pytest.raises(pxl.InvalidArgument, match="only the transforms before it") as refusal:
        pxl.Pipeline.from_torchvision(stock)
    result = pxl.Pipeline.from_torchvision(stock[:place])(IMAGE)
    advised = re.search("`(.*)`", str(refusal.value))[1]
    handed_over = eval(advised, {"PIL": PIL, "torch": torch, "result": result})
    expected = t.Compose(stock)(Image.fromarray(IMAGE))
    torch.testing.assert_close(t.Compose(stock[place:])(handed_over), expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("stock", "message", "tolerance"),
    [
        ([v1.PILToTensor(), v1.Resize(40)], "through floats", 1),
        ([v1.ToTensor(), v1.Resize(40)], "other rounding", 1e-4),
        ([v2.ToImage(), v2.Resize(40, antialias=False)], "antialias is False", 1),
        ([v2.ToImage(), v2.ColorJitter(contrast=(2, 2))], "other arithmetic", 2),
    ],
)
def test_what_would_differ_must_be_asked_for(stock, message, tolerance):
    with pytest.raises(pxl.InvalidArgument, match=f"{message}.*approximate=True"):
        pxl.Pipeline.from_torchvision(stock)
    result = pxl.Pipeline.from_torchvision(stock, approximate=True)(IMAGE)
    expected = v1.Compose(stock)(Image.fromarray(IMAGE)).numpy()
    np.testing.assert_allclose(result.astype(float), expected, rtol=0, atol=tolerance)


def test_jitter_of_values_that_have_left_their_range_is_refused():
    with pytest.raises(pxl.InvalidArgument, match=r"ColorJitter: .*before the normalising"):
        pxl.Pipeline.from_torchvision([v1.ToTensor(), v1.Normalize(MEAN, STD), v1.ColorJitter(0.4)])


def summary(image):
    """Numbers that every parameter of a random step shows in."""
    image = np.asarray(image, float)
    image = image if image.shape[-1] == 3 else image.transpose(1, 2, 0)
    shown = image.any(axis=2) | (not image.any())
    y, x = np.nonzero(shown)
    return [
        *image.mean(axis=(0, 1)),
        image.std(),
        shown.sum(),
        x.mean(),
        y.mean(),
        x.std(),
        np.cov(x, y)[0, 1],
    ]


@both
@pytest.mark.parametrize(
    "make",
    [
        lambda t: t.RandomCrop((20, 40), (2, 3, 4, 5), True),
        lambda t: t.ColorJitter(1.2, 0.4, (0.2, 1.5), 0.2),
        lambda t: t.RandomGrayscale(0.3),
        lambda t: t.RandomRotation((-10, 50), center=(5, 8)),
        lambda t: t.RandomAffine((0, 30), (0.1, 0.3), (0.5, 1.1), (0, 20, -30, 0)),
        lambda t: t.RandomPerspective(0.7, 0.8, InterpolationMode.NEAREST),
        lambda t: t.Compose([t.PILToTensor(), t.RandomErasing(0.7, ratio=(0.2, 2))]),
    ],
)
def test_random_steps_have_torchvisions_distributions(t, make):
    image, stock = picture(24, 32) | 1, make(t)
    pipe = pxl.Pipeline.from_torchvision(stock, seed=0)
    ours = list(map(summary, pipe.batch([image] * 1500).images))
    torch.manual_seed(0)
    theirs = [summary(stock(Image.fromarray(image))) for _ in range(1500)]
    with warnings.catch_warnings(action="ignore"):  # A measure may be constant.
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-4


def test_a_drawn_perspective_is_warped_as_torchvision_would():
    pipe = pxl.Pipeline([pxl.RandomPerspective(p=1, filter="nearest")], seed=0)
    batch = pipe.batch([IMAGE] * 30)
    corners = [[0, 0], [109, 0], [109, 74], [0, 74]]
    for result, matrix in zip(batch.images, batch.transforms, strict=True):
        moved = np.c_[corners, np.ones(4)] @ matrix.T
        ends = (moved[:, :2] / moved[:, 2:]).round().tolist()
        expected = F.perspective(Image.fromarray(IMAGE), corners, ends, InterpolationMode.NEAREST)
        assert_same(result, expected)


@pytest.mark.filterwarnings(
    "ignore:This DataLoader will create", "ignore:.*fork:DeprecationWarning"
)
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pipeline_is_an_image_folders_transform(tmp_path, method):
    for name in ("cat", "dog"):
        (tmp_path / name).mkdir()
        for number in range(4):
            pxl.write(tmp_path / name / f"{number}.png", IMAGE)
    pipe = pxl.Pipeline.preset("imagenet-train", seed=0)
    pipe.batch([IMAGE] * 8)  # The parent has threads.
    folder = torchvision.datasets.ImageFolder(tmp_path, pipe)
    loader = torch.utils.data.DataLoader(
        folder, 4, num_workers=2, multiprocessing_context=multiprocessing.get_context(method)
    )
    tensors, labels = map(torch.cat, zip(*loader, strict=True))
    assert (tensors.shape, len(tensors.unique(dim=0))) == ((8, 3, 224, 224), 8)

    (batch,) = pxl.Loader(tmp_path, pipe)
    assert list(zip(batch.keys, batch.labels, strict=True)) == folder.samples
    assert torch.equal(torch.from_numpy(batch.labels), labels)
    assert torch.from_dlpack(batch.images).data_ptr() == batch.images.ctypes.data
