"""Encoded pictures: finding their bytes, and telling whether the stock code reads them as we do."""

import base64
import binascii
import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any

from .._errors import DecodeError, InvalidArgument, LimitError, file_error
from .._files import FileInfo

# For these, Pixlane and both back ends have the same decoders.
_FORMATS = ("jpeg", "png", "webp", "bmp", "gif", "pnm", "tiff")
_COLOURS = ("gray", "gray+alpha", "rgb", "rgba", "palette", "ycbcr")
_LONGEST_SHOWN = 200
_ORIENTATION_TAG = 274


def as_file(image: Any) -> Any:
    """Return a path or encoded bytes if that is what an image is, and otherwise None."""
    if isinstance(image, (bytes, bytearray, memoryview)):
        return bytes(image)
    if isinstance(image, os.PathLike):
        return os.fspath(image)
    if not isinstance(image, str):
        return None
    if image[:5].lower() == "data:":
        kind, _, text = image.partition(",")
        if not kind.lower().endswith(";base64"):
            raise InvalidArgument("a data: URL must be in base64")
    elif "://" in image[:32]:  # It is not shown, since it may hold a password.
        raise InvalidArgument("the image is a URL; fetch it yourself, and pass its bytes")
    elif os.path.isfile(image):
        return image
    elif "." in image[-_LONGEST_SHOWN:] or not image:  # Base64 has no dots.
        raise file_error(2, image[:_LONGEST_SHOWN])
    else:
        text = image
    try:
        return base64.b64decode(text)
    except (binascii.Error, ValueError) as error:
        raise InvalidArgument(f"the image is neither a file nor base64: {error}") from None


def as_text(file: Any) -> str:
    """Return a file as the stock code takes it."""
    return file if isinstance(file, str) else base64.b64encode(file).decode()


@contextlib.contextmanager
def with_own_errors(file: Any) -> Iterator[None]:
    """Raise Pixlane's errors for those of another library's decoder."""
    name = file if isinstance(file, str) else "<bytes>"
    try:
        yield
    except Exception as error:
        is_bomb = "decompression bomb" in str(error)
        # For base64, Transformers quotes the whole text.
        reason = str(error).rpartition("Failed with ")[2][:_LONGEST_SHOWN]
        raise (LimitError if is_bomb else DecodeError)(f"{name}: {reason}") from None


def _pillows_info(file: Any) -> dict[Any, Any]:
    given = file if isinstance(file, str) else io.BytesIO(file)
    with with_own_errors(file), sys.modules["PIL.Image"].open(given) as image:
        return dict(image.info)


def turns_alike(file: Any, header: FileInfo, is_pil: bool) -> bool:
    """The torchvision back end does not read an orientation that is only in XMP."""
    if is_pil or header.orientation == 1 or header.format not in ("jpeg", "png", "webp"):
        return True
    exif, data = sys.modules["PIL.Image"].Exif(), _pillows_info(file).get("exif", b"")
    with with_own_errors(file):
        exif.load(data)
        return bool(exif.get(_ORIENTATION_TAG) == header.orientation)


def decodes_alike(file: Any, header: FileInfo, is_pil: bool) -> bool:
    """Return whether a back end reads a file as a pipeline does."""
    if header.pages > 1 and header.format not in ("jpeg", "png", "tiff") and not is_pil:
        raise InvalidArgument(
            f"the file has {header.pages} frames, and the torchvision back end would take each "
            "for a picture; pass the one that you mean, such as pixlane.read(file)"
        )
    if header.format not in _FORMATS or header.colour not in _COLOURS or header.depth > 8:
        return False
    if not is_pil:  # It shows a GIF's background where that is transparent.
        return header.format != "gif" and turns_alike(file, header, is_pil)
    # It may lay a file on white if that has a transparent colour, though never for alpha.
    return header.format == "jpeg" or "transparency" not in _pillows_info(file)
