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
    """What a file's header says about its picture.

    Attributes:
        format: "jpeg", "png", "webp", "tiff", "avif", "heic", "bmp", "pnm", "gif" or "npy". The
            file's content decides the format, and its name does not.
        height: The height that `read` returns, after it has turned the picture upright.
        width: The width that `read` returns.
        channels: The number of stored channels. A picture with a palette has one.
        depth: The number of bits in each stored channel.
        colour: "gray", "gray+alpha", "rgb", "rgba", "palette", "ycbcr", "cmyk", "ycck" or "lab". A
            file with further bands of data is still "gray" or "rgb".
        orientation: The EXIF orientation, from 1 to 8.
        alpha: Whether the file has an alpha channel, or a palette with transparency.
        pages: The number of pages or frames. Previews and a pyramid's levels do not count.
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
    """Describe an image file without decoding its pixels.

    Args:
        source: A path or encoded bytes.
    """
    return FileInfo(*_core.info(source))


def read_pages(source: Encoded, mode: str = "rgb", **options: Any) -> Iterator[Result]:
    """Return an iterator over a file's pages or frames, which decodes one at a time.

    Args:
        source: A path, encoded bytes or an open file.
        mode: The channels and the depth to return, as for `read`. "native" keeps the file's own.
        **options: Any other options of `read`, except `page`, `out` and `device`.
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
    """Write an image file, in the format that its extension names.

    The file appears complete or not at all.

    Args:
        path: The JPEG, PNG, WebP, TIFF, BMP, PNM or .npy file to create or replace. A .raw or .bin
            file gets a halftone's packed bits.
        image: The image to write. TIFF and .npy hold any image, and the other formats refuse an
            image that they cannot hold. A list or an iterator of images makes a TIFF with a page
            for each image.
        quality: The quality of JPEG and WebP, from 1 to 100. Without it, a JPEG has quality 95 and
            a WebP is lossless.
        dpi: The resolution to record in JPEG, PNG, TIFF, BMP and PBM files.
        levels: The number of grays that a halftone was made with. A PNG then takes the fewest bits
            that it can, and a TIFF of two levels is Group 4.
        palette: The palette that a halftone was made with. It has the same effect as `levels`.
        polarity: Whether a set bit is black or white, in raw bits and Group 4. The default is
            "black_is_one".
        bit_order: Which end of a byte holds its leftmost pixel, in raw bits and Group 4. The
            default is "msb_first".
        compression: The compression of a TIFF. The default is Group 4 for two `levels`, and
            otherwise deflate.
        tile: The side of a TIFF's tiles, which is a multiple of 16. Without it, a TIFF has strips.
        level: How hard to compress a PNG or a deflated TIFF, from 0 (quickest) to 9 (smallest).
        subsampling: The chroma subsampling of a JPEG. The default is "4:2:0".
        progressive: Whether a JPEG is progressive.
        colour: What the channels are: "gray", "gray+alpha", "rgb", "rgba", "cmyk" or "lab". Any
            further channels are bands of data. Without this option, an array in a TIFF has alpha
            only if it is uint8 with four channels.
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
