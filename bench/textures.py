"""Local binary patterns."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image
from skimage.feature import local_binary_pattern

import pixlane as pxl
from harness import Array, Rival, Row, equal, within

ROUNDS = 5
PICTURES = 16
Compat = Literal["exact", "skimage"]
COMPATS: tuple[Compat, ...] = ("exact", "skimage")


def _mostly_equal(ours: list[Array], theirs: list[Array]) -> None:
    """Exact codes differ at the border and at some ties."""
    for a, b in zip(ours, theirs, strict=True):
        if np.mean(a[3:-3, 3:-3] != b[3:-3, 3:-3]) > 0.05:
            raise AssertionError("the codes differ")


def _all_equal(ours: list[Array], theirs: list[Array]) -> None:
    for a, b in zip(ours, theirs, strict=True):
        equal(a, b)


def _codes(
    name: str, grays: list[Array], scale: tuple[int, int], method: Any, compat: Compat, target: Any
) -> Row:
    check = _all_equal if compat == "skimage" else _mostly_equal
    rival: Any = local_binary_pattern
    return Row(
        f"lbp {name}{scale}, {method}, {compat}",
        lambda: [pxl.lbp(gray, *scale, method, compat=compat) for gray in grays],
        [Rival("scikit-image", lambda: [rival(g, *scale, method) for g in grays], target, check)],
        grays[0],
        len(grays),
        ROUNDS,
    )


def stock_histogram(path: Path) -> Array:
    """Return what Pillow and scikit-image make of a file."""
    with Image.open(path) as image:
        gray = np.asarray(image.convert("L"))
    rival: Any = local_binary_pattern
    counts = np.bincount(rival(gray, 8, 1, "uniform").astype(np.uint8).ravel(), minlength=10)
    return (counts / gray.size).astype(np.float32)


def _each(function: Any, files: list[Path]) -> list[Array]:
    return [function(path) for path in files]


def rows(files: list[Path]) -> Iterator[Row]:
    """Yield the rows. Ties are part of the work, so the pictures keep their own pixels."""
    grays = [pxl.read(path, "gray") for path in files[:PICTURES]]
    for scale, targets in {(8, 1): (100, 60), (16, 2): (58, 58), (24, 3): (35, 35)}.items():
        for compat, target in zip(COMPATS, targets, strict=True):
            yield _codes("", grays, scale, "uniform", compat, target)
    yield _codes("", grays, (8, 1), "var", "skimage", None)
    deep = [gray.astype(np.uint16) * 257 for gray in grays]
    yield _codes("uint16 ", deep, (8, 1), "uniform", "exact", None)
    for compat in COMPATS:
        pipe = pxl.Pipeline([pxl.Decode(orient=False), pxl.LbpHistogram(compat=compat)], threads=1)
        stock = partial(_each, stock_histogram, files)
        yield Row(
            f"lbp_histogram of JPEG files, {compat}",
            partial(_each, pipe, files),
            [
                Rival("Pillow with scikit-image", stock, 12, within(0.1 * (compat == "exact"))),
                Rival("Pixlane's decode alone", partial(_each, pxl.read, files), at_most=True),
            ],
            grays[0],
            len(files),
            2 * ROUNDS,
        )
