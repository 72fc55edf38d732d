"""What a processor is called with, as sources for a pipeline or as images for the stock code."""

import os
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .. import _operators as op
from .._errors import InvalidArgument, LimitError
from .._files import info
from .._pipeline import Pipeline
from . import files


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


def _channels_last(image: Any) -> Any:
    return image.permute(1, 2, 0) if hasattr(image, "permute") else image.transpose(1, 2, 0)


def _blank(height: int, width: int) -> Any:
    return np.broadcast_to(np.uint8(0), (height, width, 3))


class Inputs:
    """Reads images for one stock processor, within the limits of its pipeline.

    `converts` is its ``do_convert_rgb``, and `layout` its ``input_data_format``.
    """

    def __init__(
        self, stock: Any, pipeline: Pipeline, is_pil: bool, converts: bool, layout: Any
    ) -> None:
        self._stock, self._pipeline = stock, pipeline
        self._is_pil, self._converts, self._layout = is_pil, converts, layout
        self._max_pixels = pipeline._decode.max_pixels

    def _is_planar(self, image: Any) -> bool:
        """Transformers takes the first axis for the channels if it could be."""
        if self._layout is None:
            return image.shape[0] in (1, 3, 4)
        return bool(self._layout == "channels_first")

    def _declared(self, height: int, width: int) -> Any:
        if height * width > self._max_pixels:
            raise LimitError(
                f"the image declares {height}x{width} pixels, which is more than max_pixels, "
                f"{self._max_pixels}"
            )
        return _blank(height, width)

    def stand_in(self, image: Any) -> Any:
        """Return a source of the size that the stock code gives an image, without decoding it."""
        if (file := files.as_file(image)) is not None:
            header = info(file)
            blank = self._declared(header.height, header.width)
            is_stored = header.orientation > 4 and not files.turns_alike(file, header, self._is_pil)
            return blank.transpose(1, 0, 2) if is_stored else blank
        if hasattr(image, "getbands"):
            is_unread = getattr(image, "fp", None) is not None
            return (self._declared if is_unread else _blank)(image.height, image.width)
        if getattr(image, "ndim", 0) not in (2, 3):
            raise InvalidArgument(
                f"an image is of type {type(image).__name__}; it must be a PIL image, an array, a "
                "tensor, a path, encoded bytes or a data: URL"
            )
        return _blank(*(image.shape[-2:] if self._is_planar(image) else image.shape[:2]))

    def _check(self, image: Any) -> None:
        self._pipeline.output_shapes(self.stand_in(image))

    @cached_property
    def _to_each_size(self) -> list[Pipeline]:
        steps = [each for each in self._pipeline.steps if not isinstance(each, op.ToTensor)]
        outputs = op.Outputs(pad=True, max_bytes=steps[-1].max_bytes)  # type: ignore[attr-defined]
        grows = (op.Resize, op.ResizeByRule, op.PadToMultiple)
        ends = [count for count, step in enumerate(steps, 1) if isinstance(step, grows)]
        return [Pipeline([*steps[:end], op.ToTensor(), outputs], seed=0) for end in ends]

    def check_for_stock(self, image: Any) -> None:
        """The stock code makes each step's whole result, so those must be within the limit too."""
        stand_in = self.stand_in(image)
        for pipeline in (self._pipeline, *self._to_each_size):
            pipeline.output_shapes(stand_in)

    def other_input(self, value: Any) -> Any:
        """Check what may be a further picture, such as a segmentation map, and return it."""
        is_text = isinstance(value, str) and not os.path.isdir(value)
        if is_text or hasattr(value, "getbands") or getattr(value, "ndim", 0) == 2:
            self.check_for_stock(value)
        return value

    def _decodes_alike(self, file: Any) -> bool:
        header = info(file)
        self._declared(header.height, header.width)
        return files.decodes_alike(file, header, self._is_pil)

    def _stock_decode(self, file: Any) -> Any:
        self._check(file)
        with files.with_own_errors(file):
            return self._stock.fetch_images(files.as_text(file))

    def decoded(self, image: Any) -> Any:
        """Return what the stock code's `fetch_images` would, unless a limit is passed."""
        if (file := files.as_file(image)) is None:
            return image
        if not self._decodes_alike(file):
            return self._stock_decode(file)
        self._check(file)
        pixels = op.read(file, "rgb", max_pixels=self._max_pixels)
        if self._is_pil:
            return sys.modules["PIL.Image"].fromarray(pixels)
        return sys.modules["torch"].from_numpy(pixels).permute(2, 0, 1)

    def source(self, image: Any) -> Any:
        """Return a source that gives the stock code's RGB bytes, or None if it has others."""
        if (file := files.as_file(image)) is not None:
            if self._decodes_alike(file):
                return file
            image = self._stock_decode(file)
            if not hasattr(image, "getbands"):
                return _channels_last(image)
        self.stand_in(image)
        if hasattr(image, "getbands"):
            if getattr(image, "fp", None) is not None:  # Pillow has read only its header.
                self._check(image)
                with files.with_own_errors(getattr(image, "filename", "") or "<PIL image>"):
                    image.load()
            is_keyed = image.info.get("transparency") is not None
            if image.mode == "RGB" and is_keyed and not self._converts:
                return np.asarray(image)  # A pipeline would lay the PIL image on white.
            if image.mode in (("RGB", "L") if self._converts else ("RGB",)) and not is_keyed:
                return image
        elif image.ndim != 3 or not str(image.dtype).endswith("uint8"):
            return None
        elif image.shape[0 if (is_planar := self._is_planar(image)) else 2] == 3:
            return _channels_last(image) if is_planar else image
        if not (self._converts and hasattr(self._stock, "backend")):
            return None  # An older class converts only within its whole call.
        self._check(image)
        made = self._stock.process_image(image, do_convert_rgb=True, input_data_format=self._layout)
        return _channels_last(made) if made.shape[0] == 3 else None
