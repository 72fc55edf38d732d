"""Describing and writing image files. `read` is generated, with the operators."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from . import _core
from ._errors import InvalidArgument, whole_number
from ._types import Encoded, ImageLike, Palette, Path


@dataclass(frozen=True)
class FileInfo:
    """What a file's header says.

    Attributes:
        format: "jpeg", "png", "webp", "tiff", "bmp", "pnm", "gif" or "npy", judged by content.
        height: As `read` returns it, after orientation.
        width: Likewise.
        channels: As stored; a palette is one channel.
        depth: Bits per stored channel.
        colour: "gray", "gray+alpha", "rgb", "rgba", "palette", "ycbcr", "cmyk" or "ycck".
        orientation: The EXIF code, 1 to 8.
    """

    format: str
    height: int
    width: int
    channels: int
    depth: int
    colour: str
    orientation: int


def info(source: Encoded) -> FileInfo:
    """Describe a path or encoded bytes without decoding the pixels."""
    return FileInfo(*_core.info(source))


def checked_write_options(quality: Any, dpi: Any) -> tuple[int | None, float | None]:
    """Return the two as the native module takes them, or raise `InvalidArgument`."""
    if dpi is not None and not isinstance(dpi, Real):
        raise InvalidArgument(f"dpi is {dpi!r}; it must be a number")
    return (
        None if quality is None else whole_number("quality", quality, 1, 100),
        None if dpi is None else float(dpi),
    )


def write(
    path: Path,
    image: ImageLike,
    quality: int | None = None,
    dpi: float | None = None,
    *,
    levels: int | None = None,
    palette: Palette | None = None,
    polarity: Literal["black_is_one", "white_is_one"] | None = None,
    bit_order: Literal["msb_first", "lsb_first"] | None = None,
) -> None:
    """Write an image file, in the format of its extension. It appears whole or not at all.

    Args:
        path: The JPEG, PNG, WebP, TIFF, BMP, PNM or .npy file to create or replace; or .raw or
            .bin, for a halftone's packed bits.
        image: TIFF and .npy hold any image. The others refuse what they cannot hold.
        quality: 1 to 100. Without it, JPEG has 95 and WebP is lossless.
        dpi: The resolution, for JPEG, PNG, TIFF, BMP and PBM.
        levels: For a halftone, as it was made. A PNG then takes the fewest bits that it can, and
            a TIFF of two levels is Group 4.
        palette: The same, for one that was made with a palette.
        polarity: For raw bits and Group 4. The default is "black_is_one".
        bit_order: Likewise: where in a byte its leftmost pixel is. The default is "msb_first".
    """
    quality, dpi = checked_write_options(quality, dpi)
    halftone = (levels, palette, polarity, bit_order)
    _core.write(path, image, quality, dpi, halftone)
