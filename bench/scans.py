"""Threshold and morphology, against OpenCV and scikit-image."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from skimage.filters import threshold_sauvola

import pixlane as pxl
from harness import Array, Rival, Row, equal, into

SHAPES = {"rectangle": cv2.MORPH_RECT, "ellipse": cv2.MORPH_ELLIPSE, "cross": cv2.MORPH_CROSS}
# Each element, and the target on a 1080p frame of bytes.
ELEMENTS = {
    (3, "rectangle"): 1.2,
    (15, "rectangle"): 2,
    (51, "rectangle"): 2,
    (15, "ellipse"): 2,
    (3, "cross"): None,
}


def _morphology(name: str, image: Array, kind: str, *, has_targets: bool) -> Iterator[Row]:
    for (side, shape), target in ELEMENTS.items():
        element = cv2.getStructuringElement(SHAPES[shape], (side, side))
        rival = into(partial(getattr(cv2, name), image, element), "dst")
        yield Row(
            f"{name} {side}x{side} {shape}, {kind}",
            into(partial(getattr(pxl, name), image, side, shape)),
            [Rival("OpenCV", rival, target if has_targets else None, equal)],
            image,
        )


def _thresholds(gray: Array, kind: str, *, has_targets: bool) -> Iterator[Row]:
    result = np.empty_like(gray)

    def otsu() -> Array:
        return cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU, result)[1]

    def sauvola() -> Array:
        return (gray > threshold_sauvola(gray, 51)) * np.uint8(255)  # type: ignore[no-any-return]

    yield Row(
        f"threshold otsu, {kind}",
        into(partial(pxl.threshold, gray)),
        [Rival("OpenCV", otsu, 1.5 if has_targets else None, equal)],
        gray,
    )
    yield Row(
        f"threshold sauvola 51, {kind}",
        into(partial(pxl.threshold, gray, "sauvola", 51)),
        [Rival("scikit-image", sauvola, 30 if has_targets else None, equal)],
        gray,
        rounds=3,
    )


def rows(photo: Array) -> Iterator[Row]:
    """Yield rows for a 1080p frame, for a thumbnail, and for an A4 page at 300 dpi."""
    frame = pxl.resize(photo, (1080, 1920), "bicubic")
    gray = pxl.grayscale(frame)
    for name in ("erode", "dilate"):
        yield from _morphology(name, gray, "gray", has_targets=True)
        yield from _morphology(name, frame, "RGB", has_targets=True)
    yield from _morphology("erode", gray * np.uint16(257), "gray uint16", has_targets=False)
    yield from _morphology("erode", gray / np.float32(255), "gray float32", has_targets=False)
    yield from _thresholds(gray, "gray", has_targets=True)
    yield from _thresholds(gray * np.uint16(257), "gray uint16", has_targets=False)
    for height, width in ((150, 203), (3508, 2480)):
        other = pxl.resize(gray, (height, width), "bicubic")
        yield from _morphology("erode", other, f"gray {width}x{height}", has_targets=False)
        yield from _thresholds(other, f"gray {width}x{height}", has_targets=False)
