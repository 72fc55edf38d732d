"""Medians, against OpenCV where it has one, and otherwise SciPy and libvips."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from scipy import ndimage

import pixlane as pxl
from harness import ROUNDS, Array, Rival, Row, equal, into
from others import by_kornia, by_vips


def _name(image: Array, size: int) -> str:
    return f"median {size}x{size}, {'RGB' if image.ndim == 3 else 'gray'} {image.dtype}"


def _against_opencv(image: Array, size: int, target: float | None) -> Row:
    opencv = Rival("OpenCV", into(partial(cv2.medianBlur, image, size), "dst"), target, equal)
    ours = into(partial(pxl.median, image, size))
    more = (
        by_kornia("median_blur", image, size, out=True) if size <= 5 and image.itemsize == 1 else []
    )
    return Row(_name(image, size), ours, [opencv, *more], image, rounds=ROUNDS if size < 7 else 5)


def rows(photo: Array) -> Iterator[Row]:
    """Yield the rows, on versions of one RGB photograph."""
    rgb = pxl.resize(photo, (1080, 1920), "lanczos")
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    for size, target in ((3, 1), (5, 2), (7, 10), (9, 15), (15, 2), (101, None)):
        for image in (gray, rgb):
            yield _against_opencv(image, size, target)

    # Resizing at 16 bits fills the low ones, as a scanner would.
    deep = pxl.resize(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) * np.uint16(257), (1080, 1920))
    floats = deep / np.float32(65535)
    for image in (deep, floats):
        for size in (3, 5):
            yield _against_opencv(image, size, None)
    scipy = partial(ndimage.median_filter, deep, 15, output=deep.copy(), mode="nearest")
    rivals = [Rival("SciPy", scipy, 20, equal), *by_vips(deep, lambda x: x.median(15), equal, 20)]
    yield Row(_name(deep, 15), into(partial(pxl.median, deep, 15)), rivals, deep, rounds=2)
    # The rivals would take minutes.
    for image in (deep, floats):
        for size in (101, 255):
            ours = into(partial(pxl.median, image, size))
            yield Row(_name(image, size), ours, [], image, rounds=3)
