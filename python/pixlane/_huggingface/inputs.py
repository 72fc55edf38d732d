"""What a processor is called with, as sources for a pipeline or as images for the stock code."""

import base64
import binascii
import io
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._errors import InvalidArgument, file_error
from .._files import info
from .._operators import read

# For these, Pixlane and both back ends have the same decoders.
_FORMATS = ("jpeg", "png", "webp", "bmp", "gif", "pnm", "tiff")
_COLOURS = ("gray", "gray+alpha", "rgb", "rgba", "palette", "ycbcr")
_LONGEST_SHOWN = 200


def _is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple))


def map_images(convert: Callable[[Any], Any], images: Any) -> Any:
    """Return the same lists, with each image converted."""
    return [map_images(convert, each) for each in images] if _is_list(images) else convert(images)


def groups_of(images: Any) -> tuple[list[list[Any]], bool]:
    """Return the pictures of each sample, and whether they were given sample by sample."""

    def is_stack(value: Any) -> bool:
        return getattr(value, "ndim", 0) == 4

    if not _is_list(images):
        return [list(images) if is_stack(images) else [images]], False
    if images and (all(map(_is_list, images)) or all(map(is_stack, images))):
        return [list(each) for each in images], _is_list(images[0])
    return [list(images)], False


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
    elif os.path.isfile(image):
        return image
    elif "://" in image[:32]:  # It is not shown, since it may hold a password.
        raise InvalidArgument("the image is a URL; fetch it yourself, and pass its bytes")
    elif "." in image[-_LONGEST_SHOWN:] or not image:  # Base64 has no dots.
        raise file_error(2, image[:_LONGEST_SHOWN])
    else:
        text = image
    try:
        return base64.b64decode(text)
    except (binascii.Error, ValueError) as error:
        raise InvalidArgument(f"the image is neither a file nor base64: {error}") from None


class Inputs:
    """Reads images for one stock processor. `check` raises if a source is past the limits."""

    def __init__(
        self, stock: Any, is_pil: bool, check: Callable[[Any], Any], max_pixels: int
    ) -> None:
        self._stock, self._is_pil, self._check, self._max_pixels = stock, is_pil, check, max_pixels

    def _decodes_alike(self, file: Any) -> bool:
        header = info(file)
        if header.pages > 1 and header.format not in ("jpeg", "png", "tiff") and not self._is_pil:
            raise InvalidArgument(
                f"the file has {header.pages} frames, and the torchvision back end would take each "
                "for a picture; pass the one that you mean, such as pixlane.read(file)"
            )
        if header.format not in _FORMATS or header.colour not in _COLOURS or header.depth > 8:
            return False
        if header.format == "jpeg" or not self._is_pil:
            return header.format != "gif"  # The torchvision back end shows a GIF's background.
        # Pillow's back end lays a file on white if it has a transparent colour, but not for alpha.
        with sys.modules["PIL.Image"].open(
            file if isinstance(file, str) else io.BytesIO(file)
        ) as image:
            return "transparency" not in image.info

    def _stock_decode(self, file: Any) -> Any:
        self._check(file)
        return self._stock.fetch_images(
            file if isinstance(file, str) else base64.b64encode(file).decode()
        )

    def decoded(self, image: Any) -> Any:
        """Return what the stock code's `fetch_images` would, unless a limit is passed."""
        if (file := as_file(image)) is None:
            return image
        if not self._decodes_alike(file):
            return self._stock_decode(file)
        self._check(file)
        pixels = read(file, "rgb", max_pixels=self._max_pixels)
        if self._is_pil:
            return sys.modules["PIL.Image"].fromarray(pixels)
        return sys.modules["torch"].from_numpy(pixels).permute(2, 0, 1)

    @staticmethod
    def stand_in(image: Any, layout: Any) -> Any:
        """Return a source of an image's size, without decoding it."""
        if (file := as_file(image)) is not None:
            return file
        if hasattr(image, "getbands"):
            size = (image.height, image.width)
        elif getattr(image, "ndim", 0) in (2, 3):
            size = (
                image.shape[-2:]
                if image.ndim == 2 or _is_planar(image, layout)
                else image.shape[:2]
            )
        else:
            raise InvalidArgument(
                f"an image is of type {type(image).__name__}; it must be a PIL image, an array, a "
                "tensor, a path, encoded bytes or a data: URL"
            )
        return np.broadcast_to(np.uint8(0), (*size, 3))

    def source(self, image: Any, converts: bool, layout: Any) -> Any:
        """Return a source that gives the stock code's RGB bytes, or None if it has others."""
        if (file := as_file(image)) is not None:
            return (
                file
                if self._decodes_alike(file)
                else self.source(self._stock_decode(file), converts, None)
            )
        stand_in = self.stand_in(image, layout)
        if hasattr(image, "getbands"):
            if hasattr(image, "fp") and image.fp is not None:  # Pillow has read only its header.
                self._check(stand_in)
            is_keyed = converts and image.info.get("transparency") is not None
            if image.mode in (("RGB", "L") if converts else ("RGB",)) and not is_keyed:
                return image
        elif image.ndim != 3 or not str(image.dtype).endswith("uint8"):
            return None
        elif image.shape[0 if (is_planar := _is_planar(image, layout)) else 2] == 3:
            return _channels_last(image) if is_planar else image
        if not converts:
            return None
        self._check(stand_in)
        made = self._stock.process_image(image, do_convert_rgb=True, input_data_format=layout)
        return _channels_last(made) if made.shape[0] == 3 else None


def _is_planar(image: Any, layout: Any) -> bool:
    """Transformers takes the first axis for the channels if it could be."""
    return bool(image.shape[0] in (1, 3, 4) if layout is None else layout == "channels_first")


def _channels_last(image: Any) -> Any:
    return image.permute(1, 2, 0) if hasattr(image, "permute") else image.transpose(1, 2, 0)
