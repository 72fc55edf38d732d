"""Today's training recipes, from JPEG bytes to their results, and the functions in them."""

import io
import os
import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import timm.data
import torch
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from torchvision import transforms, tv_tensors
from torchvision.transforms import InterpolationMode, v2

import pixlane as pxl
from harness import Array, Rival, Row, alike, each, equal, into
from others import MEAN, STD

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
import albumentations

TENSOR = np.ones((3, 224, 224), np.float32)
ROUNDS = 8
Sample = tuple[bytes, Any]


def _opened(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data))
    return image if image.mode == "RGB" else image.convert("RGB")


def _seeded(work: Callable[[Any], Any], inputs: list[Any]) -> Callable[[], Any]:
    """Return a run that draws alike each time, so that its best turn is not its luckiest."""

    def run() -> Any:
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002 - timm draws from NumPy's global generator.
        torch.default_generator.manual_seed(0)
        return each(work, inputs)()

    return run


def _indexed(work: Callable[..., Any], inputs: list[Any]) -> Callable[[], Any]:
    return each(lambda pair: work(pair[1], index=pair[0]), list(enumerate(inputs)))


def _same_shapes(ours: Any, theirs: Any) -> None:
    """The two draw from different generators."""
    for one, other in zip(ours, theirs, strict=True):
        equal(one.shape, other.shape)


def _recipe_row(name: str, stock: Any, pipe: pxl.Pipeline, files: list[bytes], aim: float) -> Row:
    rival = Rival("stock", _seeded(lambda data: stock(_opened(data)), files), aim, _same_shapes)
    return Row(name, _indexed(pipe, files), [rival], TENSOR, len(files), ROUNDS)


def _dino_views() -> tuple[Callable[[Any], Any], pxl.Pipeline]:
    """Return DINO's two large and eight small views, as its own code and as Pixlane make them."""
    kinds = [(224, (0.4, 1), 1, 0), (224, (0.4, 1), 0.1, 0.2)] + [(96, (0.05, 0.4), 0.5, 0)] * 8

    def blur(image: Image.Image) -> Image.Image:
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))

    stocks, views = [], []
    for size, scale, blurred, solarized in kinds:
        start = [
            transforms.RandomResizedCrop(size, scale, interpolation=InterpolationMode.BICUBIC),
            transforms.RandomHorizontalFlip(),
            transforms.RandomApply([transforms.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            transforms.RandomGrayscale(0.2),
        ]
        end = [transforms.RandomSolarize(128, solarized)] if solarized else []
        end += [transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
        stocks.append(transforms.Compose([*start, transforms.RandomApply([blur], blurred), *end]))
        before, after = (pxl.Pipeline.from_torchvision(part).steps[1:] for part in (start, end))
        pillows = pxl.RandomApply([pxl.RandomGaussianBlur(compat="pillow")], blurred)
        views.append([*before, pillows, *after])
    pipe = pxl.Pipeline([pxl.Decode(orient=False), pxl.Views(views)], seed=0)
    return lambda image: [stock(image) for stock in stocks], pipe


def _classification_rows(files: list[bytes]) -> Iterator[Row]:
    finish = [transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
    start = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]
    trivial = transforms.TrivialAugmentWide(interpolation=InterpolationMode.BILINEAR)
    simclr = [
        transforms.RandomApply([transforms.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8),
        transforms.RandomGrayscale(0.2),
        transforms.RandomApply([transforms.GaussianBlur(23)], 0.5),
    ]
    timms = timm.data.create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        re_prob=0.25,
        re_mode="pixel",
        interpolation="bicubic",
    )
    reference = transforms.Compose([*start, trivial, *finish, transforms.RandomErasing(0.1)])
    for name, stock, aim in (
        ("timm, with RandAugment and erasing", timms, 3.5),
        ("torchvision's reference, with TrivialAugmentWide", reference, 3.5),
        ("SimCLR, one view", transforms.Compose([*start, *simclr, *finish]), 6),
    ):
        yield _recipe_row(name, stock, pxl.Pipeline.from_torchvision(stock, seed=0), files, aim)
    yield _recipe_row("DINO, 2 + 8 views", *_dino_views(), files[: len(files) // 2 + 1], 6)


def _segmentation_row(files: list[bytes]) -> Row:
    """The masks are palette PNG files of a few regions, as Pascal VOC's are."""
    samples: list[Sample] = []
    for data in files:
        regions = Image.fromarray(pxl.gaussian_blur(pxl.read(data, "gray", orient=False), 12) // 64)
        regions.putpalette(range(12))
        regions.save(png := io.BytesIO(), "PNG", bits=8)
        samples.append((data, png.getvalue()))
    fill = {tv_tensors.Mask: 255, "others": 0}
    stock = v2.Compose(
        [
            v2.RandomResize(260, 1040),
            v2.RandomHorizontalFlip(),
            v2.RandomCrop(480, pad_if_needed=True, fill=fill),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN, STD),
        ]
    )
    pipe = pxl.Pipeline.from_torchvision(stock, seed=0)
    other = albumentations.Compose(
        [
            albumentations.SmallestMaxSize(list(range(260, 1040))),
            albumentations.HorizontalFlip(),
            albumentations.RandomCrop(480, 480, pad_if_needed=True, fill_mask=255),
            albumentations.Normalize(MEAN, STD),
            albumentations.ToTensorV2(),
        ]
    )

    def ours(sample: Sample, index: int) -> Any:
        result = pipe(sample[0], index=index, masks=sample[1])
        return result.image, result.masks

    def by_torchvision(sample: Sample) -> Any:
        return stock(
            _opened(sample[0]), tv_tensors.Mask(np.array(Image.open(io.BytesIO(sample[1]))))
        )

    def by_albumentations(sample: Sample) -> Any:
        image = cv2.imdecode(np.frombuffer(sample[0], np.uint8), cv2.IMREAD_COLOR_RGB)
        result = other(image=image, mask=np.asarray(Image.open(io.BytesIO(sample[1]))))
        return result["image"], result["mask"]

    def all_by_albumentations() -> Any:
        other.set_random_seed(0)
        return each(by_albumentations, samples)()

    rivals = [
        Rival("torchvision", _seeded(by_torchvision, samples), 5, _same_shapes),
        Rival(
            f"Albumentations {albumentations.__version__}", all_by_albumentations, 2, _same_shapes
        ),
    ]
    tensor = np.ones((3, 480, 480), np.float32)
    return Row(
        "Segmentation with a mask", _indexed(ours, samples), rivals, tensor, len(files), ROUNDS
    )


def _detection_row(files: list[bytes]) -> Row:
    stock = v2.Compose(
        [
            v2.RandomShortestSize(list(range(480, 801, 32)), 1333),
            v2.RandomHorizontalFlip(),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.SanitizeBoundingBoxes(),
            v2.ToPureTensor(),
        ]
    )
    pipe = pxl.Pipeline.from_torchvision(stock, seed=0)
    samples: list[Sample] = []
    for data in files:
        width, height = _opened(data).size
        corners = np.sort(np.random.default_rng(0).random((7, 2, 2)), axis=1) * (width, height)
        boxes = tv_tensors.BoundingBoxes(
            np.float32(corners.reshape(7, 4)), format="XYXY", canvas_size=(height, width)
        )
        samples.append((data, {"boxes": boxes, "labels": torch.arange(7)}))

    def same_labels(ours: Any, theirs: Any) -> None:
        equal(ours[1]["labels"], theirs[1]["labels"])

    theirs = _seeded(lambda sample: stock(_opened(sample[0]), sample[1]), samples)
    return Row(
        "Detection with boxes, multi-scale",
        _indexed(lambda sample, index: pipe(*sample, index=index), samples),
        [Rival("torchvision", theirs, 3.5, same_labels)],
        np.ones((3, 640, 853), np.float32),
        len(files),
        ROUNDS,
    )


def recipe_rows(files: list[Path]) -> Iterator[Row]:
    """Yield a row for each recipe. Each file is drawn for four times, to even out the draws."""
    encoded = [file.read_bytes() for file in files[:64]] * 4
    yield from _classification_rows(encoded)
    yield _segmentation_row(encoded)
    yield _detection_row(encoded)


def _mixing_rows(image: Array) -> Iterator[Row]:
    bytes_in = np.stack([pxl.crop(image, 8 * i, 8 * i, 224, 224) for i in range(64)])
    planes = torch.from_numpy(bytes_in).permute(0, 3, 1, 2).contiguous()
    labels = torch.arange(64)
    for ours, theirs in ((pxl.MixUp, v2.MixUp), (pxl.CutMix, v2.CutMix)):
        pipe = pxl.Pipeline([pxl.ToTensor(), ours(1, 1000)], seed=0)
        stock = v2.Compose([v2.ToDtype(torch.float32, scale=True), theirs(num_classes=1000)])
        yield Row(
            f"to_tensor and {ours.__name__}, 64 images of 224x224",
            partial(pipe.batch, bytes_in, labels=labels),
            [Rival("torchvision v2", partial(stock, planes, labels))],
            TENSOR,
            64,
        )


def function_rows(photo: Array) -> Iterator[Row]:
    """Yield a row for each function, on one RGB photograph."""
    image = pxl.resize(photo, (1080, 1920), "lanczos")
    pil, ramp = Image.fromarray(image), np.arange(256, dtype=np.uint8)[None]

    def by_channel(work: Callable[[Array], Any], pixels: Array = image) -> Callable[[], Any]:
        return lambda: cv2.merge([work(plane) for plane in cv2.split(pixels)])

    def opencv(call: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        return into(partial(call, image, *arguments), "dst")

    def row(name: str, ours: Any, pillow: Any, by_opencv: Any, is_quick: bool = False) -> Row:
        """A function that is nearly a copy has the target in copies instead."""
        aim = None if is_quick else 2
        rivals = [
            Rival("Pillow", pillow, aim, equal),
            Rival("OpenCV", by_opencv, aim, partial(alike, levels=5)),
        ]
        return Row(name, into(ours), rivals, image, most_copies=1.5 if is_quick else None)

    yield row(
        "invert",
        partial(pxl.invert, image),
        partial(ImageOps.invert, pil),
        opencv(cv2.bitwise_not),
        True,
    )
    for name, amount in (("posterize", 3), ("solarize", 128)):
        ours = getattr(pxl, name)
        pillow = partial(getattr(ImageOps, name), pil, amount)
        yield row(
            name, partial(ours, image, amount), pillow, opencv(cv2.LUT, ours(ramp, amount)), True
        )
    dull = image // 4 * 3 + 20
    yield row(
        "autocontrast",
        partial(pxl.autocontrast, dull),
        partial(ImageOps.autocontrast, Image.fromarray(dull)),
        by_channel(lambda plane: cv2.normalize(plane, plane, 0, 255, cv2.NORM_MINMAX), dull),
    )
    yield row(
        "equalize, compat pillow",
        partial(pxl.equalize, image, compat="pillow"),
        partial(ImageOps.equalize, pil),
        by_channel(cv2.equalizeHist),
    )
    kernel = np.full((3, 3), -0.7 / 13, np.float32)
    kernel[1, 1] = 1.7 - 0.7 * 5 / 13
    yield row(
        "adjust_sharpness",
        partial(pxl.adjust_sharpness, image, 1.7),
        lambda: ImageEnhance.Sharpness(pil).enhance(1.7),
        opencv(cv2.filter2D, -1, kernel),
    )
    for sigma in (1, 2, 10):
        yield row(
            f"gaussian_blur, compat pillow, sigma {sigma}",
            partial(pxl.gaussian_blur, image, sigma, compat="pillow"),
            partial(pil.filter, ImageFilter.GaussianBlur(sigma)),
            opencv(cv2.GaussianBlur, (0, 0), sigma),
        )
    yield from _mixing_rows(image)
