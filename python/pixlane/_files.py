"""Describing and writing image files, and reading their pages. `read` is generated."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from . import _core
from ._operators import Decode
from ._types import Encoded, ImageLike, Palette, Path, Result

Compression: TypeAlias = Literal["none", "deflate", "lzw", "group4"]
Subsampling: TypeAlias = Literal["4:4:4", "4:2:2", "4:2:0"]


@dataclass(frozen=True)
class FileInfo:
    """What a file's header says.

    Attributes:
        format: "jpeg", "png", "webp", "tiff", "avif", "heic", "bmp", "pnm", "gif" or "npy", judged
            by content.
        height: As `read` returns it, after orientation.
        width: Likewise.
        channels: As stored; a palette is one channel.
        depth: Bits per stored channel.
        colour: "gray", "gray+alpha", "rgb", "rgba", "palette", "ycbcr", "cmyk", "ycck" or "lab".
            Further channels that are not alpha leave it "gray" or "rgb".
        orientation: The EXIF code, 1 to 8.
        alpha: Whether a channel is alpha, or a palette has transparency.
        pages: The pages or frames, not counting previews and a pyramid's levels.
    """

    format: str
    height: int
    width: int
    channels: int
    depth: int
    colour: str
    orientation: int
    alpha: bool = False
    pages: int = 1


def info(source: Encoded) -> FileInfo:
    """Describe a path or encoded bytes without decoding the pixels."""
    return FileInfo(*_core.info(source))


def read_pages(source: Encoded, mode: str = "rgb", **options: Any) -> Iterator[Result]:
    """Return an iterator over a file's pages or frames, which decodes one at a time.

    Args:
        source: A path, encoded bytes or an open file.
        mode: As for `read`.
        **options: The other options of `read`, but for `page`, `out` and `device`.
    """
    pages = _core.PageReader(Decode(mode, **options)._values(), source)  # type: ignore[arg-type]

    # A generator cannot be entered by two threads at once.
    def each() -> Iterator[Result]:
        while (page := pages.next()) is not None:
            yield page

    return each()


def write(
    path: Path,
    image: ImageLike | Iterable[ImageLike],
    quality: int | None = None,
    dpi: float | None = None,
    *,
    levels: int | None = None,
    palette: Palette | None = None,
    polarity: Literal["black_is_one", "white_is_one"] | None = None,
    bit_order: Literal["msb_first", "lsb_first"] | None = None,
    compression: Compression | None = None,
    tile: int | None = None,
    level: int | None = None,
    subsampling: Subsampling | None = None,
    progressive: bool = False,
    colour: str | None = None,
) -> None:
    """Write an image file, in the format of its extension. It appears whole or not at all.

    Args:
        path: The JPEG, PNG, WebP, TIFF, BMP, PNM or .npy file to create or replace; or .raw or
            .bin, for a halftone's packed bits.
        image: TIFF and .npy hold any image. The others refuse what they cannot hold. A list
            or an iterator of images makes a TIFF of pages.
        quality: 1 to 100. Without it, JPEG has 95 and WebP is lossless.
        dpi: The resolution, for JPEG, PNG, TIFF, BMP and PBM.
        levels: For a halftone, as it was made. A PNG then takes the fewest bits that it can, and
            a TIFF of two levels is Group 4.
        palette: The same, for one that was made with a palette.
        polarity: For raw bits and Group 4. The default is "black_is_one".
        bit_order: Likewise: where in a byte its leftmost pixel is. The default is "msb_first".
        compression: For TIFF. The default is Group 4 for two `levels`, and otherwise deflate.
        tile: For TIFF: the side of its tiles, a multiple of 16. Without it, there are strips.
        level: For PNG and deflated TIFF: from 0, the quickest, to 9, the smallest.
        subsampling: For JPEG. The default is "4:2:0".
        progressive: For JPEG.
        colour: What the channels are: "gray", "gray+alpha", "rgb", "rgba", "cmyk" or "lab". Any
            further channels are bands of data. Without it, an array in a TIFF has alpha only if it
            is uint8 with four channels.
    """
    options = {
        "quality": quality,
        "dpi": dpi,
        "levels": levels,
        "palette": palette,
        "polarity": polarity,
        "bit_order": bit_order,
        "compression": compression,
        "tile": tile,
        "level": level,
        "subsampling": subsampling,
        "progressive": progressive,
        "colour": colour,
    }
    if isinstance(image, Iterator):
        _core.write_pages(path, 0, image, options)
    elif isinstance(image, Sequence) and not isinstance(image, (str, bytes, bytearray, memoryview)):
        _core.write_pages(path, len(image), iter(image), options)
    else:
        _core.write(path, image, options)
