"""Decoding each format, from bytes in memory, and writing PNG."""

import io
import os
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pillow_heif
from PIL import AvifImagePlugin, Image

import others
import pixlane as pxl
from harness import BUILD, Array, Rival, Row, equal, within

# Each file is as Pillow saves it with these options. The number is the target against Pillow.
FORMATS: dict[str, tuple[dict[str, Any], float | None]] = {
    "JPEG": ({"format": "JPEG", "quality": 90}, None),
    "PNG": ({"format": "PNG"}, 1),
    "WebP, lossy": ({"format": "WEBP"}, 1),
    "WebP, lossless": ({"format": "WEBP", "lossless": True, "exact": True}, 1),
    "TIFF, raw": ({"format": "TIFF"}, 1),
    "TIFF, LZW": ({"format": "TIFF", "compression": "tiff_lzw"}, 1),
    "TIFF, deflate": (
        {"format": "TIFF", "compression": "tiff_adobe_deflate", "tiffinfo": {317: 2}},
        1,
    ),
    "AVIF": ({"format": "AVIF", "speed": 10}, None),
    "HEIC": ({"format": "HEIF", "enc_params": {"preset": "ultrafast"}}, None),
    "BMP": ({"format": "BMP"}, None),
    "PPM": ({"format": "PPM"}, None),
    "GIF": ({"format": "GIF"}, None),
}
# The other rivals' wheels do not read both of these. Versions of their libraries round differently.
BY_PILLOW_ALONE = ("AVIF", "HEIC")
WITH_ALPHA = ("PNG", "WebP, lossy", "WebP, lossless", "TIFF, deflate")


def _mosaic(files: Sequence[Path]) -> Array:
    """Return 1920x1080 pixels of photographs. One enlarged would be too easy to compress."""
    tiles = [pxl.resize(pxl.read(files[i % len(files)]), (270, 384), "lanczos") for i in range(20)]
    return np.vstack([np.hstack(tiles[row : row + 5]) for row in range(0, 20, 5)])


def _load(data: bytes, mode: str) -> Image.Image:
    """Decode with Pillow, which is spared the copy into an array."""
    image = Image.open(io.BytesIO(data))
    image.load()
    return image if image.mode == mode else image.convert(mode)


def _row(name: str, image: Array) -> Row:
    options, target = FORMATS[name]
    file = io.BytesIO()
    Image.fromarray(image).save(file, **options)
    data = file.getvalue()
    has_alpha = image.shape[2] == 4
    mode = "RGBA" if has_alpha else "RGB"
    is_heif = name in BY_PILLOW_ALONE
    check = within(1) if is_heif else equal
    rivals = [Rival("Pillow", partial(_load, data, mode), target, check)]
    if not has_alpha and not is_heif:
        opencv = partial(cv2.imdecode, np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
        rivals.append(Rival("OpenCV", opencv, None, lambda ours, bgr: equal(ours, bgr[..., ::-1])))
    return Row(
        f"decode {name}, {image.shape[1]}x{image.shape[0]} {mode}",
        partial(pxl.read, data, "rgba" if has_alpha else "rgb"),
        rivals + ([] if is_heif else others.decoders(data, image.shape)),
        image,
    )


def _writing_row(image: Array, folder: str) -> Row:
    ours, theirs, bgr = f"{folder}/ours.png", f"{folder}/theirs.png", image[..., ::-1].copy()

    def check(*_: Any) -> None:
        equal(cv2.imread(ours), bgr)
        np.testing.assert_array_less(os.path.getsize(ours), os.path.getsize(theirs) + 1)

    rival = Rival("OpenCV", partial(cv2.imwrite, theirs, bgr), 1.5, check)
    name = f"Writing PNG of {image.shape[1]}x{image.shape[0]}, in no more bytes"
    return Row(name, partial(pxl.write, ours, image), [rival], image)


def rows(files: Sequence[Path]) -> Iterator[Row]:
    """Yield the rows, on these photographs."""
    pillow_heif.register_heif_opener(decode_threads=1)
    AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    large = _mosaic(files)
    small = pxl.resize(pxl.read(files[0]), (375, 500), "lanczos")
    # An opaque middle that fades towards the corners, as a cut-out's edge does.
    y, x = np.ogrid[-1:1:1080j, -1:1:1920j]
    alpha = ((1.3 - np.hypot(y, x)) * 600).clip(0, 255).astype(np.uint8)
    for name, (_, target) in FORMATS.items():
        yield _row(name, large)
        if target is not None:
            yield _row(name, small)
        if name in WITH_ALPHA:
            yield _row(name, np.dstack([large, alpha]))
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        yield _writing_row(large, folder)
        yield _writing_row(small, folder)
