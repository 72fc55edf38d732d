"""Operators' functions and steps. Written by tools/generate.py: run `make generate`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from . import _core
from ._step import Step
from ._types import Encoded, ImageLike, Output, Result

__all__ = [
    "CenterCrop",
    "Crop",
    "Decode",
    "Flip",
    "Grayscale",
    "Pad",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
    "ToTensor",
    "center_crop",
    "crop",
    "flip",
    "grayscale",
    "pad",
    "read",
    "resize",
    "to_tensor",
]


@dataclass(frozen=True)
class Decode(Step, name="decode"):
    """Say how a pipeline reads files. Its mode applies to uint8 images in memory too.

    Args:
        mode: rgb, gray and rgba give uint8; native keeps the stored depth and channels.
        orient: Apply the file's EXIF orientation.
        partial: Return what there is of a truncated or damaged file, rather than an error.
        max_pixels: Refuse a file that declares more pixels than this.
    """

    mode: Literal["rgb", "gray", "rgba", "native"] = "rgb"
    orient: bool = True
    partial: bool = False
    max_pixels: int = 268435456


@dataclass(frozen=True)
class Resize(Step, name="resize"):
    """Resample to a new size.

    Args:
        size: Height and width, or one number for the short side.
        filter: The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's.
        compat: The library whose bytes are reproduced. pillow is Pillow 13, which torchvision uses
            on PIL images; pillow12 is Pillow 12.3.
    """

    size: int | Sequence[int]
    filter: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"] = (
        "bilinear"
    )
    _: KW_ONLY
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow"


@dataclass(frozen=True)
class Crop(Step, name="crop"):
    """Cut out a rectangle, which must lie inside the image.

    Args:
        top: The first row.
        left: The first column.
        height: The number of rows.
        width: The number of columns.
    """

    top: int
    left: int
    height: int
    width: int


@dataclass(frozen=True)
class CenterCrop(Step, name="center_crop"):
    """Cut out the middle. A smaller image is padded with zeros.

    Args:
        size: Height and width, or one number for a square.
        rounding: How a half-pixel offset rounds: even as in torchvision, floor as in Hugging Face.
    """

    size: int | Sequence[int]
    rounding: Literal["even", "floor"] = "even"


@dataclass(frozen=True)
class Flip(Step, name="flip"):
    """Mirror the image.

    Args:
        direction: horizontal swaps left and right; vertical swaps top and bottom.
    """

    direction: Literal["horizontal", "vertical"] = "horizontal"


@dataclass(frozen=True)
class Pad(Step, name="pad"):
    """Add a border.

    Args:
        top: Rows to add above.
        bottom: Rows to add below.
        left: Columns to add on the left.
        right: Columns to add on the right.
        border: What the border holds. reflect repeats the edge pixel; reflect101 does not.
        fill: The value of a constant border, in the image's own range.
    """

    top: int
    bottom: int
    left: int
    right: int
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "constant"
    fill: float | Sequence[float] = 0.0


@dataclass(frozen=True)
class Grayscale(Step, name="grayscale"):
    """Convert to one gray channel, with BT.601 weights. Alpha is dropped.

    Args:
        compat: The library whose bytes are reproduced.
    """

    _: KW_ONLY
    compat: Literal["pillow", "torchvision_tensor", "opencv"] = "pillow"


@dataclass(frozen=True)
class ToTensor(Step, name="to_tensor"):
    """Scale integers to 0..1, normalise, and arrange the axes for a model.

    Args:
        mean: Subtracted after scaling.
        std: The divisor, after the mean is subtracted.
        layout: The order of the result's axes.
        dtype: The result's type. uint8 only arranges the axes of a uint8 image.
        compat: The library whose order of float operations is reproduced.
    """

    mean: float | Sequence[float] = 0.0
    std: float | Sequence[float] = 1.0
    layout: Literal["hwc", "chw"] = "chw"
    dtype: Literal["uint8", "float32", "float16", "bfloat16"] = "float32"
    _: KW_ONLY
    compat: Literal["pillow", "torchvision_tensor", "huggingface"] = "pillow"


@dataclass(frozen=True)
class RandomResizedCrop(Step, name="random_resized_crop"):
    """Cut out a random rectangle and resize it.

    Args:
        size: The result's height and width, or one number for a square.
        scale: The least and greatest share of the image's area.
        ratio: The least and greatest width over height.
        filter: The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's.
        compat: The library whose bytes are reproduced. pillow is Pillow 13, which torchvision uses
            on PIL images; pillow12 is Pillow 12.3.
    """

    size: int | Sequence[int]
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (0.75, 1.3333333333333333)
    filter: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"] = (
        "bilinear"
    )
    _: KW_ONLY
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow"


@dataclass(frozen=True)
class RandomHorizontalFlip(Step, name="random_horizontal_flip"):
    """Swap left and right, at random.

    Args:
        p: The probability that a sample is changed.
    """

    p: float = 0.5


@dataclass(frozen=True)
class RandomVerticalFlip(Step, name="random_vertical_flip"):
    """Swap top and bottom, at random.

    Args:
        p: The probability that a sample is changed.
    """

    p: float = 0.5


def read(
    source: Encoded,
    mode: Literal["rgb", "gray", "rgba", "native"] = "rgb",
    orient: bool = True,
    partial: bool = False,
    max_pixels: int = 268435456,
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Decode an image file, whatever its name.

    Args:
        source: A path, encoded bytes or an open file.
        mode: rgb, gray and rgba give uint8; native keeps the stored depth and channels.
        orient: Apply the file's EXIF orientation.
        partial: Return what there is of a truncated or damaged file, rather than an error.
        max_pixels: Refuse a file that declares more pixels than this.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.read((mode, orient, partial, max_pixels), source, out, device)


def resize(
    image: ImageLike,
    size: int | Sequence[int],
    filter: Literal[
        "nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"
    ] = "bilinear",
    *,
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow",
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Resample to a new size.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        size: Height and width, or one number for the short side.
        filter: The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's.
        compat: The library whose bytes are reproduced. pillow is Pillow 13, which torchvision uses
            on PIL images; pillow12 is Pillow 12.3.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("resize", (size, filter, compat), image, out, device)


def crop(
    image: ImageLike,
    top: int,
    left: int,
    height: int,
    width: int,
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Cut out a rectangle, which must lie inside the image.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        top: The first row.
        left: The first column.
        height: The number of rows.
        width: The number of columns.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("crop", (top, left, height, width), image, out, device)


def center_crop(
    image: ImageLike,
    size: int | Sequence[int],
    rounding: Literal["even", "floor"] = "even",
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Cut out the middle. A smaller image is padded with zeros.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        size: Height and width, or one number for a square.
        rounding: How a half-pixel offset rounds: even as in torchvision, floor as in Hugging Face.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("center_crop", (size, rounding), image, out, device)


def flip(
    image: ImageLike,
    direction: Literal["horizontal", "vertical"] = "horizontal",
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Mirror the image.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        direction: horizontal swaps left and right; vertical swaps top and bottom.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("flip", (direction,), image, out, device)


def pad(
    image: ImageLike,
    top: int,
    bottom: int,
    left: int,
    right: int,
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "constant",
    fill: float | Sequence[float] = 0.0,
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Add a border.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        top: Rows to add above.
        bottom: Rows to add below.
        left: Columns to add on the left.
        right: Columns to add on the right.
        border: What the border holds. reflect repeats the edge pixel; reflect101 does not.
        fill: The value of a constant border, in the image's own range.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("pad", (top, bottom, left, right, border, fill), image, out, device)


def grayscale(
    image: ImageLike,
    *,
    compat: Literal["pillow", "torchvision_tensor", "opencv"] = "pillow",
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Convert to one gray channel, with BT.601 weights. Alpha is dropped.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        compat: The library whose bytes are reproduced.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("grayscale", (compat,), image, out, device)


def to_tensor(
    image: ImageLike,
    mean: float | Sequence[float] = 0.0,
    std: float | Sequence[float] = 1.0,
    layout: Literal["hwc", "chw"] = "chw",
    dtype: Literal["uint8", "float32", "float16", "bfloat16"] = "float32",
    *,
    compat: Literal["pillow", "torchvision_tensor", "huggingface"] = "pillow",
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Scale integers to 0..1, normalise, and arrange the axes for a model.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        mean: Subtracted after scaling.
        std: The divisor, after the mean is subtracted.
        layout: The order of the result's axes.
        dtype: The result's type. uint8 only arranges the axes of a uint8 image.
        compat: The library whose order of float operations is reproduced.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("to_tensor", (mean, std, layout, dtype, compat), image, out, device)
