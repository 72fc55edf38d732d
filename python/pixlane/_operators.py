"""Operators' functions and steps. Written by tools/generate.py: run `make generate`."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from . import _core
from ._arrays import through_profile
from ._step import Step
from ._types import Array, Encoded, ImageLike, Matrix, Output, Palette, Result, Tone

__all__ = [
    "AdjustBrightness",
    "AdjustContrast",
    "AdjustGamma",
    "AdjustHue",
    "AdjustSaturation",
    "AdjustSharpness",
    "Affine",
    "AugmentOp",
    "AutoAugment",
    "Autocontrast",
    "BoxBlur",
    "CenterCrop",
    "CenterCropShare",
    "Clahe",
    "Closing",
    "ColorJitter",
    "Crop",
    "CutMix",
    "Decode",
    "Dilate",
    "Equalize",
    "Erase",
    "Erode",
    "Filter2D",
    "FixedSizeCrop",
    "Flip",
    "GaussianBlur",
    "Grayscale",
    "Halftone",
    "Histogram",
    "Integral",
    "Invert",
    "Lambda",
    "Lbp",
    "LbpHistogram",
    "Letterbox",
    "LocalEnhance",
    "MaskOptions",
    "Median",
    "MixUp",
    "Opening",
    "Outputs",
    "Pad",
    "PadBatch",
    "PadIfSmaller",
    "PadToMultiple",
    "Patches",
    "Perspective",
    "Posterize",
    "PrintSize",
    "RandAugment",
    "RandomAffine",
    "RandomApply",
    "RandomChoice",
    "RandomCrop",
    "RandomErasing",
    "RandomGaussianBlur",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomIoUCrop",
    "RandomOrder",
    "RandomPerspective",
    "RandomPhotometricDistort",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomVerticalFlip",
    "RandomZoomOut",
    "Resize",
    "ResizeByRule",
    "Rot90",
    "Rotate",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
    "Scan",
    "SeparableFilter",
    "Sharpness",
    "Solarize",
    "SwapRedBlue",
    "Threshold",
    "Thumbnail",
    "Tiles",
    "ToTensor",
    "Transpose",
    "TrivialAugmentWide",
    "Views",
    "adjust_brightness",
    "adjust_contrast",
    "adjust_gamma",
    "adjust_hue",
    "adjust_saturation",
    "adjust_sharpness",
    "affine",
    "autocontrast",
    "box_blur",
    "center_crop",
    "clahe",
    "closing",
    "crop",
    "dilate",
    "equalize",
    "erase",
    "erode",
    "filter2d",
    "flip",
    "gaussian_blur",
    "grayscale",
    "halftone",
    "histogram",
    "integral",
    "invert",
    "lbp",
    "lbp_histogram",
    "letterbox",
    "local_enhance",
    "median",
    "opening",
    "pad",
    "perspective",
    "posterize",
    "print_size",
    "read",
    "resize",
    "rot90",
    "rotate",
    "separable_filter",
    "sharpness",
    "solarize",
    "threshold",
    "thumbnail",
    "to_tensor",
    "transpose",
]


@dataclass(frozen=True)
class Decode(Step, name="decode"):
    """Say how a pipeline reads files. Its mode applies to uint8 images in memory too.

    Args:
        mode: rgb, gray and rgba give uint8; native keeps the stored depth and channels; index gives
            a palette's indices or a gray file's values; auto reads as a pipeline with no decode
            step does.
        orient: Apply the file's EXIF orientation.
        partial: Return what there is of a truncated or damaged file, rather than an error.
        max_pixels: Refuse a file that declares more pixels than this.
        page: The page or frame, counted from 0. Without it, a call reads the first, and a job
            writes every page to a TIFF.
        background: Lay what is transparent on this gray or RGB colour, whose values are from 0 to
            255.
        colour: srgb converts the colours through the file's ICC profile. ignore leaves the stored
            values, which is what models were trained with.
        files_only: Leave images in memory as they are.
        on_white: Lay a uint8 image in memory that has alpha on white. Files are unaffected.
    """

    mode: Literal["rgb", "gray", "rgba", "native", "auto", "index"] = "rgb"
    orient: bool = True
    partial: bool = False
    max_pixels: int = 268435456
    _: KW_ONLY
    page: int | None = None
    background: float | Sequence[float] | None = None
    colour: Literal["ignore", "srgb"] = "ignore"
    files_only: bool = False
    on_white: bool = False


@dataclass(frozen=True)
class Thumbnail(Step, name="thumbnail"):
    """Fit a picture in a box, upright and in sRGB. It is never enlarged.

    Args:
        size: The box's height and width, or one number for a square.
        colour: srgb converts the colours through the file's ICC profile, and ignore leaves them.
    """

    size: int | Sequence[int]
    _: KW_ONLY
    colour: Literal["ignore", "srgb"] = "srgb"


@dataclass(frozen=True)
class Resize(Step, name="resize"):
    """Resample to a new size.

    Args:
        size: Height and width, or one number for the short side.
        filter: The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's.
        compat: The library whose bytes are reproduced. pillow is Pillow 13, which torchvision uses
            on PIL images; pillow12 is Pillow 12.3.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
        max_size: With one number as size: the longest that the long side may become.
        antialias: If false, a bilinear or bicubic filter is not widened for shrinking. It needs
            compat torchvision_tensor.
    """

    size: int | Sequence[int]
    filter: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"] = (
        "bilinear"
    )
    _: KW_ONLY
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow"
    alpha: bool | None = None
    max_size: int | None = None
    antialias: bool = True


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
        rounding: How a half-pixel offset rounds: even as in torchvision, and floor or truncate as
            in Hugging Face's Pillow or torchvision back end. even_always rounds padding to even
            too, as PaddlePaddle does.
    """

    size: int | Sequence[int]
    rounding: Literal["even", "floor", "truncate", "even_always"] = "even"


@dataclass(frozen=True)
class Flip(Step, name="flip"):
    """Mirror the image.

    Args:
        direction: horizontal swaps left and right; vertical swaps top and bottom.
    """

    direction: Literal["horizontal", "vertical"] = "horizontal"


@dataclass(frozen=True)
class Transpose(Step, name="transpose"):
    """Swap rows and columns."""


@dataclass(frozen=True)
class Rot90(Step, name="rot90"):
    """Turn by quarters.

    Args:
        turns: How many quarters, anticlockwise. Negative is clockwise.
    """

    turns: int = 1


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
class Letterbox(Step, name="letterbox"):
    """Resize to fit, keeping the proportions, and centre on a canvas.

    Args:
        size: The canvas's height and width, or one number for a square.
        filter: The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's.
        fill: The value where the result has none of the image, in the image's own range.
        compat: The library whose bytes are reproduced. pillow is Pillow 13, which torchvision uses
            on PIL images; pillow12 is Pillow 12.3.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
    """

    size: int | Sequence[int]
    filter: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"] = (
        "bilinear"
    )
    fill: float | Sequence[float] = 0.0
    _: KW_ONLY
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow"
    alpha: bool | None = None


@dataclass(frozen=True)
class Erase(Step, name="erase"):
    """Cover a rectangle, which must start inside the image.

    Args:
        top: The first row.
        left: The first column.
        height: The number of rows.
        width: The number of columns.
        fill: The value where the result has none of the image, in the image's own range.
    """

    top: int
    left: int
    height: int
    width: int
    fill: float | Sequence[float] = 0.0


@dataclass(frozen=True)
class Rotate(Step, name="rotate"):
    """Turn about the centre.

    Args:
        angle_degrees: The angle, anticlockwise.
        filter: The interpolation.
        expand: Enlarge the result to hold the whole image.
        fill: The value where the result has none of the image, in the image's own range.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
    """

    angle_degrees: float
    filter: Literal["nearest", "bilinear", "bicubic"] = "nearest"
    expand: bool = False
    fill: float | Sequence[float] = 0.0
    _: KW_ONLY
    alpha: bool | None = None


@dataclass(frozen=True)
class Affine(Step, name="affine"):
    """Warp by an affine matrix.

    Args:
        matrix: From the result's (x, y, 1) to the image's: 2x3 or 3x3, or their numbers row by row.
        size: The result's height and width, or one number for a square. The default is the image's.
        filter: The interpolation.
        fill: The value where the result has none of the image, in the image's own range.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
    """

    matrix: Matrix
    size: int | Sequence[int] | None = None
    filter: Literal["nearest", "bilinear", "bicubic"] = "nearest"
    fill: float | Sequence[float] = 0.0
    _: KW_ONLY
    alpha: bool | None = None


@dataclass(frozen=True)
class Perspective(Step, name="perspective"):
    """Warp by a projective matrix.

    Args:
        matrix: From the result's (x, y, 1) to the image's: 3x3, or its numbers row by row. A last 1
            may be left out.
        size: The result's height and width, or one number for a square. The default is the image's.
        filter: The interpolation.
        fill: The value where the result has none of the image, in the image's own range.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
    """

    matrix: Matrix
    size: int | Sequence[int] | None = None
    filter: Literal["nearest", "bilinear", "bicubic"] = "nearest"
    fill: float | Sequence[float] = 0.0
    _: KW_ONLY
    alpha: bool | None = None


@dataclass(frozen=True)
class Grayscale(Step, name="grayscale"):
    """Convert to gray, with BT.601 weights. Alpha and bands after RGB are dropped.

    Args:
        compat: The library whose bytes are reproduced.
        channels: 1, or 3 for three equal ones.
    """

    _: KW_ONLY
    compat: Literal["pillow", "torchvision_tensor", "opencv"] = "pillow"
    channels: int = 1


@dataclass(frozen=True)
class AdjustBrightness(Step, name="adjust_brightness"):
    """Move each value towards black or away from it.

    Args:
        factor: 0 gives black, and 1 changes nothing.
    """

    factor: float


@dataclass(frozen=True)
class AdjustContrast(Step, name="adjust_contrast"):
    """Move each value towards the image's mean gray or away from it.

    Args:
        factor: 0 gives flat gray, and 1 changes nothing.
    """

    factor: float


@dataclass(frozen=True)
class AdjustSaturation(Step, name="adjust_saturation"):
    """Move each pixel towards its own gray or away from it.

    Args:
        factor: 0 gives gray, and 1 changes nothing.
    """

    factor: float


@dataclass(frozen=True)
class AdjustHue(Step, name="adjust_hue"):
    """Turn the colour wheel.

    Args:
        factor: The share of a turn, from -0.5 to 0.5. Positive takes red towards green.
    """

    factor: float


@dataclass(frozen=True)
class AdjustGamma(Step, name="adjust_gamma"):
    """Raise each value, as a share of white, to a power.

    Args:
        gamma: The power. Above 1 darkens, and below 1 lightens.
    """

    gamma: float


@dataclass(frozen=True)
class ToTensor(Step, name="to_tensor"):
    """Scale integers to 0..1, normalise, and arrange the axes for a model.

    Args:
        mean: Subtracted after scaling.
        std: The divisor, after the mean is subtracted.
        layout: The order of the result's axes.
        dtype: The result's type. uint8 only arranges the axes of a uint8 image.
        compat: The library whose order of float operations is reproduced.
        scale: If false, integers keep their range, and mean and std are in that range.
        factor: Multiply by this in float32, instead of scaling to 0..1.
    """

    mean: float | Sequence[float] = 0.0
    std: float | Sequence[float] = 1.0
    layout: Literal["hwc", "chw"] = "chw"
    dtype: Literal["uint8", "float32", "float16", "bfloat16"] = "float32"
    _: KW_ONLY
    compat: Literal["pillow", "torchvision_tensor", "huggingface"] = "pillow"
    scale: bool = True
    factor: float | None = None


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
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
    """

    size: int | Sequence[int]
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (0.75, 1.3333333333333333)
    filter: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"] = (
        "bilinear"
    )
    _: KW_ONLY
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow"
    alpha: bool | None = None


@dataclass(frozen=True)
class RandomCrop(Step, name="random_crop"):
    """Cut out a rectangle at a random place.

    Args:
        size: Height and width, or one number for a square.
        padding: Pixels to add first: one number for all sides; two for left and right, then top and
            bottom; or left, top, right and bottom.
        pad_if_needed: Pad an image that is still too small, by what it lacks on both sides.
        fill: The value where the result has none of the image, in the image's own range.
        padding_mode: What the padding holds. symmetric repeats the edge pixel; reflect does not.
    """

    size: int | Sequence[int]
    padding: float | Sequence[float] | None = None
    pad_if_needed: bool = False
    fill: float | Sequence[float] = 0.0
    padding_mode: Literal["constant", "edge", "symmetric", "reflect"] = "constant"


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


@dataclass(frozen=True)
class ColorJitter(Step, name="color_jitter"):
    """Adjust the colour by random amounts, in a random order.

    Args:
        brightness: The least and greatest factor, or d for 1 - d (but not below 0) to 1 + d.
        contrast: Likewise.
        saturation: Likewise.
        hue: The least and greatest share of a turn, or d for -d to d; within 0.5 of 0.
    """

    brightness: float | Sequence[float] | None = 0.0
    contrast: float | Sequence[float] | None = 0.0
    saturation: float | Sequence[float] | None = 0.0
    hue: float | Sequence[float] | None = 0.0


@dataclass(frozen=True)
class RandomGrayscale(Step, name="random_grayscale"):
    """Convert to gray at random, keeping the channels.

    Args:
        p: The probability that a sample is changed.
        compat: The library whose bytes are reproduced. With alpha, it is always Pillow.
    """

    p: float = 0.1
    _: KW_ONLY
    compat: Literal["pillow", "torchvision_tensor", "opencv"] = "pillow"


@dataclass(frozen=True)
class RandomRotation(Step, name="random_rotation"):
    """Turn anticlockwise by a random angle.

    Args:
        degrees: The least and greatest angle, or d for -d to d.
        filter: The interpolation.
        expand: Enlarge the result to hold the whole image.
        center: The x and y that stay in place. The default is the middle.
        fill: The value where the result has none of the image, in the image's own range.
        compat: The library whose bytes are reproduced. Both warp alike.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
    """

    degrees: float | Sequence[float]
    filter: Literal["nearest", "bilinear", "bicubic"] = "nearest"
    expand: bool = False
    center: Sequence[float] | None = None
    fill: float | Sequence[float] = 0.0
    _: KW_ONLY
    compat: Literal["pillow", "pillow12"] = "pillow"
    alpha: bool | None = None


@dataclass(frozen=True)
class RandomAffine(Step, name="random_affine"):
    """Turn clockwise, move, scale and shear by random amounts.

    Args:
        degrees: The least and greatest angle, or d for -d to d.
        translate: The greatest move each way, as shares of the width and the height.
        scale: The least and greatest factor.
        shear: In degrees: d for -d to d along x; the least and greatest along x; or those and the
            same along y.
        filter: The interpolation.
        fill: The value where the result has none of the image, in the image's own range.
        center: The x and y that stay in place. The default is the middle.
        compat: The library whose bytes are reproduced. Both warp alike.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
    """

    degrees: float | Sequence[float]
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: float | Sequence[float] | None = None
    filter: Literal["nearest", "bilinear", "bicubic"] = "nearest"
    fill: float | Sequence[float] = 0.0
    center: Sequence[float] | None = None
    _: KW_ONLY
    compat: Literal["pillow", "pillow12"] = "pillow"
    alpha: bool | None = None


@dataclass(frozen=True)
class RandomPerspective(Step, name="random_perspective"):
    """Pull the corners inwards by random amounts.

    Args:
        distortion_scale: How far a corner may move, as a share of the way to the middle.
        p: The probability that a sample is changed.
        filter: The interpolation.
        fill: The value where the result has none of the image, in the image's own range.
        compat: The library whose bytes are reproduced. Both warp alike.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
    """

    distortion_scale: float = 0.5
    p: float = 0.5
    filter: Literal["nearest", "bilinear", "bicubic"] = "bilinear"
    fill: float | Sequence[float] = 0.0
    _: KW_ONLY
    compat: Literal["pillow", "pillow12"] = "pillow"
    alpha: bool | None = None


@dataclass(frozen=True)
class RandomErasing(Step, name="random_erasing"):
    """Cover a random rectangle. It may follow to_tensor.

    Args:
        p: The probability that a sample is changed.
        scale: The least and greatest share of the image's area.
        ratio: The least and greatest height over width.
        value: What covers it. random is noise of mean 0 and deviation 1, which suits normalised
            tensors.
        per_pixel: If false, random noise is one colour for the whole rectangle.
    """

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: float | Sequence[float] | Literal["random"] = 0.0
    _: KW_ONLY
    per_pixel: bool = True


@dataclass(frozen=True)
class Filter2D(Step, name="filter2d"):
    """Correlate with a kernel.

    Args:
        kernel: Rows of weights. The one at (rows // 2, columns // 2) lies on the pixel.
        border: What lies outside the image. constant is 0.
    """

    kernel: Matrix
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "reflect101"


@dataclass(frozen=True)
class SeparableFilter(Step, name="separable_filter"):
    """Correlate along the rows and down the columns, rounding once.

    Args:
        horizontal: The weights along a row, from left to right.
        vertical: The weights down a column.
        border: What lies outside the image. constant is 0.
    """

    horizontal: Matrix | None = None
    vertical: Matrix | None = None
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "reflect101"


@dataclass(frozen=True)
class GaussianBlur(Step, name="gaussian_blur"):
    """Blur with a Gaussian.

    Args:
        sigma: The standard deviation in pixels, or the vertical and the horizontal one. 0 takes it
            from size, as OpenCV does.
        size: The window's odd sides. None reaches 3 sigma for uint8, and 4 for other types.
        border: What lies outside the image. constant is 0.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
        compat: The library whose bytes are reproduced. pillow takes uint8, and has no size and a
            border of its own. Only opencv weights by alpha unasked.
    """

    sigma: float | Sequence[float]
    size: int | Sequence[int] | None = None
    _: KW_ONLY
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "reflect101"
    alpha: bool | None = None
    compat: Literal["pillow", "torchvision_tensor", "opencv"] = "opencv"


@dataclass(frozen=True)
class BoxBlur(Step, name="box_blur"):
    """Take the mean of a window.

    Args:
        size: The window. An even side reaches one pixel further up or left.
        border: What lies outside the image. constant is 0.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
    """

    size: int | Sequence[int]
    _: KW_ONLY
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "reflect101"
    alpha: bool | None = None


@dataclass(frozen=True)
class Median(Step, name="median"):
    """Take each channel's median of a window. Edges repeat, and NaN sorts last.

    Args:
        size: The window's odd sides, up to 1023.
    """

    size: int | Sequence[int]


@dataclass(frozen=True)
class Histogram(Step, name="histogram"):
    """Count each channel's pixels at every level: int64, (bins,) or (C, bins)."""


@dataclass(frozen=True)
class Equalize(Step, name="equalize"):
    """Spread each channel's levels evenly. Alpha is kept.

    Args:
        compat: The library whose bytes are reproduced. pillow takes only uint8.
    """

    _: KW_ONLY
    compat: Literal["pillow", "opencv"] = "opencv"


@dataclass(frozen=True)
class Clahe(Step, name="clahe"):
    """Equalise the luminance tile by tile, with a limit on the contrast.

    Args:
        clip_limit: About the most that contrast is multiplied by. 0 is no limit.
        grid: The rows and columns of tiles.
    """

    clip_limit: float = 2.0
    grid: int | Sequence[int] = (8, 8)


@dataclass(frozen=True)
class LocalEnhance(Step, name="local_enhance"):
    """Brighten the dark, faint detail, by each window's mean and deviation of luminance.

    Args:
        window: The window's odd side.
        gain: What the chosen pixels are multiplied by.
        mean_range: A pixel is chosen if its window's mean is within these multiples of the
            image's...
        std_range: ...and its window's standard deviation within these multiples of the image's.
        border: What lies outside the image. constant is 0.
    """

    window: int = 3
    gain: float = 4.0
    mean_range: Sequence[float] = (0.0, 0.4)
    std_range: Sequence[float] = (0.02, 0.4)
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "replicate"


@dataclass(frozen=True)
class Sharpness(Step, name="sharpness"):
    """Score how sharp the image is, or each tile of a grid.

    Args:
        method: The first four compare each pixel with its four neighbours. The last withstands
            changes of contrast, and noise.
        grid: The rows and columns of a map of scores. None gives one number.
    """

    method: Literal[
        "laplacian_energy", "abs_diff", "squared_diff", "laplacian_variance", "robust"
    ] = "laplacian_energy"
    grid: int | Sequence[int] | None = None


@dataclass(frozen=True)
class Integral(Step, name="integral"):
    """Sum all that lies above and to the left of each pixel corner.

    Args:
        dtype: None is int64, or float64 for floats. A type that could wrap is refused.
    """

    _: KW_ONLY
    dtype: Literal["int32", "uint32", "int64", "float64"] | None = None


@dataclass(frozen=True)
class Scan(Step, name="scan"):
    """Take the running sums of values, in reading order.

    Args:
        exclusive: Leave each value out of its own sum.
    """

    exclusive: bool = False


@dataclass(frozen=True)
class Lbp(Step, name="lbp"):
    """Give each pixel the code of its local binary pattern.

    Args:
        points: The samples on the circle, from 4 to 32.
        radius: Of the circle, in pixels.
        method: The pattern itself; its least rotation; the length of its one run of ones; that
            run's length and place; or the samples' variance.
        compat: The first settles ties without rounding, and repeats the edge. The second is scikit-
            image's, which has zeros outside.
    """

    points: int = 8
    radius: float = 1.0
    method: Literal["default", "ror", "uniform", "nri_uniform", "var"] = "default"
    _: KW_ONLY
    compat: Literal["exact", "skimage"] = "exact"


@dataclass(frozen=True)
class LbpHistogram(Step, name="lbp_histogram"):
    """Describe the texture by one vector, of the histograms of its local binary patterns.

    Args:
        scales: The points and the radius of each circle.
        method: As for lbp. The first two take up to 16 points.
        grid: The rows and columns of cells. Each has a histogram for each scale.
        norm: Each histogram holds shares, their square roots, or counts.
        compat: The first settles ties without rounding, and repeats the edge. The second is scikit-
            image's, which has zeros outside.
    """

    scales: Sequence[tuple[int, float]] = ((8, 1.0),)
    method: Literal["default", "ror", "uniform", "nri_uniform"] = "uniform"
    grid: int | Sequence[int] = (1, 1)
    norm: Literal["l1", "hellinger", "none"] = "l1"
    _: KW_ONLY
    compat: Literal["exact", "skimage"] = "exact"


@dataclass(frozen=True)
class Halftone(Step, name="halftone"):
    """Turn the image into dots of a few grays or colours.

    Args:
        method: Five kinds of error diffusion, three screens, and a search that keeps fine detail.
        levels: How many grays, evenly spaced from 0 to 255.
        palette: In place of levels: the device's own grays or colours.
        tone: Match the image's numbers, match its light, or undo a measured curve.
        serpentine: For error diffusion: take every other row from right to left.
        seed: For blue_noise and structure_aware.
        structure_weight: For structure_aware: more keeps more detail and less tone. 0 is direct
            binary search.
        sweeps: For structure_aware: how often each dot may move.
        dpi: The device's dots to the inch. Without it, clustered takes print_size's, or 600.
        lines_per_inch: For clustered: the screen's frequency. None is an eighth of dpi.
        angle_degrees: For clustered: the screen's angle, anticlockwise.
    """

    method: Literal[
        "floyd_steinberg",
        "jarvis",
        "stucki",
        "atkinson",
        "sierra",
        "bayer",
        "blue_noise",
        "clustered",
        "structure_aware",
    ] = "floyd_steinberg"
    levels: int = 2
    palette: Palette | None = None
    tone: Tone = "encoded"
    serpentine: bool = False
    seed: int = 0
    _: KW_ONLY
    structure_weight: float = 0.0048
    sweeps: int = 10
    dpi: float | None = None
    lines_per_inch: float | None = None
    angle_degrees: float = 45.0


@dataclass(frozen=True)
class PrintSize(Step, name="print_size"):
    """Resize the image to a physical size, keeping its proportions.

    Args:
        dpi: The device's dots to the inch. Lengths in px need none.
        paper: A white page to centre it on: A4, letter, A3-landscape, 100x150mm and so on.
        width: The most that the picture may measure across, such as 100mm, 4in or 384px.
        height: The same, down.
        margin: What is left blank at each edge of the paper.
    """

    dpi: float | None = None
    paper: str | None = None
    width: str | None = None
    height: str | None = None
    margin: str | None = None


@dataclass(frozen=True)
class Threshold(Step, name="threshold"):
    """Give 255 where the image's gray is above a threshold, and 0 elsewhere.

    Args:
        method: How the threshold is found, or the threshold itself in the image's own values.
        window: For sauvola and mean: the odd sides, up to 1023, of the window around each pixel.
            Without it, sauvola takes 15 and mean the whole image.
    """

    method: Literal["otsu", "sauvola", "mean"] | float = "otsu"
    window: int | Sequence[int] | None = None


@dataclass(frozen=True)
class Erode(Step, name="erode"):
    """Take each channel's least value under a shape, so that dark areas grow.

    Args:
        size: The structuring element's sides, up to 1023.
        shape: Its shape, as OpenCV draws it.
    """

    size: int | Sequence[int]
    shape: Literal["rectangle", "ellipse", "cross"] = "rectangle"


@dataclass(frozen=True)
class Dilate(Step, name="dilate"):
    """Take each channel's greatest value under a shape, so that light areas grow.

    Args:
        size: The structuring element's sides, up to 1023.
        shape: Its shape, as OpenCV draws it.
    """

    size: int | Sequence[int]
    shape: Literal["rectangle", "ellipse", "cross"] = "rectangle"


@dataclass(frozen=True)
class Opening(Step, name="opening"):
    """Erode and then dilate, which removes light specks smaller than the shape.

    Args:
        size: The structuring element's sides, up to 1023.
        shape: Its shape, as OpenCV draws it.
    """

    size: int | Sequence[int]
    shape: Literal["rectangle", "ellipse", "cross"] = "rectangle"


@dataclass(frozen=True)
class Closing(Step, name="closing"):
    """Dilate and then erode, which removes dark specks smaller than the shape.

    Args:
        size: The structuring element's sides, up to 1023.
        shape: Its shape, as OpenCV draws it.
    """

    size: int | Sequence[int]
    shape: Literal["rectangle", "ellipse", "cross"] = "rectangle"


@dataclass(frozen=True)
class Invert(Step, name="invert"):
    """Subtract each value from white. Alpha is kept."""


@dataclass(frozen=True)
class Posterize(Step, name="posterize"):
    """Keep only the highest bits of each value. Alpha is kept.

    Args:
        bits: How many bits to keep, from 0 to 16. 0 gives black.
    """

    bits: int


@dataclass(frozen=True)
class Solarize(Step, name="solarize"):
    """Invert the brighter values. Alpha is kept.

    Args:
        threshold: The least value that is inverted, in the image's own range.
    """

    threshold: float


@dataclass(frozen=True)
class Autocontrast(Step, name="autocontrast"):
    """Stretch each channel's values to run from black to white. Alpha is kept."""


@dataclass(frozen=True)
class AdjustSharpness(Step, name="adjust_sharpness"):
    """Move the inner pixels towards a smoothed copy or away from it. Alpha is kept.

    Args:
        factor: 0 gives the smoothed copy, 1 changes nothing, and 2 sharpens.
    """

    factor: float


@dataclass(frozen=True)
class RandomApply(Step, name="random_apply"):
    """Run all of some steps, or none of them.

    Args:
        steps: The steps, in order.
        p: The probability that they run.
    """

    steps: Sequence[Step | Sequence[Step]]
    p: float = 0.5


@dataclass(frozen=True)
class RandomChoice(Step, name="random_choice"):
    """Run one step that is chosen at random, or several.

    Args:
        steps: The choices. A list among them is one choice, whose steps run in order.
        p: A weight for each choice. Without them, all are equally likely.
        count: How many times to choose.
        replace: Whether a step may be chosen again.
    """

    steps: Sequence[Step | Sequence[Step]]
    p: float | Sequence[float] | None = None
    _: KW_ONLY
    count: int = 1
    replace: bool = True


@dataclass(frozen=True)
class RandomOrder(Step, name="random_order"):
    """Run some steps in a random order.

    Args:
        steps: The steps. A list among them stays together.
    """

    steps: Sequence[Step | Sequence[Step]]


@dataclass(frozen=True)
class Views(Step, name="views"):
    """Make several results from one decode. Later steps run on each of them.

    Args:
        views: A list of steps for each result. Each list has draws of its own.
    """

    views: Sequence[Sequence[Step]]


@dataclass(frozen=True)
class Lambda(Step, name="lambda"):
    """Call a function. A recipe cannot hold this step.

    Args:
        function: It takes an image with its channels last, and returns one.
        layout: The order of the axes in which the function's result is stored.
    """

    function: Callable[[Array], ImageLike]
    _: KW_ONLY
    layout: Literal["hwc", "chw"] = "hwc"


@dataclass(frozen=True)
class RandAugment(Step, name="rand_augment"):
    """Run a few of 14 operations, chosen at random, at one strength.

    Args:
        num_ops: How many operations to run.
        magnitude: The strength, from 0 to num_magnitude_bins - 1.
        num_magnitude_bins: How many strengths each operation has.
        filter: The interpolation.
        fill: The value where the result has none of the image, in the image's own range.
        v1: Round the strengths as torchvision's v1 does, instead of as v2 does.
    """

    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31
    filter: Literal["nearest", "bilinear", "bicubic"] = "nearest"
    fill: float | Sequence[float] = 0.0
    _: KW_ONLY
    v1: bool = False


@dataclass(frozen=True)
class TrivialAugmentWide(Step, name="trivial_augment_wide"):
    """Run one of 14 operations, at a random strength.

    Args:
        num_magnitude_bins: How many strengths each operation has.
        filter: The interpolation.
        fill: The value where the result has none of the image, in the image's own range.
        v1: Round the strengths as torchvision's v1 does, instead of as v2 does.
    """

    num_magnitude_bins: int = 31
    filter: Literal["nearest", "bilinear", "bicubic"] = "nearest"
    fill: float | Sequence[float] = 0.0
    _: KW_ONLY
    v1: bool = False


@dataclass(frozen=True)
class AutoAugment(Step, name="auto_augment"):
    """Run one of a learned policy's 25 pairs of operations.

    Args:
        policy: The data set that the policy was learned on.
        filter: The interpolation.
        fill: The value where the result has none of the image, in the image's own range.
        v1: Round the strengths as torchvision's v1 does, instead of as v2 does.
    """

    policy: Literal["imagenet", "cifar10", "svhn"] = "imagenet"
    filter: Literal["nearest", "bilinear", "bicubic"] = "nearest"
    fill: float | Sequence[float] = 0.0
    _: KW_ONLY
    v1: bool = False


@dataclass(frozen=True)
class AugmentOp(Step, name="augment_op"):
    """Run one of the operations that timm's policies are made of.

    Args:
        name: The operation.
        p: The probability that a sample is changed.
        magnitude: The strength, of which 10 is the full one; or its least and greatest value.
        magnitude_std: The deviation of normal noise that is added to the strength.
        magnitude_max: The greatest strength, after the noise.
        filter: The interpolation of warps. None draws bilinear or bicubic.
        fill: The value where a warp's result has none of the image.
        translate_const: The full move of translate_x and translate_y, in pixels.
        translate_pct: The full move of translate_x_rel and translate_y_rel, as a share of the side.
    """

    name: Literal[
        "auto_contrast",
        "equalize",
        "invert",
        "rotate",
        "posterize",
        "posterize_increasing",
        "posterize_original",
        "solarize",
        "solarize_increasing",
        "solarize_add",
        "color",
        "color_increasing",
        "contrast",
        "contrast_increasing",
        "brightness",
        "brightness_increasing",
        "sharpness",
        "sharpness_increasing",
        "shear_x",
        "shear_y",
        "translate_x",
        "translate_y",
        "translate_x_rel",
        "translate_y_rel",
        "desaturate",
        "gaussian_blur",
        "gaussian_blur_rand",
    ]
    p: float = 0.5
    magnitude: float | Sequence[float] = 10.0
    _: KW_ONLY
    magnitude_std: float = 0.0
    magnitude_max: float = 10.0
    filter: Literal["nearest", "bilinear", "bicubic"] | None = None
    fill: float | Sequence[float] = 128.0
    translate_const: float = 250.0
    translate_pct: float = 0.45


@dataclass(frozen=True)
class RandomGaussianBlur(Step, name="random_gaussian_blur"):
    """Blur with a Gaussian of a random width.

    Args:
        kernel_size: The window's odd side; or its width and then its height, as in torchvision.
        sigma: The least and greatest standard deviation, in pixels.
        compat: As for gaussian_blur. DINO and MoCo use pillow.
    """

    kernel_size: int | Sequence[int] | None = None
    sigma: Sequence[float] = (0.1, 2.0)
    _: KW_ONLY
    compat: Literal["pillow", "torchvision_tensor", "opencv"] = "torchvision_tensor"


@dataclass(frozen=True)
class RandomPhotometricDistort(Step, name="random_photometric_distort"):
    """Adjust the colour by random amounts, and shuffle the channels, as SSD does.

    Args:
        brightness: The least and greatest factor.
        contrast: Likewise.
        saturation: Likewise.
        hue: The least and greatest share of a turn, within 0.5 of 0.
        p: The probability of each of the five changes.
    """

    brightness: Sequence[float] = (0.875, 1.125)
    contrast: Sequence[float] = (0.5, 1.5)
    saturation: Sequence[float] = (0.5, 1.5)
    hue: Sequence[float] = (-0.05, 0.05)
    p: float = 0.5


@dataclass(frozen=True)
class RandomResize(Step, name="random_resize"):
    """Resize the short side to a random length.

    Args:
        min_size: The least length.
        max_size: One more than the greatest length.
        filter: The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's.
        compat: The library whose bytes are reproduced. pillow is Pillow 13, which torchvision uses
            on PIL images; pillow12 is Pillow 12.3.
    """

    min_size: int
    max_size: int
    filter: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"] = (
        "bilinear"
    )
    _: KW_ONLY
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow"


@dataclass(frozen=True)
class RandomShortestSize(Step, name="random_shortest_size"):
    """Resize the short side to one of some lengths.

    Args:
        min_size: The lengths to choose from.
        max_size: The longest that the long side may become.
        filter: The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's.
        compat: The library whose bytes are reproduced. pillow is Pillow 13, which torchvision uses
            on PIL images; pillow12 is Pillow 12.3.
    """

    min_size: float | Sequence[float] | None
    max_size: int | None = None
    filter: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"] = (
        "bilinear"
    )
    _: KW_ONLY
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow"


@dataclass(frozen=True)
class ScaleJitter(Step, name="scale_jitter"):
    """Resize to a random multiple of the size that fits a target.

    Args:
        target_size: The target's width and then its height, as torchvision uses them.
        scale_range: The least and greatest multiple.
        filter: The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's.
        compat: The library whose bytes are reproduced. pillow is Pillow 13, which torchvision uses
            on PIL images; pillow12 is Pillow 12.3.
    """

    target_size: int | Sequence[int]
    scale_range: Sequence[float] = (0.1, 2.0)
    filter: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"] = (
        "bilinear"
    )
    _: KW_ONLY
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow"


@dataclass(frozen=True)
class RandomIoUCrop(Step, name="random_iou_crop"):
    """Cut out a random rectangle that overlaps a box, and drop boxes centred outside it.

    Args:
        min_scale: The least share of each side.
        max_scale: The greatest share of each side.
        min_aspect_ratio: The least width over height.
        max_aspect_ratio: The greatest width over height.
        sampler_options: The least overlaps to choose from, as intersection over union. 1 leaves the
            image whole. None is 0, 0.1, 0.3, 0.5, 0.7, 0.9 and 1.
        trials: How many rectangles to try before choosing another overlap.
    """

    min_scale: float = 0.3
    max_scale: float = 1.0
    min_aspect_ratio: float = 0.5
    max_aspect_ratio: float = 2.0
    sampler_options: float | Sequence[float] | None = None
    trials: int = 40


@dataclass(frozen=True)
class RandomZoomOut(Step, name="random_zoom_out"):
    """Put the image at a random place on a larger canvas.

    Args:
        fill: The value where the result has none of the image, in the image's own range.
        side_range: The least and greatest multiple of the image's sides.
        p: The probability that a sample is changed.
    """

    fill: float | Sequence[float] = 0.0
    side_range: Sequence[float] = (1.0, 4.0)
    p: float = 0.5


@dataclass(frozen=True)
class PadIfSmaller(Step, name="pad_if_smaller"):
    """Add a border below and on the right, up to a size.

    Args:
        size: The least height and width, or one number for both.
        fill: The value where the result has none of the image, in the image's own range.
    """

    size: int | Sequence[int]
    fill: float | Sequence[float] = 0.0


@dataclass(frozen=True)
class FixedSizeCrop(Step, name="fixed_size_crop"):
    """Cut a larger image at random along its diagonal, and pad a smaller one.

    Args:
        size: Height and width, or one number for a square.
        fill: The value where the result has none of the image, in the image's own range.
    """

    size: int | Sequence[int]
    fill: float | Sequence[float] = 0.0


@dataclass(frozen=True)
class MaskOptions(Step, name="mask_options"):
    """Say how the later steps move masks. It does not change the image.

    Args:
        fill: What a mask gets where the image gets a fill, such as 255 for pixels to ignore.
        compat: The library whose nearest pixels a resize takes. None is torchvision's, unless the
            image is resized with filter nearest: the mask then takes the same pixels as the image.
    """

    fill: int = 0
    _: KW_ONLY
    compat: Literal["pillow", "torchvision_tensor", "opencv"] | None = None


@dataclass(frozen=True)
class SanitizeBoundingBoxes(Step, name="sanitize_bounding_boxes"):
    """Drop the boxes that are too small or reach outside the image. It does not change the image.

    Args:
        min_size: The least height and width of a box, in pixels.
        min_area: The least area of a box.
    """

    min_size: float = 1.0
    min_area: float = 1.0


@dataclass(frozen=True)
class MixUp(Step, name="mix_up"):
    """Blend each image and its label with the one before it in the batch.

    Args:
        alpha: Both parameters of the beta distribution from which the share is drawn.
        num_classes: How many classes the labels count in.
    """

    alpha: float
    num_classes: int


@dataclass(frozen=True)
class CutMix(Step, name="cut_mix"):
    """Paste a rectangle into each image from the one before it, and blend their labels.

    Args:
        alpha: Both parameters of the beta distribution from which the share is drawn.
        num_classes: How many classes the labels count in.
    """

    alpha: float
    num_classes: int


@dataclass(frozen=True)
class PadBatch(Step, name="pad_batch"):
    """Pad a batch's images and masks below and on the right, so that they are one array.

    Args:
        multiple: The height and width are rounded up to a multiple of this.
        fill: The padding's value, in the results' own range.
    """

    multiple: int = 1
    fill: float | Sequence[float] = 0.0


@dataclass(frozen=True)
class ResizeByRule(Step, name="resize_by_rule"):
    """Resample to the size that a model's rule gives for the image.

    Args:
        rule: The model whose arithmetic is used.
        size: The side or the box that the rule aims for.
        filter: The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's.
        multiple: The height and the width become multiples of this.
        min_size: The shortest that a side may be.
        max_size: The longest that a side may be.
        min_pixels: The least area.
        max_pixels: The greatest area.
        frames: How many times each pixel counts towards the area.
        compat: The library whose bytes are reproduced. pillow is Pillow 13, which torchvision uses
            on PIL images; pillow12 is Pillow 12.3.
        antialias: If false, a bilinear or bicubic filter is not widened for shrinking. It needs
            compat torchvision_tensor.
    """

    rule: Literal[
        "within",
        "detr",
        "yolos",
        "vilt",
        "paddle",
        "sam",
        "janus",
        "idefics3",
        "donut",
        "pixtral",
        "dpt",
        "dpt_stretch",
        "glpn",
        "qwen2_vl",
        "glm4v",
        "paddleocr",
        "ovis",
        "siglip2",
        "gemma4",
        "tvp",
        "idefics2",
    ]
    size: int | Sequence[int] | None = None
    filter: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"] = (
        "bilinear"
    )
    _: KW_ONLY
    multiple: int | Sequence[int] = 1
    min_size: int | None = None
    max_size: int | None = None
    min_pixels: int | None = None
    max_pixels: int | None = None
    frames: int = 1
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow"
    antialias: bool = True


@dataclass(frozen=True)
class CenterCropShare(Step, name="center_crop_share"):
    """Cut out the middle, in proportion to the image's short side.

    Args:
        share: The height and the width as shares of that side, or one for both.
    """

    share: float | Sequence[float]


@dataclass(frozen=True)
class PadToMultiple(Step, name="pad_to_multiple"):
    """Add a border below and on the right, up to a multiple or a square.

    Args:
        multiple: The height and the width become multiples of this.
        square: Make the sides equal.
        center: Put half of the border, rounded down, above and on the left.
        at_least: The fewest rows and columns to add.
        border: What the border holds.
        fill: The value of a constant border, in the image's own range.
    """

    multiple: int = 1
    _: KW_ONLY
    square: bool = False
    center: bool = False
    at_least: int = 0
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "constant"
    fill: float | Sequence[float] = 0.0


@dataclass(frozen=True)
class SwapRedBlue(Step, name="swap_red_blue"):
    """Turn RGB into BGR, or back."""


@dataclass(frozen=True)
class Tiles(Step, name="tiles"):
    """Make tiles and a thumbnail from one decode. Later steps run on each of them.

    Args:
        rule: The model whose arithmetic is used.
        size: A tile's height and width. For pan_and_scan, the shortest that its sides may be.
        filter: The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's.
        min_tiles: For internvl: the fewest tiles.
        max_tiles: The most tiles, not counting the thumbnail. llava_next and idefics3 do not use
            it.
        min_ratio: For pan_and_scan: an image whose sides have a lesser ratio is left whole.
        canvases: For llava_next: the height and the width of each canvas to choose from, in turn.
        thumbnail: The thumbnail's size, if it is not a tile's.
        compat: The library whose bytes are reproduced. pillow is Pillow 13, which torchvision uses
            on PIL images; pillow12 is Pillow 12.3.
    """

    rule: Literal["pan_and_scan", "llava_next", "internvl", "cohere2", "ovis2", "idefics3"]
    size: int | Sequence[int]
    filter: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"] = (
        "bilinear"
    )
    _: KW_ONLY
    min_tiles: int = 1
    max_tiles: int = 12
    min_ratio: float = 1.0
    canvases: float | Sequence[float] | None = None
    thumbnail: int | Sequence[int] | None = None
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow"


@dataclass(frozen=True)
class Patches(Step, name="patches"):
    """Cut the image into a sequence of squares. A later to_tensor arranges each one's axes.

    Args:
        size: A patch's side.
        merge: The side, in patches, of a block that the model makes into one token.
        order: rows goes through the image row by row, and blocks goes block by block.
        frames: How many times each patch is repeated, as if the image were a still video.
        flatten: Make each patch one vector.
    """

    size: int
    merge: int = 1
    order: Literal["rows", "blocks"] = "rows"
    _: KW_ONLY
    frames: int = 1
    flatten: bool = True


@dataclass(frozen=True)
class Outputs(Step, name="outputs"):
    """Join a batch's results into named arrays, as a model takes them. It is the last step.

    Args:
        pixels: The name of the images or patches.
        mask: That of a mask, which is 0 for each pixel or patch that is padding.
        original_size: That of each source's height and width.
        size: That of those before the padding.
        grid: That of the rows and columns of tiles or patches.
        frame_grid: That of the same, after a 1 for the time.
        positions: That of each patch's column and row, which are -1 for padding.
        count: That of the number of tiles with the thumbnail, or of blocks of patches.
        crops: That of one less than this number.
        merge: That of the patches' merge.
        concatenate: Put all the sources' tiles or patches on one axis.
        pad: Pad each axis with zeros, up to the longest in the batch.
        pad_size: Pad each image with zeros, below and on the right, up to this size.
        pad_patches: Pad each source's patches with zeros, up to this number.
        max_bytes: Refuse a source, from its header, if its share of an output would be larger.
    """

    pixels: str | None = "pixel_values"
    _: KW_ONLY
    mask: str | None = None
    original_size: str | None = None
    size: str | None = None
    grid: str | None = None
    frame_grid: str | None = None
    positions: str | None = None
    count: str | None = None
    crops: str | None = None
    merge: str | None = None
    concatenate: bool = False
    pad: bool = False
    pad_size: int | Sequence[int] | None = None
    pad_patches: int | None = None
    max_bytes: int = 1073741824


def read(
    source: Encoded,
    mode: Literal["rgb", "gray", "rgba", "native", "auto", "index"] = "rgb",
    orient: bool = True,
    partial: bool = False,
    max_pixels: int = 268435456,
    *,
    page: int | None = None,
    background: float | Sequence[float] | None = None,
    colour: Literal["ignore", "srgb"] = "ignore",
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Decode an image file, whatever its name.

    Args:
        source: A path, encoded bytes or an open file.
        mode: rgb, gray and rgba give uint8; native keeps the stored depth and channels; index gives
            a palette's indices or a gray file's values; auto reads as a pipeline with no decode
            step does.
        orient: Apply the file's EXIF orientation.
        partial: Return what there is of a truncated or damaged file, rather than an error.
        max_pixels: Refuse a file that declares more pixels than this.
        page: The page or frame, counted from 0. Without it, a call reads the first, and a job
            writes every page to a TIFF.
        background: Lay what is transparent on this gray or RGB colour, whose values are from 0 to
            255.
        colour: srgb converts the colours through the file's ICC profile. ignore leaves the stored
            values, which is what models were trained with.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.read(
        "decode",
        (mode, orient, partial, max_pixels, page, background, colour, False, False),
        source,
        out,
        device,
    )


def thumbnail(
    source: Encoded | ImageLike,
    size: int | Sequence[int],
    *,
    colour: Literal["ignore", "srgb"] = "srgb",
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Fit a picture in a box, upright and in sRGB. It is never enlarged.

    Args:
        source: A path, encoded bytes, an open file or an image.
        size: The box's height and width, or one number for a square.
        colour: srgb converts the colours through the file's ICC profile, and ignore leaves them.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.read(
        "thumbnail",
        (size, colour),
        through_profile(source) if colour == "srgb" else source,
        out,
        device,
    )


def resize(
    image: ImageLike,
    size: int | Sequence[int],
    filter: Literal[
        "nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"
    ] = "bilinear",
    *,
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow",
    alpha: bool | None = None,
    max_size: int | None = None,
    antialias: bool = True,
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
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
        max_size: With one number as size: the longest that the long side may become.
        antialias: If false, a bilinear or bicubic filter is not widened for shrinking. It needs
            compat torchvision_tensor.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply(
        "resize", (size, filter, compat, alpha, max_size, antialias), image, out, device
    )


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
    rounding: Literal["even", "floor", "truncate", "even_always"] = "even",
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Cut out the middle. A smaller image is padded with zeros.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        size: Height and width, or one number for a square.
        rounding: How a half-pixel offset rounds: even as in torchvision, and floor or truncate as
            in Hugging Face's Pillow or torchvision back end. even_always rounds padding to even
            too, as PaddlePaddle does.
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


def transpose(image: ImageLike, *, out: Output | None = None, device: str | None = None) -> Result:
    """Swap rows and columns.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("transpose", (), image, out, device)


def rot90(
    image: ImageLike, turns: int = 1, *, out: Output | None = None, device: str | None = None
) -> Result:
    """Turn by quarters.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        turns: How many quarters, anticlockwise. Negative is clockwise.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("rot90", (turns,), image, out, device)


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


def letterbox(
    image: ImageLike,
    size: int | Sequence[int],
    filter: Literal[
        "nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "area"
    ] = "bilinear",
    fill: float | Sequence[float] = 0.0,
    *,
    compat: Literal["pillow", "pillow12", "torchvision_tensor", "opencv"] = "pillow",
    alpha: bool | None = None,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Resize to fit, keeping the proportions, and centre on a canvas.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        size: The canvas's height and width, or one number for a square.
        filter: The resampling filter. box and hamming are Pillow's alone, and area is OpenCV's.
        fill: The value where the result has none of the image, in the image's own range.
        compat: The library whose bytes are reproduced. pillow is Pillow 13, which torchvision uses
            on PIL images; pillow12 is Pillow 12.3.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("letterbox", (size, filter, fill, compat, alpha), image, out, device)


def erase(
    image: ImageLike,
    top: int,
    left: int,
    height: int,
    width: int,
    fill: float | Sequence[float] = 0.0,
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Cover a rectangle, which must start inside the image.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        top: The first row.
        left: The first column.
        height: The number of rows.
        width: The number of columns.
        fill: The value where the result has none of the image, in the image's own range.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("erase", (top, left, height, width, fill), image, out, device)


def rotate(
    image: ImageLike,
    angle_degrees: float,
    filter: Literal["nearest", "bilinear", "bicubic"] = "nearest",
    expand: bool = False,
    fill: float | Sequence[float] = 0.0,
    *,
    alpha: bool | None = None,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Turn about the centre.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        angle_degrees: The angle, anticlockwise.
        filter: The interpolation.
        expand: Enlarge the result to hold the whole image.
        fill: The value where the result has none of the image, in the image's own range.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("rotate", (angle_degrees, filter, expand, fill, alpha), image, out, device)


def affine(
    image: ImageLike,
    matrix: Matrix,
    size: int | Sequence[int] | None = None,
    filter: Literal["nearest", "bilinear", "bicubic"] = "nearest",
    fill: float | Sequence[float] = 0.0,
    *,
    alpha: bool | None = None,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Warp by an affine matrix.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        matrix: From the result's (x, y, 1) to the image's: 2x3 or 3x3, or their numbers row by row.
        size: The result's height and width, or one number for a square. The default is the image's.
        filter: The interpolation.
        fill: The value where the result has none of the image, in the image's own range.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("affine", (matrix, size, filter, fill, alpha), image, out, device)


def perspective(
    image: ImageLike,
    matrix: Matrix,
    size: int | Sequence[int] | None = None,
    filter: Literal["nearest", "bilinear", "bicubic"] = "nearest",
    fill: float | Sequence[float] = 0.0,
    *,
    alpha: bool | None = None,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Warp by a projective matrix.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        matrix: From the result's (x, y, 1) to the image's: 3x3, or its numbers row by row. A last 1
            may be left out.
        size: The result's height and width, or one number for a square. The default is the image's.
        filter: The interpolation.
        fill: The value where the result has none of the image, in the image's own range.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("perspective", (matrix, size, filter, fill, alpha), image, out, device)


def grayscale(
    image: ImageLike,
    *,
    compat: Literal["pillow", "torchvision_tensor", "opencv"] = "pillow",
    channels: int = 1,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Convert to gray, with BT.601 weights. Alpha and bands after RGB are dropped.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        compat: The library whose bytes are reproduced.
        channels: 1, or 3 for three equal ones.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("grayscale", (compat, channels), image, out, device)


def adjust_brightness(
    image: ImageLike, factor: float, *, out: Output | None = None, device: str | None = None
) -> Result:
    """Move each value towards black or away from it.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        factor: 0 gives black, and 1 changes nothing.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("adjust_brightness", (factor,), image, out, device)


def adjust_contrast(
    image: ImageLike, factor: float, *, out: Output | None = None, device: str | None = None
) -> Result:
    """Move each value towards the image's mean gray or away from it.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        factor: 0 gives flat gray, and 1 changes nothing.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("adjust_contrast", (factor,), image, out, device)


def adjust_saturation(
    image: ImageLike, factor: float, *, out: Output | None = None, device: str | None = None
) -> Result:
    """Move each pixel towards its own gray or away from it.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        factor: 0 gives gray, and 1 changes nothing.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("adjust_saturation", (factor,), image, out, device)


def adjust_hue(
    image: ImageLike, factor: float, *, out: Output | None = None, device: str | None = None
) -> Result:
    """Turn the colour wheel.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        factor: The share of a turn, from -0.5 to 0.5. Positive takes red towards green.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("adjust_hue", (factor,), image, out, device)


def adjust_gamma(
    image: ImageLike, gamma: float, *, out: Output | None = None, device: str | None = None
) -> Result:
    """Raise each value, as a share of white, to a power.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        gamma: The power. Above 1 darkens, and below 1 lightens.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("adjust_gamma", (gamma,), image, out, device)


def to_tensor(
    image: ImageLike,
    mean: float | Sequence[float] = 0.0,
    std: float | Sequence[float] = 1.0,
    layout: Literal["hwc", "chw"] = "chw",
    dtype: Literal["uint8", "float32", "float16", "bfloat16"] = "float32",
    *,
    compat: Literal["pillow", "torchvision_tensor", "huggingface"] = "pillow",
    scale: bool = True,
    factor: float | None = None,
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
        scale: If false, integers keep their range, and mean and std are in that range.
        factor: Multiply by this in float32, instead of scaling to 0..1.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply(
        "to_tensor", (mean, std, layout, dtype, compat, scale, factor), image, out, device
    )


def filter2d(
    image: ImageLike,
    kernel: Matrix,
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "reflect101",
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Correlate with a kernel.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        kernel: Rows of weights. The one at (rows // 2, columns // 2) lies on the pixel.
        border: What lies outside the image. constant is 0.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("filter2d", (kernel, border), image, out, device)


def separable_filter(
    image: ImageLike,
    horizontal: Matrix | None = None,
    vertical: Matrix | None = None,
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "reflect101",
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Correlate along the rows and down the columns, rounding once.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        horizontal: The weights along a row, from left to right.
        vertical: The weights down a column.
        border: What lies outside the image. constant is 0.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("separable_filter", (horizontal, vertical, border), image, out, device)


def gaussian_blur(
    image: ImageLike,
    sigma: float | Sequence[float],
    size: int | Sequence[int] | None = None,
    *,
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "reflect101",
    alpha: bool | None = None,
    compat: Literal["pillow", "torchvision_tensor", "opencv"] = "opencv",
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Blur with a Gaussian.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        sigma: The standard deviation in pixels, or the vertical and the horizontal one. 0 takes it
            from size, as OpenCV does.
        size: The window's odd sides. None reaches 3 sigma for uint8, and 4 for other types.
        border: What lies outside the image. constant is 0.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
        compat: The library whose bytes are reproduced. pillow takes uint8, and has no size and a
            border of its own. Only opencv weights by alpha unasked.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("gaussian_blur", (sigma, size, border, alpha, compat), image, out, device)


def box_blur(
    image: ImageLike,
    size: int | Sequence[int],
    *,
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "reflect101",
    alpha: bool | None = None,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Take the mean of a window.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        size: The window. An even side reaches one pixel further up or left.
        border: What lies outside the image. constant is 0.
        alpha: Whether the last channel is alpha, which then weights the others. None follows the
            file or the PIL image; an array has alpha only if it is uint8 with four channels.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("box_blur", (size, border, alpha), image, out, device)


def median(
    image: ImageLike,
    size: int | Sequence[int],
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Take each channel's median of a window. Edges repeat, and NaN sorts last.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        size: The window's odd sides, up to 1023.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("median", (size,), image, out, device)


def histogram(image: ImageLike, *, out: Output | None = None, device: str | None = None) -> Result:
    """Count each channel's pixels at every level: int64, (bins,) or (C, bins).

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("histogram", (), image, out, device)


def equalize(
    image: ImageLike,
    *,
    compat: Literal["pillow", "opencv"] = "opencv",
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Spread each channel's levels evenly. Alpha is kept.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        compat: The library whose bytes are reproduced. pillow takes only uint8.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("equalize", (compat,), image, out, device)


def clahe(
    image: ImageLike,
    clip_limit: float = 2.0,
    grid: int | Sequence[int] = (8, 8),
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Equalise the luminance tile by tile, with a limit on the contrast.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        clip_limit: About the most that contrast is multiplied by. 0 is no limit.
        grid: The rows and columns of tiles.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("clahe", (clip_limit, grid), image, out, device)


def local_enhance(
    image: ImageLike,
    window: int = 3,
    gain: float = 4.0,
    mean_range: Sequence[float] = (0.0, 0.4),
    std_range: Sequence[float] = (0.02, 0.4),
    border: Literal["constant", "replicate", "reflect", "reflect101"] = "replicate",
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Brighten the dark, faint detail, by each window's mean and deviation of luminance.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        window: The window's odd side.
        gain: What the chosen pixels are multiplied by.
        mean_range: A pixel is chosen if its window's mean is within these multiples of the
            image's...
        std_range: ...and its window's standard deviation within these multiples of the image's.
        border: What lies outside the image. constant is 0.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply(
        "local_enhance", (window, gain, mean_range, std_range, border), image, out, device
    )


def sharpness(
    image: ImageLike,
    method: Literal[
        "laplacian_energy", "abs_diff", "squared_diff", "laplacian_variance", "robust"
    ] = "laplacian_energy",
    grid: int | Sequence[int] | None = None,
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Score how sharp the image is, or each tile of a grid.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        method: The first four compare each pixel with its four neighbours. The last withstands
            changes of contrast, and noise.
        grid: The rows and columns of a map of scores. None gives one number.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("sharpness", (method, grid), image, out, device)


def integral(
    image: ImageLike,
    *,
    dtype: Literal["int32", "uint32", "int64", "float64"] | None = None,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Sum all that lies above and to the left of each pixel corner.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        dtype: None is int64, or float64 for floats. A type that could wrap is refused.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("integral", (dtype,), image, out, device)


def lbp(
    image: ImageLike,
    points: int = 8,
    radius: float = 1.0,
    method: Literal["default", "ror", "uniform", "nri_uniform", "var"] = "default",
    *,
    compat: Literal["exact", "skimage"] = "exact",
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Give each pixel the code of its local binary pattern.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        points: The samples on the circle, from 4 to 32.
        radius: Of the circle, in pixels.
        method: The pattern itself; its least rotation; the length of its one run of ones; that
            run's length and place; or the samples' variance.
        compat: The first settles ties without rounding, and repeats the edge. The second is scikit-
            image's, which has zeros outside.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("lbp", (points, radius, method, compat), image, out, device)


def lbp_histogram(
    image: ImageLike,
    scales: Sequence[tuple[int, float]] = ((8, 1.0),),
    method: Literal["default", "ror", "uniform", "nri_uniform"] = "uniform",
    grid: int | Sequence[int] = (1, 1),
    norm: Literal["l1", "hellinger", "none"] = "l1",
    *,
    compat: Literal["exact", "skimage"] = "exact",
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Describe the texture by one vector, of the histograms of its local binary patterns.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        scales: The points and the radius of each circle.
        method: As for lbp. The first two take up to 16 points.
        grid: The rows and columns of cells. Each has a histogram for each scale.
        norm: Each histogram holds shares, their square roots, or counts.
        compat: The first settles ties without rounding, and repeats the edge. The second is scikit-
            image's, which has zeros outside.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("lbp_histogram", (scales, method, grid, norm, compat), image, out, device)


def halftone(
    image: ImageLike,
    method: Literal[
        "floyd_steinberg",
        "jarvis",
        "stucki",
        "atkinson",
        "sierra",
        "bayer",
        "blue_noise",
        "clustered",
        "structure_aware",
    ] = "floyd_steinberg",
    levels: int = 2,
    palette: Palette | None = None,
    tone: Tone = "encoded",
    serpentine: bool = False,
    seed: int = 0,
    *,
    structure_weight: float = 0.0048,
    sweeps: int = 10,
    dpi: float | None = None,
    lines_per_inch: float | None = None,
    angle_degrees: float = 45.0,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Turn the image into dots of a few grays or colours.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        method: Five kinds of error diffusion, three screens, and a search that keeps fine detail.
        levels: How many grays, evenly spaced from 0 to 255.
        palette: In place of levels: the device's own grays or colours.
        tone: Match the image's numbers, match its light, or undo a measured curve.
        serpentine: For error diffusion: take every other row from right to left.
        seed: For blue_noise and structure_aware.
        structure_weight: For structure_aware: more keeps more detail and less tone. 0 is direct
            binary search.
        sweeps: For structure_aware: how often each dot may move.
        dpi: The device's dots to the inch. Without it, clustered takes print_size's, or 600.
        lines_per_inch: For clustered: the screen's frequency. None is an eighth of dpi.
        angle_degrees: For clustered: the screen's angle, anticlockwise.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply(
        "halftone",
        (
            method,
            levels,
            palette,
            tone,
            serpentine,
            seed,
            structure_weight,
            sweeps,
            dpi,
            lines_per_inch,
            angle_degrees,
        ),
        image,
        out,
        device,
    )


def print_size(
    image: ImageLike,
    dpi: float | None = None,
    paper: str | None = None,
    width: str | None = None,
    height: str | None = None,
    margin: str | None = None,
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Resize the image to a physical size, keeping its proportions.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        dpi: The device's dots to the inch. Lengths in px need none.
        paper: A white page to centre it on: A4, letter, A3-landscape, 100x150mm and so on.
        width: The most that the picture may measure across, such as 100mm, 4in or 384px.
        height: The same, down.
        margin: What is left blank at each edge of the paper.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("print_size", (dpi, paper, width, height, margin), image, out, device)


def threshold(
    image: ImageLike,
    method: Literal["otsu", "sauvola", "mean"] | float = "otsu",
    window: int | Sequence[int] | None = None,
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Give 255 where the image's gray is above a threshold, and 0 elsewhere.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        method: How the threshold is found, or the threshold itself in the image's own values.
        window: For sauvola and mean: the odd sides, up to 1023, of the window around each pixel.
            Without it, sauvola takes 15 and mean the whole image.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("threshold", (method, window), image, out, device)


def erode(
    image: ImageLike,
    size: int | Sequence[int],
    shape: Literal["rectangle", "ellipse", "cross"] = "rectangle",
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Take each channel's least value under a shape, so that dark areas grow.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        size: The structuring element's sides, up to 1023.
        shape: Its shape, as OpenCV draws it.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("erode", (size, shape), image, out, device)


def dilate(
    image: ImageLike,
    size: int | Sequence[int],
    shape: Literal["rectangle", "ellipse", "cross"] = "rectangle",
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Take each channel's greatest value under a shape, so that light areas grow.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        size: The structuring element's sides, up to 1023.
        shape: Its shape, as OpenCV draws it.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("dilate", (size, shape), image, out, device)


def opening(
    image: ImageLike,
    size: int | Sequence[int],
    shape: Literal["rectangle", "ellipse", "cross"] = "rectangle",
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Erode and then dilate, which removes light specks smaller than the shape.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        size: The structuring element's sides, up to 1023.
        shape: Its shape, as OpenCV draws it.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("opening", (size, shape), image, out, device)


def closing(
    image: ImageLike,
    size: int | Sequence[int],
    shape: Literal["rectangle", "ellipse", "cross"] = "rectangle",
    *,
    out: Output | None = None,
    device: str | None = None,
) -> Result:
    """Dilate and then erode, which removes dark specks smaller than the shape.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        size: The structuring element's sides, up to 1023.
        shape: Its shape, as OpenCV draws it.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("closing", (size, shape), image, out, device)


def invert(image: ImageLike, *, out: Output | None = None, device: str | None = None) -> Result:
    """Subtract each value from white. Alpha is kept.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("invert", (), image, out, device)


def posterize(
    image: ImageLike, bits: int, *, out: Output | None = None, device: str | None = None
) -> Result:
    """Keep only the highest bits of each value. Alpha is kept.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        bits: How many bits to keep, from 0 to 16. 0 gives black.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("posterize", (bits,), image, out, device)


def solarize(
    image: ImageLike, threshold: float, *, out: Output | None = None, device: str | None = None
) -> Result:
    """Invert the brighter values. Alpha is kept.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        threshold: The least value that is inverted, in the image's own range.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("solarize", (threshold,), image, out, device)


def autocontrast(
    image: ImageLike, *, out: Output | None = None, device: str | None = None
) -> Result:
    """Stretch each channel's values to run from black to white. Alpha is kept.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("autocontrast", (), image, out, device)


def adjust_sharpness(
    image: ImageLike, factor: float, *, out: Output | None = None, device: str | None = None
) -> Result:
    """Move the inner pixels towards a smoothed copy or away from it. Alpha is kept.

    Args:
        image: (H, W) or (H, W, C); uint8, uint16 or float32.
        factor: 0 gives the smoothed copy, 1 changes nothing, and 2 sharpens.
        out: An array of the result's shape and type, to fill and return.
        device: "cpu", "cuda[:n]" or "opencl[:n]". The default is where the input lives, and a new
            result lives there either way.
    """
    return _core.apply("adjust_sharpness", (factor,), image, out, device)
