"""The random steps, and the matrices that a batch gives for their geometry."""

import hashlib
import itertools
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import pixlane as pxl
from support import MEAN, STD, assert_same, encode, noise, picture, to_pillow

AUGMENTATIONS = [
    pxl.RandomCrop((50, 60), 4),
    pxl.ColorJitter(0.4, 0.4, 0.4, 0.1),
    pxl.RandomGrayscale(0.5),
    pxl.RandomRotation(30),
    pxl.RandomAffine(30, (0.1, 0.2), (0.8, 1.2), (-5, 5, -9, 9)),
    pxl.RandomPerspective(),
    pxl.RandomErasing(value="random"),
]
GEOMETRY = [
    [pxl.Resize((45, 100), "nearest"), pxl.CenterCrop((60, 33))],
    [pxl.Flip(), pxl.Transpose(), pxl.Crop(3, 5, 20, 30), pxl.Flip("vertical")],
    [pxl.Rot90(), pxl.Pad(1, 2, 3, 4), pxl.Rot90(2)],
    [pxl.Letterbox(100, "nearest")],
    [pxl.Rotate(20, expand=True), pxl.Rotate(90, expand=True)],
    [
        pxl.RandomResizedCrop(64, filter="nearest"),
        pxl.RandomHorizontalFlip(),
        pxl.RandomVerticalFlip(),
    ],
    [pxl.RandomCrop((70, 40), (1, 2, 3, 4), True)],
    [pxl.RandomRotation(180, center=(20, 30))],
    [pxl.RandomAffine(30, (0.1, 0.2), (0.8, 1.2), 10)],
    [pxl.RandomPerspective(), pxl.Rot90(3)],
]


def test_draws_stay_the_same_across_releases():
    image = np.arange(60 * 80 * 3).astype(np.uint8).reshape(60, 80, 3)
    digests = [
        hashlib.sha256(pxl.Pipeline([step], seed=3).batch([image] * 8, epoch=2).images).hexdigest()[
            :8
        ]
        for step in AUGMENTATIONS
    ]
    assert digests == [
        "28537e6a",
        "20f7c10b",
        "ad9996b8",
        "f2c1ae8d",
        "5448db74",
        "ea14853e",
        "65000051",
    ]


@pytest.mark.parametrize("step", AUGMENTATIONS)
def test_a_draw_depends_on_seed_epoch_and_index_alone(step, device_or_cpu):
    image = picture(60, 80)
    pipe = pxl.Pipeline([step], device=device_or_cpu, seed=1)
    batch = pxl.to_numpy(pipe.batch([image] * 12, indices=range(5, 17), epoch=3).images)
    alone = pxl.Pipeline([pxl.Flip(), pxl.Flip(), step], seed=1)
    assert_same(batch, [alone(image, index=index, epoch=3) for index in range(5, 17)])
    assert len({sample.tobytes() for sample in batch}) > 1


@pytest.mark.parametrize("steps", GEOMETRY)
def test_transforms_take_each_source_pixel_to_where_it_went(steps):
    # Each pixel holds its own centre, and a mark that fill lacks.
    y, x = np.indices((60, 80), np.float32) + 0.5
    batch = pxl.Pipeline(steps, seed=0).batch([np.dstack([x, y, x**0])] * 6)
    assert batch.transforms.shape == (6, 3, 3)
    for result, matrix in zip(batch.images, batch.transforms, strict=True):
        rows, columns = np.nonzero(result[..., 2])
        source = np.linalg.solve(matrix, [columns + 0.5, rows + 0.5, rows**0])
        assert len(rows) > 400
        assert np.abs(source[:2] / source[2] - result[rows, columns, :2].T).max() < 0.502


def test_transforms_start_from_the_upright_image_and_follow_the_results():
    exif = Image.Exif()
    exif[0x0112] = 6
    sources = [encode(picture(16, 32), exif=exif), b"", picture(8, 8)]
    pipe = pxl.Pipeline([pxl.Resize((64, 64))])
    turned, small = np.diag([4.0, 2, 1]), np.diag([8.0, 8, 1])
    assert_same(pipe.batch(sources, "mark").transforms, [turned, np.eye(3), small])
    assert_same(pipe.batch(sources, "skip").transforms, [turned, small])
    assert pipe.batch([]).transforms.shape == (0, 3, 3)


def test_jitter_takes_every_order_about_as_often():
    image = noise((8, 8, 3))
    steps = [
        pxl.AdjustBrightness(1.5),
        pxl.AdjustContrast(0.7),
        pxl.AdjustSaturation(1.8),
        pxl.AdjustHue(0.2),
    ]
    orders = {pxl.Pipeline(order)(image).tobytes() for order in itertools.permutations(steps)}
    jitter = pxl.ColorJitter(*((step.factor, step.factor) for step in steps))
    seen = Counter(
        result.tobytes() for result in pxl.Pipeline([jitter], seed=0).batch([image] * 4800).images
    )
    assert seen.keys() == orders
    assert len(orders) == 24
    assert 150 < min(seen.values()) <= max(seen.values()) < 250


def test_jitter_of_nothing_changes_nothing():
    assert_same(pxl.Pipeline([pxl.ColorJitter(hue=(0, 0))])(picture()), picture())


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_random_grayscale_keeps_the_channels(channels):
    image = noise((9, 40, channels))
    expected = image.copy()
    expected[..., : 3 if channels > 2 else 1] = pxl.grayscale(to_pillow(image))[..., None]
    result = pxl.Pipeline([pxl.RandomGrayscale(1)])(to_pillow(image))
    assert_same(np.atleast_3d(result), expected)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_erasing_follows_to_tensor(dtype, device_or_cpu):
    image, value = picture(), np.array([-9, 8.5, 7], dtype)[:, None, None]
    steps = [pxl.ToTensor(MEAN, STD, dtype=dtype), pxl.RandomErasing(1, value=value.ravel())]
    out = np.empty((3, 96, 128), dtype)
    pxl.Pipeline(steps, device=device_or_cpu, seed=0)(image, index=0, out=out)
    rows, columns = np.nonzero(out[0] == -9)
    expected = pxl.to_tensor(image, MEAN, STD, dtype=dtype)
    expected[:, rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] = value
    assert_same(out, expected)


def test_erasing_with_noise_is_standard_normal():
    step = pxl.RandomErasing(1, (0.8, 0.8), (1, 1), "random")
    result = pxl.Pipeline([step], seed=0)(np.full((400, 400, 3), 99, np.float32))
    drawn = result[result[..., 0] != 99]
    assert drawn.shape == (358 * 358, 3)
    np.testing.assert_allclose(np.cov(drawn.T), np.eye(3), atol=0.015)
    np.testing.assert_allclose(np.quantile(drawn, [0.025, 0.5, 0.841]), [-1.96, 0, 1], atol=0.015)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (3, 40)])
def test_tiny_images_take_any_draw(shape):
    steps = [pxl.RandomPerspective(1, 1), *AUGMENTATIONS[1:]]
    assert pxl.Pipeline(steps, seed=0).batch([noise((*shape, 3))] * 200).images.shape == (
        200,
        *shape,
        3,
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pxl.RandomCrop(8, (1, 2, 3)), "padding is .1, 2, 3.; it must be 0, 1, 2 or 4"),
        (lambda: pxl.RandomCrop(8, -1), "padding has -1"),
        (lambda: pxl.Pipeline([pxl.RandomCrop(200)])(picture()), "only 96x128; set pad_if_needed"),
        (lambda: pxl.ColorJitter(-0.1), "brightness is -0.1; as one number it must be 0 or more"),
        (lambda: pxl.ColorJitter(contrast=(2, 1)), "contrast has the range .2, 1."),
        (lambda: pxl.ColorJitter(hue=0.7), "hue is 0.7"),
        (lambda: pxl.RandomRotation(None), "degrees is empty; it must be 1 or 2"),
        (lambda: pxl.RandomAffine(0, (0, 2)), "translate is 2"),
        (lambda: pxl.RandomAffine(0, scale=(0, 2)), "scale has 0; it must be positive"),
        (lambda: pxl.RandomPerspective(2), "distortion_scale is 2"),
        (lambda: pxl.RandomErasing(value="noise"), "value is 'noise'.* or 'random'"),
        (lambda: pxl.Pipeline([pxl.RandomErasing(0, value=0.5)])(picture()), "value is 0.5"),
        (
            lambda: pxl.Pipeline([pxl.ToTensor(), pxl.RandomErasing(), pxl.Flip()]),
            "but flip follows",
        ),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pxl.InvalidArgument, match=message):
        call()
