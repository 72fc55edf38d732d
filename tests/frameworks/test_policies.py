"""Augmentation policies and whole recipes, against torchvision and timm."""

import collections
import random
import warnings

import numpy as np
import pytest
import stock_recipes
import timm.data
import torch
from PIL import Image
from scipy import stats
from timm.data import auto_augment
from timm.data.random_erasing import RandomErasing
from torchvision import transforms as v1
from torchvision.transforms import AutoAugmentPolicy, InterpolationMode, v2

import pixlane as pxl
from support import assert_same, picture

IMAGE = picture(22, 29) // 4 * 3 + 20
PIL = Image.fromarray(IMAGE)
both = pytest.mark.parametrize("t", [v1, v2], ids=["v1", "v2"])


def draws(stock, count, image=PIL):
    """Return results of the import, and as many of the stock code."""
    ours = pxl.Pipeline.from_torchvision(stock, seed=0).batch([image] * count).images
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 - timm draws from NumPy's global generator.
    return ours, [np.asarray(stock(image)) for _ in range(count)]


def outcomes(stock, count, image=PIL):
    return [collections.Counter(x.tobytes() for x in side) for side in draws(stock, count, image)]


def assert_same_outcomes(stock, count, image=PIL):
    """Both give the very same results, about as often."""
    ours, theirs = outcomes(stock, count, image)
    assert set(ours) == set(theirs)
    assert stats.chi2_contingency([[ours[key], theirs[key]] for key in ours]).pvalue > 1e-4


def assert_same_distribution(stock, count=1200, image=PIL):
    def summary(result):
        values = np.float64(result if result.shape[0] != 3 else result.transpose(1, 2, 0))
        across, down = (np.abs(np.diff(values, axis=axis)).mean() for axis in (0, 1))
        corners = values[:6, :6].mean(), values[-6:, -6:].mean()
        return np.round([*values.mean(axis=(0, 1)), values.std(), across, down, *corners], 1)

    ours, theirs = (list(map(summary, side)) for side in draws(stock, count, image))
    with warnings.catch_warnings(action="ignore"):  # A measure may be constant.
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-4


@both
@pytest.mark.parametrize("magnitude", [0, 2, 9, 16, 22, 30])
def test_rand_augment_gives_torchvisions_results(t, magnitude):
    ramp = np.resize(np.arange(256, dtype=np.uint8), (22, 29))  # Every threshold shows in it.
    image = Image.fromarray(np.dstack([ramp, IMAGE[..., 1:]]))
    assert_same_outcomes(t.RandAugment(1, magnitude, fill=(9, 99, 199)), 500, image)


@both
def test_trivial_augment_gives_torchvisions_results(t):
    assert_same_outcomes(t.TrivialAugmentWide(5), 2500)
    assert_same_outcomes(t.TrivialAugmentWide(3), 1500, PIL.convert("L"))


@both
@pytest.mark.parametrize("policy", AutoAugmentPolicy)
def test_auto_augment_gives_torchvisions_results(t, policy):
    ours, theirs = outcomes(t.AutoAugment(policy), 4000)
    for one, other in ((ours, theirs), (theirs, ours)):  # Some outcomes are too rare to meet.
        assert all(count < 9 for key, count in one.items() if key not in other)
    common = [[ours[key], theirs[key]] for key in ours if ours[key] + theirs[key] > 20]
    assert stats.chi2_contingency(common).pvalue > 1e-4


@pytest.mark.parametrize("name", sorted(auto_augment.NAME_TO_OP.keys() - {"GaussianBlurRand"}))
def test_each_of_timms_operations_gives_its_results(name):
    options = {"interpolation": Image.Resampling.NEAREST, "translate_const": 9, "magnitude_max": 15}
    for magnitude in (0, 3, 7.3, 10, 14):
        assert_same_outcomes(auto_augment.AugmentOp(name, 0.8, magnitude, options), 60)


@pytest.mark.parametrize("mode", [Image.Resampling.BILINEAR, Image.Resampling.BICUBIC])
@pytest.mark.parametrize("name", ["Rotate", "ShearX", "ShearY", "TranslateXRel", "TranslateYRel"])
def test_filtered_warps_are_within_a_level(name, mode):
    image = Image.fromarray(picture(101, 131))
    ours, theirs = draws(auto_augment.AugmentOp(name, 1, 8.7, {"interpolation": mode}), 8, image)
    for result in ours:
        difference = min((np.abs(result.astype(int) - other) for other in theirs), key=np.sum)
        assert difference.max() <= 1
        assert difference.mean() < 0.01


@pytest.mark.parametrize(
    "policy",
    [
        "rand-m9-mstd0.5-inc1",
        "rand-m7-n3-mstd101-p0.8",
        "rand-m12-mmax15-mstd2-tweights",
        "rand-t3aw",
        "original-mstd0.5",
        "v0r",
        "3a",
    ],
)
def test_timms_policies_have_their_distributions(policy):
    stock = timm.data.create_transform(
        24, is_training=True, auto_augment=policy, interpolation="random"
    )
    assert_same_distribution(v1.Compose(stock.transforms[2:-2]))


@pytest.mark.parametrize("options", [{}, {"mode": "rand"}, {"mode": "pixel", "max_count": 3}])
def test_timms_erasing_has_its_distribution(options):
    erasing = RandomErasing(0.8, device="cpu", **options)
    assert_same_distribution(v1.Compose([v1.ToTensor(), v1.Normalize(0.5, 0.1), erasing]))


def test_timms_training_transform_imports_unchanged():
    for interpolation in ("bicubic", "random"):
        options = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
        stock = timm.data.create_transform(
            32, is_training=True, interpolation=interpolation, **options
        )
        assert_same_distribution(stock)


@both
def test_the_reference_recipes_have_their_distributions(t):
    for policy in (t.TrivialAugmentWide, t.RandAugment, t.AutoAugment):
        bilinear = policy(interpolation=InterpolationMode.BILINEAR)
        assert_same_distribution(stock_recipes.classification(t, bilinear, 24), 700)
    assert_same_distribution(stock_recipes.simclr(t, 40))


def test_the_other_random_steps_have_their_distributions():
    assert_same_distribution(v2.RandomPhotometricDistort())
    assert_same_distribution(v2.RandomZoomOut(fill=(1, 200, 3)))
    assert_same_outcomes(v2.RandomShortestSize([10, 20, 40], 50), 200)
    assert_same_outcomes(v2.RandomResize(10, 14), 200)
    assert_same_distribution(v2.ScaleJitter((60, 30), (0.5, 2)))
    tables = [v2.RandomInvert(0.7), v2.Compose([v2.RandomSolarize(99), v2.RandomPosterize(3)])]
    assert_same_outcomes(v2.RandomOrder(tables), 600)
    others = [
        v2.RandomEqualize(),
        v2.RandomAutocontrast(),
        v2.RandomAdjustSharpness(3),
        v2.Identity(),
    ]
    assert_same_outcomes(v2.RandomChoice(others, [1, 2, 3, 1]), 600)


@both
@pytest.mark.parametrize(("size", "sigma"), [(23, 0.1), (23, 0.8), (23, 2), ((3, 9), 4)])
def test_torchvisions_blur_is_within_a_level(t, size, sigma):
    (ours,), (theirs,) = draws(t.GaussianBlur(size, (sigma, sigma)), 1, Image.fromarray(picture()))
    difference = np.abs(ours.astype(int) - theirs)
    assert difference.max() <= 1
    assert difference.mean() < 0.02


@pytest.mark.parametrize(("size", "most"), [(20, 100), (20, 23), (21, 22), (None, 17)])
def test_resize_takes_a_max_size(size, most):
    for image in (PIL, PIL.transpose(Image.Transpose.TRANSPOSE)):
        (ours,), (theirs,) = draws(v2.Resize(size, max_size=most), 1, image)
        assert_same(ours, theirs)


@pytest.mark.parametrize("kind", [v2.MixUp, v2.CutMix])
def test_mixing_has_torchvisions_distribution(kind):
    stock = kind(alpha=0.7, num_classes=2)
    images, labels = torch.rand(2, 3, 20, 30), torch.tensor([0, 1])
    pipe = pxl.Pipeline.from_torchvision(stock, "float", seed=0, threads=1)
    torch.manual_seed(0)
    ours = [pipe.batch(images, labels=labels).labels[0, 0] for _ in range(1000)]
    theirs = [float(stock(images, labels)[1][0, 0]) for _ in range(1000)]
    assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 1e-3
    assert pipe.batch(images, labels=labels).images.shape == images.shape
