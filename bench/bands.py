"""Pictures of 13 bands, and RGBA blurs, against OpenCV."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

import pixlane as pxl
from harness import Array, Rival, Row, alike, equal, into, within

SIDE = 1024
BANDS = 13


def _in_fours(image: Array, angle_degrees: float) -> Array:
    """OpenCV's warps take at most four channels."""
    matrix = cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, angle_degrees, 1)
    parts = [image[..., first : first + 4] for first in range(0, BANDS, 4)]
    return np.dstack([cv2.warpAffine(part, matrix, (SIDE, SIDE)) for part in parts])


def _tensor(image: Array, mean: Array, std: Array) -> Array:
    planes = np.stack(cv2.split(image)).astype(np.float32)
    planes /= 65535
    planes -= mean[:, None, None]
    planes /= std[:, None, None]
    return planes


def rows(photo: Array) -> Iterator[Row]:
    """Yield the rows."""
    colours = pxl.resize(photo, (SIDE, SIDE), "bicubic")
    image = np.dstack([colours[..., c % 3] * np.uint16(c + 4) for c in range(BANDS)])
    mean, std = (np.linspace(0.1, 0.4, BANDS, dtype=np.float32),) * 2
    for name, ours, theirs, check in (
        (
            "resize to 640x640",
            partial(pxl.resize, image, 640, compat="opencv"),
            into(partial(cv2.resize, image, (640, 640)), "dst"),
            within(1),
        ),
        (
            "resize to 1536x1536",
            partial(pxl.resize, image, 1536, compat="opencv"),
            into(partial(cv2.resize, image, (1536, 1536)), "dst"),
            within(1),
        ),
        ("flip", partial(pxl.flip, image), into(partial(cv2.flip, image, 1), "dst"), equal),
        (
            "pad",
            partial(pxl.pad, image, 8, 8, 8, 8, "reflect"),
            into(partial(cv2.copyMakeBorder, image, 8, 8, 8, 8, cv2.BORDER_REFLECT), "dst"),
            equal,
        ),
        (
            "rotate, bilinear",
            partial(pxl.rotate, image, 30, "bilinear"),
            partial(_in_fours, image, 30),
            alike,
        ),
        (
            "gaussian_blur 9x9",
            partial(pxl.gaussian_blur, image, 1.5, 9),
            into(partial(cv2.GaussianBlur, image, (9, 9), 1.5), "dst"),
            within(1),
        ),
        (
            "median 3x3",
            partial(pxl.median, image, 3),
            into(partial(cv2.medianBlur, image, 3), "dst"),
            equal,
        ),
        (
            "to_tensor",
            partial(pxl.to_tensor, image, mean.tolist(), std.tolist()),
            partial(_tensor, image, mean, std),
            equal,
        ),
    ):
        rival = Rival("OpenCV", theirs, None, check)
        yield Row(f"{name}, {BANDS} bands of uint16", into(ours), [rival], image, rounds=10)

    opaque = np.dstack([colours, np.full((SIDE, SIDE), 255, np.uint8)])
    unweighted = into(partial(cv2.GaussianBlur, opaque, (9, 9), 1.5), "dst")
    yield Row(
        "gaussian_blur 9x9, bands weighted by alpha",
        into(partial(pxl.gaussian_blur, opaque, 1.5, 9)),
        [Rival("OpenCV, which ignores alpha", unweighted, None, within(2))],
        opaque,
    )
