"""Single operators, each against the library that it reproduces."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt
import torch
from PIL import Image
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional

import pixlane as pxl
from harness import Rival, Row, equal, within

Array = npt.NDArray[Any]
OPENCV_FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "bicubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}


def into(call: Callable[..., Array], keyword: str = "out") -> Callable[[], Array]:
    """Return `call` with an output made beforehand."""
    return partial(call, **{keyword: call()})


def copy_of(array: Array, target: float | None = None) -> Rival:
    """Return a plain copy of `array`, as a rival."""
    return Rival("plain copy", partial(np.copyto, array.copy(), array), target, at_most=True)


def _resize(
    image: Array, size: tuple[int, int], filter: str, compat: str, target: float | None
) -> Row:
    rival: Rival
    if compat == "pillow":
        run = partial(Image.fromarray(image).resize, size[::-1], Image.Resampling[filter.upper()])
        rival = Rival("Pillow", run, target, equal if image.dtype == np.uint8 else within(1e-3))
    elif compat == "opencv":
        call = partial(cv2.resize, image, size[::-1], interpolation=OPENCV_FILTERS[filter])
        exact = filter != "bicubic" and image.dtype == np.uint8
        rival = Rival("OpenCV", into(call, "dst"), target, equal if exact else within(1))
    else:
        tensor = torch.from_numpy(image).permute(2, 0, 1)
        rival = Rival(
            "torchvision",
            partial(functional.resize, tensor, list(size), InterpolationMode(filter)),
            target,
            lambda ours, theirs: equal(ours, theirs.permute(1, 2, 0)),
        )
    kind = "" if image.dtype == np.uint8 else f" {image.dtype}"
    return Row(
        f"resize{kind} {image.shape[1]}x{image.shape[0]} to {size[1]}x{size[0]}, {filter}",
        into(partial(pxl.resize, image, size, filter, compat=compat)),  # type: ignore[arg-type]
        [rival, copy_of(image)],
    )


def _resize_rows(large: Array, small: Array) -> Iterator[Row]:
    for image, size in ((large, (224, 224)), (small, (256, 341))):
        for filter in ("bilinear", "bicubic"):
            for compat, target in (("pillow", 4), ("torchvision_tensor", 1.2), ("opencv", 1)):
                yield _resize(image, size, filter, compat, target)
    yield _resize(large, (224, 224), "lanczos", "pillow", None)
    yield _resize(large, (224, 224), "area", "opencv", None)
    yield _resize(large, (540, 960), "area", "opencv", None)
    yield _resize(large, (720, 1280), "nearest", "opencv", None)
    yield _resize(small, (1080, 1440), "bilinear", "opencv", None)
    yield _resize(large.astype(np.uint16) * 257, (720, 1280), "bilinear", "opencv", None)
    yield _resize(large.astype(np.float32), (720, 1280), "bilinear", "opencv", None)


def _large_rows(image: Array) -> Iterator[Row]:
    blob = partial(cv2.dnn.blobFromImage, image, 1 / 255)
    yield Row(
        "to_tensor",
        into(partial(pxl.to_tensor, image)),
        [
            Rival(
                "OpenCV blobFromImage", blob, 3, lambda ours, theirs: within(1e-6)(ours, theirs[0])
            ),
            copy_of(pxl.to_tensor(image)),
        ],
    )
    gray = into(partial(cv2.cvtColor, image, cv2.COLOR_RGB2GRAY), "dst")
    yield Row(
        "grayscale",
        into(partial(pxl.grayscale, image, compat="opencv")),
        [Rival("OpenCV", gray, 1.7, equal), copy_of(image)],
    )
    border = partial(cv2.copyMakeBorder, image, 16, 16, 16, 16)
    moves: list[tuple[str, Callable[..., Array], Callable[..., Array]]] = [
        ("flip, horizontal", partial(pxl.flip, image), partial(cv2.flip, image, 1)),
        ("flip, vertical", partial(pxl.flip, image, "vertical"), partial(cv2.flip, image, 0)),
        (
            "pad by 16, constant",
            partial(pxl.pad, image, 16, 16, 16, 16),
            partial(border, cv2.BORDER_CONSTANT),
        ),
        (
            "pad by 16, reflect",
            partial(pxl.pad, image, 16, 16, 16, 16, "reflect"),
            partial(border, cv2.BORDER_REFLECT),
        ),
    ]
    for name, ours, theirs in moves:
        yield Row(
            name,
            into(ours),
            [copy_of(ours(), 1.5), Rival("OpenCV", into(theirs, "dst"), None, equal)],
        )
    middle = image[40:1040, 460:1460]
    for name, ours in (
        ("crop", partial(pxl.crop, image, 40, 460, 1000, 1000)),
        ("center_crop", partial(pxl.center_crop, image, 1000)),
    ):
        out = middle.copy()
        numpy = Rival(
            "NumPy", partial(np.copyto, out, middle), None, lambda ours, _: equal(ours, middle)
        )
        yield Row(f"{name} to 1000x1000", into(ours), [numpy])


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
        yield Row(f"32x32 call: {name}", ours, [Rival("OpenCV", theirs, 3, equal, at_most=True)])
    blob = Rival(
        "OpenCV", lambda: cv2.dnn.blobFromImage(image, 1 / 255)[0], 3, within(1e-6), at_most=True
    )
    yield Row("32x32 call: to_tensor", lambda: pxl.to_tensor(image), [blob])


def rows(photo: Array) -> Iterator[Row]:
    """Yield the rows, on versions of one RGB photograph."""
    large = pxl.resize(photo, (1080, 1920), "lanczos")
    yield from _resize_rows(large, pxl.resize(photo, (375, 500), "lanczos"))
    yield from _large_rows(large)
    yield from _tiny_rows(pxl.resize(photo, (32, 32)))
