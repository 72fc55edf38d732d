"""Judging a halftone, which unlike the operators takes two images."""

import numpy as np

from . import _core
from ._types import ImageLike


def halftone_quality(
    image: ImageLike, halftone: ImageLike, *, device: str | None = None
) -> tuple[float, float]:
    """Return the mean structural similarity, and the PSNR of the blurred tones in decibels.

    More is better for both. Judge by both, since a plain threshold wins on the first alone.

    Args:
        image: The picture, at least 11x11. Colour is compared as gray, on white paper.
        halftone: Its dots, of the same height and width. In an array of bool, true is white.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the image lives.
    """
    if isinstance(halftone, np.ndarray) and halftone.dtype == np.bool_:
        halftone = np.where(halftone, np.uint8(255), np.uint8(0))
    return _core.halftone_quality(image, halftone, device)
