"""The operators that the sweep draws, with their parameters and their rivals."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from scipy import ndimage
from skimage.feature import local_binary_pattern
from skimage.filters import threshold_sauvola
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional

import others
from harness import Array

Work = Callable[[Any], Any]
Random = np.random.Generator
MOST_PIXELS = 50_000_000
_BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect101": cv2.BORDER_REFLECT_101,
}
_FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "bicubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
    "area": cv2.INTER_AREA,
}
_SHAPES = {"rectangle": cv2.MORPH_RECT, "ellipse": cv2.MORPH_ELLIPSE, "cross": cv2.MORPH_CROSS}
_MORPHOLOGY = {
    "erode": cv2.MORPH_ERODE,
    "dilate": cv2.MORPH_DILATE,
    "opening": cv2.MORPH_OPEN,
    "closing": cv2.MORPH_CLOSE,
}


@dataclass
class Call:
    """An operator's parameters, and each rival's way to the same picture.

    A rival whose name starts with "Pillow" gets its own kind of image, and torchvision a tensor.
    One that refuses the image is left out.
    """

    arguments: tuple[Any, ...]
    rivals: dict[str, Work]
    keywords: dict[str, Any] = field(default_factory=dict)


def pick(random: Random, choices: Any) -> Any:
    """Return one of the choices."""
    return list(choices)[random.integers(len(choices))]


def spread(random: Random, low: float, high: float) -> float:
    """Return a number whose logarithm is uniform."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def white_of(image: Array) -> float:
    """Return the greatest value of the image's range."""
    return 1 if image.dtype == np.float32 else np.iinfo(image.dtype).max


def _odd(random: Random, most: int) -> int:
    return int(spread(random, 1, most // 2 + 1)) * 2 + 1


def _pillows(work: Work) -> dict[str, Work]:
    return {"Pillow": work, "Pillow-SIMD": work} if others.simd else {"Pillow": work}


def _new_size(random: Random, image: Array) -> tuple[int, int]:
    rows, columns = image.shape[:2]
    scale = pick(random, [0.5, 2, 224 / rows, spread(random, 0.1, 1), spread(random, 0.3, 3)])
    scale = min(scale, (MOST_PIXELS / rows / columns) ** 0.5)
    return max(round(rows * scale), 4), max(round(columns * scale), 4)


def _resize(random: Random, image: Array) -> Call:
    size, compat = (
        _new_size(random, image),
        pick(random, ["opencv", "pillow", "torchvision_tensor"]),
    )
    filter = pick(random, _FILTERS if compat == "opencv" else ["bilinear", "bicubic", "lanczos"])
    rivals: dict[str, Work]
    if compat == "opencv":
        rivals = {"OpenCV": lambda x: cv2.resize(x, size[::-1], interpolation=_FILTERS[filter])}
    else:
        rivals = _pillows(lambda x: x.resize(size[::-1], Image.Resampling[filter.upper()].value))
        rivals["torchvision"] = lambda x: functional.resize(x, [*size], InterpolationMode(filter))
        if image.shape[2:] == (4,):  # Pillow weighs the colours by alpha, and torchvision does not.
            rivals = {n: w for n, w in rivals.items() if n[0].lower() == compat[0]}
    return Call((size, filter), rivals, {"compat": compat})


def _crop(random: Random, image: Array) -> Call:
    rows, columns = (int(side * random.uniform(0.3, 0.9)) for side in image.shape[:2])
    return Call((2, 3, rows, columns), {"NumPy": lambda x: x[2 : 2 + rows, 3 : 3 + columns].copy()})


def _flip(random: Random, _: Array) -> Call:
    way = pick(random, [0, 1])
    return Call((("vertical", "horizontal")[way],), {"OpenCV": lambda x: cv2.flip(x, way)})


def _transpose(_random: Random, _: Array) -> Call:
    return Call((), {"OpenCV": cv2.transpose, "NumPy": lambda x: x.swapaxes(0, 1).copy()})


def _rot90(random: Random, _: Array) -> Call:
    turns = pick(random, [1, 2, 3])
    rivals: dict[str, Work] = {"OpenCV": lambda x: cv2.rotate(x, 3 - turns)}
    return Call((turns,), rivals | {"NumPy": lambda x: np.rot90(x, turns).copy()})


def _pad(random: Random, _: Array) -> Call:
    top, bottom, left, right = (int(spread(random, 1, 30)) for _ in range(4))
    sides, border = (top, bottom, left, right), pick(random, _BORDERS)
    return Call(
        (*sides, border), {"OpenCV": lambda x: cv2.copyMakeBorder(x, *sides, _BORDERS[border])}
    )


def _warp(is_affine: bool, random: Random, image: Array) -> Call:
    rows, columns = image.shape[:2]
    middle, filter = (columns / 2, rows / 2), pick(random, ["nearest", "bilinear", "bicubic"])
    turn = cv2.getRotationMatrix2D(middle, random.uniform(-40, 40), random.uniform(0.8, 1.2))
    lean = [0, 0] if is_affine else random.uniform(-0.1, 0.1, 2) / [columns, rows]
    matrix = np.vstack([turn, [*lean, 1]])
    shift = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # OpenCV counts from a pixel's centre.
    moved = np.linalg.inv(shift) @ matrix @ shift
    flags = _FILTERS[filter] | cv2.WARP_INVERSE_MAP
    warp, count = (cv2.warpAffine, 2) if is_affine else (cv2.warpPerspective, 3)
    numbers, sampling = matrix.ravel()[: 6 if is_affine else 8].tolist(), filter.upper()
    kind = Image.Transform.AFFINE if is_affine else Image.Transform.PERSPECTIVE
    rivals: dict[str, Work] = {
        "OpenCV": lambda x: warp(x, moved[:count], (columns, rows), flags=flags),
        "Pillow": lambda x: x.transform(x.size, kind, numbers, Image.Resampling[sampling]),
    }
    return Call((numbers,), rivals, {"filter": filter, "alpha": False})


def _grayscale(_random: Random, image: Array) -> Call:
    code = cv2.COLOR_RGBA2GRAY if image.shape[2:] == (4,) else cv2.COLOR_RGB2GRAY
    return Call((), {"OpenCV": lambda x: cv2.cvtColor(x, code)}, {"compat": "opencv"})


def _adjust(name: str, low: float, high: float, random: Random, _: Array) -> Call:
    factor = random.uniform(low, high)
    work: Work = lambda x: getattr(functional, name)(x, factor)  # noqa: E731
    return Call((factor,), {"torchvision": work, "Pillow": work})


def _brightness(random: Random, image: Array) -> Call:
    factor = random.uniform(0.5, 1 if image.dtype == np.float32 else 1.5)
    rivals: dict[str, Work] = {
        "OpenCV": lambda x: cv2.multiply(x, (factor,) * 4),
        "Pillow": lambda x: ImageEnhance.Brightness(x).enhance(factor),
    }
    return Call((factor,), rivals)


def _to_tensor(_random: Random, image: Array) -> Call:
    scale = 1 / white_of(image)
    rivals: dict[str, Work] = {
        "OpenCV": lambda x: cv2.dnn.blobFromImage(x, scale)[0],
        "NumPy": lambda x: np.multiply(
            np.atleast_3d(x).transpose(2, 0, 1), np.float32(scale), dtype=np.float32, order="C"
        ),
    }
    return Call((), rivals)


def _weights(random: Random, rows: int, columns: int) -> Array:
    values = random.random((rows, columns), np.float32)
    return np.asarray(values / values.sum())


def _filter2d(random: Random, _: Array) -> Call:
    kernel = _weights(random, *pick(random, [[_odd(random, 63)] * 2, [1, _odd(random, 31)]]))
    return Call((kernel,), {"OpenCV": lambda x: cv2.filter2D(x, -1, kernel)})


def _separable_filter(random: Random, _: Array) -> Call:
    along, down = _weights(random, 1, _odd(random, 31)), _weights(random, _odd(random, 31), 1)
    return Call((along, down), {"OpenCV": lambda x: cv2.sepFilter2D(x, -1, along, down)})


def _gaussian_blur(random: Random, _: Array) -> Call:
    side = _odd(random, 63)
    if random.random() < 0.25:
        blur = ImageFilter.GaussianBlur(side / 6)
        return Call((side / 6,), {"Pillow": lambda x: x.filter(blur)}, {"compat": "pillow"})
    rivals: dict[str, Work] = {"OpenCV": lambda x: cv2.GaussianBlur(x, (side, side), side / 6)}
    return Call((side / 6, side), rivals, {"alpha": False})


def _box_blur(random: Random, _: Array) -> Call:
    side = _odd(random, 101)
    return Call((side,), {"OpenCV": lambda x: cv2.blur(x, (side, side))}, {"alpha": False})


def _median(random: Random, image: Array) -> Call:
    side = _odd(random, 31)
    rivals: dict[str, Work] = {"OpenCV": lambda x: cv2.medianBlur(x, side)}
    if image.size * side**2 < 2e7:
        rivals["SciPy"] = lambda x: ndimage.median_filter(x, side, mode="nearest", axes=(0, 1))
    return Call((side,), rivals)


def _morphology(name: str, random: Random, _: Array) -> Call:
    side, shape = _odd(random, 31), pick(random, _SHAPES)
    element = cv2.getStructuringElement(_SHAPES[shape], (side, side))
    return Call(
        (side, shape), {"OpenCV": lambda x: cv2.morphologyEx(x, _MORPHOLOGY[name], element)}
    )


def _threshold(random: Random, image: Array) -> Call:
    white, method = white_of(image), pick(random, ["otsu", "level", "sauvola"])
    if image.ndim == 3:
        return Call((), {})
    if method == "sauvola":
        side = _odd(random, 101)
        return Call((method, side), {"scikit-image": lambda x: x > threshold_sauvola(x, side)})
    level = 0.5 if white == 1 else white // 2
    kind = cv2.THRESH_OTSU if method == "otsu" else cv2.THRESH_BINARY
    rivals: dict[str, Work] = {"OpenCV": lambda x: cv2.threshold(x, level, white, kind)[1]}
    return Call((method if method == "otsu" else level,), rivals)


def _histogram(_random: Random, image: Array) -> Call:
    levels = int(white_of(image)) + 1
    channels = range(np.atleast_3d(image).shape[2])
    rivals: dict[str, Work] = {
        "OpenCV": lambda x: [cv2.calcHist([x], [c], None, [levels], [0, levels]) for c in channels],
        "Pillow": lambda x: x.histogram(),
    }
    return Call((), rivals)


def _equalize(_random: Random, image: Array) -> Call:
    if image.ndim == 2:
        return Call((), {"OpenCV": cv2.equalizeHist})
    return Call((), {"Pillow": ImageOps.equalize}, {"compat": "pillow"})


def _clahe(random: Random, _: Array) -> Call:
    limit, side = random.uniform(1, 4), pick(random, [2, 4, 8])
    return Call((limit, (side, side)), {"OpenCV": cv2.createCLAHE(limit, (side, side)).apply})


def _sharpness(_random: Random, image: Array) -> Call:
    depth = cv2.CV_16S if image.dtype == np.uint8 else cv2.CV_32F

    def variance(x: Array) -> float:
        return float(cv2.meanStdDev(cv2.Laplacian(x, depth)[1:-1, 1:-1])[1][0, 0] ** 2)

    return Call(("laplacian_variance",), {"OpenCV": variance} if image.ndim == 2 else {})


def _integral(_random: Random, _: Array) -> Call:
    rivals: dict[str, Work] = {"OpenCV": lambda x: cv2.integral(x, sdepth=cv2.CV_64F)}
    return Call((), rivals, {"dtype": "float64"})


def _lbp(random: Random, image: Array) -> Call:
    scale = pick(random, [(8, 1), (8, 2), (16, 2)])
    rivals: dict[str, Work] = {"scikit-image": lambda x: local_binary_pattern(x, *scale, "uniform")}
    return Call((*scale, "uniform"), rivals if image.size < 4e6 else {}, {"compat": "skimage"})


def _invert(_random: Random, image: Array) -> Call:
    white = image.dtype.type(white_of(image))
    rivals: dict[str, Work] = {"NumPy": lambda x: white - x}
    return Call((), rivals if image.dtype == np.float32 else rivals | {"OpenCV": cv2.bitwise_not})


def _of_pillow(name: str, arguments: tuple[int, ...], _random: Random, image: Array) -> Call:
    work: Work = lambda x: getattr(functional, name)(x, *arguments)  # noqa: E731
    return Call(arguments, {"Pillow": work, "torchvision": work} if image.itemsize == 1 else {})


def _halftone(_random: Random, image: Array) -> Call:
    return Call((), {"Pillow": lambda x: x.convert("1")} if image.ndim == 2 else {})


def fed_to(rival: str, image: Array) -> Any:
    """Return the image as that rival takes it."""
    if rival == "torchvision":
        return torch.from_numpy(np.atleast_3d(image)).permute(2, 0, 1)
    if rival.startswith("Pillow"):
        return (others.simd if rival == "Pillow-SIMD" else Image).fromarray(image)
    return image


OPERATORS: dict[str, Callable[[Random, Array], Call]] = {
    "resize": _resize,
    "crop": _crop,
    "flip": _flip,
    "transpose": _transpose,
    "rot90": _rot90,
    "pad": _pad,
    "affine": partial(_warp, True),
    "perspective": partial(_warp, False),
    "grayscale": _grayscale,
    "adjust_brightness": _brightness,
    "adjust_contrast": partial(_adjust, "adjust_contrast", 0.5, 1.5),
    "adjust_saturation": partial(_adjust, "adjust_saturation", 0.5, 1.5),
    "adjust_hue": partial(_adjust, "adjust_hue", -0.2, 0.2),
    "adjust_gamma": partial(_adjust, "adjust_gamma", 0.5, 2),
    "adjust_sharpness": partial(_adjust, "adjust_sharpness", 0.5, 2),
    "to_tensor": _to_tensor,
    "filter2d": _filter2d,
    "separable_filter": _separable_filter,
    "gaussian_blur": _gaussian_blur,
    "box_blur": _box_blur,
    "median": _median,
    **{name: partial(_morphology, name) for name in _MORPHOLOGY},
    "threshold": _threshold,
    "histogram": _histogram,
    "equalize": _equalize,
    "clahe": _clahe,
    "sharpness": _sharpness,
    "integral": _integral,
    "lbp": _lbp,
    "invert": _invert,
    "posterize": partial(_of_pillow, "posterize", (3,)),
    "solarize": partial(_of_pillow, "solarize", (128,)),
    "autocontrast": partial(_of_pillow, "autocontrast", ()),
    "halftone": _halftone,
}
