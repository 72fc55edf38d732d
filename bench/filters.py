"""Convolutions and enhancements, against OpenCV."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

import pixlane as pxl
from harness import Array, Rival, Row, alike, equal, into, within
from others import by_dali, by_kornia, by_simd, by_vips

PAPER_SIZE = (3241, 3685)


def _kind(image: Array) -> str:
    return ("gray" if image.ndim == 2 else "RGB") + (
        "" if image.itemsize == 1 else f" {image.dtype}"
    )


def _weights(rows: int, columns: int) -> Array:
    values = np.random.default_rng(rows + columns).random((rows, columns), np.float32)
    return values / values.sum()  # type: ignore[no-any-return]


def _convolutions(image: Array) -> Iterator[Row]:
    target = {"uint8": 2, "float32": 1}.get(image.dtype.name)
    check = within(1e-2 if image.dtype == np.float32 else 1)
    for rows, columns in ((1, 5), (5, 1), (1, 15), (15, 1), (5, 5), (15, 15)):
        kernel = _weights(rows, columns)
        rivals = [
            Rival("OpenCV", into(partial(cv2.filter2D, image, -1, kernel), "dst"), target, check)
        ]
        if min(rows, columns) == 1:
            taps = (kernel, np.ones(1)) if rows == 1 else (np.ones(1), kernel)
            call = partial(cv2.sepFilter2D, image, -1, *(each.astype(np.float32) for each in taps))
            rivals.append(Rival("OpenCV sepFilter2D", into(call, "dst"), target, check))
        step = pxl.Pipeline([pxl.Filter2D(kernel)])
        yield Row(
            f"filter2d {rows}x{columns}, {_kind(image)}", into(partial(step, image)), rivals, image
        )
    for side in (63, 127) if image.ndim == 2 else ():
        kernel = _weights(side, side)
        opencv = into(partial(cv2.filter2D, image, -1, kernel), "dst")
        ours = into(partial(pxl.Pipeline([pxl.Filter2D(kernel)]), image))
        name = f"filter2d {side}x{side}, {_kind(image)}"
        yield Row(name, ours, [Rival("OpenCV", opencv, 1, check)], image, rounds=3)
    for side in (5, 15):
        along, down = _weights(1, side), _weights(side, 1)
        call = partial(cv2.sepFilter2D, image, -1, along, down)
        yield Row(
            f"separable_filter {side}x{side}, {_kind(image)}",
            into(partial(pxl.separable_filter, image, along, down)),
            [Rival("OpenCV", into(call, "dst"), target, check)],
            image,
        )


def _other_gaussians(image: Array, side: int) -> list[Rival]:
    """The window of libvips ends at `min_ampl` of the middle weight. Its rounding darkens."""
    sigma = side / 6
    least = np.exp(-((side / 2 / sigma) ** 2) / 2)
    return [
        *by_kornia("gaussian_blur", image, (side, side), (sigma, sigma)),
        *by_vips(image, lambda x: x.gaussblur(sigma, min_ampl=least), partial(alike, levels=4)),
        *by_dali([image], lambda fn, x: fn.gaussian_blur(x, sigma=sigma, window_size=side)),
    ]


def _other_boxes(image: Array, side: int) -> list[Rival]:
    return [
        *(by_kornia("box_blur", image, (side, side)) if side < 100 else []),  # Then it is wrong.
        *by_simd(image, lambda x: x._new(x.im.box_blur((side // 2, side // 2)))),
    ]


def _blurs(image: Array) -> Iterator[Row]:
    check = {"uint8": equal, "uint16": within(2)}.get(image.dtype.name, within(1e-2))
    is_rgb = image.ndim == 3
    for side in (3, 5, 15, 31):
        call = partial(cv2.GaussianBlur, image, (side, side), side / 6)
        yield Row(
            f"gaussian_blur {side}, {_kind(image)}",
            into(partial(pxl.gaussian_blur, image, side / 6, side)),
            [
                Rival("OpenCV", into(call, "dst"), 1.3, check),
                *(_other_gaussians(image, side) if is_rgb else []),
            ],
            image,
        )
    for side in (3, 5, 15, 31, 101):
        call = partial(cv2.blur, image, (side, side))
        yield Row(
            f"box_blur {side}, {_kind(image)}",
            into(partial(pxl.box_blur, image, side)),
            [
                Rival("OpenCV", into(call, "dst"), 1.3, check),
                *(_other_boxes(image, side) if is_rgb else []),
            ],
            image,
        )


def local_enhance_by_opencv(image: Array, window: int) -> Callable[[], Array]:
    """Return the default rule as OpenCV's calls, with every array made beforehand."""
    means, squares = (np.empty(image.shape, np.float32) for _ in range(2))
    chosen, faint, brighter, result = (np.empty_like(image) for _ in range(4))
    size, border = (window, window), cv2.BORDER_REPLICATE

    def run() -> Array:
        mean, deviation = (value.item() for value in cv2.meanStdDev(image))
        cv2.boxFilter(image, cv2.CV_32F, size, means, borderType=border)
        cv2.sqrBoxFilter(image, cv2.CV_32F, size, squares, borderType=border)
        cv2.inRange(means, (0,), (0.4 * mean,), chosen)
        cv2.subtract(squares, cv2.multiply(means, means, means), squares)
        cv2.inRange(squares, ((0.02 * deviation) ** 2,), ((0.4 * deviation) ** 2,), faint)
        cv2.bitwise_and(chosen, faint, chosen)
        cv2.convertScaleAbs(image, brighter, 4)
        np.copyto(result, image)
        return cv2.copyTo(brighter, chosen, result)

    return run


def _nearly_all_equal(ours: Array, theirs: Array) -> None:
    """OpenCV's floats may put a window that is on a bound on its other side."""
    if np.mean(ours != theirs) > 1e-3:
        raise AssertionError("the results differ")


def enhancement_rows(photo: Array) -> Iterator[Row]:
    """Yield the rows of histograms and enhancements."""
    gray = pxl.grayscale(pxl.resize(photo, (1080, 1920), "bicubic"))
    count = partial(cv2.calcHist, [gray], [0], None, [256], [0, 256])
    yield Row(
        "histogram, gray",
        into(partial(pxl.histogram, gray)),
        [
            Rival(
                "OpenCV", into(count, "hist"), 1, lambda ours, theirs: equal(ours, theirs.ravel())
            ),
            *by_kornia("compute_histogram", gray, 256),
            *by_vips(gray, lambda x: x.hist_find()),
        ],
        gray,
    )
    yield Row(
        "equalize, gray",
        into(partial(pxl.equalize, gray)),
        [
            Rival("OpenCV", into(partial(cv2.equalizeHist, gray), "dst"), 1, equal),
            *by_kornia("equalize_hist", gray),
            *by_vips(gray, lambda x: x.hist_equal()),
        ],
        gray,
    )
    for image in (gray, gray.astype(np.uint16) * 257):
        call = partial(cv2.createCLAHE(2, (8, 8)).apply, image)
        yield Row(
            f"clahe, {_kind(image)}",
            into(partial(pxl.clahe, image)),
            [
                Rival("OpenCV", into(call, "dst"), 1.3, equal if image is gray else None),
                *(by_kornia("clahe", gray, 2, out=True) if image is gray else []),
            ],
            image,
        )
    large = pxl.resize(gray, PAPER_SIZE, "bicubic")
    for window in (3, 15, 101):
        rival = local_enhance_by_opencv(large, window)
        yield Row(
            f"local_enhance {window}, gray 3241x3685",
            into(partial(pxl.local_enhance, large, window)),
            [Rival("OpenCV's calls", rival, 3.5 if window <= 15 else None, _nearly_all_equal)],
            large,
            rounds=10,
        )


def rows(photo: Array) -> Iterator[Row]:
    """Yield each row, on `photo` at 1920x1080."""
    rgb = pxl.resize(photo, (1080, 1920), "bicubic")
    gray = pxl.grayscale(rgb)
    for image in (gray, rgb, gray.astype(np.uint16) * 257, gray.astype(np.float32)):
        yield from _convolutions(image)
        yield from _blurs(image)
