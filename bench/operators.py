"""Single operators, each against the library that it reproduces."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
import torch
from PIL import Image
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional

import others
import pixlane as pxl
from harness import Array, Rival, Row, equal, into, within
from others import by_kornia, by_simd, by_vips

OPENCV_FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "bicubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}


def _resize(
    image: Array, size: tuple[int, int], filter: str, compat: str, target: float | None
) -> Row:
    more = []
    if compat == "pillow":
        run = partial(Image.fromarray(image).resize, size[::-1], Image.Resampling[filter.upper()])
        rival = Rival("Pillow", run, target, equal if image.dtype == np.uint8 else within(1e-3))
        more = others.antialiased(image, size, filter)
    elif compat == "opencv":
        call = partial(cv2.resize, image, size[::-1], interpolation=OPENCV_FILTERS[filter])
        exact = filter != "bicubic" and image.dtype == np.uint8
        rival = Rival("OpenCV", into(call, "dst"), target, equal if exact else within(1))
        if filter != "area" and image.dtype == np.uint8:
            more = by_kornia("resize", image, size, filter, False)
    else:
        tensor = torch.from_numpy(image).permute(2, 0, 1)
        rival = Rival(
            "torchvision",
            partial(functional.resize, tensor, list(size), InterpolationMode(filter)),
            target,
            lambda ours, theirs: equal(ours, theirs.permute(1, 2, 0)),
        )
    kind = " gray" * (image.ndim == 2) + f" {image.dtype}" * (image.dtype != np.uint8)
    sizes = f"{image.shape[1]}x{image.shape[0]} to {size[1]}x{size[0]}"
    ours = into(partial(pxl.resize, image, size, filter, compat=compat))  # type: ignore[arg-type]
    return Row(
        f"resize{kind} {sizes}, {rival.name}'s {filter}",
        ours,
        [rival, *more],
        max(image, ours(), key=np.size),
    )


def resize_rows(photo: Array) -> Iterator[Row]:
    """Yield the rows of resizes, each with the `compat` of its first rival."""
    large, small = (pxl.resize(photo, size, "lanczos") for size in ((1080, 1920), (375, 500)))
    for image, size in ((large, (224, 224)), (small, (256, 341))):
        for filter in ("bilinear", "bicubic"):
            for compat, target in (("pillow", 4), ("torchvision_tensor", 1.2), ("opencv", 1)):
                yield _resize(image, size, filter, compat, target)
    yield _resize(large, (224, 224), "lanczos", "pillow", None)
    yield _resize(large, (224, 224), "area", "opencv", None)
    yield _resize(large, (540, 960), "area", "opencv", None)
    yield _resize(large, (720, 1280), "nearest", "opencv", None)
    yield _resize(small, (1080, 1440), "bilinear", "opencv", None)
    for image in (large, pxl.grayscale(large)):
        yield _resize(image.astype(np.uint16) * 257, (720, 1280), "bilinear", "opencv", None)
        yield _resize(image.astype(np.float32), (720, 1280), "bilinear", "opencv", None)
        yield _resize(image.astype(np.uint16) * 257, (540, 960), "area", "opencv", 1.2)
        yield _resize(image.astype(np.float32), (540, 960), "area", "opencv", 1.2)


def _large_rows(image: Array) -> Iterator[Row]:
    blob = partial(cv2.dnn.blobFromImage, image, 1 / 255)
    yield Row(
        "to_tensor",
        into(partial(pxl.to_tensor, image)),
        [
            Rival(
                "OpenCV blobFromImage", blob, 3, lambda ours, theirs: within(1e-6)(ours, theirs[0])
            ),
        ],
        pxl.to_tensor(image),
    )
    gray = into(partial(cv2.cvtColor, image, cv2.COLOR_RGB2GRAY), "dst")
    yield Row(
        "grayscale",
        into(partial(pxl.grayscale, image, compat="opencv")),
        [
            Rival("OpenCV", gray, 1.7, equal),
            *by_kornia("gray_from_rgb", image),
            *by_simd(image, lambda x: x.convert("L")),
        ],
        image,
    )
    deep = image.astype(np.uint16) * 257
    gray = into(partial(cv2.cvtColor, deep, cv2.COLOR_RGB2GRAY), "dst")
    ours_deep = into(partial(pxl.grayscale, deep, compat="opencv"))
    yield Row("grayscale of uint16", ours_deep, [Rival("OpenCV", gray, 1.2, equal)], deep)
    border = partial(cv2.copyMakeBorder, image, 16, 16, 16, 16)
    moves: list[tuple[str, Callable[..., Array], Callable[..., Array], list[Rival]]] = [
        (
            "flip, horizontal",
            partial(pxl.flip, image),
            partial(cv2.flip, image, 1),
            by_kornia("horizontal_flip", image) + by_vips(image, lambda x: x.fliphor()),
        ),
        (
            "flip, vertical",
            partial(pxl.flip, image, "vertical"),
            partial(cv2.flip, image, 0),
            by_kornia("vertical_flip", image) + by_vips(image, lambda x: x.flipver()),
        ),
        (
            "pad by 16, constant",
            partial(pxl.pad, image, 16, 16, 16, 16),
            partial(border, cv2.BORDER_CONSTANT),
            by_vips(image, lambda x: x.embed(16, 16, 1952, 1112)),
        ),
        (
            "pad by 16, reflect",
            partial(pxl.pad, image, 16, 16, 16, 16, "reflect"),
            partial(border, cv2.BORDER_REFLECT),
            by_vips(image, lambda x: x.embed(16, 16, 1952, 1112, extend="mirror")),
        ),
    ]
    for name, ours, theirs, more in moves:
        opencv = Rival("OpenCV", into(theirs, "dst"), None, equal)
        yield Row(name, into(ours), [opencv, *more], ours(), most_copies=1.5)
    middle = image[40:1040, 460:1460]
    for name, ours in (
        ("crop", partial(pxl.crop, image, 40, 460, 1000, 1000)),
        ("center_crop", partial(pxl.center_crop, image, 1000)),
    ):
        out = middle.copy()
        numpy = Rival(
            "NumPy", partial(np.copyto, out, middle), None, lambda ours, _: equal(ours, middle)
        )
        yield Row(
            f"{name} to 1000x1000",
            into(ours),
            [numpy, *by_kornia("crop", image, 460, 40, 1000, 1000)],
            out,
        )


def _tiny_rows(image: Array) -> Iterator[Row]:
    """Both sides allocate their result here, and are called as a user would call them."""
    calls: list[tuple[str, Callable[[], Array], Callable[[], Array]]] = [
        ("flip", lambda: pxl.flip(image), lambda: cv2.flip(image, 1)),
        (
            "grayscale",
            lambda: pxl.grayscale(image, compat="opencv"),
            lambda: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
        ),
        (
            "pad",
            lambda: pxl.pad(image, 4, 4, 4, 4),
            lambda: cv2.copyMakeBorder(image, 4, 4, 4, 4, cv2.BORDER_CONSTANT),
        ),
        (
            "resize to 24x24",
            lambda: pxl.resize(image, (24, 24), compat="opencv"),
            lambda: cv2.resize(image, (24, 24)),
        ),
        (
            "resize to 16x16",
            lambda: pxl.resize(image, (16, 16), compat="opencv"),
            lambda: cv2.resize(image, (16, 16)),
        ),
    ]
    for name, ours, theirs in calls:
        yield Row(f"32x32 call: {name}", ours, [Rival("OpenCV", theirs, 1, equal)], image)
    blob = Rival("OpenCV", lambda: cv2.dnn.blobFromImage(image, 1 / 255)[0], 1, within(1e-6))
    yield Row("32x32 call: to_tensor", lambda: pxl.to_tensor(image), [blob], image)


def rows(photo: Array) -> Iterator[Row]:
    """Yield the other rows, on versions of one RGB photograph."""
    yield from _large_rows(pxl.resize(photo, (1080, 1920), "lanczos"))
    yield from _tiny_rows(pxl.resize(photo, (32, 32)))
