"""Sharpness, integral images and prefix sums."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch

import pixlane as pxl
from harness import Array, Rival, Row, equal, into

SCANNED = 2**24
SCAN_ROUNDS = 7


def _close(tolerance: float) -> Any:
    return lambda ours, theirs: np.testing.assert_allclose(ours, np.asarray(theirs), rtol=tolerance)


def _sharpness(gray: Array) -> Iterator[Row]:
    def opencv(image: Array, depth: int, target: float | None) -> Rival:
        laplacian = cv2.Laplacian(image, depth)

        def run() -> float:
            cv2.Laplacian(image, depth, laplacian)
            return float(cv2.meanStdDev(laplacian[1:-1, 1:-1])[1].item() ** 2)

        return Rival("OpenCV's Laplacian and meanStdDev", run, target, _close(1e-5))

    yield Row(
        "sharpness, laplacian_variance",
        partial(pxl.sharpness, gray, "laplacian_variance"),
        [opencv(gray, cv2.CV_16S, 8)],
        gray,
    )
    for image in (gray.astype(np.uint16) * 257, gray.astype(np.float32) / 255):
        yield Row(
            f"sharpness {image.dtype}, laplacian_variance",
            partial(pxl.sharpness, image, "laplacian_variance"),
            [opencv(image, cv2.CV_32F, None)],
            image,
        )
    yield Row("sharpness, robust", partial(pxl.sharpness, gray, "robust"), [], gray)


def _integral(name: str, image: Array, dtype: Any) -> Row:
    """OpenCV has no int64, so the default meets its float64, which is as wide."""
    depth, its_type = (cv2.CV_32S, "int32") if dtype == "int32" else (cv2.CV_64F, "float64")
    theirs = into(partial(cv2.integral, image, sdepth=depth), "sum")
    return Row(
        f"integral of {name}, {dtype}",
        into(partial(pxl.integral, image, dtype=dtype)),
        [Rival(f"OpenCV in {its_type}", theirs, 1 if dtype == its_type else None, _close(1e-12))],
        theirs(),
    )


def _numpy_segmented(values: Array, heads: Array, out: Array) -> Array:
    """Take each segment's total from the next one's head, so that one cumsum does the rest."""
    starts = np.flatnonzero(heads)
    np.copyto(out, values)
    out[starts[1:]] -= np.add.reduceat(values, starts, dtype=values.dtype)[:-1]
    return np.cumsum(out, dtype=out.dtype, out=out)


def _scans(dtype: str) -> Iterator[Row]:
    # Small whole numbers of both signs keep every sum exact, in any order.
    random = np.random.default_rng(0)
    values = random.integers(-9, 10, SCANNED).astype(dtype)
    heads = random.random(SCANNED) < 0.01
    heads[0] = True
    tensor = torch.from_numpy(values)
    yield Row(
        f"scan of 16M {dtype}",
        into(partial(pxl.scan, values)),
        [
            Rival("NumPy", into(partial(np.cumsum, values, dtype=dtype)), 1.3, equal),
            Rival(
                "PyTorch", into(partial(torch.cumsum, tensor, 0, dtype=tensor.dtype)), 1.3, equal
            ),
        ],
        values,
        rounds=SCAN_ROUNDS,
    )
    yield Row(
        f"segmented scan of 16M {dtype}",
        into(partial(pxl.scan, values, heads)),
        [Rival("NumPy", partial(_numpy_segmented, values, heads, values.copy()), 3, equal)],
        values,
        rounds=SCAN_ROUNDS,
    )


def rows(photo: Array) -> Iterator[Row]:
    """Yield the rows. `photo` is RGB, of any size."""
    colour = pxl.resize(photo, (1080, 1920))
    gray = pxl.grayscale(colour)
    yield from _sharpness(gray)
    for name, image in (("gray", gray), ("RGB", colour)):
        for dtype in ("int32", "float64", "int64"):
            yield _integral(name, image, dtype)
    yield _integral("float32 gray", gray.astype(np.float32) / 255, "float64")
    for dtype in ("int32", "int64", "float32"):
        yield from _scans(dtype)
