"""Describing and writing image files. `read` is generated, with the operators."""

from dataclasses import dataclass
from numbers import Real

from . import _core
from ._errors import InvalidArgument, whole_number
from ._types import Encoded, ImageLike, Path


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


def write(
    path: Path, image: ImageLike, quality: int | None = None, dpi: float | None = None
) -> None:
    """Write an image file, in the format of its extension. It appears whole or not at all.

    Args:
        path: The JPEG, PNG, WebP, TIFF, BMP, PNM or .npy file to create or replace.
        image: TIFF and .npy hold any image. The others refuse what they cannot hold.
        quality: 1 to 100. Without it, JPEG has 95 and WebP is lossless.
        dpi: The resolution, for JPEG, PNG, TIFF and BMP.
    """
    if quality is not None:
        quality = whole_number("quality", quality, 1, 100)
    if dpi is not None and not isinstance(dpi, Real):
        raise InvalidArgument(f"dpi is {dpi!r}; it must be a number")
    _core.write(path, image, quality, None if dpi is None else float(dpi))
